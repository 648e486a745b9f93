"""status, explain, key and mark: commands that change nothing."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from betahat.answers.display import value_text
from betahat.cli.arguments import (
    AsJson,
    AssignmentName,
    NoSandbox,
    StudentId,
    known_student,
    opened,
    this_course,
)
from betahat.cli.terminal import inert, print_data, print_table, say, say_by_reason
from betahat.errors import BetahatError

if TYPE_CHECKING:
    from betahat.course.course import Course
    from betahat.results import QuestionResult, StudentResult


def status() -> None:
    """Show the course at a glance."""
    from betahat.course.final_scores import Scorer, Tally, final_scores
    from betahat.dates import show_time

    rows, remarks, attention = [], [], {}
    with this_course() as course:
        recorded, unreleased = course.gradebook.assignments(), []
        for name in course.assignments():
            if name not in recorded or not course.gradebook.notebooks(name):
                unreleased.append(name)
                continue
            tally = Tally.of(final_scores(course, name))
            scorer = Scorer(course, name)
            if due := scorer.class_due.due:
                remarks.append(f"{name} is due {show_time(due, course.settings.timezone)}.")
            held = [*tally.held.values(), scorer.unconfirmed_due_time]
            remarks += dict.fromkeys(filter(None, held))
            rows.append(
                [
                    name,
                    *map(str, (len(tally.scores), len(tally.missing), len(tally.attention))),
                    *map(str, (tally.awaiting, tally.late, len(tally.flags))),
                    f"{tally.mean:.1f}/{tally.max_score:g}" if tally.scores else "-",
                ]
            )
            attention[name] = [line.partition(": ")[::2] for line in tally.attention]
        say(f"{course.root.name}: {len(course.roster())} on the roster.")
    counts = ["graded", "missing", "attention", "to mark", "late", "flags", "mean"]
    if rows:
        print_table(["assignment", *counts], rows)
    if unreleased:
        remarks.append(f"Not released: {', '.join(unreleased)}.")
    print_data("".join(f"{inert(remark)}\n" for remark in remarks))
    for name, reasons in attention.items():
        say_by_reason(f"In need of your attention, in {name}:", reasons)


def explain(assignment: AssignmentName, student: StudentId) -> None:
    """Answer "why did I get this mark?", with the student's values beside the right ones."""
    from betahat.course.final_scores import final_score, students_with_work
    from betahat.dates import show_time
    from betahat.workflow.history import history

    with opened(assignment) as (course, name):
        if student not in students_with_work(course, name):
            known_student(course, student)
        result = final_score(course, name, student)
        _print_result(result, _lateness(course, name, result))
        zone, events = course.settings.timezone, history(course, name, student)
    if result.attempt:
        lines = [f"  {show_time(event.at, zone)}  {event.text}\n" for event in events]
        print_data(inert("".join([f"History (attempt {result.attempt} counts):\n", *lines])))


