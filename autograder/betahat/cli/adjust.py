"""set, extend, override, void and redraw."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

from betahat.cli.arguments import AssignmentName, QuestionName, StudentId, known_student, opened
from betahat.cli.terminal import print_table, say, say_next
from betahat.errors import BetahatError

NONE = "none"
Undo = Annotated[bool, Option("--undo", help="Take it back.")]
TIME_HELP = "Such as '2027-03-14 23:59', in the course's time zone; or none."


class Counts(StrEnum):
    last = "last"
    best = "best"


class FeedbackTime(StrEnum):
    at_once = "at_once"
    after_due = "after_due"
    on_release = "on_release"


def set_(
    assignment: AssignmentName,
    due: Annotated[str | None, Option(metavar="TIME", help=TIME_HELP)] = None,
    grace_minutes: Annotated[float | None, Option(min=0, help="Lateness to overlook.")] = None,
    penalty_per_day: Annotated[
        float | None, Option(min=0, max=100, help="Per cent of the maximum, per day begun.")
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="For the whole course, such as Europe/Paris.")
    ] = None,
    opens: Annotated[str | None, Option(metavar="TIME", help=f"On a Hub. {TIME_HELP}")] = None,
    attempts: Annotated[int | None, Option(min=0, help="On a Hub. 0 is no limit.")] = None,
    counts: Annotated[Counts | None, Option(help="On a Hub: the attempt that counts.")] = None,
    feedback: Annotated[
        FeedbackTime | None,
        Option(metavar="WHEN", help="On a Hub or Gradescope: at_once, after_due or on_release."),
    ] = None,
) -> None:
    """Set an assignment's due time and rules, or with no option show them."""
    from betahat.course.deadlines import parse_moment, show_moment
    from betahat.course.final_scores import record_lateness
    from betahat.course.settings import zone_name

    with opened(assignment) as (course, name), course.locked(name):
        if timezone:
            course.change_settings({"timezone": zone_name(timezone)})
        zone = course.settings.timezone
        times = {
            label: None if text.lower() == NONE else parse_moment(text, zone)
            for label, text in {"due": due, "opens": opens}.items()
            if text
        }
        changes: dict[str, Any] = {
            "grace_minutes": grace_minutes,
            "penalty_per_day": penalty_per_day,
        }
        changes |= {"counts": counts and counts.value, "feedback": feedback and feedback.value}
        changes = {label: value for label, value in changes.items() if value is not None}
        changes |= {"opens": times["opens"]} if opens else {}
        changes |= {"attempts": attempts or None} if attempts is not None else {}
        if changes:
            course.change_settings(changes, name)
        if due:
            course.gradebook.set_due_date(name, times["due"])
        if course.store.graded.students(name):
            record_lateness(course, name)
        rules = {
            "due": course.gradebook.due_date(name),
            **course.settings.policy(name).model_dump(),
        }
        rules |= {
            label: show_moment(rules[label], zone) for label in ("due", "opens") if rules[label]
        }
    print_table(["setting", name], [(k, "-" if v in (None, []) else v) for k, v in rules.items()])


def extend(
    assignment: AssignmentName,
    student: StudentId,
    days: Annotated[
        float | None, Option(min=0, max=3650, help="After the class's due time.")
    ] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Or a due time of their own.")] = None,
    undo: Undo = False,
) -> None:
    """Give one student more time, before or after they hand in."""
    from betahat.course.deadlines import parse_moment, show_moment
    from betahat.course.final_scores import due_for
    from betahat.course.records import Extension
    from betahat.workflow.adjust import extend

    if [days is not None, until is not None, undo].count(True) != 1:
        raise BetahatError("Give one of --days, --until and --undo.")
    with opened(assignment) as (course, name):
        zone = course.settings.timezone
        extension = Extension(until=parse_moment(until, zone) if until else None, days=days or 0)
        extend(course, name, known_student(course, student), None if undo else extension)
        due = due_for(course, name, student)
    say(f"For {student}, {name} is due {show_moment(due, zone) if due else 'at no set time'}.")


def override(
    assignment: AssignmentName,
    student: StudentId,
    question: QuestionName,
    score: Annotated[
        float | None, Argument(metavar="SCORE", help="In points.", show_default=False)
    ] = None,
    reason: Annotated[str, Option(help="Why. The student reads this.")] = "",
    undo: Undo = False,
) -> None:
    """Give one answer a mark by hand. It stands through every regrade."""
    from betahat.course.final_scores import final_scores
    from betahat.course.records import Override
    from betahat.workflow.adjust import override

    if (score is None) != undo or not (undo or reason.strip()):
        raise BetahatError('Give a score and --reason "...", or --undo.')
    with opened(assignment) as (course, name):
        change = None if score is None else Override(score=score, reason=reason)
        override(course, name, known_student(course, student), question, change)
        (result,) = final_scores(course, name, [student])
    say(f"{student} now has {result.score:g} of {result.max_score:g}.")
    say_next(f"`betahat feedback {name}` puts it on their page.")


def void(assignment: AssignmentName, question: QuestionName, undo: Undo = False) -> None:
    """Take a question out of every score and out of the maximum."""
    from betahat.workflow.adjust import void

    with opened(assignment) as (course, name):
        void(course, name, question, undo=undo)
    say_next(f"`betahat grade {name}` applies this, and lists whose marks change.")


def redraw(
    assignment: AssignmentName,
    student: StudentId,
    force: Annotated[bool, Option("--force", help="Even if they have handed work in.")] = False,
) -> None:
    """Give one student new data. Nobody else's changes."""
    from betahat.course.lesson import Lesson
    from betahat.workflow.release import redraw

    with opened(assignment) as (course, name):
        if course.folder("submitted", name, student).exists() and not force:
            raise BetahatError(
                f"{student} has handed in work on their present data, and it would be marked "
                "against the new data. Add --force if that is what you want."
            )
        redraw(Lesson(course, name), known_student(course, student))
    say_next(f"give {student} their new handout, handouts/{student}/{name}/.")
