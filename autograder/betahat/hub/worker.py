"""The grading process. Each byte on its standard input wakes it, and the end of it stops it."""

import contextlib
import logging
import os
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from betahat.course.course import HUB_FOLDER, PRIVATE_FOLDER
from betahat.course.final_scores import Scorer
from betahat.course.live import LiveCourse, Stamp, stamp_of
from betahat.course.mirror import mirror
from betahat.course.records import Problem
from betahat.errors import BetahatError
from betahat.grading.grader import GradableAssignment
from betahat.grading.preload import LIKELY_IMPORTS
from betahat.hub.attempt_grading import (
    AttemptGrader,
    GradedAttempts,
    count_start,
    needs_another_look,
    waiting,
)
from betahat.hub.offers import offered
from betahat.runner import Runner, usable_cores

log = logging.getLogger(__name__)
LOG_FORMAT = "[%(levelname).1s %(asctime)s betahat] %(message)s"
LOOK_AROUND_SECONDS = 2.0
RETRY_SECONDS = 5.0
REVIEW_SECONDS = 600
STOP_SECONDS = 3.0
WARM_RUNNERS = 3  # each holds the scientific stack in memory
NICENESS = 5  # receipts come first
Task = tuple[str, str]  # assignment and student


@dataclass(frozen=True)
class _LoadedAssignment:
    stamp: Stamp
    grader: AttemptGrader
    recorded: bool


