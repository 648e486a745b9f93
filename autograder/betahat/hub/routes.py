"""The service's routes. None of them takes a name or a time from the request."""

import asyncio
import functools
import logging
import secrets
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http import HTTPStatus
from typing import IO, Any, ClassVar, TypeVar

from jupyterhub.services.auth import HubAuth
from tornado import web

from betahat.adapter.timestamps import format_timestamp
from betahat.errors import BetahatError
from betahat.hub.archives import MB, too_large
from betahat.hub.desk import Desk
from betahat.hub.ledger import Ledger
from betahat.hub.live import LiveCourse
from betahat.hub.office import Office
from betahat.hub.refusal import Refusal
from betahat.hub.returns import Returns

log = logging.getLogger(__name__)
Result = TypeVar("Result")
REQUESTS_PER_MINUTE = 600
UPLOADS_AT_ONCE = 4
ZIP_OVERHEAD = 2 * MB
OUR_FAULT = "The course's service failed. Try again, and tell your instructor if it keeps failing."
# Separate threads for each kind of work, so that a receipt never queues behind a page.
THREADS = {"receipts": 4, "lists": 2, "pages": 1, "office": 2}


@dataclass
class Service:
    name: str
    auth: HubAuth
    live: LiveCourse
    ledger: Ledger
    wake_grader: Callable[[], None]
    pools: dict[str, ThreadPoolExecutor] = field(
        default_factory=lambda: {kind: ThreadPoolExecutor(n) for kind, n in THREADS.items()}
    )
    requests: dict[str, deque[float]] = field(
        default_factory=lambda: defaultdict(lambda: deque(maxlen=REQUESTS_PER_MINUTE))
    )
    uploads: dict[str, int] = field(default_factory=lambda: defaultdict(int))

    @property
    def teaching_scope(self) -> str:
        return f"custom:{self.name}:teach"


class _Route(web.RequestHandler):
    """Only a token in the header counts. With no cookie, no other site can act for a user."""

    for_instructors: ClassVar[bool] = False
    teaches = False

    def initialize(self, service: Service) -> None:
        self.service = service
        self.desk = Desk(service.live, service.ledger)
        self.office = Office(service.live, service.ledger)

    def set_default_headers(self) -> None:
        self.set_header("Cache-Control", "no-store")
        self.set_header("Content-Security-Policy", "sandbox")
        self.set_header("X-Content-Type-Options", "nosniff")

    async def prepare(self) -> None:
        service = self.service
        scheme, _, token = self.request.headers.get("Authorization", "").partition(" ")
        has_token = scheme.lower() in ("token", "bearer") and token.isascii() and token.strip()
        user = await service.auth.user_for_token(token.strip(), sync=False) if has_token else None
        if not user:
            message = "The Hub does not know your token. Stop your server and start it again."
            raise Refusal(HTTPStatus.UNAUTHORIZED, message)
        # The Hub names the owner of any token. Whether it may come here is for us to check.
        if not service.auth.check_scopes(service.auth.access_scopes, user):
            raise Refusal(
                HTTPStatus.FORBIDDEN,
                "You have no access to this course. If you have just joined it, stop your server "
                "and start it again (File > Hub Control Panel).",
            )
        self.login, self.is_person = user["name"], user["kind"] == "user"
        self.teaches = service.teaching_scope in user["scopes"]
        if not self.teaches:
            if self.for_instructors or not self.is_person:
                message = f"This is for instructors, who hold the scope {service.teaching_scope}."
                raise Refusal(HTTPStatus.FORBIDDEN, message)
            self._count_request()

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

    def _count_request(self) -> None:
        recent, now = self.service.requests[self.login], time.monotonic()
        if len(recent) == REQUESTS_PER_MINUTE and now - recent[0] < 60:
            message = f"You have made {REQUESTS_PER_MINUTE} requests in a minute. Wait a minute."
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, message)
        recent.append(now)


class _Course(_Route):
    async def get(self) -> None:
        offered = functools.partial(self.desk.on_offer, before_opening=self.teaches)
        names = await self.work("receipts", offered)
        course = self.service.live.current()
        self.finish(
            {
                "course": course.nbgrader.course_id or self.service.name,
                "user": self.login,
                "teaches": self.teaches,
                "assignments": names,
                "max_mb": course.settings.limits.submission_mb,
                "max_files": course.limits.files,
            }
        )


class _Handout(_Route):
    async def get(self, name: str) -> None:
        content = await self.work("pages", self.desk.fetch, self.person, name)
        self.set_header("Content-Type", "application/zip")
        self.finish(content)


