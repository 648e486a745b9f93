"""Writes the records out as nbgrader has them: submitted/, autograded/ and the gradebook.

Edits made there are always recorded before anything is written over them. The gradebook shows the
attempt that autograded/ shows, so a mark given in Formgrader is for the answer on the screen.
"""

import secrets
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from betahat.course.attempts import HandIn, hand_in_as_of, hand_ins
from betahat.course.course import Course
from betahat.course.edits import (
    SeenSubmission,
    batches,
    shown_as,
    take_in_folders,
    take_in_gradebook,
    take_in_rows,
    typed_values,
)
from betahat.course.final_scores import Scorer, students_with_work
from betahat.course.marks import StudentMarks
from betahat.course.records import Attempt, Folders, Graded, Shown
from betahat.course.runs import read_run
from betahat.course.submissions import (
    SECRET_FILE,
    TIMESTAMP_FILE,
    Submission,
    kept_files,
    read_submission,
)
from betahat.errors import Ungradable
from betahat.files.writing import digest, replace_folder, write_file
from betahat.nbgrader_io.gradebook import CellMark, GradebookSubmission, Lateness, SubmissionMarks
from betahat.nbgrader_io.timestamps import format_timestamp

ATTEMPTS_FOLDER = "attempts"


def mirror(course: Course, assignment: str, students: Sequence[str] | None = None) -> None:
    """Bring the folders and the gradebook into line with the records. Safe to stop and repeat."""
    if students is None:
        students = students_with_work(course, assignment)
    with course.locked(assignment):
        scorer = Scorer(course, assignment)
        for some in batches([s for s in students if not course.store.removed.text("", s)]):
            take_in_gradebook(course, assignment, some)
            _mirror_folders(course, assignment, some, scorer)
            mirror_gradebook(course, assignment, some, scorer)


def receipt_files(attempt: Attempt) -> dict[str, bytes]:
    """nbgrader's two files. It misreads an offset, so the time is always written in UTC."""
    files = {SECRET_FILE: attempt.secret.encode()} if attempt.secret else {}
    if attempt.submitted_at:
        files[TIMESTAMP_FILE] = format_timestamp(attempt.submitted_at).encode()
    return files


def _mirror_folders(course: Course, name: str, students: Sequence[str], scorer: Scorer) -> None:
    store = course.store
    unreadable = take_in_folders(course, name, students)
    plans = {}
    for student in students:
        attempts = hand_ins(course, name, student)
        if counting := scorer.counting(student, attempts):
            seen = store.folders.get(name, student) or Folders()
            # Files that the instructor has still to mend stay, unless other work now counts.
            waits = student in unreadable and (
                seen.submitted is not None and seen.submitted.attempt == counting.number
            )
            if not waits and not counting.attempt.lost:
                plans[student] = counting, seen, _to_submit(course, name, student, counting, seen)
    # Said first, so that nobody takes a folder that is half replaced for an edit.
    incoming = {
        student: seen.model_copy(update={"incoming": wanted})
        for student, (_, seen, wanted) in plans.items()
        if wanted
    }
    store.folders.put(name, incoming)
    done = {}
    for student, (counting, seen, wanted) in plans.items():
        now = seen.model_copy(update={"incoming": None})
        if wanted:
            with suppress(Ungradable):  # its stored files are lost, which grading reports
                _write_submitted(course, name, student, counting, seen.submitted, wanted)
                now.submitted = wanted
        entries = store.attempts.of(name, student)
        if wanted or seen.kept != len(entries):
            _write_other_attempts(course, name, student, entries, counting)
            now.kept = len(entries)
        if graded := scorer.graded(student, counting):
            _write_autograded(course, name, student, counting, graded, now)
        if now != seen or wanted:
            done[student] = now
    with store.transaction():
        for student, now in done.items():
            # A reader may have recorded an edit meanwhile, and what it saw is then the truth.
            latest = store.folders.get(name, student) or Folders()
            if latest != incoming.get(student, plans[student][1]):
                now.submitted = latest.submitted
            store.folders.put(name, {student: now})


