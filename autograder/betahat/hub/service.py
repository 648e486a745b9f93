"""Starts the service from the environment that JupyterHub gives it."""

import asyncio
import contextlib
import logging
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout
from jupyterhub.services.auth import HubAuth, HubOAuth
from tornado import web
from tornado.httpserver import HTTPServer

from betahat.course.course import HUB_FOLDER, PRIVATE_FOLDER
from betahat.course.live import LiveCourse
from betahat.errors import BetahatError
from betahat.files.reading import MB
from betahat.hub.access import Service
from betahat.hub.archives import INCOMING_FOLDER
from betahat.hub.login import HubLogin, cookie_secret, login_rules
from betahat.hub.routes import api_rules
from betahat.hub.student_pages import STUDENT_PAGES
from betahat.hub.worker import LOG_FORMAT
from betahat.web.application import pages_application
from betahat.web.site import Site

log = logging.getLogger(__name__)
IDENTITY_SECONDS = 60  # how long the Hub's word on a token is relied on
ROLE_SECONDS = 5  # the same, for the pages and for instructors' routes
UPLOAD_SECONDS = 600


def serve(folder: Path) -> None:
    needed = [
        f"JUPYTERHUB_{name}" for name in ("SERVICE_NAME", "SERVICE_URL", "API_URL", "API_TOKEN")
    ]
    if missing := [name for name in needed if not os.environ.get(name)]:
        raise BetahatError(
            f"JupyterHub starts this command as a service, and {missing[0]} is not set. See "
            "docs/jupyterhub.md for the configuration."
        )
    _require_owner(folder)
    logging.basicConfig(level=logging.INFO, format=LOG_FORMAT)
    logging.getLogger("tornado.access").setLevel(logging.WARNING)
    # A receipt gives up the interpreter many times, and would wait this long to get it back.
    sys.setswitchinterval(0.0005)
    live = LiveCourse(folder)
    incoming = live.root / INCOMING_FOLDER
    incoming.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(live.root / HUB_FOLDER / "service.lock", timeout=10):
            for leftover in incoming.iterdir():
                if leftover.is_dir():
                    shutil.rmtree(leftover, ignore_errors=True)
                else:
                    leftover.unlink()
            asyncio.run(_run(live))
    except Timeout as error:
        raise BetahatError(f"Another `betahat hub` is serving {live.root}.") from error


class _GradingProcess:
    """Marking holds the interpreter for long stretches, so it has a process to itself."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._start()

    def wake(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(BlockingIOError, BrokenPipeError):  # it reads the queue anyway
            os.write(self._process.stdin.fileno(), b".")

    def revive(self) -> None:
        if self._process.poll() is not None:
            log.error(
                "The grader ended with status %s; starting another.", self._process.returncode
            )
            self.stop()
            self._start()

    def stop(self) -> None:
        self._process.communicate()

    def _start(self) -> None:
        # -P: a file in the course folder must not stand in for a library.
        command = [sys.executable, "-P", "-m", "betahat.hub.worker", str(self._root)]
        environment = {k: v for k, v in os.environ.items() if not k.endswith("_API_TOKEN")}
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, env=environment)
        assert self._process.stdin
        os.set_blocking(self._process.stdin.fileno(), False)


async def _run(live: LiveCourse) -> None:
    name = os.environ["JUPYTERHUB_SERVICE_NAME"]
    url = urlsplit(os.environ["JUPYTERHUB_SERVICE_URL"])
    prefix = os.environ.get("JUPYTERHUB_SERVICE_PREFIX", f"/services/{name}/")
    access = {"access:services", f"access:services!service={name}"}
    auth = HubAuth(access_scopes=access, cache_max_age=IDENTITY_SECONDS)
    login = HubOAuth(
        access_scopes=access,
        cache_max_age=ROLE_SECONDS,
        base_url=prefix,
        # The Hub's own default, for a service that it does not start itself.
        oauth_client_id=os.environ.get("JUPYTERHUB_CLIENT_ID") or f"service-{name}",
    )
    live.current().gradebook.assignments()  # a damaged one shows now, not at the first receipt
    grader = _GradingProcess(live.root)
    public_url = os.environ.get("JUPYTERHUB_PUBLIC_URL", "")
    service = Service(name, auth, login, live, grader.wake, public_url)
    site = Site(live, HubLogin(service), prefix)
    server = HTTPServer(_application(service, site), max_body_size=MB, body_timeout=UPLOAD_SECONDS)
    server.listen(url.port or 80, url.hostname, backlog=1024)
    log.info("Serving %s at %s", live.root, url.geturl())
    stopping = asyncio.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, stopping.set)
    while not stopping.is_set():
        grader.revive()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(stopping.wait(), 1)
    server.stop()
    await site.close()
    grader.stop()


def _application(service: Service, site: Site) -> web.Application:
    prefix, secret = re.escape(site.prefix), cookie_secret(service.live.root)
    pages = pages_application(site, STUDENT_PAGES, cookie_secret=secret)
    rules = [*api_rules(service, prefix), *login_rules(service, prefix)]
    return web.Application([*rules, (".*", pages)], cookie_secret=secret)


def _require_owner(folder: Path) -> None:
    """As root, it would run the course's code with root's rights and lock its owner out."""
    private = folder / PRIVATE_FOLDER
    owner = (private if os.access(private, os.F_OK) else folder).stat().st_uid
    if owner != os.geteuid():
        raise BetahatError(
            f"The service must run as the account that owns {folder} (user id {owner}), not as "
            f'user id {os.geteuid()}. Set "user" in its entry in c.JupyterHub.services.'
        )
