"""`capacitas train`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from capacitas.checks import MAX_SEED
from capacitas.cli.options import (
    Bias,
    Ensemble,
    Format,
    MachineName,
    OneWidth,
    parse_machine,
    parse_positive,
    parse_whole,
)
from capacitas.cli.output import Output, Report, while_working
from capacitas.errors import BadInputError
from capacitas.files import writable_path

if TYPE_CHECKING:
    from capacitas.training.fit import Fit

_FIELDS = (
    "outcome",
    "errors",
    "patterns",
    "inputs",
    "load",
    "trainer",
    "steps",
    "seconds",
    "certified",
    "notes",
)
_TRAINERS = "tap, annealed-least-action, least-action, gradient, exact, tap-and-exact. Default: the best."


def train(
    machine: MachineName,
    inputs: Annotated[str, typer.Option(metavar="N", help="Inputs of the whole machine.")],
    hidden: OneWidth = None,
    load: Annotated[str | None, typer.Option(metavar="X", help="Patterns per weight.")] = None,
    patterns: Annotated[str | None, typer.Option(metavar="M", help="Patterns, in place of --load.")] = None,
    ensemble: Ensemble = "gaussian",
    bias: Bias = False,
    trainer: Annotated[str | None, typer.Option(metavar="ID", help=_TRAINERS)] = None,
    seed: Annotated[str, typer.Option(metavar="S", help="Seeds the patterns and the trainer.")] = "0",
    max_steps: Annotated[str | None, typer.Option(metavar="N", help="Step budget. Default: 25000.")] = None,
    max_seconds: Annotated[str | None, typer.Option(metavar="T", help="Time budget.")] = None,
    certify: Annotated[bool, typer.Option("--certify", help="Prove 'impossible' against rounding.")] = False,
    save: Annotated[str | None, typer.Option(metavar="FILE", help="Write the network to an .npz.")] = None,
    output_format: Format = "table",
) -> None:
    """Find weights for random patterns, or prove there are none."""
    chosen = parse_machine(machine, hidden, bias=bias)
    output = Output(output_format, None)
    if (load is None) == (patterns is None):
        raise BadInputError("give either --load, such as --load 3, or --patterns, and not both")
    if save is not None:
        writable_path("network", save)

    import capacitas as cp
    from capacitas.model.machines import MAX_INPUTS
    from capacitas.model.patterns import pattern_count
    from capacitas.training.driver import MAX_STEPS, check_size

    n = chosen.checked_inputs(parse_whole("--inputs", inputs, most=MAX_INPUTS))
    m = (
        pattern_count(chosen, n, parse_positive("--load", load))
        if load is not None
        else parse_whole("--patterns", patterns or "", most=MAX_INPUTS)
    )
    check_size(chosen, m, n)
    chosen_seed = parse_whole("--seed", seed, least=0, most=MAX_SEED)
    options: dict[str, Any] = {
        "max_steps": None if max_steps is None else parse_whole("--max-steps", max_steps, most=MAX_STEPS),
        "max_seconds": None if max_seconds is None else parse_positive("--max-seconds", max_seconds),
    }
    with while_working("Training (the first run also compiles the trainer)"):
        X, y = cp.random_patterns(chosen, inputs=n, patterns=m, ensemble=ensemble, seed=chosen_seed)
        fit = cp.train(chosen, X, y, seed=chosen_seed, trainer=trainer, certify=certify, **options)

    record = {
        "machine": chosen.name,
        "hidden": chosen.hidden,
        "bias": bias,
        "ensemble": ensemble,
        "seed": chosen_seed,
    }
    record |= {name: getattr(fit, name) for name in _FIELDS}
    document = record | {"certificate": _certificate(fit)}
    output.write(Report(tables=fit._tables(), records=[record], columns=list(record), document=document))
    if save is not None:
        fit.save(save)


def _certificate(fit: "Fit") -> object:
    """Gordan's weights in full. A refutation can run to millions of conflicts, so it is only summarised."""
    from capacitas.training.certificates import Refutation

    if isinstance(fit.certificate, Refutation):
        return {"conflicts": len(fit.certificate), "patterns": fit.certificate.patterns}
    return None if fit.certificate is None else fit.certificate.tolist()
