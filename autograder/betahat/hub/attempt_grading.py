"""Grades one student's new attempts, and puts the one that counts in submitted/."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from betahat.course.course import Course
from betahat.course.final_scores import OwnStanding, record_lateness
from betahat.course.records import Graded
from betahat.course.submissions import Submission, file_attempts, keep_aside
from betahat.files.writing import digest
from betahat.grading.grader import Assessment, Grader
from betahat.grading.scheme import Scheme
from betahat.hub.archives import unpacked
from betahat.hub.attempt_store import Attempt, AttemptHistory, AttemptStore
from betahat.hub.live_course import enrol_if_new
from betahat.results import StudentResult

MOST_STARTS = 5
GAVE_UP = "Grading stopped each time it reached this submission. Your instructor can grade it."


@dataclass(frozen=True)
class GradedAttempt:
    student: str
    seen: int  # attempts; more may have come in since
    counting: Attempt
    submission: Submission | None  # that attempt's, if it has to be filed
    assessment: Assessment | None


@dataclass(frozen=True)
class AttemptGrader:
    """For one assignment. `mark` runs in many threads, and `file` is the one writer."""

    course: Course
    ledger: AttemptStore
    name: str
    scheme: Scheme
    grader: Grader

    def mark(self, student: str) -> GradedAttempt:
        with self.ledger.changing(self.name, student) as history:
            history.starts += 1
        by_best = self.course.settings.policy(self.name).counts == "best"
        marked: dict[str, Graded] = {}
        fresh: dict[str, tuple[Submission, Assessment]] = {}
        for number, attempt in enumerate(history.attempts):
            known = self.ledger.marked.get(self.name, attempt.receipt)
            stale = known and known.mark_fingerprint != self.scheme.mark_fingerprint(student)
            if known is None or number >= history.settled or (by_best and stale):
                fresh[attempt.receipt] = self._assess(student, attempt, history)
                known = fresh[attempt.receipt][1].graded
            marked[attempt.receipt] = known
        counting = self._best(student, history, marked) if by_best else history.attempts[-1]
        to_file = counting.receipt if by_best else _first_of_last_work(fresh, counting.receipt)
        for receipt in fresh.keys() - {to_file, history.counting}:
            keep_aside(self.course, self.name, student, fresh[receipt][0])
        seen = len(history.attempts)
        if counting.receipt == history.counting:
            return GradedAttempt(
                student, seen, counting, None, None
            )  # the instructor may have mended it
        chosen = fresh.get(to_file) or self._assess(student, counting, history)
        return GradedAttempt(student, seen, counting, *chosen)

    def file(self, outcomes: Sequence[GradedAttempt]) -> None:
        """Under the assignment's lock. The ledger goes last, so after a kill it is all redone."""
        course, name = self.course, self.name
        assessments = []
        for outcome in outcomes:
            if outcome.submission and outcome.assessment:
                if _file(course, name, outcome.student, [outcome.submission]):
                    assessments.append(outcome.assessment)
                else:
                    assessments.append(self.grader.assess(outcome.student))
        if assessments:
            self.grader.save(assessments)
            record_lateness(course, name, [a.graded.result.id for a in assessments])
        for outcome in outcomes:
            basis = basis_of(course, name, outcome.student)
            with self.ledger.changing(name, outcome.student) as history:
                history.settled, history.counting = outcome.seen, outcome.counting.receipt
                history.basis, history.starts = basis, 0

    def _assess(
        self, student: str, attempt: Attempt, history: AttemptHistory
    ) -> tuple[Submission, Assessment]:
        submission = unpacked(self.course, self.ledger, attempt)
        if history.starts > MOST_STARTS:  # it must not take the grader down for ever
            result = StudentResult(
                id=student,
                status="needs_attention",
                max_score=self.scheme.max_score,
                notes=[GAVE_UP],
                submitted_at=attempt.at,
            )
            assessment = Assessment(Graded(result=result, content=submission.content), "ran")
        else:
            assessment = self.grader.assess(student, submission, force=True)
        notebooks = {
            file.removesuffix(".ipynb"): json.loads(content)
            for file, content in assessment.files.items()
            if file.endswith(".ipynb")
        }
        self.ledger.keep_notebooks(attempt.receipt, notebooks)
        self.ledger.marked.put(self.name, {attempt.receipt: assessment.graded})
        return submission, assessment

    def _best(self, student: str, history: AttemptHistory, marked: Mapping[str, Graded]) -> Attempt:
        standing = OwnStanding(self.course, self.name, student)

        def worth(attempt: Attempt) -> float:
            result = marked[attempt.receipt].result.model_copy(deep=True)
            for question in result.questions:
                # Or an attempt that leaves written answers out could win.
                if question.score is None:
                    question.score = question.max_score
            standing.add_lateness(result, attempt.at)
            return -1.0 if result.score is None else result.score

        return max(reversed(history.attempts), key=worth)


def basis_of(course: Course, name: str, student: str) -> str:
    """Changes when another of the same attempts might be the one that counts."""
    policy = course.settings.policy(name)
    if policy.counts == "last":
        return "last"
    graded, due = course.store.graded.get(name, student), OwnStanding(course, name, student).due
    marks = graded and graded.mark_fingerprint
    return digest({}, marks, due, policy.grace_minutes, policy.penalty_per_day)


def file_ungraded(course: Course, ledger: AttemptStore, name: str, student: str) -> None:
    """While grading is impossible, work still shows in submitted/ and not as missing."""
    by_best = course.settings.policy(name).counts == "best"
    with course.locked(name):
        if not (by_best and course.folder("submitted", name, student).exists()):
            history = ledger.history(name, student)
            waiting = history.attempts[history.settled :]
            _file(course, name, student, [unpacked(course, ledger, one) for one in waiting])


def _first_of_last_work(fresh: Mapping[str, tuple[Submission, Assessment]], last: str) -> str:
    """Handing in the same work again does not make it late, however long the queue was."""
    first = last
    for receipt in reversed(list(fresh)) if last in fresh else ():
        if fresh[receipt][0].work != fresh[last][0].work:
            break
        first = receipt
    return first


def _file(course: Course, name: str, student: str, attempts: Sequence[Submission]) -> bool:
    """Whether submitted/ was written. It is not if it holds the same work from earlier."""
    enrol_if_new(course, student)
    by_best = course.settings.policy(name).counts == "best"
    filed = file_attempts(course, name, student, attempts, even_if_older=by_best)
    return filed in ("new", "replaced")
