"""release, collect and grade."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from betahat.cli.arguments import AssignmentName, NoSandbox, opened
from betahat.cli.terminal import progress_bar, say, say_list, say_next, short_path
from betahat.errors import BetahatError
from betahat.reports.wording import counted

if TYPE_CHECKING:
    from betahat.course.course import Course
    from betahat.workflow.grade import GradeSummary


def release(
    assignment: AssignmentName,
    zips: Annotated[bool, Option("--zip", help="Also zip each student's handout.")] = False,
    class_file: Annotated[
        bool | None,
        Option(help="Also make one zip to post for the whole class. Remembered for the course."),
    ] = None,
) -> None:
    """Check an assignment, draw each student's data, and write their handouts."""
    from betahat.course.lesson import Lesson
    from betahat.workflow.adjust import offer
    from betahat.workflow.release import release

    with opened(assignment) as (course, name):
        if not course.has_own_data(name):
            raise BetahatError(
                f"{name} is a plain nbgrader assignment, with no solutions/{name}.py. Run "
                f"`nbgrader generate_assignment {name}`, then `nbgrader release_assignment {name}`."
            )
        lesson = Lesson(course, name)
        with progress_bar("Releasing") as progress:
            released = release(lesson, zips=zips, class_file=class_file, progress=progress)
        if class_file is not None:
            course.change_settings({"class_file": class_file})
        offer(course, name)
        on_a_hub = course.is_on_a_hub
    say(f"The model answers earn full marks. The student notebook is in release/{name}/.")
    if not released.students:
        say_next("`betahat roster import FILE` and release again; on a Hub, students just fetch.")
        return
    say(
        f"Wrote handouts/<id>/{name}/ for {counted(released.students, 'student')}, "
        f"{released.newly_drawn} with newly drawn data."
    )
    if on_a_hub:
        say_next("students fetch it from Assignment List, and their work is graded as it comes in.")
        return
    if released.class_file:
        hand_out = f"post {short_path(released.class_file)} for the class"
    else:
        hand_out = "give each student their handout (--class-file makes one zip for all)"
    say_next(f"{hand_out}. Later, `betahat collect {name} DOWNLOAD.zip`.")


def collect(
    assignment: AssignmentName,
    archive: Annotated[
        Path | None,
        Argument(
            metavar="ARCHIVE",
            exists=True,
            help="An LMS download or a folder. Without it, nbgrader's exchange.",
        ),
    ] = None,
    worksheet: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="Moodle's grading worksheet, for its times."),
    ] = None,
) -> None:
    """Put students' work into submitted/. Earlier attempts are kept in attempts/."""
    from betahat.workflow.collect import collect

    if worksheet and not archive:
        raise BetahatError("--worksheet gives the times of a Moodle download, so name that too.")
    with opened(assignment) as (course, name):
        collection = collect(course, name, archive, worksheet=worksheet)
    filed = collection.filed
    total = counted(sum(map(len, filed.values())), "submission")
    say(
        f"Collected {total}: {len(filed['new'])} new, "
        f"{len(filed['replaced'])} replaced, {len(filed['unchanged'])} unchanged."
    )
    say_list("Replaced by newer work:", filed["replaced"])
    say_list("Only kept in attempts/, since submitted/ has later or mended work:", filed["older"])
    say_list("To know:", collection.remarks, most=len(collection.remarks))
    say_list(
        f"Not collected. Put any that are a student's work in submitted/<id>/{name}/ yourself:",
        collection.unmatched,
        "yellow",
        most=len(collection.unmatched),
    )
    if any(filed.values()):
        say_next(f"`betahat grade {name}`.")
    else:
        say_next("check that this is the class's submissions, and that the roster is imported.")


def grade(
    assignment: AssignmentName,
    jobs: Annotated[
        int | None,
        Option("--jobs", "-j", min=1, help="Notebooks at once.", show_default="all cores"),
    ] = None,
    force: Annotated[bool, Option("--force", help="Run every notebook again.")] = False,
    no_sandbox: NoSandbox = False,
) -> None:
    """Mark what is in submitted/. What has not changed is skipped, and manual marks are kept."""
    from betahat.workflow.grade import grade_class

    with opened(assignment) as (course, name):
        with progress_bar("Grading") as progress:
            summary = grade_class(
                course, name, jobs=jobs, force=force, sandbox=not no_sandbox, progress=progress
            )
        summarise(course, name, summary)
    if summary.tally.awaiting:
        say_next(f"`betahat review {name}` shows each one for you to mark. So does Formgrader.")
    elif summary.efforts.total():
        say_next(f"`betahat report {name}`, `betahat feedback {name}` or `betahat export {name}`.")
    else:
        say_next(f"`betahat collect {name} DOWNLOAD.zip`, or put work in submitted/<id>/{name}/.")


def summarise(course: "Course", name: str, summary: "GradeSummary") -> None:
    from betahat.course.final_scores import Scorer

    efforts, tally = summary.efforts, summary.tally
    say(
        f"{counted(efforts.total(), 'submission')}: {efforts['ran']} run, "
        f"{efforts['marked']} marked again from stored values, {efforts['unchanged']} unchanged."
    )
    changes = [
        f"{c.student}: {c.before} → {c.after}, {c.cause}. {'; '.join(c.details)}"
        for c in summary.changes
    ]
    say_list(
        "Automatic marks that changed (manual marks are not in these totals):",
        changes,
        most=len(changes),
    )
    if tally.scores:
        mean = f"{tally.mean:.1f} of {tally.max_score:g}"
        say(f"{len(tally.scores)} graded, mean {mean}; {len(tally.missing)} missing.")
    say_list("Repaired or stopped:", tally.notes)
    say_list("Flags, for you only:", tally.flags, "yellow")
    say_list("Not graded, and in need of your attention:", tally.attention, "yellow")
    if tally.attention:
        say(
            "  Each line gives the cause. Put that right, and grade again. Where it lies in a "
            f"student's files, those are in submitted/<id>/{name}/."
        )
    if due_time := Scorer(course, name).unconfirmed_due_time:
        say(due_time, "yellow")
    if tally.awaiting:
        say(f"{counted(tally.awaiting, 'answer')} to mark by hand.")
