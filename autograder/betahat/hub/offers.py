"""What the service has on offer, and to whom."""

from http import HTTPStatus

from betahat.course.course import Course
from betahat.course.records import Removal
from betahat.errors import Refusal
from betahat.lms.people import Person

REMOVED = "You are no longer on this course's roster. Ask your instructor."


def offered(course: Course) -> list[str]:
    """The assignments that are released, whether or not they have opened."""
    offers = course.store.offers
    return [name for name in offers.assignments() if (offer := offers.get(name)) and offer.offered]


def has_release(course: Course, name: str) -> bool:
    """The notebook is written last, so a release that is under way does not count."""
    return any(course.folder("release", name).glob("*.ipynb"))


def was_removed(course: Course, student: str) -> bool:
    removal = course.store.removed.get("", student)
    return removal is not None and not removal.staff


def enrol_if_new(course: Course, student: str, *, staff: bool) -> None:
    """Staff may try an assignment, but they are not students unless the roster lists them."""
    if student in course.people([student]):
        return
    if not staff and was_removed(course, student):
        raise Refusal(HTTPStatus.FORBIDDEN, REMOVED)
    if not staff:
        course.enrol([Person(id=student)])
    elif not course.store.removed.text("", student):
        course.store.removed.put("", {student: Removal(staff=True)})
