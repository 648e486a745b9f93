"""What the pages of one running application share."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol
from urllib.parse import quote, urlencode

from betahat.course.course import Course
from betahat.course.lesson import Lesson
from betahat.web.login import Login

if TYPE_CHECKING:
    from betahat.web.page import Done, Page

THREADS = 16


class CurrentCourse(Protocol):
    """The course as it is now, since its files may be edited while it is served."""

    root: Path
    problem: str

    def current(self) -> Course: ...

    def lesson(self, name: str) -> Lesson: ...


@dataclass
class Site:
    live: CurrentCourse
    login: Login
    prefix: str = "/"  # starts and ends with a slash
    pages: dict[str, type["Page"]] = field(default_factory=dict)  # by class name
    pool: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(THREADS))
    # Forms that are being carried out, or just were, so that a double click counts once.
    forms: dict[str, "asyncio.Task[Done]"] = field(default_factory=dict)
    # By visitor and path: what that page will say once about the form that led to it.
    notices: dict[tuple[str, str], "Done"] = field(default_factory=dict)

    def url(self, page: str, /, **values: Any) -> str:
        """A page's address. Values that its path has no place for go in the query, unless empty."""
        path = self.pages[page].path
        parts = {k: quote(str(v), safe="") for k, v in values.items() if f"{{{k}}}" in path}
        query = urlencode({k: v for k, v in values.items() if k not in parts and v}, doseq=True)
        return self.prefix + path.format_map(parts) + (f"?{query}" if query else "")
