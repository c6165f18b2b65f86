"""The sizes past which a file is refused, before memory is taken for it."""

import math
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from capacitas.errors import BadInputError
from capacitas.model.arrays import LEAST_SPARSE, is_sparse
from capacitas.model.patterns import MAX_ENTRIES

MAX_BYTES = 8 * MAX_ENTRIES
MAX_COLUMNS = 10**7
MAX_LINE = 10**8


def shape_text(shape: Sequence[int]) -> str:
    """A shape as in 200 x 30."""
    return " x ".join(f"{length:,}" for length in shape) or "1"


def check_shape(what: str, shape: Sequence[int], entry_bytes: int = 1) -> None:
    """Refuse an array that has too many entries, or too large ones."""
    # An empty array may still declare an axis too long to name or number.
    entries = math.prod(max(int(length), 1) for length in shape)
    if entries > MAX_ENTRIES:
        raise BadInputError(f"{what} has the size {shape_text(shape)}, past the limit of {MAX_ENTRIES:,} entries")
    check_bytes(what, entries * entry_bytes)


def dense(matrix: Any) -> NDArray[Any]:
    """The full array of a matrix that may be sparse, if that is within the limits."""
    if not is_sparse(matrix):
        return matrix
    check_shape("its matrix", matrix.shape)
    return undamaged(matrix).toarray(order="C")


def undamaged(matrix: Any) -> Any:
    """A sparse matrix, if its indices are in range. SciPy would write wherever a damaged one points."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def stays_sparse(what: str, shape: Sequence[int]) -> bool:
    """Whether a sparse matrix is worth keeping so. Its rows and columns take memory even if they are empty."""
    entries = math.prod(map(int, shape))
    if entries > MAX_ENTRIES and max(shape) > MAX_COLUMNS:
        limit = f"{MAX_COLUMNS:,} rows or columns of a sparse matrix"
        raise BadInputError(f"{what} has the size {shape_text(shape)}, past the limit of {limit}")
    return len(shape) == 2 and entries >= LEAST_SPARSE and max(shape) <= MAX_COLUMNS


def check_columns(count: int) -> None:
    """Refuse more inputs than can be given names."""
    if count > MAX_COLUMNS:
        raise BadInputError(f"a pattern has {count:,} entries, past the limit of {MAX_COLUMNS:,}")


def check_bytes(what: str, size: int) -> None:
    """Refuse what is too large once unpacked."""
    if size > MAX_BYTES:
        raise BadInputError(f"{what} unpacks to more than the limit of {MAX_BYTES:,} bytes")
