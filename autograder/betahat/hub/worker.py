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

from betahat.course.course import PRIVATE_FOLDER
from betahat.errors import BetahatError
from betahat.grading.grader import Grader, open_scheme
from betahat.hub.attempt_grading import AttemptGrader, GradedAttempt, basis_of, file_ungraded
from betahat.hub.attempt_store import AttemptStore, Problem
from betahat.hub.live_course import LiveCourse, Stamp, offered, stamp_of
from betahat.runner import Runner
from betahat.runner.cores import usable_cores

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
class _Bench:
    stamp: Stamp
    settler: AttemptGrader
    recorded: bool


class GradingWorker:
    def __init__(self, live: LiveCourse, ledger: AttemptStore) -> None:
        self.wake = threading.Event()
        self.stopping = False
        self._live, self._ledger = live, ledger
        self._benches: dict[str, _Bench] = {}
        self._runners: dict[object, Runner] = {}  # the one used last comes last
        self._running: dict[Task, tuple[_Bench, Future[GradedAttempt]]] = {}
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
                    self._find_reviews()
                    looked = time.monotonic()
            self.wake.wait(LOOK_AROUND_SECONDS)
            self.wake.clear()
        self._trim_runners(0)  # runs in flight fail, and are never filed

    def _begin(self, pool: ThreadPoolExecutor) -> None:
        for task in [*self._ledger.waiting(), *self._to_review]:
            if len(self._running) >= self._threads:
                return
            if task in self._running or self._not_before.get(task, 0.0) > time.monotonic():
                continue
            try:
                bench = self._bench(task[0], record=True)
            except Exception as error:
                self._put_off(task, error)
                continue
            self._to_review.discard(task)
            future = pool.submit(bench.settler.mark, task[1])
            self._running[task] = bench, future
            future.add_done_callback(lambda _: self.wake.set())

    def _file_finished(self) -> None:
        finished: dict[str, list[tuple[_Bench, GradedAttempt]]] = defaultdict(list)
        for task, (bench, future) in list(self._running.items()):
            if future.done():
                del self._running[task]
                if error := future.exception():
                    self._put_off(task, error)
                else:
                    finished[task[0]].append((bench, future.result()))
        for name, results in finished.items():
            try:
                self._file(name, results)
            except Exception as error:
                for _, outcome in results:
                    self._put_off((name, outcome.student), error)

    def _file(self, name: str, results: list[tuple[_Bench, GradedAttempt]]) -> None:
        with self._live.current().locked(name):
            # Marks from before an edit must not replace those that the instructor gave after it.
            stamp = self._live.stamp(name)
            if current := [(bench, outcome) for bench, outcome in results if bench.stamp == stamp]:
                current[0][0].settler.file([outcome for _, outcome in current])
                self._report(name, "")
        for bench, outcome in results:
            if bench.stamp != stamp:
                self._forgive((name, outcome.student))

    def _put_off(self, task: Task, error: BaseException) -> None:
        """The fault is the course's or the machine's, so the work waits and is tried again."""
        name, student = task
        expected = isinstance(error, BetahatError)
        self._not_before[task] = time.monotonic() + RETRY_SECONDS
        self._report(name, str(error) if expected else repr(error), None if expected else error)
        self._forgive(task)
        with contextlib.suppress(BetahatError, OSError):  # then it is filed when it is graded
            if task in self._ledger.waiting():
                file_ungraded(self._live.current(), self._ledger, name, student)

    def _forgive(self, task: Task) -> None:
        with self._ledger.changing(*task) as history:
            history.starts = 0

    def _report(self, name: str, message: str, error: BaseException | None = None) -> None:
        if (self._ledger.problems.get(name) or Problem()).message != message:
            self._ledger.problems.put(name, {"": Problem(message=message)})
            log.warning("%s: %s", name, message or "grading works again.", exc_info=error)

    def _bench(self, name: str, *, record: bool) -> _Bench:
        bench, stamp = self._benches.get(name), self._live.stamp(name)
        if bench and bench.stamp == stamp and (bench.recorded or not record):
            return bench
        course = self._live.current()
        with course.locked(name) if record else contextlib.nullcontext():
            scheme = open_scheme(course, name, record=record)
        # One for each set of imports, so that a notebook meets what it would in `betahat grade`.
        kind = (tuple(scheme.preload), course.limits)
        runner = self._runners.pop(kind, None) or course.runner(
            [*scheme.preload, "scipy.stats"]  # students compare with it, whatever the lesson uses
        )
        self._runners[kind] = runner
        runner.start()
        settler = AttemptGrader(
            course, self._ledger, name, scheme, Grader(course, name, scheme, runner)
        )
        self._benches[name] = _Bench(stamp, settler, record)
        return self._benches[name]

    def _warm_up(self) -> None:
        for name in offered(self._live.current()):
            if name not in self._warmed:
                self._warmed.add(name)
                self._trim_runners(WARM_RUNNERS - 1)
                with contextlib.suppress(Exception):  # reported once a submission needs it
                    self._bench(name, record=False)
        self._trim_runners(WARM_RUNNERS)

    def _find_reviews(self) -> None:
        """A new rule, extension or regrade may change which attempt counts."""
        course = self._live.current()
        databases = [course.root / PRIVATE_FOLDER / "betahat.db", course.root / "gradebook.db"]
        # The clock stands in for a gradebook that is kept elsewhere.
        state = course.settings, stamp_of(databases), time.monotonic() // REVIEW_SECONDS
        if state == self._reviewed:
            return
        for name in self._ledger.histories.assignments():
            for student, history in self._ledger.histories.all(name).items():
                if self.wake.is_set():
                    return
                if history.basis != basis_of(course, name, student):
                    self._to_review.add((name, student))
        self._reviewed = state
        if self._to_review:
            self.wake.set()

    def _trim_runners(self, most: int) -> None:
        while len(self._runners) > most:
            self._runners.pop(next(iter(self._runners))).close()
            self._benches.clear()


def main(root: Path) -> None:
    logging.basicConfig(level=logging.INFO, format=LOG_FORMAT)
    os.nice(NICENESS)
    live = LiveCourse(root)
    ledger = AttemptStore(live.root)
    worker = GradingWorker(live, ledger)

    def listen() -> None:
        while os.read(sys.stdin.fileno(), 4096):
            worker.wake.set()
        worker.stopping = True
        worker.wake.set()
        time.sleep(STOP_SECONDS)
        os._exit(0)  # it was waiting for a lock; any moment is safe to stop at

    threading.Thread(target=listen, daemon=True).start()
    with FileLock(ledger.folder / "grader.lock"):
        worker.run()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
