"""Opening the gradebook's database, creating it if need be, and wording its failures."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, create_engine, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from betahat.errors import BetahatError

LOCK_WAIT_SECONDS = 60.0
_ADVICE = {
    "is locked": "Another program is holding it. Close that program and try again.",
    "disk is full": "Free some disk space and try again.",
    "disk I/O error": "The disk may be full or failing.",
    "not a database": "The file is damaged. Restore it from a backup.",
    "malformed": "The file is damaged. Restore it from a backup.",
    "no such": "If an older nbgrader made it, back it up and run `nbgrader db upgrade`.",
}


class Database:
    def __init__(self, db_url: str, file: Path | None) -> None:
        self._open = threading.local()
        try:
            url = make_url(db_url)
            url = url.set(database=str(file)) if file else url
            self._is_sqlite = url.get_backend_name() == "sqlite"
            options = {"timeout": LOCK_WAIT_SECONDS} if self._is_sqlite else {}
            self._engine = create_engine(url, connect_args=options)
        except (ArgumentError, ImportError) as error:
            raise BetahatError(f"CourseDirectory.db_url cannot be used: {error}") from error
        self._name = url.database if self._is_sqlite else url.render_as_string()
        with self.transaction() as connection:
            exists = inspect(connection).get_table_names()
        if not exists:
            self._create()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Connection]:
        """One that is begun inside another, by the same thread, is part of it."""
        if outer := getattr(self._open, "connection", None):
            yield outer
            return
        try:
            with self._engine.begin() as connection:
                if self._is_sqlite:
                    # Left alone, the driver begins only at the first change, after our reads.
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                self._open.connection = connection
                try:
                    yield connection
                finally:
                    self._open.connection = None
        except DBAPIError as error:
            cause = str(error.orig)
            advice = next((words for sign, words in _ADVICE.items() if sign in cause), "")
            raise BetahatError(
                f"The gradebook {self._name} could not be {'written' if write else 'read'}: "
                f"{cause}. Nothing in it was changed. {advice}".strip()
            ) from error

    def _create(self) -> None:
        """nbgrader's own way needs `alembic` on PATH, and leaves no version stamp without it."""
        from alembic.script import ScriptDirectory
        from nbgrader.api import Base
        from nbgrader.dbutil import ALEMBIC_DIR

        version = ScriptDirectory(ALEMBIC_DIR).get_current_head()
        with self.transaction(write=True) as connection:
            if inspect(connection).get_table_names():
                return  # another process was quicker
            Base.metadata.create_all(connection)
            connection.execute(
                text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL)")
            )
            connection.execute(text("INSERT INTO alembic_version VALUES (:v)"), {"v": version})
