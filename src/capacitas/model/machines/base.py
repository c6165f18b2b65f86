"""A machine is a wiring, a set of weights and a channel. Its forward pass defines what "stored" means."""

import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from itertools import accumulate, pairwise
from numbers import Real
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from capacitas.checks import brief, one_of, real_number, shown, whole_number, yes_or_no
from capacitas.errors import BadInputError
from capacitas.model.activations import Activation, checked_activation, name_of
from capacitas.model.arrays import check_paired, checked_labels, checked_patterns, real_array, row_chunks
from capacitas.model.channel import Channel
from capacitas.model.fields import lengths, scaled_fields
from capacitas.model.output_layer import OutputLayer, checked_layer
from capacitas.model.rules import Rule, TrainedSum
from capacitas.model.weight_sets import WEIGHT_SETS
from capacitas.numerics.types import Floats

Wiring = Literal["tree", "full"]
WeightType = Literal["real", "positive", "binary"]

MAX_HIDDEN = 10**60
MAX_INPUTS = 10**12
MAX_WEIGHT_ARRAY = 10**9
MAX_MARGIN = 1e6
# It passes for an int, since everything that counts units refuses it first.
WIDE = cast(int, math.inf)
_SHAPE = ("hidden", "wiring", "bias")
_LONGEST_SHOWN = 40
# What a subclass may define again. The numbers come from the channel, so they would not follow any other change.
_OVERRIDABLE = {"kind", "output_rule", "name", "title", "width", "qualifiers", "described"}


