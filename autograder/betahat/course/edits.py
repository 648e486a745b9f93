"""Turns what people change in submitted/ and in the gradebook into records like any other.

Both only mirror the store. An edit is a difference from what betahat last saw there.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from betahat.course.attempts import AttemptRecorder, HandIn, corrected, hand_in_as_of, hand_ins
from betahat.course.course import Course
from betahat.course.deadlines import FORMGRADER
from betahat.course.marks import StudentMarks, automatic_result
from betahat.course.records import CORRECTED, Attempt, Extension, Folders, Shown
from betahat.course.submissions import TIMESTAMP_FILE, Submission, read_submission
from betahat.dates import parse_time
from betahat.errors import BetahatError, Ungradable
from betahat.nbgrader_io.gradebook import GradebookSubmission

TOGETHER = 200  # students in one transaction


class SeenSubmission(BaseModel):
    """What betahat last saw in one student's rows of the gradebook."""

    attempt: int = 0  # the one that Formgrader shows
    content: str = ""
    values: dict[str, Any] = {}  # what people can type there, where it is not blank
    automatic: str = ""  # digest of the automatic marks that were written


def batches(students: Sequence[str]) -> Iterator[Sequence[str]]:
    return (students[start : start + TOGETHER] for start in range(0, len(students), TOGETHER))


def take_in_folders(course: Course, assignment: str, students: Sequence[str]) -> dict[str, str]:
    """Record edits to these students' folders. Returns why, for each that cannot be read."""
    store, recorder = course.store, AttemptRecorder(course, assignment)
    problems = {}
    for some in batches(students):
        edits = []
        for student in some:
            seen = store.folders.get(assignment, student) or Folders()
            try:
                if edit := _folder_edit(course, assignment, student, seen, recorder):
                    edits.append((student, seen, *edit))
            except Ungradable as error:
                if seen == (store.folders.get(assignment, student) or Folders()):
                    problems[student] = str(error)
        if not edits:
            continue
        with store.transaction():
            for student, seen, attempt, shown in edits:
                # Otherwise another process was writing the folder, or has recorded the edit.
                if seen == (store.folders.get(assignment, student) or Folders()):
                    number = recorder.add(student, attempt).number
                    seen.submitted = shown and shown.model_copy(update={"attempt": number})
                    seen.incoming = None
                    store.folders.put(assignment, {student: seen})
    return problems


def shown_as(submission: Submission, attempt: int) -> Shown:
    return Shown(
        attempt=attempt,
        content=submission.content,
        timestamp=submission.timestamp,
        secret=submission.secret,
    )


def _folder_edit(
    course: Course, assignment: str, student: str, seen: Folders, recorder: AttemptRecorder
) -> tuple[Attempt, Shown | None] | None:
    """The entry that an edit amounts to, and what the folder now shows."""
    folder, shown = course.folder("submitted", assignment, student), seen.submitted
    if not (folder.exists() or folder.is_symlink()):
        if shown and not seen.incoming:
            return _withdrawal(course, assignment, student, shown)
        return None
    found = read_submission(course, folder)
    if any(s and shown_as(found, s.attempt) == s for s in (shown, seen.incoming)):
        return None
    if seen.incoming and read_submission(course, folder) != found:  # it was swapped as we read
        return None
    before = shown and _attempt(course, assignment, student, shown.attempt)
    same_stamp = shown is not None and shown.timestamp == found.timestamp
    time = before.attempt.submitted_at if before and same_stamp else _time_in(course, found)
    timed: dict[str, Any] = {"submitted_at": time, "time_source": TIMESTAMP_FILE if time else ""}
    if shown and before and found.secret in ("", shown.secret):
        attempt = before.attempt
        if shown.content == found.content:
            timed["time_source"] = (
                attempt.time_source if time == attempt.submitted_at else CORRECTED
            )
            timed |= {"listed_at": time} if attempt.source == "folder" else {}
            return corrected(attempt, **timed), shown_as(found, 0)
        # Without a time, files put there by hand may as well be the student's next attempt.
        if time == attempt.submitted_at and (time or attempt.source != "folder"):
            mended = recorder.prepare(student, found, "folder")
            files = {"content", "work", "notebooks", "size", "notes", "draws", "handout"}
            changes = mended.model_dump(include=files)
            return corrected(attempt, mended=True, **changes), shown_as(found, 0)
    return recorder.prepare(student, found, "folder", **timed), shown_as(found, 0)


def _withdrawal(
    course: Course, assignment: str, student: str, shown: Shown
) -> tuple[Attempt, None] | None:
    """Deleting a folder loses nothing, but it does take back one that was filed by mistake."""
    before = _attempt(course, assignment, student, shown.attempt)
    if before is None or before.attempt.source != "folder":
        return None
    graded = automatic_result(course, assignment, student, before.content)
    if graded and graded.result.status == "graded":
        return None
    return corrected(before.attempt, withdrawn=True), None


