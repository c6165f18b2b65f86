"""netCDF's variables, to which its own library applies its conventions for packed and missing values."""

import warnings
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from capacitas.data.formats.source import Source
from capacitas.data.limits import check_shape
from capacitas.errors import BadInputError

_OF_FILES = {"_NCProperties", "_nc3_strict"}
_OF_VARIABLES = {"_FillValue", "missing_value", "valid_range", "valid_min", "valid_max", "_Unsigned"}
_OF_VARIABLES |= {"scale_factor", "add_offset", "_Netcdf4Dimid", "_Netcdf4Coordinates"}
_AS_FLOATS = "save its scale_factor and add_offset as floats"


def is_netcdf(dataset: Any) -> bool:
    """Whether netCDF wrote this HDF5 dataset, or another program that uses its attributes."""
    return not (_OF_VARIABLES.isdisjoint(dataset.attrs) and _OF_FILES.isdisjoint(dataset.file.attrs))


def netcdf_values(source: Source, dataset: Any) -> NDArray[Any]:
    """What the stored numbers stand for, masked where they stand for nothing."""
    from netCDF4 import Dataset, chartostring

    _refuse_links(dataset.file)
    name = dataset.name.replace("_nc4_non_coord_", "")
    # The library would fetch a path that looks like a URL, so it gets the bytes under a name of our own.
    with Dataset("contents", memory=np.memmap(source.path, mode="r").data) as file, warnings.catch_warnings():
        variable = file[name]
        # Along an unlimited dimension it may be longer than what is stored.
        check_shape(repr(name), variable.shape, dataset.dtype.itemsize)
        # The library only warns of an attribute that it cannot apply.
        warnings.simplefilter("error", UserWarning)
        try:
            values = np.asanyarray(variable[...])
        except UserWarning as failure:
            cause = " ".join(str(failure).removeprefix("WARNING:").split())
            raise BadInputError(f"in {name!r}, {cause}; give that attribute the right type") from failure
        if values.dtype == "S1" and values.ndim > 1:
            return chartostring(np.ma.getdata(values))
        attributes = variable.__dict__
    is_packed = attributes.get("scale_factor", 1) != 1 or attributes.get("add_offset", 0) != 0
    if is_packed and values.dtype.kind in "iu" and values.dtype.itemsize <= dataset.dtype.itemsize:
        raise BadInputError(f"{name!r} would be unpacked in {values.dtype}, which may overflow; {_AS_FLOATS}")
    if is_packed or "_Unsigned" in attributes:
        source.notes.append(f"{name!r} was unpacked as its netCDF attributes say.")
    if count := np.count_nonzero(np.ma.getmask(values)):
        source.note_gaps(f"netCDF's fill value, missing_value or valid range marks {count:,} of {name!r} as missing.")
    return values


def _refuse_links(file: Any) -> None:
    """The library follows every link as it opens a file, into other files and round in circles."""

    def is_unsafe(name: str, link: Any) -> str | None:
        if not isinstance(link, h5py.HardLink):
            return name
        if isinstance(item := file[name], h5py.Group):
            if item.id in groups:
                return name
            groups.add(item.id)
        return None

    groups = {file["/"].id}
    if name := file.visititems_links(is_unsafe):
        raise BadInputError(f"it has netCDF's attributes and also a link, {name!r}; save the variables without links")
