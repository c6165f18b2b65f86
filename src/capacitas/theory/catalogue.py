"""`methods`: the ways to a capacity that exist."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from capacitas.result import Result
from capacitas.theory.method import Standing
from capacitas.theory.registry import METHODS


@dataclass(frozen=True)
class MethodInfo:
    """The description of one method of computing a capacity. `cp.methods` returns one for each method.

    Attributes
    ----------
    id : str
        The name that `cp.capacity`, `cp.survey` and the option `--method` take.
    title : str
        The method's name in words.
    standing : Standing
        What kind of statement its numbers are. Where it goes beyond its proof for a machine, that result is only a
        prediction.
    summary : str
        What the method does.
    needs : str
        What it needs of a machine. It may still decline one, and `cp.survey` then gives the reason.

    Examples
    --------
    >>> import capacitas as cp
    >>> cp.methods()["rdt"].title
    'random duality'
    """

    id: str
    title: str
    standing: Standing
    summary: str
    needs: str


@dataclass(frozen=True, eq=False)
class Methods(Result, Mapping[str, MethodInfo]):
    """The list of methods that `cp.methods` returns.

    It is a mapping from the id of each method to its `MethodInfo`, and it prints as a table.

    Attributes
    ----------
    entries : tuple of MethodInfo
        The methods, in the order in which tables show them.

    Examples
    --------
    >>> import capacitas as cp
    >>> [name for name, method in cp.methods().items() if method.standing == "exact"]
    ['gardner']
    """

    entries: tuple[MethodInfo, ...]

    __array__ = Result._rows_for_pandas

    def __getitem__(self, method: str) -> MethodInfo:
        return {it.id: it for it in self.entries}[method]

    def __iter__(self) -> Iterator[str]:
        return (it.id for it in self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return str(self)


def methods() -> Methods:
    """List the methods that `cp.capacity` and `cp.survey` take.

    Methods with more steps of symmetry breaking, "3rsb", "4rsb" and so on, are like "2rsb" and are not listed.

    Returns
    -------
    Methods
        A mapping from the id of each method to its title, standing, summary and needs. It prints as a table.

    Examples
    --------
    >>> import capacitas as cp
    >>> print(cp.methods()["rdt"].standing)
    upper-bound
    """
    return Methods(
        tuple(MethodInfo(it.id, it.title, it.standing, it.summary, it.needs.described) for it in METHODS.values())
    )
