from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbgrader.utils import parse_utc

from betahat.dates import instant, parse_time, show_time
from betahat.errors import BetahatError

NEW_YORK = ZoneInfo("America/New_York")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2027-03-13 23:59", "2027-03-14 04:59"),
        ("2027-03-14 23:59\n", "2027-03-15 03:59"),
        ("2027-03-04 12:00", "2027-03-04 17:00"),
        ("2027/03/04 12:00", "2027-03-04 17:00"),
        ("20270304T120000", "2027-03-04 17:00"),
        ("14 March 2027 11:59 PM", "2027-03-15 03:59"),
        ("4 MAR 2027", "2027-03-04 05:00"),
        ("Thursday, March 4, 2027, 9:15 AM", "2027-03-04 14:15"),
        ("14/03/2027 23:59", "2027-03-15 03:59"),
        ("03/14/2027 23:59", "2027-03-15 03:59"),
        ("14-03-2027 23:59", "2027-03-15 03:59"),
        ("03.03.2027 12:00", "2027-03-03 17:00"),
        ("2027-03-14 5pm", "2027-03-14 21:00"),
        ("2027-03-14 5pm PST", "2027-03-15 01:00"),
        ("2027-03-14 12:00 utc", "2027-03-14 12:00"),
        ("2027-07-01 12:00 Europe/Paris", "2027-07-01 10:00"),
        ("2027-07-01 12:00 CEST", "2027-07-01 10:00"),
        ("2027-07-01 12:00 UTC+2", "2027-07-01 10:00"),
        ("2027-07-01 12:00:00.000000 +08", "2027-07-01 04:00"),
        ("2027-07-01 12:00:00 +05:30", "2027-07-01 06:30"),
        ("2027-11-07 01:30:00 -0400", "2027-11-07 05:30"),
        ("2027-11-07 01:30 EST", "2027-11-07 06:30"),
    ],
)
def test_times_as_people_type_them(text, expected):
    assert parse_time(text, NEW_YORK) == utc(expected)


def test_a_due_date_includes_its_day():
    assert parse_time("2027-03-14", NEW_YORK, end_of_day=True) == utc("2027-03-15 03:59:59")
    assert parse_time("2027-03-14 00:00", NEW_YORK, end_of_day=True) == utc("2027-03-14 05:00")


@pytest.mark.parametrize(
    "text",
    [
        "2026-07-01 12:00:00.123456 UTC",
        "2026-07-01 12:00:00.000000 America/Los_Angeles",
        "2026-07-01 12:00:00 Etc/GMT+5",
        "2026-07-01 12:00:00.000000 EST",
        "2026-07-01 12:00:00.000000 CET",
        "2026-07-01T12:00:00-08:00",
        "2026-07-01T12:00:00Z",
        "Wed Jul 1 12:00:00 UTC 2026",
    ],
)
def test_a_time_with_a_zone_is_read_as_nbgrader_reads_it(text):
    assert parse_time(text, NEW_YORK) == parse_utc(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((text, "day or the month") for text in ("04/03/2027", "4.3.2027 12:00 UTC")),
        *((text, "day or the month") for text in ("Thu 04/03/2027", "12:00 04-03-2027")),
        ("14/03/27", "whole year"),
        ("2027-03-14 02:30", "clocks change"),
        ("2027-11-07 01:30", "clocks change"),
        ("2027-10-31 02:30 Europe/Paris", "clocks change"),
        *((f"2026-07-01 12:00 {zone}", "time zone") for zone in ("CST", "BST", "Mars/Base")),
        *((text, "not a date") for text in ("", "Friday", "12", "12:00", "2026-13-45", "9" * 40)),
        *((text, "not a date") for text in ("2027-13-03", "2027-03-04 12:00 +9900")),
    ],
)
def test_what_is_unclear_is_refused_with_the_cause(text, cause):
    with pytest.raises(BetahatError, match=cause):
        parse_time(text, NEW_YORK)


def test_a_repeated_hour_from_an_lms_is_the_earlier_one():
    assert instant(datetime(2027, 11, 7, 1, 30), NEW_YORK, or_earlier=True) == utc(
        "2027-11-07 05:30"
    )


@given(st.datetimes(datetime(2000, 1, 1), datetime(2036, 1, 1), timezones=st.just(UTC)))
def test_a_time_that_is_shown_can_be_typed_back(moment):
    shown = show_time(moment, NEW_YORK)
    assert parse_time(shown, UTC) == moment.replace(second=0, microsecond=0)
