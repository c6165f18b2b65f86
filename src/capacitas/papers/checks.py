"""A printed number or claim beside what is computed for it, and the part of a report that holds several."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from capacitas.theory.curves.results import Curve
from capacitas.theory.results import Survey
from capacitas.trials.sweep.results import Sweep

Figure = Sweep | Curve | Sequence[Survey]


@dataclass(frozen=True)
class Check:
    """A number or a claim from a paper, beside what was computed for it. A `Reproduction` holds several.

    Attributes
    ----------
    paper : str
        The paper's short name.
    item : str
        Which of its numbers or claims this is.
    printed : str
        What the paper prints.
    computed : float or str
        What capacitas finds: a number where the paper prints one, and otherwise words.
    agrees : bool
        Whether the two agree.
    rule : str
        What counts as agreeing. A number agrees if rounding it, or cutting it short, gives the printed digits.

    Examples
    --------
    >>> import capacitas as cp
    >>> check = cp.reproduce("stojnic").checks[0]
    >>> print(check.paper, check.agrees)
    Stojnic... True
    """

    paper: str
    item: str
    printed: str
    computed: float | str
    agrees: bool
    rule: str


@dataclass
class Findings:
    """The checks of one paper as they are made, with captioned figures, and what is left unchecked."""

    paper: str
    checks: list[Check] = field(default_factory=list)
    figures: dict[str, tuple[str, Figure]] = field(default_factory=dict)
    unchecked: list[str] = field(default_factory=list)

    def number(self, item: str, printed: str, computed: float) -> None:
        """A number agrees if rounding it, or cutting it short, gives the printed digits. A whole number is exact."""
        places = -int(Decimal(printed).as_tuple().exponent)
        excess = (computed - float(printed)) * 10**places
        if places == 0:
            self.claim(item, printed, computed, abs(excess) < 1e-9, "equal")
        else:
            rule = "cut short" if 0.5 < excess < 1 else "rounded"
            self.claim(item, printed, computed, -0.5 <= excess < 1, f"the printed digits, {rule}")

    def claim(self, item: str, printed: str, computed: float | str, agrees: bool, rule: str) -> None:
        """Anything else."""
        self.checks.append(Check(self.paper, item, printed, computed, bool(agrees), rule))
