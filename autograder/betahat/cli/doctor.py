"""Checks a machine, a course and its Hub, and says how to mend what is wrong."""

import json
import os
import stat
import sys
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Literal
from urllib.error import HTTPError

from packaging.requirements import Requirement

from betahat import __version__
from betahat.course.course import Course
from betahat.course.template import template_root
from betahat.errors import BetahatError
from betahat.hub.scopes import teaching_scope
from betahat.nbgrader_io.config import NbgraderConfig
from betahat.runner import Cell, Job, Runner, RunnerError

URL_VARIABLE = "BETAHAT_URL"
TOKEN_VARIABLE = "JUPYTERHUB_API_TOKEN"
GUIDE = "See docs/jupyterhub.md."


@dataclass(frozen=True)
class Diagnosis:
    topic: str
    state: Literal["ok", "note", "problem"]
    text: str  # for a problem, also how to mend it


def examine(folder: Path) -> Iterator[Diagnosis]:
    yield from _versions()
    yield _sandbox()
    try:
        config = NbgraderConfig.load(folder)
    except BetahatError as error:
        yield Diagnosis("course", "problem", str(error))
        return
    yield from _course(folder)
    urls = config.setting(["HubExchange"], "urls") or os.environ.get(URL_VARIABLE, "").split()
    yield _exchange(config, bool(urls))
    if urls:
        yield from _services(urls, config.course_id)


def _versions() -> Iterator[Diagnosis]:
    wrong = []
    for requirement in map(Requirement, metadata.requires("betahat") or []):
        version = _installed(requirement.name)
        applies = not requirement.marker or requirement.marker.evaluate({"extra": ""})
        fits = requirement.specifier.contains(version, prereleases=True) if version else not applies
        if not fits:
            wrong.append(f"{requirement.name} is {version or 'missing'}")
            mend = f"pip install '{requirement.name}{requirement.specifier}'"
            yield Diagnosis("versions", "problem", f"{wrong[-1]}. Run `{mend}`.")
    if not wrong:
        names = ("betahat", "nbgrader", "jupyterhub", "betahat-exchange")
        found = [f"{name} {version}" for name in names if (version := _installed(name))]
        yield Diagnosis("versions", "ok", ", ".join([f"Python {sys.version.split()[0]}", *found]))


def _sandbox() -> Diagnosis:
    """By trying it: a container may offer Landlock or seccomp and still refuse to apply them."""
    with NamedTemporaryFile() as outside, Runner(jobs=1) as runner:
        cells = [Cell("open('inside', 'w').close()"), Cell(f"open({outside.name!r})")]
        try:
            inside, escape = runner.run(Job(cells))
        except RunnerError as error:
            mend = (
                "Grade on Linux 5.13 or later. Elsewhere only `betahat grade --no-sandbox` works."
            )
            return Diagnosis("sandbox", "problem", f"{error} {mend}")
    if inside.error or inside.fault or not (escape.error or "").startswith("PermissionError"):
        seen = inside.error or inside.fault or escape.error or "it read a file outside its folder"
        return Diagnosis(
            "sandbox", "problem", f"A trial run went wrong: {seen}. Do not grade here."
        )
    return Diagnosis(
        "sandbox", "ok", "A trial notebook ran, and could not read outside its folder."
    )


def _course(folder: Path) -> Iterator[Diagnosis]:
    try:
        with Course(folder) as course:
            if course.own_data_assignments():
                _ = course.key
            counts = f"Assignments: {len(course.assignments())}. Students: {len(course.roster())}"
    except BetahatError as error:
        elsewhere = "is not a course folder" in str(error)
        yield Diagnosis("course", "note" if elsewhere else "problem", str(error))
        return
    yield Diagnosis("course", "ok", f"{course.root}. {counts}.")
    on_a_hub = "JUPYTERHUB_API_URL" in os.environ or course.is_on_a_hub
    if on_a_hub and _open_to_others(course.root):
        mend = f"Run `chmod o-rwx {course.root}`."
        yield Diagnosis("course", "problem", f"Other accounts can read the solutions. {mend}")
    # Only a note: in a staff image there are no other accounts, and no way to change the mode.
    if on_a_hub and _open_to_others(template_root()):
        text = f"Other accounts can read the shipped solutions in {template_root()}."
        mend = "If students use this machine, close betahat's environment to them."
        yield Diagnosis("install", "note", f"{text} {mend} {GUIDE}")


