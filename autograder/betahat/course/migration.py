"""Brings a course from format 1 to format 2.

Format 1 kept manual marks and due times in the gradebook, the work that counts in submitted/,
other attempts in attempts/, and the Hub's attempts in a database of their own. All of that is only
read. The new records go in with one transaction, so a kill leaves format 1 as it was.
"""

import json
import secrets
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from betahat.course import editions
from betahat.course.attempts import AttemptRecorder, HandIn, corrected, hand_ins
from betahat.course.course import HUB_FOLDER, PRIVATE_FOLDER, Course
from betahat.course.edits import SeenSubmission, shown_as, typed_values
from betahat.course.marks import StudentMarks, answer_digests
from betahat.course.mirror import ATTEMPTS_FOLDER, result_digest
from betahat.course.records import (
    Attempt,
    DueTime,
    Extension,
    Folders,
    Graded,
    Identity,
    Queued,
    Returned,
    Selection,
    Shown,
)
from betahat.course.runs import StoredRun, save_run
from betahat.course.submissions import TIMESTAMP_FILE, Submission, read_submission
from betahat.dates import parse_time
from betahat.errors import BetahatError, Ungradable
from betahat.files.reading import read_folder, read_zip
from betahat.files.writing import digest
from betahat.nbgrader_io.gradebook import Gradebook, GradebookSubmission
from betahat.notebooks.parse import Notebook, parse_notebook
from betahat.results import StudentResult

BACKUP_FOLDER = f"{PRIVATE_FOLDER}/format-1"
UPGRADE = "format 1"  # who made a record, where the old format did not say
SERVICE_STOP_SECONDS = 10
_VERSION_THEN = "0.1.0"
_OLD_SHELVES = ("graded", "evidence", "received", "adjustments")

Old = dict[tuple[str, str, str], dict[str, Any]]  # by shelf, assignment and student


def migrate(course: Course) -> None:
    store, ledger = course.store, course.root / HUB_FOLDER / "ledger.db"
    with FileLock(course.root / PRIVATE_FOLDER / "migration.lock"):
        if store.version() != 1:  # another process was quicker
            return
        _require_no_old_service(course)
        for database in (store.path, ledger, course.nbgrader.gradebook_file):
            if database and database.exists():
                _back_up(database, course.root / BACKUP_FOLDER / database.name)
        old = _read(store.path) | (_read(ledger) if ledger.exists() else {})
        with Gradebook(course.nbgrader) as gradebook, store.transaction():
            course.gradebook = gradebook  # not paired with the store until format 2 is in
            try:
                store.set_up()
                seen: dict[str, str] = {}
                for name in sorted({*gradebook.assignments(), *(name for _, name, _ in old)}):
                    seen |= _Assignment(course, name, old).migrate()
                with store.connection() as connection:
                    shelves = [(shelf,) for shelf in _OLD_SHELVES]
                    connection.executemany("DELETE FROM records WHERE shelf = ?", shelves)
                # Format 1 never reads this table, so a kill after it is written does no harm.
                identity = Identity(id=secrets.token_hex(16), paired=True)
                with gradebook.writing():
                    gradebook.set_identity(identity.id, afresh=True)
                    gradebook.save_seen(seen)
                    for name in gradebook.assignments():
                        gradebook.mirror_due_date(name, gradebook.due_date(name))
                store.identity.put("", {"": identity})
            finally:
                del course.gradebook


def fetch_stray_gradebook(course: Course) -> None:
    """With a `?` in its path, format 1 kept the gradebook under the path up to there."""
    stray, home = Path(str(course.root).partition("?")[0]), course.nbgrader.gradebook_file
    if home and not home.exists() and stray.is_file():
        _back_up(stray, home)


