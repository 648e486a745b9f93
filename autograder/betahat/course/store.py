"""The course's own database: shelves and logs of JSON records, by assignment and student."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel

from betahat.course import records
from betahat.errors import BetahatError
from betahat.lms.people import Person

FORMAT = 2
WAIT_SECONDS = 120
_TABLES = (
    "CREATE TABLE IF NOT EXISTS records (shelf TEXT, assignment TEXT, student TEXT,"
    " body TEXT NOT NULL, PRIMARY KEY (shelf, assignment, student))",
    "CREATE TABLE IF NOT EXISTS logs (id INTEGER PRIMARY KEY, log TEXT, assignment TEXT,"
    " student TEXT, body TEXT NOT NULL)",
    "CREATE INDEX IF NOT EXISTS logs_by_student ON logs (log, assignment, student)",
    f"PRAGMA user_version = {FORMAT}",
)
Record = TypeVar("Record", bound=BaseModel)


class Store:
    """Safe to share between threads, and with other processes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self.people = Shelf(self, "people", Person)
        self.corrections = Shelf(self, "corrections", records.Correction)
        self.removed = Shelf(self, "removed", records.Removal)
        self.identity = Shelf(self, "identity", records.Identity)
        self.releases = Shelf(self, "releases", records.Release)
        self.issued = Shelf(self, "issued", records.Issued)
        self.results = Shelf(self, "results", records.Graded)  # by "student/content"
        self.folders = Shelf(self, "folders", records.Folders)

        self.attempts = Log(self, "attempts", records.Attempt)
        self.selections = Log(self, "selections", records.Selection)
        self.marks = Log(self, "marks", records.Mark)
        self.due_times = Log(self, "due_times", records.DueTime)
        self.extensions = Log(self, "extensions", records.Extension)

        # For the Hub service.
        self.offers = Shelf(self, "offers", records.Offer)
        self.fetched = Shelf(self, "fetched", records.Fetched)
        self.queue = Shelf(self, "queue", records.Queued)
        self.returned = Shelf(self, "returned", records.Returned)
        self.problems = Shelf(self, "problems", records.Problem)

    def version(self) -> int:
        """The stored format, or 0 if there is no store yet. Nothing is created to find out."""
        if not self.path.exists() or not self.path.stat().st_size:
            return 0
        with self.connection() as connection:
            return connection.execute("PRAGMA user_version").fetchone()[0]

    def set_up(self) -> None:
        """Create what is missing of the present format's tables."""
        with self.transaction(), self.connection() as connection:
            for statement in _TABLES:
                connection.execute(statement)

    def changes(self, assignment: str, since: tuple[int, int]) -> tuple[set[str], tuple[int, int]]:
        """The keys that have had a log entry or an automatic result, and the next `since`."""
        with self.connection() as connection:  # with a plus, SQLite goes by the row's number
            entries = connection.execute(
                "SELECT id, student FROM logs WHERE id > ? AND +assignment = ? ORDER BY id",
                (since[0], assignment),
            ).fetchall()
            results = connection.execute(
                "SELECT rowid, student FROM records WHERE rowid > ? AND +shelf = 'results'"
                " AND +assignment = ? ORDER BY rowid",
                (since[1], assignment),
            ).fetchall()
        keys = {key for _, key in entries} | {key.rpartition("/")[0] for _, key in results}
        return keys, (
            entries[-1][0] if entries else since[0],
            results[-1][0] if results else since[1],
        )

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
                if self._connection is None:
                    self._open()
                assert self._connection
                yield self._connection
            except sqlite3.DatabaseError as error:
                raise BetahatError(f"{self.path} cannot be used: {error}.") from error

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _open(self) -> None:
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        connection = sqlite3.connect(
            self.path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA synchronous = EXTRA")  # a commit outlasts a power cut
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise BetahatError(f"{self.path} was written by a newer betahat. Upgrade betahat.")
        self._connection = connection
        if version == 0:
            self.set_up()


class Log(Generic[Record]):
    """Records in the order of adding. None is ever changed or deleted."""

    def __init__(self, store: Store, name: str, model: type[Record]) -> None:
        self._store, self._name, self._model = store, name, model

    def add(self, assignment: str, student: str, record: Record) -> None:
        with self._store.transaction(), self._store.connection() as connection:
            connection.execute(
                "INSERT INTO logs (log, assignment, student, body) VALUES (?, ?, ?, ?)",
                (self._name, assignment, student, record.model_dump_json()),
            )

    def of(self, assignment: str, student: str = "") -> list[Record]:
        with self._store.connection() as connection:
            rows = connection.execute(
                "SELECT body FROM logs WHERE log = ? AND assignment = ? AND student = ?"
                " ORDER BY id",
                (self._name, assignment, student),
            ).fetchall()
        return [self._model.model_validate_json(body) for (body,) in rows]

    def last(self, assignment: str, student: str = "") -> Record | None:
        return next(reversed(self.of(assignment, student)), None)

    def students(self, assignment: str) -> list[str]:
        with self._store.connection() as connection:
            rows = connection.execute(
                "SELECT DISTINCT student FROM logs WHERE log = ? AND assignment = ? ORDER BY 1",
                (self._name, assignment),
            )
            return [student for (student,) in rows]

    def assignments(self) -> list[str]:
        with self._store.connection() as connection:
            rows = connection.execute(
                "SELECT DISTINCT assignment FROM logs WHERE log = ? ORDER BY 1", (self._name,)
            )
            return [assignment for (assignment,) in rows]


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

    def remove(self, assignment: str, student: str = "") -> None:
        with self._store.transaction(), self._store.connection() as connection:
            connection.execute(
                "DELETE FROM records WHERE shelf = ? AND assignment = ? AND student = ?",
                (self._name, assignment, student),
            )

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
        if not rows:
            return
        with self._store.transaction(), self._store.connection() as connection:
            on_conflict = "REPLACE" if replace else "IGNORE"
            connection.executemany(
                f"INSERT OR {on_conflict} INTO records VALUES (?, ?, ?, ?)", rows
            )
