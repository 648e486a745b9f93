"""Grades one submission, doing no more than what has changed requires, and stores the outcome."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from betahat.course.course import Course
from betahat.course.records import Graded, StoredEvidence
from betahat.course.submissions import Submission, read_submission
from betahat.errors import BetahatError
from betahat.files.writing import digest, write_files
from betahat.grading.scheme import Run, Scheme
from betahat.nbgrader_io.gradebook import SubmissionMarks
from betahat.nbgrader_io.records import CellKey
from betahat.notebooks.parse import Notebook, is_task
from betahat.results import StudentResult
from betahat.runner import Runner, RunnerError, SandboxUnavailable

Effort = Literal["ran", "marked", "unchanged"]
NO_SANDBOX = (
    "Students' code was not run, because it cannot be confined here. {} You can grade on Linux "
    "5.13 or later (WSL 2 and most containers will do) or on a JupyterHub, or add --no-sandbox to "
    "let students' code read and change everything that you can."
)


@dataclass(frozen=True)
class Assessment:
    graded: Graded
    effort: Effort
    before: Graded | None = None
    evidence: StoredEvidence | None = None  # None where the stored evidence stands
    files: Mapping[str, bytes] = field(default_factory=dict)  # for autograded/


def open_scheme(course: Course, assignment: str, *, record: bool = True) -> Scheme:
    """With `record`, an edit to the assignment since its release reaches the gradebook."""
    if not course.has_own_data(assignment):
        from betahat.grading.plain.scheme import PlainScheme

        return PlainScheme(course.nbgrader, assignment)
    from betahat.course.issued_data import require_sound_edit
    from betahat.course.lesson import Lesson
    from betahat.grading.own_data.scheme import OwnDataScheme

    lesson = Lesson(course, assignment)
    lesson.require_released()
    require_sound_edit(lesson)
    if record:
        lesson.record()
    return OwnDataScheme(lesson)


def read_autograded(course: Course, assignment: str, result: StudentResult) -> dict[str, Notebook]:
    """The executed notebooks that this result's questions point into, as far as they exist."""
    folder = course.folder("autograded", assignment, result.id)
    names = dict.fromkeys(question.notebook for question in result.questions if question.cells)
    notebooks = {}
    for name in names:
        try:
            notebooks[name] = _joined(json.loads((folder / f"{name}.ipynb").read_bytes()))
        except (FileNotFoundError, ValueError):
            continue
    return notebooks


