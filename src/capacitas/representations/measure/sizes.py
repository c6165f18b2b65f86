"""The sizes that a measurement can try.

The load rises first by taking more items, and then, with all of them, by projecting to fewer inputs.
"""

import math
from dataclasses import dataclass

import numpy as np

from capacitas.numerics.types import Floats
from capacitas.trials.planner import Size

SUBSAMPLING, PROJECTION, CONE = METHODS = ("subsampling", "projection", "cone")
_OFFSETS = (-1, 1, 0, -2, 2, 0, -1, 1)
# A step is a power of two, and at most about this share of the size.
_LONGEST_STEP = 0.2
# Real data need not follow a sigmoid, so the trials stay near the centre even if the transition is wide.
_WIDEST_SPREAD = 0.2


@dataclass(frozen=True)
class Sizes:
    """From two items on all the inputs, to all the items on the fewest inputs that the machine can have.

    Inputs past the rank change nothing, and would put a long level stretch into the transition. So `inputs` counts
    only those that matter, and `declared_load` turns a load back into one on `all_inputs`. The user's
    `method` may rule out projection. If the data are `confined` to a subspace, more items would not raise the rank.
    """

    items: int
    inputs: int
    fewest_inputs: int
    all_inputs: int
    method: str | None = None
    confined: bool = False

    def declared_load(self, load: float) -> float:
        """Items per input of the data as they were given.

        A projection stands in for more items, which would fill all the inputs unless they are confined.
        """
        return load if self.is_projected(load) and not self.confined else load * self.inputs / self.all_inputs

    def method_at(self, load: float) -> str:
        """The method by which this load is counted."""
        return self.method or (PROJECTION if self.is_projected(load) else SUBSAMPLING)

    def declared_inputs(self, size: Size) -> int:
        """The inputs of the same trial on the data as they were given."""
        return size.inputs if size.inputs < self.inputs else self.all_inputs

    @property
    def lowest_load(self) -> float:
        """That of two items."""
        return 2 / self.inputs

    @property
    def highest_load(self) -> float:
        """That on the fewest inputs."""
        return self.items / self.fewest_inputs

    def is_projected(self, load: float) -> bool:
        """Whether this load needs fewer inputs than the data have."""
        return load > self.items / self.inputs

    def varying(self, load: float) -> float:
        """The number that varies at this load: of items, or of inputs."""
        return self.items / load if self.is_projected(load) else load * self.inputs

    def position(self, load: float) -> float:
        """The index among the sizes. It is the number of items, and goes on counting as inputs are removed."""
        return self.items + self.inputs - self.items / load if self.is_projected(load) else load * self.inputs

    def load_at(self, position: float) -> float:
        """The inverse of `position`."""
        removed = max(position - self.items, 0)
        return (position - removed) / (self.inputs - removed)

    def size_at(self, position: int) -> Size:
        """The size at this position, or the nearest end."""
        items = min(max(position, 2), self.items)
        return Size(items, max(self.inputs - max(position - self.items, 0), self.fewest_inputs))

    def grid(self) -> tuple[Floats, Floats]:
        """The centres and widths that the transition may have, in ln load."""
        centres = np.linspace(math.log(self.lowest_load / 2), math.log(2 * self.highest_load), 2000)
        return centres, np.geomspace(0.003, 0.8, 12)

    def around(self, load: float, width: float, uncertainty: float) -> list[Size]:
        """The sizes to try in turn. They may lie on both sides of the load at which projection begins."""
        spread = math.hypot(min(width, _WIDEST_SPREAD), uncertainty)
        # However sharp the transition, the offsets reach the sizes on both sides of it.
        spacing = max(spread, 0.6 / max(self.varying(load), 1))
        return [self._nearest(load * math.exp(offset * spacing), min(spread, _LONGEST_STEP)) for offset in _OFFSETS]

    def _nearest(self, load: float, relative_step: float) -> Size:
        number = self.varying(load)
        step = 2 ** max(round(math.log2(number * relative_step)), 0)
        rounded = max(step * round(number / step), 1)
        if self.is_projected(load):
            return self.size_at(self.items + max(self.inputs - rounded, 0))
        return self.size_at(min(rounded, self.items))
