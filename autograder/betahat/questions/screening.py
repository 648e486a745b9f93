"""A data set is fit to issue only if the marker can tell every answer apart on it."""

import itertools
from typing import Any

from betahat.questions.key import ALGEBRAICALLY_EQUAL, Key
from betahat.questions.question import Question

MARGIN = 4.0  # tolerances between any two values that must be told apart


def objection(key: Key) -> str | None:
    """Why this data set should be drawn again, or None."""
    for screen in key.assignment.screens:
        if not key.evaluate(screen, f"screen {screen.function.__name__}"):
            return f"{screen.place}: screen {screen.function.__name__} is not met"
    for question in key.assignment.automatic:
        right = key.right[question.name]
        where = f"{question.formulas[0].place}: in question {question.name},"
        if not question.kind.resembles(right, right, question.tolerance):
            return f"{where} the right value is not finite"
        mistaken = [pair for pair in key.mistaken(question) if pair[0].screened]
        for mistake, value in mistaken:
            if near(question, value, right):
                return f"{where} mistake {mistake.name} is too close to the right answer"
        for (first, one), (second, other) in itertools.combinations(mistaken, 2):
            if (
                first is not second
                and near(question, one, other)
                and not equal(question, one, other)
            ):
                return f"{where} mistakes {first.name} and {second.name} are too close together"
    return None


def near(question: Question, one: Any, other: Any) -> bool:
    kind, tolerance = question.kind, question.tolerance
    return kind.resembles(one, other, tolerance, MARGIN) or kind.resembles(
        other, one, tolerance, MARGIN
    )


def equal(question: Question, one: Any, other: Any) -> bool:
    return question.kind.resembles(one, other, question.tolerance, ALGEBRAICALLY_EQUAL)
