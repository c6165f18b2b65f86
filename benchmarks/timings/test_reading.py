"""`read_patterns` on CSV files, against pandas, which is told nothing and settles nothing."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from catalogue import sized

import capacitas as cp


@pytest.mark.parametrize("shape", sized([(120_000, 10), (1000, 1200), (4, 300_000)], [(300, 4), (4, 300)]), ids=str)
def test_csv(timed, benchmark, tmp_path, shape):
    X, path = np.random.default_rng(0).standard_normal(shape).round(5), tmp_path / "patterns.csv"
    np.savetxt(path, X, "%.5f", ",")
    # pandas is slow on wide files itself, so its baseline is always the same numbers in ten columns.
    np.savetxt(tall := tmp_path / "tall.csv", X.reshape(-1, 10), "%.5f", ",")
    found = timed(
        f"{shape[0]:,}×{shape[1]:,}",
        partial(cp.read_patterns, path),
        rounds=3,
        against=("pandas", partial(pd.read_csv, tall, header=None)),
        data_bytes=path.stat().st_size,
    )
    np.testing.assert_allclose(found.patterns, X, rtol=1e-15)
    benchmark.extra_info["MB"] = f"{path.stat().st_size / 1e6:.0f}"
