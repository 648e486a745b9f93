"""The answers that await a person, handed out so that no two markers have the same one.

Nothing but who has which answer is stored. The rest is read from the scores, and after the first
time only for the students whose records have changed.
"""

import hmac
import threading
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from operator import attrgetter
from statistics import fmean
from typing import Any, Self

from pydantic import BaseModel

from betahat.course.attempts import hand_in_as_of
from betahat.course.course import Course
from betahat.course.deadlines import FORMGRADER
from betahat.course.edits import take_in_gradebook
from betahat.course.final_scores import Scorer, final_score
from betahat.course.records import Mark
from betahat.course.rubrics import Rubric
from betahat.course.store import Shelf
from betahat.errors import Refusal
from betahat.results import QuestionResult, StudentResult
from betahat.workflow.regrade_requests import (
    RegradeRequest,
    regrade_requests,
    reply_fields,
    typed_text,
)
from betahat.workflow.review import (
    Clash,
    add_mark,
    describe_mark,
    marks_on,
    not_undone,
    plain_score,
    undo_mark,
)
from betahat.workflow.rubrics import QuestionRubric, rubric_digest

CLAIM_TIME = timedelta(minutes=10)  # after which an answer that nobody touches is handed out again


class Claim(BaseModel):
    """The answer that one marker has open."""

    code: str
    at: datetime


class MarkingOptions(BaseModel):
    anonymous: bool = True
    shuffled: bool = True


@dataclass(frozen=True)
class QueuedAnswer:
    code: str  # stands for the student and the question, and gives neither away
    student: str
    key: str  # the question's name, with its notebook's if that is not the assignment's
    question: QuestionResult
    mark: Mark | None  # the one that holds, as its marker gave it
    earlier: Mark | None  # for a different answer, if none holds for this one
    request: RegradeRequest | None  # which awaits a reply
    waiting: bool


@dataclass(frozen=True)
class OpenAnswer:
    answer: QueuedAnswer
    result: StudentResult


@dataclass(frozen=True)
class AsRead:
    """What the marker had before them. The mark is for that, whatever has come in since."""

    code: str
    attempt: int
    content: str
    mark: int
    request: int = 0
    rubric: str = ""  # its digest

    @classmethod
    def of(cls, found: OpenAnswer, rubric: Rubric) -> Self:
        answer, result = found.answer, found.result
        return cls(
            code=answer.code,
            attempt=result.attempt or 0,
            content=result.content,
            mark=answer.question.mark,
            request=answer.request.number if answer.request else 0,
            rubric=rubric_digest(rubric),
        )


@dataclass(frozen=True)
class Decision:
    """Ticked items, or a score. With neither, a reply leaves the score as it is."""

    items: Sequence[int] | None = None
    score: float | None = None
    comment: str | None = None  # None keeps the one there
    reply: str = ""


@dataclass(frozen=True)
class QuestionProgress:
    key: str
    question: QuestionResult  # anybody's, for its names and points
    total: int
    waiting: int
    requests: int
    means: dict[str, tuple[int, float]]  # by marker: how many they marked, and the mean score


