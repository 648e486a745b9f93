"""Fetch, Submit and Fetch Feedback."""

import os
import secrets
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterator
from fnmatch import fnmatch
from io import BytesIO
from pathlib import Path
from typing import Any

from nbgrader.exchange import ExchangeError, abc
from traitlets import Bool

from betahat_exchange.client import VERSION_FILE, Course, HubExchange, shown_time

MARKING_SECONDS = 5  # how long Fetch Feedback waits for an attempt that is being marked


class FetchAssignment(HubExchange, abc.ExchangeFetchAssignment):
    """Adds what is missing, and never touches a file that is there."""

    with_notebooks = Bool(True)

    def run(self) -> None:
        course = self.course()
        content = course.service.call("GET", "assignments", self.assignment).content
        folder = self.folder(course, self.assignment)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".fetching-", dir=folder) as staging:
            with zipfile.ZipFile(BytesIO(content)) as archive:
                archive.extractall(staging)
            files = [path for path in Path(staging).rglob("*") if path.is_file()]
            files = [path for path in files if self.with_notebooks or path.suffix != ".ipynb"]
            # A notebook is the sign of a finished fetch, so notebooks go last.
            for new in sorted(files, key=lambda path: path.suffix == ".ipynb"):
                name = new.relative_to(staging)
                if not os.path.lexists(folder / name):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(new, folder / name)
                elif (
                    not (folder / name).is_file()
                    or (folder / name).read_bytes() != new.read_bytes()
                ):
                    self.log.warning("Kept your own %s. Rename it to fetch a fresh one.", name)
        self.log.info("Fetched as: %s %s", course.id, self.assignment)


class Submit(HubExchange, abc.ExchangeSubmit):
    def run(self) -> dict[str, Any]:
        course = self.course()
        if self.coursedir.student_id not in ("*", "", course.user):
            raise ExchangeError(f"You are logged in as {course.user}, and can submit only as that.")
        receipt = course.service.call(
            "POST",
            "assignments",
            self.assignment,
            "attempts",
            data=self._zipped(course),
            headers={"Idempotency-Key": secrets.token_hex(16), "Content-Type": "application/zip"},
        ).json()
        self.log.info(
            "Submitted as: %s %s %s (receipt %s, attempt %s)",
            course.id,
            self.assignment,
            shown_time(receipt),
            receipt["receipt"],
            receipt["attempt"],
        )
        return receipt

    def _zipped(self, course: Course) -> bytes:
        folder = self.folder(course, self.assignment)
        if not folder.is_dir():
            raise ExchangeError(f"There is no folder {folder}. Fetch the assignment first.")
        sizes = {path: path.stat().st_size for path in self._files(folder)}
        if len(sizes) > course.max_files or sum(sizes.values()) > course.max_mb * 2**20:
            largest = max(sizes, key=sizes.__getitem__)
            raise ExchangeError(
                f"A submission may hold {course.max_mb} MB and {course.max_files} files at most. "
                f"Yours has {sum(sizes.values()) / 2**20:.1f} MB in {len(sizes)} files, and the "
                f"largest is {largest.relative_to(folder)}. Move what is not needed out of the "
                "assignment's folder, then submit again."
            )
        buffer = BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for path in sizes:
                name = path.relative_to(folder).as_posix().encode(errors="replace").decode()
                archive.write(path, name)
        return buffer.getvalue()

    def _files(self, folder: Path) -> Iterator[Path]:
        for path in sorted(folder.iterdir()):
            if any(fnmatch(path.name, pattern) for pattern in self.coursedir.ignore):
                continue
            if path.is_file():
                yield path
            elif path.is_dir() and not path.is_symlink():
                is_tooling = path.name.startswith(".") or (path / "pyvenv.cfg").exists()
                yield from () if is_tooling else self._files(path)


class FetchFeedback(HubExchange, abc.ExchangeFetchFeedback):
    def run(self) -> None:
        course, deadline = self.course(), time.monotonic() + MARKING_SECONDS
        while True:
            attempts = course.service.call("GET", "attempts").json()["attempts"]
            attempts = [attempt for attempt in attempts if attempt["assignment"] == self.assignment]
            if not any(a["being_marked"] for a in attempts) or time.monotonic() > deadline:
                break
            time.sleep(0.25)
        if not attempts:
            raise ExchangeError(f"You have not submitted {self.assignment}.")
        for attempt in attempts:
            if not attempt["feedback"]:
                self.log.warning("No feedback yet: %s.", ", ".join(attempt["remarks"]))
            elif attempt["feedback"] != self.feedback_version(course, attempt):
                self._download(course, attempt)

    def _download(self, course: Course, attempt: dict[str, Any]) -> None:
        path = ("assignments", self.assignment, "attempts", attempt["receipt"], "feedback")
        page = course.service.call("GET", *path).content
        folder = self.feedback_folder(course, attempt)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{self.assignment}.html").write_bytes(page)
        (folder / VERSION_FILE).write_text(attempt["feedback"])
        self.log.info("Fetched feedback into %s", folder)
