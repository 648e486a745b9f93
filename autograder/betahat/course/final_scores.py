"""Works out each student's score, and whether it is final. Every output shows what this gives."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from statistics import fmean
from typing import Self

from betahat.course.attempts import HandIn, hand_ins
from betahat.course.course import Course
from betahat.course.deadlines import class_due, days_late, extended, is_late
from betahat.course.editions import edition
from betahat.course.edits import batches, take_in_folders, take_in_gradebook
from betahat.course.marks import StudentMarks, automatic_result
from betahat.course.records import Graded
from betahat.dates import show_time
from betahat.nbgrader_io.late_penalty import Penalty, configured_penalty
from betahat.results import NOT_GRADED_YET, QuestionResult, StudentResult

VOID = "This question has been taken out of everybody's score."
NOT_ON_HANDOUT = (
    "This question was added after you got your notebook, so it does not count for you."
)


def final_scores(
    course: Course, assignment: str, students: Sequence[str] | None = None
) -> Iterator[StudentResult]:
    """A result for everyone on the roster or with an attempt, in order of id.

    Edits made in submitted/ and in Formgrader are recorded first.
    """
    scorer = Scorer(course, assignment)
    roster = course.roster() if students is None else course.people(students)
    if students is None:
        wanted = sorted({*roster, *students_with_work(course, assignment)})
    for some in batches(wanted if students is None else students):
        take_in_gradebook(course, assignment, some)
        unreadable = take_in_folders(course, assignment, some)
        for student in some:
            if student in unreadable:
                result = scorer.without_marks(student, unreadable[student])
            else:
                result = scorer.score(student)
            if person := roster.get(student):
                result.name, result.email = person.name, person.email
            if person or result.status != "missing" or students is not None:
                yield result


def final_score(course: Course, assignment: str, student: str) -> StudentResult:
    """One student's result. Nobody else's records are read."""
    (result,) = final_scores(course, assignment, [student])
    return result


def students_with_work(course: Course, assignment: str) -> list[str]:
    """Those with an attempt or a folder in submitted/, but for staff and removed students."""
    found = {*course.store.attempts.students(assignment)}
    found |= {*course.nbgrader.students_with("submitted", assignment)}
    return sorted(found - {*course.store.removed.students(""), *course.nbgrader.excluded_students})


def title_of(course: Course, assignment: str) -> str:
    release = course.store.releases.get(assignment)
    return release.title if release else assignment


class Scorer:
    """Scores from the store's records alone, under the assignment's rules at one moment."""

    def __init__(self, course: Course, assignment: str) -> None:
        self._course, self._name = course, assignment
        self.policy = course.settings.policy(assignment)
        self.class_due = class_due(course, assignment)
        self.edited = (
            f"{assignment} has been edited since these marks. Run `betahat grade {assignment}`."
        )

    def score(self, student: str, hand_in: HandIn | None = None) -> StudentResult:
        """Of the attempt that counts, or of the one given."""
        undecided = False
        attempts: Sequence[HandIn] = []
        if hand_in is None:
            attempts = hand_ins(self._course, self._name, student)
            hand_in = self.counting(student, attempts)
            undecided = not all(self.is_graded(student, h) for h in self.rivals(student, attempts))
        if hand_in is None:
            return StudentResult(id=student, status="missing", max_score=self._max_score)
        graded = self.graded(student, hand_in)
        if graded is None:
            note = f"{NOT_GRADED_YET} Run `betahat grade {self._name}`."
            result = self.without_marks(student, note)
        else:
            result = self.automatic(graded)
        result.attempt, result.marked_late = hand_in.number, hand_in.marked_late
        result.submitted_at, result.content = self._time(student, hand_in), hand_in.content
        if graded is None or result.status != "graded":
            return result
        _add_marks(result, StudentMarks(self._course, self._name, student, hand_in, graded))
        self.add_lateness(result)
        if self._is_outdated(graded, hand_in):
            result.held = self.edited
        elif undecided:
            result.held = f"Another attempt may be better. Run `betahat grade {self._name}`."
        elif self._is_blank_after_work(result, attempts):
            result.held = (
                "The latest attempt is blank, and replaces earlier work. Say which counts with "
                f"`betahat choose {self._name} STUDENT`."
            )
        elif result.late_penalty and not self.class_due.confirmed:
            result.held = self.unconfirmed_due_time
        return result

    def counting(self, student: str, attempts: Sequence[HandIn]) -> HandIn | None:
        """The attempt that counts: the instructor's choice, or else the last or the best."""
        rivals = self.rivals(student, attempts)
        if len(rivals) < 2:
            return rivals[0] if rivals else None
        return max(reversed(rivals), key=lambda hand_in: self._worth(student, hand_in))

    def rivals(self, student: str, attempts: Sequence[HandIn]) -> Sequence[HandIn]:
        """The attempts that must be graded before it is known which counts."""
        if len(attempts) < 2:
            return attempts
        if chosen := self.chosen(student, attempts):
            return [chosen]
        return attempts if self.policy.counts == "best" else attempts[-1:]

    def chosen(self, student: str, attempts: Sequence[HandIn]) -> HandIn | None:
        """The instructor's choice, unless newer work has come in. A PDF or a copy is not that."""
        choice = self._course.store.selections.last(self._name, student)
        chosen = next((h for h in attempts if choice and h.number == choice.attempt), None)
        if choice is None or chosen is None:
            return None
        last = max(at for at, hand_in in enumerate(attempts) if hand_in.number <= choice.known)
        return chosen if len({hand_in.work for hand_in in attempts[last:]}) == 1 else None

    def graded(self, student: str, hand_in: HandIn) -> Graded | None:
        return automatic_result(self._course, self._name, student, hand_in.content)

    def is_graded(self, student: str, hand_in: HandIn) -> bool:
        """Whether it has been graded under the assignment as that now is."""
        graded = self.graded(student, hand_in)
        return graded is not None and not self._is_outdated(graded, hand_in)

    def automatic(self, graded: Graded) -> StudentResult:
        """The grader's marks, less the questions that do not count for this work."""
        questions = [question.model_copy() for question in graded.result.questions]
        result = graded.result.model_copy(
            update={"questions": questions, "flags": [*graded.result.flags]}
        )
        for question in questions:
            absent = question.name in graded.not_on_handout
            if question.verdict != "void" and (absent or question.name in self.policy.void):
                result.max_score = round(result.max_score - question.max_score, 6)
                question.verdict, question.score, question.max_score = "void", 0.0, 0.0
                question.sub_verdict = "not_on_handout" if absent else None
                question.message = NOT_ON_HANDOUT if absent else VOID
                question.mistake, question.expected, question.follows = None, None, []
        return result

    def without_marks(self, student: str, why: str) -> StudentResult:
        return StudentResult(
            id=student, status="needs_attention", max_score=self._max_score, notes=[why]
        )

    def due_for(self, student: str) -> datetime | None:
        """The student's own due time, with any extension."""
        if self.class_due.due is None:
            return None
        extension = self._course.store.extensions.last(self._name, student)
        return extended(self.class_due.due, extension, self._course.settings.timezone)

    def add_lateness(self, result: StudentResult) -> None:
        due, submitted = self.due_for(result.id), result.submitted_at
        if due and submitted and is_late(submitted, due, self.policy):
            result.seconds_late = (submitted - due).total_seconds()
            total = round(sum(self.penalties(result).values()), 6)
            result.late_penalty = min(total, result.raw_score)

    def penalties(self, result: StudentResult) -> dict[str, float]:
        """By notebook, what lateness costs this result."""
        due, submitted, policy = self.due_for(result.id), result.submitted_at, self.policy
        if not (due and submitted):
            return {}
        days = days_late(submitted, due, policy, self._course.settings.timezone)
        points: dict[str, float] = defaultdict(float)
        scores: dict[str, float] = defaultdict(float)
        for question in result.questions if days else []:
            points[question.notebook] += question.max_score
            scores[question.notebook] += question.score or 0.0
        if policy.penalty_per_day:
            share = min(1.0, days * policy.penalty_per_day / 100)
            return {notebook: share * worth for notebook, worth in points.items()}
        penalty, late = self._nbgrader_penalty, (submitted - due).total_seconds()
        return {n: penalty(result.id, s, late) for n, s in scores.items()} if penalty else {}

    @property
    def unconfirmed_due_time(self) -> str:
        """What to tell the instructor about a due time from Formgrader, or ""."""
        due = self.class_due
        if due.confirmed or due.due is None:
            return ""
        return (
            f"Formgrader set the due time to {show_time(due.due, self._course.settings.timezone)}. "
            f"Accept it with `betahat set {self._name}`, or give another with --due."
        )

    @cached_property
    def points(self) -> dict[tuple[str, str], float]:
        """By notebook and question, as the gradebook has them."""
        return {
            (notebook, id): cell.points
            for notebook, master in self._course.gradebook.notebooks(self._name).items()
            for id, cell in master.cells.items()
            if cell.points is not None
        }

    @cached_property
    def _max_score(self) -> float:
        return sum(worth for (_, id), worth in self.points.items() if id not in self.policy.void)

    @cached_property
    def _edition(self) -> str:
        return edition(self._course, self._name)

    @cached_property
    def _nbgrader_penalty(self) -> Penalty | None:
        return configured_penalty(self._course.nbgrader)

    def _time(self, student: str, hand_in: HandIn) -> datetime | None:
        """Work with no time is at least as late as the upload before it."""
        bound = None if hand_in.since else hand_in.not_before
        late = bound and is_late(bound, self.due_for(student), self.policy)
        return bound if late else hand_in.since

    def _is_blank_after_work(self, result: StudentResult, attempts: Sequence[HandIn]) -> bool:
        """It is most likely the handout, sent by mistake."""
        return (
            {question.verdict for question in result.questions} - {"void"} == {"unanswered"}
            and len({hand_in.work for hand_in in attempts}) > 1
            and self.policy.counts != "best"
            and not self.chosen(result.id, attempts)
        )

    def _is_outdated(self, graded: Graded, hand_in: HandIn) -> bool:
        changed = graded.edition != self._edition or not set(graded.void) <= set(self.policy.void)
        return changed and not hand_in.attempt.lost

    def _worth(self, student: str, hand_in: HandIn) -> float:
        """By the automatic marks, so that marking one attempt never makes another count."""
        graded = self.graded(student, hand_in)
        if graded is None or graded.result.status != "graded":
            return -1.0
        result = self.automatic(graded)
        result.submitted_at = self._time(student, hand_in)
        for question in result.questions:
            if question.score is None:  # or an attempt that leaves written answers out could win
                question.score = question.max_score
        self.add_lateness(result)
        return (result.score or 0.0) / (result.max_score or 1.0)


