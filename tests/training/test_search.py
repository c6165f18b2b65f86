"""The complete search against brute force, and its refutations checked from scratch."""

import itertools

import numpy as np
import pytest
from scipy import optimize

import capacitas as cp
from capacitas.model.rules import sign_patterns
from capacitas.training.exact.sign_patterns import allows_opposites, prime_implicants


def is_separable(rows, positive=0):
    """By SciPy, on small well-scaled data: no convex combination is zero, or at most zero in the `positive` inputs."""
    m, d = rows.shape
    equations, target = np.eye(d + 1, m + positive, m), np.zeros(d + 1)
    equations[:d, :m], equations[d, :m], target[d] = rows.T, 1, 1
    return optimize.nnls(equations, target)[1] > 1e-7


def units(machine, X):
    """Each unit's inputs with any bias, and how many of its weights are positive."""
    ones = np.ones((len(X), int(machine.bias)))
    return [
        (np.column_stack([X[:, row], ones]), row.sum() * (machine.weights == "positive"))
        for row in machine.mask(X.shape[1])
    ]


def cells(block, positive):
    """Every sign vector that one unit can give; 0 on the patterns that it cannot see."""
    seen = block.any(axis=1)
    # Real weights can be negated, so half of the cells give the rest.
    is_mirrored = seen.any() and not positive
    rows, found = block[seen], [(1,) if is_mirrored else ()]

    def extended(signs):
        for sign in (-1, 1):
            if not is_separable(rows[: len(signs) + 1] * np.array((*signs, sign))[:, None], positive):
                return [(*signs, -sign)]  # The cell is not empty, so it lies on the other side.
        return [(*signs, -1), (*signs, 1)]

    while len(found[0]) < len(rows):
        found = [it for signs in found for it in extended(signs)]
    signs = np.zeros((len(found), len(block)), dtype=int)
    signs[:, seen] = found
    return np.vstack([signs, -signs]) if is_mirrored else signs


def outputs_with_zeros(machine):
    """The output for signs of −1, 0 and 1, as indices 0 to 2. A zero leaves what both signs agree on."""
    table = machine.output(sign_patterns(machine.hidden)).reshape((2,) * machine.hidden)
    for unit in range(machine.hidden):
        minus, plus = np.moveaxis(table, unit, 0)
        table = np.stack([minus, minus * (minus == plus), plus], axis=unit)
    return table


def brute_force(machine, X, y):
    """A unit at a time, keep the distinct tuples of what is left of the rule on each pattern."""
    rests = np.array([outputs_with_zeros(machine).ravel() == label for label in y])[None]
    signs = None
    for block, positive in units(machine, X):
        if signs is None or machine.is_tree:
            signs = cells(block, positive) + 1
        rests = rests.reshape(len(rests), len(y), 3, -1)
        is_open = rests.any(axis=3)[:, np.arange(len(y)), signs].all(axis=2)
        if not is_open.any():
            return False
        rest, cell = np.nonzero(is_open)
        rests = rests[rest[:, None], np.arange(len(y)), signs[cell]]
        keys = np.packbits(rests.reshape(len(rests), -1), axis=1)
        rests = rests[np.unique(keys.view(f"V{keys.shape[1]}"), return_index=True)[1]]
    return True


def check_refutation(machine, X, y, refutation):
    """Each conflict is one, and a plain backtracking search finds no hidden signs that avoid them all."""
    views, table, clauses = units(machine, X), outputs_with_zeros(machine), []
    for unit, patterns, signs in refutation:
        block, positive = views[unit]
        assert not is_separable(block[list(patterns)] * np.array(signs)[:, None], positive)
        flips = (1,) if positive else (1, -1)
        clauses += [(unit, dict(zip(patterns, np.array(signs) * flip, strict=True))) for flip in flips]
    order = refutation.patterns
    ending_at = {pattern: [clause for clause in clauses if max(clause[1]) == pattern] for pattern in order}

    def escapes(chosen):
        if len(chosen) == len(order):
            return True
        pattern = order[len(chosen)]
        for signs in itertools.product(*((-1, 1) if block[pattern].any() else (0,) for block, _ in views)):
            now = chosen | {pattern: signs}
            is_blocked = any(all(now[i][unit] == s for i, s in part.items()) for unit, part in ending_at[pattern])
            if not is_blocked and table[tuple(np.add(signs, 1))] == y[pattern] and escapes(now):
                return True
        return False

    assert not escapes({})


def checked(machine, X, y):
    """Whether the patterns are stored, once brute force has agreed."""
    fit = cp.train(machine, X, y, trainer="exact", certify=True, explain=False)
    assert (fit.outcome, fit.certified) == ("stored" if brute_force(machine, X, y) else "impossible", True)
    if isinstance(fit.certificate, cp.Refutation) and len(fit.conflicting) * machine.hidden <= 20:
        check_refutation(machine, X, y, fit.certificate)
    return fit.outcome == "stored"


