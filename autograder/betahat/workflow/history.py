"""What has happened to one student's work: their attempts, and what people decided."""

from dataclasses import dataclass
from datetime import datetime

from betahat.course.attempts import hand_ins
from betahat.course.course import Course
from betahat.course.edits import take_in_folders, take_in_gradebook
from betahat.course.final_scores import Scorer
from betahat.course.records import Attempt, Extension
from betahat.dates import show_time
from betahat.results import StudentResult
from betahat.workflow.review import describe_mark

_SOURCES = {
    "hub": "on the Hub",
    "download": "from a download",
    "exchange": "through the exchange",
    "gradescope": "on Gradescope",
    "folder": "put in submitted/",
}


@dataclass(frozen=True)
class ScoredAttempt:
    attempt: Attempt
    result: StudentResult  # as it would be if it counted
    counts: bool


@dataclass(frozen=True)
class HistoryEvent:
    at: datetime
    text: str


def attempts(course: Course, assignment: str, student: str) -> list[ScoredAttempt]:
    """In the order of handing in."""
    take_in_gradebook(course, assignment, [student])
    take_in_folders(course, assignment, [student])
    scorer, found = Scorer(course, assignment), hand_ins(course, assignment, student)
    counting = scorer.counting(student, found)
    return [ScoredAttempt(h.attempt, scorer.score(student, h), h is counting) for h in found]


def describe_attempt(course: Course, attempt: Attempt) -> str:
    parts = [_SOURCES[attempt.source]]
    if attempt.submitted_at:
        time = show_time(attempt.submitted_at, course.settings.timezone)
        parts.append(f"{time}, by {attempt.time_source}" if attempt.time_source else time)
    else:
        parts.append("no time")
    parts += [f"attachment {attempt.order}"] if attempt.order else []
    parts += ["marked LATE by the LMS"] if attempt.marked_late else []
    parts += ["files changed by hand"] if attempt.mended else []
    return "; ".join(parts)


def history(course: Course, assignment: str, student: str) -> list[HistoryEvent]:
    """Every record that bears on the student's score, oldest first."""
    take_in_gradebook(course, assignment, [student])
    take_in_folders(course, assignment, [student])
    store, zone = course.store, course.settings.timezone
    events, numbers = [], set()
    for attempt in store.attempts.of(assignment, student):
        what = "withdrawn" if attempt.withdrawn else "corrected"
        what = what if attempt.number in numbers else "recorded"
        text = f"Attempt {attempt.number} {what}: {describe_attempt(course, attempt)}"
        events.append(HistoryEvent(attempt.at, text))
        numbers.add(attempt.number)
    for mark in store.marks.of(assignment, student):
        text = f"{mark.question} in attempt {mark.attempt}: {describe_mark(course, mark)}"
        events.append(HistoryEvent(mark.at, text))
    for choice in store.selections.of(assignment, student):
        chosen = f"attempt {choice.attempt}" if choice.attempt else "the assignment's rule"
        events.append(HistoryEvent(choice.at, f"Chosen by {choice.by}: {chosen}"))
    for due in store.due_times.of(assignment):
        time = show_time(due.due, zone) if due.due else "none"
        events.append(HistoryEvent(due.at, f"The class's due time, from {due.by}: {time}"))
    for extension in store.extensions.of(assignment, student):
        text = f"Extension, from {extension.by}: {_describe_extension(course, extension)}"
        events.append(HistoryEvent(extension.at, text))
    return sorted(events, key=lambda event: event.at)


def _describe_extension(course: Course, extension: Extension) -> str:
    if extension.until:
        return f"until {show_time(extension.until, course.settings.timezone)}"
    days = extension.days + extension.seconds / 86400
    return f"{days:.3g} {'day' if days == 1 else 'days'}" if days else "none"
