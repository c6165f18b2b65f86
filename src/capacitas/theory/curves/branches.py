"""What a set of replica-symmetric equations gives a curve: its transitions, and its solutions at a load."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from capacitas.numerics.estimate import Estimate
from capacitas.references import Reference
from capacitas.theory.curves.results import Phase

# Nearer the end of the branch than this, the rough rule that looks for N_R's saddle point may have none.
NEAR_THE_END = 0.9


class State(NamedTuple):
    """A solution, with those numbers of a `CurvePoint` that it has."""

    phase: Phase
    prevails: bool
    numbers: dict[str, Estimate]


class Branches(ABC):
    """The `events` are solved first, so that no state depends on which other loads are asked for."""

    events: dict[str, Estimate]
    cited: tuple[Reference, ...]
    is_approximate = False
    # Above this load the approximation fails, so a curve has neither its points nor its transitions.
    reach = math.inf

    @abstractmethod
    def states(self, load: float) -> list[State]:
        """One for each phase that exists at this load and is resolved."""

    def objection(self, load: float) -> str | None:
        """Why these equations are not used at a load below the end of the branch."""
        return None

    def notes(self, highest_load: float) -> list[str]:
        """What to know about a curve that reaches this load."""
        return []
