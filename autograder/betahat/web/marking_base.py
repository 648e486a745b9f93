"""What the marking pages share: each assignment's queue, and keeping Formgrader in step."""

import logging
import re
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Executor
from functools import lru_cache
from http import HTTPStatus
from typing import Any

from betahat.course.course import Course
from betahat.course.final_scores import title_of
from betahat.course.mirror import mirror_gradebook
from betahat.errors import Refusal
from betahat.web.login import Role
from betahat.web.page import Page
from betahat.workflow.marking_queue import MarkingQueue, QueuedAnswer, progress_of

log = logging.getLogger(__name__)
PAUSE_SECONDS = 0.25
MIRRORED_TOGETHER = 25
COPIED_AGAIN = 30
_opening = threading.Lock()


class GradebookWriter:
    """Copies marks to the gradebook after they are saved, a few at a time, so no marker waits."""

    def __init__(self, queue: MarkingQueue, pool: Executor) -> None:
        self._queue, self._pool, self._lock = queue, pool, threading.Lock()
        self._students: dict[str, None] = {}  # in order, and each once
        self._running = False

    def add(self, students: Iterable[str]) -> None:
        with self._lock:
            self._students |= dict.fromkeys(students)
            if self._students and not self._running:
                self._pool.submit(self._write)
                self._running = True

    def _write(self) -> None:
        while True:
            time.sleep(PAUSE_SECONDS)
            with self._lock:
                some = [
                    self._students.popitem()[0]
                    for _ in range(min(MIRRORED_TOGETHER, len(self._students)))
                ]
                if not some:
                    self._running = False
                    return
            try:
                mirror_gradebook(self._queue.course, self._queue.assignment, some)
            except Exception:  # the marks are safe, and the next `grade` or `feedback` copies them
                log.exception("Formgrader could not be given the latest marks")


@lru_cache(maxsize=32)
def _opened(
    course: Course, assignment: str, pool: Executor
) -> tuple[MarkingQueue, GradebookWriter]:
    queue = MarkingQueue(course, assignment)
    writer = GradebookWriter(queue, pool)
    # A server that was killed may have left its last marks uncopied.
    answers = [answer for each in queue.progress() for answer in queue.answers(each.key)]
    marked = sorted((answer.mark.at, answer.student) for answer in answers if answer.mark)
    writer.add(student for _, student in marked[-COPIED_AGAIN:])
    return queue, writer


class MarkerPage(Page):
    """Its methods are for use inside `work`. Markers know only of work that awaits them."""

    role = Role.MARKER

    def queue(self, assignment: str) -> MarkingQueue:
        course = self.course
        if not course.store.results.count(assignment):
            raise Refusal(HTTPStatus.NOT_FOUND, "There is nothing to mark at this address.")
        with _opening:
            return _opened(course, assignment, self.site.pool)[0]

    def answers(self, queue: MarkingQueue, question: str) -> list[QueuedAnswer]:
        if answers := queue.answers(question):
            return answers
        raise Refusal(HTTPStatus.NOT_FOUND, "There is nothing to mark at this address.")

    def copy_to_gradebook(self, queue: MarkingQueue, students: Iterable[str]) -> None:
        with _opening:
            writer = _opened(queue.course, queue.assignment, self.site.pool)[1]
        writer.add(students)

    def heading(self, queue: MarkingQueue, answers: list[QueuedAnswer]) -> dict[str, Any]:
        """What marking_heading.html needs."""
        progress = progress_of(answers)
        return {
            "title": title_of(queue.course, queue.assignment),
            "progress": progress,
            "at": {"assignment": queue.assignment, "question": progress.key},
            "zone": queue.course.settings.timezone,
        }

    def whole_number(self, text: str) -> int:
        """From a field that the page filled in itself."""
        if not re.fullmatch(r"[0-9]{1,9}", text):
            raise Refusal(HTTPStatus.BAD_REQUEST, "This form is incomplete. Reload the page.")
        return int(text)

    def typed_points(self, text: str) -> float:
        """With a decimal point or comma, and either kind of minus."""
        plain = text.strip().replace(",", ".").replace("−", "-")
        if not re.fullmatch(r"[-+]?([0-9]{1,6}\.?|[0-9]{0,6}\.[0-9]{1,12})", plain):
            message = f"Points are one number, such as 2 or 0.5, and not “{text[:20]}”."
            raise Refusal(HTTPStatus.BAD_REQUEST, message)
        return float(plain) + 0.0  # without a minus zero
