"""`reproduce`: run each paper's checks."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from capacitas import references
from capacitas.checks import one_of, yes_or_no
from capacitas.papers import stojnic, xko
from capacitas.papers.checks import Check, Figure, Findings
from capacitas.progress import showing, tracked
from capacitas.references import Reference
from capacitas.result import Result

PAPERS = {"stojnic": (references.STOJNIC, stojnic.STEPS), "xko": (references.XIONG_KWON_OH, xko.STEPS)}


@dataclass(frozen=True)
class Reproduction(Result):
    """The comparison of published numbers and claims with computed ones, which `cp.reproduce` returns.

    Attributes
    ----------
    agrees : bool
        Whether every check agrees.
    checks : tuple of Check
        One check for each number or claim.
    unchecked : tuple of str
        The claims that were not checked.
    references : tuple of str
        The papers.
    figures : mapping
        For the name of each figure, its caption and the results to draw in it.

    Examples
    --------
    >>> import capacitas as cp
    >>> found = cp.reproduce("stojnic")
    >>> [check.item for check in found.checks if not check.agrees]
    []
    """

    checks: tuple[Check, ...]
    unchecked: tuple[str, ...]
    references: tuple[Reference, ...] = field(repr=False)
    figures: Mapping[str, tuple[str, Figure]] = field(repr=False, hash=False)

    @property
    def agrees(self) -> bool:
        """Whether every check does."""
        return all(check.agrees for check in self.checks)

    @property
    def verdict(self) -> str:
        """The outcome in a sentence."""
        failed = sum(not check.agrees for check in self.checks)
        return f"{failed} of {len(self.checks)} checks DISAGREE." if failed else f"All {len(self.checks)} checks agree."


def reproduce(name: str = "all", *, thorough: bool = False) -> Reproduction:
    """Recompute the numbers and claims of the two papers on which capacitas is founded.

    The papers are Stojnic's, on the capacity of tree committee machines, and Xiong, Kwon and Oh's, on fully
    connected ones. Checking both takes about a minute. The checks also answer the questions that the second paper
    leaves open.

    Parameters
    ----------
    name : {"all", "stojnic", "xko"}, default "all"
        The paper to check.
    thorough : bool, default False
        Whether to train on larger sizes and more instances, and to draw finer curves, which takes longer.

    Returns
    -------
    Reproduction
        Each printed number or claim beside what was computed for it, and whether they agree.

    Examples
    --------
    >>> import capacitas as cp
    >>> cp.reproduce("stojnic").agrees
    True
    """
    chosen = list(PAPERS) if one_of("paper", name, [*PAPERS, "all"]) == "all" else [name]
    thorough = yes_or_no("thorough", thorough)
    found = {paper: Findings(PAPERS[paper][0].label) for paper in chosen}
    steps = [(step, found[paper]) for paper in chosen for step in PAPERS[paper][1]]
    with showing(None):
        for step, findings in tracked(steps, "parts"):
            step(findings, thorough)
    return Reproduction(
        tuple(check for each in found.values() for check in each.checks),
        tuple(text for each in found.values() for text in each.unchecked),
        tuple(PAPERS[paper][0] for paper in chosen),
        {figure: content for each in found.values() for figure, content in each.figures.items()},
    )
