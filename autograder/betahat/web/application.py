"""The table of pages, and the Tornado application that serves it under a prefix."""

import mimetypes
import re
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

from tornado import web

from betahat.errors import Refusal
from betahat.web import (
    class_pages,
    markers,
    marking_answer,
    marking_progress,
    marking_rubric,
    roster,
    steps,
    student_work,
)
from betahat.web.login import ANY_ROLE
from betahat.web.page import Page
from betahat.web.site import Site
from betahat.web.templating import asset


class Home(Page):
    """Leads to the first entry of the visitor's menu."""

    path = ""
    role = ANY_ROLE

    async def get(self) -> None:
        for name, page in self.site.pages.items():
            if page.menu and self.visitor.may(page.role):
                return self.redirect(self.site.url(name))
        raise Refusal(HTTPStatus.NOT_FOUND, "There is nothing here for you yet.")


# In the order of the menu.
PAGES: list[type[Page]] = [
    Home,
    class_pages.CoursePage,
    class_pages.ClassPage,
    class_pages.ReportPage,
    class_pages.QuestionPage,
    student_work.StudentWorkPage,
    student_work.NotebookPage,
    student_work.AttemptFeedback,
    student_work.AttemptFiles,
    steps.StepsPage,
    steps.JobPage,
    steps.Handouts,
    steps.ReadyFile,
    marking_progress.MarkingPage,
    marking_progress.AssignmentMarkingPage,
    marking_progress.MarkingOptionsPage,
    marking_progress.MarkedAnswersPage,
    marking_answer.AnswerPage,
    marking_rubric.RubricPage,
    roster.RosterPage,
]
# A Hub has its own way of naming markers.
TOKEN_PAGES: list[type[Page]] = [markers.MarkersPage]


class _NoSuchPage(Page):
    role = ANY_ROLE

    async def prepare(self) -> None:
        await super().prepare()
        if not self._finished:
            raise Refusal(HTTPStatus.NOT_FOUND, "There is no page at this address.")


class _Asset(web.RequestHandler):
    """Open to all: the page that turns somebody away needs its styles too."""

    def get(self, name: str) -> None:
        if (content := asset(name)) is None:
            raise web.HTTPError(HTTPStatus.NOT_FOUND)
        self.set_header("Content-Type", f"{mimetypes.guess_type(name)[0]}; charset=utf-8")
        self.set_header("Cache-Control", "max-age=31536000, immutable")
        self.set_header("X-Content-Type-Options", "nosniff")
        self.finish(content)


def pages_application(
    site: Site, extra: Iterable[type[Page]] = (), **settings: Any
) -> web.Application:
    """`extra` are the pages of one way of serving, and `settings` are Tornado's."""
    site.pages = {page.__name__: page for page in (*PAGES, *extra)}
    prefix = re.escape(site.prefix)
    rules = [web.url(prefix + r"static/([\w.-]+)", _Asset)]
    for page in site.pages.values():
        if not getattr(page, "role", None):
            raise TypeError(f"{page.__name__} does not say which role it needs.")
        pattern = re.sub(r"\\{(\w+)\\}", r"(?P<\1>[^/]+)", re.escape(page.path))
        rules.append(web.url(prefix + pattern, page, {"site": site}))
    if site.prefix != "/":
        rules.append(web.url(prefix[:-1], web.RedirectHandler, {"url": site.prefix}))
    return web.Application(
        list(rules),
        default_handler_class=_NoSuchPage,
        default_handler_args={"site": site},
        log_function=lambda handler: None,  # an address may hold a token
        **settings,
    )