def _open_to_others(folder: Path) -> bool:
    return all(path.stat().st_mode & stat.S_IXOTH for path in (folder, *folder.parents))


def _exchange(config: NbgraderConfig, has_urls: bool) -> Diagnosis:
    chosen = config.setting(["ExchangeFactory"], "submit", "")
    if "betahat_exchange" in str(chosen):
        if has_urls:
            return Diagnosis("exchange", "ok", "nbgrader uses the Hub service.")
        if TOKEN_VARIABLE in os.environ:
            mend = f"Set {URL_VARIABLE} in c.Spawner.environment, and restart your server. {GUIDE}"
        else:  # as over SSH, where the Hub's configuration may well be right
            mend = "Run this from a terminal in your server on the Hub."
        return Diagnosis("exchange", "problem", f"The service's address is not known. {mend}")
    if has_urls:
        mend = "Install betahat-exchange, and remove other c.ExchangeFactory settings."
        return Diagnosis("exchange", "problem", f"nbgrader does not use the Hub service. {mend}")
    if chosen:
        return Diagnosis("exchange", "note", f"nbgrader uses {chosen}, which was not checked.")
    if not (root := config.exchange_root).exists():
        return Diagnosis("exchange", "note", "There is none, which is fine for handouts by an LMS.")
    if not os.access(root, os.W_OK | os.X_OK):
        return Diagnosis("exchange", "problem", f"{root} is not writable. Run `chmod 1777 {root}`.")
    return Diagnosis("exchange", "ok", f"nbgrader uses the folder {root}.")


def _services(urls: list[str], course_id: str) -> Iterator[Diagnosis]:
    courses = []
    for url in urls:
        name = url.rstrip("/").rpartition("/")[2]
        grant = "Grant it in a role and in c.Spawner.server_token_scopes, then restart your server."
        try:
            about = _get(url, "course")
            courses.append(about["course"])
            yield Diagnosis("service", "ok", f"{url} serves {about['course']} to {about['user']}.")
            if not about["teaches"]:
                ours = about["course"] == course_id
                text = (
                    f"Your token lacks {teaching_scope(name)}, which an instructor needs. {grant}"
                )
                yield Diagnosis("scopes", "problem" if ours else "note", text)
                continue
            yield Diagnosis("scopes", "ok", f"Your token holds {teaching_scope(name)}.")
            yield from _grading(_get(url, "class/status"))
        except (OSError, ValueError) as error:
            if isinstance(error, HTTPError) and error.code in (401, 403):
                text = f"Your token lacks access:services!service={name}. {grant}"
                yield Diagnosis("scopes", "problem" if len(urls) == 1 else "note", text)
            else:
                mend = "Check the address, and look for the service in the Hub's log."
                yield Diagnosis("service", "problem", f"{url} does not answer: {error}. {mend}")
    if courses and course_id and course_id not in courses:
        mend = "Give the service this folder as its cwd, or correct CourseDirectory.course_id."
        yield Diagnosis("service", "problem", f"No service has the course {course_id}. {mend}")


def _grading(status: dict[str, Any]) -> Iterator[Diagnosis]:
    if status["version"] != __version__:
        text = f"The service runs betahat {status['version']}, so marks could differ from yours."
        yield Diagnosis("versions", "problem", f"{text} Install the same version and restart it.")
    yield from (Diagnosis("grading", "problem", problem) for problem in status["problems"])
    if not status["problems"]:
        yield Diagnosis("grading", "ok", f"Students waiting for marks: {status['waiting']}.")


def _get(url: str, route: str) -> dict[str, Any]:
    headers = {"Authorization": f"token {os.environ.get(TOKEN_VARIABLE, '')}"}
    request = urllib.request.Request(f"{url.rstrip('/')}/v1/{route}", headers=headers)
    with urllib.request.urlopen(request, timeout=20) as response:
        return json.load(response)


def _installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
