"""What `read_patterns` returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from capacitas.checks import shown
from capacitas.data.columns import both_ends
from capacitas.data.labels import class_key
from capacitas.data.limits import dense
from capacitas.errors import BadInputError
from capacitas.result import Result
from capacitas.text import abridged, printable

if TYPE_CHECKING:
    from pandas import DataFrame

Label = str | int | float | bool


class Ignored(NamedTuple):
    """A column or variable that is not among the inputs."""

    name: str
    reason: str


@dataclass(frozen=True, eq=False)
class Dataset(Result):
    r"""The patterns of a file, with any labels and groups, and a record of how they were read.

    `cp.read_patterns` returns it. Print it to check that the file was understood as you meant.

    Attributes
    ----------
    patterns : ndarray of shape (patterns, inputs)
        One row for each pattern.
    labels, groups : ndarray of shape (patterns,), or None
        The label and the group of each pattern, as the file gives them. `signs()` turns the labels into ±1.
    columns : tuple of str
        The names of the inputs.
    rows : ndarray of int
        The number of each pattern's row in the file, counted from 1.
    dropped : tuple of int
        The numbers of the rows that were left out for a bad cell.
    orientation : {"rows", "columns"}
        How the patterns lie in the file. If it is "columns", then `rows` and `dropped` number columns.
    ignored : tuple
        A (`name`, `reason`) pair for each column or variable that is not an input.
    source : str
        Where the patterns came from.
    label_source, groups_source : str or None
        Where the labels and the groups came from.
    label_choices : str
        What in the file could serve as labels, in words for an error message.
    shape : tuple of int
        That of one pattern before it was flattened, if it was.
    times : ndarray or None
        The time of each bin, if they were asked for.
    notes : tuple of str
        What the reader decided for itself, such as the decimal mark.

    Examples
    --------
    >>> import capacitas as cp
    >>> from pathlib import Path
    >>> _ = Path("cells.csv").write_text("v1,v2,stimulus\n0.5,2.25,face\n1.5,-1,house\n")
    >>> data = cp.read_patterns("cells.csv", label="stimulus")
    >>> data.columns, data.rows.tolist()
    (('v1', 'v2'), [2, 3])
    >>> data.signs("face").tolist()
    [1.0, -1.0]
    """

    patterns: NDArray[Any] = field(repr=False)
    labels: NDArray[Any] | None = field(repr=False)
    groups: NDArray[Any] | None = field(repr=False)
    columns: tuple[str, ...] = field(repr=False)
    rows: NDArray[np.int64] = field(repr=False)
    ignored: tuple[Ignored, ...] = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)
    source: str
    dropped: tuple[int, ...] = field(default=(), repr=False)
    orientation: str = field(default="rows", repr=False)
    label_source: str | None = field(default=None, repr=False)
    groups_source: str | None = field(default=None, repr=False)
    label_choices: str = field(default="none were read", repr=False)
    shape: tuple[int, ...] = field(default=(), repr=False)
    times: NDArray[Any] | None = field(default=None, repr=False)

    def positive_label(self, positive: Label | None = None) -> Label:
        """Say which label `signs` turns into +1.

        Parameters
        ----------
        positive : str, number or bool, optional
            The label to take. By default it is the larger of two numbers, the later of two words, or "+".

        Returns
        -------
        str, number or bool
            That label, as it is spelt in `labels`.

        Raises
        ------
        BadInputError
            If there are no labels or only one, or there are more than two and `positive` names none of them.
        """
        if self.labels is None:
            raise self._refusal(f"name the labels with --label; {self.label_choices}")
        values = list(_sizes(self.labels))
        choices = abridged([*map(shown, values)])
        if len(values) == 1:
            raise self._refusal(f"every pattern has the label {choices}, so there is nothing to tell apart")
        if positive is None:
            if len(values) > 2:
                raise self._refusal(
                    f"there are {len(values):,} labels ({choices}); set one against the rest with --positive VALUE"
                )
            return "+" if "+" in values else values[1]
        typed = str(positive)
        matches = [it for it in values if str(it) == typed] or [it for it in values if _is_spelt(it, typed)]
        if len(matches) != 1:
            raise self._refusal(f"--positive {shown(positive)} is not one of the labels, which are {choices}")
        return matches[0]

    def signs(self, positive: Label | None = None) -> NDArray[np.float64]:
        """Turn the labels into +1 and −1, as `cp.train` takes them.

        Parameters
        ----------
        positive : str, number or bool, optional
            The label that becomes +1, against all others. By default it is that of `positive_label()`.

        Returns
        -------
        ndarray of shape (patterns,)
            +1 or −1 for each pattern.
        """
        return np.where(self.labels == self.positive_label(positive), 1.0, -1.0)

    def summary(self) -> list[str]:
        """Describe what was read.

        Returns
        -------
        list of str
            Lines of text, in which any control characters are spelt out, so that they are safe to print.
        """
        count, inputs = self.patterns.shape
        unit = self.orientation[:-1]
        lines = [f"Read {self.source}: {_counted(count, 'pattern')} (one per {unit}) of {_counted(inputs, 'input')}."]
        lines.append(f"Inputs: {both_ends(self.columns, 4, 3)}.")
        for heading, values, origin in (
            ("Labels", self.labels, self.label_source),
            ("Groups", self.groups, self.groups_source),
        ):
            if values is not None:
                sizes = _sizes(values)
                each = abridged([f"{shown(value)} ({size:,})" for value, size in sizes.items()])
                least, most = min(sizes.values()), max(sizes.values())
                classes = _counted(len(sizes), "class")
                if len(sizes) > 10:
                    classes += f", of {least:,} to {most:,}" if most > least else f", of {least:,}"
                    classes += " patterns each"
                lines.append(
                    f"{heading} from {origin}: {classes}: {each}." if origin else f"{heading}: {classes}: {each}."
                )
        return [*map(printable, lines), *([] if self.ignored else ["Ignored: nothing."]), *self.assumptions()]

    def assumptions(self) -> list[str]:
        """Say what was left out of the file, and what was assumed of it.

        Returns
        -------
        list of str
            The last lines of `summary`, which the commands set beside their results.
        """
        lines = []
        if self.ignored:
            lines.append(f"Ignored: {abridged([f'{shown(name)} ({why})' for name, why in self.ignored])}.")
        if self.dropped:
            count = _counted(len(self.dropped), self.orientation[:-1])
            lines.append(f"Dropped {count} with a bad cell: {abridged(self.dropped)}.")
        return [*map(printable, [*lines, *self.notes])]

    def record(self) -> dict[str, object]:
        """Describe in full what was read, for JSON.

        Returns
        -------
        dict
            The `source`, the numbers of `patterns` and `inputs`, the `orientation`, the `columns`, the classes of
            the `labels` and `groups` with their sizes, what was `ignored` and `dropped`, and the `notes`.
        """

        def classes(values: NDArray[Any] | None, origin: str | None) -> object:
            if values is None:
                return None
            return {"from": origin, "classes": [{"value": it, "patterns": size} for it, size in _sizes(values).items()]}

        return {
            "source": self.source,
            "patterns": self.patterns.shape[0],
            "inputs": self.patterns.shape[1],
            "orientation": self.orientation,
            "columns": list(self.columns),
            "labels": classes(self.labels, self.label_source),
            "groups": classes(self.groups, self.groups_source),
            "ignored": [it._asdict() for it in self.ignored],
            "dropped": list(self.dropped),
            "notes": list(self.notes),
        }

    def to_frame(self) -> "DataFrame":
        """A row for each pattern, under its number in the file, with its label and its group last."""
        from pandas import DataFrame

        table = DataFrame(dense(self.patterns), index=self.rows, columns=list(self.columns) or None)
        for name, values in (("label", self.labels), ("group", self.groups)):
            if values is not None:
                table.insert(table.shape[1], name, values, allow_duplicates=True)
        return table

    def _refusal(self, message: str) -> BadInputError:
        return BadInputError(printable(f"{self.source}: {message}"))


def _sizes(values: NDArray[Any]) -> dict[Label, int]:
    """How often each value occurs, in an order that neither the rows' order nor letter case changes."""
    distinct, counts = np.unique(values, return_counts=True)
    pairs = zip(distinct.tolist(), counts.tolist(), strict=True)
    return dict(sorted(pairs, key=lambda pair: pair[0].casefold() if isinstance(pair[0], str) else pair[0]))


def _is_spelt(value: Label, typed: str) -> bool:
    spellings = [value, int(value)] if isinstance(value, bool) else [value]
    return any(class_key(str(it)) in (class_key(typed), class_key(typed, ",")) for it in spellings)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")