class _Assignment:
    def __init__(self, course: Course, name: str, old: Old) -> None:
        self._course, self._store, self._name, self._old = course, course.store, name, old
        self._recorder = AttemptRecorder(course, name)
        self._edition = editions.edition(course, name)
        self._void = course.settings.policy(name).void
        self._fingerprint_then = None
        if release := self._store.releases.get(name):
            files = editions.source_files(course, name, release.modules)
            self._fingerprint_then = digest(files, self._void, _VERSION_THEN)
            release.handouts = [editions.handout_cells(release.notebook)]
            self._store.releases.put(name, {"": release})

    def migrate(self) -> dict[str, str]:
        """Returns what has been recorded of the gradebook's rows, by their ids."""
        course, name, seen = self._course, self._name, {}
        if due := course.gradebook.due_date(name):
            self._store.due_times.add(name, "", DueTime(due=due, by=UPGRADE))
        held = course.gradebook.submissions(name)
        students = {s for shelf, of, s in self._old if of == name and shelf != "marked"}
        for student in sorted({*students, *course.nbgrader.students_with("submitted", name)}):
            entry = held.get(student)
            self._extension(student, entry)
            hub = self._hub_attempts(student)
            self._attempts_set_aside(student)
            folders = self._submitted(student, hub)
            marked = self._result(student, folders)
            self._store.folders.put(name, {student: folders})
            if marked and entry:
                self._marks(student, entry, *marked)
                seen[entry.id] = SeenSubmission(
                    attempt=marked[0].number, content=marked[0].content, values=typed_values(entry)
                ).model_dump_json()
        return seen

    def _get(self, shelf: str, student: str) -> dict[str, Any]:
        return self._old.get((shelf, self._name, student), {})

    def _extension(self, student: str, entry: GradebookSubmission | None) -> None:
        if ours := self._get("adjustments", student).get("extension"):
            self._store.extensions.add(self._name, student, Extension(**ours, by=UPGRADE))
        elif entry and entry.extension:
            theirs = Extension(seconds=entry.extension.total_seconds(), by=UPGRADE)
            self._store.extensions.add(self._name, student, theirs)

    def _hub_attempts(self, student: str) -> Attempt | None:
        """Returns the one that the service had put in submitted/."""
        history, hub = self._get("histories", student), self._course.root / HUB_FOLDER
        counting = None
        for sent in history.get("attempts", []):
            found = read_zip(
                hub / f"{sent['receipt']}.zip",
                ignore=self._course.nbgrader.ignore,
                max_mb=sent["size"] // 2**20 + self._course.settings.limits.submission_mb,
                max_files=self._course.limits.files,
            )
            submission = Submission(Submission.of(found.files).files, found.notes)
            time = datetime.fromisoformat(sent["at"])
            facts = {"receipt": sent["receipt"], "key": sent["key"], "by": student, "at": time}
            attempt = self._add(student, submission, "hub", time, "the Hub's clock", **facts)
            counting = attempt if sent["receipt"] == history["counting"] else counting
            notebooks = hub / f"{sent['receipt']}.json"
            if (graded := self._get("marked", sent["receipt"])) and notebooks.exists():
                run = StoredRun(json.loads(notebooks.read_bytes()))
                self._save_result(student, attempt.content, graded, run)
        if len(history.get("attempts", [])) > history.get("settled", 0):
            self._store.queue.put(self._name, {student: Queued(since=datetime.now(UTC))})
        if history.get("feedback_released"):
            self._store.returned.put(self._name, {student: Returned(by=UPGRADE)})
        return counting

    def _attempts_set_aside(self, student: str) -> None:
        if self._get("histories", student):  # they are copies of the Hub's
            return
        aside = self._course.root / ATTEMPTS_FOLDER / student / self._name
        for folder in sorted(aside.glob("*/"), key=lambda folder: folder.stat().st_mtime):
            with suppress(Ungradable):
                found = read_submission(self._course, folder)
                self._add(student, found, "folder", _time_then(found), TIMESTAMP_FILE)

    def _submitted(self, student: str, hub: Attempt | None) -> Folders:
        """Records what is in submitted/, and sees that it is what counts."""
        course, name, old = self._course, self._name, self._get("graded", student)
        folder = course.folder("submitted", name, student)
        if not folder.exists():
            if old and old["result"]["status"] == "graded":
                known = [h for h in self._hand_ins(student) if h.content == old["content"]]
                lost = Attempt(source="folder", content=old["content"], lost=True, by=UPGRADE)
                lost.submitted_at = _moment(old["first_submitted_at"])
                self._pin(
                    student, known[-1].attempt if known else self._recorder.add(student, lost)
                )
            return Folders()
        try:
            found = read_submission(course, folder)
        except Ungradable:
            return Folders()
        is_graded = old.get("content") == found.content
        time = _moment(old["result"]["submitted_at"]) if is_graded else _time_then(found)
        if found.timestamp is not None and time is None:
            return Folders()  # it needs attention, as it did
        first = {"same_work_at": _moment(old["first_submitted_at"])} if is_graded else {}
        sent = [h.attempt for h in self._hand_ins(student) if h.attempt.receipt]
        same = [a for a in sent if (a.content, a.submitted_at) == (found.content, time)]
        if same:
            attempt = same[-1]
        elif hub and hub.submitted_at == time:
            mended = self._recorder.prepare(student, found, "folder")
            files = mended.model_dump(include={"content", "work", "notebooks", "size", "notes"})
            attempt = self._recorder.add(student, corrected(hub, mended=True, **files, **first))
        else:
            attempt = self._add(student, found, "folder", time, TIMESTAMP_FILE, **first)
        # Of attempts with the same work, the first was filed and the last was said to count.
        work = {h.number: h.work for h in self._hand_ins(student)}
        counting = hub if hub and same and work[hub.number] == work[attempt.number] else attempt
        if not self._store.queue.text(name, student):
            self._pin(student, counting)
        if counting.content != found.content and is_graded:
            self._save_result(student, counting.content, old, self._autograded(student))
        return Folders(submitted=shown_as(found, attempt.number))

    def _pin(self, student: str, attempt: Attempt) -> None:
        """Where the assignment's rule might now choose another attempt."""
        attempts = self._hand_ins(student)
        if self._course.settings.policy(self._name).counts == "best":
            as_before = all(hand_in.attempt.receipt for hand_in in attempts)
        else:
            as_before = attempts[-1].number == attempt.number
        if len(attempts) > 1 and not as_before:
            choice = Selection(attempt=attempt.number, known=len(attempts), by=UPGRADE)
            self._store.selections.add(self._name, student, choice)

    def _result(self, student: str, folders: Folders) -> tuple[HandIn, Graded] | None:
        """Stores the automatic marks, and returns them with the attempt that they are for."""
        if not (old := self._get("graded", student)):
            return None
        graded = self._save_result(student, old["content"], old, self._autograded(student))
        attempts = self._hand_ins(student)
        hand_in = next((h for h in reversed(attempts) if h.content == old["content"]), None)
        if hand_in is None:  # the work was replaced by hand, so only its marks are left
            lost = Attempt(source="folder", content=old["content"], lost=True)
            return HandIn(lost, {}, None, False), graded
        in_place = folders.submitted and folders.submitted.content == hand_in.content
        elsewhere = Shown(attempt=hand_in.number, content=hand_in.content, timestamp=None)
        folders.autograded = folders.submitted if in_place else elsewhere
        folders.marks = result_digest(graded)
        return hand_in, graded

    def _save_result(
        self, student: str, content: str, old: dict[str, Any], run: StoredRun
    ) -> Graded:
        result = StudentResult.model_validate(old["result"])
        result.flags += old["lasting_flags"]
        issued = self._store.issued.get(self._name, student)
        draw = len(issued.replaced) if issued else 0
        current = self._fingerprint_then is None or old["mark_fingerprint"] in (
            "",
            self._fingerprint_then,
        )
        graded = Graded(
            result=result,
            answers=answer_digests(result, run.notebooks, draw),
            draw=draw,
            edition=self._edition if current else "",
            void=self._void,
        )
        if run.notebooks:
            save_run(self._course, self._name, student, content, run)
        self._store.results.put(self._name, {f"{student}/{content}": graded})
        return graded

    def _autograded(self, student: str) -> StoredRun:
        folder = self._course.folder("autograded", self._name, student)
        notebooks: dict[str, Notebook] = {}
        files: dict[str, bytes] = {}
        with suppress(Ungradable):
            found = Submission.of(read_folder(folder).files).files if folder.exists() else {}
            for path, content in found.items():
                if path.endswith(".ipynb") and "/" not in path:
                    notebooks[path.removesuffix(".ipynb")] = parse_notebook(content)
                else:
                    files[path] = content
        return StoredRun(notebooks, files)

    def _marks(
        self, student: str, entry: GradebookSubmission, hand_in: HandIn, graded: Graded
    ) -> None:
        adjustments = self._get("adjustments", student)
        points = {(q.notebook, q.name): q.max_score for q in graded.result.questions}
        marks = StudentMarks(self._course, self._name, student, hand_in, graded)
        for (notebook, name), cell in entry.cells.items():
            score = cell.manual_score
            if score is None and name in self._void:
                score = adjustments.get("parked", {}).get(name)
            override = adjustments.get("overrides", {}).get(f"{notebook}/{name}")
            if score is not None or cell.extra_credit or cell.manual_comment:
                marks.add(
                    notebook,
                    name,
                    by=UPGRADE,
                    score=score,
                    out_of=points.get((notebook, name), 0.0),
                    extra_credit=cell.extra_credit or 0.0,
                    comment=cell.manual_comment or "",
                    reason=override["reason"] if override and override["score"] == score else "",
                )

    def _hand_ins(self, student: str) -> list[HandIn]:
        return hand_ins(self._course, self._name, student)

    def _add(
        self,
        student: str,
        found: Submission,
        source: Any,
        time: datetime | None,
        time_source: str,
        **facts: Any,
    ) -> Attempt:
        facts = {"by": UPGRADE, "submitted_at": time, "time_source": time_source} | facts
        facts |= {} if time else {"time_source": ""}
        return self._recorder.add(student, self._recorder.prepare(student, found, source, **facts))


