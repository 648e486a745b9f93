"""A student's own pages. No address names a student: the login alone says whose they are."""

from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import Any

from betahat.course.deadlines import class_due
from betahat.course.final_scores import title_of
from betahat.errors import Refusal
from betahat.hub.feedback import Receipt, StudentFeedback
from betahat.hub.offers import REMOVED, was_removed
from betahat.hub.rules import Position
from betahat.hub.student_api import StudentApi, sent
from betahat.nbgrader_io.late_penalty import configured_penalty
from betahat.results import QuestionResult
from betahat.web.done import Done
from betahat.web.login import Role
from betahat.web.page import Page
from betahat.workflow.regrade_requests import (
    LONGEST_TEXT,
    RequestAndReply,
    ask_for_regrade,
    regrade_requests,
)

WITHDRAWN = "This assignment is not taking work now."


@dataclass(frozen=True)
class OwnWork:
    """One assignment, as far as one student may see it."""

    name: str
    title: str
    position: Position
    class_due: datetime | None
    closed: str  # why no attempt is taken, or ""
    receipts: list[Receipt]
    undecided: bool  # which attempt counts may not be shown yet
    has_other_work: bool
    requests: list[RequestAndReply]

    @property
    def questions(self) -> dict[str, QuestionResult]:
        """Those of the attempt that counts whose marks the student can see, by notebook/name."""
        results = [r.result for r in self.receipts if r.counts and r.result]
        return {
            f"{question.notebook}/{question.name}": question
            for result in results
            for question in result.questions
            if result.status == "graded"
            and question.score is not None
            and question.verdict != "void"
        }


class _StudentPage(Page):
    role = Role.STUDENT

    def student(self) -> str:
        return StudentApi(self.site.live).student(self.visitor.name)

    def require_attempt(self, name: str, student: str) -> None:
        """The same answer whether or not there is such an assignment."""
        if not sent(self.course, name, student):
            raise Refusal(HTTPStatus.NOT_FOUND, "You have handed in nothing under that name.")

    def own_work(self, name: str, student: str, on_offer: list[str]) -> OwnWork:
        course, feedback = self.course, StudentFeedback(self.site.live, name, student)
        position, closed = feedback.position, "" if name in on_offer else WITHDRAWN
        return OwnWork(
            name=name,
            title=title_of(course, name),
            position=position,
            class_due=class_due(course, name).due,
            closed=REMOVED if was_removed(course, student) else position.closed or closed,
            receipts=feedback.receipts(),
            undecided=feedback.undecided,
            has_other_work=feedback.has_other_work,
            requests=regrade_requests(course, name, student) if position.shows_feedback else [],
        )


class OwnWorkPage(_StudentPage):
    path = "me"
    menu = "My work"

    async def get(self) -> None:
        await self.show("own_work.html", **await self.work(self._read))

    def _read(self) -> dict[str, Any]:
        course, student = self.course, self.student()
        on_offer = StudentApi(self.site.live).on_offer()
        assignments = [
            self.own_work(name, student, on_offer)
            for name in course.store.offers.assignments()
            if name in on_offer or sent(course, name, student)
        ]
        return {
            "assignments": sorted(assignments, key=_urgency),
            "zone": course.settings.timezone,
            "has_own_penalty": configured_penalty(course.nbgrader) is not None,
        }


class OwnFeedbackPage(_StudentPage):
    path = "me/{assignment}/feedback/{receipt}"

    async def get(self, assignment: str, receipt: str) -> None:
        self.show_document(await self.work(self._page, assignment, receipt))

    def _page(self, assignment: str, receipt: str) -> str:
        self.require_attempt(assignment, student := self.student())
        return StudentFeedback(self.site.live, assignment, student).page(receipt)


class OwnRequestsPage(_StudentPage):
    path = "me/{assignment}/requests"

    async def get(self, assignment: str) -> None:
        own, zone = await self.work(lambda: (self._own(assignment), self.course.settings.timezone))
        await self.show("own_requests.html", own=own, zone=zone, longest=LONGEST_TEXT)

    async def do_ask(self, assignment: str) -> Done:
        await self.work(self._ask, assignment)
        return Done("Your request is with the markers. Their reply will show here.")

    def _own(self, assignment: str) -> OwnWork:
        self.require_attempt(assignment, student := self.student())
        return self.own_work(assignment, student, on_offer=[assignment])

    def _ask(self, assignment: str) -> None:
        course, student = self.course, self.student()
        if was_removed(course, student):
            raise Refusal(HTTPStatus.FORBIDDEN, REMOVED)
        question = self._own(assignment).questions.get(self.field("question"))
        if question is None:
            raise Refusal(HTTPStatus.CONFLICT, "Choose a question whose mark you can see.")
        text = self.field("text")
        ask_for_regrade(course, assignment, student, question.notebook, question.name, text)


def _urgency(own: OwnWork) -> tuple[int, float]:
    """What is due next comes first, and what is over comes last, the latest of those first."""
    due = own.position.due
    if own.closed or (own.receipts and own.position.is_late(own.position.now)):
        return 2, -due.timestamp() if due else 0
    return (0, due.timestamp()) if due else (1, 0)


STUDENT_PAGES: list[type[Page]] = [OwnWorkPage, OwnFeedbackPage, OwnRequestsPage]
