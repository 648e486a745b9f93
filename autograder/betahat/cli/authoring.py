"""new and verify."""

from typing import Annotated

from typer import Argument, Option

from betahat.cli.arguments import AssignmentName, this_course
from betahat.cli.terminal import fail, say, say_list, say_next
from betahat.errors import BetahatError
from betahat.reports.wording import counted


def new(assignment: AssignmentName) -> None:
    """Start an assignment of your own, from a small one that works."""
    from betahat.authoring.new import new_assignment

    with this_course() as course:
        new_assignment(course, assignment)
    say(f"Wrote solutions/{assignment}.py and source/{assignment}/{assignment}.ipynb.")
    say_next(f"edit both, then `betahat verify {assignment}`.")


def verify(
    assignment: Annotated[
        str | None, Argument(metavar="ASSIGNMENT", help="Without it, all of them.")
    ] = None,
    draws: Annotated[int, Option(min=1, help="How many data sets to try.")] = 100,
) -> None:
    """Check an assignment on many draws of its data, and name what is wrong with it."""
    from betahat.authoring.verify import verify
    from betahat.course.lesson import Lesson

    failed = []
    with this_course() as course:
        names = (
            [course.find_assignment(assignment)] if assignment else course.own_data_assignments()
        )
        if not names:
            raise BetahatError("No assignment here has own data. `betahat init .` adds some.")
        for name in names:
            try:
                verified = verify(Lesson(course, name), draws)
            except BetahatError as error:
                if assignment:
                    raise
                fail(str(error))
                failed.append(name)
                continue
            say(
                f"{name}: passed. Over {counted(draws, 'draw')}, the routes agree and "
                f"{counted(verified.mistakes, 'named mistake')} get their own hints. The model "
                f"answers earned full marks on {verified.notebook_runs}, and the blank none."
            )
            say_list("Worth a look:", verified.warnings, "yellow")
    if failed:
        raise BetahatError(f"These did not pass: {', '.join(failed)}.")
