"""The replica theory against real networks: the overlaps of trained solutions, and of uniformly sampled ones."""

import numpy as np
from catalogue import Rows, sized
from scipy.stats import sem

import capacitas as cp
from capacitas.text import with_error


def sample_overlaps(
    machine: cp.Committee, inputs: int, load: float, instances: int, sweeps: int
) -> dict[str, cp.Estimate]:
    """q, c and d, each with its standard error over the instances. The first third of the sweeps is thrown away."""
    K, rng, mask = machine.hidden, np.random.default_rng(0), machine.mask(inputs)
    problems = [cp.random_patterns(machine, inputs=inputs, load=load, seed=seed) for seed in range(instances)]
    # Each instance runs two chains, from solutions found apart: the units trade places too slowly to share a start.
    fits = [[cp.train(machine, X, y, seed=chain) for chain in range(2)] for X, y in problems]
    assert all(fit.outcome == "stored" for pair in fits for fit in pair)
    # With the labels folded into the patterns, every output must be +1.
    patterns = np.array([(X * y[:, None]).T for X, y in problems])
    weights = np.array([[fit.weights for fit in pair] for pair in fits]).transpose(2, 0, 1, 3).copy()
    weights *= np.sqrt(mask.sum(axis=1))[:, None, None, None] / np.linalg.norm(weights, axis=-1, keepdims=True)
    fields = weights @ patterns

    records = []
    for sweep in range(sweeps):
        for unit in range(K):
            # A Gibbs step on a random ellipse through the unit's weights, which keeps a normal law on them.
            direction = rng.standard_normal(weights.shape[1:]) * mask[unit]
            change, is_right = direction @ patterns, fields > 0
            is_needed = is_right[unit] & (is_right.sum(axis=0) == machine.majority)
            slopes = np.where(is_needed, change / fields[unit], 0)
            angle = rng.uniform(np.arctan(slopes.max(axis=-1)) - np.pi / 2, np.arctan(slopes.min(axis=-1)) + np.pi / 2)
            cosine, sine = np.cos(angle)[..., None], np.sin(angle)[..., None]
            weights[unit], fields[unit] = (
                cosine * weights[unit] + sine * direction,
                cosine * fields[unit] + sine * change,
            )
        if sweep >= sweeps // 3 and sweep % 10 == 0:
            records.append(_overlaps(weights))
    assert all(machine.stores(weights[:, index, 0], *problem) for index, problem in enumerate(problems))
    means = np.mean(records, axis=0)
    return {
        name: cp.Estimate(it.mean(), it.std(ddof=1) / np.sqrt(instances)) for name, it in zip("qcd", means, strict=True)
    }


def _overlaps(weights: np.ndarray) -> list[np.ndarray]:
    K, unit_vectors = len(weights), weights / np.linalg.norm(weights, axis=-1, keepdims=True)
    totals = unit_vectors.sum(axis=0)
    q = (unit_vectors[:, :, 0] * unit_vectors[:, :, 1]).sum(axis=-1).mean(axis=0)
    c = ((totals**2).sum(axis=-1).mean(axis=-1) - K) / (K * (K - 1))
    d = ((totals[:, 0] * totals[:, 1]).sum(axis=-1) - K * q) / (K * (K - 1))
    return [q, c, d]


def sampled() -> Rows:
    instances, full = sized(24, 2), cp.Committee(3, wiring="full")
    cases = ("full 3", full, 120, 0.5), ("full 3", full, 60, 1), ("tree 3", cp.Committee(3), 120, 1)
    for name, machine, inputs, load in cases:
        (point,) = cp.curve(machine, [load])
        # The steps shrink as 1/patterns, so mixing takes about patterns² of them.
        sweeps = sized(int((load * inputs * machine.weights_per_input) ** 2 / 2) + 3000, 30)
        found = sample_overlaps(machine, inputs, load, instances, sweeps)
        cells = {
            it: f"{with_error(*found[it])} ({getattr(point, it):.3f})" for it in ("q" if machine.is_tree else "qcd")
        }
        yield {f"{instances} instances": name, "Inputs": inputs, "Load": load, **cells}


def trained() -> Rows:
    instances = sized(20, 2)
    for K, load in (3, 3.7), (4, 1.55), (5, 4.1):
        machine, found = cp.Committee(K, wiring="full"), []
        for seed in range(instances):
            X, y = cp.random_patterns(machine, inputs=150, load=sized(load, 1), seed=seed)
            if (fit := cp.train(machine, X, y, max_steps=5000, explain=False)).outcome == "stored":
                units = fit.weights / np.linalg.norm(fit.weights, axis=1, keepdims=True)
                found.append(((units @ units.T).sum() - K) / (K * (K - 1)))
        yield {
            "K": K,
            "Load": load,
            f"Stored, of {instances}": len(found),
            "Their c": with_error(np.mean(found), sem(found)) if len(found) > 1 else "none",
            "`1rsb`": f"{cp.capacity(machine, '1rsb').parameters['c']:.3f}",
        }
