"""What a student can do: see what is on offer, fetch it, and hand it in."""

import secrets
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from pathlib import Path
from typing import Any

from betahat.course.attempts import AttemptRecorder, hand_ins
from betahat.course.course import Course
from betahat.course.edits import take_in_gradebook
from betahat.course.final_scores import Scorer
from betahat.course.issued_data import issue_data
from betahat.course.lesson import DATA_FILE, WORKSHEET_FILE
from betahat.course.live import LiveCourse
from betahat.course.records import Attempt, Fetched, Queued
from betahat.course.submissions import Submission
from betahat.dates import show_time
from betahat.errors import BetahatError, Refusal
from betahat.files.reading import MB, read_folder
from betahat.files.writing import zipped
from betahat.hub.archives import read_upload
from betahat.hub.offers import enrol_if_new, has_release, offered
from betahat.hub.rules import Position
from betahat.lms.people import LOGIN, check_id
from betahat.workflow.release import handout_files

KEPT_SUBMISSIONS = 5  # all of a student's attempts together may fill this many of the largest size


class StudentApi:
    def __init__(self, live: LiveCourse) -> None:
        self._live = live

    def student(self, login: str) -> str:
        """The roster id for a name on the Hub, which puts names in lower case."""
        roster = self._live.current().people([login])
        if login in roster:
            return login
        for spelling in (lambda p: p.id, lambda p: p.lms_ids.get(LOGIN, ""), lambda p: p.email):
            matches = [person.id for person in roster.values() if spelling(person).lower() == login]
            if len(matches) == 1:
                return matches[0]
        try:
            return check_id(login)
        except BetahatError as error:
            advice = "Ask your instructor to put you on the roster with this name as your e-mail."
            raise Refusal(HTTPStatus.FORBIDDEN, f"{error} {advice}") from error

    def on_offer(self, *, before_opening: bool = False) -> list[str]:
        course = self._live.current()
        return [n for n in offered(course) if before_opening or not _opens_later(course, n)]

    def overview(self, login: str) -> list[dict[str, Any]]:
        """For Assignment List: each open assignment's terms, and the files of its handout."""
        course, student, listed = self._live.current(), self.student(login), []
        for name in self.on_offer():
            made = len(sent(course, name, student))
            own = position(course, name, student, made, datetime.now(UTC))
            folder = course.folder("release", name)
            files = {path.name for path in folder.glob("[!._]*") if path.is_file()}
            files |= {DATA_FILE, WORKSHEET_FILE} if course.has_own_data(name) else set()
            terms = [own.due_words(course.settings.timezone), own.attempts_words]
            listed.append({"assignment": name, "terms": terms, "files": sorted(files)})
        return listed

    def fetch(self, login: str, name: str, staff: bool) -> bytes:
        course, student = self._open_course(name), self.student(login)
        # From release/, which has been checked for solutions. The source may be half edited.
        folder = course.folder("release", name)
        files = read_folder(folder).files if has_release(course, name) else {}
        if not files:
            message = f"{name} has no files just now. Try again, then tell your instructor."
            raise Refusal(HTTPStatus.SERVICE_UNAVAILABLE, message)
        enrol_if_new(course, student, staff=staff)
        if course.has_own_data(name):
            lesson = self._live.lesson(name)
            issue_data(lesson, [student])
            handout = handout_files(lesson, student)
            files |= {own: handout[own] for own in (DATA_FILE, WORKSHEET_FILE)}
        if not course.store.fetched.text(name, student):
            course.store.fetched.put(name, {student: Fetched(by=student)})
        return zipped(files)

    def submit(
        self, login: str, name: str, upload: Path, key: str, now: datetime, staff: bool
    ) -> tuple[int, Attempt]:
        """The attempt and its number. Both the files and the record are on the disk by then."""
        student = self.student(login)
        before = sent(self._live.current(), name, student)
        if repeated := _sent_before(before, key):
            return repeated
        course = self._open_course(name)
        if course.has_own_data(name) and course.store.issued.text(name, student) is None:
            raise Refusal(
                HTTPStatus.CONFLICT,
                f"You have not fetched {name}, so this work is not on your own data. Rename the "
                "folder, fetch the assignment, and work in the new folder.",
            )
        enrol_if_new(course, student, staff=staff)
        submission = read_upload(course, upload)
        size = sum(map(len, submission.files.values()))
        recorder = AttemptRecorder(course, name)
        facts = {"receipt": secrets.token_hex(6), "key": key, "by": student, "at": now}
        while True:
            if before:  # a first attempt is always taken, so it need not wait for a busy gradebook
                _admit_again(
                    course, size, before, position(course, name, student, len(before), now)
                )
                _require_change(course, name, student, submission, before)
            attempt = recorder.prepare(
                student, submission, "hub", submitted_at=now, time_source="the Hub's clock", **facts
            )
            with course.store.transaction():
                if (latest := sent(course, name, student)) == before:
                    course.store.queue.put(name, {student: Queued(since=now)}, replace=False)
                    return len(before) + 1, recorder.add(student, attempt)
            before = latest  # another request of theirs got in first
            if repeated := _sent_before(before, key):
                return repeated

    def _open_course(self, name: str) -> Course:
        course = self._live.current()
        if name not in offered(course):
            raise Refusal(HTTPStatus.NOT_FOUND, f"There is no released assignment called {name}.")
        if opens := _opens_later(course, name):
            moment = show_time(opens, course.settings.timezone)
            raise Refusal(HTTPStatus.FORBIDDEN, f"{name} opens on {moment}.")
        return course