def key(
    assignment: AssignmentName,
    student: Annotated[str | None, Option(metavar="ID", help="For this student's data.")] = None,
    data: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Or for any CSV or xlsx file.")
    ] = None,
    x: Annotated[str | None, Option("--x", metavar="COL", help="The file's predictor.")] = None,
    y: Annotated[str | None, Option("--y", metavar="COL", help="The file's response.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the right values."""
    from betahat.course.issued_data import issued_variant
    from betahat.course.lesson import Lesson
    from betahat.course.real_data import read_xy
    from betahat.questions.dataset import Dataset
    from betahat.questions.key import Key

    with opened(assignment) as (course, name):
        lesson = Lesson(course, name)
        if student and not (data or x or y):
            lesson.require_released()
            dataset = issued_variant(lesson, known_student(course, student)).own
        elif data and x and y and not student:
            dataset = Dataset(read_xy(data, x, y), real=True)
        else:
            raise BetahatError("Give either --student ID, or --data FILE with --x COL and --y COL.")
        values = Key(lesson.assignment, dataset, partial=dataset.real).shown()
    if as_json:
        print_data(json.dumps(values, indent=1) + "\n")
    else:
        lines = (f"{name:<20} {_in_full(value)}\n" for name, value in values.items())
        print_data("".join(lines))


def mark(
    notebook: Annotated[
        Path,
        Argument(
            metavar="NOTEBOOK",
            help="An .ipynb file.",
            exists=True,
            dir_okay=False,
            show_default=False,
        ),
    ],
    assignment: Annotated[
        str, Option(metavar="NAME", help="Such as least_squares.", show_default=False)
    ],
    student: Annotated[str, Option(metavar="ID", help="Whose data it is.", show_default=False)],
    as_json: AsJson = False,
    no_sandbox: NoSandbox = False,
) -> None:
    """Mark one notebook and store nothing."""
    from betahat.lms.exports import student_json
    from betahat.workflow.grade import mark_files

    with opened(assignment) as (course, name):
        files = {f"{notebook.stem}.ipynb": notebook.read_bytes()}
        result = mark_files(
            course, name, known_student(course, student), files, sandbox=not no_sandbox
        )
    if as_json:
        print_data(json.dumps(student_json(result), indent=1, ensure_ascii=False) + "\n")
    else:
        _print_result(result)


def _print_result(result: "StudentResult", lateness: str = "") -> None:
    who = f"{result.id} ({result.name})" if result.name else result.id
    state = result.status.replace("_", " ")
    total = state if result.score is None else f"{result.score:g} of {result.max_score:g}"
    lines = [f"{who}: {total}", *([lateness] if lateness else [])]
    lines += [f"Not final: {result.held}"] if result.held else []
    lines += [f"Note: {note}" for note in result.notes]
    lines += [f"Flag, for you only: {flag}" for flag in result.flags]
    for question in result.questions:
        score = "?" if question.score is None else f"{question.score:g}"
        verdict = question.verdict.replace("_", " ")
        named = f": {question.mistake}" if question.mistake else ""
        lines.append(
            f"{question.name:<20} {f'{score}/{question.max_score:g}':>7}  {verdict}{named}"
        )
        lines += [f"    {line}" for line in _reasons(question)]
    print_data(inert("\n".join(lines)) + "\n")


def _reasons(question: "QuestionResult") -> list[str]:
    reasons = [question.message]
    if question.verdict != "correct" and question.expected is not None:
        gave = "" if question.value is None else f"Gave {value_text(question.value)}. "
        reasons.append(f"{gave}The right value is {value_text(question.expected)}.")
    if question.auto_score is not None:
        reasons.append(f"Changed by hand from {question.auto_score:g}.")
    if question.lapsed:
        reasons.append("A mark by hand was for an earlier answer, so it does not apply.")
    if question.score is None:
        reasons.append("Still to be marked by hand.")
    reasons.append(f"Comment: {question.comment}" if question.comment else "")
    return [reason for reason in reasons if reason]


def _lateness(course: "Course", name: str, result: "StudentResult") -> str:
    from betahat.course.final_scores import Scorer
    from betahat.dates import show_time

    scorer = Scorer(course, name)
    zone, due = course.settings.timezone, scorer.due_for(result.id)
    parts = [f"Handed in {show_time(result.submitted_at, zone)}."] if result.submitted_at else []
    if due:
        extension = "" if due == scorer.class_due.due else ", with an extension"
        parts.append(f"Due {show_time(due, zone)}{extension}.")
    if result.seconds_late:
        hours = result.seconds_late / 3600
        parts.append(f"{hours:.1f} hours late, which costs {result.late_penalty:g} points.")
    if result.marked_late and not result.submitted_at:
        parts.append("The LMS marks it LATE but gives no time, so no penalty is taken.")
    return " ".join(parts)


def _in_full(value: Any) -> str:
    """A key is for looking values up, so its lists are not abridged."""
    if isinstance(value, dict):
        return "; ".join(f"{part}: {_in_full(item)}" for part, item in value.items())
    if isinstance(value, list):
        return f"[{', '.join(map(_in_full, value))}]"
    return value_text(value)
