"""How results show themselves. They hold only data, and `capacitas.report` lays it out."""

from dataclasses import make_dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame


class Result:
    """A dataclass that prints as its tables, and has a short `repr`, a data frame and a bibliography."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # `dataclass` writes its own, with every point in it, unless the class itself has one.
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        from capacitas.report import repr_of

        return repr_of(self)

    def __str__(self) -> str:
        return self._text()

    def _repr_html_(self) -> str:
        from capacitas.report import tables_of

        return "".join(table.html() for table in tables_of(self))

    def _text(self, **options: bool) -> str:
        from capacitas.report import tables_of

        return "\n\n".join(table.text() for table in tables_of(self, **options))

    def _first_note(self) -> str:
        from capacitas.report import tables_of

        return tables_of(self)[0].footnotes[0]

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
        from capacitas.report import frame_of

        return frame_of(self)

    def _rows_for_pandas(self, dtype: object = None, copy: object = None) -> Any:
        """The `__array__` of a result that is a mapping, of which `pandas.DataFrame` would otherwise take the keys."""
        import numpy as np

        frame = self.to_frame()
        # pandas makes columns of an array's items only if they are dataclasses.
        row = make_dataclass("Row", list(frame.columns))
        return np.array([row(*it) for it in frame.itertuples(index=False)], dtype=object)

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
        from capacitas.report import bibtex_of

        return bibtex_of(self)
