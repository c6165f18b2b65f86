"""How results show themselves. They hold only data, and `capacitas.report` lays it out."""

from dataclasses import make_dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Result:
    """A dataclass that prints as its tables, and has a short `repr`, a data frame and a bibliography."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # `dataclass` writes its own, with every point in it, unless the class itself has one.
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        from capacitas.report.records import repr_of

        return repr_of(self)

    def __str__(self) -> str:
        return self._report().written("table")

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in self._report().tables)

    def _report(self, **options: bool) -> Any:
        from capacitas.report import report_of

        return report_of(self, **options)

    def to_frame(self) -> "DataFrame":
        """The result as a table of unrounded numbers.

        Returns
        -------
        pandas.DataFrame
            The rows and columns of the command's CSV, or else one row of the result's fields.

        Examples
        --------
        >>> import capacitas as cp
        >>> cp.survey(cp.Committee(3), methods=["counting", "rdt"]).to_frame().per_weight.round(3).tolist()
        [5.421, 4.025]
        """
        from pandas import DataFrame

        report = self._report()
        return DataFrame(report.rows, columns=report.columns)

    def _rows_for_pandas(self, dtype: object = None, copy: object = None) -> Any:
        """The `__array__` of a result that is a mapping, of which `pandas.DataFrame` would otherwise take the keys."""
        import numpy as np

        frame = self.to_frame()
        # pandas makes columns of an array's items only if they are dataclasses.
        row = make_dataclass("Row", list(frame.columns))
        return np.array([row(*it) for it in frame.itertuples(index=False)], dtype=object)

    def latex(self) -> str:
        """The result's tables for a paper, as the command's `--format latex` gives them.

        Returns
        -------
        str
            LaTeX that needs only booktabs, and cites the entries of `bibtex()`.

        Examples
        --------
        >>> import capacitas as cp
        >>> "toprule" in cp.survey(cp.Perceptron()).latex()
        True
        """
        return str(self._report().written("latex"))

    def bibtex(self) -> str:
        """What to cite for this result.

        Returns
        -------
        str
            BibTeX entries for capacitas, which computed the numbers, and for the sources of the methods.

        Examples
        --------
        >>> import capacitas as cp
        >>> "@article{Cover1965," in cp.capacity(cp.Perceptron()).bibtex()
        True
        """
        from capacitas.report.bibtex import bibtex_of

        return bibtex_of(self)


class Plottable(Result):
    """A result that has a figure."""

    def plot(self) -> "Figure":
        """Draw the figure that the command's `--plot` draws.

        A `Bracket`, `Capacity`, `Survey`, `Probability`, `Curve`, `Spectrum`, `PhaseDiagram`, `Sweep`, `Measurement`,
        `Geometry` or `Geometries` has one. To draw several results together, or on your own axes, call a function
        such as `cp.plot_capacity`.

        Returns
        -------
        matplotlib.figure.Figure
            A new pyplot figure, which you can restyle, or save with `figure.savefig(path)`.

        Raises
        ------
        BadInputError
            If the result has no number to draw.

        Examples
        --------
        >>> import capacitas as cp
        >>> cp.capacity(cp.Perceptron()).plot().axes[0].get_ylabel()
        'patterns per weight'
        """
        from capacitas.report.plots.figure import new_plot

        return new_plot(self)
