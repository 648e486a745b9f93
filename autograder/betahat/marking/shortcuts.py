"""The two checks that can withdraw credit: for typed numbers, and for library fits."""

from dataclasses import replace
from typing import Any

from betahat.answers.capture import Reading
from betahat.answers.kinds import Malformed
from betahat.marking.evidence import Attempt
from betahat.marking.marker import Judgement, Marker
from betahat.questions.key import Key
from betahat.questions.question import Question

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

    def review(self, question: Question, attempt: Attempt, judgement: Judgement) -> Judgement:
        if judgement.value is None:
            return judgement
        if self._is_typed(question, attempt, judgement):
            self.typed[question.name] = judgement
            if judgement.credit:
                return _withdrawn(judgement, verdict="typed", message=TYPED)
        elif question.by_hand and judgement.credit:
            shifted = self._read(question, attempt.shifted)
            if shifted is not None and not _alike(question, shifted, judgement.value):
                return _withdrawn(judgement, verdict="not_by_hand", message=NOT_BY_HAND)
        return judgement

    def _is_typed(self, question: Question, attempt: Attempt, judgement: Judgement) -> bool:
        holds_on_hidden_data = False
        # After a typed answer the hidden run was nudged, so it is no longer the student's work.
        if not self.typed:
            on_hidden = self._hidden_marker.judge(question, attempt.hidden)
            self._hidden_marker.record(question, on_hidden)
            holds_on_hidden_data = on_hidden.verdict in ("correct", "follow_through", "mistake")
        if holds_on_hidden_data or not self._key.moves(question, self._hidden_key):
            return False
        hidden = self._read(question, attempt.hidden)
        if hidden is not None and _alike(question, hidden, judgement.value):
            return True
        if judgement.credit and (hidden is None or not self.typed):
            self.unconfirmed.append(question.name)
        return False

    def _read(self, question: Question, reading: Reading) -> Any:
        if reading is None:
            return None
        try:
            return question.kind.read(reading, self._key.right[question.name])
        except Malformed as problem:
            return problem.value


def _alike(question: Question, one: Any, other: Any) -> bool:
    return question.kind.alike(one, other, question.tolerance)


def _withdrawn(judgement: Judgement, **why: Any) -> Judgement:
    return replace(judgement, credit=0.0, mistake=None, follows=frozenset(), **why)
