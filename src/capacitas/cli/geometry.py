"""`capacitas geometry`."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

import capacitas as cp
from capacitas.cli.options import Seed, flag
from capacitas.cli.output import Output
from capacitas.cli.parsing import choice, parse_positive, parse_real, parse_whole, parse_wholes
from capacitas.cli.reading import Files, GroupsColumn, Reading, UnusedColumn, refuse_overwriting
from capacitas.report import report_of

LABELLINGS = ("random", "balanced", "one-vs-rest", "pairwise")

_FILES = (
    "The files of patterns, one for each layer. FILE:VARIABLE names one array of a file. Several make one table and "
    "one figure."
)
_LABELS = "The labellings of the classes that the capacity is for: random, balanced, one-vs-rest or pairwise."
_DECORRELATE = (
    "Remove the directions that the classes' centres share, before computing the mean-field capacity, radius and "
    "dimension."
)
_MARGIN = "How far each class must clear the plane, in units of the length of its centre."
_ROUNDING = "The relative error of the entries, such as 1e-6. Default: read from the numbers."
_PRECISION = "The relative half-width of the capacities' intervals, from 0.002 to 0.5."
_RESAMPLES = (
    "Add intervals that allow for the sampling of stimuli or neurons, from N random halves of each. N may be from 5 "
    "to 1000; try 20."
)
_SAMPLES = "Repeat the analysis with these numbers of samples of each class, such as 5,10,20."
_PER_CLASS = "Add a row for each class to the tables or the CSV."


def geometry(
    *,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=_FILES)],
    groups: GroupsColumn = None,
    label: UnusedColumn = None,
    center: Annotated[bool, typer.Option(help="Subtract the mean of the classes' means first.")] = True,
    decorrelate: Annotated[bool, typer.Option(help=_DECORRELATE)] = True,
    bias: Annotated[bool, typer.Option("--bias", help="Give the separating plane a bias.")] = False,
    margin: Annotated[float, flag("X", _MARGIN, parse_real)] = 0,
    labelling: Annotated[str, flag("KIND", _LABELS, choice("labelling", LABELLINGS))] = "random",
    rounding: Annotated[float | None, flag("X", _ROUNDING, parse_positive)] = None,
    no_null: Annotated[bool, typer.Option("--no-null", help="Skip the shuffled control.")] = False,
    precision: Annotated[float, flag("X", _PRECISION, parse_real)] = 0.02,
    resamples: Annotated[int | None, flag("N", _RESAMPLES, parse_whole)] = None,
    samples: Annotated[Sequence[int] | None, flag("LIST", _SAMPLES, parse_wholes)] = None,
    per_class: Annotated[bool, typer.Option("--per-class", help=_PER_CLASS)] = False,
    seed: Seed = 0,
    output: Output,
    reading: Reading,
) -> None:
    """Compute the capacity, radius and dimension of classes in your data.

    The patterns of one class form its manifold. The capacity is the number of classes per input that a plane can
    separate. The radius and the dimension of the manifolds, and the correlation of their centres, help to explain it.
    Every number has a 95% interval, and a control in which the patterns are shuffled among the classes. The plot shows
    the four against the layer.

    \b
    For example:
      capacitas geometry layer1.npy layer2.npy --groups classes.txt
    """
    refuse_overwriting([*files, label, groups], plot=output.plot)
    options: dict[str, Any] = {"center": center, "decorrelate": decorrelate, "bias": bias, "margin": margin}
    options |= {"labelling": labelling, "rounding": rounding, "null": not no_null, "precision": precision}
    options |= {"resamples": resamples, "samples": samples, "seed": seed}
    layers = Files(files, reading, label=label, groups=groups, as_layer=True)
    done = layers.results(output, lambda dataset: cp.geometry(dataset.patterns, dataset.groups, **options))
    layers.write(output, report_of(done, named=len(files) > 1, per_class=per_class))
