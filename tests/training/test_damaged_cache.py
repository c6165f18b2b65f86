"""A damaged cache of compiled kernels is compiled again, and mended."""

import numba
import pytest

from capacitas.training.kernels import compile as compiling

DAMAGES = {
    "emptied": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "garbage": lambda data: bytes(reversed(data)),
    "a hole": lambda data: data[:100] + bytes(len(data) // 2) + data[100 + len(data) // 2 :],
}


def cache_hits():
    """As in a new process."""

    @compiling.kernel
    def twice(x):
        return 2 * x

    assert twice(21) == 42
    return len(twice.stats.cache_hits)


@pytest.mark.parametrize("is_tested", [True, False])
def test_a_damaged_file_costs_one_compilation(is_tested, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    if not is_tested:
        monkeypatch.setattr(compiling, "_TESTED_NUMBA", ((0, 0), (0, 0)))
    assert (cache_hits(), cache_hits()) == (0, 1)
    for suffix in ("nbi", "nbc"):
        for name, damage in DAMAGES.items():
            (path,) = tmp_path.rglob(f"*.{suffix}")
            path.write_bytes(damage(path.read_bytes()))
            assert (cache_hits(), cache_hits()) == (0, 1), (suffix, name)
