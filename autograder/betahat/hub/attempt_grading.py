"""Grades what one student has waiting, and takes them off the queue."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from betahat.course.attempts import HandIn, hand_ins
from betahat.course.course import Course
from betahat.course.final_scores import Scorer
from betahat.course.mirror import mirror
from betahat.course.records import Folders, Queued
from betahat.grading.grader import Assessment, GradableAssignment, Grader
from betahat.runner import Runner

MOST_STARTS = 5
GAVE_UP = "Grading stopped each time it reached this submission. Your instructor can grade it."


@dataclass(frozen=True)
class GradedAttempts:
    student: str
    entries: int  # in their log of attempts; more may have come in since
    assessments: list[Assessment]


class AttemptGrader:
    """For one assignment. `mark` runs in many threads, and `file` is the one writer."""

    def __init__(self, assignment: GradableAssignment, runner: Runner) -> None:
        self._course, self._name = assignment.course, assignment.name
        self._grader = Grader(assignment, runner)

    def mark(self, student: str) -> GradedAttempts:
        course, name = self._course, self._name
        starts = count_start(course, name, student, 1)
        entries = len(course.store.attempts.of(name, student))
        assessments = [
            # One submission must not take the grader down for ever.
            self._grader.not_graded(student, hand_in.content, GAVE_UP)
            if starts > MOST_STARTS
            else self._grader.assess(student, hand_in)
            for hand_in in _to_grade(course, name, student, Scorer(course, name))
        ]
        return GradedAttempts(student, entries, assessments)

    def file(self, outcomes: Sequence[GradedAttempts]) -> None:
        """Under the assignment's lock. The queue goes last, so after a kill it is all redone."""
        store, name = self._course.store, self._name
        self._grader.save([done for outcome in outcomes for done in outcome.assessments])
        mirror(self._course, name, [outcome.student for outcome in outcomes])
        with store.transaction():
            for outcome in outcomes:
                if len(store.attempts.of(name, outcome.student)) == outcome.entries:
                    store.queue.remove(name, outcome.student)
                else:
                    count_start(self._course, name, outcome.student, None)


def waiting(course: Course) -> list[tuple[str, str]]:
    """Assignment and student, longest wait first."""
    queue = course.store.queue
    tasks = [(q.since, name, s) for name in queue.assignments() for s, q in queue.all(name).items()]
    return [(name, student) for _, name, student in sorted(tasks)]


def count_start(course: Course, name: str, student: str, more: int | None) -> int:
    """Add to the times that grading has begun without finishing, or with None forget them."""
    with course.store.transaction():
        queued = course.store.queue.get(name, student) or Queued(since=datetime.now(UTC))
        queued.starts = 0 if more is None else queued.starts + more
        course.store.queue.put(name, {student: queued})
    return queued.starts


def needs_another_look(course: Course, name: str, student: str, scorer: Scorer) -> bool:
    """A new rule, an extension or a mended file may have changed which attempt counts."""
    attempts = hand_ins(course, name, student)
    if not any(hand_in.attempt.receipt for hand_in in attempts):
        return False
    rivals = scorer.rivals(student, attempts)
    if any(scorer.graded(student, hand_in) is None for hand_in in rivals):
        return True
    # Once the instructor has regraded one attempt, the others must be compared on equal terms.
    if len(rivals) > 1 and len({scorer.is_graded(student, hand_in) for hand_in in rivals}) > 1:
        return True
    counting = scorer.counting(student, attempts)
    shown = (course.store.folders.get(name, student) or Folders()).submitted
    in_class = course.store.removed.text("", student) is None
    return in_class and counting is not None and counting.number != (shown and shown.attempt)


def _to_grade(course: Course, name: str, student: str, scorer: Scorer) -> list[HandIn]:
    """Each attempt on the Hub gets its feedback, and those that may count are kept up to date."""
    attempts = hand_ins(course, name, student)
    unseen = [h for h in attempts if h.attempt.receipt and scorer.graded(student, h) is None]
    stale = [h for h in scorer.rivals(student, attempts) if not scorer.is_graded(student, h)]
    return list({hand_in.content: hand_in for hand_in in (*unseen, *stale)}.values())
