"""The whole default `bracket`."""

from functools import partial

import pytest
from catalogue import sized
from machines import RULE_UNITS, random_rule

import capacitas as cp
from capacitas.text import rounded

# Each with a load near its capacity, which its bounds must enclose.
CASES = {
    "tree 3": (partial(cp.Committee, 3), 3.1317),
    "tree 5": (partial(cp.Committee, 5), 3.6),
    "full 3": (partial(cp.Committee, 3, wiring="full"), 4.0),
    "ReLU tree 4": (partial(cp.Committee, 4, activation="relu"), None),
    **{f"random rule {it}": (partial(random_rule, it), None) for it in RULE_UNITS},
}


@pytest.mark.parametrize("name", sized(CASES, ["tree 3"]))
def test_bracket(timed, benchmark, name):
    make, inside = CASES[name]
    found = timed(name, lambda: cp.bracket(make(), workers=1))
    floor, reached, ceiling = found.floor, found.reached, found.ceiling
    assert (floor.per_weight if floor else 0) < ceiling.per_weight
    assert not reached or reached.low < ceiling.per_weight
    assert not inside or (floor.per_weight < inside < ceiling.per_weight and reached.load > 0.85 * inside)
    benchmark.extra_info |= {
        "Floor": rounded(floor.per_weight, down=True, places=3) if floor else "none",
        "Trained (inputs)": f"{reached.load:.2f} ({reached.inputs})" if reached else "none",
        "Ceiling": rounded(ceiling.per_weight, up=True, places=3),
    }
