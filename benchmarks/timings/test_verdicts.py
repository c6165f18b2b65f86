"""A perceptron's proved verdict, against routines that prove nothing."""

from functools import partial

import numpy as np
import pytest
from catalogue import sized
from scipy import optimize, sparse

import capacitas as cp


def verdict(machine, X, y):
    return cp.train(machine, X, y, explain=False)


@pytest.mark.parametrize(("inputs", "margin"), [(200, 0), (1000, 0), (1000, 1)])
def test_at_capacity(timed, inputs, margin):
    machine, n = cp.Perceptron(margin=margin), sized(inputs, 50)
    X, y = cp.random_patterns(machine, inputs=n, load=cp.capacity(machine).per_weight)
    nnls = partial(optimize.nnls, np.vstack([X.T * y, np.ones(len(y))]), np.r_[np.zeros(n), 1])
    name = f"{len(y)}×{n}" + (f", margin {margin}" if margin else "")
    fit = timed(name, partial(verdict, machine, X, y), rounds=3, against=("`nnls`", nnls), data_bytes=X.nbytes)
    # With d the distance from 0 to the hull of the signed patterns, the residual is d / √(1 + d²).
    assert fit.outcome == ("stored" if nnls()[1] > margin / np.hypot(1, margin) + 1e-9 else "impossible")
    assert fit.certified


@pytest.mark.parametrize("shape", [(100_000, 100), (200, 200_000), (4000, 4000)], ids=str)
def test_large(timed, shape):
    rng, (m, n) = np.random.default_rng(0), (sized(it, it // 50) for it in shape)
    X, y = rng.standard_normal((m, n), dtype=np.float32), rng.choice((-1.0, 1.0), m)

    def gram_solve():
        short = (X if m <= n else X.T).astype(np.float64)
        return np.linalg.solve(short @ short.T, np.ones(len(short)))

    call = partial(verdict, cp.Perceptron(), X, y)
    fit = timed(f"{m:,}×{n:,}, float32", call, rounds=2, against=("solves", gram_solve), data_bytes=X.nbytes)
    assert (fit.outcome, fit.certified) == ("stored" if m <= n else "impossible", True)


def test_sparse(timed):
    """Like counts of words: 50 entries a pattern, and the first inputs are the commonest."""
    rng, (m, n) = np.random.default_rng(0), sized((50_000, 10**6), (500, 10**4))
    places = np.repeat(np.arange(m, dtype=np.int32), 50), (n ** rng.random(50 * m)).astype(np.int32) - 1
    X, y = sparse.csr_array((np.ones(50 * m), places), (m, n)), rng.choice((-1.0, 1.0), m)
    fit = timed(
        f"{m:,}×{n:,}, sparse",
        partial(verdict, cp.Perceptron(), X, y),
        rounds=3,
        against=("products", lambda: X @ (y @ X)),
        data_bytes=X.data.nbytes + X.indices.nbytes + X.indptr.nbytes,
    )
    assert fit.certified
    assert np.array_equal(np.sign(X @ fit.weights[0]), y)
