"""The whole default `bracket`."""

from functools import partial
from math import inf

import pytest
from catalogue import sized
from machines import RULE_UNITS, random_rule

import capacitas as cp
from capacitas.text import rounded

# Each with a range that holds its capacity, and so must meet its bracket.
CASES = {
    "tree 3": (partial(cp.Committee, 3), 3.13, 3.134),
    "tree 5": (partial(cp.Committee, 5), 3.585, 3.62),
    "full 3": (partial(cp.Committee, 3, wiring="full"), 3.93, 4.07),
    "ReLU tree 4": (partial(cp.Committee, 4, activation="relu"), 2.17, inf),
    **{f"random rule {it}": (partial(random_rule, it), 0, inf) for it in RULE_UNITS},
}


@pytest.mark.parametrize("name", sized(CASES, ["tree 3"]))
def test_bracket(timed, benchmark, name):
    make, low, high = CASES[name]
    found = timed(name, lambda: cp.bracket(make(), workers=1), rounds=3 if name.startswith("tree") else 1)
    floor, reached, ceiling = found.floor, found.reached, found.ceiling
    assert max(floor.per_weight if floor else 0, low) < min(ceiling.per_weight, high)
    assert not reached or (0.75 * low < reached.load and reached.low < ceiling.per_weight)
    benchmark.extra_info |= {
        "Floor": rounded(floor.per_weight, down=True, places=3) if floor else "none",
        "Trained (inputs)": f"{reached.load:.2f} ({reached.inputs})" if reached else "none",
        "Ceiling": rounded(ceiling.per_weight, up=True, places=3),
    }
