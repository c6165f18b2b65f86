"""`capacitas train`."""

from functools import partial
from typing import Annotated

import typer

import capacitas as cp
from capacitas.checks import shown
from capacitas.cli.machines import MachineFlags
from capacitas.cli.options import CodingFlags, Ensemble, Seed, flag, given
from capacitas.cli.output import Printer
from capacitas.cli.parsing import parse_positive, parse_whole
from capacitas.cli.reading import LabelColumn, Reading, read_file, refuse_overwriting
from capacitas.errors import BadInputError, RunError
from capacitas.files import writable_path
from capacitas.progress import working
from capacitas.report import report_of

_TRAINERS = (
    "The training algorithm: tap, annealed-least-action, least-action, gradient, exact, tap-and-exact, reinforced, "
    "l-bfgs or tap-and-l-bfgs. Default: the best for the machine."
)
_FILE = "A table or an array of your own patterns. Default: random patterns."
_POSITIVE = "The label that counts as +1, against all others. It is needed if the file has more than two."
_INPUTS = "For random patterns, the number of inputs of the whole machine."
_PATTERNS = "The number of random patterns, in place of --load."
_MAX_STEPS = "The most steps that the trainer may take. Default: 25000, or no limit with --max-seconds."
_MAX_SECONDS = "The most seconds that the trainer may take."
_CERTIFY = "Raise the limits on exact arithmetic, which may decide nearly singular data."
_TRAINING = "training (the first run also compiles the trainer)"
_SAVE = "Write the best network that was seen to this .npz file, whatever the outcome."


def train(
    *,
    flags: MachineFlags,
    file: Annotated[str | None, typer.Argument(metavar="[FILE]", help=_FILE)] = None,
    label: LabelColumn = None,
    positive: Annotated[str | None, flag("VALUE", _POSITIVE)] = None,
    inputs: Annotated[int | None, flag("N", _INPUTS, parse_whole)] = None,
    load: Annotated[float | None, flag("X", "The number of random patterns per weight.", parse_positive)] = None,
    patterns: Annotated[int | None, flag("M", _PATTERNS, parse_whole)] = None,
    ensemble: Ensemble = "gaussian",
    coding: CodingFlags,
    trainer: Annotated[str | None, flag("ID", _TRAINERS)] = None,
    seed: Seed = 0,
    max_steps: Annotated[int | None, flag("N", _MAX_STEPS, parse_whole)] = None,
    max_seconds: Annotated[float | None, flag("T", _MAX_SECONDS, parse_positive)] = None,
    certify: Annotated[bool, typer.Option("--certify", help=_CERTIFY)] = False,
    save: Annotated[str | None, flag("FILE", _SAVE)] = None,
    output: Printer,
    reading: Reading,
) -> None:
    """Find weights that store patterns, or prove that there are none.

    Give a FILE with --label to train on your own patterns, or --inputs with --load or --patterns to train on random
    ones. The outcome is 'stored' if weights were found, 'impossible' if a certificate shows that none exist, and
    'undecided' if the trainer gave up, which proves nothing.

    \b
    For example:
      capacitas train tree-committee --hidden 3 --inputs 150 --load 2.7
      capacitas train perceptron cells.csv --label stimulus --bias
    """
    machine = flags.one()
    if save is not None:
        writable_path("network", save)
        refuse_overwriting([file, label], save=save)
    run = partial(cp.train, seed=seed, trainer=trainer, certify=certify, max_steps=max_steps, max_seconds=max_seconds)
    if file is None:
        _refuse("needs a FILE of patterns after MACHINE", label=label, positive=positive, **given(reading))
        if inputs is None:
            raise BadInputError("give a FILE of patterns, or --inputs and --load for random ones")
        if (load is None) == (patterns is None):
            raise BadInputError("give either --load, such as --load 3, or --patterns, and not both")
        _check_size(machine, inputs, load, patterns)
        with working(_TRAINING):
            X, y = cp.random_patterns(
                machine, inputs=inputs, load=load, patterns=patterns, ensemble=ensemble, seed=seed, **given(coding)
            )
            fit = run(machine, X, y)
        report = report_of(fit, seed=seed, ensemble=ensemble, **given(coding))
    else:
        reason = f"is for random patterns, so give either it or the file {shown(file)}"
        other_ensemble = None if ensemble == "gaussian" else ensemble
        _refuse(reason, inputs=inputs, load=load, patterns=patterns, ensemble=other_ensemble, **given(coding))
        dataset = read_file(file, reading, label=label, sparse=True)
        with working(_TRAINING):
            fit = run(machine, dataset.patterns, dataset.signs(positive), explain=True)
        report = report_of(fit, seed=seed, dataset=dataset, positive=positive)
    try:
        output.print(report)
    finally:
        if save is not None:
            _save(fit, save)


def _check_size(machine: "cp.Machine", inputs: int, load: float | None, patterns: int | None) -> None:
    """`train` would refuse too much only once the patterns were drawn."""
    from capacitas.model.patterns import pattern_count
    from capacitas.training.driver import check_size

    inputs = machine.checked_inputs(inputs)
    check_size(machine, (patterns or 0) if load is None else pattern_count(machine, inputs, load), inputs)


def _save(fit: "cp.Fit", name: str) -> None:
    try:
        fit.save(name)
    except BadInputError as failure:
        # The name was good when it was checked, so its folder has changed during the run.
        raise RunError(str(failure)) from failure


def _refuse(reason: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise BadInputError(f"--{name.replace('_', '-')} {reason}")
