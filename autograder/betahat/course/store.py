"""The course's own database: shelves of JSON records, by assignment and student."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel

from betahat.course.records import (
    Adjustments,
    Graded,
    Issued,
    Offer,
    Received,
    Release,
    StoredEvidence,
)
from betahat.errors import BetahatError
from betahat.lms.people import Person

FORMAT = 1
WAIT_SECONDS = 120
Record = TypeVar("Record", bound=BaseModel)


class Store:
    """Safe to share between threads, and with other processes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self.people = Shelf(self, "people", Person)
        self.releases = Shelf(self, "releases", Release)
        self.offers = Shelf(self, "offers", Offer)
        self.issued = Shelf(self, "issued", Issued)
        self.received = Shelf(self, "received", Received)
        self.graded = Shelf(self, "graded", Graded)
        self.evidence = Shelf(self, "evidence", StoredEvidence)
        self.adjustments = Shelf(self, "adjustments", Adjustments)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All the changes inside are kept, or none. No other writer gets in between."""
        with self.connection() as connection:
            if connection.in_transaction:
                yield
                return
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._open()
                yield self._connection
            except sqlite3.DatabaseError as error:
                raise BetahatError(f"{self._path} cannot be used: {error}.") from error

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        connection = sqlite3.connect(
            self._path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise BetahatError(f"{self._path} was written by a newer betahat. Upgrade betahat.")
        if version == 0:
            connection.executescript(
                "CREATE TABLE IF NOT EXISTS records (shelf TEXT, assignment TEXT, student TEXT,"
                " body TEXT NOT NULL, PRIMARY KEY (shelf, assignment, student));"
                f"PRAGMA user_version = {FORMAT}"
            )
        return connection


class Shelf(Generic[Record]):
    """A record of the whole class has the student "", and one of the whole course no assignment."""

    def __init__(self, store: Store, name: str, model: type[Record]) -> None:
        self._store, self._name, self._model = store, name, model

    def text(self, assignment: str, student: str = "") -> str | None:
        with self._store.connection() as connection:
            row = connection.execute(
                "SELECT body FROM records WHERE shelf = ? AND assignment = ? AND student = ?",
                (self._name, assignment, student),
            ).fetchone()
        return row[0] if row else None

    def get(self, assignment: str, student: str = "") -> Record | None:
        text = self.text(assignment, student)
        return None if text is None else self._model.model_validate_json(text)

    def students(self, assignment: str) -> list[str]:
        with self._store.connection() as connection:
            rows = connection.execute(
                "SELECT student FROM records WHERE shelf = ? AND assignment = ? ORDER BY student",
                (self._name, assignment),
            )
            return [student for (student,) in rows]

    def count(self, assignment: str) -> int:
        with self._store.connection() as connection:
            return connection.execute(
                "SELECT count(*) FROM records WHERE shelf = ? AND assignment = ?",
                (self._name, assignment),
            ).fetchone()[0]

    def assignments(self) -> list[str]:
        with self._store.connection() as connection:
            rows = connection.execute(
                "SELECT DISTINCT assignment FROM records WHERE shelf = ? ORDER BY 1", (self._name,)
            )
            return [assignment for (assignment,) in rows]

    def by_student(self, assignment: str, field: str) -> dict[str, str]:
        with self._store.connection() as connection:
            rows = connection.execute(
                "SELECT student, json_extract(body, ?) FROM records"
                " WHERE shelf = ? AND assignment = ?",
                (f"$.{field}", self._name, assignment),
            )
            return dict(rows)

    def all(self, assignment: str, containing: str = "") -> dict[str, Record]:
        with self._store.connection() as connection:
            rows = connection.execute(
                "SELECT student, body FROM records WHERE shelf = ? AND assignment = ?"
                " AND (? = '' OR instr(lower(body), lower(?))) ORDER BY student",
                (self._name, assignment, containing, containing),
            )
            return {student: self._model.model_validate_json(body) for student, body in rows}

    def put(self, assignment: str, records: Mapping[str, Record], *, replace: bool = True) -> None:
        rows = [
            (self._name, assignment, student, record.model_dump_json())
            for student, record in records.items()
        ]
        with self._store.transaction(), self._store.connection() as connection:
            on_conflict = "REPLACE" if replace else "IGNORE"
            connection.executemany(
                f"INSERT OR {on_conflict} INTO records VALUES (?, ?, ?, ?)", rows
            )
