"""Which machines have one effective field, and what it is."""

from dataclasses import dataclass

from capacitas.model.activations import Activation
from capacitas.model.machines import Machine
from capacitas.numerics.estimate import Estimate
from capacitas.theory.field.kernel import IDENTITY, Kernel, kernel_of
from capacitas.theory.field.shape import shape_of

# The replica equations are solved for margins up to this size. At −8 the capacity is about 10^15.
MAX_FIELD_MARGIN = 8


@dataclass(frozen=True)
class EffectiveField:
    """A standard normal field that must pass `margin`. `units` such fields share the weights.

    `activation` is that of a wide tree, or None if the field is linear in the weights.
    """

    margin: float
    units: int = 1
    activation: Activation | None = None

    @classmethod
    def of(cls, machine: Machine) -> "EffectiveField":
        """The field of a machine that `has_one_field`."""
        if machine.has_sign_units:
            return cls(machine.margin, machine.hidden)
        is_linear = machine.acts_as_perceptron or shape_of(machine.activation).is_linear
        return cls(0.0, 1, None if is_linear else machine.activation)

    @property
    def is_convex(self) -> bool:
        """Whether the solutions form one convex cell, so that replica symmetry is never broken."""
        return self.margin >= 0 and self.activation is None

    @property
    def kernel_slope(self) -> Estimate:
        """Q′(1): moving the field by d moves the units' own fields by d / √Q′(1)."""
        return Estimate(1.0, 0.0) if self.activation is None else shape_of(self.activation).kernel_slope

    @property
    def pieces(self) -> int:
        """How many polynomials fit the activation's slope. The kernel's cost grows with their number."""
        return 1 if self.activation is None else len(shape_of(self.activation).slope.edges) - 1

    @property
    def kernel(self) -> Kernel:
        """The overlap of the field in two solutions, as a function of that of their weights."""
        return IDENTITY if self.activation is None else kernel_of(self.activation)


def has_one_field(machine: Machine) -> bool:
    """Whether one normal field decides a pattern. A committee of two is two perceptrons, each with its own."""
    if machine.has_sign_units:
        return machine.needs_every_unit
    return machine.is_tree and (machine.is_wide or machine.acts_as_perceptron)
