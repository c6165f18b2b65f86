"""A machine with its weights, and the .npz file that holds one. docs/training.md gives the format."""

import io
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import ArrayLike, NDArray

from capacitas.checks import whole_number
from capacitas.errors import BadInputError
from capacitas.files import PathLike, write_whole
from capacitas.model import machines
from capacitas.model.machines import MAX_WEIGHT_ARRAY, Machine, require_machine
from capacitas.model.output_layer import OutputLayer

_FORMAT = "capacitas-network"
_VERSION = 3
_OPTION_ENTRIES = {"activation": "activation", "margin": "margin", "weights": "weight_type"}


@dataclass(frozen=True, eq=False, init=False)
class Network:
    """A machine together with its weights.

    `cp.train` returns one as `Fit.network`, and `cp.load` reads one from a file. It keeps read-only copies of the
    arrays, under the names of the parameters.

    Parameters
    ----------
    machine : Machine
        The architecture, such as `Perceptron()` or `Committee(3)`.
    weights : array_like of shape (hidden, inputs)
        One row for each unit. In a tree, a row is zero outside the unit's block of inputs.
    biases : array_like of shape (hidden,), optional
        The units' biases, which a machine with `bias=True` needs. For any other machine they are zero.
    output_weights : array_like of shape (hidden,), optional
        The weights of the output on the units, which an `MLP` needs. For any other machine they are None.
    output_bias : float, optional
        The output's bias, likewise.

    Raises
    ------
    BadInputError
        If the weights do not fit the machine's shape, wiring or kind of weights.

    Examples
    --------
    >>> import capacitas as cp
    >>> network = cp.Network(cp.Perceptron(), [[1, -1]])
    >>> network.forward([[2, 1], [1, 2]]).tolist()
    [1, -1]
    """

    machine: Machine
    weights: NDArray[np.float64] = field(repr=False)
    biases: NDArray[np.float64] = field(repr=False)
    output_weights: NDArray[np.float64] | None = field(default=None, repr=False)
    output_bias: float | None = field(default=None, repr=False)

    def __init__(
        self,
        machine: Machine,
        weights: ArrayLike,
        *,
        biases: ArrayLike | None = None,
        output_weights: ArrayLike | None = None,
        output_bias: ArrayLike | None = None,
    ) -> None:
        require_machine(machine)
        object.__setattr__(self, "machine", machine)
        W, b, layer = machine.checked_weights(weights, biases, output_weights, output_bias)
        arrays = {"weights": W, "biases": b}
        if layer:
            arrays["output_weights"] = layer.weights
            object.__setattr__(self, "output_bias", layer.bias)
        for name, array in arrays.items():
            own = array.copy()
            own.flags.writeable = False
            object.__setattr__(self, name, own)

    @property
    def _output_layer(self) -> OutputLayer | None:
        return None if self.output_weights is None else OutputLayer(self.output_weights, self.output_bias or 0.0)

    @property
    def _rest(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _beside_weights(self.machine)}

    def forward(self, patterns: ArrayLike) -> NDArray[np.int8]:
        """Compute the output for each pattern.

        Parameters
        ----------
        patterns : array_like of shape (patterns, inputs)
            One row for each pattern.

        Returns
        -------
        ndarray of shape (patterns,)
            +1 or −1 for each pattern, or 0 where neither label wins.
        """
        return self.machine.forward(self.weights, patterns, **self._rest)

    def is_stored(self, patterns: ArrayLike, labels: ArrayLike) -> NDArray[np.bool_]:
        """Say for each pattern whether it gets its label, with the machine's margin.

        Parameters
        ----------
        patterns : array_like of shape (patterns, inputs)
            One row for each pattern.
        labels : array_like of shape (patterns,)
            The wanted output for each pattern, +1 or −1.

        Returns
        -------
        ndarray of bool, of shape (patterns,)
            True for each pattern that is stored.
        """
        return self.machine.is_stored(self.weights, patterns, labels, **self._rest)

    def save(self, path: PathLike) -> None:
        """Write the network to a NumPy .npz file, which `cp.load` reads.

        Parameters
        ----------
        path : str or path
            The name of the file. No suffix is added. If writing fails, an older file of that name stays as it was.

        Raises
        ------
        BadInputError
            If the name cannot be written, or the machine holds code of your own, such as an activation function.
        RunError
            If the disk is full.
        """
        machines.require_saveable(self.machine)
        rest = {name: it for name, it in self.machine.options.items() if name not in _OPTION_ENTRIES}
        entries: dict[str, Any] = {
            "format": _FORMAT,
            "version": _VERSION,
            "machine": self.machine.name,
            "hidden": self.machine.hidden,
            "bias": self.machine.bias,
            "weights": self.weights,
            **self._rest,
            **{entry: getattr(self.machine, option) for option, entry in _OPTION_ENTRIES.items()},
            "rule_options": json.dumps(rest),
        }
        # Packed in memory first, since older NumPy leaves its archive open when a write fails.
        packed = io.BytesIO()
        np.savez_compressed(packed, **entries)
        write_whole("network", path, lambda file: file.write(packed.getbuffer()))


def _beside_weights(machine: Machine) -> tuple[str, ...]:
    return ("biases", "output_weights", "output_bias") if machine.trains_output else ("biases",)


def load(path: PathLike) -> Network:
    """Read a network that `Network.save` or `Fit.save` wrote.

    Nothing is ever unpickled, so opening a file runs no code from it.

    Parameters
    ----------
    path : str or path
        The .npz file.

    Returns
    -------
    Network
        The machine with its weights and biases.

    Raises
    ------
    BadInputError
        If the file is missing, damaged, not a network, or from a newer release.

    Examples
    --------
    >>> import capacitas as cp
    >>> cp.Network(cp.Perceptron(), [[1, -1]]).save("network.npz")
    >>> cp.load("network.npz").weights.tolist()
    [[1.0, -1.0]]
    """
    try:
        with Path(path).expanduser().open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            return _read(archive)
    except Exception as failure:  # A damaged archive raises errors of nearly every class.
        cause = getattr(failure, "strerror", None) or failure
        raise BadInputError(f"cannot load a network from {str(path)!r}: {cause}") from failure


def _read(archive: NpzFile) -> Network:
    def array(name: str) -> NDArray[Any]:
        if name not in archive:
            raise BadInputError(f"it has no entry '{name}', so it is not a whole capacitas network")
        return archive[name]

    def scalar(name: str) -> Any:
        return array(name).item()

    # A weight takes eight bytes, and the ninth leaves room for the header.
    if archive.zip and any(it.file_size > 9 * MAX_WEIGHT_ARRAY for it in archive.zip.infolist()):
        raise BadInputError(f"it holds more than the limit of {MAX_WEIGHT_ARRAY:,} weights")
    if scalar("format") != _FORMAT:
        raise BadInputError("it is not a capacitas network")
    version = whole_number("its version", scalar("version"), least=1, most=10**9)
    if version > _VERSION:
        raise BadInputError(f"it has format version {version} and this release reads {_VERSION}; upgrade capacitas")
    options = {option: scalar(entry) for option, entry in _OPTION_ENTRIES.items() if version > 1}
    options |= json.loads(scalar("rule_options")) if version > 2 else {}
    machine = machines.build(scalar("machine"), scalar("hidden"), bias=scalar("bias"), **options)
    return Network(machine, array("weights"), **{name: array(name) for name in _beside_weights(machine)})
