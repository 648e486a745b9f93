"""The marking screen: one answer, with all that it takes to judge it."""

from typing import Any

from betahat.web.login import Role
from betahat.web.marking_base import MarkerPage
from betahat.web.page import Done
from betahat.workflow.marking_material import material
from betahat.workflow.marking_queue import (
    AsRead,
    Decision,
    MarkingQueue,
    OpenAnswer,
    last_marked,
    used_comments,
)
from betahat.workflow.regrade_requests import LONGEST_TEXT
from betahat.workflow.review import describe_mark

COMMENTS_SHOWN = 30
NO_ITEM = "0"  # "None of these", so that a mark with no ticks is given only on purpose


class AnswerPage(MarkerPage):
    """The query may name the `answer` to show, or the one to go on `after`."""

    path = "marking/{assignment}/{question}"

    async def get(self, assignment: str, question: str) -> None:
        await self.show("marking_answer.html", **await self.work(self._read, assignment, question))

    async def do_save(self, assignment: str, question: str) -> Done:
        numbers = {
            name: self.whole_number(self.field(name)) for name in ("attempt", "mark", "request")
        }
        code, content, rubric = map(self.field, ("code", "content", "rubric"))
        read = AsRead(code=code, content=content, rubric=rubric, **numbers)
        ticked = self.get_body_arguments("item")
        comments = [*self.get_body_arguments("reuse"), self.field("comment")]
        decision = Decision(
            items=[self.whole_number(id) for id in ticked if id != NO_ITEM] if ticked else None,
            score=self.typed_points(self.field("score")) if self.field("score") else None,
            comment="\n\n".join(filter(None, dict.fromkeys(comments))),
            reply=self.field("reply"),
        )

        def save() -> None:
            queue = self.queue(assignment)
            answer = queue.save(question, read, decision, self.visitor.name)
            self.copy_to_gradebook(queue, [answer.student])

        await self.work(save)
        return Done(url=self._address(after=code))

    async def do_undo(self, assignment: str, question: str) -> Done:
        code, number = self.field("code"), self.whole_number(self.field("mark"))

        def undo() -> None:
            queue = self.queue(assignment)
            answer = queue.undo(question, code, number, self.visitor.name)
            self.copy_to_gradebook(queue, [answer.student])

        await self.work(undo)
        return Done(url=self._address(answer=code, undone=number))

    async def do_hold(self, assignment: str, question: str) -> Done:
        """The script says that the marker is still at work on this answer."""

        def hold() -> bool:
            queue = self.queue(assignment)
            return queue.claim(queue.find(question, self.field("code")).code, self.visitor.name)

        return Done(data={"held": await self.work(hold)})

    def _address(self, **query: object) -> str:
        return self.site.url("AnswerPage", **self.path_kwargs, **query)

    def _read(self, assignment: str, question: str) -> dict[str, Any]:
        queue, name = self.queue(assignment), self.visitor.name
        refused = bool(self.problem) and self.field("do") == "save"
        if refused:  # somebody else may have it by now, but what was typed must not be lost
            found = queue.look(queue.find(question, self.field("code")))
        elif code := self.get_query_argument("answer", ""):
            found = queue.open(question, code, name)
        else:
            found = queue.next(question, name, self.get_query_argument("after", ""))
        answers = self.answers(queue, question)
        context = self.heading(queue, answers) | {"last": last_marked(answers, name), "found": None}
        if found is None:
            return context | {
                "others": [q for q in queue.progress() if q.waiting and q.key != question]
            }
        comments = used_comments(answers, COMMENTS_SHOWN)
        return context | self._answer(queue, found, refused) | {"comments": comments}

    def _answer(self, queue: MarkingQueue, found: OpenAnswer, refused: bool) -> dict[str, Any]:
        course, answer = queue.course, found.answer
        rubric = queue.rubric(answer.question).current()
        read = AsRead.of(found, rubric)
        shown = material(course, queue.assignment, found, anonymous=queue.options.anonymous)
        undone = self.get_query_argument("undone", "")
        marks = course.store.marks.of(queue.assignment, answer.student) if undone else []
        cell = (answer.question.notebook, answer.question.name)
        taken_back = [
            m for m in marks if str(m.number) == undone and (m.notebook, m.question) == cell
        ]
        start = taken_back[0] if taken_back else answer.mark
        form: dict[str, Any] = {"items": [], "score": "", "comment": "", "reply": "", "reuse": []}
        if refused:
            form |= {name: self.field(name) for name in ("score", "comment", "reply")}
            form |= {
                "items": self.get_body_arguments("item"),
                "reuse": self.get_body_arguments("reuse"),
            }
        elif start:
            form |= {"comment": start.comment, "reply": start.reply if taken_back else ""}
            if start.items is not None:
                known = [str(item.id) for item in rubric.items if item.id in start.items]
                form["items"] = known or [NO_ITEM]
            elif (points := start.points(answer.question.max_score)) is not None:
                form["score"] = f"{points:g}"
        return {
            "found": found,
            "shown": shown,
            "solution": shown.prompt.solution if self.visitor.may(Role.INSTRUCTOR) else "",
            "rubric": rubric,
            "read": read,
            "form": form,
            "undone": bool(taken_back) and not refused,
            "clashed": refused and self.field("mark") != str(read.mark),
            "earlier": answer.earlier and describe_mark(course, answer.earlier),
            "longest": LONGEST_TEXT,
        }
