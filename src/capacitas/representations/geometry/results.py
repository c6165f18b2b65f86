"""What `geometry` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from capacitas.numerics.estimate import Quantity
from capacitas.result import Plottable

QUANTITIES = ("capacity", "mean_field_capacity", "radius", "dimension", "center_correlation")


@dataclass(frozen=True)
class MeanField:
    """The capacity, radius and dimension that the mean-field theory of manifolds gives, for one class or for all.

    The theory describes a class by its *anchor points*, which are the points at which separating planes touch it.

    Attributes
    ----------
    mean_field_capacity : Quantity
        The predicted number of classes per input, for uncorrelated classes, random labels and no bias.
    radius : Quantity
        The spread of the anchor points, in units of the length of the class's centre.
    dimension : Quantity
        The effective number of directions in which they spread.

    Examples
    --------
    >>> import capacitas as cp
    >>> import numpy as np
    >>> plain = cp.geometry(np.eye(4), ["a", "a", "b", "b"], precision=0.2).without_decorrelation
    >>> plain.radius.low <= plain.radius.value <= plain.radius.high
    True
    """

    mean_field_capacity: Quantity
    radius: Quantity
    dimension: Quantity


@dataclass(frozen=True)
class ClassGeometry(MeanField):
    """The geometry of one class. A `Geometry` has one for each.

    Attributes
    ----------
    name : object
        The class's value in `groups`, or its key or place in `manifolds`.
    samples : int
        The number of its patterns.
    mean_field_capacity, radius, dimension : Quantity
        The numbers of a `MeanField`, for this class alone.
    center_correlation : Quantity
        The mean absolute cosine between its centre and the other classes' centres.
    without_decorrelation : MeanField
        Its mean-field numbers with no shared directions removed.

    Examples
    --------
    >>> import capacitas as cp
    >>> import numpy as np
    >>> first = cp.geometry(np.eye(4), ["a", "a", "b", "b"], precision=0.2).classes[0]
    >>> first.name, first.samples
    ('a', 2)
    """

    center_correlation: Quantity
    name: Any
    samples: int
    without_decorrelation: MeanField = field(repr=False)


@dataclass(frozen=True)
class Geometry(Plottable, MeanField):
    """The capacity and the geometry of the classes in one layer or recording, which `cp.geometry` returns.

    Attributes
    ----------
    capacity : Quantity or None
        The number of classes per input that a plane can separate, with all correlations in the data. It is None if too
        few classes can be separated, or only along very weak directions, and the `notes` then say what to do.
    standing : str
        That of `capacity`: "estimate", or "unresolved" if there is none.
    separable_samples : int or None
        If there is no `capacity`, a number of samples of each class with which `samples` would give one.
    mean_field_capacity, radius, dimension : Quantity
        The numbers of a `MeanField`, over all classes, after `removed_directions` were removed.
    mean_field_agrees : bool or None
        Whether `mean_field_capacity` is within a quarter of `capacity`. If False, it is not the capacity of these data.
        None with a bias or other than random labels, which that theory does not cover.
    center_correlation : Quantity
        The mean absolute cosine between two classes' centres, before any decorrelation.
    axis_alignment, center_axis_alignment : Quantity or None
        The same between two classes' axes, and between one class's centre and another's axes. They are None if too
        few classes have any extent, or if some labellings are inseparable.
    removed_directions : int
        The number of directions, shared by the centres, that decorrelation removed.
    without_decorrelation : MeanField
        The mean-field numbers with none removed.
    classes : tuple of ClassGeometry
        The numbers for each class.
    null : Geometry or None
        The same analysis of the patterns, shuffled once among the classes.
    resampled : mapping
        With `resamples`, the intervals for the mean over samples of "stimuli" or of "neurons", as in
        `resampled["neurons"]["radius"]`. One is None if the data or any half of them lack that number.
    curve : mapping from int to Geometry
        With `samples`, the analysis of that many samples of each class. If the `null` above has no capacity, each has
        a `null` of its own.
    draws : int
        The number of random labellings behind `capacity`.
    inseparable : int
        How many of them no plane separates, even with all the inputs.
    patterns, inputs : int
        The shape of the data.
    subspace : int
        The dimension of the subspace to which the patterns are confined, or `inputs` if they show none.
    center, decorrelate, bias : bool
        The options of these names that `cp.geometry` was given.
    margin : float
        The margin that it was given.
    labelling : str
        The kind of labellings that it was given.
    seed : int
        The seed that it was given.
    notes : tuple of str
        Remarks and warnings to read before you use the numbers.

    Examples
    --------
    >>> import capacitas as cp
    >>> import numpy as np
    >>> found = cp.geometry(np.eye(4), ["a", "a", "b", "b"], precision=0.2)
    >>> [(each.name, each.samples) for each in found.classes]
    [('a', 2), ('b', 2)]
    """

    capacity: Quantity | None
    standing: str
    mean_field_agrees: bool | None
    separable_samples: int | None = field(repr=False)
    center_correlation: Quantity
    axis_alignment: Quantity | None = field(repr=False)
    center_axis_alignment: Quantity | None = field(repr=False)
    without_decorrelation: MeanField = field(repr=False)
    removed_directions: int = field(repr=False)
    classes: tuple[ClassGeometry, ...] = field(repr=False)
    patterns: int
    inputs: int
    subspace: int = field(repr=False)
    draws: int = field(repr=False)
    inseparable: int = field(repr=False)
    center: bool
    decorrelate: bool
    bias: bool
    margin: float
    labelling: str
    seed: int = field(repr=False)
    null: "Geometry | None" = field(default=None, repr=False)
    resampled: Mapping[str, Mapping[str, Quantity | None]] = field(default_factory=dict, repr=False)
    curve: Mapping[int, "Geometry"] = field(default_factory=dict, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)


class Geometries(Plottable, dict[str, Geometry]):
    """A dictionary from the names of layers to their `Geometry`, which prints as one table.

    `cp.geometry` returns it when it is given a dictionary of layers.

    Examples
    --------
    >>> import capacitas as cp
    >>> import numpy as np
    >>> list(cp.geometry({"early": np.eye(4), "late": np.tri(4)}, [0, 0, 1, 1], precision=0.2))
    ['early', 'late']
    """

    def __repr__(self) -> str:
        return f"Geometries({', '.join(map(repr, self))})"
