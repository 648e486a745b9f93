"""demo, init and roster."""

import json
import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from betahat.cli.arguments import AsJson, StudentId, known_student, this_course
from betahat.cli.terminal import (
    print_data,
    print_table,
    progress_bar,
    say,
    say_list,
    say_next,
    short_path,
)
from betahat.reports.wording import counted

if TYPE_CHECKING:
    from betahat.course.course import Course


def demo(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")] = Path("betahat-demo"),
) -> None:
    """Build a course with 30 simulated students, grade it, and write feedback and a report."""
    from betahat.cli.grade import summarise
    from betahat.runner import sandbox_problem
    from betahat.workflow import demo
    from betahat.workflow.feedback import write_feedback
    from betahat.workflow.grade import grade_class
    from betahat.workflow.report import write_report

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
    say("Start your own course with `betahat init DIR`.")
    # `make demo` runs a betahat that is not on PATH.
    program = "betahat" if shutil.which("betahat") else f"{shlex.quote(sys.executable)} -m betahat"
    command = f"cd {shlex.quote(str(folder))} && {program} serve"
    say_next(f"open this class in your browser with `{command}`")


def init(
    folder: Annotated[
        Path,
        Argument(metavar="DIR", help="A new folder, or an nbgrader course.", show_default=False),
    ],
    roster: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Also import these students.")
    ] = None,
    timezone: Annotated[
        str | None,
        Option(
            metavar="ZONE",
            help="For due times, such as America/New_York.",
            show_default="this machine's",
        ),
    ] = None,
) -> None:
    """Start a course with the shipped assignments. Nothing already there is overwritten."""
    from betahat.course.course import PRIVATE_FOLDER, Course
    from betahat.workflow.init import create_course

    had_config = (folder / "nbgrader_config.py").exists()
    create_course(folder, timezone)
    with Course(folder) as course:
        say(f"{course.root.name} is a course with: {', '.join(course.own_data_assignments())}.")
        say(f"Its {PRIVATE_FOLDER}/ folder holds the course key: back it up, and never share it.")
        say(f"Times are typed and shown in {course.settings.timezone}; --timezone changes that.")
        if had_config:
            say("The last lines of nbgrader_config.py send Formgrader's buttons through betahat.")
        if roster:
            _import_roster(course, roster)
    move = "" if folder.resolve() == Path.cwd() else f"`cd {shlex.quote(str(folder))}`, then "
    step = "release least_squares --class-file" if roster else "roster import FILE"
    say_next(f"{move}`betahat {step}`.")


def roster_import(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="CSV, TSV or xlsx.",
            exists=True,
            dir_okay=False,
            show_default=False,
        ),
    ],
) -> None:
    """Add and update students from a list (id,name,email) or an LMS gradebook download."""
    with this_course() as course:
        _import_roster(course, file)
    say_next("`betahat release ASSIGNMENT` gives data to everyone who has none yet.")


def _import_roster(course: "Course", file: Path) -> None:
    from betahat.workflow.roster import import_roster

    removed = course.store.removed.students("")
    listed, merged = import_roster(course, file)
    back = sorted({*removed} & {person.id for person in merged.people})
    say_list("Removed earlier, and now back on the roster:", back)
    say_list("Left out:", listed.skipped)
    known = [f"{new} is {kept}" for new, kept in merged.recognised.items()]
    say_list("Already on the roster under another id, which they keep:", known)
    say(
        f"Read a {listed.format.replace('_', ' ')} roster: {len(merged.added)} added, "
        f"{len(merged.updated)} updated, {counted(len(merged.people), 'student')} in all."
    )


def roster_remove(
    student: StudentId,
    undo: Annotated[bool, Option("--undo", help="Put them back.")] = False,
) -> None:
    """Take somebody off the roster and out of every export. Their work and marks are kept."""
    from betahat.workflow.roster import remove_student, restore_student

    with this_course() as course:
        if not course.store.removed.text("", student):
            known_student(course, student)
        if undo:
            restore_student(course, student)
        else:
            remove_student(course, student)
    say(f"{student} is {'on' if undo else 'off'} the roster.")


def roster_list(as_json: AsJson = False) -> None:
    """List the students."""
    columns = ("id", "name", "email")
    with this_course() as course:
        rows = [{c: getattr(person, c) for c in columns} for person in course.roster().values()]
    if as_json:
        print_data(json.dumps(rows, indent=1, ensure_ascii=False) + "\n")
    else:
        print_table(columns, [list(row.values()) for row in rows])
