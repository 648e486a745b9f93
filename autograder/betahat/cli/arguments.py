"""What several commands take."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from betahat.course.course import Course

AssignmentName = Annotated[
    str, Argument(metavar="ASSIGNMENT", help="Such as least_squares.", show_default=False)
]
StudentId = Annotated[str, Argument(metavar="STUDENT", help="A roster id.", show_default=False)]
QuestionName = Annotated[str, Argument(metavar="QUESTION", help="Such as s_e.", show_default=False)]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
NoSandbox = Annotated[
    bool,
    Option("--no-sandbox", help="Let students' code read and change everything that you can."),
]
Template = Annotated[
    Path | None,
    Option(exists=True, dir_okay=False, help="The sheet that you downloaded from the LMS."),
]


def this_course() -> "Course":
    from betahat.course.course import Course

    return Course(Path.cwd())


@contextmanager
def opened(assignment: str) -> Iterator[tuple["Course", str]]:
    with this_course() as course:
        yield course, course.find_assignment(assignment)