def _to_submit(
    course: Course, name: str, student: str, counting: HandIn, seen: Folders
) -> Shown | None:
    """What submitted/ should show, unless it does."""
    receipt = Submission.of(receipt_files(counting.attempt))
    content = counting.content
    if counting.carried:
        try:
            content = digest(counting.files(course))
        except Ungradable:  # grading says so
            return None
    wanted = shown_as(receipt, counting.number).model_copy(update={"content": content})
    in_place = course.folder("submitted", name, student).exists() and not seen.incoming
    return None if in_place and wanted == seen.submitted else wanted


def _write_submitted(
    course: Course, name: str, student: str, counting: HandIn, shown: Shown | None, wanted: Shown
) -> None:
    folder, receipt = course.folder("submitted", name, student), receipt_files(counting.attempt)
    there = None
    with suppress(Ungradable):
        there = read_submission(course, folder) if folder.exists() else None
    if there and there.content == wanted.content and there.secret == wanted.secret:
        if TIMESTAMP_FILE in receipt:
            write_file(folder / TIMESTAMP_FILE, receipt[TIMESTAMP_FILE], durable=True)
        else:
            (folder / TIMESTAMP_FILE).unlink(missing_ok=True)
        return
    files = counting.files(course)
    if (folder.exists() or folder.is_symlink()) and not (
        there and shown and there.content == shown.content
    ):
        aside = _aside(course, name, student) / f"unrecorded-{secrets.token_hex(3)}"
        aside.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder, aside)
    # A file that a power cut left empty would be taken for the instructor's edit.
    replace_folder(folder, files | receipt, durable=True)


def _write_other_attempts(
    course: Course, name: str, student: str, entries: Sequence[Attempt], counting: HandIn
) -> None:
    for attempt in entries:
        if attempt.content == counting.attempt.content or attempt.lost:
            continue
        moment = f"{attempt.listed_at:%Y-%m-%dT%H%M%S}" if attempt.listed_at else "undated"
        folder = _aside(course, name, student) / f"{moment}-{attempt.content[:10]}"
        if not folder.exists():
            with suppress(Ungradable):
                replace_folder(folder, kept_files(course, attempt.content) | receipt_files(attempt))


def _aside(course: Course, name: str, student: str) -> Path:
    return course.root / ATTEMPTS_FOLDER / student / name


def _write_autograded(
    course: Course, name: str, student: str, counting: HandIn, graded: Graded, now: Folders
) -> None:
    folder, receipt = course.folder("autograded", name, student), receipt_files(counting.attempt)
    shown = shown_as(Submission.of(receipt), counting.number)
    shown.content = counting.content
    marks, has_marks = result_digest(graded), graded.result.status == "graded"
    if (now.autograded, now.marks) == (shown, marks) and folder.exists() == has_marks:
        return
    run = read_run(course, name, student, counting.content) if has_marks else None
    if run:
        replace_folder(folder, run.folder() | receipt)
    else:
        shutil.rmtree(folder, ignore_errors=True)
    now.autograded, now.marks = shown, marks


def result_digest(graded: Graded) -> str:
    return digest({}, graded.model_dump_json())[:32]


