"""A user's patterns, checked and sorted into items: the groups, or else the patterns themselves."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from capacitas.checks import positive_number
from capacitas.errors import BadInputError
from capacitas.model.arrays import categories, row_chunks
from capacitas.model.machines import Machine
from capacitas.numerics.types import Indices
from capacitas.patterns.rank import Directions, ranked
from capacitas.patterns.rounding import relative_errors
from capacitas.patterns.subspace import is_confined
from capacitas.representations.measure.blocks import Block, block_of
from capacitas.training.driver import check_size


@dataclass(frozen=True, eq=False)
class Items:
    """`owners` gives each pattern's item. There is a block for each unit of a tree, and otherwise one."""

    blocks: tuple[Block, ...]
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
        block = max(self.blocks, key=lambda it: it.width)
        is_short = block.width * len(self.blocks) < self.inputs and not block.found.fades
        return is_short and is_confined(block.independent, block.width, self.owners)

    def require_known_rank(self) -> None:
        """Refuse data that are confined to a subspace if their weakest directions are rounding, and not otherwise."""
        for block in self.blocks:
            if (floor := block.found.floor) and not floor.is_rounding and not block.loses_differences:
                # The columns of a square are no inputs, and have no units to take away.
                units = 1.0 if block.basis is None else np.maximum(np.abs(block.values).max(axis=0), 1e-300)
                if is_confined(block.values / units, floor.strong, self.owners):
                    raise floor.refusal()

    @property
    def is_uneven(self) -> bool:
        """Whether some patterns or entries dwarf the rest, so that each trial needs scales of its own."""
        return any(block.is_uneven for block in self.blocks)

    @property
    def loses_differences(self) -> bool:
        """Whether the trials' patterns differ less than the data's, so that a certificate for them shows nothing."""
        return any(block.loses_differences for block in self.blocks)


def owners_of(X: NDArray[Any], groups: Any) -> Indices:
    """Each pattern's item."""
    owners = np.arange(len(X)) if groups is None else categories("groups", groups, len(X))[1]
    if owners.max(initial=0) < 1:
        counted = "patterns" if groups is None else "groups"
        raise BadInputError(f"random labels need at least two {counted}, not {'one' if len(X) else 'none'}")
    return owners


def prepared(machine: Machine, X: NDArray[Any], groups: Any, *, center: bool, rounding: float | None) -> Items:
    """Check the data, and find the rank of all that each unit sees."""
    check_size(machine, *X.shape)
    owners = owners_of(X, groups)
    if rounding is not None:
        rounding = positive_number("rounding", rounding, most=0.01)
    errors, centers = relative_errors(X, rounding), owners if center else None
    seen = machine.blocks(X.shape[1]) if machine.is_tree else [slice(None)]
    blocks = tuple(block_of(X[:, some], errors[some], rounding, bias=machine.bias, centers=centers) for some in seen)
    if machine.trains_output:  # Rescaling a pattern would change what it can store.
        blocks = tuple(block._replace(is_uneven=False) for block in blocks)
    rank, found = blocks[0].rank, blocks[0].found
    if len(blocks) > 1:
        rank, found, _ = ranked(X, errors, rounding, bias=machine.bias, center=center)
    if not any(block.width for block in blocks):
        raise BadInputError(f"every pattern is {'the same' if X.any() else 'zero'}, so there is nothing to measure")
    digest = _digest(X, owners, center, rounding, blocks)
    return Items(blocks, owners, int(owners.max()) + 1, X.shape[1], rank, found, digest)


def _digest(X: NDArray[Any], owners: Indices, center: bool, rounding: float | None, blocks: tuple[Block, ...]) -> str:
    """Part of the store's format.

    Earlier releases drew wrong trials from some data that are not plain. Those data have a second form of the hash, so
    that such trials stay in a store and are never reused. So do data with a floor of rounding, and unequal groups that
    are centred. Released stores hold sound trials under both forms, so neither can replace the other.
    """
    is_plain = all(block.is_plain for block in blocks)
    if is_plain and rounding is None:
        rounding = float(np.finfo(X.dtype).eps) if X.dtype.kind == "f" else 0.0
    options = f"{X.shape} {center} {rounding!r}" + ("" if is_plain else " equilibrated")
    if any(block.found.floor and block.found.floor.is_rounding for block in blocks):
        options += f" ranks {[block.width for block in blocks]}"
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
