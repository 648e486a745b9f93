"""What the pages of one running application share."""

import asyncio
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from betahat.course.course import PRIVATE_FOLDER
from betahat.course.live import LiveCourse
from betahat.web.done import Done
from betahat.web.jobs import Jobs
from betahat.web.login import Login
from betahat.web.overviews import Overviews

if TYPE_CHECKING:
    from betahat.web.page import Page

THREADS = 16
KEPT_SECONDS = 24 * 60 * 60  # of uploads and downloads


@dataclass
class Site:
    live: LiveCourse
    login: Login
    prefix: str = "/"  # starts and ends with a slash
    pages: dict[str, type["Page"]] = field(default_factory=dict)  # by class name
    pool: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(THREADS))
    # Forms that are being carried out, or just were, so that a double click counts once.
    forms: dict[str, "asyncio.Task[Done]"] = field(default_factory=dict)
    # By visitor and path: what that page will say once about the form that led to it.
    notices: dict[tuple[str, str], "Done"] = field(default_factory=dict)
    downloads: dict[str, Path] = field(default_factory=dict)  # by "folder/name"

    def __post_init__(self) -> None:
        self.jobs = Jobs(self.live.root)
        self.overviews = Overviews(self.live)

    async def close(self) -> None:
        await self.jobs.close()
        await asyncio.to_thread(self.pool.shutdown)
        for path in self.downloads.values():
            shutil.rmtree(path.parent, ignore_errors=True)

    def new_folder(self) -> Path:
        """For a file in transit. It is inside the course, where no student's code can read."""
        transit = self.live.root / PRIVATE_FOLDER / "transit"
        transit.mkdir(mode=0o700, exist_ok=True)
        for folder in transit.iterdir():
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - KEPT_SECONDS:
                    shutil.rmtree(folder)
        return Path(tempfile.mkdtemp(dir=transit))

    def new_download(self, name: str) -> Path:
        path = self.new_folder() / name
        self.downloads[f"{path.parent.name}/{name}"] = path
        return path

    def url(self, page: str, /, **values: Any) -> str:
        """A page's address. Values that its path has no place for go in the query, unless empty."""
        path = self.pages[page].path
        parts = {k: quote(str(v), safe="") for k, v in values.items() if f"{{{k}}}" in path}
        query = urlencode({k: v for k, v in values.items() if k not in parts and v}, doseq=True)
        return self.prefix + path.format_map(parts) + (f"?{query}" if query else "")
