"""Does a fully connected parity machine train to a higher load than a tree whose units have as many inputs?"""

import capacitas as cp

INSTANCES, STEPS = 60, 10_000
CASES = {50: (3.5, 3.65, 3.8), 150: (3.65, 3.8, 3.9)}


def stored(machine: cp.Machine, inputs: int, load: float) -> int:
    problems = (cp.random_patterns(machine, inputs=inputs, load=load, seed=seed) for seed in range(INSTANCES))
    return sum(cp.train(machine, X, y, seed=0, max_steps=STEPS).outcome == "stored" for X, y in problems)


def main() -> None:
    for seen, loads in CASES.items():
        for machine, inputs in ((cp.Parity(2), 2 * seen), (cp.Parity(2, wiring="full"), seen)):
            counts = "".join(f"  {load:.2f}: {stored(machine, inputs, load):2}/{INSTANCES}" for load in loads)
            print(f"{machine.name:12} {2 * seen} weights{counts}", flush=True)


if __name__ == "__main__":
    main()
