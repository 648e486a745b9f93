"""What several commands take."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from betahat.cli.terminal import say
from betahat.errors import BetahatError

if TYPE_CHECKING:
    from betahat.course.course import Course
    from betahat.course.final_scores import Tally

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
    from betahat.course.settings import FILE_NAME

    here = Path.cwd()
    try:
        return Course(here)
    except BetahatError as error:
        nearby = [*here.parents, *(path.parent for path in here.glob(f"*/{FILE_NAME}"))]
        courses = [folder for folder in nearby if os.path.isfile(folder / FILE_NAME)]  # noqa: PTH113 - never raises
        if (here / FILE_NAME).exists() or (here / "nbgrader_config.py").exists() or not courses:
            raise
        moves = " or ".join(f"`cd {shlex.quote(os.path.relpath(c))}`" for c in courses[:3])
        raise BetahatError(f"{here} is not a course folder. Try {moves} first.") from error


@contextmanager
def opened(assignment: str) -> Iterator[tuple["Course", str]]:
    with this_course() as course:
        yield course, course.find_assignment(assignment)


def known_student(course: "Course", typed: str) -> str:
    """The roster id. A name or an e-mail address gets the ids that it could mean."""
    try:
        return course.find_student(typed)
    except BetahatError as error:
        words = set(re.findall(r"\w+", typed.casefold()))
        meant = [
            f"{person.id} ({person.name or person.email})"
            for person in course.roster().values()
            if words
            and words <= set(re.findall(r"\w+", f"{person.name} {person.email}".casefold()))
        ]
        if not 0 < len(meant) <= 5:
            raise
        raise BetahatError(f"Give the roster id, not {typed!r}: {' or '.join(meant)}.") from error


def require_graded(course: "Course", name: str) -> None:
    if not course.store.results.count(name):
        raise BetahatError(f"Nothing has been graded yet. Run `betahat grade {name}` first.")


def say_if_not_final(course: "Course", name: str) -> "Tally":
    """Say why any marks may be wrong, and return the class's tally."""
    from betahat.course.final_scores import Tally, final_scores

    tally = Tally.of(final_scores(course, name))
    for reason in dict.fromkeys(tally.held.values()):
        say(reason, "yellow")
    return tally
