"""The grades that a teacher would expect, worked out with no help from the product.

It knows nothing of files or databases: only what was handed in, and what the teacher decided.
"""

import math
from dataclasses import dataclass, field
from datetime import datetime, timedelta

WRITTEN = {"why", "reason"}  # one question, before and after it is renamed
RIGHT, BLANK = "right", ""
PENALTY_PER_DAY = 0.1


@dataclass(frozen=True)
class Work:
    answers: tuple[tuple[str, str], ...]  # one for each question on the handout; none if unreadable
    prompts: str  # as the handout worded them
    data: int  # the sum of x in the handout's data

    def answer(self, question):
        """What a mark is given for. On other data, the same words are another answer."""
        names = WRITTEN if question in WRITTEN else {question}
        return question, next((a for name, a in self.answers if name in names), BLANK), self.data

    def repeats(self, other):
        mine, theirs = ([answer for _, answer in work.answers] for work in (self, other))
        return (mine, self.prompts) == (theirs, other.prompts)


@dataclass(frozen=True)
class Upload:
    student: str
    number: int  # the LMS's own order
    work: Work
    time: datetime | None


@dataclass(frozen=True)
class Grade:
    score: float
    out_of: float
    awaiting: list[str]
    final: bool


@dataclass
class Student:
    collected: set[Upload] = field(default_factory=set)
    choice: tuple[Upload, Upload] | None = None  # the one chosen, and the latest by then
    corrected: dict[Upload, datetime | None] = field(default_factory=dict)
    extension: timedelta = timedelta(0)
    marks: dict[tuple, dict] = field(default_factory=dict)  # by answer, its share and extra credit

    def choose(self, upload):
        self.choice = upload and (upload, self.uploads[-1])

    def mark(self, answer, **given):
        self.marks[answer] = self.marks.get(answer, {}) | given

    @property
    def uploads(self):
        return sorted(self.collected, key=lambda upload: upload.number)

    @property
    def chosen(self):
        """The teacher's choice holds until newer work comes in."""
        chosen, latest = self.choice or (None, None)
        newer = [u for u in self.collected if latest and u.number > latest.number]
        return chosen if all(u.work.repeats(latest.work) for u in newer) else None

    @property
    def counting(self):
        return self.chosen or self.uploads[-1]

    @property
    def work(self):
        return self.counting.work

    @property
    def time(self):
        """When the answers that count first came in, unless the teacher knows better."""
        times, earlier, seen = [], None, False
        for upload in self.uploads[: self.uploads.index(self.counting) + 1]:
            same = upload.work.repeats(self.work)
            seen |= same
            if same and upload in self.corrected:
                times = [self.corrected[upload]]  # None excuses it
            elif same and upload.time:
                times.append(upload.time)
            elif not seen:  # work with no time came after this
                earlier = self.corrected.get(upload, upload.time or earlier)
        return None if None in times else min(times, default=earlier)


@dataclass
class Teacher:
    points: dict[str, float]
    due: datetime
    students: dict[str, Student]
    void: set[str] = field(default_factory=set)

    def asked(self, work):
        """The questions that count. A new one does not, unless it may be an old one renamed."""
        handout = dict(work.answers)
        renamed = handout.keys() - self.points.keys()
        return [q for q in self.points if q not in self.void and (q in handout or renamed)]

    def earned(self, student, question):
        """The points for one answer, or None while it awaits a person."""
        mark = student.marks.get(student.work.answer(question), {})
        answer, share = dict(student.work.answers).get(question), mark.get("share")
        if share is None:
            if answer is None or (question in WRITTEN and answer != BLANK):
                return None
            share = answer == RIGHT
        return share * self.points[question] + mark.get("extra", 0)

    def grade(self, id):
        """The student's grade, or None if there is no work that can be graded."""
        student = self.students[id]
        if not student.collected or not student.work.answers:
            return None
        earned = {q: self.earned(student, q) for q in self.asked(student.work)}
        out_of = sum(self.points[q] for q in earned)
        late = student.time - self.due - student.extension if student.time else timedelta(0)
        penalty = max(0, math.ceil(late / timedelta(days=1))) * PENALTY_PER_DAY * out_of
        total = sum(points or 0 for points in earned.values())
        awaiting = [q for q, points in earned.items() if points is None]
        blank = all(dict(student.work.answers).get(q) == BLANK for q in earned)
        had_work = any(not u.work.repeats(student.work) for u in student.collected)
        look_first = blank and had_work and not student.chosen
        return Grade(max(0, total - penalty), out_of, awaiting, not (awaiting or look_first))
