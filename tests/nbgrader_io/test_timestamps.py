from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st
from nbgrader.utils import parse_utc

from betahat.dates import parse_time
from betahat.nbgrader_io.timestamps import format_timestamp


@given(st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1), timezones=st.timezones()))
def test_what_we_write_is_read_alike_by_us_and_by_nbgrader(moment):
    text = format_timestamp(moment)
    assert parse_time(text, UTC) == parse_utc(text).replace(tzinfo=UTC) == moment.astimezone(UTC)