def _add_marks(result: StudentResult, marks: StudentMarks) -> None:
    commented = set()
    for question in result.questions:
        if given := marks.given(question.notebook, question.name):
            question.mark = given[-1].number
            _add_mark(result, question, marks)
        # In a plain assignment, Formgrader keeps comments on the answer and marks on its test.
        for name in question.answers:
            cell = (question.notebook, name)
            mark = None if name == question.name or cell in commented else marks.applying(*cell)
            if mark and mark.comment:
                question.comment = f"{question.comment}\n\n{mark.comment}".strip()
                commented.add(cell)  # once, though several tests follow the answer


def _add_mark(result: StudentResult, question: QuestionResult, marks: StudentMarks) -> None:
    mark = marks.applying(question.notebook, question.name)
    if question.verdict == "void":
        question.comment = mark.comment if mark else ""
        return
    if mark is None:
        question.lapsed = marks.given(question.notebook, question.name)[-1].score is not None
        return
    question.comment = marks.words(mark, question.max_score)
    points = mark.points(question.max_score)
    if points is not None or mark.extra_credit:
        base = question.score if points is None else points
        question.auto_score = question.score
        question.score = None if base is None else base + mark.extra_credit
    if (points or 0.0) > question.max_score:
        result.flags.append(
            f"The manual mark for {question.name}, {points:g}, is above its "
            f"{question.max_score:g} points."
        )


@dataclass
class Tally:
    """A class's results, summed up."""

    scores: list[float] = field(default_factory=list)
    max_score: float = 0.0
    missing: list[str] = field(default_factory=list)
    attention: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    held: dict[str, str] = field(default_factory=dict)  # why, by student
    awaiting: int = 0
    late: int = 0

    @classmethod
    def of(cls, results: Iterable[StudentResult]) -> Self:
        tally = cls()
        for result in results:
            tally.add(result)
        return tally

    def add(self, result: StudentResult) -> None:
        self.max_score = max(self.max_score, result.max_score)
        self.awaiting += len(result.awaiting_manual)
        self.late += result.seconds_late > 0 or (result.marked_late and not result.submitted_at)
        self.flags += [f"{result.id}: {flag}" for flag in result.flags]
        self.held |= {result.id: result.held} if result.held else {}
        notes = [f"{result.id}: {' '.join(result.notes)}"] if result.notes else []
        if result.score is not None:
            self.scores.append(result.score)
            self.notes += notes
        elif result.status == "missing":
            self.missing.append(result.id)
        else:
            self.attention += notes

    @property
    def mean(self) -> float:
        return fmean(self.scores)
