"""The pages that show what is left to mark, and what has been given."""

from typing import Any

from betahat.course.final_scores import title_of
from betahat.web.login import Role
from betahat.web.marking_base import MarkerPage
from betahat.web.page import Done
from betahat.workflow.marking_queue import MarkingOptions, MarkingQueue


class MarkingPage(MarkerPage):
    path = "marking"
    menu = "Marking"

    async def get(self, assignment: str = "") -> None:
        await self.show("marking.html", assignments=await self.work(self._assignments, assignment))

    def _assignments(self, only: str) -> list[dict[str, Any]]:
        names = [only] if only else self.course.store.results.assignments()
        found = [self._progress(self.queue(name)) for name in names]
        return [each for each in found if each["questions"]]

    def _progress(self, queue: MarkingQueue) -> dict[str, Any]:
        queue.release(self.visitor.name)  # they have left the answer that they had open
        if self.visitor.may(Role.INSTRUCTOR):
            queue.take_in_formgrader()
        return {
            "name": queue.assignment,
            "title": title_of(queue.course, queue.assignment),
            "questions": queue.progress(),
            "options": queue.options,
            "at_work": sorted(queue.claims()),
        }


class AssignmentMarkingPage(MarkingPage):
    path = "marking/{assignment}"
    menu = ""


class MarkingOptionsPage(MarkerPage):
    path = "assignments/{assignment}/marking"
    role = Role.INSTRUCTOR

    async def get(self, assignment: str) -> None:
        self.redirect(self.site.url("AssignmentMarkingPage", assignment=assignment))

    async def do_options(self, assignment: str) -> Done:
        anonymous, shuffled = bool(self.field("anonymous")), bool(self.field("shuffled"))
        queue = await self.work(self.queue, assignment)
        if not anonymous and await self.work(lambda: queue.options.anonymous):
            self.confirm(
                "Show students' names to every marker?",
                "They will see whose each answer is, including those that are already marked.",
                button="Show the names",
            )
        await self.work(queue.set_options, MarkingOptions(anonymous=anonymous, shuffled=shuffled))
        return Done("Saved.", self.site.url("AssignmentMarkingPage", assignment=assignment))


class MarkedAnswersPage(MarkerPage):
    path = "marking/{assignment}/{question}/marked"

    async def get(self, assignment: str, question: str) -> None:
        await self.show("marking_marked.html", **await self.work(self._read, assignment, question))

    def _read(self, assignment: str, question: str) -> dict[str, Any]:
        queue = self.queue(assignment)
        answers, anonymous = self.answers(queue, question), queue.options.anonymous
        by, item = self.get_query_argument("by", ""), self.get_query_argument("item", "")
        rows = [
            (answer.code, "" if anonymous else answer.student, answer.question.score, mark)
            for answer in answers
            if (mark := answer.mark) and answer.question.score is not None
            if by in ("", mark.by) and item in ("", *map(str, mark.items or []))
        ]
        rows.sort(key=lambda row: row[-1].at, reverse=True)
        items = queue.rubric(answers[0].question).current().items
        places = {each.id: place for place, each in enumerate(items, start=1)}
        chosen = next((each for each in items if str(each.id) == item), None)
        return self.heading(queue, answers) | {
            "rows": rows,
            "by": by,
            "item": chosen,
            "places": places,
        }