@dataclass(frozen=True, repr=False, eq=False)
class Machine(ABC):
    """The architecture of a network, without its weights. This is the base class of all machines.

    A machine has one layer of hidden units. Each unit computes its *field*, which is a weighted sum of its inputs,
    and a fixed output rule turns the fields into an output of +1 or −1. A machine *stores* a set of patterns if one
    choice of weights gives every pattern its label. A tied vote or a field of zero stores nothing.

    Make one with `Perceptron`, `Committee`, `Parity`, `DeepCommittee` or `BooleanMachine`, or with `MLP`, whose
    output is trained too. Machines cannot be changed once they are made. They can be pickled, unless the activation
    cannot be, as a lambda cannot.

    Parameters
    ----------
    hidden : int
        The number of hidden units, which formulas call K.
    wiring : {"tree", "full"}, default "tree"
        In a tree, the inputs are split into blocks, and each unit sees only its own. In a fully connected machine,
        every unit sees every input.
    bias : bool, default False
        Whether each unit adds a trainable constant to its field. Biases are not counted as weights.
    activation : str or callable, default "sign"
        The function that each unit applies to its field. Only `Committee` and `MLP` take another than the sign.
    margin : float, default 0
        How far a field must lie on a side of zero for the unit to count as having that sign, in units of the length
        of the unit's weights. A negative margin forgives small mistakes.
    weights : {"real", "positive", "binary"}, default "real"
        The values that a weight may take: any real number, 0 or more, or only +1 and −1.

    Attributes
    ----------
    name : str
        The machine's name on the command line and in JSON, such as "tree-committee".
    weights_per_input : int
        K for a fully connected machine, and 1 for a tree. It converts patterns per weight to patterns per input.
    is_convex : bool
        Whether the weights that store a set of patterns form a convex set. They do for one sign unit and for a
        committee of two, with real or positive weights and a margin of 0 or more.

    Notes
    -----
    A subclass may add what it likes, and is then the same machine. To change the output, it must both set `kind`
    and define `output_rule`. One that overrides `output`, `forward` or anything else that decides the output is
    refused, since theory and training would not follow it. Files hold no code, so they cannot keep a machine with
    its own `output_rule`. `BooleanMachine` has no such limit, and is the easier way to a rule of your own.

    Examples
    --------
    >>> import capacitas as cp
    >>> machine = cp.Committee(3, wiring="full")
    >>> isinstance(machine, cp.Machine), machine.name, machine.weights_per_input
    (True, 'full-committee', 3)
    """

    kind: ClassVar[str]
    hidden: int
    _: KW_ONLY
    wiring: Wiring = "tree"
    bias: bool = False
    activation: Activation = "sign"
    margin: float = 0.0
    weights: WeightType = "real"

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        for breach in _breaches(cls):
            raise BadInputError(
                f"{cls.__name__} {breach}. For a rule of your own use BooleanMachine(hidden, rule), "
                "or a subclass of Machine with just a kind and an output_rule"
            )
        return super().__new__(cls)

    def __post_init__(self) -> None:
        given: object = self.hidden
        is_wide = isinstance(given, str | Real) and given in ("inf", math.inf)
        object.__setattr__(self, "hidden", WIDE if is_wide else whole_number("hidden", given, least=1, most=MAX_HIDDEN))
        one_of("wiring", self.wiring, ("tree", "full"))
        object.__setattr__(self, "bias", yes_or_no("bias", self.bias))
        object.__setattr__(self, "activation", self._checked_activation())
        object.__setattr__(self, "margin", real_number("margin", self.margin, least=-MAX_MARGIN, most=MAX_MARGIN))
        one_of("weights", self.weights, WEIGHT_SETS)
        _ = self.channel

    def _checked_activation(self) -> Activation:
        return checked_activation(self.activation)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Machine) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[object, ...]:
        # With the channel, since results are cached by machine and a subclass may keep its rule outside its fields.
        return type(self), self.channel, *(getattr(self, it.name) for it in fields(self))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "channel"}

    def __repr__(self) -> str:
        given = [it for it in fields(self) if it.init and (it.name in _SHAPE or it.name in self.options)]
        names = [it.name for it in sorted(given, key=lambda it: bool(it.kw_only))]
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    @abstractmethod
    def output_rule(self) -> Rule:
        """The rule on this machine's units, such as `BooleanMachine(self.hidden, function).output_rule()`."""

    @cached_property
    def channel(self) -> Channel:
        """The activation, the output rule and the margin."""
        rule = self.output_rule()
        if not isinstance(rule, Rule) or rule.hidden != self.hidden:
            raise BadInputError(f"output_rule must return a Rule of {self.hidden} units, not {shown(rule)}")
        return Channel(self.activation, rule, self.margin)

    @property
    def name(self) -> str:
        """The name on the command line and in JSON."""
        return f"{self.wiring}-{self.kind}"

    @property
    def title(self) -> str:
        """The name in a sentence."""
        return f"{'fully connected' if self.wiring == 'full' else 'tree'} {self.kind} machine"

    @property
    def width(self) -> str:
        """The units, as `--hidden` takes them."""
        return brief(self.hidden)

    @property
    def options(self) -> dict[str, Any]:
        """The arguments, other than `hidden`, `wiring` and `bias`, that are not at their defaults."""
        given = {it.name: (getattr(self, it.name), it.default) for it in fields(self) if it.name not in _SHAPE}
        return {name: value for name, (value, default) in given.items() if value != default}

    @property
    def qualifiers(self) -> list[str]:
        """The bias and the `options`, in words."""
        words = {
            "activation": f"activation {name_of(self.activation)}",
            "margin": f"margin {self.margin:.12g}",
            "weights": f"{self.weights} weights",
            "layers": "",
        }
        texts = [words.get(name, f"{name} {_shortened(str(value))}") for name, value in self.options.items()]
        return list(filter(None, ["with bias" if self.bias else "", *texts]))

    @property
    def described(self) -> str:
        """The title, with the width and every option that is not at its default."""
        return f"{self.title} ({', '.join([f'K = {self.width}', *self.qualifiers])})"

    def can_give(self, plus: NDArray[np.bool_], minus: NDArray[np.bool_], labels: Floats) -> NDArray[np.bool_]:
        """Whether each label follows from some choice among the signs that the units may claim."""
        return self.channel.sign_rule.can_give(plus, minus, labels)

    @property
    def has_sign_units(self) -> bool:
        """Whether the activation is the sign."""
        return isinstance(self.activation, str) and self.activation == "sign"

    @property
    def trains_output(self) -> bool:
        """Whether the output has weights and a bias to train, in place of a fixed rule. Only an `MLP` does."""
        return isinstance(self.channel.rule, TrainedSum)

    @property
    def is_binary(self) -> bool:
        """Whether the weights are ±1."""
        return self.weights == "binary"

    @property
    def is_wide(self) -> bool:
        """Whether this is the limit of infinitely many units, taken after that of infinitely many inputs."""
        return self.hidden == WIDE

    @property
    def weights_per_input(self) -> int:
        """The factor from a load per weight to a load per input: K for a full machine, 1 for a tree."""
        return self.hidden if self.wiring == "full" else 1

    @property
    def is_tree(self) -> bool:
        """Whether no two units share an input. A single unit is a tree, however it is wired."""
        return self.weights_per_input == 1

    @property
    def can_tie(self) -> bool:
        """Whether nonzero fields can leave the output undecided."""
        return self.channel.rule.can_tie

    @property
    def needs_every_unit(self) -> bool:
        """Whether a pattern is stored exactly when each sign unit stores it."""
        return self.channel.rule.needs_every_unit

    @property
    def is_convex(self) -> bool:
        """Whether every unit must be right, so that each is a perceptron and the solutions form one convex cell."""
        return self.needs_every_unit and self.margin >= 0 and not self.is_binary

    @property
    def acts_as_perceptron(self) -> bool:
        """Whether the activations add up to the sign of one linear form. Two rising units only compare their fields."""
        compares = self.hidden == 2 and self.activation in ("erf", "tanh") and not self.trains_output
        return self.activation == "linear" or compares

    def checked_inputs(self, inputs: int) -> int:
        """`inputs` as an int, if that many give every unit at least one."""
        if self.is_wide:
            raise BadInputError("hidden inf is a limit, for theory only; give a number of units")
        whole_number("hidden, at a finite size,", self.hidden, least=1, most=MAX_INPUTS)
        return whole_number("inputs", inputs, least=self.hidden if self.is_tree else 1, most=MAX_INPUTS)

    def block_sizes(self, inputs: int) -> dict[int, int]:
        """How many units see how many inputs, as {inputs seen: units}, in the order of the units."""
        inputs = self.checked_inputs(inputs)
        if not self.is_tree:
            return {inputs: self.hidden}
        size, larger = divmod(inputs, self.hidden)
        return {size + 1: larger, size: self.hidden - larger} if larger else {size: self.hidden}

    def blocks(self, inputs: int) -> list[slice]:
        """The inputs that each unit sees. A tree's blocks are those of `np.array_split`."""
        sizes = self.block_sizes(inputs)
        whole_number("hidden times inputs", self.hidden * int(inputs), least=1, most=MAX_WEIGHT_ARRAY)
        if not self.is_tree:
            return [slice(0, int(inputs))] * self.hidden
        edges = accumulate((size for size, units in sizes.items() for _ in range(units)), initial=0)
        return [slice(*ends) for ends in pairwise(edges)]

    def mask(self, inputs: int) -> NDArray[np.bool_]:
        """Show which weights exist.

        Parameters
        ----------
        inputs : int
            The number of inputs of the whole machine.

        Returns
        -------
        ndarray of bool, of shape (hidden, inputs)
            True where a unit sees an input. A tree's blocks are those of `numpy.array_split`.

        Examples
        --------
        >>> import capacitas as cp
        >>> cp.Committee(2).mask(3).tolist()
        [[True, True, False], [False, False, True]]
        """
        blocks = self.blocks(inputs)
        mask = np.zeros((self.hidden, inputs), dtype=np.bool_)
        for unit, block in enumerate(blocks):
            mask[unit, block] = True
        return mask

    def output(self, fields: ArrayLike) -> NDArray[np.int8]:
        """Apply the output rule alone to given fields.

        Parameters
        ----------
        fields : array_like of shape (patterns, hidden)
            The field of each hidden unit on each pattern.

        Returns
        -------
        ndarray of shape (patterns,)
            +1 or −1 for each pattern, or 0 where neither label wins.

        Examples
        --------
        >>> import capacitas as cp
        >>> cp.Committee(4).output([[1, 1, 1, -1], [1, 1, -1, -1]]).tolist()
        [1, 0]
        """
        checked = real_array("fields", fields, ("patterns", "hidden"))
        if checked.shape[1] != self.hidden:
            raise BadInputError(f"fields must have {self.hidden} columns, one per unit, not {checked.shape[1]}")
        return self.channel.output(checked)

    def checked_weights(
        self,
        weights: ArrayLike,
        biases: ArrayLike | None = None,
        output_weights: ArrayLike | None = None,
        output_bias: ArrayLike | None = None,
    ) -> tuple[Floats, Floats, OutputLayer | None]:
        """Weights that respect the wiring, a bias for each unit or zeros, and an MLP's output layer."""
        W, allowed = real_array("weights", weights, ("hidden", "inputs")), WEIGHT_SETS[self.weights]
        if len(W) != self.hidden:
            raise BadInputError(f"weights must have {self.hidden} rows, one per unit, not {len(W)}")
        for row, block in zip(W, self.blocks(W.shape[1]), strict=True):
            if row[: block.start].any() or row[block.stop :].any():
                raise BadInputError("a tree's weights must be zero outside each unit's block; see Machine.mask")
            if not allowed.contains(row[block]).all():
                raise BadInputError(
                    f"a machine with {self.weights} weights needs {allowed.values} for every weight that exists"
                )
        if biases is None and self.bias:
            raise BadInputError("a machine with bias=True needs its biases beside its weights")
        b = np.zeros(self.hidden) if biases is None else real_array("biases", biases, ("hidden",))
        if len(b) != self.hidden:
            raise BadInputError(f"there are {len(b)} biases for {self.hidden} units")
        if b.any() and not self.bias:
            raise BadInputError("biases need a machine made with bias=True")
        return W, b, checked_layer(self.channel.rule, output_weights, output_bias)

    def forward(
        self,
        weights: ArrayLike,
        patterns: ArrayLike,
        *,
        biases: ArrayLike | None = None,
        output_weights: ArrayLike | None = None,
        output_bias: ArrayLike | None = None,
    ) -> NDArray[np.int8]:
        """Compute the output for each pattern, in float64.

        A committee's activation is given the field over the length of the unit's weights. The margin plays no part.

        Parameters
        ----------
        weights : array_like of shape (hidden, inputs)
            One row for each unit. In a tree, a row is zero outside the unit's block of inputs.
        patterns : array_like of shape (patterns, inputs)
            One row for each pattern.
        biases : array_like of shape (hidden,), optional
            The units' biases, which a machine with `bias=True` needs.
        output_weights, output_bias : array_like of shape (hidden,) and float, optional
            The output layer, which an `MLP` needs.

        Returns
        -------
        ndarray of shape (patterns,)
            +1 or −1 for each pattern, or 0 where neither label wins.

        Examples
        --------
        >>> import capacitas as cp
        >>> cp.Parity(2).forward([[1, 1, 0], [0, 0, 1]], [[2, -1, 1], [2, -3, 1]]).tolist()
        [1, -1]
        """
        W, b, layer = self.checked_weights(weights, biases, output_weights, output_bias)
        X = _patterns_for(W, patterns)
        outputs = np.zeros(X.shape[0], np.int8)
        scales = np.ones(len(W)) if self.has_sign_units or layer else lengths(W)
        if scales.all():
            for rows in row_chunks(*X.shape):
                outputs[rows] = self.channel.output(scaled_fields(W, b, X[rows], scales), layer)
        return outputs

    def is_stored(
        self, weights: ArrayLike, patterns: ArrayLike, labels: ArrayLike, **others: ArrayLike | None
    ) -> NDArray[np.bool_]:
        """Say for each pattern whether these weights give it its label, with the machine's margin.

        Parameters
        ----------
        weights : array_like of shape (hidden, inputs)
            One row for each unit. In a tree, a row is zero outside the unit's block of inputs.
        patterns : array_like of shape (patterns, inputs)
            One row for each pattern.
        labels : array_like of shape (patterns,)
            The wanted output for each pattern, +1 or −1.
        others : keywords, optional
            The `biases`, `output_weights` and `output_bias`, as for `forward`.

        Returns
        -------
        ndarray of bool, of shape (patterns,)
            True for each pattern that is stored.

        Examples
        --------
        >>> import capacitas as cp
        >>> cp.Perceptron(margin=1).is_stored([[1, 0]], [[2, 5], [0.5, 5]], [1, 1]).tolist()
        [True, False]
        """
        check_paired("labels", patterns, labels)
        if not self.margin:
            outputs = self.forward(weights, patterns, **others)
            return np.asarray(outputs == checked_labels(labels, len(outputs)))
        W, b, _ = self.checked_weights(weights, **others)
        X = _patterns_for(W, patterns)
        y, scales = checked_labels(labels, X.shape[0]), lengths(W)
        stored = np.empty(len(y), dtype=np.bool_)
        for rows in row_chunks(*X.shape):
            stored[rows] = self.channel.is_right(scaled_fields(W, b, X[rows], np.ones(len(W))), y[rows], scales)
        return stored

    def stores(self, weights: ArrayLike, patterns: ArrayLike, labels: ArrayLike, **others: ArrayLike | None) -> bool:
        """Say whether these weights give every pattern its label, with the machine's margin.

        Parameters
        ----------
        weights : array_like of shape (hidden, inputs)
            One row for each unit. In a tree, a row is zero outside the unit's block of inputs.
        patterns : array_like of shape (patterns, inputs)
            One row for each pattern.
        labels : array_like of shape (patterns,)
            The wanted output for each pattern, +1 or −1.
        others : keywords, optional
            The `biases`, `output_weights` and `output_bias`, as for `forward`.

        Returns
        -------
        bool
            True if all the patterns are stored.

        Examples
        --------
        >>> import capacitas as cp
        >>> cp.Perceptron().stores([[1, -1]], [[2, 1], [1, 2]], [1, -1])
        True
        """
        return bool(self.is_stored(weights, patterns, labels, **others).all())


