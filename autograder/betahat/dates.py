"""Reads dates and times as people and programs write them, and shows them in a zone."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser, tz

from betahat.errors import BetahatError

EXAMPLE = "2027-03-14 23:59"
_LONGEST = 100

# Hours ahead of UTC. Abbreviations that several zones share (CST, CDT, IST, BST, AST) are left out.
_ABBREVIATIONS = {
    **{"UTC": 0, "GMT": 0, "WEST": 1, "CEST": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8},
    **{"HST": -10, "ADT": -3, "NST": -3.5, "NDT": -2.5, "MSK": 3, "SAST": 2, "EAT": 3, "WAT": 1},
    **{"HKT": 8, "JST": 9, "KST": 9, "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11},
    **{"NZST": 12, "NZDT": 13},
}
_NAMED_ZONE = re.compile(r"(?<=\s)(?:[A-Za-z]+/[\w/+-]+|[A-Za-z]{3,5})(?=(?: \d{4})?$)")
_NAMED_OFFSET = re.compile(r"(?<=\s)(?:UTC|GMT) ?(?=[+-]\d)", re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(?<![\w:+./-])(\d{4})(?:[-/. ](\d\d?)[-/. ]\d|(\d\d)\d\d)")
_YEAR = re.compile(r"(?<![\d:+])\d{4}")


def parse_time(text: str, zone: tzinfo, *, end_of_day: bool = False) -> datetime:
    """The instant, in UTC. The text is in `zone` unless it names its own.

    A date alone is the start of that day, or with `end_of_day` its last second. Text that could
    mean two instants is refused.
    """
    text = " ".join(text.split())
    try:
        if len(text) > _LONGEST:
            raise ValueError(text)
        # dateutil reads "UTC+2" as two hours behind UTC; people mean ahead.
        rest = _NAMED_OFFSET.sub("", text)
        if (named := _NAMED_ZONE.search(rest)) and not parser.parserinfo().month(named[0]):
            rest, zone = _NAMED_ZONE.sub("", rest), _zone_named(named[0], text)
        # Two defaults show what was left out: dateutil would fill it in silently.
        one = parser.parse(rest, default=datetime(2000, 1, 1, 0))
        other = parser.parse(rest, default=datetime(2004, 3, 3, 1))
        if one.date() != other.date() or not 1900 < one.year < 9000:
            raise ValueError(text)
        if not (iso := _YEAR_FIRST.search(rest)):
            _require_one_order(text, rest, one)
        elif (one.year, one.month) != (int(iso[1]), int(iso[2] or iso[3])):
            raise ValueError(text)  # dateutil makes 13 March of 2027-13-03
        if end_of_day and one.hour != other.hour:
            one = one.replace(hour=23, minute=59, second=59)
        return instant(one, one.tzinfo or zone)
    except (ValueError, ArithmeticError, OSError) as error:
        raise BetahatError(f"{text[:80]!r} is not a date and time such as {EXAMPLE}.") from error


def instant(clock: datetime, zone: tzinfo, *, or_earlier: bool = False) -> datetime:
    """When the clocks of `zone` showed this, in UTC. An hour skipped or repeated is refused.

    `or_earlier` takes the earlier reading instead. It is for a time that an LMS wrote, which
    nobody can type again, and gives the student the benefit of the doubt.
    """
    local = clock.replace(tzinfo=zone)
    if or_earlier:
        return min(local.replace(fold=fold).astimezone(UTC) for fold in (0, 1))
    if not tz.datetime_exists(local) or tz.datetime_ambiguous(local):
        raise BetahatError(
            f"The clocks change around {clock:%Y-%m-%d %H:%M}, so that time comes twice or not at "
            "all. Give another time, or add an offset such as +01:00."
        )
    return local.astimezone(UTC)


def show_time(moment: datetime, zone: tzinfo) -> str:
    """As in `Sun 2027-03-14 23:59 EDT`."""
    return f"{moment.astimezone(zone):%a %Y-%m-%d %H:%M %Z}"


def _require_one_order(text: str, rest: str, parsed: datetime) -> None:
    if parser.parse(rest, dayfirst=True).date() != parsed.date():
        raise BetahatError(
            f"{text!r} is ambiguous: it could have the day or the month first. "
            f"Write it as {EXAMPLE}."
        )
    if str(parsed.year) not in _YEAR.findall(rest):
        raise BetahatError(f"{text!r} is ambiguous without the whole year. Write it as {EXAMPLE}.")


def _zone_named(name: str, text: str) -> tzinfo:
    short = name.upper()
    # People write CET all year round, and nbgrader applies summer time to it.
    if short in ("CET", "EET", "WET") and (region := tz.gettz(short)):
        return region
    if short in _ABBREVIATIONS:
        return timezone(timedelta(hours=_ABBREVIATIONS[short]))
    # For a bare abbreviation, gettz would answer with this computer's own zone.
    if "/" in name and (region := tz.gettz(name)):
        return region
    if not (name.isupper() or "/" in name):
        raise ValueError(name)
    raise BetahatError(
        f"The time zone in {text!r} is unknown or stands for several zones. "
        "Use UTC, an offset such as -0600, or a name such as America/Chicago."
    )
