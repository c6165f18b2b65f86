"""`capacitas geometry`."""

from typing import Annotated, Any

import typer

import capacitas as cp
from capacitas.checks import one_of
from capacitas.cli.options import Format, PlotFile, Seed, flag, parse_seed
from capacitas.cli.output import Output
from capacitas.cli.parsing import LARGEST_COUNT, parse_counts, parse_list, parse_positive, parse_real
from capacitas.cli.reading import Files, GroupsColumn, Reading, refuse_overwriting
from capacitas.report import report_of

_FILES = (
    "The files of patterns, one for each layer. FILE:VARIABLE names one array of a file. Several make one table and "
    "one figure."
)
_LABELS = "The labellings of the classes that the capacity is for: random, balanced, one-vs-rest or pairwise."
_DECORRELATE = (
    "Remove the directions that the classes' centres share, before computing the mean-field capacity, radius and "
    "dimension."
)
_LABEL = "A column of labels to leave out of the inputs. The labels are not used."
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
    label: Annotated[str | None, flag("COLUMN", _LABEL)] = None,
    center: Annotated[bool, typer.Option(help="Subtract the mean of the classes' means first.")] = True,
    decorrelate: Annotated[bool, typer.Option(help=_DECORRELATE)] = True,
    bias: Annotated[bool, typer.Option("--bias", help="Give the separating plane a bias.")] = False,
    margin: Annotated[str, flag("X", _MARGIN)] = "0",
    labelling: Annotated[str, flag("KIND", _LABELS)] = "random",
    rounding: Annotated[str | None, flag("X", _ROUNDING)] = None,
    no_null: Annotated[bool, typer.Option("--no-null", help="Skip the shuffled control.")] = False,
    precision: Annotated[str, flag("X", _PRECISION)] = "0.02",
    resamples: Annotated[str | None, flag("N", _RESAMPLES)] = None,
    samples: Annotated[str | None, flag("LIST", _SAMPLES)] = None,
    per_class: Annotated[bool, typer.Option("--per-class", help=_PER_CLASS)] = False,
    seed: Seed = "0",
    output_format: Format = "table",
    plot: PlotFile = None,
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
    output = Output(output_format, plot)
    refuse_overwriting([*files, label, groups], plot=plot)
    given: dict[str, Any] = {"center": center, "decorrelate": decorrelate, "bias": bias, "null": not no_null}
    given |= {"margin": parse_real("--margin", margin), "precision": parse_real("--precision", precision)}
    given |= parse_counts(resamples=resamples) | {"seed": parse_seed(seed)}
    given["rounding"] = None if rounding is None else parse_positive("--rounding", rounding)
    given["samples"] = None if samples is None else parse_list("--samples", samples, most=LARGEST_COUNT)

    from capacitas.representations.geometry.cone import LABELLINGS

    given["labelling"] = one_of("labelling", labelling, LABELLINGS)
    layers = Files(files, reading, label=label, groups=groups, as_layer=True)
    done = layers.results(output, lambda dataset: cp.geometry(dataset.patterns, dataset.groups, **given))
    layers.write(output, report_of(done, named=len(files) > 1, per_class=per_class))
