"""A user's patterns, checked and sorted into items: the groups, or else the patterns themselves."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.checks import listed, positive_number, shown
from capacitas.data.dataset import Dataset
from capacitas.data.manifolds import stacked
from capacitas.errors import BadInputError
from capacitas.model.arrays import (
    MAX_ENTRIES,
    as_array,
    categories,
    check_paired,
    checked_array,
    is_sparse,
    row_chunks,
    unwrapped,
)
from capacitas.model.machines import Machine
from capacitas.numerics.types import Indices
from capacitas.representations.measure.rank import Directions
from capacitas.representations.measure.rounding import relative_errors
from capacitas.representations.measure.span import Span, ranked, span_of
from capacitas.representations.measure.subspace import is_confined
from capacitas.training.driver import check_size

TRANSPOSED = (
    "each manifold is taken as (features, samples), so transpose (samples, features) by .T, "
    "and an array of (features, samples, objects) by np.moveaxis(array, -1, 0)"
)


@dataclass(frozen=True, eq=False)
class Items:
    """`owners` gives each pattern's item. There is a span for each unit of a tree, and otherwise one."""

    spans: tuple[Span, ...]
    owners: Indices
    count: int
    inputs: int
    rank: int
    directions: Directions
    digest: str

    @property
    def patterns(self) -> int:
        """The rows of the data."""
        return len(self.owners)

    @cached_property
    def members(self) -> tuple[Indices, Indices]:
        """The rows in the order of their items, and where each item's begin."""
        return np.argsort(self.owners, kind="stable"), np.r_[0, np.cumsum(np.bincount(self.owners))]

    @cached_property
    def is_confined(self) -> bool:
        """Whether further items would lie in the same subspace, so that the inputs past its rank are of no use."""
        span = max(self.spans, key=lambda it: it.width)
        is_short = span.width * len(self.spans) < self.inputs and not span.found.fades
        return is_short and is_confined(span.independent, span.width, self.owners)

    def require_known_rank(self) -> None:
        """Refuse data that are confined to a subspace if their weakest directions are rounding, and not otherwise."""
        for span in self.spans:
            if (floor := span.found.floor) and not floor.is_rounding and not span.loses_differences:
                values = span.values / np.maximum(np.abs(span.values).max(axis=0), 1e-300) ** (span.basis is not None)
                if is_confined(values, floor.strong, self.owners):
                    raise floor.refusal()

    @property
    def is_uneven(self) -> bool:
        """Whether some patterns or entries dwarf the rest, so that each trial needs scales of its own."""
        return any(span.is_uneven for span in self.spans)

    @property
    def loses_differences(self) -> bool:
        """Whether the trials' patterns differ less than the data's, so that a certificate for them shows nothing."""
        return any(span.loses_differences for span in self.spans)


def gathered(patterns: Any, groups: Any, manifolds: Iterable[Any] | None) -> tuple[Any, Any]:
    """One array or sparse matrix, with a pattern along its first axis, and its groups. Its entries are not checked."""
    if manifolds is not None:
        if patterns is not None or groups is not None:
            raise BadInputError("manifolds= holds the patterns and their groups, so give neither beside it")
        return _stacked(manifolds)
    if patterns is None:
        raise BadInputError("give the patterns, with shape (patterns, inputs), or manifolds=")
    if isinstance(patterns, str | os.PathLike):
        raise BadInputError("patterns must be an array; for a file, pass read_patterns(path, groups=...)")
    if isinstance(patterns, Dataset):
        return patterns.patterns, patterns.groups if groups is None else groups
    if isinstance(groups, str):
        if groups not in list(getattr(patterns, "columns", ())):
            raise BadInputError(f"groups must be one value per pattern, or a data frame's column; not {shown(groups)}")
        patterns, groups = patterns[[name for name in patterns.columns if name != groups]], patterns[groups]
    check_paired("groups", patterns, groups)
    if isinstance(patterns, list | tuple | np.ndarray) and getattr(patterns, "dtype", "O") == "O":
        patterns = unwrapped("patterns", patterns)
        is_matrices = not is_sparse(patterns) and len(patterns) and getattr(patterns[0], "ndim", 1) == 2
        if is_matrices and (groups is None or len({np.shape(it) for it in patterns}) > 1):
            raise BadInputError(
                "patterns must have shape (patterns, inputs); pass a list of (features, samples) arrays as manifolds="
            )
    return as_array("patterns", patterns), groups