@pytest.mark.parametrize("integers", [False, True])
@pytest.mark.parametrize(
    ("machine", "inputs", "patterns"),
    [
        (cp.Committee(3), 6, 11),
        (cp.Committee(3, bias=True), 3, 9),
        (cp.Committee(3, wiring="full"), 2, 6),
        (cp.Committee(4), 8, 6),
        (cp.Committee(5), 7, 5),
        (cp.Committee(2), 6, 5),
        (cp.Parity(2), 5, 12),
        (cp.Parity(2, wiring="full"), 3, 12),
        (cp.Parity(3), 5, 9),
        (cp.Committee(4, threshold=1), 8, 8),
        (cp.DeepCommittee((3, 3)), 9, 8),
        (cp.Committee(3, weights="positive"), 9, 7),
        (cp.Parity(2, weights="positive"), 6, 7),
    ],
    ids=repr,
)
def test_against_brute_force(machine, inputs, patterns, integers):
    outcomes = set()
    for seed in range(7):
        X, y = cp.random_patterns(machine, inputs=inputs, patterns=patterns + seed - 3, seed=seed)
        outcomes.add(checked(machine, np.round(3 * X) if integers else X, y))
    assert len(outcomes) == 2


def random_machine(kind, rng, **options):
    K = int(rng.integers(1, 5))
    if kind == "deep":
        return cp.DeepCommittee([(2, 2), (2, 3), (3, 2)][rng.integers(3)], **options)
    if kind == "threshold":
        return cp.Committee(K, threshold=int(rng.integers(1, K + 1)), **options)
    table = rng.permutation([-1, 1, *rng.choice([-1, 1], 2**K - 2)])
    return cp.BooleanMachine(K, table, **options)


def degenerate_patterns(machine, rng):
    """Small whole numbers, with equal, opposite and parallel patterns, and zeros for some units or for all."""
    inputs = rng.integers(machine.hidden, 2 * machine.hidden + 2) if machine.is_tree else rng.integers(1, 4)
    X = rng.integers(-3, 4, (rng.integers(2, 8), inputs))
    for _ in range(rng.integers(3)):
        block = machine.blocks(inputs)[rng.integers(machine.hidden)] if rng.random() < 0.5 else slice(None)
        X[rng.integers(len(X)), block] = X[rng.integers(len(X)), block] * rng.choice([-2, -1, -1, 0, 1])
    return X, rng.choice([-1, 1], len(X))


@pytest.mark.parametrize("weights", ["real", "positive"])
@pytest.mark.parametrize("kind", ["table", "threshold", "deep"])
def test_any_rule_on_degenerate_patterns(kind, weights):
    stored = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        machine = random_machine(kind, rng, weights=weights, bias=seed % 3 == 0, wiring=("tree", "full")[seed % 2])
        stored += checked(machine, *degenerate_patterns(machine, rng))
    assert 5 < stored < 55


@pytest.mark.parametrize("kind", ["table", "threshold", "deep"])
def test_any_rule_on_binary_weights(kind):
    stored = 0
    for seed in range(25):
        rng = np.random.default_rng(seed)
        machine = random_machine(kind, rng, weights="binary")
        X, y = (it[:3] for it in degenerate_patterns(machine, rng))
        choices = sign_patterns(X.shape[1])
        signs = [np.sign(choices[:, block] @ X[:, block].T) + 1 for block in machine.blocks(X.shape[1])]
        is_possible = (outputs_with_zeros(machine)[tuple(signs)] == y).all(axis=1).any()
        assert (
            cp.train(machine, X, y, trainer="exact", explain=False).outcome
            == ("impossible", "stored")[int(is_possible)]
        )
        stored += is_possible
    assert 2 < stored < 23


@pytest.mark.parametrize(
    ("machine", "inputs", "patterns"),
    [
        (cp.Committee(3), 15, 40),
        (cp.Committee(3, wiring="full", bias=True), 3, 28),
        (cp.Committee(4, threshold=2), 12, 28),
        (cp.Parity(3), 9, 26),
    ],
    ids=repr,
)
def test_a_table_with_one_unit_negated_gives_the_same_verdicts(machine, inputs, patterns):
    table = machine.output(sign_patterns(machine.hidden) * np.append(-1, np.ones(machine.hidden - 1)))
    negated = cp.BooleanMachine(machine.hidden, table, wiring=machine.wiring, bias=machine.bias)
    assert type(negated.channel.rule).__name__ == "TruthTable"
    outcomes = set()
    for seed in range(10):
        X, y = cp.random_patterns(machine, inputs=inputs, patterns=patterns + 2 * seed - 10, seed=seed)
        (outcome,) = {cp.train(it, X, y, trainer="exact", explain=False).outcome for it in (machine, negated)}
        outcomes.add(outcome)
    assert outcomes == {"stored", "impossible"}


