"""`verify`: checks an assignment on many draws of its data, before any student meets it."""

from collections import Counter
from dataclasses import dataclass

from betahat.answers.capture import take_reading
from betahat.answers.kinds import Choice, Interval, Number, Vector
from betahat.answers.records import Function, Table
from betahat.authoring.model_answers import check_model_answers, write_practice_files
from betahat.course.issued_data import practice_variant
from betahat.course.lesson import Lesson
from betahat.errors import AuthorError
from betahat.marking.marker import Marker
from betahat.questions.key import Key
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
    mistakes = sum(len(question.mistakes) for question in lesson.assignment.automatic)
    return Verified(draws, min(draws, NOTEBOOK_RUNS), mistakes, warnings)


def _check_mistakes(question: Question, keys: list[Key]) -> list[str]:
    """Each mistake goes through the marker. Plots and custom kinds rest on screening alone."""
    warnings, seen = {}, set()
    plain = type(question.kind) in (Choice, Function, Interval, Number, Table, Vector)
    for key in keys:
        marker, mistaken = Marker(key), key.mistaken(question)
        seen |= {mistake.name for mistake, _ in mistaken}
        for mistake in question.mistakes if plain else []:
            result = key.evaluate(mistake.formulas[0], f"question {question.name}")
            if result is None:
                continue
            made = question.kind.expect(result)
            if isinstance(question.kind, Table):  # a mistake may give only some of the fields
                result = key.right[question.name] | made
            judged = marker.judge(question, take_reading(result, question.kind.recipe()))
            twins = [m.name for m, value in mistaken if equal(question, made, value)]
            if judged.mistake == mistake.name:
                continue
            problem = (
                f"{mistake.formulas[0].place}: mistake {mistake.name} of question "
                f"{question.name} is marked as {judged.mistake or judged.verdict}"
            )
            if judged.mistake not in twins and not key.dataset.real:
                raise AuthorError(f"{problem}.")
            warnings[mistake.name] = f"{problem} on some data."
    never = [m for m in question.mistakes if m.name not in seen]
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
