"""A user's model as something that fits, whatever its kind, and the reading of its predictions."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from capacitas.checks import shown, whole_number
from capacitas.errors import BadInputError, ModelError
from capacitas.model.arrays import checked_array, unwrapped
from capacitas.model.machines import Machine
from capacitas.numerics.types import Floats, Indices
from capacitas.trials.models import estimators, pytorch
from capacitas.trials.models.isolation import isolated
from capacitas.trials.models.pytorch import TorchModel

ESTIMATOR, TORCH, FUNCTION = "scikit-learn", "pytorch", "function"
MAX_CLASSES = 10_000
_NO_LABEL = -1

# A count, a function of the inputs that gives one, False for none, or None to have them counted.
Parameters = int | Callable[[int], int] | None


class Fitted(NamedTuple):
    """The label that a fitted model gives each pattern that it was asked about, and its parameters if they show."""

    labels: Indices
    parameters: int | None


@dataclass(frozen=True)
class Learner:
    """The user's `model`, of this `kind`."""

    model: Any
    kind: str
    name: str
    classes: int
    parameters: Parameters

    @property
    def is_own_code(self) -> bool:
        """Whether it holds code of the user's, which other processes may be unable to run."""
        return self.kind != ESTIMATOR or estimators.has_own_code(self.model)

    @property
    def settings(self) -> object:
        """What is known of it without running it. A function's code is not: mending it must not cost its trials."""
        if self.kind == TORCH:
            return self.model.steps, self.model.batch_size
        return estimators.settings_of(self.model) if self.kind == ESTIMATOR else None

    def fit(self, X: Floats, y: Indices, seed: int, asked: Floats) -> Fitted:
        """Train a new model, and label the patterns that are `asked`. The user's code gets only copies."""

        def work() -> tuple[Any, int | None]:
            predictor = self._trained(X.copy(), y.copy(), seed)
            if pytorch.is_module(predictor):
                return pytorch.scores_of(predictor, asked), estimators.parameters_of(predictor)
            if not callable(predict := getattr(predictor, "predict", predictor)):
                raise BadInputError(
                    f"it must return a function of the patterns, or an object with predict, not {shown(predictor)}"
                )
            return predict(asked.copy()), estimators.parameters_of(getattr(predict, "__self__", None))

        with self.blamed(X):
            output, parameters = self.run(work, seed)
            return Fitted(_labels(output, len(asked), y, self.classes), parameters)

    def run(self, work: Callable[[], Any], seed: int) -> Any:
        """What `work` returns, which calls the user's code."""
        if self.kind == TORCH:
            pytorch.require_torch()
        return isolated(work, seed)

    @contextmanager
    def blamed(self, X: Floats) -> Iterator[None]:
        """Show whatever goes wrong on these patterns as the model's."""
        try:
            yield
        except Exception as failure:
            where = f"your model {self.name}, on {len(X):,} patterns of {X.shape[1]:,} inputs"
            if isinstance(failure, BadInputError):
                raise ModelError(f"{where}: {failure}") from failure
            raise ModelError(f"{where}, raised {type(failure).__name__}: {failure}") from failure

    def _trained(self, X: Floats, y: Indices, seed: int) -> Any:
        if self.kind == TORCH:
            return pytorch.trained(self.model, X, y, self.classes)
        if self.kind == ESTIMATOR:
            estimator = estimators.fresh(self.model, seed)
            estimator.fit(X, y)
            return estimator
        offered = {"classes": self.classes, "seed": seed % 2**31, "rng": np.random.default_rng([seed, 5])}
        return self.model(X, y, **{name: offered[name] for name in _wanted(self.model)})


