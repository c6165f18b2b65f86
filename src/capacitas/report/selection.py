"""Which of a survey's results a short table or a figure shows."""

import math
from collections.abc import Iterable

from capacitas.theory.method import Standing
from capacitas.theory.registry import method_named
from capacitas.theory.results import Capacity, Survey


def possible(survey: Survey) -> list[Capacity]:
    """The bounds, and the predictions that can be the capacity. All stay if they were named."""
    kept = [it for it in survey.results if not (it.is_impossible or _is_superseded(it))]
    return list(survey.results) if survey._shows_all else kept


def _is_superseded(result: Capacity) -> bool:
    """A formula that is not the capacity, or a ceiling's that has lost its proof."""
    method = method_named(result.method)
    return method.is_superseded or (method.standing == Standing.UPPER_BOUND and not result.standing.is_proved)


def shown(survey: Survey) -> list[Capacity]:
    """The same, but an exact value stands alone, since the others can only repeat it or say less."""
    exact = [it for it in survey.results if it.standing == Standing.EXACT]
    return exact[:1] if exact and not survey._shows_all else possible(survey)


def drawn(entries: Iterable[Survey | Capacity]) -> list[Capacity]:
    """What is `possible`, so that a line runs on to an exact value, but of no method that is `shown` nowhere."""
    listed = list(entries)
    methods = {it.method for entry in listed if isinstance(entry, Survey) for it in shown(entry)}
    return [
        result
        for entry in listed
        for result in ([it for it in possible(entry) if it.method in methods] if isinstance(entry, Survey) else [entry])
    ]


def agreeing(survey: Survey, exact: Capacity) -> list[Capacity]:
    """The results that are not `shown` because they repeat this one."""
    return [
        it
        for it in survey.results
        if it not in shown(survey)
        and exact.standing == Standing.EXACT
        and it.standing != Standing.ASYMPTOTIC
        and math.isclose(it.per_weight, exact.per_weight, abs_tol=it.error + exact.error)
    ]
