"""What varies among several results, which decides a table's first columns and a figure's axis."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from capacitas.errors import BadInputError
from capacitas.model.activations import name_of
from capacitas.model.machines import Machine
from capacitas.model.patterns import FAIR
from capacitas.report.words import Levels, coding_words
from capacitas.text import grouped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH, MARGIN, ACTIVATION, TRAINER = _NAMES = ("K", "margin", "activation", "trainer")
_MOST_LISTED, _MOST_TICKS = 6, 12


class Case(NamedTuple):
    """One entry of a scan. Any result with a `machine` can stand for one, and it need have no `trainer`."""

    machine: Machine
    trainer: str | None = None


def _values(case: Any) -> dict[str, Any]:
    machine = case.machine
    return dict(
        zip(_NAMES, (machine.width, machine.margin, machine.activation, getattr(case, TRAINER, None)), strict=True)
    )


class Scan:
    """The `varying` are some of the width, the margin, the activation and the trainer."""

    def __init__(self, cases: Iterable[Any]) -> None:
        self._cases = list(cases)
        self._all = [_values(it) for it in self._cases]
        self._taken = {name: list(dict.fromkeys(it[name] for it in self._all)) for name in _NAMES}
        self.varying = [name for name in _NAMES if len(self._taken[name]) > 1]
        self.columns = list(dict.fromkeys([WIDTH, *self.varying, *[TRAINER] * any(self._taken[TRAINER])]))
        # A number makes a better axis than a name, and of two numbers the one with more values.
        numbers = [it for it in self.varying if it in (WIDTH, MARGIN)]
        self.axis = max(numbers, key=lambda it: len(self._taken[it]), default=[*self.varying, WIDTH][0])
        self.is_ordered = self.axis in (WIDTH, MARGIN)

    def cells(self, case: Any) -> list[str]:
        """Its value in each of the `columns`."""
        return [self._text(name, _values(case)[name]) for name in self.columns]

    def at(self, cases: Iterable[Any]) -> str:
        """Some of the cases, as in "K = 1, 3". One name is enough if its values single them out."""
        chosen = [_values(it) for it in cases]
        for name in self.varying or [WIDTH]:
            values = dict.fromkeys(it[name] for it in chosen)
            if len(self.varying) < 2 or all(it in chosen for it in self._all if it[name] in values):
                return f"{name} = {_listed([self._text(name, it) for it in values])}"
        tuples = (f"({', '.join(self._text(name, it[name]) for name in self.varying)})" for it in chosen)
        return f"({', '.join(self.varying)}) = {_listed(list(dict.fromkeys(tuples)))}"

    def where(self, pairs: Iterable[tuple[str, Any]], total: int) -> dict[str, str]:
        """For each text, the cases that have it, or nothing if all of the `total` do."""
        return {text: "" if len(each) == total else f" at {self.at(each)}" for text, each in grouped(pairs).items()}

    def named(self, case: Any) -> str:
        """One case, in full."""
        return ", ".join(f"{name} = {self._text(name, _values(case)[name])}" for name in self.varying or [WIDTH])

    def subject(self, machine: Machine, coding: Levels = FAIR, *, in_figure: bool = False) -> str:
        """A machine's title, with all that a table's columns, or else a figure's axis, do not give."""
        apart = [self.axis] if in_figure else self.columns
        words = [f"K = {machine.width}", *machine.qualifiers, *coding_words(coding)]
        kept = [it for it in words if it.partition(" ")[0] not in apart]
        return f"{machine.title} ({', '.join(kept)})" if kept else machine.title

    def require_one_axis(self, levels: Callable[[Any], Levels] = lambda _: FAIR) -> str:
        """The one subject of a figure that has no room for a second. Trainers can share an axis."""
        if len(others := [it for it in self.varying if it != TRAINER]) > 1:
            raise BadInputError(
                f"this plot has one axis, and both {others[0]} and {others[1]} vary; give one value of either"
            )
        first, *rest = dict.fromkeys(self.subject(it.machine, levels(it), in_figure=True) for it in self._cases)
        if rest:
            raise BadInputError(
                f"this plot takes one kind of machine, but has a {first} and a {rest[0]}; give each a panel with ax="
            )
        return first

    def place(self, case: Any) -> float:
        """Along the axis."""
        if self.axis == WIDTH:
            return float(case.machine.hidden)
        value = _values(case)[self.axis]
        return float(value if self.is_ordered else self._taken[self.axis].index(value))

    def spread(self, ax: "Axes", cases: Sequence[Any]) -> list[float]:
        """The places of cases in their order, with ticks. Widths that would not fit a linear axis are spaced evenly."""
        places = list(map(self.place, cases))
        if self.axis == WIDTH:
            widths = {it.machine.width: place for it, place in zip(cases, places, strict=True)}
            is_even = len({*widths.values()}) == len(widths) and places[-1] <= 100 * places[0] < float("inf")
            if not is_even and (len(widths) <= _MOST_TICKS or places[-1] == float("inf")):
                places = [float(list(widths).index(it.machine.width)) for it in cases]
            if len(widths) <= _MOST_TICKS or places[0] == 0:
                ticks = {place: it.machine.width.replace("inf", "∞") for it, place in zip(cases, places, strict=True)}
                ax.set_xticks(list(ticks), list(ticks.values()))
        elif not self.is_ordered:
            names = [self._text(self.axis, it) for it in self._taken[self.axis]]
            ax.set_xticks(range(len(names)), names, parse_math=False)
            ax.set_xlim(-0.5, len(names) - 0.5)
        return places

    @property
    def label(self) -> str:
        """That of the axis."""
        return "hidden units K" if self.axis == WIDTH else self.axis

    def _text(self, name: str, value: Any) -> str:
        if name != ACTIVATION:
            return f"{value:.12g}" if name == MARGIN else value or "default"
        # Functions that share a name, as lambdas do, are numbered.
        alike = [it for it in self._taken[name] if name_of(it) == name_of(value)]
        return f"{name_of(value)} no. {alike.index(value) + 1}" if len(alike) > 1 else name_of(value)


def _listed(values: Sequence[str]) -> str:
    return ", ".join(values if len(values) <= _MOST_LISTED else [*values[:3], "...", values[-1]])
