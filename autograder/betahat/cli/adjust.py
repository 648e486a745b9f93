"""set, extend, override, void, choose and redraw."""

import math
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from betahat.cli.arguments import AssignmentName, QuestionName, StudentId, known_student, opened
from betahat.cli.terminal import print_table, say, say_next
from betahat.errors import BetahatError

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
    counts: Annotated[Counts | None, Option(help="The attempt that counts.")] = None,
    feedback: Annotated[
        FeedbackTime | None,
        Option(metavar="WHEN", help="On a Hub or Gradescope: at_once, after_due or on_release."),
    ] = None,
) -> None:
    """Set an assignment's due time and rules, or with no option show them."""
    from betahat.course.deadlines import class_due
    from betahat.dates import show_time
    from betahat.workflow.adjust import set_typed_rules

    with opened(assignment) as (course, name):
        set_typed_rules(
            course,
            name,
            due=due,
            opens=opens,
            timezone=timezone,
            attempts=attempts,
            grace_minutes=grace_minutes,
            penalty_per_day=penalty_per_day,
            counts=counts and counts.value,
            feedback=feedback and feedback.value,
        )
        zone = course.settings.timezone
        rules = {
            "due": class_due(course, name).due,
            **course.settings.policy(name).model_dump(),
        }
        rules |= {
            label: show_time(rules[label], zone) for label in ("due", "opens") if rules[label]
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
    from betahat.course.final_scores import Scorer
    from betahat.course.records import Extension
    from betahat.dates import parse_time, show_time
    from betahat.workflow.adjust import extend

    if [days is not None, until is not None, undo].count(True) != 1:
        raise BetahatError("Give one of --days, --until and --undo.")
    if days is not None and math.isnan(days):
        raise BetahatError("--days takes a number of days.")
    with opened(assignment) as (course, name):
        zone = course.settings.timezone
        time = parse_time(until, zone, end_of_day=True) if until else None
        extension = Extension(until=time, days=days or 0)
        extend(course, name, known_student(course, student), None if undo else extension)
        due = Scorer(course, name).due_for(student)
    say(f"For {student}, {name} is due {show_time(due, zone) if due else 'at no set time'}.")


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
    """Give one answer a mark by hand. It stands until the student changes that answer."""
    from betahat.course.final_scores import final_score
    from betahat.workflow.adjust import override

    if (score is None) != undo or not (undo or reason.strip()):
        raise BetahatError('Give a score and --reason "...", or --undo.')
    with opened(assignment) as (course, name):
        override(course, name, known_student(course, student), question, score, reason)
        result = final_score(course, name, student)
    say(f"{student} now has {result.score:g} of {result.max_score:g}.")
    say_next(f"`betahat feedback {name}` puts it on their page.")


def void(assignment: AssignmentName, question: QuestionName, undo: Undo = False) -> None:
    """Take a question out of every score and out of the maximum."""
    from betahat.workflow.adjust import void

    with opened(assignment) as (course, name):
        void(course, name, question, undo=undo)
    say_next(f"`betahat grade {name}` lists whose marks change, and brings Formgrader up to date.")


def choose(
    assignment: AssignmentName,
    student: StudentId,
    attempt: Annotated[
        int | None, Argument(metavar="ATTEMPT", help="Its number.", show_default=False)
    ] = None,
    undo: Undo = False,
) -> None:
    """Make another of a student's attempts count, or with no number list them."""
    from betahat.workflow.adjust import choose_attempt
    from betahat.workflow.history import attempts, describe_attempt

    if undo and attempt is not None:
        raise BetahatError("Give an attempt's number or --undo, not both.")
    with opened(assignment) as (course, name):
        student = known_student(course, student)
        if undo or attempt is not None:
            choose_attempt(course, name, student, attempt)
        found = attempts(course, name, student)
        rows = [
            (
                one.attempt.number,
                "counts" if one.counts else "",
                "not graded" if one.result.score is None else f"{one.result.score:g}",
                describe_attempt(course, one.attempt),
            )
            for one in found
        ]
    print_table(["attempt", "", "score", "handed in"], rows)
    if any(one.counts and not one.result.final for one in found):
        say_next(f"`betahat grade {name}`, then `betahat review {name}`.")


def redraw(
    assignment: AssignmentName,
    student: StudentId,
    force: Annotated[bool, Option("--force", help="Even if they have handed work in.")] = False,
) -> None:
    """Give one student new data. Nobody else's changes."""
    from betahat.course.final_scores import students_with_work
    from betahat.course.lesson import Lesson
    from betahat.workflow.release import redraw

    with opened(assignment) as (course, name):
        if student in students_with_work(course, name) and not force:
            raise BetahatError(
                f"{student} has handed in work on their present data. That work keeps its "
                "marks until they hand in again. Add --force to give them new data all the same."
            )
        redraw(Lesson(course, name), known_student(course, student))
    say_next(f"give {student} their new handout, handouts/{student}/{name}/.")