def _require_no_old_service(course: Course) -> None:
    """It would go on giving receipts for attempts that format 2 never sees."""
    try:
        if course.is_on_a_hub:
            with FileLock(course.root / HUB_FOLDER / "service.lock", timeout=SERVICE_STOP_SECONDS):
                pass
    except Timeout as error:
        raise BetahatError(
            "An older betahat is still serving this course on the Hub. Restart the Hub, or its "
            "service, so that the course can be upgraded."
        ) from error


def _back_up(database: Path, copy: Path) -> None:
    copy.parent.mkdir(exist_ok=True)
    unfinished = copy.with_suffix(".part")
    unfinished.unlink(missing_ok=True)
    with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(unfinished)) as to:
        source.backup(to)
    unfinished.replace(copy)


def _read(database: Path) -> Old:
    with closing(sqlite3.connect(database)) as connection:
        rows = connection.execute(
            "SELECT * FROM records WHERE shelf IN ('graded', 'adjustments', 'histories', 'marked')"
        )
        return {(shelf, name, student): json.loads(body) for shelf, name, student, body in rows}


def _time_then(found: Submission) -> datetime | None:
    """Format 1 read a time without a zone as UTC."""
    try:
        return None if found.timestamp is None else parse_time(found.timestamp, UTC)
    except BetahatError:
        return None


def _moment(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
