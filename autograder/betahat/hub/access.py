"""What every route shares: who is asking, whether they may, and how a refusal is sent."""

import asyncio
import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, ClassVar, TypeVar

from jupyterhub.services.auth import HubAuth, HubOAuth
from tornado import web

from betahat.course.live import LiveCourse
from betahat.errors import BetahatError, Refusal
from betahat.hub.instructor_api import InstructorApi
from betahat.hub.scopes import marking_scope, teaching_scope
from betahat.hub.student_api import StudentApi
from betahat.web.login import Role

log = logging.getLogger(__name__)
Result = TypeVar("Result")
REQUESTS_PER_MINUTE = 600
OUR_FAULT = "The course's service failed. Try again, and tell your instructor if it keeps failing."
# Separate threads for each kind of work, so that a receipt never queues behind a page.
THREADS = {"receipts": 4, "lists": 2, "pages": 1, "instructors": 2}


@dataclass
class Service:
    name: str
    auth: HubAuth  # remembers a token for long enough to carry a deadline rush
    login: HubOAuth  # for pages and instructors' routes, where a withdrawn role must soon show
    live: LiveCourse
    wake_grader: Callable[[], None]
    public_url: str = ""  # of the pages, if the Hub knows its own
    pools: dict[str, ThreadPoolExecutor] = field(
        default_factory=lambda: {kind: ThreadPoolExecutor(n) for kind, n in THREADS.items()}
    )
    requests: dict[str, deque[float]] = field(
        default_factory=lambda: defaultdict(lambda: deque(maxlen=REQUESTS_PER_MINUTE))
    )
    uploads: dict[str, int] = field(default_factory=lambda: defaultdict(int))

    @property
    def teaching_scope(self) -> str:
        return teaching_scope(self.name)

    def roles(self, user: dict[str, Any]) -> Role:
        """Staff may try an assignment, so whoever has access has a student's role too."""
        # The Hub names the owner of any token. Whether it may come here is for us to check.
        if not self.auth.check_scopes(self.auth.access_scopes, user):
            raise Refusal(
                HTTPStatus.FORBIDDEN,
                "You have no access to this course. If you have just joined it, stop your server "
                "and start it again (File > Hub Control Panel).",
            )
        roles = Role.STUDENT
        if self.teaching_scope in user["scopes"]:
            roles |= Role.INSTRUCTOR
        if marking_scope(self.name) in user["scopes"]:
            roles |= Role.MARKER
        return roles

    def count_request(self, login: str) -> None:
        recent, now = self.requests[login], time.monotonic()
        if len(recent) == REQUESTS_PER_MINUTE and now - recent[0] < 60:
            message = f"You have made {REQUESTS_PER_MINUTE} requests in a minute. Wait a minute."
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, message)
        recent.append(now)


class Route(web.RequestHandler):
    """Only a token in the header counts. With no cookie, no other site can act for a user."""

    for_instructors: ClassVar[bool] = False
    teaches = False

    def initialize(self, service: Service) -> None:
        self.service = service
        self.student_api = StudentApi(service.live)
        self.instructor_api = InstructorApi(service.live)

    def set_default_headers(self) -> None:
        self.set_header("Cache-Control", "no-store")
        self.set_header("Content-Security-Policy", "sandbox")
        self.set_header("X-Content-Type-Options", "nosniff")

    async def prepare(self) -> None:
        service = self.service
        scheme, _, token = self.request.headers.get("Authorization", "").partition(" ")
        has_token = scheme.lower() in ("token", "bearer") and token.isascii() and token.strip()
        auth = service.login if self.for_instructors else service.auth
        user = await auth.user_for_token(token.strip(), sync=False) if has_token else None
        if not user:
            message = "The Hub does not know your token. Stop your server and start it again."
            raise Refusal(HTTPStatus.UNAUTHORIZED, message)
        roles = service.roles(user)
        self.login, self.is_person = user["name"], user["kind"] == "user"
        self.teaches, self.is_staff = Role.INSTRUCTOR in roles, roles != Role.STUDENT
        if not self.teaches:
            if self.for_instructors or not self.is_person:
                message = f"This is for instructors, who hold the scope {service.teaching_scope}."
                raise Refusal(HTTPStatus.FORBIDDEN, message)
            service.count_request(self.login)

    @property
    def person(self) -> str:
        if not self.is_person:  # a service could bear a student's name
            raise Refusal(HTTPStatus.FORBIDDEN, "Only a user of the Hub can do this.")
        return self.login

    async def work(self, kind: str, function: Callable[..., Result], *arguments: Any) -> Result:
        pool = self.service.pools[kind]
        return await asyncio.get_running_loop().run_in_executor(pool, function, *arguments)

    def write_error(self, status_code: int, **details: Any) -> None:
        error = details["exc_info"][1] if "exc_info" in details else None
        message = OUR_FAULT if status_code >= 500 else HTTPStatus(status_code).phrase
        if isinstance(error, Refusal):
            self.set_status(error.status)
            message = str(error)
        elif isinstance(error, BetahatError) and self.teaches:
            self.set_status(HTTPStatus.CONFLICT)
            message = str(error)
        self.finish({"message": message})

    def log_exception(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if not isinstance(error, BetahatError):
            super().log_exception(kind, error, traceback)
        elif not isinstance(error, Refusal):
            log.error("%s", error)