@pytest.mark.parametrize(
    "machine",
    [
        *(cp.Committee(4, threshold=r) for r in (None, 1, 2, 3)),
        *map(cp.DeepCommittee, [(3, 3), (2, 3), (3, 2)]),
        *map(cp.Parity, (2, 3)),
    ],
    ids=repr,
)
def test_what_is_known_of_a_rule_follows_from_its_table(machine):
    rule, signs = machine.channel.rule, sign_patterns(machine.hidden)
    plus = (signs > 0) @ 2 ** np.arange(machine.hidden)
    for label in (-1, 1):
        implied = [(~plus & low == low) & (plus & high == high) for low, high in prime_implicants(rule, label)]
        assert np.array_equal(np.any(implied, axis=0), machine.output(signs) == label)
        for other in (-1, 1):
            occurs = np.any((machine.output(signs) == label) & (machine.output(-signs) == other))
            assert allows_opposites(rule, label, other) == occurs


@pytest.mark.parametrize(
    ("machine", "impossible"),
    [
        (cp.Committee(5), [(1, 1), (-1, -1)]),
        (cp.Committee(5, threshold=2), [(-1, -1)]),
        (cp.Parity(2), [(1, -1), (-1, 1)]),
        (cp.Committee(5, bias=True), []),
    ],
    ids=repr,
)
def test_opposite_patterns_contradict_as_the_rule_says(machine, impossible):
    X = np.random.default_rng(0).normal(size=(3, 200))
    X[2] = -X[0]
    for labels in itertools.product((1, -1), repeat=2):
        fit = cp.train(
            machine,
            X,
            [labels[0], 1, labels[1]],
            trainer=lambda _: np.zeros((machine.hidden, 200 + machine.bias)),
            explain=False,
        )
        assert fit.conflicting == ((0, 2) if labels in impossible else ())


def test_the_least_integer_is_not_its_own_negative():
    for row in itertools.product((-128, -3, 0, 5, 90), repeat=3):
        X = np.array([row, row, row], dtype=np.int8) * np.array([[1], [-1], [-1]], dtype=np.int8)
        if -128 in row:
            assert cp.train(cp.Perceptron(), X, [1, 1, 1], explain=False).outcome == "stored"


@pytest.mark.parametrize(
    ("machine", "inputs", "patterns"),
    [
        (cp.Committee(3), 18, 120),
        (cp.Committee(3, wiring="full"), 4, 200),
        (cp.Parity(2), 10, 150),
        (cp.Parity(3), 9, 60),
        (cp.BooleanMachine(3, "01101011"), 12, 80),
        (cp.DeepCommittee((3, 5)), 30, 14),
        (cp.Committee(3, weights="positive", wiring="full"), 5, 100),
    ],
    ids=repr,
)
def test_a_planted_solution_is_never_missed(machine, inputs, patterns):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X, teacher = rng.normal(size=(patterns, inputs)), rng.normal(size=(machine.hidden, inputs))
        teacher = np.abs(teacher) if machine.weights == "positive" else teacher
        y = machine.forward(teacher * machine.mask(inputs), X)
        assert cp.train(machine, X, y, trainer="exact").outcome == "stored"


@pytest.mark.parametrize(("inputs", "load"), [(15, 2.5), (21, 2.7), (21, 3)])
def test_the_default_decides_small_trees_and_never_contradicts_tap(inputs, load):
    machine = cp.Committee(3)
    for seed in range(5):
        X, y = cp.random_patterns(machine, inputs=inputs, load=load, seed=seed)
        outcome = cp.train(machine, X, y).outcome
        assert outcome == cp.train(machine, X[::-1], y[::-1], trainer="exact").outcome != "undecided"
        if outcome == "impossible":
            assert cp.train(machine, X, y, trainer="tap", max_steps=5000).outcome == "undecided"


@pytest.mark.parametrize(
    ("machine", "inputs", "reason"),
    [
        (cp.DeepCommittee((5, 7)), 35, "minimal sets"),
        (cp.Perceptron(weights="positive"), 5001, "5,000 inputs"),
        (cp.Committee(3, weights="positive", margin=0.1), 6, "every unit must be right"),
        (cp.Committee(2, weights="positive", activation="linear"), 6, "no exact method"),
    ],
    ids=repr,
)
def test_what_has_no_exact_method_is_declined(machine, inputs, reason):
    with pytest.raises(cp.NotApplicableError, match=reason):
        cp.train(machine, np.ones((1, inputs)), [1], trainer="exact")
