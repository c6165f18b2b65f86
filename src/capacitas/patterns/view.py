"""The patterns as one unit sees them, read in chunks so that large ones are never copied whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from capacitas.model import memory
from capacitas.model.arrays import is_sparse, row_chunks
from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.scaling import reciprocal_powers_of_two

# An input whose range is a smaller share of its size than this has an offset worth taking away.
_NARROW_RANGE = 2.0**-10


@dataclass(frozen=True, eq=False)
class UnitInputs:
    """The patterns as one unit sees them, less any `origin`. A bias is the weight on a last input that is always 1."""

    block: NDArray[Any]
    bias: bool
    origin: NDArray[Any] | None = None
    is_sparse: ClassVar[bool] = False

    @property
    def shape(self) -> tuple[int, int]:
        """(patterns, inputs with the bias)."""
        return self.block.shape[0], self.block.shape[1] + self.bias

    def chunks(self) -> Iterator[slice]:
        """Slices that cover the patterns."""
        return row_chunks(*self.shape)

    def scaled(self, columns: Floats, rows: Floats | None = None) -> Iterator[tuple[slice, Floats]]:
        """Each chunk of an array, as a copy with its columns and then its rows times these scales."""
        for some in self.chunks():
            part = self.rows(some) * columns
            yield some, part if rows is None else np.multiply(part, rows[some, None], out=part)

    def columns(self, width: int, among: Indices | None = None) -> Iterator[tuple[slice, NDArray[Any]]]:
        """The `entries` of an array, or of the patterns `among` it: so many inputs at a time, and last any bias."""
        (patterns, inputs), which = self.block.shape, slice(None) if among is None else among
        for some in (slice(start, min(start + width, inputs)) for start in range(0, inputs, width)):
            origin = None if self.origin is None else self.origin[some]
            yield some, UnitInputs(self.block[:, some], False, origin).entries(which)
        if self.bias:
            yield slice(inputs, None), np.ones((patterns, 1))[which]

    def entries(self, which: slice | Indices) -> NDArray[Any]:
        """Some patterns without the bias's input, in a type that holds them exactly."""
        return self.block[which] if self.origin is None else self.block[which] - self.origin

    def rows(self, which: slice | Indices) -> Floats:
        """Some patterns in float64, perhaps as a read-only view."""
        rows = self.entries(which).astype(np.float64, copy=False)
        return np.column_stack([rows, np.ones(len(rows))]) if self.bias else rows

    def exact_rows(self, which: slice | Indices, signs: Floats | float = 1.0) -> NDArray[np.object_]:
        """Some patterns times `signs`, as Python's numbers, which hold the integers that float64 would round."""
        rows = self.entries(which).astype(object)
        rows = np.column_stack([rows, np.ones((len(rows), int(self.bias)), dtype=object)])
        return rows * np.reshape(signs, (-1, 1)).astype(int).astype(object)

    @cached_property
    def extremes(self) -> NDArray[Any]:
        """Each input's least and greatest value, as two rows, in a type that holds them exactly."""
        extremes = np.array([self.block.min(axis=0), self.block.max(axis=0)])
        extremes = extremes.astype(np.float64) if extremes.itemsize < 8 else extremes
        return extremes if self.origin is None else extremes - self.origin

    @property
    def fits_float64(self) -> bool:
        """Whether `rows` rounds nothing."""
        return self.extremes.dtype == np.float64 or (
            self.extremes.dtype.kind in "iu" and max(-int(self.extremes.min()), int(self.extremes.max())) <= 2**53
        )

    @cached_property
    def intercept(self) -> int | None:
        """The input that is constant and not zero, if there is one: the bias, or a column that acts as one."""
        if self.bias:
            return self.block.shape[1]
        first = self.block[0]
        suspects = np.flatnonzero((first == self.block[-1]) & (first != 0))
        return next((int(it) for it in suspects if self.extremes[0, it] == self.extremes[1, it]), None)

    @property
    def centred(self) -> "UnitInputs":
        """Without the large offsets, if an intercept can make up for them. The same labellings are separable."""
        return self._shifted or self

    @cached_property
    def _shifted(self) -> "UnitInputs | None":
        if self.origin is not None or self.intercept is None or not self.offsets.any():
            return None
        return UnitInputs(self.block, self.bias, self.offsets)

    @cached_property
    def offsets(self) -> NDArray[Any]:
        """For an input that varies little beside its size, its least value; for any other, 0.

        Floats within a factor of two of each other subtract exactly, so taking these away rounds nothing.
        """
        least, greatest = self.extremes
        low, high = self.extremes.astype(np.float64) / 2
        is_offset = (least != greatest) & (high - low < np.abs(low) * _NARROW_RANGE)
        return least * is_offset

    def uncentred(self, weights: Floats) -> Floats:
        """Weights on `centred` as weights on these inputs."""
        origin, weights = self.centred.origin, weights.copy()
        if origin is not None:
            constant = 1.0 if self.bias else float(self.extremes[0, self.intercept])
            weights[self.intercept] -= weights[: len(origin)] @ origin.astype(np.float64) / constant
        return weights

    @property
    def largest(self) -> Floats:
        """Each input's largest magnitude."""
        largest = np.abs(self.extremes.astype(np.float64)).max(axis=0)
        return np.append(largest, 1.0) if self.bias else largest

    @cached_property
    def column_scales(self) -> Floats:
        """Powers of two that bring each input's largest magnitude near 1."""
        return reciprocal_powers_of_two(self.largest)

    def balanced_rows(self, which: slice | Indices, signs: Floats | float = 1.0) -> tuple[Floats, Floats]:
        """Some patterns times `signs`, with columns and then rows scaled to near 1; and the rows' scales."""
        rows = self.rows(which)
        rows = np.multiply(rows, self.column_scales, out=rows if rows.flags.owndata else None, order="C")
        row_scales = reciprocal_powers_of_two(np.maximum(rows.max(axis=1), -rows.min(axis=1)))
        rows *= (signs * row_scales)[:, None]
        return rows, row_scales

    def dense(self, which: slice | Indices) -> tuple["UnitInputs", Indices]:
        """Some patterns as an array, and which of the weights it has."""
        return UnitInputs(self.block[which], self.bias, self.origin), np.arange(self.shape[1])


