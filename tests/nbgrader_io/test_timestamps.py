from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbgrader.utils import parse_utc

from betahat.errors import BetahatError
from betahat.nbgrader_io.timestamps import format_timestamp, parse_timestamp


@pytest.mark.parametrize(
    "text",
    [
        "2026-07-01 12:00:00.123456 UTC",
        "2026-07-01 12:00:00.000000 America/Los_Angeles",
        "2026-01-01 12:00:00.000000 Europe/Berlin",
        "2026-07-01 12:00:00 Etc/GMT+5",
        "2026-07-01 12:00:00.000000 EST",
        "2026-07-01 12:00:00.000000 CET",
        "2026-07-01T12:00:00-08:00",
        "2026-07-01T12:00:00Z",
        "2026-07-01 12:00",
        "2026-07-01",
        "Wed Jul 1 12:00:00 UTC 2026",
        "1 July 2026 5:00 pm",
    ],
)
def test_agrees_with_nbgrader_where_it_is_right(text):
    assert parse_timestamp(text + "\n") == parse_utc(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("zone", "place"),
    [
        ("PDT", "America/Los_Angeles"),
        ("EDT", "America/New_York"),
        ("CEST", "Europe/Paris"),
        ("-0700", "America/Los_Angeles"),
        ("+05:30", "Asia/Kolkata"),
        ("+08", "Asia/Singapore"),
        ("UTC+2", "Europe/Paris"),
    ],
)
def test_reads_the_zones_that_nbgrader_misreads(zone, place):
    expected = datetime(2026, 7, 1, 12, tzinfo=ZoneInfo(place))
    assert parse_timestamp(f"2026-07-01 12:00:00.000000 {zone}") == expected


@pytest.mark.parametrize(
    "text",
    [
        *(f"2026-07-01 12:00:00 {zone}" for zone in ("CST", "IST", "BST", "Mars/Base")),
        "Wed Jul 1 12:00:00 CST 2026",
    ],
)
def test_an_unclear_zone_is_not_guessed(text):
    with pytest.raises(BetahatError, match="time zone"):
        parse_timestamp(text)


@pytest.mark.parametrize("text", ["", "soon", "12", "12:00", "2026-13-45", "9" * 40])
def test_other_text_is_refused(text):
    with pytest.raises(BetahatError, match="not a date"):
        parse_timestamp(text)


@given(st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1), timezones=st.timezones()))
def test_both_read_back_what_we_write(moment):
    text = format_timestamp(moment)
    assert parse_timestamp(text) == parse_utc(text).replace(tzinfo=UTC) == moment.astimezone(UTC)
