"""Where each student stands: automatic marks, with manual work and lateness laid over them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property

from betahat.course.course import Course
from betahat.course.deadlines import days_late, extended
from betahat.course.records import Adjustments, Graded
from betahat.course.submissions import read_submission
from betahat.course.tally import Tally
from betahat.errors import Ungradable
from betahat.nbgrader_io.gradebook import GradebookSubmission, Lateness
from betahat.nbgrader_io.late_penalty import Penalty, configured_penalty
from betahat.results import QuestionResult, StudentResult

READ_TOGETHER = 200


def final_scores(
    course: Course, assignment: str, students: Sequence[str] | None = None
) -> Iterator[StudentResult]:
    """A result for everyone on the roster or with a submission, in order of id."""
    return (result for result, _ in _Standings(course, assignment).read(students, check_files=True))


def record_lateness(
    course: Course, assignment: str, students: Sequence[str] | None = None
) -> Tally:
    """Write penalties and extensions to the gradebook, so that nbgrader shows the same totals."""
    tally, changed = Tally(), {}
    for result, lateness in _Standings(course, assignment).read(students, check_files=False):
        tally.add(result)
        if lateness:
            changed[result.id] = lateness
    if changed:
        course.gradebook.save_lateness(assignment, changed)
    return tally


def due_for(course: Course, assignment: str, student: str) -> datetime | None:
    entry = course.gradebook.submissions(assignment, [student]).get(student)
    return _Standings(course, assignment).due_for(student, entry)


def title_of(course: Course, assignment: str) -> str:
    release = course.store.releases.get(assignment)
    return release.title if release else assignment


class OwnStanding:
    """One student's due time, manual marks and lateness, to lay over any attempt of theirs."""

    def __init__(self, course: Course, assignment: str, student: str) -> None:
        self._class = _Standings(course, assignment)
        entries = course.gradebook.submissions(assignment, [student])
        self._entry = entries.get(student) or GradebookSubmission(None, None)
        self.due = self._class.due_for(student, self._entry)
        self.extended = self.due != self._class.due

    def add_manual_work(self, result: StudentResult) -> None:
        self._class.add_manual_work(result, self._entry)

    def add_lateness(self, result: StudentResult, submitted: datetime | None) -> None:
        self._class.add_lateness(result, submitted, self._entry)


