"""Submission times, as nbgrader writes them into timestamp.txt and the gradebook."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser, tz

from betahat.errors import BetahatError

# Hours ahead of UTC. Abbreviations that several zones share (CST, CDT, IST, BST, AST) are left out.
_ABBREVIATIONS = {
    **{"UTC": 0, "GMT": 0, "WEST": 1, "CEST": 2, "EEST": 3},
    **{"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8},
    **{"HST": -10, "ADT": -3, "NST": -3.5, "NDT": -2.5, "MSK": 3, "SAST": 2, "EAT": 3, "WAT": 1},
    **{"HKT": 8, "JST": 9, "KST": 9, "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11},
    **{"NZST": 12, "NZDT": 13},
}
_NAMED_ZONE = re.compile(r"(?<=\s)(?:[A-Za-z]+/[\w/+-]+|[A-Z]{3,5})(?=(?: \d{4})?$)")
_NAMED_OFFSET = re.compile(r"(?<=\s)(?:UTC|GMT)(?=[+-]\d)")


def parse_timestamp(text: str) -> datetime:
    """An aware UTC time. One without a zone is UTC, as in nbgrader."""
    # dateutil reads "UTC+2" as two hours behind UTC; people mean ahead.
    moment = _NAMED_OFFSET.sub("", text.strip())
    zone: tzinfo = UTC
    if ":" in moment and (named := _NAMED_ZONE.search(moment)):
        moment, zone = _NAMED_ZONE.sub("", moment), _zone(named[0], text)
    try:
        parsed = parser.parse(moment, default=datetime(2000, 1, 1))
        # dateutil fills in what is missing, so "12" alone would pass for a date.
        if parsed.date() != parser.parse(moment, default=datetime(2004, 3, 3)).date():
            raise ValueError(moment)
        return (parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise BetahatError(
            f"{text.strip()[:80]!r} is not a date and time such as 2027-03-01 17:00:00 UTC."
        ) from error


def format_timestamp(moment: datetime) -> str:
    """The exchange's own format, always in UTC."""
    return f"{to_naive_utc(moment):%Y-%m-%d %H:%M:%S.%f} UTC"


def to_naive_utc(moment: datetime) -> datetime:
    """The gradebook keeps UTC without saying so."""
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _zone(name: str, text: str) -> tzinfo:
    if name in ("CET", "EET", "WET") and (region := tz.gettz(name)):
        return region  # people write these all year round, and nbgrader applies summer time
    if name in _ABBREVIATIONS:
        return timezone(timedelta(hours=_ABBREVIATIONS[name]))
    # For a bare abbreviation, gettz would answer with this computer's own zone.
    if "/" in name and (zone := tz.gettz(name)):
        return zone
    raise BetahatError(
        f"The time zone in {text.strip()[:80]!r} is unknown or stands for several zones. "
        "Use UTC, an offset such as -0600, or a name such as America/Chicago."
    )
