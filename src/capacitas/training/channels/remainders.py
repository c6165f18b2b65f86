"""The layout of a rule's decision diagram. It needs no compiler, so that work can be priced before any training."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from capacitas.model.channel import Channel

WRONG, RIGHT = -2, -1
# The work of a node for one pattern, in entries read.
NODE_COST = 8


@lru_cache(maxsize=4)
def levels_of(channel: Channel, *, has_zeros: bool) -> list[NDArray[np.int64]]:
    """For each unit's nodes and each of its four states, an end or a place among the next unit's nodes."""
    # A node is the table of the remaining units' signs that end right.
    tables, levels = channel.sign_rule.outputs == np.array([[-1], [1]]), []
    for _ in range(channel.rule.hidden):
        minus, plus = np.hsplit(tables, 2)
        neither = minus & plus if has_zeros or channel.margin > 0 else np.zeros_like(plus)
        remainders = np.stack([minus, plus, neither, minus | plus], axis=1).reshape(-1, minus.shape[1])
        children = np.where(remainders[:, 0], RIGHT, WRONG)
        is_open = remainders.any(axis=1) & ~remainders.all(axis=1)
        packed = np.packbits(remainders[is_open], axis=1)
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, firsts, children[is_open] = np.unique(keys, return_index=True, return_inverse=True)
        tables = remainders[is_open][firsts]
        levels.append(children.reshape(-1, 4))
    return levels
