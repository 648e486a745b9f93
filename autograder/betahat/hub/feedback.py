"""What a student gets back for each attempt. It is worked out afresh, so it is never stale."""

from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from betahat.course.attempts import HandIn, hand_ins
from betahat.course.final_scores import Scorer
from betahat.course.live import LiveCourse
from betahat.course.records import Attempt
from betahat.dates import show_time
from betahat.errors import BetahatError, Refusal
from betahat.files.writing import digest
from betahat.hub.rules import withhold_choices
from betahat.hub.student_api import position, sent
from betahat.nbgrader_io.timestamps import format_timestamp
from betahat.results import StudentResult
from betahat.workflow.feedback import FeedbackWriter

BEING_MARKED = "being marked"


class StudentFeedback:
    """For one student and assignment."""

    def __init__(self, live: LiveCourse, name: str, student: str) -> None:
        self._live, self._name, self._student = live, name, student
        self._course = course = live.current()
        self._sent = sent(course, name, student)
        self._position = position(course, name, student, len(self._sent), datetime.now(UTC))
        self._scorer = Scorer(course, name)
        self._hand_ins = hand_ins(course, name, student)
        self._counting = self._scorer.counting(student, self._hand_ins)
        self._rivals = self._scorer.rivals(student, self._hand_ins)
        # Which attempt is best may turn on a choice, so nothing here may depend on it until then.
        self._undecided = len(self._rivals) > 1 and not self._position.closed

    def listing(self) -> list[dict[str, Any]]:
        return [self._entry(number, attempt) for number, attempt in enumerate(self._sent, start=1)]

    def page(self, receipt: str) -> str:
        attempt = next((a for a in self._sent if a.receipt == receipt), None)
        if attempt is None:
            raise Refusal(HTTPStatus.NOT_FOUND, "You have no attempt with that receipt.")
        result = self._result(attempt)
        if isinstance(result, str):
            raise Refusal(HTTPStatus.FORBIDDEN, f"There is no feedback yet: {result}.")
        return FeedbackWriter(self._course, self._name).page(result)

    def _entry(self, number: int, attempt: Attempt) -> dict[str, Any]:
        result, policy = self._result(attempt), self._position.policy
        remarks = [f"attempt {number}" + (f" of {policy.attempts}" if policy.attempts else "")]
        if self._position.is_late(attempt.at):
            remarks.append("after the due time")
        if isinstance(result, str):
            remarks.append(result)
            version = None
        else:
            version = digest({}, result.model_dump_json(), result.content, policy.show_answers)
        return {
            "assignment": self._name,
            "student": self._student,
            "receipt": attempt.receipt,
            "timestamp": format_timestamp(attempt.at),
            "time": show_time(attempt.at, self._course.settings.timezone),
            "remarks": remarks,
            "being_marked": result == BEING_MARKED,
            "feedback": version,
        }

    def _result(self, attempt: Attempt) -> StudentResult | str:
        """Or why there is none to show."""
        course, name, position = self._course, self._name, self._position
        if not position.shows_feedback:
            if position.feedback == "after_due" and position.due:
                return f"feedback after {show_time(position.due, course.settings.timezone)}"
            return "feedback when your instructor releases it"
        hand_in = self._shown_for(attempt)
        if self._scorer.graded(self._student, hand_in) is None:
            return BEING_MARKED
        result = self._scorer.score(self._student, hand_in)
        if person := course.people([self._student]).get(self._student):
            result.name = person.name
        if result.status == "graded" and not position.closed and course.has_own_data(name):
            try:
                withhold_choices(result, self._live.lesson(name).assignment)
            except BetahatError:  # being edited, so there is no telling what to withhold
                return "feedback is not available just now"
            self._scorer.add_lateness(result)  # or the penalty would give the withheld marks away
        result.flags = []
        result.notes = [*result.notes, *self._which_counts(hand_in)]
        return result

    def _shown_for(self, attempt: Attempt) -> HandIn:
        """Work that reached the instructor another way has no receipt, so it takes the last."""
        counting = self._counting
        elsewhere = counting and not counting.attempt.receipt and not self._undecided
        if counting and elsewhere and attempt == self._sent[-1]:
            return counting
        return next(hand_in for hand_in in self._hand_ins if hand_in.number == attempt.number)

    def _which_counts(self, hand_in: HandIn) -> list[str]:
        if len(self._sent) < 2:
            return []
        if self._undecided:
            return ["Your best attempt counts. You will see which when no more can be handed in."]
        which = "your best attempt" if len(self._rivals) > 1 else "your latest attempt"
        if len(self._rivals) == 1 and self._counting is not self._hand_ins[-1]:
            which = "the attempt that your instructor chose"
        if hand_in is self._counting:
            return [f"This is {which}, and it counts."]
        return [f"This is not {which}, so it does not count."]
