"""The login of `betahat serve`: a secret in the address, which a cookie then carries."""

import asyncio
import hashlib
import secrets
from http import HTTPStatus
from urllib.parse import urlencode, urlsplit

from tornado.web import RequestHandler

from betahat.course.live import LiveCourse
from betahat.errors import Refusal
from betahat.web.login import Role, Visitor
from betahat.web.marker_links import INSTRUCTOR, marker_links

LOOPBACK = {"localhost", "127.0.0.1", "[::1]"}
UNKNOWN = (
    "This browser is not signed in. An instructor opens the address that `betahat serve` printed "
    "when it last started. A marker opens the link that the instructor sent; if that brings you "
    "here, it has been withdrawn."
)


class TokenLogin:
    def __init__(self, live: LiveCourse, public_url: str = "") -> None:
        """`public_url` is the address under which a proxy offers the pages."""
        self.token = secrets.token_hex(24)
        self.public_url = public_url
        self._live = live
        public = urlsplit(public_url)
        self.prefix = public.path or "/"
        self._hosts = LOOPBACK | ({public.hostname} if public.hostname else set())
        # Browsers share cookies between ports, so two courses need two names.
        self.cookie = f"betahat-{hashlib.sha256(bytes(live.root)).hexdigest()[:12]}"
        self.cookie_options = {"path": self.prefix, "httponly": True, "samesite": "Lax"}
        if public.scheme == "https":
            self.cookie_options["secure"] = True

    def address(self, host: str, token: str) -> str:
        return f"{self.public_url or f'http://{host}/'}?token={token}"

    async def identify(self, handler: RequestHandler) -> Visitor | None:
        request = handler.request
        # Another site can point its own name at 127.0.0.1. A tunnel may use any port.
        if request.host_name not in self._hosts:
            raise Refusal(
                HTTPStatus.FORBIDDEN,
                f"These pages are not served under the name {request.host_name}. Behind a proxy, "
                "give `betahat serve` its public address with --url.",
            )
        offered = handler.get_query_argument("token", "") if request.method == "GET" else ""
        token = offered or handler.get_cookie(self.cookie) or ""
        visitor = await asyncio.to_thread(self._holder, token)
        if visitor is None:
            raise Refusal(HTTPStatus.FORBIDDEN, UNKNOWN)
        if not offered:
            return visitor
        handler.set_cookie(self.cookie, token, **self.cookie_options)  # type: ignore[arg-type]
        rest = urlencode({k: v for k, v in request.query_arguments.items() if k != "token"}, True)
        # A path that starts with two slashes would name another host.
        handler.redirect("/" + request.path.lstrip("/\\") + (f"?{rest}" if rest else ""))
        return None

    def _holder(self, token: str) -> Visitor | None:
        """The links are read each time, so that a withdrawn one is refused at once."""
        if secrets.compare_digest(token.encode(), self.token.encode()):
            return Visitor(INSTRUCTOR, Role.INSTRUCTOR)
        for name, link in marker_links(self._live.current()).items():
            if secrets.compare_digest(token.encode(), link.token.encode()):
                return Visitor(name, Role.MARKER)
        return None
