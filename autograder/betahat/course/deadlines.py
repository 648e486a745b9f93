"""Due times and lateness. A day is a day on the course's clocks, however long it really was."""

import math
import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from dateutil import parser, tz

from betahat.course.records import Extension
from betahat.errors import BetahatError
from betahat.nbgrader_io.timestamps import parse_timestamp

EXAMPLE = "2027-03-14 23:59"
_DAY_OR_MONTH_FIRST = re.compile(r"\s*(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}\b")
_HAS_ZONE = re.compile(
    r":\d\d(?:\.\d+)?\s*(?:[AaPp][Mm]\s*)?(?:Z|[+-]\d{2}:?\d{0,2}|[A-Z]{3,5}\S*|\w+/[\w/+-]+)$"
)


def parse_moment(text: str, zone: ZoneInfo) -> datetime:
    """What an instructor types. It is in the course's zone unless it names one."""
    text = text.strip()
    numbers = _DAY_OR_MONTH_FIRST.match(text)
    if numbers and int(numbers[1]) != int(numbers[2]) and max(map(int, numbers.groups())) <= 12:
        raise BetahatError(
            f"{text!r} could have the day or the month first. Write it as {EXAMPLE}."
        )
    if _HAS_ZONE.search(text):
        return parse_timestamp(text)
    try:
        # Two defaults show what was left out: dateutil would fill it in silently.
        one = parser.parse(text, default=datetime(2000, 1, 1, 0))
        other = parser.parse(text, default=datetime(2004, 3, 3, 1))
        if one.date() != other.date():
            raise ValueError(text)
    except (ValueError, OverflowError) as error:
        raise BetahatError(f"{text!r} is not a date and time such as {EXAMPLE}.") from error
    if one.hour != other.hour:
        one = one.replace(hour=23, minute=59, second=59)  # "due on the 14th" includes that day
    local = one if one.tzinfo else one.replace(tzinfo=zone)
    if not tz.datetime_exists(local) or tz.datetime_ambiguous(local):
        raise BetahatError(
            f"The clocks change in {zone} at {text}, so it comes twice or not at all. Choose "
            "another time, or add an offset such as +01:00."
        )
    return local.astimezone(UTC)


def show_moment(moment: datetime, zone: ZoneInfo) -> str:
    return f"{moment.astimezone(zone):%a %Y-%m-%d %H:%M %Z}"


def extended(due: datetime, extension: Extension | None, zone: ZoneInfo) -> datetime:
    """An extension never brings a due time forward, even if the class's has moved past it."""
    if extension is None:
        return due
    return max(due, extension.until or _days_after(due, extension.days, zone))


def days_late(submitted: datetime, due: datetime, grace: timedelta, zone: ZoneInfo) -> int:
    """Days begun since the due time. Within the grace period there are none."""
    if submitted <= due + grace:
        return 0
    days = max(1, math.ceil((submitted - due) / timedelta(days=1)) - 1)
    while submitted > _days_after(due, days, zone):
        days += 1
    return days


def _days_after(moment: datetime, days: float, zone: ZoneInfo) -> datetime:
    # Adding to a time in a named zone moves the clock's face, not the elapsed hours.
    return (moment.astimezone(zone) + timedelta(days=days)).astimezone(UTC)
