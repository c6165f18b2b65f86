"""`read_patterns`: check the request, read the file, and tell its inputs from its labels."""

import os
import warnings
from collections.abc import Iterable, Sequence

from capacitas.checks import shown
from capacitas.data.assemble import assemble
from capacitas.data.dataset import Dataset
from capacitas.data.formats.file_types import opened
from capacitas.data.request import Column, Request
from capacitas.data.table.dialect import TextRows
from capacitas.data.variables import grid_of_variables
from capacitas.errors import BadInputError
from capacitas.files import PathLike


def read_patterns(
    path: PathLike,
    *,
    label: Column | PathLike | None = None,
    groups: Column | PathLike | None = None,
    times: str | None = None,
    variable: str | None = None,
    sheet: Column | None = None,
    orientation: str | None = None,
    flatten: bool = False,
    manifolds: bool = False,
    axes: str | Sequence[str] | None = None,
    header: bool | None = None,
    skip_rows: int = 0,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    ignore: Column | Iterable[Column] = (),
    keep: Column | Iterable[Column] = (),
    drop: str | None = None,
    exact_labels: bool = False,
    file_type: str | None = None,
    as_layer: bool = False,
    sparse: bool = False,
) -> Dataset:
    r"""Read patterns, with any labels and groups, from a table or a file of arrays.

    It reads text tables, Excel workbooks, and NumPy, MATLAB, HDF5 and several other files, which docs/formats.md
    lists. Nothing is ever unpickled. Where a file can be read in two ways, it does not guess, but raises an error
    that names the option to give. The error spells it as the command does, so `--skip-rows` there is `skip_rows`
    here. Rows and columns are counted from 1.

    Parameters
    ----------
    path : str or path
        The file.
    label : str, int or path, optional
        Where the labels are: a variable of the file, a column (by name, by number, or as "first" or "last"), or
        another file. If both files name the samples they are matched by name, and otherwise by position.
    groups : str, int or path, optional
        Where the class of each pattern is, in the same way.
    times : str, optional
        The variable that holds the time of each bin, for the `time_axis` of `geometry`. It implies `flatten`.
    variable : str, optional
        The array that holds the patterns, in a file that has several.
    sheet : str or int, optional
        The sheet of a workbook that holds them.
    orientation : {"rows", "columns"}, optional
        Whether each pattern is a row, as it is by default, or a column. Without it, a table that looks long (tidy)
        is refused.
    flatten : bool, default False
        Whether to accept an array of more than two axes. The first then counts the patterns, or the last with
        `orientation="columns"`, and the others become inputs.
    manifolds : bool, default False
        Whether the file holds one matrix for each class: an array of shape (neurons, samples, objects) padded with
        NaN, or a MATLAB cell array. The objects become the groups.
    axes : str or sequence of str, optional
        The order of the axes of such an array, as in "objects,neurons,samples". It implies `manifolds`.
    header : bool, optional
        Whether the table starts with the names of its columns. By default this is read from the file.
    skip_rows : int, default 0
        The number of rows to skip at the top of the file.
    delimiter : str, optional
        What separates the cells of a text file: "comma", "semicolon", "tab", "space", or a character.
    decimal : {"point", "comma"}, optional
        The decimal mark of a text file. If it is given, the other mark may group thousands.
    encoding : str, optional
        The encoding of a text file, such as "cp1252".
    ignore : str, int or iterable of them, optional
        Columns that are not inputs, by name, by number, or as a range such as "1:4".
    keep : str, int or iterable of them, optional
        Columns that are inputs, although they look like an index or like labels.
    drop : {"rows", "columns"}, optional
        Leave out the rows, or the columns, that have a missing, infinite or non-numeric cell. By default such a
        cell is an error.
    exact_labels : bool, default False
        Whether to keep "a" and "A", or "1" and "1.0", as different classes, and "NA" as a class.
    file_type : str, optional
        The format, such as "text" or "hdf5", for a file whose name misleads.
    as_layer : bool, default False
        Whether to read as the command `capacitas geometry` does: a large .npy file stays on disk, and `groups`
        implies `flatten` for an array of four axes or more.
    sparse : bool, default False
        Whether to give a sparse matrix of 10⁶ entries or more, zeros included, as a `scipy.sparse.csr_array`.
        Its zeros then do not count towards the limit of size.

    Returns
    -------
    Dataset
        The patterns, labels and groups, and a record of what was read. Print it to check the reading.

    Raises
    ------
    BadInputError
        If the file cannot be read, leaves something in doubt, or has more than 5·10⁸ entries.

    Examples
    --------
    >>> import capacitas as cp
    >>> from pathlib import Path
    >>> _ = Path("cells.csv").write_text("id;v1;v2;stimulus\n17;0,5;2,25;face\n23;1,5;-1;house\n")
    >>> data = cp.read_patterns("cells.csv", label="stimulus")
    >>> data.patterns.tolist(), data.labels.tolist()
    ([[0.5, 2.25], [1.5, -1.0]], ['face', 'house'])
    """
    request = Request(**{option: value for option, value in locals().items() if option != "path"})
    if not isinstance(path, str | os.PathLike):
        raise BadInputError(f"path must be the name of a file, not {shown(path)}")
    source = os.fsdecode(path)
    # The readers warn of styles and extensions that they pass over, none of which bears on the numbers.
    with warnings.catch_warnings(action="ignore"), opened(source, request) as (found, notes):
        variables = found if isinstance(found, list) else []
        if isinstance(found, TextRows):
            from capacitas.data.table.body import grid_of_table

            found = grid_of_table(found, request)
        elif isinstance(found, list):
            found = grid_of_variables(found, request)
        found.notes[:0] = notes
        return assemble(found, request, source, variables)