def _patterns_for(weights: Floats, patterns: ArrayLike) -> NDArray[Any]:
    X = checked_patterns(patterns)
    if weights.shape[1] != X.shape[1]:
        raise BadInputError(f"weights of shape {weights.shape} do not fit patterns of shape {X.shape}")
    return X


def _breaches(cls: type[Machine]) -> Iterator[str]:
    """How a class breaks the contract for subclasses."""
    for parent in (it for it in cls.__mro__[1:] if issubclass(it, Machine)):
        for name in sorted(vars(parent).keys() - _OVERRIDABLE - parent.__dataclass_fields__.keys()):
            if not name.startswith("_") and getattr(cls, name) is not getattr(parent, name):
                yield f"overrides {name}, which theory and training would not follow"
    for owner in cls.__mro__:
        if "output_rule" in vars(owner) and owner is not Machine and "kind" not in vars(owner):
            yield "has an output_rule of its own but no kind, so its results would carry another machine's name"
    if cls.output_rule is Machine.output_rule:
        yield "has no output_rule"


def _shortened(text: str) -> str:
    """A long text keeps a checksum, so that two rules which differ only in the middle do not look alike."""
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:16]}... with CRC-32 {zlib.crc32(text.encode()):08x}"


def require_machine(machine: object) -> None:
    """Refuse anything that is not a machine, such as its name or its class."""
    if not isinstance(machine, Machine):
        remedy = "; sweep and measure take a model of your own, and MLP(K) is our two-layer network"
        raise BadInputError(
            f"expected a machine, such as Perceptron(), Committee(3) or Parity(2), not {shown(machine)}"
            + remedy * (hasattr(machine, "fit") or hasattr(machine, "parameters"))
        )
