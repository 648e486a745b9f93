"""demo, init and roster."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from betahat.cli.arguments import AsJson, this_course
from betahat.cli.terminal import (
    count,
    print_data,
    print_table,
    progress_bar,
    say,
    say_list,
    say_next,
    short_path,
)


def demo(folder: Annotated[Path, Argument(metavar="[DIR]")] = Path("betahat-demo")) -> None:
    """Build a course with 30 simulated students, grade it, and write feedback and a report."""
    from betahat.cli.grading import summarise
    from betahat.course import demo
    from betahat.course.feedback import write_feedback
    from betahat.course.grade import grade_class
    from betahat.course.report import write_report
    from betahat.runner import sandbox_problem

    say(f"Releasing {demo.ASSIGNMENT} to a simulated class in {folder} ...")
    with demo.simulated_course(folder) as course:
        with progress_bar("Grading") as progress:
            # These notebooks are our own, so they may run where there is no sandbox.
            sandbox = sandbox_problem() is None
            summary = grade_class(course, demo.ASSIGNMENT, sandbox=sandbox, progress=progress)
        summarise(course, demo.ASSIGNMENT, summary)
        pages = write_feedback(course, demo.ASSIGNMENT)
        say(f"\nFeedback for one student: {short_path(next(iter(pages.values())))}")
        say(f"The class report:         {short_path(write_report(course, demo.ASSIGNMENT))}")
    say_next("open both in a browser, then start your own course with `betahat init DIR`.")


def init(
    folder: Annotated[Path, Argument(metavar="DIR", show_default=False)],
    timezone: Annotated[
        str | None, Option(help="For due times, such as America/New_York. [default: UTC]")
    ] = None,
) -> None:
    """Start a course with the shipped assignments. Nothing already there is overwritten."""
    from betahat.course.course import PRIVATE_FOLDER, Course
    from betahat.course.create import create_course

    create_course(folder, timezone)
    with Course(folder) as course:
        say(f"{folder} is a course with: {', '.join(course.own_data_assignments())}.")
    say("The last lines of its nbgrader_config.py send Formgrader's buttons through betahat.")
    say(f"Its {PRIVATE_FOLDER}/ folder holds the course key: back it up, and never share it.")
    say_next(f"`cd {folder}`, then `betahat roster import FILE`.")


def roster_import(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, show_default=False)],
) -> None:
    """Add and update students from a list (id,name,email) or an LMS gradebook download."""
    from betahat.lms.roster import merge, read_roster

    with this_course() as course:
        listed = read_roster(file)
        merged = merge(list(course.roster().values()), listed.people)
        course.enrol(merged.people)
    say_list("Left out:", listed.skipped)
    known = [f"{new} is {kept}" for new, kept in merged.recognised.items()]
    say_list("Already on the roster under another id, which they keep:", known)
    say(
        f"Read a {listed.format} roster: {len(merged.added)} added, {len(merged.updated)} updated, "
        f"{count(len(merged.people), 'student')} in all."
    )
    say_next("`betahat release ASSIGNMENT` gives data to everyone who has none yet.")


def roster_list(as_json: AsJson = False) -> None:
    """List the students."""
    columns = ("id", "name", "email")
    with this_course() as course:
        rows = [{c: getattr(person, c) for c in columns} for person in course.roster().values()]
    if as_json:
        print_data(json.dumps(rows, indent=1, ensure_ascii=False) + "\n")
    else:
        print_table(columns, [list(row.values()) for row in rows])
