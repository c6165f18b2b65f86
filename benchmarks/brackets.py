"""The bracket of each machine in the trainers' benchmark: reached by training, predicted, and the proved ceiling."""

from loads import TAP_CASES

import capacitas as cp


def main() -> None:
    for machine, inputs, _ in TAP_CASES:
        found = cp.sweep(machine, inputs=inputs, instances=20)
        reached, predicted, ceiling = found.reached, found.prediction, found.ceiling
        print(
            f"{machine.name:15} K = {machine.hidden} {inputs:4} inputs  "
            f"{reached.load:.3f} ({reached.low:.3f} to {reached.high:.3f})  "
            f"{predicted.method} {predicted.per_weight:.4f} ± {predicted.error:.0e}  "
            f"{ceiling.method} {ceiling.per_weight:.6f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
