"""Where each student stands on an assignment, small enough to keep for a class of thousands."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from betahat.course.course import Course
from betahat.course.final_scores import Scorer, Tally, final_scores, title_of
from betahat.course.marks import automatic_result
from betahat.lms.people import Person
from betahat.results import Status, StudentResult


@dataclass(frozen=True, slots=True)
class StudentRow:
    id: str
    name: str
    email: str
    status: Status
    graded_yet: bool  # False while the work waits for `grade`
    score: float | None
    max_score: float
    final: bool
    to_mark: int
    fetched: bool
    extended: bool
    late: bool
    submitted_at: datetime | None
    flags: list[str]
    attention: list[str]


# The groups that an instructor asks about: each one's label, and who is in it.
GROUPS: dict[str, tuple[str, Callable[[StudentRow], object]]] = {
    "all": ("Students", lambda row: True),
    "fetched": ("Fetched", lambda row: row.fetched),
    "unfetched": ("Not fetched", lambda row: not row.fetched),
    "in": ("Handed in", lambda row: row.status != "missing"),
    "missing": ("Missing", lambda row: row.status == "missing"),
    "late": ("Late", lambda row: row.late),
    "ungraded": ("To grade", lambda row: not row.graded_yet),
    "attention": ("Need attention", lambda row: row.attention),
    "flagged": ("Flagged", lambda row: row.flags),
    "unmarked": ("To mark", lambda row: row.to_mark),
    "final": ("Final", lambda row: row.final),
}


@dataclass(frozen=True)
class Overview:
    name: str
    title: str
    at: datetime
    due: datetime | None
    rows: list[StudentRow]
    counts: dict[str, int]  # by group
    tally: Tally
    warnings: list[str]  # why marks are held

    def students(self, group: str, search: str = "") -> list[StudentRow]:
        belongs = GROUPS[group][1]
        return [row for row in self.rows if belongs(row) and mentions(row, search)]


def mentions(person: Person | StudentRow, search: str) -> bool:
    known = f"{person.id} {person.name} {person.email}".casefold()
    return all(word in known for word in search.casefold().split())


def is_released(course: Course, assignment: str) -> bool:
    gradebook = course.gradebook
    return assignment in gradebook.assignments() and bool(gradebook.notebooks(assignment))


def overview(course: Course, assignment: str) -> Overview:
    store, started = course.store, datetime.now(UTC)
    scorer, tally, rows = Scorer(course, assignment), Tally(), []
    fetched = set(store.fetched.students(assignment))
    with_extension = set(store.extensions.students(assignment))
    for result in final_scores(course, assignment) if is_released(course, assignment) else ():
        id, late_so_far = result.id, tally.late
        tally.add(result)
        stopped = result.status == "needs_attention"
        waits = stopped and result.attempt is not None and not _has_run(course, assignment, result)
        rows.append(
            StudentRow(
                id=id,
                name=result.name,
                email=result.email,
                status=result.status,
                graded_yet=not waits,
                score=result.score,
                max_score=result.max_score,
                final=result.final,
                to_mark=len(result.awaiting_manual),
                fetched=id in fetched or result.status != "missing",
                extended=id in with_extension and scorer.due_for(id) != scorer.class_due.due,
                late=tally.late > late_so_far,
                submitted_at=result.submitted_at,
                flags=result.flags,
                attention=result.notes if stopped and not waits else [],
            )
        )
    counts = {group: sum(bool(has(row)) for row in rows) for group, (_, has) in GROUPS.items()}
    warnings = [*dict.fromkeys(filter(None, [*tally.held.values(), scorer.unconfirmed_due_time]))]
    title, due = title_of(course, assignment), scorer.class_due.due
    return Overview(assignment, title, started, due, rows, counts, tally, warnings)


def _has_run(course: Course, assignment: str, result: StudentResult) -> bool:
    return automatic_result(course, assignment, result.id, result.content) is not None