def _attempt(course: Course, assignment: str, student: str, number: int) -> HandIn | None:
    return next((h for h in hand_ins(course, assignment, student) if h.number == number), None)


def _time_in(course: Course, found: Submission) -> datetime | None:
    if found.timestamp is None:
        return None
    try:
        return parse_time(found.timestamp, course.settings.timezone)
    except BetahatError as error:
        raise Ungradable(f"In {TIMESTAMP_FILE}, {error}") from error


def take_in_gradebook(course: Course, assignment: str, students: Sequence[str]) -> None:
    """Record the marks, comments and extensions that were given in Formgrader or by nbgrader."""
    for some in batches(students):
        with course.gradebook.reading():
            held, seen = read_rows(course, assignment, some)
        if edited := [s for s, entry in held.items() if typed_values(entry) != seen[s].values]:
            with course.gradebook.writing():
                take_in_rows(course, assignment, edited)


def take_in_rows(
    course: Course, assignment: str, students: Sequence[str]
) -> tuple[dict[str, GradebookSubmission], dict[str, SeenSubmission]]:
    """As `take_in_gradebook`, for one who is writing the gradebook. Returns what it read."""
    held, seen = read_rows(course, assignment, students)
    edited = [s for s, entry in held.items() if typed_values(entry) != seen[s].values]
    if not edited:
        return held, seen
    # Marks on work that nbgrader itself graded are for what is in submitted/.
    take_in_folders(course, assignment, [s for s in edited if not seen[s].attempt])
    points = {
        (notebook, id): cell.points or 0.0
        for notebook, master in course.gradebook.notebooks(assignment).items()
        for id, cell in master.cells.items()
    }
    with course.store.transaction():
        for student in edited:
            _record_rows(course, assignment, student, held[student], seen[student], points)
    course.gradebook.save_seen({held[s].id: seen[s].model_dump_json() for s in edited})
    return held, seen


def read_rows(
    course: Course, assignment: str, students: Sequence[str]
) -> tuple[dict[str, GradebookSubmission], dict[str, SeenSubmission]]:
    held = course.gradebook.submissions(assignment, students)
    notes = course.gradebook.seen([entry.id for entry in held.values()])
    seen = {s: SeenSubmission.model_validate_json(notes.get(e.id, "{}")) for s, e in held.items()}
    return held, seen


def typed_values(entry: GradebookSubmission) -> dict[str, Any]:
    """By row id, so that a cell which was removed and added again does not read as cleared."""
    values: dict[str, Any] = {}
    if entry.extension:
        values["extension"] = entry.extension.total_seconds()
    for cell in entry.cells.values():
        if cell.manual_score is not None:
            values[f"{cell.grade_row} score"] = cell.manual_score
        if cell.extra_credit:
            values[f"{cell.grade_row} extra_credit"] = cell.extra_credit
        if cell.manual_comment:
            values[f"{cell.comment_row} comment"] = cell.manual_comment
    return values


def _record_rows(
    course: Course,
    assignment: str,
    student: str,
    entry: GradebookSubmission,
    seen: SeenSubmission,
    points: Mapping[tuple[str, str], float],
) -> None:
    now, before = typed_values(entry), seen.values
    if now.get("extension") != before.get("extension"):
        extension = Extension(seconds=now.get("extension", 0.0), by=FORMGRADER)
        course.store.extensions.add(assignment, student, extension)
    hand_in = _marked_attempt(course, assignment, student, seen)
    if hand_in is None:  # the marks wait in the gradebook until there is work to tie them to
        seen.values = {key: value for key, value in now.items() if key == "extension"}
        return
    graded = automatic_result(course, assignment, student, hand_in.content)
    marks = StudentMarks(course, assignment, student, hand_in, graded)
    for key, cell in entry.cells.items():
        changes: dict[str, Any] = {}
        for field, row, blank in (
            ("score", cell.grade_row, None),
            ("extra_credit", cell.grade_row, 0.0),
            ("comment", cell.comment_row, ""),
        ):
            if (value := now.get(f"{row} {field}", blank)) != before.get(f"{row} {field}", blank):
                changes[field] = value
        mark = marks.applying(*key) if changes else None
        if not changes or (mark and all(getattr(mark, k) == v for k, v in changes.items())):
            continue
        if "score" in changes:
            changes |= {"out_of": points.get(key, 0.0), "reason": ""}
        marks.add(*key, by=FORMGRADER, **changes)
    seen.values = now


def _marked_attempt(
    course: Course, assignment: str, student: str, seen: SeenSubmission
) -> HandIn | None:
    """The work that Formgrader was showing, as it was then."""
    if seen.attempt:
        return hand_in_as_of(course, assignment, student, seen.attempt, seen.content)
    folders = course.store.folders.get(assignment, student) or Folders()
    if shown := folders.autograded:
        return hand_in_as_of(course, assignment, student, shown.attempt, shown.content)
    shown = folders.submitted
    return _attempt(course, assignment, student, shown.attempt) if shown else None
