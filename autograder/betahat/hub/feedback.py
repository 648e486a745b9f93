"""What a student gets back for each attempt. It is worked out afresh, so it is never stale."""

from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from betahat.course.deadlines import show_moment
from betahat.course.final_scores import OwnStanding
from betahat.errors import BetahatError, Refusal
from betahat.files.writing import digest
from betahat.hub.attempt_store import Attempt, AttemptStore
from betahat.hub.live_course import LiveCourse
from betahat.hub.rules import withhold_choices
from betahat.hub.student_api import position
from betahat.nbgrader_io.timestamps import format_timestamp
from betahat.results import StudentResult
from betahat.workflow.feedback import FeedbackWriter

BEING_MARKED = "being marked"


@dataclass(frozen=True)
class _Marks:
    result: StudentResult
    content: str
    is_as_sent: bool  # False once the instructor has graded it again, or mended its files


class StudentFeedback:
    """For one student and assignment."""

    def __init__(self, live: LiveCourse, ledger: AttemptStore, name: str, student: str) -> None:
        self._live, self._ledger, self._name, self._student = live, ledger, name, student
        self._course = course = live.current()
        self._history = ledger.history(name, student)
        self._standing = OwnStanding(course, name, student)
        self._position = position(course, name, self._history, self._standing, datetime.now(UTC))
        self._settled = self._history.attempts[: self._history.settled]
        # Which attempt is best may turn on a choice, so nothing here may depend on it until then.
        self._undecided = self._position.policy.counts == "best" and not self._position.closed

    def listing(self) -> list[dict[str, Any]]:
        return [self._entry(attempt) for attempt in self._history.attempts]

    def page(self, receipt: str) -> str:
        attempt = next((a for a in self._history.attempts if a.receipt == receipt), None)
        if attempt is None:
            raise Refusal(HTTPStatus.NOT_FOUND, "You have no attempt with that receipt.")
        marks = self._marks(attempt)
        if isinstance(marks, str):
            raise Refusal(HTTPStatus.FORBIDDEN, f"There is no feedback yet: {marks}.")
        notebooks = self._ledger.notebooks(receipt) if marks.is_as_sent else None
        return FeedbackWriter(self._course, self._name).page(marks.result, notebooks)

    def _entry(self, attempt: Attempt) -> dict[str, Any]:
        marks, policy = self._marks(attempt), self._position.policy
        number = self._history.attempts.index(attempt) + 1
        remarks = [f"attempt {number}" + (f" of {policy.attempts}" if policy.attempts else "")]
        if self._position.is_late(attempt.at):
            remarks.append("after the due time")
        if isinstance(marks, str):
            remarks.append(marks)
            version = None
        else:
            version = digest({}, marks.result.model_dump_json(), marks.content, policy.show_answers)
        return {
            "assignment": self._name,
            "student": self._student,
            "receipt": attempt.receipt,
            "timestamp": format_timestamp(attempt.at),
            "remarks": remarks,
            "being_marked": marks == BEING_MARKED,
            "feedback": version,
        }

    def _marks(self, attempt: Attempt) -> _Marks | str:
        """Or why there are none to show."""
        course, name, position = self._course, self._name, self._position
        if not position.shows_feedback:
            if position.feedback == "after_due" and position.due:
                return f"feedback after {show_moment(position.due, course.settings.timezone)}"
            return "feedback when your instructor releases it"
        graded = sent = self._ledger.marked.get(name, attempt.receipt)
        if sent is None or attempt not in self._settled:
            return BEING_MARKED
        counts = not self._undecided and attempt.receipt == self._history.counting
        if counts and self._settled == self._history.attempts:
            graded = course.store.graded.get(name, self._student)
        graded = graded or sent
        result = graded.result.model_copy(deep=True)
        if person := course.people([self._student]).get(self._student):
            result.name = person.name
        if result.status == "graded":
            if counts or (self._undecided and attempt == self._settled[-1]):
                self._standing.add_manual_work(result)
            if not position.closed and course.has_own_data(name):
                try:
                    withhold_choices(result, self._live.lesson(name).assignment)
                except BetahatError:  # being edited, so there is no telling what to withhold
                    return "feedback is not available just now"
            self._standing.add_lateness(
                result, attempt.at if graded is sent else graded.first_submitted_at
            )
        result.flags = []
        result.notes += self._which_counts(counts)
        same_marks = graded.mark_fingerprint == sent.mark_fingerprint
        return _Marks(
            result, graded.content, same_marks and graded.run_fingerprint == sent.run_fingerprint
        )

    def _which_counts(self, counts: bool) -> list[str]:
        if len(self._settled) < 2:
            return []
        if self._undecided:
            return ["Your best attempt counts. You will see which when no more can be handed in."]
        which = f"your {self._position.policy.counts} attempt"
        return [
            f"This is {which}, and it counts."
            if counts
            else f"This is not {which}, so it does not count."
        ]
