"""The course's assignments, the class on one of them, its report, and who lost marks where."""

import asyncio
import math
from http import HTTPStatus
from typing import Any

from betahat.course.final_scores import final_scores, title_of
from betahat.errors import BetahatError, Refusal
from betahat.reports.item_analysis import is_forgiven
from betahat.reports.patterns import find_patterns
from betahat.reports.wording import VERDICT_WORDS
from betahat.results import QuestionResult, StudentResult
from betahat.web.done import Done
from betahat.web.login import Role
from betahat.web.page import Page
from betahat.workflow import adjust
from betahat.workflow.overview import GROUPS, is_released
from betahat.workflow.report import class_report

ROWS = 100  # on one page


class TeachingPage(Page):
    """For instructors. An assignment or student in its address is one that the course has."""

    role = Role.INSTRUCTOR

    async def prepare(self) -> None:
        await super().prepare()
        if not self._finished:
            self._context = await self.work(self._look_up)

    async def show(self, template: str, **context: Any) -> None:
        name = self.path_kwargs.get("assignment")
        job = self.site.jobs.running(name) if name else None
        await super().show(template, **self._context | {"job": job} | context)

    def paged(self, rows: list[Any]) -> dict[str, Any]:
        typed, last = self.get_query_argument("page", ""), max(1, math.ceil(len(rows) / ROWS))
        page = min(max(1, int(typed[:9])), last) if typed.isdecimal() else 1
        shown = rows[(page - 1) * ROWS : page * ROWS]
        return {"rows": shown, "found": len(rows), "page": page, "last_page": last}

    def number(self, name: str, label: str) -> float:
        try:
            if math.isfinite(number := float(self.field(name))):
                return number
        except ValueError:
            pass
        raise BetahatError(f"{label} takes a number, not {self.field(name)!r}.")

    @property
    def waits(self) -> bool:
        """Whether the visitor would rather wait than see earlier figures."""
        return bool(self.get_query_argument("fresh", ""))

    def _look_up(self) -> dict[str, Any]:
        course, name = self.course, self.path_kwargs.get("assignment")
        context = {"zone": course.settings.timezone, "on_a_hub": course.is_on_a_hub}
        if name is None:
            return context
        if name not in course.assignments():
            raise Refusal(HTTPStatus.NOT_FOUND, f"There is no assignment called {name}.")
        id = self.path_kwargs.get("student")
        if id and id not in course.people([id]) and not course.store.attempts.of(name, id):
            raise Refusal(HTTPStatus.NOT_FOUND, f"There is no student with the id {id}.")
        return context | {
            "assignment": name,
            "title": title_of(course, name),
            "released": is_released(course, name),
            "own_data": course.has_own_data(name),
            "policy": course.settings.policy(name),
            "verdicts": VERDICT_WORDS | {"manual": "Marked by a person"},
        }


class CoursePage(TeachingPage):
    path = "assignments"
    menu = "Assignments"

    async def get(self) -> None:
        released = await self.work(
            lambda: {name: is_released(self.course, name) for name in self.course.assignments()}
        )
        names = [name for name in released if released[name]]
        found = await asyncio.gather(*(self.site.overviews.get(n, wait=self.waits) for n in names))
        await self.show(
            "course.html",
            overviews={name: overview for name, (overview, _) in zip(names, found, strict=True)},
            fresh=all(fresh for _, fresh in found),
            unreleased=[name for name in released if not released[name]],
            has_roster=await self.work(lambda: bool(self.course.store.people.count(""))),
        )


class ClassPage(TeachingPage):
    path = "assignments/{assignment}"

    async def get(self, assignment: str) -> None:
        overview, fresh = await self.site.overviews.get(assignment, wait=self.waits)
        group, search = self.get_query_argument("group", ""), self.get_query_argument("q", "")
        group = group if group in GROUPS else "all"
        await self.show(
            "class.html",
            overview=overview,
            fresh=fresh,
            groups={key: label for key, (label, _) in GROUPS.items()},
            group=group,
            search=search,
            **self.paged(overview.students(group, search) if overview else []),
        )


class ReportPage(TeachingPage):
    path = "assignments/{assignment}/report"

    async def get(self, assignment: str) -> None:
        def link(**what: str) -> str:
            page = "QuestionPage" if "question" in what else "ClassPage"
            page = "StudentWorkPage" if "student" in what else page
            return self.site.url(page, assignment=assignment, **what)

        self.show_document(await self.work(lambda: class_report(self.course, assignment, link)))


class QuestionPage(TeachingPage):
    """Who lost marks on a question, or made one slip in it, with what they answered."""

    path = "assignments/{assignment}/questions/{question}"

    async def get(self, assignment: str, question: str) -> None:
        asked = {
            key: self.get_query_argument(key, "")
            for key in ("notebook", "mistake", "verdict", "pattern")
        }
        first, rows = await self.work(self._answers, assignment, question, **asked)
        await self.show("question.html", question=first, asked=asked, **self.paged(rows))

    async def do_void(self, assignment: str, question: str) -> Done:
        undo = bool(self.field("undo"))
        self.site.jobs.require_idle(assignment)
        if not undo:
            self.confirm(
                f"Take {question} out of everybody's score?",
                "It leaves the maximum too, so every student's percentage may change. Grades "
                "that you have already sent to your LMS must be sent again.",
                button="Void the question",
            )
        await self.work(lambda: adjust.void(self.course, assignment, question, undo=undo))
        return Done(f"{question} counts again." if undo else f"{question} no longer counts.")

    def _answers(
        self, assignment: str, name: str, notebook: str, mistake: str, verdict: str, pattern: str
    ) -> tuple[QuestionResult, list[tuple[StudentResult, QuestionResult]]]:
        graded = [r for r in final_scores(self.course, assignment) if r.status == "graded"]
        answers = [
            (result, answer)
            for result in graded
            for answer in result.questions
            if answer.name == name and notebook in ("", answer.notebook)
        ]
        if not answers:
            raise Refusal(HTTPStatus.NOT_FOUND, f"No graded work has a question called {name}.")
        if pattern:
            found = [p for p in find_patterns(graded) if p.question == name]
            ids = {id for p in found if p.description == pattern for id in p.students}
            rows = [(result, answer) for result, answer in answers if result.id in ids]
        elif mistake:
            counted = [(r, a) for r, a in answers if not is_forgiven(a)]
            rows = [(r, a) for r, a in counted if (a.verdict, a.mistake) == ("mistake", mistake)]
        else:
            lost = [(r, a) for r, a in answers if a.score is not None and a.score < a.max_score]
            rows = [(result, answer) for result, answer in lost if verdict in ("", answer.verdict)]
        return answers[0][1], rows
