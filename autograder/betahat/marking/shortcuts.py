"""The two checks that can withdraw credit: for typed numbers, and for library fits."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from betahat.answers.capture import Reading
from betahat.answers.kinds import Malformed
from betahat.answers.tolerance import Tolerance
from betahat.marking.evidence import Replayed
from betahat.marking.marker import Judgement, Marker
from betahat.marking.slips import JudgedTry
from betahat.questions.key import Key
from betahat.questions.question import Question

TYPED = (
    "This answer was typed in rather than computed, in whole or in part, so it does not follow "
    "when the data changes. Write the calculation in terms of your variables and earlier answers."
)
NOT_BY_HAND = (
    "This value comes from a library fit, and the question asks you to work it out by hand. "
    "Use the formula; comparing your result with a library afterwards is fine."
)
_UNMOVED = Tolerance(figures=8)
# Any formula may hold these, whatever the data.
_CONSTANTS = {0, 1, 2, 3, 4, 0.5, 0.05, 0.95, 0.025, 0.975, *(10.0**k for k in range(-16, 7))}


class Shortcuts:
    """Reads the replay on hidden data. Nothing of it reaches a message."""

    def __init__(self, key: Key, hidden_key: Key) -> None:
        self._key = key
        self._hidden_key = hidden_key
        self._marker = Marker(hidden_key)

    def worth_replaying(self, attempt: JudgedTry) -> bool:
        """Plots and simulations are slow, so they are replayed only if they may hold typed data."""
        question = attempt.question
        if _is_slow(question):
            return attempt.trace.reads_files or self._has_typed_numbers(attempt)
        return question.kind.computed

    def holds(self, attempt: JudgedTry) -> bool:
        """Whether the step is right on the hidden data too, or was not tried there."""
        return attempt.hidden is None or self._on_hidden(attempt).verdict == "correct"

    def is_unexplained(self, attempt: JudgedTry) -> bool:
        """Code that is right for the sign of the student's own t is a named mistake there."""
        if attempt.hidden is None or not attempt.question.must_move:
            return False
        found = self._on_hidden(attempt)
        named = [attempt.judgement.mistake, *(m.name for m in attempt.question.mistakes)]
        return not (found.verdict == "correct" or (found.mistake and found.mistake in named))

    def is_typed(self, attempt: JudgedTry) -> bool:
        question, judgement, trace = attempt.question, attempt.judgement, attempt.trace
        if not question.must_move or judgement.value is None:
            return False
        if not self._key.moves(question, self._hidden_key):  # it comes from a file that all share
            return not trace.reads_data and self._holds_its_answer(attempt)
        if judgement.sub_verdict == "same_slip" or not self.is_unexplained(attempt):
            return False
        if self._alike(question, (attempt.hidden or Replayed()).reading, attempt.own):
            is_a_number = set(trace.numbers) - _CONSTANTS and not trace.examples
            return attempt.is_right_as_it_stands or bool(is_a_number)
        return judgement.right_method and self._has_typed_numbers(attempt)

    def is_from_library(self, attempt: JudgedTry) -> bool:
        hidden = attempt.hidden or Replayed()
        strictly = replace(attempt.question, tolerance=_UNMOVED)
        alike = self._alike(strictly, hidden.shifted, hidden.reading)
        if alike is None and hidden.shifted and "calls" not in hidden.shifted:
            return self._read(strictly, hidden.reading) is not None  # the shift made it NaN
        return alike is False

    def _has_typed_numbers(self, attempt: JudgedTry) -> bool:
        """Numbers that the hidden data does not share, as it does n, t* and the story's values."""
        numbers = [number for number in attempt.trace.numbers if number not in _CONSTANTS]
        if len(numbers) >= len(self._key.dataset.data):
            return True
        # A short number may be the size of a figure, or the slip that an answer follows from.
        short = attempt.is_right_as_it_stands and not _is_slow(attempt.question)
        return any(
            (short or _figures(number) >= 3) and not self._is_shared(number) for number in numbers
        )

    def _holds_its_answer(self, attempt: JudgedTry) -> bool:
        name, value = attempt.question.name, attempt.judgement.value
        if not isinstance(value, float) or _figures(value) < 2 or self._is_shared(abs(value), name):
            return False
        return not attempt.question.formulas[0].parameters and any(
            Tolerance().accepts(number, abs(value)) for number in attempt.trace.numbers
        )

    def _is_shared(self, number: float, besides: str = "") -> bool:
        shared = shared_numbers(self._key, self._hidden_key)
        return any(Tolerance().accepts(number, abs(shared[n])) for n in shared if n != besides)

    def _on_hidden(self, attempt: JudgedTry) -> Judgement:
        return self._marker.judge(attempt.question, (attempt.hidden or Replayed()).reading)

    def _alike(self, question: Question, one: Reading, other: Reading) -> bool | None:
        """None where a reading is missing."""
        first, second = self._read(question, one), self._read(question, other)
        if first is None or second is None:
            return None
        return question.kind.alike(first, second, question.tolerance)

    def _read(self, question: Question, reading: Reading) -> Any:
        if reading is None:
            return None
        try:
            return question.kind.read(reading, self._key.right[question.name])
        except Malformed as problem:
            return problem.value


def shared_numbers(key: Key, hidden_key: Key) -> dict[str, float]:
    """What a student may fairly type, as it is the same for the hidden data: n, t* and so on."""
    own, hidden = key.quantities, hidden_key.quantities
    numbers = (name for name in own if isinstance(own[name], int | float | np.number))
    return {name: float(own[name]) for name in numbers if own[name] == hidden.get(name)}


def withdrawn(judgement: Judgement, **why: Any) -> Judgement:
    return replace(
        judgement, credit=0.0, mistake=None, follows=frozenset(), sub_verdict=None, **why
    )


def _is_slow(question: Question) -> bool:
    """Whether its code draws or simulates."""
    return question.is_plot or bool(question.kind.recipe().get("sample"))


def _figures(number: float) -> int:
    return len(Decimal(f"{number:.12g}").normalize().as_tuple().digits)
