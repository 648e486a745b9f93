"""A student's attempts: recording one, putting them in order, and what each amounts to.

The order comes from the LMS's own numbers and times, never from the order of collecting, unless
there is nothing else to go by.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from betahat.course.course import Course
from betahat.course.editions import latest_handout
from betahat.course.records import CORRECTED, Attempt, Source
from betahat.course.submissions import Submission, keep_files, kept_files
from betahat.files.writing import digest


@dataclass(frozen=True)
class HandIn:
    """An attempt as it is graded: corrected, and with any notebooks that it left in place."""

    attempt: Attempt
    carried: Mapping[str, Attempt]  # by path, the earlier attempt that a file comes from
    since: datetime | None  # when this same work first came in
    marked_late: bool
    not_before: datetime | None = None  # with no time of its own, that of an upload before it

    @property
    def number(self) -> int:
        return self.attempt.number

    @property
    def content(self) -> str:
        """A digest of the files, under which their automatic marks are stored."""
        if not self.carried:
            return self.attempt.content
        earlier = sorted((path, attempt.content) for path, attempt in self.carried.items())
        return digest({}, self.attempt.content, earlier)

    @cached_property
    def sources(self) -> dict[str, Attempt]:
        return {**self.carried, **dict.fromkeys(self.attempt.work, self.attempt)}

    @cached_property
    def work(self) -> str:
        if self.attempt.lost:
            return self.attempt.content
        return _work([attempt.work[path] for path, attempt in self.sources.items()])

    def files(self, course: Course) -> dict[str, bytes]:
        archives = {a.content: a for a in self.sources.values()}
        kept = {content: kept_files(course, content) for content in archives}
        return {path: kept[attempt.content][path] for path, attempt in self.sources.items()}


class AttemptRecorder:
    """Records attempts at one assignment, wherever they come from."""

    def __init__(self, course: Course, assignment: str) -> None:
        self._course, self._name = course, assignment

    def prepare(
        self, student: str, submission: Submission, source: Source, **facts: Any
    ) -> Attempt:
        """Keep the files and describe them. It is not an attempt until it is added."""
        submission = submission.without(self._course.nbgrader.ignore)
        keep_files(self._course, submission)
        issued = self._course.store.issued.get(self._name, student)
        return Attempt(
            source=source,
            content=submission.content,
            work=submission.work,
            notebooks={
                path: self._notebook_in(submission, path)
                for path in submission.files
                if path.lower().endswith((".ipynb", ".zip")) or ".ipynb." in path.lower()
            },
            size=sum(map(len, submission.files.values())),
            notes=list(submission.notes),
            secret=submission.secret,
            listed_at=facts.get("submitted_at"),
            draws=len(issued.replaced) + 1 if issued else 1,
            handout=self._handout,
            **facts,
        )

    def add(self, student: str, attempt: Attempt) -> Attempt:
        """Give it the next number, unless it has the number of one that it corrects."""
        log = self._course.store.attempts
        with self._course.store.transaction():
            if not attempt.number:
                highest = max((a.number for a in log.of(self._name, student)), default=0)
                attempt = attempt.model_copy(update={"number": highest + 1})
            log.add(self._name, student, attempt)
        return attempt

    def add_unless_known(self, student: str, upload: Attempt) -> Attempt:
        """For an upload that may have been collected before. A time that was lacking is added."""
        with self._course.store.transaction():
            known = _same_upload(self._course.store.attempts.of(self._name, student), upload)
            if known is None:
                return self.add(student, upload)
            news: dict[str, Any] = {}
            if upload.order and not known.order:
                news |= upload.model_dump(include={"order", "lms_names", "marked_late"})
            if upload.listed_at and not known.listed_at and known.time_source != CORRECTED:
                news |= upload.model_dump(include={"listed_at", "submitted_at", "time_source"})
            return self.add(student, corrected(known, **news)) if news else known

    @cached_property
    def _handout(self) -> int:
        return latest_handout(self._course, self._name)

    @cached_property
    def _notebooks(self) -> dict[str, set[str]]:
        if self._course.store.releases.text(self._name):  # one notebook, and no need to ask
            return {self._name: set()}
        masters = self._course.gradebook.notebooks(self._name)
        return {name: set(master.cells) for name, master in masters.items()}

    def _notebook_in(self, submission: Submission, path: str) -> str:
        """Which of the assignment's notebooks this file stands for, or "" if that is unclear."""
        if len(self._notebooks) < 2:
            return next(iter(self._notebooks), self._name)
        ids, stem = submission.cell_ids(path), PurePosixPath(path).stem
        likeness, named, name = max(
            (len(ids & cells) / (len(ids | cells) or 1), stem.startswith(name), name)
            for name, cells in self._notebooks.items()
        )
        return name if likeness > 0.5 or named else ""


def corrected(attempt: Attempt, **changes: Any) -> Attempt:
    """A new entry for the same attempt, with today's date."""
    return Attempt(**attempt.model_dump(exclude={"by", "at"}) | changes)


def hand_ins(course: Course, assignment: str, student: str) -> list[HandIn]:
    """The student's attempts, in the order of handing in."""
    return _hand_ins(course.store.attempts.of(assignment, student))


