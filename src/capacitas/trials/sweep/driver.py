"""`sweep`: check the request, run the trials, and set their thresholds beside the theory."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from capacitas.checks import checked_seed, whole_number, yes_or_no
from capacitas.errors import BadInputError
from capacitas.files import PathLike
from capacitas.model.patterns import Coding, Draw, ensemble_name
from capacitas.progress import metered, showing
from capacitas.training.driver import MAX_STEPS
from capacitas.trials.models.attempts import attempt
from capacitas.trials.models.learner import Parameters, learner_of
from capacitas.trials.runner import Runner
from capacitas.trials.session import checked_workers, session
from capacitas.trials.sweep.plans import MachinePlan, ModelPlan, Request
from capacitas.trials.sweep.results import Sweep
from capacitas.trials.trial import DEFAULT_STEPS, Settings, Trials, drawn, trained

MAX_INSTANCES = 10**9

_NO_STORE = (
    "a store cannot hold the trials of your own function: files hold no code, so it could neither draw them again "
    "nor tell them from those of a changed function. Leave out store, and keep the Sweep in Python"
)


def sweep(
    machine: Any,
    *,
    inputs: int | Iterable[int] | None = None,
    loads: float | Iterable[float] | None = None,
    patterns: int | Iterable[int] | None = None,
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
    classes: int = 2,
    parameters: Parameters = None,
    name: str | None = None,
) -> Sweep:
    """Find by training the load at which half of all random instances are stored.

    An *instance* is one draw of random patterns and labels, a *trial* is one run of training on an instance, and
    the *load* is the number of patterns per weight. The sweep runs trials at several loads and sizes, fits the
    transition from success to failure, and sets it beside the theory. With only a machine it takes about a minute
    on two cores. The results do not depend on the workers, or on what the store already holds. docs/sweeps.md
    explains the defaults and the intervals.

    Parameters
    ----------
    machine : Machine, scikit-learn classifier, TorchModel or callable
        The architecture, such as `Perceptron()` or `Committee(3)`, or a model of your own. A function `fit(X, y)`
        returns a predictor. A model's loads are per trainable parameter; see docs/own-network.md.
    inputs : int or iterable of int, optional
        The sizes to try, as numbers of inputs of the whole machine. A machine has three small ones by default.
    loads : float or iterable of float, optional
        The loads to try. By default the sweep chooses them as it goes, and closes in on the transition.
    patterns : int or iterable of int, optional
        The numbers of patterns to try, in place of `loads`.
    instances : int, optional
        The number of trials at each load. Without `loads`, each size gets six times this many in all. By default it
        is from 5 to 100, according to the size of the work, or 20 for a model.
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
    classes : int, default 2
        For a model, the number of classes. Its labels are the whole numbers from 0 to `classes` − 1.
    parameters : int, callable or False, optional
        A model's number of trainable parameters, or a function of the inputs that gives it. By default they are
        counted where that is possible. Otherwise, or with False, the result is in patterns only.
    name : str, optional
        A model's name in the result. A store needs one, and refuses another model under the same name.

    Returns
    -------
    Sweep
        The outcomes at each size and load, the threshold at each size with its 95% interval, and the theory. For a
        model it is a `ModelSweep`, which has no theory.

    Raises
    ------
    BadInputError
        If an argument is malformed or past a limit in docs/limits.md, or the store cannot be used.
    NotApplicableError
        If a named trainer cannot train this machine.
    ModelError
        If a model raises an exception, or its predictions cannot be read.
    RunError
        If the run loses its store or its workers. What it had saved is kept.

    See Also
    --------
    plot_sweep : Draw the transition.
    measure : Do the same on patterns of your own.

    Notes
    -----
    A store holds no code, so it cannot be used with an ensemble, an activation or a machine class of your own. Such
    code, a `TorchModel` and a function that fits run in this process, unless you give `workers` or a `scheduler`.

    Examples
    --------
    >>> import capacitas as cp
    >>> found = cp.sweep(cp.Perceptron(), inputs=10, loads=[1, 2, 3], instances=10, workers=1)
    >>> found.reached.low < 2 < found.reached.high
    True
    """
    given = {"trainer": trainer is not None, "max_steps": max_steps != DEFAULT_STEPS, "keep_weights": keep_weights}
    learner = learner_of(machine, name, classes, parameters, store, **given)
    max_steps, seed = whole_number("max_steps", max_steps, least=1, most=MAX_STEPS), checked_seed(seed)
    draw, ensemble = ensemble if callable(ensemble) else None, ensemble_name(ensemble)
    settings = Settings(machine, "", max_steps, ensemble, seed, Coding.checked(coding_level, label_coding_level))
    if draw is not None and store is not None:
        raise BadInputError(_NO_STORE)
    if yes_or_no("keep_weights", keep_weights) and store is None:
        raise BadInputError("the weights are kept in the store, so name one")
    if instances is not None:
        instances = whole_number("instances", instances, least=1, most=MAX_INSTANCES)
    workers = checked_workers(workers, scheduler, store, learner or machine, draw)
    request = Request(settings, inputs, loads, patterns, instances, draw)
    plan = ModelPlan(request, learner, is_kept=store is not None) if learner else MachinePlan(request, trainer)

    with session(workers, scheduler, store) as (opened, pool), metered("trials", *plan.totals()) as meter:
        for model in filter(None, (it.model for it in plan.series.values())):
            opened.reserve(model)
        if learner or draw:
            pool.share(Trials(partial(drawn, draw=draw), partial(attempt, learner) if learner else trained))
        runner = Runner(opened, pool, meter, plan.work, keep_weights)
        tallies = (
            runner.fill(dict.fromkeys(plan.grid, range(plan.instances))) if plan.grid else plan.search(runner, meter)
        )
    with showing(None):
        return plan.result(tallies, opened.notes)
