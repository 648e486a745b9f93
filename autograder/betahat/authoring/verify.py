"""`verify`: checks an assignment on many draws of its data, before any student meets it."""

from collections import Counter
from dataclasses import dataclass

from betahat.answers.kinds import Choice, Interval, Number, Vector
from betahat.answers.matching import match
from betahat.answers.tables import Function, Table
from betahat.authoring.model_answers import check_model_answers, write_practice_files
from betahat.course.issued_data import practice_variant
from betahat.course.lesson import Lesson
from betahat.errors import AuthorError
from betahat.questions.key import Key
from betahat.questions.quantity import Mistake
from betahat.questions.question import Question
from betahat.questions.screening import equal

NOTEBOOK_RUNS = 3
# How far the commonest option's share may exceed an even share: by design, and by chance.
LOPSIDED = 0.1
STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Verified:
    draws: int
    notebook_runs: int
    mistakes: int
    warnings: list[str]


def verify(lesson: Lesson, draws: int) -> Verified:
    write_practice_files(lesson)
    variants = [practice_variant(lesson, number) for number in range(draws)]
    keys = [Key(lesson.assignment, variant.own) for variant in variants]
    for key in keys:
        key.require_routes_agree()
    warnings = []
    for question in lesson.assignment.automatic:
        warnings += _check_mistakes(question, keys)
        if isinstance(question.kind, Choice):
            warnings += _check_guessing(question, len(question.kind.options), keys)
    check_model_answers(lesson, variants[:NOTEBOOK_RUNS])
    mistakes = sum(
        m.screened for question in lesson.assignment.automatic for m in question.mistakes
    )
    return Verified(draws, min(draws, NOTEBOOK_RUNS), mistakes, warnings)


def _check_mistakes(question: Question, keys: list[Key]) -> list[str]:
    """Each mistake goes through the matching rule. Plots and custom kinds rest on screening."""
    warnings, seen = {}, set[Mistake]()
    kind = question.kind
    plain = type(kind) in (Choice, Function, Interval, Number, Table, Vector)
    for key in keys:
        mistaken, right = key.mistaken(question, screened=True), key.right[question.name]
        values = [value for _, value in mistaken]
        first_ways = dict(reversed(mistaken))
        seen |= first_ways.keys()
        for mistake, made in first_ways.items() if plain else ():
            # A mistake may give only some of a table's fields.
            given = right | made if isinstance(kind, Table) else made
            found = match(kind, question.tolerance, given, [right], values)
            named, value = mistaken[found.index] if found.outcome == "mistake" else (None, None)
            if named and named.origin is mistake.origin:
                continue
            problem = (
                f"{mistake.formulas[0].place}: mistake {mistake.name} of question "
                f"{question.name} is marked as {named.name if named else found.outcome}"
            )
            if not (key.dataset.real or (named and equal(question, made, value))):
                raise AuthorError(f"{problem}.")
            warnings[mistake.name] = f"{problem} on some data."
    never = [m for m in question.mistakes if m not in seen and m.spoils in (None, question.name)]
    return [
        *warnings.values(),
        *(f"{m.formulas[0].place}: mistake {m.name} returned None on every draw." for m in never),
    ]


def _check_guessing(question: Question, options: int, keys: list[Key]) -> list[str]:
    option, count = Counter(key.right[question.name] for key in keys).most_common(1)[0]
    even = 1 / options
    chance = STANDARD_ERRORS * (even * (1 - even) / len(keys)) ** 0.5
    if count / len(keys) <= even + LOPSIDED + chance:
        return []
    problem = (
        f"{question.formulas[0].place}: question {question.name} can be guessed, because "
        f"{option!r} is right in {count} of {len(keys)} draws."
    )
    if keys[0].dataset.real:
        return [problem]
    raise AuthorError(f"{problem} Draw the data so that the options come up equally often.")