def sent(course: Course, name: str, student: str) -> list[Attempt]:
    """The attempts that the student made on the Hub, as they sent them, oldest first."""
    first: dict[int, Attempt] = {}
    for entry in course.store.attempts.of(name, student):
        first.setdefault(entry.number, entry)
    return [attempt for attempt in first.values() if attempt.receipt]


def position(
    course: Course, name: str, student: str, attempts_made: int, now: datetime
) -> Position:
    take_in_gradebook(course, name, [student])  # for an extension that was granted there
    scorer = Scorer(course, name)
    due = scorer.due_for(student)
    policy, release = course.settings.policy(name), course.store.releases.get(name)
    # In a plain nbgrader assignment any hidden test may be a choice, and we cannot tell which.
    feedback = policy.feedback_time("at_once", exam=release is None or release.exam)
    return Position(
        policy=policy,
        feedback=feedback,
        attempts_made=attempts_made,
        due=due,
        extended=due != scorer.class_due.due,
        released_to_them=course.store.returned.text(name, student) is not None,
        now=now,
    )


def _admit_again(course: Course, size: int, before: list[Attempt], position: Position) -> None:
    limits = course.settings.limits
    if position.closed:
        raise Refusal(HTTPStatus.FORBIDDEN, f"{position.closed} What you handed in before stands.")
    recent = [a for a in before if position.now - a.at < timedelta(minutes=1)]
    if len(recent) >= limits.submissions_per_minute:
        raise Refusal(
            HTTPStatus.TOO_MANY_REQUESTS,
            f"The limit of {limits.submissions_per_minute} per minute on submissions is reached. "
            "The earlier ones are safe. Wait a minute, then submit again.",
        )
    room = KEPT_SUBMISSIONS * limits.submission_mb
    if size + sum(attempt.size for attempt in before) > room * MB:
        raise Refusal(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
            f"Your attempts together may hold {room} MB at most. Move large files out of the "
            "assignment's folder, then submit again.",
        )


def _require_change(
    course: Course, name: str, student: str, submission: Submission, before: list[Attempt]
) -> None:
    """The same work again is nearly always a notebook whose changes were not saved."""
    latest = hand_ins(course, name, student)[-1].attempt
    if latest.number != before[-1].number:  # other work has reached the instructor since
        return
    work = submission.work  # empty for a printout, which may still have changed
    if submission.content == latest.content or (work == latest.work and all(work.values())):
        raise Refusal(
            HTTPStatus.CONFLICT,
            f"This is the same as attempt {len(before)}, which is safely handed in. If you have "
            "changed your notebook, save it first, then submit again. No attempt was used.",
        )


def _sent_before(before: list[Attempt], key: str) -> tuple[int, Attempt] | None:
    numbered = enumerate(before, start=1)
    return next(((n, attempt) for n, attempt in numbered if key and attempt.key == key), None)


def _opens_later(course: Course, name: str) -> datetime | None:
    opens = course.settings.policy(name).opens
    return opens if opens and opens > datetime.now(UTC) else None
