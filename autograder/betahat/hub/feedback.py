"""What a student gets back for each attempt. It is worked out afresh, so it is never stale."""

from dataclasses import dataclass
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


@dataclass(frozen=True)
class Receipt:
    """An attempt, as far as the student who sent it may see it."""

    number: int  # among those sent on the Hub
    attempt: Attempt
    late: bool
    counts: bool
    result: StudentResult | None
    why_no_result: str


class StudentFeedback:
    """For one student and assignment."""

    def __init__(self, live: LiveCourse, name: str, student: str) -> None:
        self._live, self._name, self._student = live, name, student
        self._course = course = live.current()
        self._sent = sent(course, name, student)
        self.position = position(course, name, student, len(self._sent), datetime.now(UTC))
        self._scorer = Scorer(course, name)
        self._hand_ins = hand_ins(course, name, student)
        self._counting = self._scorer.counting(student, self._hand_ins)
        self._rivals = self._scorer.rivals(student, self._hand_ins)
        # Which attempt is best may turn on a choice, so nothing here may depend on it until then.
        self.undecided = len(self._rivals) > 1 and not (
            self.position.closed
            and self.position.shows_feedback
            and all(self._scorer.graded(student, rival) for rival in self._rivals)
        )

    @property
    def has_other_work(self) -> bool:
        """Whether some work reached the instructor another way."""
        return any(not hand_in.attempt.receipt for hand_in in self._hand_ins)

    def receipts(self) -> list[Receipt]:
        receipts = []
        for number, attempt in enumerate(self._sent, start=1):
            found = self._result(attempt)
            result, why = (None, found) if isinstance(found, str) else (found, "")
            counts = not self.undecided and self._shown_for(attempt) is self._counting
            late = self.position.is_late(attempt.at)
            receipts.append(Receipt(number, attempt, late, counts, result, why))
        return receipts

    def listing(self) -> list[dict[str, Any]]:
        return [self._entry(receipt) for receipt in self.receipts()]

    def page(self, receipt: str) -> str:
        attempt = next((a for a in self._sent if a.receipt == receipt), None)
        if attempt is None:
            raise Refusal(HTTPStatus.NOT_FOUND, "You have no attempt with that receipt.")
        result = self._result(attempt)
        if isinstance(result, str):
            raise Refusal(HTTPStatus.FORBIDDEN, f"There is no feedback yet: {result}.")
        return FeedbackWriter(self._course, self._name).page(result)

    def _entry(self, receipt: Receipt) -> dict[str, Any]:
        attempt, result, policy = receipt.attempt, receipt.result, self.position.policy
        remarks = [
            f"attempt {receipt.number}" + (f" of {policy.attempts}" if policy.attempts else "")
        ]
        if receipt.late:
            remarks.append("after the due time")
        if result is None:
            remarks.append(receipt.why_no_result)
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
            "being_marked": receipt.why_no_result == BEING_MARKED,
            "feedback": version,
        }

    def _result(self, attempt: Attempt) -> StudentResult | str:
        """Or why there is none to show."""
        course, name, position = self._course, self._name, self.position
        zone = course.settings.timezone
        if not position.shows_feedback:
            return f"feedback {position.when_feedback_shows(zone)}"
        hand_in = self._shown_for(attempt)
        if self._scorer.graded(self._student, hand_in) is None:
            return BEING_MARKED
        result = self._scorer.score(self._student, hand_in)
        if person := course.people([self._student]).get(self._student):
            result.name = person.name
        if result.status == "graded" and not position.closed and course.has_own_data(name):
            try:
                assignment = self._live.lesson(name).assignment
            except BetahatError:  # being edited, so there is no telling what to withhold
                return "feedback is not available just now"
            withhold_choices(result, assignment, position.when_choices_show(zone))
            self._scorer.add_lateness(result)  # or the penalty would give the withheld marks away
        result.flags = []
        result.notes = [*result.notes, *self._which_counts(hand_in)]
        return result

    def _shown_for(self, attempt: Attempt) -> HandIn:
        """Work that reached the instructor another way has no receipt, so it takes the last."""
        counting = self._counting
        elsewhere = counting and not counting.attempt.receipt and not self.undecided
        if counting and elsewhere and attempt == self._sent[-1]:
            return counting
        return next(hand_in for hand_in in self._hand_ins if hand_in.number == attempt.number)

    def _which_counts(self, hand_in: HandIn) -> list[str]:
        if len(self._sent) < 2:
            return []
        if self.undecided:
            return ["Your best attempt counts. You will see which when no more can be handed in."]
        which = "your best attempt" if len(self._rivals) > 1 else "your latest attempt"
        if len(self._rivals) == 1 and self._counting is not self._hand_ins[-1]:
            which = "the attempt that your instructor chose"
        if hand_in is self._counting:
            return [f"This is {which}, and it counts."]
        return [f"This is not {which}, so it does not count."]
