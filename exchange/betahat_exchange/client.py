"""Finds a course's service and talks to it, with the token that the Hub gave this server."""

import os
import time
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests
from nbgrader.exchange import ExchangeError, abc
from traitlets import Bool, Float, List, Unicode, default

URL_VARIABLE = "BETAHAT_URL"
VERSION_FILE = ".version"  # beside a feedback page, to tell when the service has a newer one
CONNECT_SECONDS, ANSWER_SECONDS = 5, 120
_RESTARTING = (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)


class NoAccess(ExchangeError):
    """The user is not in this course."""


class Unreachable(ExchangeError):
    pass


@dataclass(frozen=True)
class Service:
    url: str
    patience: float  # seconds for which a service that is down is tried again

    def call(self, method: str, *path: str, **options: Any) -> requests.Response:
        """Every route is safe to repeat."""
        address = "/".join([self.url.rstrip("/"), "v1", *(quote(part, safe="") for part in path)])
        token = os.environ.get("JUPYTERHUB_API_TOKEN", "")
        headers = {"Authorization": f"token {token}".strip(), **options.pop("headers", {})}
        options |= {"timeout": (CONNECT_SECONDS, ANSWER_SECONDS), "allow_redirects": False}
        deadline = time.monotonic() + self.patience
        while True:
            try:
                response = requests.request(method, address, headers=headers, **options)
            except requests.RequestException as error:
                cause = type(error).__name__
            else:
                if response.status_code in (HTTPStatus.OK, HTTPStatus.CREATED):
                    return response
                if message := _message(response):
                    outsider = path == ("course",) and response.status_code == HTTPStatus.FORBIDDEN
                    raise (NoAccess if outsider else ExchangeError)(message)
                cause = f"status {response.status_code}"
                if response.status_code not in _RESTARTING:
                    deadline = 0
            if time.monotonic() >= deadline:
                raise Unreachable(
                    f"The course's service at {self.url} does not answer ({cause}). Try again in "
                    "a minute, and report it if it stays that way."
                )
            time.sleep(1)


@dataclass(frozen=True)
class Course:
    service: Service
    id: str
    user: str
    assignments: list[str]
    max_mb: int
    max_files: int
    pages: str  # their address in a browser; a service of version 0.1 has none


class HubExchange(abc.Exchange):
    urls = List(
        Unicode(), help=f"One service for each course. The default is ${URL_VARIABLE}."
    ).tag(config=True)

    path_includes_course = Bool(
        help="Whether assignments go in ./course/assignment. The default, with several courses."
    ).tag(config=True)

    # The Hub looks only every 30 seconds whether a service has died.
    patience = Float(45, help="Seconds to wait for a service that is restarting.").tag(config=True)

    @default("urls")
    def _urls_default(self) -> list[str]:
        return os.environ.get(URL_VARIABLE, "").split()

    @default("path_includes_course")
    def _path_includes_course_default(self) -> bool:
        return len(self.urls) > 1

    def start(self) -> Any:
        try:
            return self.run()
        except (ExchangeError, OSError) as error:
            self.fail(str(error))  # nbgrader's commands show the log, and not the exception

    def run(self) -> Any:
        raise NotImplementedError

    def courses(self, patience: float = 0) -> list[Course]:
        """The user's courses, or the one that was asked for. One that is down hides no other."""
        if not self.urls:
            raise ExchangeError(f"{URL_VARIABLE} is not set. Tell your Hub's administrator.")
        wanted = self.coursedir.course_id.strip("*")
        found, failures = [], []
        for url in self.urls:
            try:
                about = Service(url, 0).call("GET", "course").json()
            except (NoAccess, Unreachable) as error:
                failures.append(error)
                continue
            if wanted in ("", about["course"]):
                rest = about["max_mb"], about["max_files"], about.get("pages", "")
                service = Service(url, patience)
                found.append(
                    Course(service, about["course"], about["user"], about["assignments"], *rest)
                )
        if found:
            return found
        down = [failure for failure in failures if isinstance(failure, Unreachable)]
        if down and patience > 0:
            time.sleep(1)
            return self.courses(patience - 1)
        raise [*down, *failures, ExchangeError(f"The Hub has no course called {wanted}.")][0]

    def course(self) -> Course:
        courses = self.courses(self.patience)
        if len(courses) > 1:
            raise ExchangeError(f"Say which course: --course {' or '.join(c.id for c in courses)}.")
        return courses[0]

    @property
    def assignment(self) -> str:
        """Accepts what a shell completes, such as `least_squares/`."""
        return Path(self.coursedir.assignment_id).name

    def folder(self, course: Course, assignment: str) -> Path:
        within = course.id if self.path_includes_course else ""
        return Path(self.assignment_dir, within, assignment).absolute()

    def feedback_folder(self, course: Course, attempt: dict[str, Any]) -> Path:
        return self.folder(course, attempt["assignment"]) / "feedback" / attempt["timestamp"]

    def feedback_version(self, course: Course, attempt: dict[str, Any]) -> str | None:
        """That of the page which was fetched, if it is still there."""
        folder = self.feedback_folder(course, attempt)
        if (folder / VERSION_FILE).is_file() and any(folder.glob("*.html")):
            return (folder / VERSION_FILE).read_text()
        return None


def _message(response: requests.Response) -> str | None:
    """The service's own words. What a proxy says in its place is not JSON."""
    try:
        return response.json()["message"]
    except (ValueError, KeyError, TypeError):
        return None


def shown_time(attempt: dict[str, Any]) -> str:
    """In the course's zone. A service of version 0.1 gives only UTC."""
    return str(attempt.get("time") or f"{attempt['timestamp'][:19]} UTC")