class MarkingQueue:
    """One assignment's. Safe to share between threads; other processes have their own."""

    def __init__(self, course: Course, assignment: str) -> None:
        self.course, self.assignment = course, assignment
        self._claims = Shelf(course.store, "claims", Claim)  # by holder
        self._options = Shelf(course.store, "marking_options", MarkingOptions)
        self._lock = threading.RLock()
        self._since = (0, 0)
        self._rules: object = None
        self._by_student: dict[str, list[QueuedAnswer]] = {}
        self._by_key: dict[str, dict[str, QueuedAnswer]] = defaultdict(dict)
        self._places: dict[str, tuple[str, int]] = {}
        course.gradebook  # noqa: B018 - which gives a new course its id
        identity = course.store.identity.get("")
        self._secret = identity.id.encode() if identity else b""
        self.take_in_formgrader()

    @property
    def options(self) -> MarkingOptions:
        return self._options.get(self.assignment) or MarkingOptions()

    def set_options(self, options: MarkingOptions) -> None:
        self._options.put(self.assignment, {"": options})

    def take_in_formgrader(self) -> None:
        """For the whole class. An answer that is opened is checked by itself anyway."""
        students = self.course.store.attempts.students(self.assignment)
        take_in_gradebook(self.course, self.assignment, students)

    def answers(self, key: str) -> list[QueuedAnswer]:
        """To one question, marked or not, in no order."""
        with self._lock:
            self._refresh()
            return list(self._by_key.get(key, {}).values())

    def progress(self) -> list[QuestionProgress]:
        """In the order of the notebooks."""
        with self._lock:
            self._refresh()
            keys = sorted(filter(self._by_key.get, self._by_key), key=self._places.__getitem__)
            return [progress_of(list(self._by_key[key].values())) for key in keys]

    def find(self, key: str, code: str) -> QueuedAnswer:
        with self._lock:
            self._refresh()
            if answer := self._by_key.get(key, {}).get(code):
                return answer
        raise Refusal(HTTPStatus.NOT_FOUND, "That answer is not in the queue. It may have changed.")

    def rubric(self, question: QuestionResult) -> QuestionRubric:
        cell = (question.notebook, question.name)
        return QuestionRubric(self.course, self.assignment, *cell, question.max_score)

    def next(self, key: str, holder: str, after: str = "") -> OpenAnswer | None:
        """Claim a waiting answer: the holder's own, or the first free one after a code."""
        answers = self.answers(key)
        place = attrgetter("code" if self.options.shuffled else "student")
        start = next((place(answer) for answer in answers if answer.code == after), "")
        claims = self.claims()
        own = claims.pop(holder, "")
        taken = set(claims.values())
        free = [answer for answer in answers if answer.waiting and answer.code not in taken]
        free.sort(key=place)
        at = bisect_right(free, start, key=place)
        kept = [answer for answer in free if answer.code == own != after]
        for answer in (*kept, *free[at:], *free[:at]):
            if (found := self.try_open(answer, holder)) and found.answer.waiting:
                return found
        self.release(holder)
        return None

    def open(self, key: str, code: str, holder: str) -> OpenAnswer:
        """Claim one answer, marked or not."""
        if found := self.try_open(self.find(key, code), holder):
            return found
        raise self._taken(code)

    def try_open(self, answer: QueuedAnswer, holder: str) -> OpenAnswer | None:
        """None if somebody else has it open, or if it has left the queue."""
        return self.look(answer) if self.claim(answer.code, holder) else None

    def look(self, answer: QueuedAnswer) -> OpenAnswer | None:
        """As it is now, with any edit in submitted/ or in Formgrader. It is not claimed."""
        result = final_score(self.course, self.assignment, answer.student)
        now = [each for each in self._queued(result) if each.code == answer.code]
        return OpenAnswer(now[0], result) if now else None

    def claims(self) -> dict[str, str]:
        """By holder, the code of the answer that they have open."""
        oldest = datetime.now(UTC) - CLAIM_TIME
        return {h: c.code for h, c in self._claims.all(self.assignment).items() if c.at > oldest}

    def claim(self, code: str, holder: str) -> bool:
        """Take an answer in place of the holder's last, or keep it for longer."""
        with self.course.store.transaction():
            if any(held == code and other != holder for other, held in self.claims().items()):
                return False
            self._claims.put(self.assignment, {holder: Claim(code=code, at=datetime.now(UTC))})
        return True

    def release(self, holder: str) -> None:
        if self._claims.text(self.assignment, holder):
            self._claims.remove(self.assignment, holder)

    def save(self, key: str, read: AsRead, decision: Decision, by: str) -> QueuedAnswer:
        """Record a mark, once, however often it is sent. Returns the answer as it was before.

        The gradebook is not written. No refusal names the student.
        """
        course, name, answer = self.course, self.assignment, self.find(key, read.code)
        hand_in = hand_in_as_of(course, name, answer.student, read.attempt, read.content)
        result = Scorer(course, name).score(answer.student, hand_in) if hand_in else None
        found = [q for q in result.questions if self._key(q) == key] if result else []
        if not result or not found or found[0].verdict == "void":
            raise Refusal(HTTPStatus.CONFLICT, "Not saved: that answer is no longer to be marked.")
        question = found[0].model_copy(update={"mark": read.mark})
        changes = self._changes(question, read, decision)
        try:
            add_mark(course, name, result, question, changes, by)
        except Clash as clash:
            other = clash.other
            if other is None:
                raise Refusal(HTTPStatus.CONFLICT, str(clash)) from clash
            if other.by != by or other.undoes or other.model_dump(include=set(changes)) != changes:
                raise Refusal(
                    HTTPStatus.CONFLICT,
                    "Your mark was not saved: this answer has meanwhile been given "
                    f"{describe_mark(course, other)}.",
                ) from clash
        return answer

    def undo(self, key: str, code: str, number: int, by: str) -> QueuedAnswer:
        """Take back a mark. The answer is claimed first, so that nobody else is handed it."""
        answer = self.find(key, code)
        if not self.claim(code, by):
            raise self._taken(code)
        try:
            undo_mark(self.course, self.assignment, answer.student, number, by)
        except Clash as clash:
            raise Refusal(HTTPStatus.CONFLICT, str(clash)) from clash
        return answer

    def _changes(
        self, question: QuestionResult, read: AsRead, decision: Decision
    ) -> dict[str, Any]:
        changes = reply_fields(read.request, decision.reply) if read.request else {}
        if decision.comment is not None:
            changes["comment"] = typed_text(decision.comment, "comment")
        if decision.items is not None and decision.score is not None:
            raise Refusal(HTTPStatus.BAD_REQUEST, "Tick items or type a mark, but not both.")
        if decision.items is not None:
            return changes | self.rubric(question).ticked(decision.items, read.rubric)
        if decision.score is not None and 0 <= decision.score <= question.max_score:
            return changes | plain_score(question, decision.score) | {"items": None}
        if decision.score is None and read.request and question.score is not None:
            return changes
        message = f"Tick an item, or type a mark from 0 to {question.max_score:g}."
        raise Refusal(HTTPStatus.BAD_REQUEST, message)

    def _taken(self, code: str) -> Refusal:
        holders = [holder for holder, held in self.claims().items() if held == code]
        who = holders[0] if holders else "Somebody else"
        return Refusal(HTTPStatus.CONFLICT, f"{who} has that answer open. Try again in a moment.")

    def _refresh(self) -> None:
        course, name = self.course, self.assignment
        changed, since = course.store.changes(name, self._since)
        absent = {*course.store.removed.students(""), *course.nbgrader.excluded_students}
        rules = (course.settings.policy(name), absent)
        if rules != self._rules or "" in changed:  # a due time may decide which attempt is best
            changed = {*course.store.attempts.students(name), *self._by_student}
        for label in [key for key in changed if "/" in key]:  # a question's rubric
            changed.remove(label)
            changed |= {
                answer.student
                for answers in self._by_student.values()
                for answer in answers
                if answer.mark and answer.mark.items is not None
            }
        scorer = Scorer(course, name) if changed else None
        for student in changed:
            assert scorer
            now = [] if student in absent else list(self._queued(scorer.score(student)))
            for answer in self._by_student.pop(student, []):
                del self._by_key[answer.key][answer.code]
            for answer in now:
                self._by_key[answer.key][answer.code] = answer
                self._places[answer.key] = (
                    answer.question.notebook,
                    min(answer.question.cells or [0]),
                )
            self._by_student[student] = now
        self._since, self._rules = since, rules

    def _queued(self, result: StudentResult) -> Iterator[QueuedAnswer]:
        if result.status != "graded":
            return
        requests = {
            (known.request.notebook, known.request.question): known
            for known in regrade_requests(self.course, self.assignment, result.id)
        }
        for question in result.questions:
            cell = (question.notebook, question.name)
            known = requests.get(cell)
            is_ours = question.verdict == "manual" or question.score is None or known
            if not is_ours or question.verdict == "void":
                continue
            mark = earlier = None
            if question.mark:
                marks = marks_on(self.course, self.assignment, result)
                given = not_undone(marks.given(*cell))[::-1]
                mark = next(filter(marks.is_for_this, given), None)
                scored = (each for each in given if each.score is not None)
                earlier = next(scored, None) if mark is None else None
            key = self._key(question)
            subject = f"{self.assignment}/{key}/{result.id}".encode()
            code = hmac.new(self._secret, subject, "sha256").hexdigest()[:12]
            request = known.request if known and known.reply is None else None
            waiting = question.score is None or request is not None
            yield QueuedAnswer(code, result.id, key, question, mark, earlier, request, waiting)

    def _key(self, question: QuestionResult) -> str:
        is_only = question.notebook == self.assignment
        return question.name if is_only else f"{question.notebook}.{question.name}"