def learner_of(
    subject: Any, name: str | None, classes: int, parameters: Parameters, store: object, **for_machines: bool
) -> Learner | None:
    """None for a machine. Each refuses the options of the other, and `for_machines` says which of those were given."""
    if isinstance(subject, Machine):
        given = {"name": name is not None, "classes": classes != 2, "parameters": parameters is not None}
        for option in filter(given.get, given):
            raise BadInputError(f"{option} is for a model of your own; a machine has two classes and its weights")
        return None
    kind, title = _kind_of(subject)
    if name is not None and not (isinstance(name, str) and name.strip() and len(name) <= 200):
        raise BadInputError(f"name must be a text of 1 to 200 characters, not {shown(name)}")
    classes = whole_number("classes", classes, least=2, most=MAX_CLASSES)
    for option in filter(for_machines.get, for_machines):
        raise BadInputError(
            f"{option} is for machines; a model of your own brings its training, and gets the patterns as they are"
        )
    if store is not None and name is None:
        raise BadInputError("a store holds no code, so it keeps a model's trials under a name; give one, as name='...'")
    return Learner(subject, kind, name or title, classes, parameters)


def _kind_of(model: Any) -> tuple[str, str]:
    """The kind, and a name for a model that was given none."""
    if isinstance(model, TorchModel):
        pytorch.require_torch()
        return TORCH, "TorchModel"
    if pytorch.is_module(model):
        raise BadInputError(
            "each trial needs a new module; give TorchModel(build), with a function build(inputs, classes)"
        )
    if isinstance(model, type) or not (callable(model) or hasattr(model, "fit")):
        advice = f"; did you mean {model.__name__}(...)?" if isinstance(model, type) else ""
        raise BadInputError(
            "expected a machine, such as Perceptron() or Committee(3), or a model: a scikit-learn classifier, a "
            f"TorchModel or a function fit(X, y); not {shown(model)}{advice}"
        )
    if hasattr(model, "fit"):
        if estimators.type_of(model) not in ("classifier", None) or not hasattr(model, "predict"):
            raise BadInputError(
                f"{estimators.title_of(model)} is not a classifier; use it in a function fit(X, y) that returns a "
                "predictor of labels"
            )
        return ESTIMATOR, estimators.title_of(model)
    function = model.func if isinstance(model, partial) else model
    return FUNCTION, getattr(function, "__name__", type(function).__name__).strip("<>")


def _wanted(function: Callable[..., Any]) -> list[str]:
    """The optional arguments that it names, after the patterns and labels, and that `partial` has not fixed."""
    try:
        names = list(inspect.signature(function).parameters)[2:]
    except ValueError:
        return []
    return [it for it in names if it in ("classes", "seed", "rng") and it not in getattr(function, "keywords", ())]


def _labels(output: Any, count: int, y: Indices, classes: int) -> Indices:
    """From labels, or from a column of scores for each class. A tie or a NaN is no label."""
    shape = np.shape(output := unwrapped("its predictions", output))
    # scikit-learn has columns only for the classes that it saw.
    columns = {len(seen := np.unique(y)): seen, classes: np.arange(classes)}
    if shape not in [(count,), (count, 1), *((count, it) for it in columns)]:
        raise BadInputError(
            f"it must predict labels of shape ({count},) or scores of shape ({count}, {classes}), not shape {shape}"
        )
    axes = ("patterns", "classes")[: len(shape)]
    values = checked_array("its predictions", output, axes, finite=False).astype(float).reshape(count, -1)
    if values.shape[1] > 1:
        is_top = values == values.max(axis=1, keepdims=True)
        return np.where(is_top.sum(axis=1) == 1, columns[values.shape[1]][is_top.argmax(axis=1)], _NO_LABEL)
    if len(others := values[np.isfinite(values) & ~np.isin(values, np.arange(classes))]):
        # One score could be a logit, a probability or a regression, and these are cut at different places.
        raise BadInputError(
            f"it predicted {others[0]:g}, and the labels are the whole numbers from 0 to {classes - 1}; return labels, "
            "such as scores > 0, or a column of scores for each class"
        )
    return np.where(np.isfinite(values), values, _NO_LABEL).astype(np.intp).ravel()
