"""A data set is fit to issue only if the marker can tell every answer apart on it."""

import itertools
from typing import Any

from betahat.questions.key import ALGEBRAICALLY_EQUAL, Key
from betahat.questions.question import Question

MARGIN = 4.0  # tolerances between any two values that must be told apart
HINT_MARGIN = 0.05  # between two mistakes that earn the same, where only the hint is at stake


def objection(key: Key) -> str | None:
    """Why this data set should be drawn again, or None."""
    for screen in key.assignment.screens:
        if not key.evaluate(screen, f"screen {screen.function.__name__}"):
            return f"{screen.place}: screen {screen.function.__name__} is not met"
    mistaken = []
    for question in key.assignment.automatic:
        right = key.right[question.name]
        if not question.kind.resembles(right, right, question.tolerance):
            return f"{_where(question)} the right value is not finite"
        if question.kind.recipe().get("random"):
            continue  # it is marked on the student's own draws, which no choice of data controls
        values = key.mistaken(question, screened=True)
        mistaken.append((question, values))
        for mistake, value in values:
            if near(question, value, right):
                return f"{_where(question)} mistake {mistake.name} is too close to the right answer"
    # The pairs come last, because they are many and seldom fail.
    for question, values in mistaken:
        for (first, one), (second, other) in itertools.combinations(values, 2):
            margin = HINT_MARGIN if first.credit == second.credit else MARGIN
            too_close = first is not second and near(question, one, other, margin)
            if too_close and not equal(question, one, other):
                pair = f"{first.name} and {second.name}"
                return f"{_where(question)} mistakes {pair} are too close together"
    return None


def _where(question: Question) -> str:
    return f"{question.formulas[0].place}: in question {question.name},"


def near(question: Question, one: Any, other: Any, margin: float = MARGIN) -> bool:
    kind, tolerance = question.kind, question.tolerance
    return kind.resembles(one, other, tolerance, margin) or kind.resembles(
        other, one, tolerance, margin
    )


def equal(question: Question, one: Any, other: Any) -> bool:
    return question.kind.resembles(one, other, question.tolerance, ALGEBRAICALLY_EQUAL)
