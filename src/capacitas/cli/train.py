"""`capacitas train`."""

from typing import Annotated, Any

import typer

import capacitas as cp
from capacitas.checks import shown
from capacitas.cli.machines import MachineFlags
from capacitas.cli.options import CodingFlags, Ensemble, Format, Seed, flag, parse_seed
from capacitas.cli.output import Output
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
_MAX_STEPS = "The most steps that the trainer may take. Default: 25000, or no limit with --max-seconds."
_CERTIFY = "Raise the limits on exact arithmetic, which may decide nearly singular data."
_SAVE = "Write the best network that was seen to this .npz file, whatever the outcome."


def train(
    *,
    flags: MachineFlags,
    file: Annotated[str | None, typer.Argument(metavar="[FILE]", help=_FILE)] = None,
    label: LabelColumn = None,
    positive: Annotated[str | None, flag("VALUE", _POSITIVE)] = None,
    inputs: Annotated[str | None, flag("N", "For random patterns, the number of inputs of the whole machine.")] = None,
    load: Annotated[str | None, flag("X", "The number of random patterns per weight.")] = None,
    patterns: Annotated[str | None, flag("M", "The number of random patterns, in place of --load.")] = None,
    ensemble: Ensemble = "gaussian",
    coding: CodingFlags,
    trainer: Annotated[str | None, flag("ID", _TRAINERS)] = None,
    seed: Seed = "0",
    max_steps: Annotated[str | None, flag("N", _MAX_STEPS)] = None,
    max_seconds: Annotated[str | None, flag("T", "The most seconds that the trainer may take.")] = None,
    certify: Annotated[bool, typer.Option("--certify", help=_CERTIFY)] = False,
    save: Annotated[str | None, flag("FILE", _SAVE)] = None,
    output_format: Format = "table",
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
    machine, output = flags.one(), Output(output_format, None)
    if file is None:
        _refuse("needs a FILE of patterns after MACHINE", label=label, positive=positive, **vars(reading))
        if inputs is None:
            raise BadInputError("give a FILE of patterns, or --inputs and --load for random ones")
        if (load is None) == (patterns is None):
            raise BadInputError("give either --load, such as --load 3, or --patterns, and not both")
    else:
        reason = f"is for random patterns, so give either it or the file {shown(file)}"
        _refuse(reason, inputs=inputs, load=load, patterns=patterns, ensemble=ensemble != "gaussian", **vars(coding))
    if save is not None:
        writable_path("network", save)
        refuse_overwriting([file, label], save=save)

    from capacitas.model.patterns import Coding
    from capacitas.training.driver import MAX_STEPS, takes_sparse

    levels, chosen_seed = Coding.checked(*coding.parsed()), parse_seed(seed)
    options: dict[str, Any] = {"seed": chosen_seed, "trainer": trainer, "certify": certify}
    options["max_steps"] = None if max_steps is None else parse_whole("--max-steps", max_steps, most=MAX_STEPS)
    options["max_seconds"] = None if max_seconds is None else parse_positive("--max-seconds", max_seconds)
    dataset = None if file is None else read_file(file, reading, label=label, sparse=takes_sparse(machine, trainer))
    with working("training (the first run also compiles the trainer)"):
        if dataset is None:
            n, m = _random_size(machine, inputs or "", load, patterns)
            X, y = cp.random_patterns(
                machine,
                inputs=n,
                patterns=m,
                ensemble=ensemble,
                seed=chosen_seed,
                coding_level=levels.patterns,
                label_coding_level=levels.labels,
            )
            fit = cp.train(machine, X, y, **options)
            report = report_of(fit, seed=chosen_seed, ensemble=ensemble, coding=levels)
        else:
            fit = cp.train(machine, dataset.patterns, dataset.signs(positive), explain=True, **options)
            report = report_of(fit, seed=chosen_seed, dataset=dataset, positive=positive)
    try:
        output.write(report)
    finally:
        if save is not None:
            _save(fit, save)


def _save(fit: "cp.Fit", name: str) -> None:
    try:
        fit.save(name)
    except BadInputError as failure:
        # The name was good when it was checked, so its folder has changed during the run.
        raise RunError(str(failure)) from failure


def _refuse(reason: str, **options: object) -> None:
    for name, value in options.items():
        if value not in (None, False):
            raise BadInputError(f"--{name.replace('_', '-')} {reason}")


def _random_size(machine: "cp.Machine", inputs: str, load: str | None, patterns: str | None) -> tuple[int, int]:
    from capacitas.model.machines import MAX_INPUTS
    from capacitas.model.patterns import pattern_count
    from capacitas.training.driver import check_size

    n = machine.checked_inputs(parse_whole("--inputs", inputs, most=MAX_INPUTS))
    m = (
        pattern_count(machine, n, parse_positive("--load", load))
        if load is not None
        else parse_whole("--patterns", patterns or "", most=MAX_INPUTS)
    )
    check_size(machine, m, n)
    return n, m
