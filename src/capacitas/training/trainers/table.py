"""The trainers' fitted settings, from table.json. scripts/fit_trainers.py fits them on random patterns.

A row [a, b, c, d, e, p], less its trailing zeros, stands for (a + b/√K + c/K + d · size + e · size/K) · Kᵖ.
K counts the units. The size runs from −1 to 1 with the weights, so no setting drifts far outside the range of its fit.
"""

import json
import math
from pathlib import Path

FILE = Path(__file__).with_name("table.json")
TABLE: dict[str, dict[str, list[float]]] = json.loads(FILE.read_text(encoding="utf-8"))


def terms(hidden: int, weights: int) -> tuple[float, ...]:
    """What a to e multiply."""
    size = math.tanh(math.log(max(weights, 1) / 250))
    return 1.0, hidden**-0.5, 1 / hidden, size, size / hidden


def fitted(family: str, hidden: int = 1, weights: int = 1) -> dict[str, float]:
    """A family's settings by name, for this many units and weights."""
    at = terms(hidden, weights)
    return {
        name: sum(it * term for it, term in zip(row, at, strict=False)) * hidden ** sum(row[5:])
        for name, row in TABLE[family].items()
    }
