"""The two checks that can withdraw credit: for typed numbers, and for library fits."""

from dataclasses import replace
from typing import Any

from betahat.answers.capture import Reading
from betahat.answers.kinds import Malformed
from betahat.answers.tolerance import Tolerance
from betahat.marking.evidence import Observation
from betahat.marking.judgement import Judgement
from betahat.marking.marker import Marker
from betahat.questions.key import Key
from betahat.questions.question import Question

UNMOVED = Tolerance(figures=6)
TYPED = (
    "This answer stays the same when the data changes, so it was typed in rather than computed. "
    "Write the calculation in terms of `x`, `y` and your earlier answers."
)
NOT_BY_HAND = (
    "This value comes from a library fit, and the question asks you to work it out by hand. "
    "Use the formula; comparing your result with a library afterwards is fine."
)


class Shortcuts:
    """Follows one student's answers through the hidden run. Nothing of it reaches a message."""

    def __init__(self, key: Key, hidden_key: Key) -> None:
        self._key = key
        self._hidden_key = hidden_key
        self._hidden_marker = Marker(hidden_key)
        self.typed: dict[str, Judgement] = {}  # as judged before any credit was withdrawn
        self.unconfirmed: list[str] = []
        self._stood_still_by_luck = False  # it was nudged all the same, which upsets what follows

    def review(self, question: Question, attempt: Observation, judgement: Judgement) -> Judgement:
        if judgement.value is None or attempt.plainly_drawn:
            return judgement
        if self._is_typed(question, attempt, judgement):
            self.typed[question.name] = judgement
            if judgement.credit:
                return _withdrawn(judgement, verdict="typed", message=TYPED)
        elif judgement.credit and self._follows_a_library(question, attempt):
            return _withdrawn(judgement, verdict="not_by_hand", message=NOT_BY_HAND)
        return judgement

    def suspects(self, question: Question, attempt: Observation) -> bool:
        return self._stands_still(question, attempt) or self._follows_a_library(question, attempt)

    def _follows_a_library(self, question: Question, attempt: Observation) -> bool:
        return question.by_hand and self._alike(question, attempt.shifted, attempt.own) is False

    def _stands_still(self, question: Question, attempt: Observation) -> bool:
        # Work that builds on a nudged answer may move by less than the tolerance.
        strictly = replace(question, tolerance=UNMOVED) if self.typed else question
        return bool(self._alike(strictly, attempt.hidden, attempt.own))

    def _alike(self, question: Question, one: Reading, other: Reading) -> bool | None:
        """None where a reading is missing."""
        first, second = self._read(question, one), self._read(question, other)
        if first is None or second is None:
            return None
        return question.kind.alike(first, second, question.tolerance)

    def _is_typed(self, question: Question, attempt: Observation, judgement: Judgement) -> bool:
        holds_on_hidden_data = False
        # After a typed answer the hidden run was nudged, so it is no longer the student's work.
        if not self.typed:
            on_hidden = self._hidden_marker.judge(question, attempt.hidden)
            self._hidden_marker.record(question, on_hidden)
            holds_on_hidden_data = on_hidden.verdict in ("correct", "follow_through", "mistake")
        if not self._key.moves(question, self._hidden_key):
            return False
        stands_still = self._stands_still(question, attempt)
        if holds_on_hidden_data:
            self._stood_still_by_luck |= stands_still
            return False
        if stands_still:
            return True
        nudged = self.typed or self._stood_still_by_luck
        if judgement.right_method and (not nudged or self._read(question, attempt.hidden) is None):
            self.unconfirmed.append(question.name)
        return False

    def _read(self, question: Question, reading: Reading) -> Any:
        if reading is None:
            return None
        try:
            return question.kind.read(reading, self._key.right[question.name])
        except Malformed as problem:
            return problem.value


def _withdrawn(judgement: Judgement, **why: Any) -> Judgement:
    return replace(judgement, credit=0.0, mistake=None, follows=frozenset(), **why)
