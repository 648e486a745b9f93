"""Reads the submission times in Moodle's grading worksheet, in its user's language."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import cache
from pathlib import Path
from typing import NamedTuple

from betahat.dates import instant, parse_time
from betahat.errors import BetahatError
from betahat.lms.class_lists import moodle_grade_column
from betahat.lms.people import Person
from betahat.lms.sheets import read_template, rows_by_student
from betahat.lms.tables import Spreadsheet, fold

LANGUAGES = (
    *("en", "de", "es", "fr", "pt", "it", "nl", "ca", "eu", "gl", "sv", "da", "nb", "fi", "is"),
    *("pl", "cs", "sk", "sl", "hr", "sr", "sr_Latn", "hu", "ro", "bg", "ru", "uk", "el", "tr"),
    *("et", "lv", "lt", "id", "ms", "he", "cy", "ga", "af"),
)
_CLOCK = re.compile(r"(?<![\d.:])(\d\d?)[:.h](\d\d)(?::(\d\d))?(?: ?([ap])\.? ?m\b\.?)?(?![.\d])")
_FILLERS = {"de", "d", "del", "à", "às", "den", "kl", "klo", "um", "uhr", "uur", "r", "г", "р"}
_EAST_ASIAN_DATE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_EAST_ASIAN_HALF = {"a": "上午|午前|오전", "p": "下午|午後|오후"}


class _Names(NamedTuple):
    months: dict[str, int]
    weekdays: dict[str, int]


def submission_times(
    worksheet: Path, people: Sequence[Person], zone: tzinfo
) -> tuple[dict[str, datetime], dict[str, str]]:
    """Each student's time, and for those who have none the reason.

    Moodle writes the times in the zone of whoever downloads the worksheet, without naming it.
    """
    sheet = read_template("moodle", worksheet)
    column = _time_column(sheet.table)
    rows, unread = rows_by_student(sheet, people, [person.id for person in people])
    times = {}
    for id, row in rows.items():
        try:
            if not fold(row.cells[column]):
                raise BetahatError("it shows no submission.")
            times[id] = _read_time(row.cells[column], zone)
        except BetahatError as error:
            unread[id] = f"{sheet.table.place(row)}: {error}"
    return times, unread


def _time_column(table: Spreadsheet) -> int:
    """The title is "Last modified (submission)", and in any language begins as the grade's does."""
    titles = [fold(title) for title in table.header]
    if "lastmodifiedsubmission" in titles:
        return titles.index("lastmodifiedsubmission")
    if (grade := moodle_grade_column(table.header)) is not None:
        dated = [
            (index, fold(parts[1]), fold(parts[2]))
            for index, title in enumerate(table.header)
            if (parts := re.fullmatch(r"([^(（]+)[(（](.+)[)）]", title))
        ]
        start = [before for _, before, inside in dated if inside == titles[grade]]
        found = [i for i, before, inside in dated if before in start and inside != titles[grade]]
        if len(found) == 1:
            return found[0]
    raise BetahatError(
        f'{table.source} has no column "Last modified (submission)". It has {table.titles()}. '
        "Download the grading worksheet again, with Moodle set to English if need be."
    )


def _read_time(text: str, zone: tzinfo) -> datetime:
    with suppress(ValueError):
        if len(text) < 100 and (clock := _clock_time(text.casefold())):
            return instant(clock, zone, or_earlier=True)
    # A spreadsheet may have rewritten it. A date alone would hide work that is hours late.
    moment = parse_time(text, zone)
    if moment != parse_time(text, zone, end_of_day=True):
        raise BetahatError(f"{text!r} has no time of day.")
    return moment


def _clock_time(text: str) -> datetime | None:
    """Moodle's own form: a weekday, a date with the month's name, and the time of day."""
    if not (clock := _CLOCK.search(text)):
        return None
    rest = f"{text[: clock.start()]} {text[clock.end() :]}"
    half = clock[4] or next(
        (h for h, words in _EAST_ASIAN_HALF.items() if re.search(words, rest)), ""
    )
    hour = int(clock[1]) % 12 + 12 * (half == "p") if half else int(clock[1])
    time = (hour, int(clock[2]), int(clock[3] or 0))
    if date := _EAST_ASIAN_DATE.search(rest):
        return datetime(int(date[1]), int(date[2]), int(date[3]), *time)
    numbers = sorted(map(int, re.findall(r"\d+", rest)))
    if len(numbers) != 2 or not 1900 < numbers[1] < 9000:
        return None
    words = _words(rest)
    for language in LANGUAGES:
        names = _names(language)
        months = [(name, month) for name, month in names.months.items() if name in words]
        for name, month in months:
            # The weekday settles a name that two languages give to different months.
            for weekday in (weekday for weekday in names.weekdays if weekday in words):
                # A word left over could be a zone, or "afternoon".
                others = words.replace(name, " ").replace(weekday, " ").split()
                with suppress(ValueError):
                    found = datetime(numbers[1], month, numbers[0], *time)
                    if found.weekday() == names.weekdays[weekday] and set(others) <= _FILLERS:
                        return found
    return None


def _words(text: str) -> str:
    """With a space on both sides of each, so that `in` finds whole words only."""
    return " {} ".format(" ".join(re.findall(r"[^\W\d_]+", text.casefold())))


@cache
def _names(language: str) -> _Names:
    from babel.dates import get_day_names, get_month_names

    months: dict[str, int] = {}
    weekdays: dict[str, int] = {}
    for context in ("format", "stand-alone"):
        months |= {_words(n): i for i, n in get_month_names("wide", context, language).items()}
        weekdays |= {_words(n): i for i, n in get_day_names("wide", context, language).items()}
    # Portuguese is often written without the "-feira".
    weekdays |= {name.replace(" feira", ""): day for name, day in weekdays.items()}
    return _Names(months, weekdays)