class _Standings:
    def __init__(self, course: Course, assignment: str) -> None:
        self._course, self._name = course, assignment
        self._policy = course.settings.policy(assignment)
        self.due = course.gradebook.due_date(assignment)
        self._adjustments = defaultdict(Adjustments, course.store.adjustments.all(assignment))

    def read(
        self, students: Sequence[str] | None, *, check_files: bool
    ) -> Iterator[tuple[StudentResult, Lateness | None]]:
        """Each result, and the lateness that the gradebook should hold if it holds another."""
        course, name = self._course, self._name
        roster = course.roster() if students is None else course.people(students)
        if students is None:
            handed_in = course.nbgrader.students_with("submitted", name)
            students = sorted({*roster, *handed_in, *course.store.graded.students(name)})
        for start in range(0, len(students), READ_TOGETHER):
            some = students[start : start + READ_TOGETHER]
            entries = course.gradebook.submissions(name, some)
            for student in some:
                graded, entry = course.store.graded.get(name, student), entries.get(student)
                result, lateness = self._automatic(student, graded, check_files), None
                if graded and entry and result.status == "graded":
                    result.flags += graded.lasting_flags
                    self.add_manual_work(result, entry)
                    lateness = self.add_lateness(result, graded.first_submitted_at, entry)
                if person := roster.get(student):
                    result.name, result.email = person.name, person.email
                yield result, lateness

    def due_for(self, student: str, entry: GradebookSubmission | None) -> datetime | None:
        if self.due is None:
            return None
        if extension := self._adjustments[student].extension:
            return extended(self.due, extension, self._course.settings.timezone)
        return self.due + ((entry and entry.extension) or timedelta())  # granted through nbgrader

    @cached_property
    def _max_score(self) -> float:
        notebooks = self._course.gradebook.notebooks(self._name).values()
        return sum(cell.points or 0.0 for notebook in notebooks for cell in notebook.cells.values())

    @cached_property
    def _nbgrader_penalty(self) -> Penalty | None:
        return configured_penalty(self._course.nbgrader)

    def _automatic(self, student: str, graded: Graded | None, check_files: bool) -> StudentResult:
        folder = self._course.folder("submitted", self._name, student)
        if not folder.exists():
            missing = StudentResult(id=student, status="missing", max_score=self._max_score)
            return graded.result if graded and graded.result.status == "graded" else missing
        try:
            if graded and (
                not check_files or read_submission(self._course, folder).content == graded.content
            ):
                return graded.result
            note = f"This submission has not been graded yet. Run `betahat grade {self._name}`."
        except Ungradable as error:
            note = str(error)
        return StudentResult(
            id=student, status="needs_attention", max_score=self._max_score, notes=[note]
        )

    def add_manual_work(self, result: StudentResult, entry: GradebookSubmission) -> None:
        overrides = self._adjustments[result.id].overrides
        for question in result.questions:
            mark = entry.cells.get((question.notebook, question.name))
            if mark is None:
                continue
            question.comment = mark.manual_comment or ""
            if mark.manual_score is not None or mark.extra_credit:
                base = question.score if mark.manual_score is None else mark.manual_score
                question.auto_score = question.score
                question.score = None if base is None else base + (mark.extra_credit or 0.0)
            override = overrides.get(f"{question.notebook}/{question.name}")
            if override and override.score == mark.manual_score:
                question.comment = f"{override.reason}\n\n{question.comment}".strip()
            if (mark.manual_score or 0.0) > question.max_score:
                result.flags.append(
                    f"The manual mark for {question.name}, {mark.manual_score:g}, is above its "
                    f"{question.max_score:g} points."
                )
        self._add_comments_on_answer_cells(result.questions, entry)

    @staticmethod
    def _add_comments_on_answer_cells(
        questions: list[QuestionResult], entry: GradebookSubmission
    ) -> None:
        """In a plain assignment, Formgrader keeps comments on the answer and marks on its test."""
        for question in questions:
            for name in question.answers:
                mark = entry.cells.get((question.notebook, name))
                if name != question.name and mark and mark.manual_comment:
                    question.comment = f"{question.comment}\n\n{mark.manual_comment}".strip()
                    mark.manual_comment = None  # once, though several tests follow the answer

    def add_lateness(
        self, result: StudentResult, submitted: datetime | None, entry: GradebookSubmission
    ) -> Lateness | None:
        due, policy = self.due_for(result.id, entry), self._policy
        points: dict[str, float] = defaultdict(float)
        scores: dict[str, float] = defaultdict(float)
        for question in result.questions:
            points[question.notebook] += question.max_score
            scores[question.notebook] += question.score or 0.0
        penalties = {}
        grace, zone = timedelta(minutes=policy.grace_minutes), self._course.settings.timezone
        if due and submitted and (days := days_late(submitted, due, grace, zone)):
            result.seconds_late = (submitted - due).total_seconds()
            if policy.penalty_per_day:
                share = min(1.0, days * policy.penalty_per_day / 100)
                penalties = {notebook: share * worth for notebook, worth in points.items()}
            elif penalty := self._nbgrader_penalty:
                penalties = {
                    n: penalty(result.id, s, result.seconds_late) for n, s in scores.items()
                }
        total = round(sum(penalties.values()), 6)
        result.late_penalty = min(total, result.raw_score)
        extension = due - self.due if due and self.due and due > self.due else None
        in_step = (total, extension) == (round(entry.late_penalty, 6), entry.extension or None)
        return None if in_step else Lateness(extension, penalties)
