"""The base of every page: the check of its role, forms, confirmations and errors."""

import asyncio
import functools
import hashlib
import logging
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path, PureWindowsPath
from typing import Any, ClassVar, ParamSpec, TypeVar
from urllib.parse import quote, urlsplit

from tornado import httputil, web

from betahat.course.course import Course
from betahat.errors import BetahatError, Refusal
from betahat.files.writing import write_file
from betahat.web.done import Done
from betahat.web.login import Role, Visitor
from betahat.web.site import Site
from betahat.web.templating import render_page

log = logging.getLogger(__name__)
Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")
MB = 2**20
REPEAT_SECONDS = 30  # for how long the same form, sent again, is answered from memory
_POLICY = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; "
PAGE_POLICY = _POLICY + (
    "script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'"
)
DOCUMENT_POLICY = _POLICY + "style-src 'unsafe-inline'; img-src data:; form-action 'none'"
OUR_FAULT = "betahat could not do that. Try again; if it keeps failing, the server's log says why."
STALE_FORM = "This form did not come from these pages, or is too old. Reload it and try again."


@dataclass
class _Unconfirmed(Exception):
    question: str
    consequences: Sequence[str]
    button: str
    digest: str


class Page(web.RequestHandler):
    """A subclass declares `path` and `role`, and defines `get` and a `do_NAME` for each form."""

    SUPPORTED_METHODS = ("GET", "POST")
    path: ClassVar[str]  # below the prefix, such as "assignments/{assignment}"
    role: ClassVar[Role]
    menu: ClassVar[str] = ""  # its entry in the top bar, if it has one
    visitor: Visitor
    problem = ""  # why the form that was just sent was refused

    def initialize(self, site: Site) -> None:
        self.site = site

    def set_default_headers(self) -> None:
        self.clear_header("Server")
        self.set_header("Cache-Control", "no-store")
        self.set_header("Content-Security-Policy", PAGE_POLICY)
        self.set_header("Cross-Origin-Opener-Policy", "same-origin")
        self.set_header("Referrer-Policy", "same-origin")
        self.set_header("X-Content-Type-Options", "nosniff")

    def compute_etag(self) -> None:
        return None

    async def prepare(self) -> None:
        visitor = await self.site.login.identify(self)
        if visitor is None:
            return
        self.visitor = visitor
        if not visitor.may(self.role):
            wanted = " and ".join(f"{str(role.name).lower()}s" for role in self.role)
            raise Refusal(HTTPStatus.FORBIDDEN, f"This page is for {wanted}.")
        if self.request.method != "GET":
            self._refuse_forgery()

    @property
    def course(self) -> Course:
        """For use inside `work`, as it may read files."""
        return self.site.live.current()

    async def work(
        self, step: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Value:
        """Run anything that reads or writes the course, in a thread, so that nobody waits on it."""
        call = functools.partial(step, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self.site.pool, call)

    async def show(self, template: str, **context: Any) -> None:
        self.finish(await self.work(render_page, template, self._frame() | context))

    def show_document(self, html: str) -> None:
        """A page that stands alone, such as feedback. It has its own styles, and no script runs."""
        self.set_header("Content-Security-Policy", DOCUMENT_POLICY)
        self.finish(html)

    def download(self, name: str, content: bytes) -> None:
        self.set_header("Content-Type", "application/octet-stream")
        self.set_header("Content-Disposition", f"attachment; filename*=UTF-8''{quote(name, '')}")
        self.finish(content)

    def field(self, name: str) -> str:
        return self.get_body_argument(name, "")

    def confirm(self, question: str, *consequences: str, button: str) -> None:
        """Return only if the visitor has agreed to exactly this. Otherwise they are asked."""
        digest = hashlib.sha256(repr((question, consequences)).encode()).hexdigest()
        if self.field("_confirmed") != digest:
            raise _Unconfirmed(question, consequences, button, digest)

    async def post(self, **path: str) -> None:
        action = getattr(self, f"do_{self.field('do')}", None)
        if action is None:
            raise Refusal(HTTPStatus.BAD_REQUEST, "This page has no such form.")
        try:
            done = await self._once(functools.partial(action, **path))
        except _Unconfirmed as asked:
            names = [name for name in self.request.body_arguments if not name.startswith("_")]
            fields = [(name, value) for name in names for value in self.get_body_arguments(name)]
            await self.show("confirm.html", asked=asked, fields=fields)
        except BetahatError as error:
            if self._wants_json or type(self).get is Page.get or not self._may_read(error):
                raise
            self.problem = str(error)
            self.set_status(_status_of(error))
            await self.get(**path)  # type: ignore[misc]
        else:
            if self._wants_json:
                self.finish({"message": done.message, "url": done.url, **done.data})
                return
            url = done.url or self._here
            if done.message:
                self.site.notices[self.visitor.name, urlsplit(url).path] = done
            self.redirect(url, status=HTTPStatus.SEE_OTHER)

    def write_error(self, status_code: int, **details: Any) -> None:
        error = details["exc_info"][1] if "exc_info" in details else None
        status = HTTPStatus(status_code)
        message = OUR_FAULT if status >= 500 else f"{status.description}."
        if isinstance(error, BetahatError) and self._may_read(error):
            status, message = _status_of(error), str(error)
        self.set_status(status)
        if self._wants_json:
            self.finish({"message": message})
        else:
            context = self._frame() | {"status": status, "message": message, "problem": ""}
            self.finish(render_page("error.html", context))

    def log_exception(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        """The query is left out, because it may hold a token."""
        if isinstance(error, BetahatError):
            if not self._may_read(error):
                log.error("%s: %s", self.request.path, error)
        elif not isinstance(error, web.HTTPError):
            log.error("%s failed", self.request.path, exc_info=error)

    async def _once(self, action: Callable[[], Any]) -> Done:
        """A form that is sent twice is carried out once, even if its sender has gone."""
        forms = self.site.forms
        files = {k: [(f.filename, len(f.body)) for f in v] for k, v in self.request.files.items()}
        sent = (self.visitor, self.request.path, self.request.body_arguments, files)
        key = hashlib.sha256(repr(sent).encode()).hexdigest() if self.field("_once") else ""

        def forget(task: "asyncio.Task[Done]") -> None:
            failed = task.cancelled() or task.exception()
            task.get_loop().call_later(0 if failed else REPEAT_SECONDS, forms.pop, key, None)

        if not key:
            return await action()
        if key not in forms:
            forms[key] = asyncio.create_task(action())
            forms[key].add_done_callback(forget)
        return await asyncio.shield(forms[key])

    def _refuse_forgery(self) -> None:
        # Another port of this host can set our cookies, so the token alone would not do.
        if self.request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
            raise Refusal(HTTPStatus.FORBIDDEN, STALE_FORM)
        try:
            self.check_xsrf_cookie()
        except web.HTTPError as error:
            raise Refusal(HTTPStatus.FORBIDDEN, STALE_FORM) from error

    def _may_read(self, error: BetahatError) -> bool:
        """Other errors may quote paths, solutions or other students."""
        known = hasattr(self, "visitor")
        return isinstance(error, Refusal) or (known and self.visitor.may(Role.INSTRUCTOR))

    @property
    def _wants_json(self) -> bool:
        return self.request.headers.get("Accept") == "application/json"

    @property
    def _here(self) -> str:
        query = {name: self.get_query_arguments(name) for name in self.request.query_arguments}
        query |= {"_xsrf": [], "fresh": []}
        return self.site.url(type(self).__name__, **(query | self.path_kwargs))

    def _typed(self, form: str, name: str, default: object = "") -> object:
        """What a refused form held, so that nobody types it twice."""
        return self.field(name) if self.problem and self.field("do") == form else default

    def _frame(self) -> dict[str, Any]:
        """What the base template needs."""
        site, visitor = self.site, getattr(self, "visitor", None)
        pages = site.pages.items() if visitor else ()
        teaches = bool(visitor and visitor.may(Role.INSTRUCTOR))
        return {
            "url": site.url,
            "prefix": site.prefix,
            "here": self._here if visitor and type(self).__name__ in site.pages else site.prefix,
            "visitor": visitor,
            "teaches": teaches,
            "course_name": site.live.root.name if visitor else "",
            "menu": [
                (p.menu, site.url(n)) for n, p in pages if p.menu and self.visitor.may(p.role)
            ],
            "notice": visitor and site.notices.pop((visitor.name, self.request.path), None),
            "problem": self.problem or (site.live.problem if teaches else ""),
            "typed": self._typed,
            "xsrf": self.xsrf_token.decode() if visitor else "",
            "once": secrets.token_hex(8),
        }


@web.stream_request_body
class UploadPage(Page):
    """A page whose forms may carry files. The role is checked before any of them is read."""

    upload_mb: ClassVar[int] = 20

    def set_default_headers(self) -> None:
        super().set_default_headers()
        # Tornado hangs up after refusing a body that it has not read, and would not say so.
        self.set_header("Connection", "close")

    async def prepare(self) -> None:
        self._chunks: list[bytes] = []
        await super().prepare()
        length = self.request.headers.get("Content-Length", "")
        most = (self.upload_mb + 1) * MB  # the form's own fields take some room too
        if length.isdecimal() and int(length) > most:
            raise _too_large(self.upload_mb)
        connection: Any = self.request.connection
        connection.set_max_body_size(most)

    def data_received(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    async def post(self, **path: str) -> None:
        await self.work(self._parse)
        await super().post(**path)

    def save_upload(self, name: str, folder: Path, mb: int = 0) -> Path | None:
        """The file keeps its own name, which the readers' messages quote."""
        for upload in self.request.files.get(name, []):
            if len(upload.body) > (mb := mb or self.upload_mb) * MB:
                raise _too_large(mb)
            given = "".join(filter(str.isprintable, PureWindowsPath(upload.filename).name))
            path = folder / name / (given[-60:].lstrip(".") or name)
            write_file(path, upload.body)
            return path
        return None

    @contextmanager
    def uploaded(self, name: str) -> Iterator[Path | None]:
        """A roster or a sheet, on the disk for as long as it is needed."""
        folder = self.site.new_folder()
        try:
            yield self.save_upload(name, folder, UploadPage.upload_mb)
        finally:
            shutil.rmtree(folder)

    def _parse(self) -> None:
        request, body = self.request, b"".join(self._chunks)
        self._chunks.clear()
        kind = request.headers.get("Content-Type", "")
        try:
            httputil.parse_body_arguments(kind, body, request.body_arguments, request.files)
        except httputil.HTTPInputError as error:
            message = f"The upload could not be read: {error}"
            raise Refusal(HTTPStatus.BAD_REQUEST, message) from error


def _too_large(mb: int) -> Refusal:
    return Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"That is too large. The limit is {mb} MB.")


def _status_of(error: BetahatError) -> HTTPStatus:
    return error.status if isinstance(error, Refusal) else HTTPStatus.CONFLICT