def mirror_gradebook(
    course: Course, assignment: str, students: Sequence[str], scorer: Scorer | None = None
) -> None:
    """Write marks, extensions and penalties. It needs no lock but the gradebook's own."""
    gradebook = course.gradebook
    with gradebook.writing():
        scorer = scorer or Scorer(course, assignment)
        held, seen = take_in_rows(course, assignment, students)
        shown = {s: found for s in students if (found := _shown(course, assignment, s, scorer))}
        automatic = {
            student: _automatic_marks(scorer, student, hand_in.attempt.submitted_at, graded)
            for student, (hand_in, graded) in shown.items()
        }
        outdated = [
            s
            for s, marks in automatic.items()
            if (seen[s].automatic != _digest(marks, held[s]) if s in held else marks)
        ]
        if outdated:
            _write_automatic(course, assignment, {s: automatic[s] for s in outdated}, scorer)
            held |= gradebook.submissions(assignment, outdated)

        cells: list[CellMark] = []
        lateness, notes = {}, {}
        for student, (hand_in, graded) in shown.items():
            if (entry := held.get(student)) is None:
                continue
            marks = StudentMarks(course, assignment, student, hand_in, graded)
            cells += _put_manual_marks(entry, marks, scorer, graded)
            if wanted := _put_lateness(entry, scorer, student, hand_in):
                lateness[student] = wanted
            now = SeenSubmission(
                attempt=hand_in.number,
                content=hand_in.content,
                values=typed_values(entry),
                automatic=_digest(automatic[student], entry),
            )
            if now != seen.get(student):
                notes[entry.id] = now.model_dump_json()
        gradebook.save_manual_marks(cells)
        if lateness:
            gradebook.save_lateness(assignment, lateness)
        if notes:
            gradebook.save_seen(notes)


def _shown(course: Course, name: str, student: str, scorer: Scorer) -> tuple[HandIn, Graded] | None:
    shown = (course.store.folders.get(name, student) or Folders()).autograded
    hand_in = shown and hand_in_as_of(course, name, student, shown.attempt, shown.content)
    graded = hand_in and scorer.graded(student, hand_in)
    return (hand_in, graded) if hand_in and graded else None


def _automatic_marks(
    scorer: Scorer, student: str, time: datetime | None, graded: Graded
) -> SubmissionMarks | None:
    result = scorer.automatic(graded)
    if result.status != "graded":
        return None
    return SubmissionMarks(student, time, result.questions, bool(result.flags))


def _digest(marks: SubmissionMarks | None, entry: GradebookSubmission) -> str:
    """With the rows' ids, since rows that were made again are blank."""
    rows = sorted(cell.grade_row for cell in entry.cells.values())
    written = marks and [(q.notebook, q.name, q.score, q.message) for q in marks.questions]
    return digest({}, marks and (marks.timestamp, marks.flagged), written, rows)[:32]


def _write_automatic(
    course: Course, name: str, marks: Mapping[str, SubmissionMarks | None], scorer: Scorer
) -> None:
    if not scorer.points:  # a gradebook that was rebuilt, until the assignment is generated again
        return
    known = [
        replace(m, questions=[q for q in m.questions if (q.notebook, q.name) in scorer.points])
        for m in marks.values()
        if m
    ]
    course.gradebook.save_marks(name, known)
    if ungraded := [student for student, m in marks.items() if m is None]:
        course.gradebook.clear_marks(name, ungraded)


def _put_manual_marks(
    entry: GradebookSubmission, marks: StudentMarks, scorer: Scorer, graded: Graded
) -> list[CellMark]:
    """Change the entry in place, and return the cells that changed."""
    questions = {(q.notebook, q.name): q for q in scorer.automatic(graded).questions}
    changed = []
    for key, cell in entry.cells.items():
        mark, question = marks.applying(*key), questions.get(key)
        score = extra = None
        if mark and question and question.verdict != "void" and cell.grade_row:
            score, extra = mark.points(question.max_score), mark.extra_credit or None
        comment = (mark.comment or None) if mark and cell.comment_row else None
        if (cell.manual_score, cell.extra_credit or None, cell.manual_comment) != (
            score,
            extra,
            comment,
        ):
            cell.manual_score, cell.extra_credit, cell.manual_comment = score, extra, comment
            changed.append(cell)
    return changed


def _put_lateness(
    entry: GradebookSubmission, scorer: Scorer, student: str, hand_in: HandIn
) -> Lateness | None:
    """Change the entry in place, and return what to write if anything changed."""
    own, due = scorer.due_for(student), scorer.class_due.due
    extension = own - due if own and due and own > due else None
    penalties = scorer.penalties(scorer.score(student, hand_in)) if due else {}
    total = round(sum(penalties.values()), 6)
    if (total, extension) == (round(entry.late_penalty, 6), entry.extension or None):
        return None
    entry.extension = extension
    return Lateness(extension, penalties)
