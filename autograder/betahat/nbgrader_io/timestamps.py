"""Submission times, as nbgrader writes them into timestamp.txt and the gradebook."""

from datetime import UTC, datetime


def format_timestamp(moment: datetime) -> str:
    """The exchange's own format, always in UTC."""
    return f"{to_naive_utc(moment):%Y-%m-%d %H:%M:%S.%f} UTC"


def to_naive_utc(moment: datetime) -> datetime:
    """The gradebook keeps UTC without saying so."""
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
