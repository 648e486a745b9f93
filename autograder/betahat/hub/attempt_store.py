"""Every attempt that the service has acknowledged. It is also the queue of what to grade."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from betahat.course.course import HUB_FOLDER
from betahat.course.records import Graded
from betahat.course.store import Shelf, Store
from betahat.files.writing import write_file
from betahat.notebooks.parse import Notebook


class Attempt(BaseModel):
    receipt: str
    at: datetime  # by the service's clock, when the last byte came in
    size: int  # bytes, unpacked
    key: str = ""  # the sender's, so that a request which is sent twice counts once


class AttemptHistory(BaseModel):
    """One student's attempts at one assignment, oldest first."""

    attempts: list[Attempt] = []
    settled: int = 0  # how many of them are graded and filed
    counting: str = ""  # the receipt of the one that was put in submitted/
    basis: str = ""  # what that choice rested on
    starts: int = 0  # how often grading has begun without finishing
    feedback_released: bool = False


class Problem(BaseModel):
    """Why an assignment cannot be graded for now."""

    message: str = ""


class AttemptStore:
    """It has a database of its own, so that no long command can hold up a receipt."""

    def __init__(self, root: Path) -> None:
        self.folder = root / HUB_FOLDER
        self.incoming = self.folder / "incoming"
        self.folder.parent.mkdir(mode=0o700, exist_ok=True)
        self.incoming.mkdir(parents=True, exist_ok=True)
        self._store = Store(self.folder / "ledger.db")
        with self._store.connection() as connection:
            connection.execute("PRAGMA synchronous = EXTRA")  # a commit outlasts a power cut
        self.histories = Shelf(self._store, "histories", AttemptHistory)
        self.marked = Shelf(self._store, "marked", Graded)  # by receipt, in place of student
        self.problems = Shelf(self._store, "problems", Problem)

    def history(self, assignment: str, student: str) -> AttemptHistory:
        return self.histories.get(assignment, student) or AttemptHistory()

    @contextmanager
    def changing(self, assignment: str, student: str) -> Iterator[AttemptHistory]:
        """Stored on leaving. Nobody else writes in between, and an exception stores nothing."""
        with self._store.transaction():
            history = self.history(assignment, student)
            yield history
            self.histories.put(assignment, {student: history})

    def waiting(self) -> list[tuple[str, str]]:
        """Assignment and student, longest wait first."""
        with self._store.connection() as connection:
            return connection.execute(
                "SELECT assignment, student FROM (SELECT assignment, student, json_extract(body,"
                " '$.attempts[' || json_extract(body, '$.settled') || '].at') AS since"
                " FROM records WHERE shelf = 'histories') WHERE since IS NOT NULL ORDER BY since"
            ).fetchall()

    def archive(self, receipt: str) -> Path:
        return self.folder / f"{receipt}.zip"

    def keep_archive(self, upload: Path, receipt: str) -> None:
        _flush(upload)
        upload.rename(self.archive(receipt))
        _flush(self.folder)

    def notebooks(self, receipt: str) -> dict[str, Notebook]:
        return json.loads((self.folder / f"{receipt}.json").read_bytes())

    def keep_notebooks(self, receipt: str, notebooks: Mapping[str, Notebook]) -> None:
        write_file(self.folder / f"{receipt}.json", json.dumps(notebooks).encode(), durable=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
