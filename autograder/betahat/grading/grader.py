"""Grades one attempt, doing no more than what has changed requires, and stores the outcome."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import takewhile
from typing import TYPE_CHECKING, Literal

from betahat.course.attempts import HandIn, hand_ins
from betahat.course.course import Course
from betahat.course.editions import edition, latest_handout
from betahat.course.edits import take_in_gradebook
from betahat.course.marks import answer_digests, automatic_result
from betahat.course.records import Graded
from betahat.course.runs import StoredRun, read_run, run_file, save_run
from betahat.course.submissions import Submission
from betahat.errors import BetahatError
from betahat.files.writing import digest
from betahat.grading.provenance import Handout, handout_of, signs_of, with_added_cells
from betahat.grading.scheme import Marks, Scheme, StaleEvidence
from betahat.results import StudentResult
from betahat.runner import Runner, RunnerError, SandboxUnavailable, TemporaryFolderFull

if TYPE_CHECKING:
    from betahat.course.lesson import Lesson

Effort = Literal["ran", "marked", "unchanged"]

NO_SANDBOX = (
    "Students' code was not run, because it cannot be confined here. {} You can grade on Linux "
    "5.13 or later (WSL 2 and most containers will do) or on a JupyterHub, or add --no-sandbox to "
    "let students' code read and change everything that you can."
)
RENAMED = "This question has changed since you got your notebook, so your instructor will mark it."
_IMPORT = re.compile(r"^(?:from +(?=[\w.]+ +import )|import +)(\w+)", re.MULTILINE)


@dataclass(frozen=True)
class Assessment:
    content: str  # the digest of the files
    graded: Graded
    effort: Effort
    run: StoredRun | None = None


class GradableAssignment:
    """An assignment as it is now, with a way to mark work on any data that a student has had."""

    def __init__(self, course: Course, name: str, *, record: bool = True) -> None:
        """With `record`, an edit to the assignment since its release reaches the gradebook."""
        self.course, self.name = course, name
        self.lesson: Lesson | None = None
        self.scheme: Scheme
        self._earlier: dict[int, Scheme] = {}
        if course.has_own_data(name):
            from betahat.course import issued_data, lesson
            from betahat.grading.own_data.scheme import OwnDataScheme

            self.lesson = lesson.Lesson(course, name)
            self.lesson.require_released()
            issued_data.require_sound_edit(self.lesson)
            _require_modules(self.lesson)
            if record:
                self.lesson.record()
            self.scheme, self.edition = OwnDataScheme(self.lesson), self.lesson.edition
        else:
            from betahat.grading.plain.scheme import PlainScheme

            take_in_gradebook(course, name, sorted(course.gradebook.submitted_students(name)))
            passed = course.settings.pass_environment
            self.scheme = PlainScheme(course.nbgrader, name, pass_environment=passed, record=record)
            self.edition = edition(course, name)
        self.void = course.settings.policy(name).void
        release = course.store.releases.get(name)
        self.handouts = release.handouts if release else []

    def on_earlier_data(self, draw: int) -> Scheme:
        from betahat.course.issued_data import issued_variant
        from betahat.grading.own_data.scheme import OwnDataScheme

        lesson = self.lesson
        assert lesson
        if draw not in self._earlier:
            self._earlier[draw] = OwnDataScheme(lesson, lambda s: issued_variant(lesson, s, draw))
        return self._earlier[draw]


@dataclass(frozen=True)
class _Job:
    student: str
    content: str
    read: Callable[[], Submission]
    draws: Sequence[int]  # the data sets that it may have been done with
    latest_draw: int
    handouts: range
    usual_draw: int | None = None  # that of the student's attempt before


class Grader:
    """`assess` writes nothing and may be called from many threads; `save` is the one writer."""

    def __init__(self, assignment: GradableAssignment, runner: Runner) -> None:
        self._assignment, self._runner = assignment, runner
        self._course, self._name = assignment.course, assignment.name
        self._limits = self._course.limits

    def assess(self, student: str, hand_in: HandIn, *, force: bool = False) -> Assessment:
        course, attempt = self._course, hand_in.attempt
        before = automatic_result(course, self._name, student, hand_in.content)
        if before and attempt.lost:
            return Assessment(hand_in.content, before, "unchanged")
        latest, first_handout = self._issued(student)
        known = before if before and before.result.status == "graded" else None
        job = _Job(
            student,
            hand_in.content,
            lambda: Submission(hand_in.files(course), attempt.notes),
            [known.draw] if known else range(attempt.draws),
            latest,
            range(min(first_handout, attempt.handout), attempt.handout + 1),
            self._draw_before(student, hand_in) if latest else None,
        )
        return self._safely(job, None if force else known)

    def assess_files(self, student: str, submission: Submission) -> Assessment:
        """Of files that are no attempt."""
        latest, first_handout = self._issued(student)
        handouts = range(first_handout, latest_handout(self._course, self._name) + 1)
        draws = range(latest + 1)
        job = _Job(student, submission.content, lambda: submission, draws, latest, handouts)
        return self._safely(job, None)

    def not_graded(self, student: str, content: str, cause: str) -> Assessment:
        max_score = self._assignment.scheme.max_score
        result = StudentResult(
            id=student, status="needs_attention", max_score=max_score, notes=[cause]
        )
        graded = Graded(result=result, edition=self._assignment.edition)
        return Assessment(content, graded, "ran")

    def save(self, assessments: Sequence[Assessment]) -> None:
        """The record goes last and says "done", so a killed run is simply taken up again."""
        results = {}
        for done in (a for a in assessments if a.effort != "unchanged"):
            student = done.graded.result.id
            if done.run:
                save_run(self._course, self._name, student, done.content, done.run)
            results[f"{student}/{done.content}"] = done.graded
        self._course.store.results.put(self._name, results)

    def _draw_before(self, student: str, hand_in: HandIn) -> int | None:
        attempts = hand_ins(self._course, self._name, student)
        earlier = list(takewhile(lambda other: other.number != hand_in.number, attempts))
        if not earlier:
            return None
        graded = automatic_result(self._course, self._name, student, earlier[-1].content)
        known = graded and graded.result.status == "graded"
        return graded.draw if graded and known else earlier[-1].attempt.draws - 1

    def _issued(self, student: str) -> tuple[int, int]:
        """The number of the student's present data, and of their first handout."""
        issued = self._course.store.issued.get(self._name, student)
        return (len(issued.replaced), issued.handout) if issued else (0, 0)

    def _safely(self, job: _Job, before: Graded | None) -> Assessment:
        try:
            tried = [self._on_data(job, draw, before) for draw in job.draws]
            chosen = tried[0] if len(tried) == 1 else self._likeliest(job, tried)
            if chosen.effort != "unchanged" and chosen.graded.draw < job.latest_draw:
                chosen.graded.result.flags.append(
                    "This work was done on the data from before a redraw, and is marked on that."
                )
            return chosen
        except SandboxUnavailable as problem:
            raise BetahatError(NO_SANDBOX.format(problem)) from problem
        except TemporaryFolderFull as full:
            raise BetahatError(str(full)) from full
        except (BetahatError, RunnerError) as error:
            cause = str(error)
        except Exception as error:  # a fault of ours: it stops neither the class nor costs a zero
            cause = f"betahat failed on this submission with {type(error).__name__}: {error}"
        return self.not_graded(job.student, job.content, cause)

    def _likeliest(self, job: _Job, tried: Sequence[Assessment]) -> Assessment:
        """After a redraw. Where nothing shows which data was used, the student gets the better."""
        from betahat.course.issued_data import issued_variant

        lesson, submission = self._assignment.lesson, job.read()
        assert lesson

        def likelihood(one: Assessment) -> tuple[object, ...]:
            result, draw = one.graded.result, one.graded.draw
            dataset = issued_variant(lesson, job.student, draw).own
            signs = signs_of(dataset, result.questions, submission)
            return *signs, result.raw_score, draw == job.usual_draw, draw

        return max(tried, key=likelihood)

    def _on_data(self, job: _Job, draw: int, before: Graded | None) -> Assessment:
        assignment, student = self._assignment, job.student
        scheme = assignment.on_earlier_data(draw) if draw < job.latest_draw else assignment.scheme
        facts = (job.content, scheme.run_fingerprint(student), self._limits, draw)
        run_fingerprint, mark_fingerprint = digest({}, *facts), scheme.mark_fingerprint(student)
        run = marks = None
        if before and before.run_fingerprint == run_fingerprint:
            same = (before.mark_fingerprint, before.edition) == (
                mark_fingerprint,
                assignment.edition,
            )
            if same and run_file(self._course, self._name, student, job.content).exists():
                return Assessment(job.content, before, "unchanged")
            run = read_run(self._course, self._name, student, job.content)
        if run and run.fingerprint == run_fingerprint:
            with suppress(StaleEvidence):
                marks = scheme.mark(student, run.evidence)
        effort: Effort = "marked" if marks else "ran"
        submission, handout, lesson = job.read(), Handout(), assignment.lesson
        files = submission.files
        if lesson and len(assignment.handouts) > 1:
            present = lesson.student_notebook
            handout = handout_of(submission, assignment.handouts, job.handouts, present)
            files = with_added_cells(submission, handout, present)
        if run is None or marks is None:
            fresh = scheme.run(student, files, self._runner)
            notes = [*submission.notes, *fresh.notes]
            run = StoredRun(fresh.notebooks, fresh.files, notes, fresh.evidence, run_fingerprint)
            marks = scheme.mark(student, run.evidence)
        scheme.annotate(run.notebooks, marks)
        not_on_handout = _not_on_handout(marks, handout)
        result = StudentResult(
            id=student,
            status="graded",
            max_score=scheme.max_score,
            notes=run.notes,
            flags=marks.flags,
            questions=marks.questions,
            story=marks.story,
        )
        graded = Graded(
            result=result,
            answers=answer_digests(result, run.notebooks, draw),
            draw=draw,
            handout=handout.number,
            not_on_handout=not_on_handout,
            edition=assignment.edition,
            void=assignment.void,
            run_fingerprint=run_fingerprint,
            mark_fingerprint=mark_fingerprint,
        )
        return Assessment(job.content, graded, effort, run)


def _require_modules(lesson: "Lesson") -> None:
    """Without one that the model answers import, right work would fail for no fault of its own."""
    cells = lesson.model_notebook["cells"]
    code = "\n".join(cell["source"] for cell in cells if cell["cell_type"] == "code")
    handed_out = {path.split("/")[0].removesuffix(".py") for path in lesson.shared_files}
    for module in sorted(set(_IMPORT.findall(code)) - handed_out - {"worksheet"}):
        if find_spec(module) is None:
            raise BetahatError(
                f"The model answers to {lesson.name} import {module}, which is not installed "
                "beside betahat. Nothing was graded. Install it, and grade again."
            )


def _not_on_handout(marks: Marks, handout: Handout) -> list[str]:
    """The questions that the student never saw. One that may only be renamed goes to a person."""
    unseen = [q for q in marks.questions if q.name in handout.added and q.verdict == "unanswered"]
    if not handout.renamed:
        return [question.name for question in unseen]
    for question in unseen:
        question.verdict, question.score, question.message = "manual", None, RENAMED
        question.sub_verdict = None
    return []