class SparseInputs(UnitInputs):
    """The same for a CSR matrix, whose `rows` are sparse too. Taking an offset away would fill them."""

    block: Any
    is_sparse = True
    _shifted = None

    def entries(self, which: slice | Indices) -> NDArray[Any]:
        return self.block[which].toarray()

    def rows(self, which: slice | Indices) -> Any:
        from scipy import sparse

        rows = self.block[which].astype(np.float64, copy=False)
        return sparse.hstack([rows, sparse.csr_array(np.ones((rows.shape[0], 1)))], "csr") if self.bias else rows

    @cached_property
    def extremes(self) -> NDArray[Any]:
        """Limits on each input, with 0 between them."""
        extremes, values = np.zeros((2, self.block.shape[1])), self.block.data.astype(np.float64, copy=False)
        np.minimum.at(extremes[0], self.block.indices, values)
        np.maximum.at(extremes[1], self.block.indices, values)
        return extremes

    def balanced_rows(self, which: slice | Indices, signs: Floats | float = 1.0) -> tuple[Any, Floats]:
        rows = self.rows(which) * self.column_scales
        row_scales = reciprocal_powers_of_two(abs(rows).max(axis=1).toarray().ravel())
        return (rows * (signs * row_scales)[:, None]).tocsr(), row_scales

    def dense(self, which: slice | Indices) -> tuple[UnitInputs, Indices]:
        """Without the inputs that are zero on all of them."""
        rows = self.block[which]
        used = np.union1d(rows.indices, [0])
        what = f"a dense block of {rows.shape[0]:,} patterns and {len(used):,} inputs"
        memory.require(memory.to_factorise(rows.shape[0], len(used)), what)
        weights = np.append(used, self.block.shape[1]) if self.bias else used
        return UnitInputs(rows[:, used].toarray(), self.bias), weights


def unit_inputs(block: Any, bias: bool) -> UnitInputs:
    """The view of an array, or of a sparse matrix."""
    return SparseInputs(block, bias) if is_sparse(block) else UnitInputs(block, bias)
