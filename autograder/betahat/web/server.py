"""Serves the pages on loopback, for `betahat serve`."""

import asyncio
import errno
import html
import os
import re
import signal
import sys
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets

from betahat.course.course import PRIVATE_FOLDER
from betahat.course.live import LiveCourse
from betahat.errors import BetahatError
from betahat.files.writing import write_file
from betahat.web.application import TOKEN_PAGES, pages_application
from betahat.web.page import MB
from betahat.web.site import Site
from betahat.web.token_login import TokenLogin


class LocalServer:
    """Listens from the moment it is made, which must be inside an event loop."""

    def __init__(self, live: LiveCourse, port: int, public_url: str = "") -> None:
        self.login = login = TokenLogin(live, _checked(public_url) if public_url else "")
        self.site = Site(live, login, login.prefix)
        application = pages_application(
            self.site,
            TOKEN_PAGES,
            xsrf_cookie_name=f"{login.cookie}-xsrf",
            xsrf_cookie_kwargs=login.cookie_options,
        )
        try:
            sockets = bind_sockets(port, "127.0.0.1")
        except OSError as error:
            why = "is in use" if error.errno == errno.EADDRINUSE else f"fails: {error.strerror}"
            raise BetahatError(
                f"Port {port} {why}. Choose another with --port, where 0 takes a free one."
            ) from error
        self.port: int = sockets[0].getsockname()[1]
        self.address = login.address(f"127.0.0.1:{self.port}", login.token)
        self._server = HTTPServer(application, max_body_size=MB)
        self._server.add_sockets(sockets)

    async def close(self) -> None:
        self._server.stop()
        await self._server.close_all_connections()
        await self.site.close()


async def serve(
    live: LiveCourse,
    port: int,
    public_url: str,
    *,
    browser: bool,
    ready: Callable[[LocalServer], None],
) -> None:
    """Until Ctrl-C or SIGTERM."""
    sys.setswitchinterval(0.001)  # a quick page should not wait long behind a slow one
    server = LocalServer(live, port, public_url)
    stopping = asyncio.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, stopping.set)
    ready(server)
    launcher = live.root / PRIVATE_FOLDER / f"open-{server.port}.html"
    try:
        if browser and _has_screen():
            _open_browser(server.address, launcher)
        await stopping.wait()
    finally:
        launcher.unlink(missing_ok=True)
        await server.close()


def _checked(url: str) -> str:
    if not re.fullmatch(r"https://[A-Za-z0-9.-]+(:\d+)?(/[\w.~-]+)*/?", url, re.ASCII):
        why = " Over plain http, anyone on the way could read the token."
        raise BetahatError(
            f"--url takes an address such as https://stats.example.edu/betahat/, not {url!r}."
            + (why if urlsplit(url).scheme == "http" else "")
        )
    return url.rstrip("/") + "/"


def _has_screen() -> bool:
    """Without one, Python would start a text browser in the server's terminal."""
    signs = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform != "linux" or any(map(os.environ.get, signs))


def _open_browser(address: str, launcher: Path) -> None:
    """Through a private file, since every user of a machine can read a command's arguments."""
    launcher.parent.mkdir(mode=0o700, exist_ok=True)
    page = f'<!DOCTYPE html><meta http-equiv="refresh" content="0;url={html.escape(address)}">'
    write_file(launcher, page.encode())
    threading.Thread(target=webbrowser.open, args=[launcher.as_uri()], daemon=True).start()