def progress_of(answers: Sequence[QueuedAnswer]) -> QuestionProgress:
    """Of one question, from all its answers."""
    scores = defaultdict(list)
    for answer in answers:
        if answer.mark and answer.mark.score is not None and answer.question.score is not None:
            scores[answer.mark.by].append(answer.question.score)
    return QuestionProgress(
        key=answers[0].key,
        question=answers[0].question,
        total=len(answers),
        waiting=sum(answer.waiting for answer in answers),
        requests=sum(answer.request is not None for answer in answers),
        means={by: (len(given), fmean(given)) for by, given in sorted(scores.items())},
    )


def used_comments(answers: Iterable[QueuedAnswer], most: int) -> list[str]:
    """The most used paragraphs. Formgrader's are left out, since they may use names.

    Those used twice come first, in the order of their first use, so that their keys seldom move.
    """
    marks = [a.mark for a in answers if a.mark and a.mark.comment and a.mark.by != FORMGRADER]
    marks.sort(key=lambda mark: mark.at)
    counts = Counter(part.strip() for mark in marks for part in mark.comment.split("\n\n"))
    kept = set(sorted(counts, key=counts.__getitem__)[-most:])
    return sorted((text for text in counts if text and text in kept), key=lambda t: counts[t] < 2)


def last_marked(answers: Iterable[QueuedAnswer], by: str) -> QueuedAnswer | None:
    """The answer with this marker's latest mark, which is the one to undo."""
    own = {answer.mark.at: answer for answer in answers if answer.mark and answer.mark.by == by}
    return own[max(own)] if own else None
