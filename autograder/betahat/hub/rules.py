"""When a student may hand in again, and how much of their marks they may see."""

from dataclasses import dataclass
from datetime import datetime, tzinfo

from betahat.answers.kinds import Choice
from betahat.course.deadlines import is_late
from betahat.course.settings import FeedbackTime, Policy
from betahat.dates import show_time
from betahat.questions.assignment import Assignment
from betahat.reports.wording import counted
from betahat.results import StudentResult

MARKED_LATER = "Marks that turn on a choice are held back while you can still hand in again."


@dataclass(frozen=True)
class Position:
    """Where one student stands with one assignment, at one moment."""

    policy: Policy
    feedback: FeedbackTime
    attempts_made: int
    due: datetime | None  # their own, with any extension
    extended: bool
    released_to_them: bool
    now: datetime

    @property
    def shows_feedback(self) -> bool:
        after_due = self.feedback == "after_due" and self._past_due
        return self.feedback == "at_once" or after_due or self._released

    @property
    def closed(self) -> str:
        """Why no further attempt is taken, or "". Only then may choices be shown as marked."""
        allowed = self.policy.attempts
        if allowed and self.attempts_made >= allowed:
            return f"You have no attempts left: this assignment allows {allowed}."
        if self.feedback == "at_once":  # here an early release must not cut anybody's time short
            returned = self._released and (self.due is None or self._past_due)
        else:
            returned = self.shows_feedback
        if returned and self.attempts_made:
            return "Your marks have been returned, so no further attempt is taken."
        return ""

    @property
    def attempts_words(self) -> str:
        allowed = self.policy.attempts
        if self.closed:
            return "No attempts left"
        if allowed is None:
            return "No limit on attempts"
        return f"{allowed - self.attempts_made} of {counted(allowed, 'attempt')} left"

    def due_words(self, zone: tzinfo) -> str:
        if self.due is None:
            return "No due time"
        return f"Due {show_time(self.due, zone)}" + ", with your extension" * self.extended

    def when_feedback_shows(self, zone: tzinfo) -> str:
        if self.feedback == "after_due" and self.due:
            return f"after {show_time(self.due, zone)}"
        return "when your instructor releases it"

    def when_choices_show(self, zone: tzinfo) -> str:
        """The ways in which an assignment that is still open will come to be `closed`."""
        ways = []
        if allowed := self.policy.attempts:
            ways.append(f"once you have used your {counted(allowed, 'attempt')}")
        after = f"after {show_time(self.due, zone)}" if self.due and not self._past_due else ""
        if self.released_to_them or self.policy.feedback_released:
            ways.append(after)
        else:
            ways.append(f"when your instructor releases the marks {after}".strip())
        return f"They will show {', or '.join(ways)}."

    def is_late(self, moment: datetime) -> bool:
        return is_late(moment, self.due, self.policy)

    @property
    def _past_due(self) -> bool:
        return self.is_late(self.now)

    @property
    def _released(self) -> bool:
        still_working = self.extended and not self._past_due
        return self.released_to_them or (self.policy.feedback_released and not still_working)


def telling_questions(assignment: Assignment) -> set[str]:
    """Choices, and the questions whose verdict could give away whether a choice was right."""
    telling: set[str] = set()
    slips: set[int] = set()
    for question in assignment.questions.values():
        formulas = [*question.formulas, *(f for m in question.mistakes for f in m.formulas)]
        origins = {id(mistake.origin) for mistake in question.mistakes}
        builds_on = any(name in telling for formula in formulas for name in formula.parameters)
        if isinstance(question.kind, Choice) or builds_on or origins & slips:
            telling.add(question.name)
            slips |= origins
    return telling


def withhold_choices(result: StudentResult, assignment: Assignment, when: str) -> None:
    """In place. A question that the assignment no longer has might have been a choice too."""
    telling = telling_questions(assignment)
    for question in result.questions:
        known = assignment.questions.get(question.name)
        if known and question.name not in telling:
            continue
        question.expected, question.comment, question.lapsed = None, "", False
        # That an answer is none of the options says nothing about which of them is right.
        no_option = question.verdict == "malformed" and known and isinstance(known.kind, Choice)
        if not no_option and question.verdict not in ("unanswered", "void"):
            question.verdict, question.message = "manual", f"{MARKED_LATER} {when}"
            question.sub_verdict = "withheld"
            question.score = question.auto_score = question.mistake = None
            question.follows = []
