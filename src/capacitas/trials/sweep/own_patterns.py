"""What a sweep needs of a user's function that draws patterns, beyond what `random_patterns` checks."""

from capacitas.errors import BadInputError
from capacitas.model.patterns import Draw
from capacitas.trials.trial import Point, digest

# So many equal instances in a row are taken to show that all are equal.
_MOST_REPEATS = 20

NO_STORE = (
    "a store cannot hold the trials of your own function: files hold no code, so it could neither draw them again "
    "nor tell them from those of a changed function. Leave out store, and keep the Sweep in Python"
)


def check_randomness(draw: Draw, point: Point) -> None:
    """Refuse a function whose instances would not be independent draws, for which no interval would hold.

    One with a generator of its own would be copied to every worker, and give each the same patterns.
    """
    settings, inputs, patterns = point

    def fingerprint(instance: int) -> str:
        return digest(settings.instance(inputs, patterns, instance, draw))

    first = fingerprint(0)
    if fingerprint(0) != first:
        raise BadInputError(
            f"the ensemble {settings.ensemble} gave two different instances for one seed; it must take all its "
            "randomness from its first argument, rng, and not from np.random or a generator of its own"
        )
    if all(fingerprint(instance) == first for instance in range(1, _MOST_REPEATS)):
        raise BadInputError(
            f"the ensemble {settings.ensemble} gives the same patterns and labels for every seed; draw them with "
            "its first argument, rng, or use train for a single instance"
        )
