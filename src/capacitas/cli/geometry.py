"""`capacitas geometry`."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Annotated, Any

import typer

import capacitas as cp
from capacitas.cli.options import Seed, flag, given
from capacitas.cli.output import Output
from capacitas.cli.parsing import choice, parse_positive, parse_real, parse_reals, parse_whole, parse_wholes
from capacitas.cli.reading import Files, Reading, UnusedColumn, refuse_overwriting
from capacitas.errors import BadInputError
from capacitas.progress import showing
from capacitas.report import report_of
from capacitas.report.formats import owned_notes
from capacitas.text import abridged, printable

LABELLINGS = ("random", "balanced", "one-vs-rest", "pairwise")

_FILES = (
    "The files of patterns, one for each layer, area or condition. FILE:VARIABLE names one array of a file. Several "
    "make one table and one figure."
)
_GROUPS = (
    "Where the classes are: a column (by name, by number from 1, or as first or last), a variable of the file, or "
    "another file. A list such as a.txt,b.txt gives each file its own."
)
_TIME_AXIS = "The axis that counts the bins, from 0 for the trials, or -1 for the last. Each bin gets a result."
_TIMES = "The bins' times: a variable of the file, or a list such as -400:400:50. Default: their numbers, from 0."
_DIFFERENCE = "Add the difference between each two files, and between each and its control, by a jackknife t-test."
_BASELINE = "Add the difference between each bin and the one at this time."
_MATCH = "Take N samples of every class, over random subsets. Default: of each class, the fewest that any file has."
_MATCH_NEURONS = "Take as many neurons of every file as the smallest has, over random subsets."
_INTERVAL = "What the intervals cover: the sampling of trials, or only the random draws, which is quicker."
_LABELS = "The labellings of the classes that the capacity is for: random, balanced, one-vs-rest or pairwise."
_DECORRELATE = (
    "Remove the directions that the classes' centres share, before computing the mean-field capacity, radius and "
    "dimension."
)
_MARGIN = "How far each class must clear the plane, in units of the length of its centre."
_ROUNDING = "The relative error of the entries, such as 1e-6. Default: read from the numbers."
_PRECISION = "The relative half-width to which random draws narrow the capacities, from 0.002 to 0.5."
_RESAMPLES = "Add intervals that allow for the sampling of neurons, from N random halves, from 5 to 1000; try 20."
_SAMPLES = "Repeat the analysis with these numbers of samples of each class, such as 5,10,20."
_PER_CLASS = "Add a row for each class to the tables or the CSV."


def _parse_axis(text: str) -> int:
    return -parse_whole(text[1:]) if text.startswith("-") else parse_whole(text, least=0)


def _parse_times(text: str) -> list[float] | str:
    return parse_reals(text) if set(text) <= set("0123456789+-.,:e ") and text != "e" else text


def geometry(
    *,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=_FILES)],
    groups: Annotated[str | None, flag("COLUMN", _GROUPS)] = None,
    label: UnusedColumn = None,
    time_axis: Annotated[int | None, flag("AXIS", _TIME_AXIS, _parse_axis)] = None,
    times: Annotated[Any, flag("TIMES", _TIMES, _parse_times)] = None,
    difference: Annotated[bool, typer.Option("--difference", help=_DIFFERENCE)] = False,
    baseline: Annotated[float | None, flag("TIME", _BASELINE, parse_real)] = None,
    pairs: Annotated[bool, typer.Option("--pairs", help="Add the capacity of each pair of classes.")] = False,
    match: Annotated[int | None, flag("N", _MATCH, parse_whole)] = None,
    no_match: Annotated[bool, typer.Option("--no-match", help="Take all the samples of every file.")] = False,
    match_neurons: Annotated[bool, typer.Option("--match-neurons", help=_MATCH_NEURONS)] = False,
    center: Annotated[bool, typer.Option(help="Subtract the mean of the classes' means first.")] = True,
    decorrelate: Annotated[bool, typer.Option(help=_DECORRELATE)] = False,
    bias: Annotated[bool, typer.Option("--bias", help="Give the separating plane a bias.")] = False,
    margin: Annotated[float, flag("X", _MARGIN, parse_real)] = 0,
    labelling: Annotated[str, flag("KIND", _LABELS, choice("labelling", LABELLINGS))] = "random",
    rounding: Annotated[float | None, flag("X", _ROUNDING, parse_positive)] = None,
    no_null: Annotated[bool, typer.Option("--no-null", help="Skip the shuffled control.")] = False,
    shuffles: Annotated[int, flag("N", "The number of shuffles in the control.", parse_whole)] = 5,
    interval: Annotated[str, flag("trials|draws", _INTERVAL, choice("interval", ("trials", "draws")))] = "trials",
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
    Every number has a 95% interval over trials, and a control in which the patterns are shuffled among the classes.
    The plot shows them against the layer, or against time.

    \b
    For example:
      capacitas geometry layer1.npy layer2.npy --groups classes.txt
      capacitas geometry v4.npz it.npz --groups object --time-axis -1 --times ms --difference
    """
    listed = (groups or "").split(",")
    classes = [*map(str.strip, listed)] if len(listed) == len(files) > 1 else [groups] * len(files)
    refuse_overwriting([*files, label, *classes], plot=output.plot)
    _refuse(
        {
            "give --match or --no-match, not both": no_match and match is not None,
            "--times and --baseline need --time-axis": time_axis is None and (times, baseline) != (None, None),
            "--difference needs two files, or the control": difference and no_null and len(files) == 1,
            "a difference needs intervals over trials": interval == "draws" and (difference or baseline is not None),
            "a difference needs matched samples; leave out --no-match": difference and no_match and len(files) > 1,
            "--time-axis takes the trials along the first axis": time_axis is not None
            and reading.orientation == "columns",
        }
    )
    options: dict[str, Any] = {"center": center, "decorrelate": decorrelate, "bias": bias, "margin": margin}
    options |= {"labelling": labelling, "rounding": rounding, "null": not no_null, "precision": precision}
    options |= {"resamples": resamples, "samples": samples, "seed": seed, "shuffles": shuffles, "interval": interval}
    options |= {"match": match or not no_match, "match_neurons": match_neurons, "pairs": pairs, "time_axis": time_axis}
    variable, options["times"] = (times, None) if isinstance(times, str) else (None, times)
    data = Files(files, replace(reading, flatten=reading.flatten or time_axis is not None))
    layers = _read(data, dict(zip(files, classes, strict=True)), time_axis, label=label, times=variable)
    if baseline is not None and time_axis is not None:
        _require_bin(layers, baseline, time_axis, options["times"])
    # The report sets what was assumed of each file beside its result.
    bare = {name: replace(it, ignored=(), dropped=(), notes=()) for name, it in layers.items()}
    try:
        with showing(True):
            done = output.whole_or_part(lambda: cp.geometry(bare, **options))
    except BadInputError as bad:
        if not (done := getattr(bad, "done", None)):
            raise
        data.failure = BadInputError(printable(f"{bad}; nothing after it was measured"))
    unfinished = [name for name in files if name not in done]
    if time_axis is not None:
        unfinished += [name for name, it in done.items() if len(it) < _bins(layers[name], time_axis)]
    found = _differences(done, difference, baseline, null=not no_null) if not unfinished else []
    report = report_of(dict(done), named=len(files) > 1, per_class=per_class, differences=found)
    # A layer may have millions of columns.
    read = {name: (replace(it, columns=()).record(), it.assumptions()) for name, it in layers.items() if name in done}
    for record, _ in read.values():
        del record["columns"]
    data.write(output, report.with_files(read), unfinished)