def assumptions_of(patterns: Any) -> list[str]:
    """What was left out of a `Dataset`'s file or assumed of it, which belongs beside any result."""
    return patterns.assumptions() if isinstance(patterns, Dataset) else []


def _stacked(manifolds: Iterable[Any]) -> tuple[NDArray[Any], Indices]:
    if isinstance(manifolds, Mapping):
        manifolds = manifolds.values()
    elif isinstance(manifolds, np.ndarray) and manifolds.dtype == object:
        manifolds = manifolds.ravel(order="F")  # A cell array, as loadmat gives it.
    elif hasattr(manifolds, "ndim"):
        manifolds = as_array("manifolds", manifolds)
    arrays = [
        checked_array(f"manifolds[{place}]", manifold, ("features", "samples"), finite=False)
        for place, manifold in enumerate(listed("manifolds", manifolds, most=MAX_ENTRIES))
    ]
    X, sizes = stacked(arrays, TRANSPOSED)
    owners = np.repeat(np.arange(len(arrays)), sizes)
    if not np.isfinite([X.min(), X.max()]).all():
        place = owners[np.argmin(np.isfinite(X).all(axis=1))]
        raise BadInputError(f"manifolds[{place}] must be finite, but for whole samples of NaN as padding; {TRANSPOSED}")
    if 0 in sizes:
        raise BadInputError(f"manifolds[{sizes.index(0)}] has no samples; {TRANSPOSED}")
    return X, owners


def prepared(machine: Machine, X: NDArray[Any], groups: Any, *, center: bool, rounding: float | None) -> Items:
    """Check the data, and find the rank of all that each unit sees."""
    check_size(machine, *X.shape)
    owners = np.arange(len(X)) if groups is None else categories("groups", groups, len(X))[1]
    if owners.max() < 1:
        raise BadInputError(f"random labels need at least two {'patterns' if groups is None else 'groups'}, not one")
    if rounding is not None:
        rounding = positive_number("rounding", rounding, most=0.01)
    errors, centers = relative_errors(X, rounding), owners if center else None
    blocks = machine.blocks(X.shape[1]) if machine.is_tree else [slice(None)]
    spans = tuple(span_of(X[:, block], errors[block], rounding, bias=machine.bias, centers=centers) for block in blocks)
    whole = spans[0] if len(spans) == 1 else ranked(X, errors, rounding, bias=machine.bias, center=center)
    if not any(span.width for span in spans):
        raise BadInputError(f"every pattern is {'the same' if X.any() else 'zero'}, so there is nothing to measure")
    digest = _digest(X, owners, center, rounding, spans)
    return Items(spans, owners, int(owners.max()) + 1, X.shape[1], whole.rank, whole.found, digest)


def _digest(X: NDArray[Any], owners: Indices, center: bool, rounding: float | None, spans: tuple[Span, ...]) -> str:
    """Part of the store's format.

    Earlier releases drew wrong trials from some data that are not plain. Those data have a second form of the hash, so
    that such trials stay in a store and are never reused. So do data with a floor of rounding, and unequal groups that
    are centred.
    """
    is_plain = all(span.is_plain for span in spans)
    if is_plain and rounding is None:
        rounding = float(np.finfo(X.dtype).eps) if X.dtype.kind == "f" else 0.0
    options = f"{X.shape} {center} {rounding!r}" + ("" if is_plain else " equilibrated")
    if any(span.found.floor and span.found.floor.is_rounding for span in spans):
        options += f" ranks {[span.width for span in spans]}"
    if center and np.ptp(np.bincount(owners)):
        options += " on the groups' means"
    fingerprint = hashlib.blake2b(options.encode(), digest_size=16)
    fingerprint.update(owners.astype("<i8").data)
    for rows in row_chunks(*X.shape):
        fingerprint.update(np.ascontiguousarray(X[rows], dtype="<f8").data)
        if not is_plain and X.dtype.kind in "iu":
            # Large integers can differ by less than float64 shows.
            fingerprint.update(np.ascontiguousarray(X[rows], dtype="<i8").data)
    return fingerprint.hexdigest()
