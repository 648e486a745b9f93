"""review: marking written answers in the terminal."""

import re
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

from betahat.cli.arguments import AssignmentName, opened, require_graded, say_if_not_final
from betahat.cli.terminal import ask, say, say_next, say_wrapped
from betahat.errors import BetahatError
from betahat.reports.wording import counted

if TYPE_CHECKING:
    from betahat.course.course import Course
    from betahat.workflow.review import WrittenAnswer

_MARK_AND_COMMENT = re.compile(r"(\d*[.,]?\d+)(?:\s+(?![\d/.,\s]*$)(.*))?")


def review(
    assignment: AssignmentName,
    again: Annotated[bool, Option("--again", help="Show those already marked, too.")] = False,
) -> None:
    """Read the written answers one by one, and type a mark for each."""
    from betahat.workflow.review import Clash, save_mark, written_answers

    with opened(assignment) as (course, name):
        require_graded(course, name)
        say_if_not_final(course, name)
        answers = written_answers(course, name, marked_too=again)
        saved, asked = 0, None
        for number, answer in enumerate(answers, start=1):
            if asked != (asked := (answer.question.notebook, answer.question.name)):
                _show_question(course, name, answer)
            _show_answer(course, name, answer, f"{number} of {len(answers)}")
            try:
                given = _ask_mark(answer.question.max_score)
            except EOFError:
                break
            if given:
                score, comment = given
                try:
                    save_mark(course, name, answer.student, answer.question, score, comment or None)
                    saved += 1
                except Clash as clash:
                    say(f"{clash} `betahat review {name} --again` lets you change it.", "yellow")
        left = len(written_answers(course, name, marked_too=False))
    say(f"\nSaved {counted(saved, 'mark')}. {counted(left, 'answer')} left to mark.")
    if left:
        say_next(f"`betahat review {name}` carries on from here.")
    else:
        say_next(
            f"`betahat export {name} --format LMS --template SHEET.csv -o upload.csv`, and "
            f"`betahat feedback {name}`."
        )


def _show_question(course: "Course", name: str, answer: "WrittenAnswer") -> None:
    from betahat.workflow.review import prompt_and_model

    prompt, model = prompt_and_model(course, name, answer.question)
    say(f"\nQuestion {answer.question.name}", "bold")
    say_wrapped(prompt)
    if model:
        say("\nThe model answer", "bold")
        say_wrapped(model)
    say("\nType a mark, or a mark and a comment. Each is saved at once. Enter skips, and q stops.")


def _show_answer(course: "Course", name: str, answer: "WrittenAnswer", place: str) -> None:
    from betahat.workflow.review import context, describe_mark, last_mark, text_of

    student, score = answer.student, answer.question.score
    now = "" if score is None else f", now marked {score:g}"
    say(f"\n[{place}] {student.id} {student.name}".rstrip() + now, "bold")
    for line in filter(None, context(course, name, answer)):
        say_wrapped(line, "dim")
    say()
    say_wrapped(text_of(course, name, answer), "cyan")
    if answer.question.verdict == "manual" and answer.question.message:
        say_wrapped(answer.question.message, "dim")
    if answer.question.lapsed and (mark := last_mark(course, name, answer)):
        given = describe_mark(course, mark)
        say_wrapped(f"A different answer, in attempt {mark.attempt}, got {given}")


def _ask_mark(most: float) -> tuple[float, str] | None:
    while reply := ask(f"Mark, 0 to {most:g}: "):
        if reply.lower() in ("q", "quit"):
            raise EOFError
        match = _MARK_AND_COMMENT.fullmatch(reply)
        if match and (score := float(match[1].replace(",", "."))) <= most:
            return score, match[2] or ""
        advice = f"Start with one number from 0 to {most:g}, as in `{most / 2:g} Give the units.`"
        if not sys.stdin.isatty():  # the next line of a script was meant for the next student
            raise BetahatError(f"{reply!r} is no mark; those before it are saved. {advice}")
        say(advice)
    return None
