"""The service's routes. None of them takes a name or a time from the request."""

import functools
import logging
import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from http import HTTPStatus
from typing import IO, Any

from tornado import web

from betahat.dates import show_time
from betahat.errors import Refusal
from betahat.files.reading import MB
from betahat.hub.access import Route, Service
from betahat.hub.archives import INCOMING_FOLDER, too_large
from betahat.hub.feedback import StudentFeedback
from betahat.hub.student_api import sent
from betahat.nbgrader_io.timestamps import format_timestamp

log = logging.getLogger(__name__)
UPLOADS_AT_ONCE = 4
ZIP_OVERHEAD = 2 * MB


class _Course(Route):
    async def get(self) -> None:
        offered = functools.partial(self.student_api.on_offer, before_opening=self.teaches)
        names = await self.work("receipts", offered)
        course = self.service.live.current()
        self.finish(
            {
                "course": course.nbgrader.course_id or self.service.name,
                "user": self.login,
                "teaches": self.teaches,
                "pages": self.service.public_url or self.service.login.base_url,
                "assignments": names,
                "max_mb": course.settings.limits.submission_mb,
                "max_files": course.limits.files,
            }
        )


class _Overview(Route):
    async def get(self) -> None:
        listed = await self.work("lists", self.student_api.overview, self.person)
        self.finish({"assignments": listed})


class _Handout(Route):
    async def get(self, name: str) -> None:
        content = await self.work("pages", self.student_api.fetch, self.person, name, self.is_staff)
        self.set_header("Content-Type", "application/zip")
        self.finish(content)


@web.stream_request_body
class _Submit(Route):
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
        self._upload = course.root / INCOMING_FOLDER / secrets.token_hex(16)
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
        arguments = (self.login, name, self._upload, key, now, self.is_staff)
        number, attempt = await self.work("receipts", self.student_api.submit, *arguments)
        self.service.wake_grader()
        log.info("Receipt %s: %s, %s, attempt %d", attempt.receipt, self.login, name, number)
        stamp = format_timestamp(attempt.at)
        shown = show_time(attempt.at, self.service.live.current().settings.timezone)
        self.set_status(HTTPStatus.CREATED)
        self.finish(
            {"receipt": attempt.receipt, "timestamp": stamp, "attempt": number, "time": shown}
        )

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


class _OwnAttempts(Route):
    async def get(self) -> None:
        self.finish({"attempts": await self.work("lists", self._listing, self.person)})

    def _listing(self, login: str) -> list[dict[str, Any]]:
        live, student = self.service.live, self.student_api.student(login)
        course = live.current()
        names = [n for n in course.store.offers.assignments() if sent(course, n, student)]
        return [entry for name in names for entry in StudentFeedback(live, name, student).listing()]


class _Feedback(Route):
    async def get(self, name: str, receipt: str) -> None:
        self.finish(await self.work("pages", self._page, self.person, name, receipt))

    def _page(self, login: str, name: str, receipt: str) -> str:
        live, student = self.service.live, self.student_api.student(login)
        if not sent(live.current(), name, student):
            raise Refusal(HTTPStatus.NOT_FOUND, "You have no attempt with that receipt.")
        return StudentFeedback(live, name, student).page(receipt)


class _InstructorRoute(Route):
    for_instructors = True

    async def tell(self, function: Callable[..., str], *arguments: Any) -> None:
        message = await self.work("instructors", function, *arguments)
        self.service.wake_grader()
        self.finish({"message": message})


class _Release(_InstructorRoute):
    async def put(self, name: str) -> None:
        await self.tell(self.instructor_api.release, name)

    async def delete(self, name: str) -> None:
        await self.tell(self.instructor_api.unrelease, name)


class _ReleaseFeedback(_InstructorRoute):
    async def put(self, name: str) -> None:
        student = self.get_query_argument("student", None)
        await self.tell(self.instructor_api.release_feedback, name, student, self.login)

    async def delete(self, name: str) -> None:
        student = self.get_query_argument("student", None)
        await self.tell(self.instructor_api.hold_feedback, name, student)


class _Progress(_InstructorRoute):
    async def get(self, name: str) -> None:
        self.finish(await self.work("instructors", self.instructor_api.progress, name))


class _ClassAttempts(_InstructorRoute):
    async def get(self) -> None:
        self.finish({"attempts": await self.work("instructors", self.instructor_api.attempts)})


class _Status(_InstructorRoute):
    async def get(self) -> None:
        self.finish(await self.work("instructors", self.instructor_api.status))


class _Alive(web.RequestHandler):
    def get(self) -> None:
        self.set_header("Content-Type", "text/plain")
        self.finish("betahat is running.\n")


def api_rules(service: Service, prefix: str) -> list[web.URLSpec]:
    """`prefix` is a regular expression."""
    routes = {
        "course": _Course,
        "attempts": _OwnAttempts,
        "assignments": _Overview,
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
    return [web.url(f"{prefix}v1/", _Alive), *rules]
