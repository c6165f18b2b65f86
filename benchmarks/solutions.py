"""The replica theory against real networks: overlaps of solutions sampled uniformly by Monte Carlo."""

import numpy as np

import capacitas as cp

CASES = [(cp.Committee(3, wiring="full"), (30, 60, 120), (0.5, 1.0)), (cp.Committee(3), (90, 180), (1.0,))]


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


def main() -> None:
    for machine, sizes, loads in CASES:
        for point in cp.curve(machine, loads):
            print(f"{machine.name}, K = {machine.hidden}, load {point.load}")
            print(f"  {'theory':12}" + "".join(f"{name} = {getattr(point, name):+.4f}{'':11}" for name in "qcd"))
            for inputs in sizes:
                # The steps shrink as 1/patterns, so mixing takes about patterns² of them.
                sweeps = int((point.load * inputs * machine.weights_per_input) ** 2 / 2) + 3000
                found = sample_overlaps(machine, inputs, point.load, 24, sweeps)
                cells = "".join(f"{name} = {it.value:+.4f} ± {it.error:.4f}  " for name, it in found.items())
                print(f"  {inputs:4} inputs {cells}", flush=True)


if __name__ == "__main__":
    main()
