"""review: marking written answers in the terminal."""

import os
import re
import sys
from string import ascii_lowercase
from typing import TYPE_CHECKING, Annotated

from typer import Option

from betahat.answers.display import value_text
from betahat.cli.arguments import AssignmentName, opened, require_graded, say_if_not_final
from betahat.cli.terminal import ask, say, say_next, say_wrapped
from betahat.errors import BetahatError, Refusal
from betahat.reports.wording import counted

if TYPE_CHECKING:
    from betahat.course.rubrics import Rubric
    from betahat.results import QuestionResult
    from betahat.workflow.marking_queue import Decision, MarkingQueue, OpenAnswer

_MARK_AND_COMMENT = re.compile(r"(\d*[.,]?\d+|\+[a-z]*|=)(?:\s+(?![\d/.,\s]*$)(.*))?")


def review(
    assignment: AssignmentName,
    again: Annotated[bool, Option("--again", help="Show those already marked, too.")] = False,
) -> None:
    """Read the written answers one by one, and type a mark for each."""
    from betahat.course.records import account
    from betahat.workflow.marking_queue import MarkingQueue

    with opened(assignment) as (course, name):
        require_graded(course, name)
        say_if_not_final(course, name)
        queue, holder = MarkingQueue(course, name), f"{account()} (terminal {os.getpid()})"
        try:
            saved = _mark_all(queue, holder, again)
        finally:
            queue.release(holder)
        left = sum(question.waiting for question in queue.progress())
    say(f"\nSaved {counted(saved, 'mark')}. {counted(left, 'answer')} left to mark.")
    if left:
        say_next(f"`betahat review {name}` carries on from here.")
    else:
        say_next(
            f"`betahat export {name} --format LMS --template SHEET.csv -o upload.csv`, and "
            f"`betahat feedback {name}`."
        )


def _mark_all(queue: "MarkingQueue", holder: str, again: bool) -> int:
    """In the order of ids, on which a script that types the marks may rely."""
    from betahat.course.mirror import mirror_gradebook
    from betahat.course.records import account
    from betahat.workflow.marking_queue import AsRead

    answers = [
        answer
        for question in queue.progress()
        for answer in sorted(queue.answers(question.key), key=lambda answer: answer.student)
        if answer.waiting or again
    ]
    saved, asked = 0, None
    for number, listed in enumerate(answers, start=1):
        place, found = f"{number} of {len(answers)}", queue.try_open(listed, holder)
        if found is None or not (found.answer.waiting or again):
            taken = f"Another marker has taken the answer of {listed.student}."
            if not sys.stdin.isatty():  # the script's next line was meant for it
                raise BetahatError(f"{taken} The marks before it are saved.")
            say(f"\n[{place}] {taken}", "dim")
            continue
        answer = found.answer
        rubric = queue.rubric(answer.question).current()
        if asked != (asked := (answer.key, rubric.items)):
            _show_question(queue, answer.question, rubric)
        _show_answer(queue, found, place)
        try:
            decision = _ask_mark(rubric, is_request=answer.request is not None)
        except EOFError:
            break
        if decision:
            try:
                queue.save(answer.key, AsRead.of(found, rubric), decision, account())
            except Refusal as refusal:
                advice = f"`betahat review {queue.assignment} --again` lets you change it."
                say(f"{refusal} {advice}", "yellow")
            else:
                saved += 1
                mirror_gradebook(queue.course, queue.assignment, [answer.student])
    return saved


def _show_question(queue: "MarkingQueue", question: "QuestionResult", rubric: "Rubric") -> None:
    from betahat.workflow.marking_material import prompt_of

    prompt = prompt_of(queue.course, queue.assignment, question)
    say(f"\n{question.title or f'Question {question.name}'}", "bold")
    say_wrapped(prompt.text)
    if model := prompt.notes or prompt.solution:
        say("\nThe model answer", "bold")
        say_wrapped(model)
    if rubric.items:
        start = rubric.score([])
        say(f"\nThe rubric, from {start:g}. In place of a mark, `+ab` ticks a and b.", "bold")
        for letter, item in zip(ascii_lowercase, rubric.items, strict=False):
            say_wrapped(f"{letter}  {item.points:+g}  {item.sentence}")
    say("\nType a mark, or a mark and a comment. Each is saved at once. Enter skips, and q stops.")


def _show_answer(queue: "MarkingQueue", found: "OpenAnswer", place: str) -> None:
    from betahat.workflow.marking_material import material
    from betahat.workflow.review import describe_mark

    answer, score = found.answer, found.answer.question.score
    shown = material(queue.course, queue.assignment, found, anonymous=False)
    say(f"\n[{place}] {shown.who}" + ("" if score is None else f", now marked {score:g}"), "bold")
    values = ", ".join(
        f"{q.name}={value_text(q.value)}"
        for q in found.result.questions
        if isinstance(q.value, float | str)
    )
    for line in filter(None, [shown.story, values]):
        say_wrapped(line, "dim")
    say()
    texts = ["(A picture.)" if kind == "picture" else text for kind, text in shown.work]
    say_wrapped("\n\n".join(texts), "cyan")
    numbers = [
        f"{p.text}: {p.finding}" for each in shown.passages.values() for p in each if p.finding
    ]
    for line in filter(None, ["; ".join(numbers), shown.message]):
        say_wrapped(line, "dim")
    if answer.earlier:
        given = describe_mark(queue.course, answer.earlier)
        say_wrapped(f"A different answer, in attempt {answer.earlier.attempt}, got {given}")
    if answer.request:
        say_wrapped(f"The student asks for another look: {shown.request}", "yellow")
        say("Type a mark, or = to keep it, and then your reply.")


def _ask_mark(rubric: "Rubric", *, is_request: bool) -> "Decision | None":
    from betahat.workflow.marking_queue import Decision

    most = rubric.out_of
    ids = {letter: item.id for letter, item in zip(ascii_lowercase, rubric.items, strict=False)}
    while reply := ask(f"Mark, 0 to {most:g}: "):
        if reply.lower() in ("q", "quit"):
            raise EOFError
        match = _MARK_AND_COMMENT.fullmatch(reply)
        if match and (match[2] or not is_request):
            mark, words = match.groups()
            comment, answer = (None, words) if is_request else (words or None, "")
            if mark == "=" and is_request:
                return Decision(None, None, comment, answer)
            if mark[0] == "+" and ids and ids.keys() >= set(mark[1:]):
                return Decision([ids[letter] for letter in mark[1:]], None, comment, answer)
            if mark[0] not in "+=" and (score := float(mark.replace(",", "."))) <= most:
                return Decision(None, score, comment, answer)
        advice = f"Start with one number from 0 to {most:g}, as in `{most / 2:g} Give the units.`"
        if not sys.stdin.isatty():  # the next line of a script was meant for the next student
            raise BetahatError(f"{reply!r} is no mark; those before it are saved. {advice}")
        say(advice)
    return None
