"""netCDF's conventions for packed and missing values."""

from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest

from capacitas import BadInputError
from capacitas.data import limits
from capacitas.data.read import read_patterns

X = np.array([[3, 90], [41, 7], [12, 55], [8, 20]])
WORDS = ["cat", "horse", "horse", "cat"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(stored, *, fill_value=None, compression=None, **attributes):
    """Write the numbers as they are, and the attributes without a check of their type."""
    with netCDF4.Dataset("d.nc", "w") as file:
        file.createDimension("trial", None)
        file.createDimension("unit", 2)
        kind = stored.dtype
        rates = file.createVariable("rates", kind, ("trial", "unit"), compression, fill_value=fill_value)
        rates[:] = stored
        rates.setncatts(attributes)


@pytest.mark.parametrize(
    ("kind", "gap", "attributes"),
    [
        ("i2", -9, {"fill_value": -9}),
        ("i2", -9, {"missing_value": np.int16([-8, -9])}),
        ("i2", -32767, {}),
        ("f4", 9.969209968386869e36, {}),
        ("f4", -1, {"valid_range": np.float32([0, 100])}),
        ("f8", -1, {"valid_min": 0.0}),
        ("i4", 101, {"valid_max": np.int32(100)}),
    ],
)
def test_missing_values_are_bad_cells(kind, gap, attributes):
    save(np.where(X == 7, gap, X).astype(kind), **attributes)
    with pytest.raises(BadInputError, match=r"row 2, column 2 has no value.*--drop.*netCDF's fill value"):
        read_patterns("d.nc")
    data = read_patterns("d.nc", drop="rows")
    assert np.array_equal(data.patterns, X[[0, 2, 3]])
    assert data.ignored == ()


def test_unsigned_and_packed_values():
    save(np.uint8(X + 150).view(np.int8), _Unsigned="true", scale_factor=0.5, add_offset=3.0)
    data = read_patterns("d.nc")
    assert np.array_equal(data.patterns, (X + 150) / 2 + 3)
    assert "unpacked" in str(data)
    save(np.int16(X), scale_factor=np.int16(1000))
    with pytest.raises(BadInputError, match="overflow"):
        read_patterns("d.nc")


@pytest.mark.parametrize("attributes", [{"missing_value": -999.9}, {"scale_factor": "half"}])
def test_an_attribute_that_cannot_be_applied_is_not_passed_over(attributes):
    save(np.float32(np.where(X == 7, -999.9, X)), **attributes)
    with pytest.raises(BadInputError, match=next(iter(attributes))):
        read_patterns("d.nc")


def test_labels_as_strings_characters_and_numbers_in_a_group():
    save(X, compression="zlib")
    with netCDF4.Dataset("d.nc", "a") as file:
        file.createDimension("letter", 5)
        file.createVariable("kind", str, "trial")[:] = np.array(WORDS)
        file.createVariable("spelt", "S1", ("trial", "letter"))[:] = np.array(WORDS, "S5").view("S1").reshape(4, 5)
        file.createVariable("meta/y", "i4", "trial")[:3] = [1, 2, 1]
    for label in ("kind", "spelt"):
        assert read_patterns("d.nc", label=label).labels.tolist() == WORDS
    with pytest.raises(BadInputError, match="row 4 has no label"):
        read_patterns("d.nc", label="y")


def test_the_library_gets_no_path_no_link_and_nothing_too_large(monkeypatch):
    save(X)
    names, real = [], netCDF4.Dataset
    monkeypatch.setattr(netCDF4, "Dataset", lambda name, **options: names.append(name) or real(name, **options))
    path = Path("d.nc").rename("[é] d#mode=bytes.nc")
    assert np.array_equal(read_patterns(path).patterns, X)
    whole = path.read_bytes()
    for is_external in (True, False):
        path.write_bytes(whole)
        with h5py.File(path, "r+") as file:
            file["link"] = h5py.ExternalLink("other.nc", "rates") if is_external else file
        with pytest.raises(BadInputError, match="a link, 'link'"):
            read_patterns(path, variable="rates")
    assert names == ["contents"]


def test_the_length_of_an_unlimited_dimension_is_limited(monkeypatch):
    save(X)
    with netCDF4.Dataset("d.nc", "a") as file:
        file.createVariable("time", "f4", "trial")[99] = 1
    monkeypatch.setattr(limits, "MAX_ENTRIES", 150)
    with pytest.raises(BadInputError, match="limit"):
        read_patterns("d.nc")