@web.stream_request_body
class _Submit(_Route):
    SUPPORTED_METHODS = ("POST",)
    _file: IO[bytes] | None = None
    _storing = False

    async def prepare(self) -> None:
        await super().prepare()
        course = self.service.live.current()
        most = course.settings.limits.submission_mb * MB + ZIP_OVERHEAD
        length = self.request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > most:
            raise too_large(course)
        if self.service.uploads[self.person] >= UPLOADS_AT_ONCE:
            message = "Your earlier submissions are still coming in. Wait, then submit again."
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, message)
        connection: Any = self.request.connection
        if connection.stream.closed():  # while we asked the Hub; nothing would clean up after it
            raise web.Finish
        connection.set_max_body_size(most)
        self._upload = self.service.ledger.incoming / secrets.token_hex(16)
        self._file = self._upload.open("xb")
        self.service.uploads[self.login] += 1

    def data_received(self, chunk: bytes) -> None:
        if self._file:
            self._file.write(chunk)

    async def post(self, name: str) -> None:
        # Taken after the last byte, or a slow upload would backdate its own contents.
        now, self._storing = datetime.now(UTC), True
        assert self._file
        self._file.close()
        key = self.request.headers.get("Idempotency-Key", "")[:100]
        arguments = (self.login, name, self._upload, key, now)
        number, attempt = await self.work("receipts", self.desk.submit, *arguments)
        self.service.wake_grader()
        log.info("Receipt %s: %s, %s, attempt %d", attempt.receipt, self.login, name, number)
        stamp = format_timestamp(attempt.at)
        self.set_status(HTTPStatus.CREATED)
        self.finish({"receipt": attempt.receipt, "timestamp": stamp, "attempt": number})

    def on_connection_close(self) -> None:
        super().on_connection_close()
        if not self._storing:
            self.on_finish()

    def on_finish(self) -> None:
        if file := self._file:
            self._file = None
            self.service.uploads[self.login] -= 1
            self._upload.unlink(missing_ok=True)
            file.close()


class _OwnAttempts(_Route):
    async def get(self) -> None:
        self.finish({"attempts": await self.work("lists", self._listing, self.person)})

    def _listing(self, login: str) -> list[dict[str, Any]]:
        live, ledger, student = self.service.live, self.service.ledger, self.desk.student(login)
        names = [n for n in ledger.histories.assignments() if ledger.histories.text(n, student)]
        return [entry for name in names for entry in Returns(live, ledger, name, student).listing()]


class _Feedback(_Route):
    async def get(self, name: str, receipt: str) -> None:
        self.finish(await self.work("pages", self._page, self.person, name, receipt))

    def _page(self, login: str, name: str, receipt: str) -> str:
        live, ledger, student = self.service.live, self.service.ledger, self.desk.student(login)
        if not ledger.histories.text(name, student):
            raise Refusal(HTTPStatus.NOT_FOUND, "You have no attempt with that receipt.")
        return Returns(live, ledger, name, student).page(receipt)


class _OfficeRoute(_Route):
    for_instructors = True

    async def tell(self, function: Callable[..., str], *arguments: Any) -> None:
        message = await self.work("office", function, *arguments)
        self.service.wake_grader()
        self.finish({"message": message})


class _Release(_OfficeRoute):
    async def put(self, name: str) -> None:
        await self.tell(self.office.release, name)

    async def delete(self, name: str) -> None:
        await self.tell(self.office.unrelease, name)


class _ReleaseFeedback(_OfficeRoute):
    async def put(self, name: str) -> None:
        await self.tell(
            self.office.release_feedback, name, self.get_query_argument("student", None)
        )


class _Progress(_OfficeRoute):
    async def get(self, name: str) -> None:
        self.finish(await self.work("office", self.office.progress, name))


class _ClassAttempts(_OfficeRoute):
    async def get(self) -> None:
        self.finish({"attempts": await self.work("office", self.office.attempts)})


class _Status(_OfficeRoute):
    async def get(self) -> None:
        self.finish(await self.work("office", self.office.status))


class _Alive(web.RequestHandler):
    def get(self) -> None:
        self.set_header("Content-Type", "text/plain")
        self.finish("betahat is running. In JupyterLab, open Nbgrader > Assignment List.\n")


def application(service: Service, prefix: str) -> web.Application:
    routes = {
        "course": _Course,
        "attempts": _OwnAttempts,
        "assignments/([^/]+)": _Handout,
        "assignments/([^/]+)/attempts": _Submit,
        "assignments/([^/]+)/attempts/([^/]+)/feedback": _Feedback,
        "class/attempts": _ClassAttempts,
        "class/status": _Status,
        "class/assignments/([^/]+)/release": _Release,
        "class/assignments/([^/]+)/feedback": _ReleaseFeedback,
        "class/assignments/([^/]+)/progress": _Progress,
    }
    rules = [
        web.url(f"{prefix}v1/{path}", route, {"service": service}) for path, route in routes.items()
    ]
    return web.Application([web.url(prefix, _Alive), *rules])
