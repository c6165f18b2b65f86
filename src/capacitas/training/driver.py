"""`train`: check the request, run a trainer, and judge its weights by the plain forward pass."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from capacitas.checks import checked_seed, one_of, positive_number, whole_number, yes_or_no
from capacitas.errors import BadInputError
from capacitas.model import memory
from capacitas.model.arrays import (
    check_paired,
    checked_array,
    checked_labels,
    checked_patterns,
    is_sparse,
    one_against_rest,
    real_array,
    unwrapped,
)
from capacitas.model.machines import Machine, require_machine
from capacitas.model.network import Network
from capacitas.numerics.types import Floats
from capacitas.training.best import Best
from capacitas.training.certificates import Findings, GaveUp, Impossible
from capacitas.training.exact.contradictions import plain_contradiction
from capacitas.training.exact.rounding import proves_storage
from capacitas.training.fewest_errors import descend_briefly, looks_drawn, lower_errors
from capacitas.training.fit import Fit, Outcome
from capacitas.training.problem import Budget, Problem
from capacitas.training.registry import TRAINERS, Trainer, best_trainer, trainer_named

OwnTrainer = Callable[[Problem], ArrayLike | Network | Iterator[ArrayLike | Network]]

DEFAULT_STEPS = 25_000
MAX_STEPS = 10**15
MAX_TRAINED_HIDDEN = 2001
MAX_FIELDS = 10**9
# With no more patterns than this, or no more inputs to a unit, the square matrices are small on any computer.
_SMALL_RANK = 5000

# An input with a range of so few floats has probably lost digits.
_FEW_STEPS = 100

_UNPROVED = (
    "The outputs keep their signs when the fields move by their rounding errors. "
    "That is not a proof, since the error of the activation itself is not bounded."
)


def train(
    machine: Machine,
    patterns: ArrayLike,
    labels: ArrayLike,
    *,
    seed: int = 0,
    trainer: str | OwnTrainer | None = None,
    max_steps: int | None = None,
    max_seconds: float | None = None,
    certify: bool = False,
    explain: bool | None = None,
    positive: object = None,
    give_up: bool = False,
) -> Fit:
    """Look for weights that give each pattern its label, or show that there are none.

    The run ends in one of three ways. It finds weights (`stored`), it finds a certificate that none exist
    (`impossible`), or it gives up (`undecided`), which says nothing about whether weights exist. The same seed and
    `max_steps` give the same weights on the same computer.

    Parameters
    ----------
    machine : Machine
        The architecture, such as `Perceptron()` or `Committee(3)`.
    patterns : array_like, data frame or sparse matrix of shape (patterns, inputs)
        One row of real numbers for each pattern. They are never changed. A large sparse matrix stays sparse for
        the exact verdict on one unit with real weights, and is otherwise made dense.
    labels : array_like of shape (patterns,)
        The wanted output for each pattern: +1 or −1, or any values if `positive` is given.
    seed : int, default 0
        The seed of the trainer's random numbers.
    trainer : str or callable, optional
        The algorithm: "exact", "tap-and-exact", "tap", "reinforced", "l-bfgs", "tap-and-l-bfgs",
        "annealed-least-action", "least-action" or "gradient", which docs/training.md describes. By default, the best
        one for the machine is used. It may also be a function of your own that takes a `Problem`.
    max_steps : int, optional
        The most steps that the trainer may take. If neither limit is given, it has 25,000 steps.
    max_seconds : float, optional
        The most time that it may take. This includes compiling a trainer on its first use.
    certify : bool, default False
        Whether to raise the limits on exact arithmetic, which may decide nearly singular data that are otherwise
        `undecided`. An `impossible` is proved either way.
    explain : bool, optional
        Whether a run that fails goes on to look for weights with few errors. By default it does, but only briefly
        on Gaussian patterns with random labels. If True, it always looks in full, and also cuts a single unit's
        certificate down to few patterns.
    positive : object, optional
        The label that counts as +1. All other labels then count as −1.
    give_up : bool, default False
        Whether "tap" may end as `undecided` before its budget is spent, once its anneals look hopeless. It is meant
        for random patterns, as in a sweep, and acts on majorities of at least 100 weights. A run that gives up
        may leave many more errors.

    Returns
    -------
    Fit
        The outcome, the best network that was seen, and any certificate.

    Raises
    ------
    BadInputError
        If the arrays do not fit each other or the machine, or the problem is past a limit in docs/limits.md.
    NotApplicableError
        If the named trainer cannot train this machine. The message names one that can.

    See Also
    --------
    random_patterns : Draw patterns to train on.
    sweep : Train many times, to find the load at which training starts to fail.

    Examples
    --------
    >>> import capacitas as cp
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> fit = cp.train(cp.Perceptron(bias=True), X, [-1, -1, -1, 1])
    >>> print(fit.outcome, fit.network.forward(X).tolist())
    stored [-1, -1, -1, 1]

    No perceptron computes the exclusive or:

    >>> fit = cp.train(cp.Perceptron(bias=True), X, [-1, 1, 1, -1])
    >>> print(fit.outcome, fit.certified)
    impossible True
    """
    started = time.perf_counter()
    require_machine(machine)
    X = _patterns_for(machine, trainer, patterns)
    m = X.shape[0]
    check_paired("labels", patterns, labels)
    y = checked_labels(labels, m) if positive is None else one_against_rest(labels, positive, m)
    rng, budget = _generator(seed), _budget(max_steps, max_seconds)
    explain = None if explain is None else yes_or_no("explain", explain)
    wishes = yes_or_no("certify", certify), bool(explain), yes_or_no("give_up", give_up)
    fit = _run(Problem(machine, X, _read_only(y), rng, budget, *wishes), trainer, explain, started)
    if fit.outcome == Outcome.IMPOSSIBLE and (column := _rounded_input(patterns, X, fit)) is not None:
        note = (
            f"Input {column} (counted from 0) holds integers that were rounded to float64 to join the other inputs, "
            "and only the rounded patterns are proved impossible. Subtract its offset first, or make it float64."
        )
        return replace(fit, outcome=Outcome.UNDECIDED, certified=False, certificate=None, notes=(note,))
    return fit


def _rounded_input(patterns: Any, X: Any, fit: Fit) -> int | None:
    """An input that lost digits in a conflicting pattern when a list or frame of mixed types became one array."""
    if is_sparse(X) or X.dtype != np.float64 or not _may_mix_types(patterns) or max(X.max(), -X.min()) < 2.0**53:
        return None
    given = patterns.astype(object) if hasattr(patterns, "iloc") else unwrapped("patterns", patterns)
    cells = np.asarray(given, dtype=object)
    for row in fit.conflicting:
        for column in np.flatnonzero(np.abs(X[row]) >= 2.0**53).tolist():
            if int(cells[row, column]) != int(X[row, column]):
                return int(column)
    return None


def _may_mix_types(patterns: Any) -> bool:
    return isinstance(patterns, list | tuple) or hasattr(patterns, "iloc") or getattr(patterns, "dtype", None) == "O"


def train_to_rounding(
    machine: Machine, patterns: NDArray[Any], labels: Floats, *, seed: int, trainer: str | None, max_steps: int
) -> tuple[Outcome, int, int]:
    """The outcome, errors and steps of a measurement's trial, in whose patterns the last digits mean nothing.

    So patterns that only those digits could store count as impossible, which proves nothing about them as they are.
    """
    X, rng, budget = _patterns_for(machine, trainer, patterns), _generator(seed), _budget(max_steps, None)
    fit = _run(Problem(machine, X, _read_only(labels), rng, budget, _to_rounding=True), trainer, False, 0.0)
    return fit.outcome, fit.errors, fit.steps


def _generator(seed: int) -> np.random.Generator:
    """A stream of its own, since users often draw their patterns with the same seed."""
    return np.random.default_rng([checked_seed(seed), 1])


def _run(problem: Problem, trainer: str | OwnTrainer | None, explain: bool | None, started: float) -> Fit:
    machine, (m, n) = problem.machine, problem.patterns.shape
    if callable(trainer):
        name = getattr(trainer, "__name__", type(trainer).__name__)
        return _judge(problem, name, partial(_own_findings, trainer), explain, started)
    name = best_trainer(machine, m, n) if trainer is None else one_of("trainer", trainer, TRAINERS)

    def run() -> Fit:
        with np.errstate(all="ignore"):  # Whatever overflows fails the recheck.
            return _judge(problem, name, trainer_named(name, problem), explain, started)

    # A small linear program compiles nothing and is never long in LAPACK, and a thread would slow it noticeably.
    is_quick = name == "exact" and machine.is_convex and m * n <= 10**6
    return run() if is_quick else _interruptibly(run, problem.budget)


def _interruptibly(run: Callable[[], Fit], budget: Budget) -> Fit:
    """Wait for a thread, and so answer Ctrl-C even inside LAPACK or the compiler, which do not look for signals."""
    if threading.current_thread() is not threading.main_thread():
        return run()
    pool = ThreadPoolExecutor(1, thread_name_prefix="capacitas")
    try:
        future = pool.submit(run)
        while not wait([future], timeout=0.1).done:
            pass
        return future.result()
    except BaseException:
        budget.cancel()
        raise
    finally:
        pool.shutdown(wait=False)


def takes_sparse(machine: Machine, trainer: object) -> bool:
    """Whether a sparse matrix can stay sparse: for the exact verdict on one unit with real weights."""
    is_exact = trainer is None or (isinstance(trainer, str) and trainer == "exact")
    return is_exact and machine.hidden == 1 and machine.is_convex and machine.weights == "real"


def _patterns_for(machine: Machine, trainer: object, patterns: ArrayLike) -> Any:
    if takes_sparse(machine, trainer):
        X = checked_patterns(patterns)
    else:
        X = checked_array("patterns", patterns, ("patterns", "inputs"))
    if is_sparse(X):
        return X  # It may be stored without any factorisation, so each of those checks its own size.
    check_size(machine, *X.shape)
    return _read_only(X)


def check_size(machine: Machine, patterns: int, inputs: int) -> None:
    """Refuse a problem that is empty or too large to train on."""
    if machine.is_wide:
        raise BadInputError("hidden inf is a limit, for theory only; give a number of units to train")
    whole_number("hidden, for training,", machine.hidden, least=1, most=MAX_TRAINED_HIDDEN)
    whole_number("the number of patterns", patterns, least=1, most=MAX_FIELDS // machine.hidden)
    if machine.is_tree and 0 < inputs < machine.hidden:
        raise BadInputError(
            f"a tree gives each of its {machine.hidden} units inputs of its own, but the patterns have {inputs}; "
            f"inputs must be at least {machine.hidden}, or take fewer units, or a fully connected machine"
        )
    seen = max(machine.block_sizes(inputs))
    if min(patterns, seen) > _SMALL_RANK:
        # Many patterns are taken a few at a time.
        size = memory.to_factorise(min(patterns, 4 * seen), seen)
        memory.require(size, f"a unit with {seen:,} inputs and {patterns:,} patterns")


def _budget(max_steps: int | None, max_seconds: float | None) -> Budget:
    if max_steps is None and max_seconds is None:
        max_steps = DEFAULT_STEPS
    return Budget(
        None if max_steps is None else whole_number("max_steps", max_steps, least=1, most=MAX_STEPS),
        None if max_seconds is None else positive_number("max_seconds", max_seconds, most=np.inf),
    )


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view


def _own_findings(trainer: OwnTrainer, problem: Problem) -> Findings:
    returned, counted = trainer(problem), 0
    for weights in returned if isinstance(returned, Iterator) else [returned]:
        # A trainer that keeps no count is charged a step for each proposal, so that it ends.
        counted = problem.budget.steps = max(problem.budget.steps, counted + 1)
        yield _checked_proposal(weights, problem)
        if not problem.budget.allows():
            return


def _checked_proposal(weights: ArrayLike | Network, problem: Problem) -> Floats | Network:
    machine = problem.machine
    if isinstance(weights, Network) and weights.machine == machine:
        return weights
    if isinstance(weights, Network) or machine.trains_output:
        raise BadInputError(f"the trainer must propose a Network of the {machine.described}")
    checked = real_array("the trainer's weights", weights, ("hidden", "inputs"))
    if checked.shape != (shape := (machine.hidden, problem.patterns.shape[1] + machine.bias)):
        raise BadInputError(f"the trainer's weights must have shape {shape}, not {checked.shape}")
    return problem.normalised(checked)


def _judge(problem: Problem, name: str, trainer: Trainer, explain: bool | None, started: float) -> Fit:
    best, contradiction = Best(problem), plain_contradiction(problem)
    verdict, notes = (contradiction.verdict, []) if contradiction else _follow(trainer(problem), best)
    if best.errors and explain is not False:
        decides = name in TRAINERS and TRAINERS[name].decides
        if explain or contradiction or not looks_drawn(problem):
            lower_errors(best, trainer, contradiction, decides=decides)
        elif decides:
            descend_briefly(best)
    errors, network = best.result()
    if errors == 0:
        outcome, verdict, notes = Outcome.STORED, None, [] if proves_storage(problem.machine) else [_UNPROVED]
    elif verdict:
        outcome, notes = Outcome.IMPOSSIBLE, [verdict.note, *_caveats(problem)]
    else:
        outcome, notes = Outcome.UNDECIDED, notes if problem.budget.allows() else [*notes, "The budget was spent."]
    if contradiction and contradiction.least_errors > 1:
        notes.append(f"Such patterns alone force {contradiction.least_errors:,} errors.")
    return Fit(
        outcome=outcome,
        errors=errors,
        patterns=len(problem.labels),
        network=network,
        trainer=name,
        steps=problem.budget.steps,
        seconds=time.perf_counter() - started,
        certified=verdict is not None or (errors == 0 and proves_storage(problem.machine)),
        certificate=verdict.certificate if verdict else None,
        notes=tuple(notes),
    )


def _follow(findings: Findings, best: Best) -> tuple[Impossible | None, list[str]]:
    """Run a trainer until it stores the patterns or stops. Gives its verdict, or else its reasons."""
    notes = []
    for finding in findings:
        if isinstance(finding, Impossible):
            return finding, []
        if isinstance(finding, GaveUp):
            notes.append(finding.note)
        elif best.offer(finding) and best.errors == 0:
            break
    return None, list(dict.fromkeys(notes))


def _caveats(problem: Problem) -> Iterator[str]:
    X = problem.patterns
    if X.dtype.kind == "f" and any(view.centred is not view for view in problem.views):
        low, high = np.hstack([view.extremes for view in problem.views])
        is_coarse = (low < high) & (high / 2 - low / 2 < _FEW_STEPS * np.finfo(X.dtype).eps * np.abs(low))
        for column in np.flatnonzero(is_coarse)[:1]:
            yield (
                f"Input {column} (counted from 0) varies only in the last digits of {X.dtype}. "
                "If it was rounded to that type, subtract its offset first."
            )
