"""Due times and lateness. A day is a day on the course's clocks, however long it really was."""

import math
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from betahat.course.course import Course
from betahat.course.records import DueTime, Extension
from betahat.course.settings import Policy

FORMGRADER = "Formgrader"  # who made an edit in the gradebook, which does not record that


def class_due(course: Course, assignment: str) -> DueTime:
    """The class's due time. One that was changed in the gradebook is recorded first."""
    log, gradebook = course.store.due_times, course.gradebook
    recorded = log.last(assignment) or DueTime(due=None)
    if gradebook.due_date_and_seen(assignment) == (recorded.due, recorded.due):
        return recorded
    with gradebook.writing():
        recorded = log.last(assignment) or DueTime(due=None)
        there, seen = gradebook.due_date_and_seen(assignment)
        if there not in (seen, recorded.due):
            # Formgrader's dialog takes UTC without saying so, and the course's clocks may differ.
            clear = there is None or not there.astimezone(course.settings.timezone).utcoffset()
            recorded = DueTime(due=there, by=FORMGRADER, confirmed=clear)
            log.add(assignment, "", recorded)
        gradebook.mirror_due_date(assignment, recorded.due)
    return recorded


def set_class_due(course: Course, assignment: str, due: DueTime) -> None:
    with course.gradebook.writing():
        class_due(course, assignment)
        course.store.due_times.add(assignment, "", due)
        course.gradebook.mirror_due_date(assignment, due.due)


def extended(due: datetime, extension: Extension | None, zone: ZoneInfo) -> datetime:
    """An extension never brings a due time forward, even if the class's has moved past it."""
    if extension is None:
        return due
    delayed = _days_after(due, extension.days, zone) + timedelta(seconds=extension.seconds)
    return max(due, extension.until or delayed)


def is_late(moment: datetime, due: datetime | None, policy: Policy) -> bool:
    """Whether this is past the due time and its grace period."""
    return due is not None and moment > due + timedelta(minutes=policy.grace_minutes)


def days_late(submitted: datetime, due: datetime, policy: Policy, zone: ZoneInfo) -> int:
    """Days begun since the due time. Within the grace period there are none."""
    if not is_late(submitted, due, policy):
        return 0
    days = max(1, math.ceil((submitted - due) / timedelta(days=1)) - 1)
    while submitted > _days_after(due, days, zone):
        days += 1
    return days


def _days_after(moment: datetime, days: float, zone: ZoneInfo) -> datetime:
    # Adding to a time in a named zone moves the clock's face, not the elapsed hours.
    return (moment.astimezone(zone) + timedelta(days=days)).astimezone(UTC)
