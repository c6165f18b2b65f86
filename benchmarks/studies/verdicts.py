"""What the exact solvers decide, and other libraries' models against them."""

import tempfile
from pathlib import Path

import numpy as np
from catalogue import Rows, sized
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import capacitas as cp
from capacitas.text import with_interval


def search() -> Rows:
    machine, instances, steps = cp.Committee(3), sized(10, 1), sized(200_000, 1000)
    decided, median = {"Weights": f"decided, of {instances}"}, {"Weights": f"median steps, up to {steps:,}"}
    for weights in 15, 21, 27:
        problems = (cp.random_patterns(machine, inputs=weights, load=3, seed=it) for it in range(instances))
        fits = [cp.train(machine, *it, trainer="exact", max_steps=steps, explain=False) for it in problems]
        decided[str(weights)] = sum(it.outcome != "undecided" for it in fits)
        median[str(weights)] = f"{np.median([it.steps for it in fits]):,.0f}"
    yield from (decided, median)


def few_errors() -> Rows:
    (flowers, kinds), (cells, is_benign), (digits, digit) = (
        load(return_X_y=True) for load in (datasets.load_iris, datasets.load_breast_cancer, datasets.load_digits)
    )
    ours, theirs = {"Errors": "`cp.train`"}, {"Errors": "logistic"}
    for name, (X, y) in {
        "iris, versicolor": (flowers, kinds == 1),
        "breast cancer, means": (cells[:, :10], is_benign == 1),
        "digits, eights": (digits, digit == 8),
        "digits, odd": (digits, digit % 2 == 1),
    }.items():
        ours[name] = cp.train(cp.Perceptron(bias=True), X, y, positive=True).errors
        theirs[name] = min(
            np.count_nonzero(LogisticRegression(C=C, max_iter=sized(10**5, 100)).fit(inputs, y).predict(inputs) != y)
            for inputs in (X, scale(X))
            for C in (1, 100, np.inf)
        )
    yield from (ours, theirs)


def models() -> Rows:
    """Unregularised logistic regression in both libraries, and the exact solver on the same instances."""
    from torch import nn

    for name, (model, instances) in {
        "scikit-learn": (LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-10, max_iter=1000), 400),
        "PyTorch": (cp.TorchModel(lambda inputs, classes: nn.Linear(inputs, 1, bias=False)), 10),
    }.items():
        with tempfile.TemporaryDirectory() as folder:
            store = Path(folder, "trials.db")
            options = {"inputs": 20, "loads": [1.6, 1.8, 2, 2.2, 2.4], "instances": sized(instances, 4), "workers": 1}
            reached = cp.sweep(model, name=name, store=store, **options).reached
            cp.sweep(cp.Perceptron(), store=store, **options)
            own, exact = ([it.errors == 0 for it in cp.read_trials(store) if it.model == key] for key in (name, None))
        yield {
            "Model": name,
            "Instances": len(own),
            "Storable": sum(exact),
            "Stored": sum(own),
            "Threshold": with_interval((reached.load, reached.low, reached.high))[1] if reached else "none",
        }