def hand_in_as_of(
    course: Course, assignment: str, student: str, number: int, content: str
) -> HandIn | None:
    """An attempt as it was when it had this content, though it may have been mended since."""
    entries = course.store.attempts.of(assignment, student)
    then = (h for end in range(len(entries), 0, -1) for h in _hand_ins(entries[:end]))
    return next((h for h in then if (h.number, h.content) == (number, content)), None)


def _hand_ins(entries: Sequence[Attempt]) -> list[HandIn]:
    as_sent = {attempt.number: attempt for attempt in reversed(entries)}
    found: list[HandIn] = []
    by_work: dict[str, HandIn] = {}
    last_time: datetime | None = None
    for attempt in _in_order(entries):
        before = found[-1] if found else None
        carried = _carried(before, attempt) if before else {}
        hand_in = HandIn(attempt, carried, attempt.submitted_at, attempt.marked_late)
        resent = before and _same_work(as_sent[before.number], as_sent[attempt.number])
        same = before if resent else by_work.get(hand_in.work)
        # The rules by which the same work again is not late.
        if attempt.time_source == CORRECTED:
            # Such a time is that of this upload, and the LMS had the same work in time.
            if same and attempt.marked_late and not (attempt.listed_at or same.marked_late):
                hand_in = replace(same, attempt=attempt, carried=carried)
        elif attempt.same_work_at:  # an upgrade changes no score
            first = min(attempt.same_work_at, attempt.submitted_at or attempt.same_work_at)
            hand_in = replace(hand_in, since=first)
        elif same:
            since = _first_came_in(attempt.submitted_at, same, as_sent[same.number].at)
            late = attempt.marked_late and same.marked_late
            hand_in = HandIn(attempt, carried, since, late, same.not_before)
        elif attempt.source == "download":
            hand_in = replace(hand_in, not_before=last_time)
        if attempt.submitted_at or attempt.time_source == CORRECTED:
            last_time = attempt.submitted_at
        found.append(hand_in)
        by_work[hand_in.work] = hand_in
    return found


def _first_came_in(now: datetime | None, earlier: HandIn, collected: datetime) -> datetime | None:
    """The time of work that is sent `now`, and was sent `earlier` too."""
    if earlier.since:
        return min(earlier.since, now or earlier.since)
    if earlier.attempt.submitted_at or earlier.attempt.time_source == CORRECTED:
        return None  # the instructor took its time away, so that it would not be late
    return now and min(now, collected)  # it had no time, but it was in by then


def _in_order(entries: Sequence[Attempt]) -> list[Attempt]:
    """Each goes before the first that is known to be later, or else at the end."""
    ordered: list[Attempt] = []
    for attempt in {entry.number: entry for entry in entries}.values():
        if attempt.withdrawn:
            continue
        # What the instructor puts in submitted/ is meant to count, whatever its date.
        later = (at for at, other in enumerate(ordered) if _is_earlier(attempt, other))
        place = len(ordered) if attempt.source == "folder" else next(later, len(ordered))
        ordered.insert(place, attempt)
    return ordered


def _is_earlier(one: Attempt, other: Attempt) -> bool:
    if one.order and other.order:
        return one.order < other.order
    return bool(one.listed_at and other.listed_at and one.listed_at < other.listed_at)


def _same_upload(entries: Sequence[Attempt], upload: Attempt) -> Attempt | None:
    """The attempt that this upload was recorded as before, as it now stands."""
    ordered = _in_order(entries)
    collected = [attempt for attempt in ordered if attempt.source != "folder"]
    latest = {attempt.number for attempt in (*ordered[-1:], *collected[-1:])}
    for known in reversed(ordered):
        if not any(e.number == known.number and e.content == upload.content for e in entries):
            continue
        facts = [(known.order, upload.order), (known.listed_at, upload.listed_at)]
        agreed = [ours == theirs for ours, theirs in facts if ours and theirs]
        # With no number or time to tell, a return to earlier work is a new attempt. But files
        # from a folder, as all of format 1's are, may be this upload with its number lost.
        unnumbered = known.source == "folder" and upload.order is not None
        if agreed[0] if agreed else (known.number in latest or unnumbered):
            return known
    return None


def _carried(before: HandIn, attempt: Attempt) -> dict[str, Attempt]:
    """In an LMS, a student who sends one notebook or a forgotten file means the rest to stay."""
    sent = set(attempt.notebooks.values())
    had = {path: a.notebooks[path] for path, a in before.sources.items() if path in a.notebooks}
    if attempt.source != "download" or attempt.mended or not set(had.values()) - sent - {""}:
        return {}
    replaced = {path for path, notebook in had.items() if notebook in sent or not notebook}
    return {p: a for p, a in before.sources.items() if p not in replaced and p not in attempt.work}


def _same_work(one: Attempt, other: Attempt) -> bool:
    return not one.lost and _work([*one.work.values()]) == _work([*other.work.values()])


def _work(digests: Sequence[str]) -> str:
    return digest({}, sorted(filter(None, digests)))[:32]
