"""One student's work on an assignment, as the instructor sees it."""

from http import HTTPStatus
from typing import Any

from betahat.course.attempts import hand_ins
from betahat.course.final_scores import Scorer, final_score
from betahat.course.records import Extension
from betahat.dates import parse_time, show_time
from betahat.errors import BetahatError, Refusal
from betahat.files.writing import zipped
from betahat.grading.scheme import is_ours
from betahat.notebooks.parse import Cell
from betahat.reports.cells import MOST_OUTPUTS, Block, output_blocks, source_block
from betahat.reports.wording import points
from betahat.results import StudentResult
from betahat.web.class_pages import TeachingPage
from betahat.web.done import Done
from betahat.workflow import adjust, history
from betahat.workflow.feedback import FeedbackWriter, release_feedback
from betahat.workflow.review import notebooks_of, save_mark

STUDENT = "assignments/{assignment}/students/{student}"
MOST_DAYS = 3650


class StudentWorkPage(TeachingPage):
    path = STUDENT

    async def get(self, assignment: str, student: str) -> None:
        await self.show("student_work.html", **await self.work(self._read, assignment, student))

    async def do_extend(self, assignment: str, student: str) -> Done:
        return await self.work(self._extend, assignment, student)

    async def do_override(self, assignment: str, student: str) -> Done:
        return await self.work(self._override, assignment, student)

    async def do_choose(self, assignment: str, student: str) -> Done:
        number = int(self.number("attempt", "The attempt")) or None
        by = self.visitor.name
        await self.work(
            lambda: adjust.choose_attempt(self.course, assignment, student, number, by=by)
        )
        if number is None:
            return Done("The assignment's rule decides again which attempt counts.")
        return Done(f"Attempt {number} counts, until newer work comes in.")

    async def do_feedback(self, assignment: str, student: str) -> Done:
        undo, by = bool(self.field("undo")), self.visitor.name
        if not undo:
            self.confirm(
                f"Release feedback to {student}?",
                "They can read their marks and hints at once, and can no longer submit. You can "
                "hold it again, but not take back what they have read.",
                button="Release the feedback",
            )
        await self.work(
            lambda: release_feedback(self.course, assignment, student, undo=undo, by=by)
        )
        return Done("Their feedback is held again." if undo else "Their feedback is released.")

    def _read(self, assignment: str, student: str) -> dict[str, Any]:
        course = self.course
        result, scorer = final_score(course, assignment, student), Scorer(course, assignment)
        attempts = history.attempts(course, assignment, student)
        choice = course.store.selections.last(assignment, student)
        return {
            "result": result,
            "attempts": [(a, history.describe_attempt(course, a.attempt)) for a in attempts],
            "chosen": bool(choice and choice.attempt),
            "events": history.history(course, assignment, student),
            "due": scorer.due_for(student),
            "class_due": scorer.class_due.due,
            "returned": bool(course.store.returned.text(assignment, student)),
            "has_data": bool(course.store.issued.text(assignment, student)),
            "refused": self.field("question") if self.problem else "",
        }

    def _extend(self, assignment: str, student: str) -> Done:
        course, extension = self.course, Extension(by=self.visitor.name)
        zone = course.settings.timezone
        if not self.field("undo"):
            if bool(self.field("days")) == bool(self.field("until")):
                raise BetahatError("Give either a number of days or a new due time.")
            if self.field("until"):
                extension.until = parse_time(self.field("until"), zone, end_of_day=True)
            elif 0 <= (days := self.number("days", "Days")) <= MOST_DAYS:
                extension.days = days
            else:
                raise BetahatError(f"An extension is of 0 to {MOST_DAYS} days.")
        adjust.extend(course, assignment, student, extension)
        due = Scorer(course, assignment).due_for(student)
        return Done(f"For {student}, it is due {show_time(due, zone) if due else 'at no time'}.")

    def _override(self, assignment: str, student: str) -> Done:
        course, undo, reason = self.course, bool(self.field("undo")), self.field("reason")
        if not (undo or reason):
            raise BetahatError("Give a reason. The student reads it.")
        result = final_score(course, assignment, student)
        cell = self.field("notebook"), self.field("question")
        question = next((q for q in result.questions if (q.notebook, q.name) == cell), None)
        if question is None or result.content != self.field("content"):
            raise BetahatError("Your mark was not saved: other work counts now. Read it first.")
        question.mark = int(self.number("mark", "The mark that is replaced"))
        score, reason = (None, "") if undo else (self.number("score", "The mark"), reason)
        save_mark(course, assignment, result, question, score, reason=reason, by=self.visitor.name)
        now = final_score(course, assignment, student)
        return Done(f"{student} now has {points(now.score or 0)} of {points(now.max_score)}.")


class _AttemptPage(TeachingPage):
    def result(self, assignment: str, student: str, attempt: str) -> StudentResult:
        for scored in history.attempts(self.course, assignment, student):
            if str(scored.attempt.number) == attempt:
                if person := self.course.people([student]).get(student):
                    scored.result.name, scored.result.email = person.name, person.email
                return scored.result
        raise Refusal(HTTPStatus.NOT_FOUND, f"{student} has no attempt {attempt}.")


class NotebookPage(_AttemptPage):
    path = STUDENT + "/attempts/{attempt}"

    async def get(self, assignment: str, student: str, attempt: str) -> None:
        result = await self.work(self.result, assignment, student, attempt)
        notebooks = await self.work(
            lambda: {
                name: [_blocks(cell) for cell in notebook["cells"]]
                for name, notebook in notebooks_of(self.course, assignment, result).items()
            }
        )
        after = {(q.notebook, at): q for q in result.questions for at in q.cells}
        await self.show("notebook.html", result=result, notebooks=notebooks, questions=after)


class AttemptFeedback(_AttemptPage):
    path = STUDENT + "/attempts/{attempt}/feedback"

    async def get(self, assignment: str, student: str, attempt: str) -> None:
        result = await self.work(self.result, assignment, student, attempt)
        page = await self.work(lambda: FeedbackWriter(self.course, assignment).page(result))
        self.show_document(page)


class AttemptFiles(_AttemptPage):
    path = STUDENT + "/attempts/{attempt}/files"

    async def get(self, assignment: str, student: str, attempt: str) -> None:
        name = f"{assignment}-{student}-{attempt}"

        def files() -> bytes:
            number = self.result(assignment, student, attempt).attempt
            found = {h.number: h for h in hand_ins(self.course, assignment, student)}
            return zipped(found[number or 0].files(self.course), folder=name)

        self.download(f"{name}.zip", await self.work(files))


def _blocks(cell: Cell) -> list[Block]:
    outputs = [output for output in cell.get("outputs", []) if not is_ours(output)]
    shown = [block for output in outputs[:MOST_OUTPUTS] for block in output_blocks(output)]
    return [source_block(cell, cell["source"]), *shown]
