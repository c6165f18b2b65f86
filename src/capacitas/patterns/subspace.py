"""Whether the patterns are confined to a subspace of the inputs, or only too few to span more."""

import numpy as np
from scipy import linalg

from capacitas.numerics.types import Floats, Indices

_MOST_ITEMS = 50
# Centring blocks of patterns, or removing trends, takes a few directions from data that fill any number.
_SPARE = 0.04


def strongest(values: Floats, rank: int) -> Floats:
    """Orthonormal columns that span so many directions of the columns given."""
    if rank >= values.shape[1]:
        return np.asarray(linalg.qr(values, mode="economic", check_finite=False)[0])
    return np.asarray(linalg.svd(values, full_matrices=False, check_finite=False)[0][:, :rank])


def is_confined(values: Floats, rank: int, owners: Indices) -> bool:
    """Whether most patterns lie in the span of the other items' patterns, so that a further item would do so too.

    The span is the affine one, since centred patterns always lie in the linear span of the rest.
    """
    count = int(owners.max()) + 1
    if rank + 1 >= len(owners) - int(_SPARE * len(owners)):
        return False
    # Only so many items can have a direction to themselves.
    if count > 2 * (rank + 1):
        return True
    lengths = np.abs(values).max(axis=1).astype(np.float64)
    short = np.quantile(lengths[lengths > 0], 0.1)
    rows = np.column_stack([values, np.full(len(values), short)]) / np.maximum(lengths, short)[:, None]
    columns, tolerance, shares = strongest(rows, rank + 1), 0.01 / len(owners), []
    for item in np.unique(np.linspace(0, count - 1, _MOST_ITEMS).astype(int)):
        # A direction in which only this item's patterns vary has the singular value 1 among its rows.
        left, sizes, _ = linalg.svd(columns[owners == item], full_matrices=False, check_finite=False)
        own = left[:, 1 - sizes**2 < tolerance]
        # If the others are independent, they are merely too few to span what they share with this item.
        are_too_few = rank + 1 - own.shape[1] == len(owners) - len(left)
        shares.append(1.0 if are_too_few else np.mean(np.sum(own**2, axis=1) < tolerance))
    return bool(np.mean(shares) > 0.5)
