"""A whole figure for any result, written to a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from capacitas.bracketing.results import Bracket
from capacitas.files import write_whole
from capacitas.report.plots.bracket import plot_bracket
from capacitas.report.plots.curves import plot_curve, plot_spectrum
from capacitas.report.plots.geometry import plot_geometry
from capacitas.report.plots.measurements import plot_measurement, plot_measurements
from capacitas.report.plots.phase_diagram import plot_phase_diagram
from capacitas.report.plots.sweeps import plot_both
from capacitas.report.plots.theory import plot_capacity, plot_probability
from capacitas.representations.geometry.results import Geometry
from capacitas.theory.curves.phase_diagram import PhaseDiagram
from capacitas.theory.curves.results import Curve
from capacitas.theory.curves.spectrum import Spectrum
from capacitas.theory.finite.probability import Probability
from capacitas.trials.sweep.results import Sweep


def save_plot(path: Path, content: Any) -> None:
    """Draw a result, a list of surveys or probabilities, or measurements by name, in the format of the suffix."""
    figure = Figure(figsize=(6.4, 4.8), layout="constrained")
    match content:
        case Sweep():
            plot_both(content, figure)
        case Curve():
            plot_curve(content, figure=figure)
        case PhaseDiagram():
            plot_phase_diagram(content, ax=figure.add_subplot())
        case Spectrum():
            plot_spectrum(content, ax=figure.add_subplot())
        case Mapping() if isinstance(next(iter(content.values())), Geometry):
            plot_geometry(content, figure=figure)
        case Mapping() if len(content) == 1:
            plot_measurement(*content.values(), ax=figure.add_subplot())
        case Mapping():
            plot_measurements(content, ax=figure.add_subplot())
        case [Bracket(), *_]:
            plot_bracket(content, ax=figure.add_subplot())
        case [Probability(), *_]:
            plot_probability(content, ax=figure.add_subplot())
        case _:
            plot_capacity(content, ax=figure.add_subplot())
    write_whole("plot", path, lambda file: figure.savefig(file, format=path.suffix[1:].lower(), dpi=150))
