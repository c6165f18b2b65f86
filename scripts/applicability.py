"""Rewrite the table of what applies where in methods.md, from the registry."""

import math
import re
from pathlib import Path

import numpy as np

import capacitas as cp
from capacitas.model.relatives import normal_form
from capacitas.report.table import Table
from capacitas.theory.registry import METHODS

PAGE = Path(__file__).parents[1] / "docs" / "methods.md"
EXAMPLES = (
    ("perceptron, or tree committee of two", cp.Perceptron()),
    ("… with a bias", cp.Perceptron(bias=True)),
    ("… margin above 0", cp.Perceptron(margin=1)),
    ("… margin below 0", cp.Perceptron(margin=-1)),
    ("… binary weights, any margin", cp.Perceptron(weights="binary", margin=-1)),
    ("tree committee", cp.Committee(5)),
    ("… of three", cp.Committee(3)),
    ("… with a bias", cp.Committee(3, bias=True)),
    ("… margin above 0", cp.Committee(3, margin=1)),
    ("… margin below 0", cp.Committee(3, margin=-1)),
    ("… binary weights", cp.Committee(3, weights="binary")),
    ("… relu, even K", cp.Committee(4, activation="relu")),
    ("… relu, K = 2", cp.Committee(2, activation="relu")),
    ("… linear", cp.Committee(2, activation="linear")),
    ("… erf or tanh", cp.Committee(4, activation="tanh")),
    ("… sign, K = inf", cp.Committee(math.inf)),
    ("… another named activation, K = inf", cp.Committee(math.inf, activation="relu")),
    ("… your own activation, K = inf", cp.Committee(math.inf, activation=np.abs)),
    ("tree parity", cp.Parity(4)),
    ("… of two or three", cp.Parity(3)),
    ("… margin above 0", cp.Parity(3, margin=1)),
    ("… margin below 0", cp.Parity(3, margin=-1)),
    ("… binary weights", cp.Parity(3, weights="binary")),
    ("tree with a threshold", cp.Committee(5, threshold=2)),
    ("tree with a rule of your own", cp.BooleanMachine(3, "00110101")),
    ("deep tree", cp.DeepCommittee((3, 3))),
    ("… any of those three, fully connected", cp.DeepCommittee((3, 3), wiring="full")),
    ("positive weights: one unit or a committee of two", cp.Perceptron(weights="positive")),
    ("… other trees", cp.Committee(3, weights="positive")),
    ("full committee", cp.Committee(5, wiring="full")),
    ("… of three", cp.Committee(3, wiring="full")),
    ("… a margin above 0", cp.Committee(5, wiring="full", margin=1)),
    ("… a bias", cp.Committee(5, wiring="full", bias=True)),
    ("… linear", cp.Committee(2, wiring="full", activation="linear")),
    ("… relu, even K", cp.Committee(4, wiring="full", activation="relu")),
    ("… erf or tanh, even K", cp.Committee(4, wiring="full", activation="tanh")),
    ("full committee of two", cp.Committee(2, wiring="full")),
    ("… with a bias", cp.Committee(2, wiring="full", bias=True)),
    ("… margin above 0", cp.Committee(2, wiring="full", margin=1)),
    ("full parity", cp.Parity(3, wiring="full")),
    ("… a margin above 0", cp.Parity(3, wiring="full", margin=1)),
    ("mlp, relu", cp.MLP(4)),
    ("… tanh or gelu", cp.MLP(4, "gelu")),
)


def table() -> str:
    """A row for each kind of machine, with the methods that apply under their standings."""
    rows = [(title, *cells(machine)) for title, machine in EXAMPLES]
    return Table("", ("Machine", "Exact", "Upper bound", "Lower bound", "Prediction"), [rows]).markdown()


def cells(machine: cp.Machine) -> list[str]:
    """The ids of each standing, but for the asymptotic laws."""
    rows = {name: method.solver_for(normal_form(machine).machine) for name, method in METHODS.items()}
    standings = {name: METHODS[name].standing_of(it) for name, it in rows.items() if not isinstance(it, str)}
    kinds = ("exact", "upper-bound", "lower-bound", "prediction")
    return [", ".join(name for name in standings if standings[name] == kind) for kind in kinds]


if __name__ == "__main__":
    text = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(re.sub(r"\| Machine \| Exact \|.*\n(\|.*\n)+", lambda _: table() + "\n", text), encoding="utf-8")