class Grader:
    """`assess` writes nothing and may be called from many threads; `save` is the one writer."""

    def __init__(self, course: Course, assignment: str, scheme: Scheme, runner: Runner) -> None:
        self._course, self._name, self._scheme, self._runner = course, assignment, scheme, runner
        self._limits = course.limits

    def assess(
        self, student: str, submission: Submission | None = None, *, force: bool = False
    ) -> Assessment:
        """Of what is in submitted/, unless a submission is given."""
        before = self._course.store.graded.get(self._name, student)
        try:
            folder = self._course.folder("submitted", self._name, student)
            submission = submission or read_submission(self._course, folder)
            return self._assess(student, submission, before, force)
        except SandboxUnavailable as problem:
            raise BetahatError(NO_SANDBOX.format(problem)) from problem
        except (BetahatError, RunnerError) as error:
            cause = str(error)
        except Exception as error:  # a fault of ours: it stops neither the class nor costs a zero
            cause = f"betahat failed on this submission with {type(error).__name__}: {error}"
        result = StudentResult(
            id=student,
            status="needs_attention",
            max_score=self._scheme.max_score,
            notes=[cause],
            submitted_at=submission.submitted_at if submission else None,
        )
        graded = Graded(result=result, content=submission.content if submission else "")
        if before:  # so that the same work, once it can be graded again, keeps its time
            graded.work, graded.first_submitted_at = before.work, before.first_submitted_at
        return Assessment(graded, "ran", before)

    def save(self, assessments: Sequence[Assessment]) -> None:
        """The record goes last and says "done", so a killed run is simply taken up again."""
        course, name = self._course, self._name
        changed = {a.graded.result.id: a for a in assessments if a.effort != "unchanged"}
        if not changed:
            return
        self._flag_stale_manual_marks(changed)
        # Until the new record is in, the old one must not vouch for half-replaced files.
        course.store.graded.put(
            name,
            {
                student: a.before.model_copy(update={"run_fingerprint": ""})
                for student, a in changed.items()
                if a.before and a.evidence
            },
        )
        for student, assessment in changed.items():
            folder = course.folder("autograded", name, student)
            if assessment.effort == "ran":
                shutil.rmtree(folder, ignore_errors=True)
            write_files(folder, assessment.files)
        results = [assessment.graded.result for assessment in changed.values()]
        course.gradebook.save_marks(
            name,
            [
                SubmissionMarks(
                    result.id, result.submitted_at, result.questions, bool(result.flags)
                )
                for result in results
                if result.status == "graded"
            ],
        )
        if ungraded := [result.id for result in results if result.status != "graded"]:
            course.gradebook.clear_marks(name, ungraded)
        with course.store.transaction():
            course.store.evidence.put(
                name, {s: a.evidence for s, a in changed.items() if a.evidence}
            )
            course.store.graded.put(name, {s: a.graded for s, a in changed.items()})

    def _assess(
        self, student: str, submission: Submission, before: Graded | None, force: bool
    ) -> Assessment:
        scheme = self._scheme
        facts = (submission.content, scheme.run_fingerprint(student), self._limits)
        run_fingerprint = digest({}, *facts)
        mark_fingerprint = scheme.mark_fingerprint(student)
        run = None
        if before and before.run_fingerprint == run_fingerprint and not force:
            same_marks = before.mark_fingerprint == mark_fingerprint
            same_time = before.result.submitted_at == submission.submitted_at
            if same_marks and same_time and self._has_notebooks(before.result):
                return Assessment(before, "unchanged", before)
            run = self._stored_run(before.result)
        effort: Effort = "marked" if run else "ran"
        if run is None:
            fresh = scheme.run(student, submission.files, self._runner)
            run = Run(
                fresh.evidence, fresh.notebooks, [*submission.notes, *fresh.notes], fresh.files
            )
        marks = scheme.mark(student, run.evidence)
        scheme.annotate(run.notebooks, marks)
        same_work = before is not None and before.work == submission.work
        times = [
            submission.submitted_at,
            before.first_submitted_at if before and same_work else None,
        ]
        graded = Graded(
            result=StudentResult(
                id=student,
                status="graded",
                max_score=scheme.max_score,
                notes=run.notes,
                flags=marks.flags,
                questions=marks.questions,
                story=marks.story,
                submitted_at=submission.submitted_at,
            ),
            content=submission.content,
            work=submission.work,
            first_submitted_at=min((time for time in times if time), default=None),
            run_fingerprint=run_fingerprint,
            mark_fingerprint=mark_fingerprint,
            lasting_flags=before.lasting_flags if before and same_work else [],
        )
        notebooks = {f"{n}.ipynb": json.dumps(nb).encode() for n, nb in run.notebooks.items()}
        evidence = StoredEvidence(evidence=run.evidence) if effort == "ran" else None
        files = {**run.files, **notebooks, **submission.receipt}
        return Assessment(graded, effort, before, evidence, files)

    def _has_notebooks(self, result: StudentResult) -> bool:
        return self._course.folder("autograded", self._name, result.id).is_dir()

    def _stored_run(self, result: StudentResult) -> Run | None:
        stored = self._course.store.evidence.get(self._name, result.id)
        notebooks = read_autograded(self._course, self._name, result)
        return Run(stored.evidence, notebooks, result.notes) if stored and notebooks else None

    def _flag_stale_manual_marks(self, changed: Mapping[str, Assessment]) -> None:
        resubmitted = {
            student: a.before
            for student, a in changed.items()
            if a.before and a.before.work and a.before.work != a.graded.work
        }
        if not resubmitted:
            return
        for student, held in self._course.gradebook.submissions(self._name, resubmitted).items():
            before, after = resubmitted[student], changed[student]
            old = _work(before.result, read_autograded(self._course, self._name, before.result))
            names = {question.notebook for question in after.graded.result.questions}
            files = {name: after.files.get(f"{name}.ipynb") for name in names}
            new = _work(after.graded.result, {n: json.loads(f) for n, f in files.items() if f})
            after.graded.lasting_flags = [
                stale_mark_flag(cell[1])
                for cell, mark in held.cells.items()
                if mark.manual_score is not None
                if cell not in old
                or old[cell] != new.get(cell)
                or stale_mark_flag(cell[1]) in before.lasting_flags
            ]


def stale_mark_flag(question: str) -> str:
    return f"The manual mark for {question} was given before this submission. Look at it again."


def _work(result: StudentResult, notebooks: Mapping[str, Notebook]) -> dict[CellKey, object]:
    """What a person's mark rested on. A task's work may be anywhere, so it is left out."""
    return {
        (q.notebook, q.name): (q.score, [cell["source"] for cell in cells])
        for q in result.questions
        if q.notebook in notebooks
        if (cells := [c for at, c in enumerate(notebooks[q.notebook]["cells"]) if at in q.cells])
        if not any(map(is_task, cells))
    }


def _joined(notebook: Notebook) -> Notebook:
    """Jupyter splits text into lists of lines if someone opens and saves the file."""
    for cell in notebook["cells"]:
        cell["source"] = "".join(cell["source"])
    return notebook
