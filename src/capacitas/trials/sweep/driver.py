"""`sweep`: check the request, run the trials, and set their thresholds beside the theory."""

from collections import ChainMap
from collections.abc import Iterable

from capacitas.checks import checked_seed, listed, one_of, positive_number, whole_number, yes_or_no
from capacitas.errors import BadInputError
from capacitas.files import PathLike
from capacitas.model.machines import Machine, require_machine
from capacitas.model.patterns import Coding, Draw, check_entries, ensemble_name, pattern_count
from capacitas.progress import metered, showing
from capacitas.training.driver import MAX_STEPS, check_size
from capacitas.training.registry import TRAINERS, best_trainer, check_trainer
from capacitas.trials.prior import Prior, prior_of
from capacitas.trials.runner import Runner
from capacitas.trials.session import checked_workers, session
from capacitas.trials.sweep import design
from capacitas.trials.sweep.results import Sweep
from capacitas.trials.sweep.summary import Series, Tallies, proved_ceiling, summarise
from capacitas.trials.trial import DEFAULT_STEPS, Point, RandomInstances, Settings, digest

MAX_SIZES, MAX_POINTS, MAX_INSTANCES = 100, 10_000, 10**9
# So many equal instances in a row are taken to show that all are equal.
_MOST_REPEATS = 20

_NO_STORE = (
    "a store cannot hold the trials of your own function: files hold no code, so it could neither draw them again "
    "nor tell them from those of a changed function. Leave out store, and keep the Sweep in Python"
)


def sweep(
    machine: Machine,
    *,
    inputs: int | Iterable[int] | None = None,
    loads: float | Iterable[float] | None = None,
    instances: int | None = None,
    trainer: str | Iterable[str] | None = None,
    max_steps: int = DEFAULT_STEPS,
    ensemble: str | Draw = "gaussian",
    coding_level: float = 0.5,
    label_coding_level: float | None = None,
    seed: int = 0,
    store: PathLike | None = None,
    keep_weights: bool = False,
    workers: int | None = None,
    scheduler: object = None,
) -> Sweep:
    """Find by training the load at which half of all random instances are stored.

    An *instance* is one draw of random patterns and labels, a *trial* is one run of training on an instance, and
    the *load* is the number of patterns per weight. The sweep runs trials at several loads and sizes, fits the
    transition from success to failure, and sets it beside the theory. With only a machine it takes about a minute
    on two cores. The results do not depend on the workers, or on what the store already holds. docs/sweeps.md
    explains the defaults and the intervals.

    Parameters
    ----------
    machine : Machine
        The architecture, such as `Perceptron()` or `Committee(3)`.
    inputs : int or iterable of int, optional
        The sizes to try, as numbers of inputs of the whole machine. By default there are three small ones.
    loads : float or iterable of float, optional
        The loads to try. By default the sweep chooses them as it goes, and closes in on the transition.
    instances : int, optional
        The number of trials at each load. Without `loads`, each size gets six times this many in all. By default it
        is from 5 to 100, according to the size of the work.
    trainer : str or iterable of str, optional
        The training algorithm, as in `cp.train`, or several to compare on the same instances. By default, the best
        one for the machine is used.
    max_steps : int, default 10000
        The most steps that the trainer may take in one trial. Up to the default, a trial on plain random patterns
        may end sooner, as with `give_up` in `cp.train`.
    ensemble : {"gaussian", "binary"} or callable, default "gaussian"
        The distribution of the patterns, or a function `draw(rng, patterns, inputs)`, as in `cp.random_patterns`.
    coding_level : float, default 0.5
        The probability that an entry of a ±1 pattern is +1. Gaussian patterns take the same mean and variance.
    label_coding_level : float, optional
        The probability that a label is +1. By default it equals `coding_level`, as in Gardner's model.
    seed : int, default 0
        The seed from which every trial's own seed is derived.
    store : str or path, optional
        An SQLite file in which every trial is kept. The same call then resumes where an earlier one stopped.
    workers : int, optional
        The number of processes on this computer. By default the run uses every core; 1 runs it in this process.
    scheduler : str or distributed.Client, optional
        A Dask cluster to run on in place of `workers`, as an address or a client. It needs the extra `[dask]`.
    keep_weights : bool, default False
        Whether the store also keeps the weights that were found, so that `cp.recheck` can check them.

    Returns
    -------
    Sweep
        The outcomes at each size and load, the threshold at each size with its 95% interval, and the theory.

    Raises
    ------
    BadInputError
        If an argument is malformed or past a limit in docs/limits.md, or the store cannot be used.
    NotApplicableError
        If a named trainer cannot train this machine.
    RunError
        If the run loses its store or its workers. What it had saved is kept.

    See Also
    --------
    plot_sweep : Draw the transition.
    measure : Do the same on patterns of your own.

    Notes
    -----
    A store holds no code, so it cannot be used with an ensemble, an activation or a machine class of your own. Such
    code runs in this process, unless you give `workers` or a `scheduler`.

    Examples
    --------
    >>> import capacitas as cp
    >>> found = cp.sweep(cp.Perceptron(), inputs=10, loads=[1, 2, 3], instances=10, workers=1)
    >>> found.reached.low < 2 < found.reached.high
    True
    """
    require_machine(machine)
    check_size(machine, 1, machine.hidden if machine.is_tree else 1)
    if inputs is None:
        inputs = design.default_sizes(machine)
    sizes = sorted({machine.checked_inputs(size) for size in listed("inputs", inputs, most=MAX_SIZES)})
    names = (
        [None] if trainer is None else [one_of("trainer", it, TRAINERS) for it in listed("trainer", trainer, most=99)]
    )
    max_steps, seed = whole_number("max_steps", max_steps, least=1, most=MAX_STEPS), checked_seed(seed)
    draw, ensemble = ensemble if callable(ensemble) else None, ensemble_name(ensemble)
    coding = Coding.checked(coding_level, label_coding_level)
    if draw is not None and store is not None:
        raise BadInputError(_NO_STORE)
    workers = checked_workers(workers, scheduler, store, machine, draw)
    bound = proved_ceiling(machine, ensemble, coding)
    prior = prior_of(machine, ensemble, coding)
    grid = None if loads is None else _grid(machine, sizes, loads)

    series: dict[tuple[str | None, int], Settings] = {}
    for size in sizes:
        most = grid[size][-1] if grid else design.most_patterns(machine, size, prior)
        _check_largest(machine, most, size, is_searched=not grid)
        for name in names:
            chosen = name or best_trainer(machine, most, size)
            check_trainer(chosen, machine, most, size)
            series[name, size] = Settings(machine, chosen, max_steps, ensemble, seed, coding)
        if draw is not None:
            patterns = most if grid else pattern_count(machine, size, prior.guess)
            _check_randomness(draw, Point(series[names[0], size], size, patterns))
    if instances is None:
        instances = design.default_instances(machine, sizes, max_steps, prior.limit)
    instances = whole_number("instances", instances, least=1, most=MAX_INSTANCES)
    if yes_or_no("keep_weights", keep_weights) and store is None:
        raise BadInputError("the weights are kept in the store, so name one")

    per_series = {key: instances * (len(grid[key[1]]) if grid else design.LOADS_WORTH) for key in series}
    work = sum(count * design.step_cost(machine, size) for (_, size), count in per_series.items())
    with (
        session(workers, scheduler, store) as (opened, pool),
        metered("trials", sum(per_series.values()), work) as meter,
    ):
        if draw is not None:
            pool.share(RandomInstances(draw))
        runner = Runner(opened, pool, meter, lambda point: design.step_cost(machine, point.inputs), keep_weights)
        if grid:
            points = [Point(settings, size, count) for (_, size), settings in series.items() for count in grid[size]]
            tallies = runner.fill(dict.fromkeys(points, range(instances)))
        else:
            tallies = _adaptive(runner, series, prior, design.LOADS_WORTH * instances)
        versions = set[str]().union(*(opened.versions(it, range(tally.instances)) for it, tally in tallies.items()))
    with showing(None):
        return summarise(series, tallies, bound, versions)


