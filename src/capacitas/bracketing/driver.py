"""`bracket`: choose the methods for each side, and hold the prediction against the other three."""

from dataclasses import replace
from typing import Any

from capacitas.bracketing import training
from capacitas.bracketing.results import SIDES, Bracket
from capacitas.checks import checked_seed, one_of, yes_or_no
from capacitas.files import PathLike
from capacitas.model.machines import Machine, require_machine
from capacitas.progress import showing, working
from capacitas.theory.method import Effort, Standing
from capacitas.theory.prediction import best_prediction
from capacitas.theory.proved import best_ceiling, best_floor, published_ceiling
from capacitas.theory.results import Capacity
from capacitas.training.registry import TRAINERS
from capacitas.trials.sweep.results import Threshold


def bracket(
    machine: Machine,
    *,
    thorough: bool = False,
    trainer: str | None = None,
    seed: int = 0,
    store: PathLike | None = None,
    workers: int | None = None,
) -> Bracket:
    """Say how many random patterns a machine can store, from below and from above.

    This chooses the methods for you, and gives four numbers in patterns per weight: a lower bound, the load that
    training reaches, a prediction and an upper bound. All are computed on the spot, for Gaussian
    patterns whose labels are +1 and −1 with equal probability. That takes up to half a minute on two cores.

    Parameters
    ----------
    machine : Machine
        The architecture, such as `Perceptron()` or `Committee(3)`.
    thorough : bool, default False
        Whether to spend minutes, for tighter bounds, a larger trained network and a better prediction.
    trainer : str, optional
        The training algorithm, as in `cp.train`. By default, the best one for the machine is used.
    seed : int, default 0
        The seed of the random patterns that are trained on.
    store : str or path, optional
        An SQLite file in which the training trials are kept, so that a later call reuses them.
    workers : int, optional
        The number of processes that train. By default there is up to one for each core.

    Returns
    -------
    Bracket
        The four numbers. It prints as a table, with a sentence for a paper.

    See Also
    --------
    plot_bracket : Draw brackets against the number of hidden units, or whatever else varies.
    survey : Compare all the theoretical methods.

    Examples
    --------
    A committee of two units is one of the few machines whose capacity is known exactly:

    >>> import capacitas as cp
    >>> found = cp.bracket(cp.Committee(2), workers=1)
    >>> print(found.ceiling.standing, found.ceiling.per_weight, round(found.reached.per_weight, 1))
    exact 1.0 1.0
    """
    require_machine(machine)
    plan, seed = training.THOROUGH if yes_or_no("thorough", thorough) else training.QUICK, checked_seed(seed)
    trainer = None if trainer is None else one_of("trainer", trainer, TRAINERS)
    effort: Effort = "thorough" if thorough else "usual"
    with showing(None):
        # Training comes first, so that a bad store is refused at once.
        reached, notes = training.reached(machine, plan, trainer=trainer, seed=seed, store=store, workers=workers)
        with working("ceiling"):
            highest = best_ceiling(machine, effort)
        if isinstance(highest, Capacity) and highest.standing == Standing.EXACT:
            lowest: Capacity | str = highest
            predicted = lowest
        else:
            with working("floor"):
                lowest = best_floor(machine, effort)
            predicted = _prediction(machine, effort, lowest, reached)
    sides: dict[str, Any] = dict(zip(SIDES, (lowest, reached, predicted, highest), strict=True))
    missing = {side: found for side, found in sides.items() if isinstance(found, str)}
    return Bracket(
        machine,
        trainer=trainer,
        missing=missing,
        notes=notes,
        published_ceiling=published_ceiling(machine),
        **sides | dict.fromkeys(missing),
    )


def _prediction(machine: Machine, effort: Effort, floor: Capacity | str, reached: Threshold | str) -> Capacity | str:
    """The best, unless it lies under the floor, or under the whole interval that training reached."""
    with working("prediction"):
        found = best_prediction(machine, effort=effort)
    if isinstance(found, str):
        return found
    if isinstance(floor, Capacity) and found.per_weight + found.error < floor.per_weight:
        return f"{found.method} lies under the floor"
    if isinstance(reached, Threshold) and found.per_weight + found.error < reached.low:
        return f"{found.method} lies under the load that training reached"
    if isinstance(floor, Capacity) and found.one_sided and floor.per_weight < found.per_weight:
        # The steps that are left out cannot take it under the floor.
        return replace(found, error=min(found.error, found.per_weight - floor.per_weight))
    return found