def _refuse(faults: Mapping[str, bool]) -> None:
    for message, is_found in faults.items():
        if is_found:
            raise BadInputError(message)


def _read(
    files: Files, groups: Mapping[str, str | None], time_axis: int | None, **options: Any
) -> dict[str, "cp.Dataset"]:
    """All are read first, since they are matched."""
    used = {*groups.values(), *(it.variable for _, it in files.sources.values())} if len(groups) > 1 else set()

    def layer(name: str) -> "cp.Dataset":
        file, reading = files.sources[name]
        data = cp.read_patterns(file, groups=groups[name], as_layer=True, **given(reading), **options)
        # What the user has named needs no remark, and would need one for each layer.
        said = ("The patterns are",) * (file != name) + ("Each matrix was",) * (time_axis is not None)
        ignored = tuple(it for it in data.ignored if it.name not in used)
        return replace(data, ignored=ignored, notes=tuple(it for it in data.notes if not it.startswith(said)))

    layers = dict(files.each(layer))
    lines = next(iter(layers.values())).summary()
    if len(layers) > 1 or time_axis is not None:
        shapes = {name: (len(it.patterns), *(it.shape or it.patterns.shape[1:])) for name, it in layers.items()}
        each = [f"{name} ({' x '.join(f'{it:,}' for it in shape)})" for name, shape in shapes.items()]
        bins = "" if time_axis is None else f", and bins along axis {time_axis}"
        lines = [f"Read {abridged(each, 30)}, with patterns along the first axis{bins}."]
        lines += owned_notes(
            {name: [it for it in data.summary()[2:] if it != "Ignored: nothing."] for name, data in layers.items()}
        )
    print(*map(printable, lines), sep="\n", file=sys.stderr)
    return layers


def _bins(data: "cp.Dataset", axis: int) -> int:
    return (0, *data.shape)[axis] if -len(data.shape) <= axis <= len(data.shape) else 0


def _require_bin(layers: Mapping[str, "cp.Dataset"], time: float, axis: int, times: Sequence[float] | None) -> None:
    for data in layers.values():
        own = times or (range(_bins(data, axis)) if data.times is None else data.times.tolist())
        if own and time not in own:
            raise BadInputError(f"--baseline {time:g} is not the time of a bin; they are {abridged(list(own))}")


def _differences(done: "cp.Geometries", is_asked: bool, baseline: float | None, *, null: bool) -> list[Any]:
    found = []
    if is_asked:
        found += [done.difference(first, second) for first, second in combinations(done, 2)]
        found += [done.difference(name) for name in done if null]
    if baseline is not None:
        for name, course in done.items():
            found += [replace(it, first=name) for it in course.difference(second=baseline).values()]
    return found
