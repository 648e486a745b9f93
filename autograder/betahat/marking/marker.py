"""Judges one student's answers in order, remembering each for those that follow."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from betahat.answers.capture import Reading
from betahat.answers.kinds import Malformed
from betahat.errors import AuthorError
from betahat.marking import changed_data
from betahat.marking.explainer import Explainer
from betahat.marking.judgement import Judgement, same_slip
from betahat.questions.key import Key
from betahat.questions.question import Question


class Marker:
    def __init__(self, key: Key) -> None:
        self._key = key
        self._explainer = Explainer(key)
        self._changes_paid_for: dict[str, str] = {}  # by variable, the question that it cost

    def judge(self, question: Question, reading: Reading) -> Judgement:
        if reading is None:
            return Judgement("unanswered")
        try:
            value = question.kind.read(reading, self._key.right[question.name])
        except Malformed as problem:
            # A wrong shape may still be a named mistake, or follow from an earlier wrong shape.
            explained = (
                None if problem.value is None else self._explainer.explain(question, problem.value)
            )
            return explained or Judgement("malformed", 0, str(problem), problem.value)
        judgement = self._explainer.explain(question, value) or self._explainer.wrong(
            question, value
        )
        if judgement.right_method or not (changed := reading.get("changed")):
            return judgement
        with suppress(AuthorError):  # a formula need not cope with the student's variables
            return (
                self._on_samples_drawn_again(question, judgement, changed)
                or self._on_changed_data(question, value, judgement, changed)
                or changed_data.with_warning(question, judgement, changed)
            )
        return judgement

    def record(self, question: Question, judgement: Judgement) -> None:
        value, verdict = judgement.value, judgement.verdict
        if verdict == "correct":
            self._explainer.workings.record(question, value, frozenset())
        elif value is not None and self._can_be_followed(question, judgement):
            own_slip = frozenset({question.name})
            slips = judgement.follows if verdict == "follow_through" else own_slip
            self._explainer.workings.record(question, value, slips)
        for mistake in question.mistakes:
            if mistake.name == judgement.mistake:
                self._explainer.mistakes_made[id(mistake.origin)] = question.name
        self._changes_paid_for |= dict.fromkeys(judgement.changed, question.name)

    def _on_samples_drawn_again(
        self, question: Question, plain: Judgement, changed: Mapping[str, Reading]
    ) -> Judgement | None:
        """A new sample from the right model is as good as the one in its own answer cell."""
        samples = [q for q in self._key.assignment.automatic if q.name in changed]
        if not samples or plain.verdict != "wrong":
            return None
        other = self._explainer.supposing(self._key)
        for sample in samples:
            if (drawn := self.judge(sample, changed[sample.name])).right_method:
                other.workings.record(sample, drawn.value, drawn.follows)
        return other.explain(question, plain.value)

    def _on_changed_data(
        self, question: Question, value: Any, plain: Judgement, changed: Mapping[str, Reading]
    ) -> Judgement | None:
        """`plain` is the judgement on the data as it was issued."""
        right = self._key.right[question.name]
        vanished = not question.is_plot and question.kind.degenerate(value, right)
        # A tiny p-value still shows its method. A zero or a constant vector does not.
        telling = not vanished or (isinstance(value, float) and value != 0)
        for names, key in changed_data.as_changed(self._key, changed):
            found = self._explainer.supposing(key).explain(question, value) if telling else None
            if names <= self._changes_paid_for.keys():
                if found and found.right_method:
                    return same_slip(question, value, self._changes_paid_for[min(names)])
                if found and plain.verdict == "wrong":
                    return found
            elif found and found.right_method and question.kind.computed:  # a choice fits by luck
                return changed_data.first_change(
                    replace(plain, value=value), names, changed_data.CREDIT
                )
            elif vanished and question.kind.degenerate(key.right[question.name], right):
                return changed_data.first_change(plain, names, 0.0)
        return None

    def _can_be_followed(self, question: Question, judgement: Judgement) -> bool:
        # A known slip can give a p-value of 1e-20, which is tiny but is no rounding dust.
        explained = judgement.verdict in ("mistake", "follow_through")
        if explained and isinstance(judgement.value, float):
            return judgement.value != 0
        return not question.kind.degenerate(judgement.value, self._key.right[question.name])