class GradingWorker:
    def __init__(self, live: LiveCourse) -> None:
        self.wake = threading.Event()
        self.stopping = False
        self._live = live
        self._loaded: dict[str, _LoadedAssignment] = {}
        self._runners: dict[object, Runner] = {}  # the one used last comes last
        self._running: dict[Task, tuple[_LoadedAssignment, Future[GradedAttempts]]] = {}
        self._to_review: set[Task] = set()
        self._not_before: dict[Task, float] = {}
        self._reviewed: object = None
        self._warmed: set[str] = set()
        self._threads = usable_cores() + 1

    def run(self) -> None:
        pool, looked = ThreadPoolExecutor(self._threads), 0.0
        while not self.stopping:
            self._file_finished()
            self._begin(pool)
            if not self._running:
                self._warm_up()
                if time.monotonic() - looked >= LOOK_AROUND_SECONDS:
                    with contextlib.suppress(BetahatError):  # reported once a submission needs it
                        self._find_reviews()
                    looked = time.monotonic()
            self.wake.wait(LOOK_AROUND_SECONDS)
            self.wake.clear()
        self._trim_runners(0)  # runs in flight fail, and are never filed

    def _begin(self, pool: ThreadPoolExecutor) -> None:
        for task in [*waiting(self._live.current()), *self._to_review]:
            if len(self._running) >= self._threads:
                return
            if task in self._running or self._not_before.get(task, 0.0) > time.monotonic():
                continue
            try:
                loaded = self._load(task[0], record=True)
            except Exception as error:
                self._put_off(task, error)
                continue
            self._to_review.discard(task)
            future = pool.submit(loaded.grader.mark, task[1])
            self._running[task] = loaded, future
            future.add_done_callback(lambda _: self.wake.set())

    def _file_finished(self) -> None:
        finished: dict[str, list[tuple[_LoadedAssignment, GradedAttempts]]] = defaultdict(list)
        for task, (loaded, future) in list(self._running.items()):
            if future.done():
                del self._running[task]
                if error := future.exception():
                    self._put_off(task, error)
                else:
                    finished[task[0]].append((loaded, future.result()))
        for name, results in finished.items():
            try:
                self._file(name, results)
            except Exception as error:
                for _, outcome in results:
                    self._put_off((name, outcome.student), error)

    def _file(self, name: str, results: list[tuple[_LoadedAssignment, GradedAttempts]]) -> None:
        with self._live.current().locked(name):
            # Marks from before an edit must not replace those that the instructor gave after it.
            stamp = self._live.stamp(name)
            if current := [
                (loaded, outcome) for loaded, outcome in results if loaded.stamp == stamp
            ]:
                current[0][0].grader.file([outcome for _, outcome in current])
                self._report(name, "")
        for loaded, outcome in results:
            if loaded.stamp != stamp:
                self._forgive((name, outcome.student))

    def _put_off(self, task: Task, error: BaseException) -> None:
        """The fault is the course's or the machine's, so the work waits and is tried again."""
        name, student = task
        expected = isinstance(error, BetahatError)
        self._not_before[task] = time.monotonic() + RETRY_SECONDS
        self._report(name, str(error) if expected else repr(error), None if expected else error)
        self._forgive(task)
        with contextlib.suppress(BetahatError, OSError):  # then it is filed when it is graded
            mirror(self._live.current(), name, [student])  # so that Formgrader shows it

    def _forgive(self, task: Task) -> None:
        count_start(self._live.current(), *task, None)

    def _report(self, name: str, message: str, error: BaseException | None = None) -> None:
        if (self._live.current().store.problems.get(name) or Problem()).message != message:
            self._live.current().store.problems.put(name, {"": Problem(message=message)})
            log.warning("%s: %s", name, message or "grading works again.", exc_info=error)

    def _load(self, name: str, *, record: bool) -> _LoadedAssignment:
        loaded, stamp = self._loaded.get(name), self._live.stamp(name)
        if loaded and loaded.stamp == stamp and (loaded.recorded or not record):
            return loaded
        course = self._live.current()
        with course.locked(name) if record else contextlib.nullcontext():
            assignment = GradableAssignment(course, name, record=record)
        scheme = assignment.scheme
        # One for each set of imports, so that a notebook meets what it would in `betahat grade`.
        kind = (tuple(scheme.preload), course.limits)
        runner = self._runners.pop(kind, None) or course.runner([*scheme.preload, *LIKELY_IMPORTS])
        self._runners[kind] = runner
        runner.start()
        grader = AttemptGrader(assignment, runner)
        self._loaded[name] = _LoadedAssignment(stamp, grader, record)
        return self._loaded[name]

    def _warm_up(self) -> None:
        for name in offered(self._live.current()):
            if name not in self._warmed:
                self._warmed.add(name)
                self._trim_runners(WARM_RUNNERS - 1)
                with contextlib.suppress(Exception):  # reported once a submission needs it
                    self._load(name, record=False)
        self._trim_runners(WARM_RUNNERS)

    def _find_reviews(self) -> None:
        """A new rule, extension or regrade may change which attempt counts."""
        course = self._live.current()
        databases = [course.root / PRIVATE_FOLDER / "betahat.db", course.root / "gradebook.db"]
        # The clock stands in for a gradebook that is kept elsewhere.
        state = course.settings, stamp_of(databases), time.monotonic() // REVIEW_SECONDS
        if state == self._reviewed:
            return
        for name in course.store.offers.assignments():
            scorer = Scorer(course, name)
            for student in course.store.attempts.students(name):
                if self.wake.is_set():
                    return
                if needs_another_look(course, name, student, scorer):
                    self._to_review.add((name, student))
        self._reviewed = state
        if self._to_review:
            self.wake.set()

    def _trim_runners(self, most: int) -> None:
        while len(self._runners) > most:
            self._runners.pop(next(iter(self._runners))).close()
            self._loaded.clear()


def main(root: Path) -> None:
    logging.basicConfig(level=logging.INFO, format=LOG_FORMAT)
    os.nice(NICENESS)
    live = LiveCourse(root)
    worker = GradingWorker(live)

    def listen() -> None:
        while os.read(sys.stdin.fileno(), 4096):
            worker.wake.set()
        worker.stopping = True
        worker.wake.set()
        time.sleep(STOP_SECONDS)
        os._exit(0)  # it was waiting for a lock; any moment is safe to stop at

    threading.Thread(target=listen, daemon=True).start()
    with FileLock(live.root / HUB_FOLDER / "grader.lock"):
        worker.run()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
