"""What an instructor decides: the rules, extensions, overrides, void questions and attempts."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from betahat.course.attempts import hand_ins
from betahat.course.course import Course
from betahat.course.deadlines import class_due, set_class_due
from betahat.course.edits import take_in_folders, take_in_gradebook
from betahat.course.final_scores import final_score
from betahat.course.mirror import mirror
from betahat.course.records import DueTime, Extension, Mark, Offer, Selection, account
from betahat.course.settings import zone_name
from betahat.dates import parse_time
from betahat.errors import BetahatError
from betahat.results import QuestionResult, StudentResult
from betahat.workflow.review import save_mark


def set_rules(course: Course, assignment: str, changes: Mapping[str, Any]) -> None:
    """Change settings of the assignment's `Policy`. None goes back to the default."""
    with course.locked(assignment):
        if changes:
            course.change_settings(changes, assignment)
        mirror(course, assignment)


def set_typed_rules(
    course: Course,
    assignment: str,
    *,
    due: str | None = None,
    opens: str | None = None,
    timezone: str | None = None,
    attempts: int | None = None,
    by: str = "",
    **policy: Any,
) -> None:
    """Change what is not None. Times are text in the course's zone, or "none"; 0 attempts is any.

    Whoever calls this shows the due time afterwards, so one from Formgrader is accepted.
    """
    with course.locked(assignment):
        zone = ZoneInfo(zone_name(timezone)) if timezone else course.settings.timezone
        times = {
            label: None if text.lower() == "none" else parse_time(text, zone, end_of_day=True)
            for label, text in {"due": due, "opens": opens}.items()
            if text
        }
        changes = {label: value for label, value in policy.items() if value is not None}
        changes |= {"opens": times["opens"]} if opens else {}
        changes |= {"attempts": attempts or None} if attempts is not None else {}
        if changes:
            course.change_settings(changes, assignment)
        if timezone:
            course.change_settings({"timezone": zone.key})
        recorded = class_due(course, assignment)
        if due or not recorded.confirmed:
            time = times.get("due", recorded.due)
            set_class_due(course, assignment, DueTime(due=time, by=by or account()))
        mirror(course, assignment)


def offer(course: Course, assignment: str, *, offered: bool = True) -> None:
    """Let students on a Hub fetch and submit it, or stop them. What they handed in is kept."""
    course.store.offers.put(assignment, {"": Offer(offered=offered)})


def set_due(course: Course, assignment: str, due: datetime | None, *, by: str = "") -> None:
    set_class_due(course, assignment, DueTime(due=due, by=by or account()))
    mirror(course, assignment)


def extend(course: Course, assignment: str, student: str, extension: Extension | None) -> None:
    if extension and class_due(course, assignment).due is None:
        raise BetahatError(
            f"{assignment} has no due time to extend. Give it one with "
            f"`betahat set {assignment} --due ...`."
        )
    take_in_gradebook(course, assignment, [student])
    course.store.extensions.add(assignment, student, extension or Extension())
    mirror(course, assignment, [student])


def override(
    course: Course,
    assignment: str,
    student: str,
    name: str,
    score: float | None,
    reason: str = "",
    *,
    by: str = "",
) -> Mark:
    """Mark any answer by hand, with a reason that the student sees. None takes that back.

    It lapses if the student hands in a different answer.
    """
    result = final_score(course, assignment, student)
    question = _graded_question(result, assignment, name)
    return save_mark(course, assignment, result, question, score, reason=reason, by=by)


def void(course: Course, assignment: str, name: str, *, undo: bool = False) -> None:
    """Take a question out of every score and out of the maximum, or put it back."""
    if not course.has_own_data(assignment):
        raise BetahatError(
            f"{assignment} is a plain nbgrader assignment. Give the cell 0 points in its source "
            "notebook, and generate the assignment again."
        )
    from betahat.course.lesson import Lesson

    questions = Lesson(course, assignment).assignment.questions
    if name not in questions:
        raise BetahatError(
            f"{assignment} has no question {name!r}. It has: {', '.join(questions)}."
        )
    with course.locked(assignment):
        course.reload_settings()
        others = [other for other in course.settings.policy(assignment).void if other != name]
        set_rules(course, assignment, {"void": others if undo else [*others, name]})


def choose_attempt(
    course: Course, assignment: str, student: str, number: int | None, *, by: str = ""
) -> None:
    """Make this attempt count, until the student hands in newer work. None goes by the rule."""
    take_in_folders(course, assignment, [student])
    numbers = sorted(hand_in.number for hand_in in hand_ins(course, assignment, student))
    if not numbers:
        raise BetahatError(f"{student} has handed in nothing for {assignment}.")
    if number is not None and number not in numbers:
        known = ", ".join(map(str, numbers))
        raise BetahatError(f"{student} has no attempt {number}. There are: {known}.")
    choice = Selection(attempt=number, known=numbers[-1], by=by or account())
    course.store.selections.add(assignment, student, choice)
    mirror(course, assignment, [student])


def _graded_question(result: StudentResult, assignment: str, name: str) -> QuestionResult:
    if result.status != "graded":
        why = " ".join(result.notes) or f"Nothing is in submitted/{result.id}/{assignment}/."
        raise BetahatError(f"{result.id} has no graded submission. {why}")
    found = [q for q in result.questions if name in (q.name, f"{q.notebook}/{q.name}")]
    if len(found) > 1:
        raise BetahatError(f"Say which: {', '.join(f'{q.notebook}/{q.name}' for q in found)}.")
    if not found:
        names = ", ".join(question.name for question in result.questions)
        raise BetahatError(f"{assignment} has no question {name!r}. It has: {names}.")
    return found[0]
