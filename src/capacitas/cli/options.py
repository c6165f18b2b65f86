"""How options are declared, and those that commands share, other than a machine's, a file's or the output's."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from typing import Annotated, Any

import typer

from capacitas.cli.parsing import parse_real, parse_seed, parse_whole
from capacitas.errors import BadInputError

_STORE_TO_READ = "The file that a sweep or a measurement was given as --store."
_WORKERS = "The number of processes on this computer. Default: up to one for each core."
_CODING_LEVEL = "The probability that an entry of a +1/-1 pattern is +1. Default: 0.5."
_LABEL_CODING_LEVEL = "The probability that a label is +1. Default: the coding level."
_MAX_STEPS = "The most steps that the trainer may take in one trial. Default: 10000."
_SCHEDULER = "Run the trials on the Dask cluster at this address, in place of --workers."


def flag(metavar: str, advice: str, parser: Callable[[str], object] = str, *names: str, hidden: bool = False) -> Any:
    """An option that takes a value. Without `names` it has that of its parameter.

    Annotate a list as a `Sequence`, since Typer takes a `list` for an option that is repeated.
    """

    def parsed(text: object) -> object:
        try:
            return parser(str(text))  # Defaults come this way too.
        except BadInputError as failure:
            raise typer.BadParameter(str(failure)) from None

    return typer.Option(*names, metavar=metavar, help=advice, parser=parsed, hidden=hidden)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer should see it: the fields of a parameter that is a dataclass are options in its place."""
    own = inspect.signature(command).parameters
    kinds: dict[str, Any] = {name: it.annotation for name, it in own.items() if is_dataclass(it.annotation)}
    groups = {name: inspect.signature(kind).parameters for name, kind in kinds.items()}
    flat = [it for name in own for it in (groups[name].values() if name in groups else [own[name]])]

    @functools.wraps(command)
    def gathering(**options: Any) -> None:
        made = {name: kinds[name](**{it: options.pop(it) for it in group}) for name, group in groups.items()}
        command(**options, **made)

    gathering.__signature__ = inspect.Signature([it.replace(kind=it.KEYWORD_ONLY) for it in flat])  # type: ignore[attr-defined]
    gathering.__annotations__ = {it.name: it.annotation for it in flat}
    return gathering


def given(group: Any) -> dict[str, Any]:
    """The options of a group that differ from their defaults, as keywords for the library."""
    return {it.name: value for it in fields(group) if (value := getattr(group, it.name)) != it.default}


Ensemble = Annotated[str, flag("KIND", "The entries of the random patterns: gaussian, or binary for +1/-1.")]
Seed = Annotated[int, flag("S", "The seed of the random numbers.", parse_seed)]
Store = Annotated[str | None, flag("FILE", "Keep the trials in this SQLite file, and resume from it.")]
StoreToRead = Annotated[str, typer.Argument(metavar="FILE", help=_STORE_TO_READ)]
Workers = Annotated[int | None, flag("N", _WORKERS, parse_whole)]


@dataclass(frozen=True)
class CodingFlags:
    """How often patterns and labels are +1."""

    coding_level: Annotated[float | None, flag("F", _CODING_LEVEL, parse_real)] = None
    label_coding_level: Annotated[float | None, flag("F", _LABEL_CODING_LEVEL, parse_real)] = None


@dataclass(frozen=True)
class TrialFlags:
    """How the trials of a sweep or a measurement are run."""

    max_steps: Annotated[int | None, flag("N", _MAX_STEPS, parse_whole)] = None
    seed: Seed = 0
    store: Store = None
    workers: Workers = None
    scheduler: Annotated[str | None, flag("ADDRESS", _SCHEDULER)] = None
