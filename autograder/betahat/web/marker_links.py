"""Named links that let an assistant mark, and nothing else. They outlast a restart."""

import secrets
from datetime import UTC, datetime

from pydantic import BaseModel

from betahat.course.course import Course
from betahat.course.store import Shelf
from betahat.errors import BetahatError

INSTRUCTOR = "instructor"  # the name of whoever holds the server's own token
LONGEST_NAME = 60


class MarkerLink(BaseModel):
    token: str
    made: datetime
    withdrawn: bool = False


def marker_links(course: Course) -> dict[str, MarkerLink]:
    """Those that work, by the marker's name."""
    return {name: link for name, link in _shelf(course).all("").items() if not link.withdrawn}


def make_link(course: Course, typed: str) -> str:
    """Returns the name as it was stored."""
    name = " ".join(typed.split())
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise BetahatError(f"Give the marker a name of 1 to {LONGEST_NAME} characters.")
    with course.store.transaction():
        if name.casefold() in map(str.casefold, [INSTRUCTOR, *marker_links(course)]):
            raise BetahatError(
                f"The name {name} is taken. Each mark records its marker's name, so choose another."
            )
        link = MarkerLink(token=secrets.token_hex(24), made=datetime.now(UTC))
        _shelf(course).put("", {name: link})
    return name


def withdraw_link(course: Course, name: str) -> None:
    if link := _shelf(course).get("", name):
        _shelf(course).put("", {name: link.model_copy(update={"withdrawn": True})})


def _shelf(course: Course) -> Shelf[MarkerLink]:
    return Shelf(course.store, "marker_links", MarkerLink)