def _check_largest(machine: Machine, patterns: int, inputs: int, *, is_searched: bool) -> None:
    try:
        check_entries(patterns, inputs)
        check_size(machine, patterns, inputs)
    except BadInputError as failure:
        if not is_searched:
            raise
        raise BadInputError(
            f"{failure}. The search for the transition may go that far, unless you give loads"
        ) from None


def _grid(machine: Machine, sizes: list[int], loads: float | Iterable[float]) -> dict[int, list[int]]:
    checked = [positive_number("load", it, most=1e9) for it in listed("loads", loads, most=MAX_POINTS // len(sizes))]
    return {size: sorted({pattern_count(machine, size, load) for load in checked}) for size in sizes}


def _adaptive(runner: Runner, series: Series, prior: Prior, budget: int) -> Tallies:
    """All sizes and trainers take their rounds together, which keeps the workers busy."""
    planners = {(settings, size): design.planner(settings, size, prior) for (_, size), settings in series.items()}
    spent = 0
    while count := design.round_size(spent, budget):
        tallies = runner.fill(dict(ChainMap(*(planner.next_round(count) for planner in planners.values()))))
        for planner in planners.values():
            planner.record(tallies)
        spent += count
    return {Point(*key, size.items): tally for key, it in planners.items() for size, tally in it.tallies.items()}


def _check_randomness(draw: Draw, point: Point) -> None:
    """Refuse a function whose instances would not be independent draws, for which no interval would hold.

    One with a generator of its own would be copied to every worker, and give each the same patterns.
    """
    settings, inputs, patterns = point

    def fingerprint(instance: int) -> str:
        return digest(settings.instance(inputs, patterns, instance, draw))

    first = fingerprint(0)
    if fingerprint(0) != first:
        raise BadInputError(
            f"the ensemble {settings.ensemble} gave two different instances for one seed; it must take all its "
            "randomness from its first argument, rng, and not from np.random or a generator of its own"
        )
    if all(fingerprint(instance) == first for instance in range(1, _MOST_REPEATS)):
        raise BadInputError(
            f"the ensemble {settings.ensemble} gives the same patterns and labels for every seed; draw them with "
            "its first argument, rng, or use train for a single instance"
        )
