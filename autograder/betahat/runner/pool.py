"""`Runner`, which takes jobs from any number of threads and runs a few at a time."""

import secrets
import sys
import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from betahat.runner.cores import usable_cores
from betahat.runner.jobs import (
    CellResult,
    Job,
    Limits,
    RunnerError,
    SandboxUnavailable,
    TemporaryFolderFull,
)
from betahat.runner.recovery import JobRun
from betahat.runner.sandbox import sandbox_problem
from betahat.runner.scratch import blame_full_disk
from betahat.runner.steps import Engine

FORK_IS_SAFE = sys.platform == "linux"


class Runner:
    """Runs jobs, each in a process and a scratch folder of its own.

    `hidden` paths stay unreadable even inside the Python installation. `preload` names modules
    to import once for all runs; a missing one is skipped. It is not read until the first run.
    """

    def __init__(
        self,
        *,
        limits: Limits = Limits(),  # noqa: B008 (frozen)
        jobs: int | None = None,
        sandbox: bool = True,
        hidden: Sequence[Path] = (),
        preload: Iterable[str] = (),
    ) -> None:
        if jobs is not None and jobs < 1:
            raise ValueError(f"jobs must be 1 or more, not {jobs}")
        self.jobs = jobs or usable_cores()
        self._limits = limits
        self._sandbox = sandbox
        self._hidden = [Path(path).resolve() for path in hidden]
        self._preload = preload
        self._engine: Engine | None = None
        self._closed = False
        self._running = 0
        self._changed = threading.Condition()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def start(self) -> None:
        """Start preloading in the background."""
        self._live_engine()

    def run(self, job: Job) -> list[CellResult]:
        """Give one result per cell. Blocks, and may be called from many threads."""
        if job.seed is None:  # drawn here, so that a restart sees the same numbers
            job = replace(job, seed=secrets.randbits(32))
        with self._changed:
            self._changed.wait_for(lambda: self._running < self.jobs)
            self._running += 1
        try:
            return self._run_with_retry(job)
        except (SandboxUnavailable, TemporaryFolderFull):
            raise
        except RunnerError as error:
            blame_full_disk(str(error), self._limits)
            raise
        except OSError as error:
            blame_full_disk(str(error), self._limits)
            raise RunnerError(f"The notebook could not be run: {error}") from error
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def close(self) -> None:
        """End every process and remove every scratch folder. Runs in flight raise RunnerError."""
        with self._changed:
            self._closed = True
            engine, self._engine = self._engine, None
            if engine:
                engine.stop()
                self._changed.wait_for(lambda: not self._running, timeout=10)
                engine.close()

    def _run_with_retry(self, job: Job) -> list[CellResult]:
        """Run the job, and once more if the engine died under it."""
        engine = self._live_engine()
        try:
            return JobRun(job, self._limits).finish(engine)
        except (RunnerError, OSError):
            if engine.alive():
                raise
        return JobRun(job, self._limits).finish(self._live_engine())

    def _live_engine(self) -> Engine:
        with self._changed:
            if self._closed:
                raise RunnerError("The runner was closed.")
            if self._engine and not self._engine.alive():
                self._engine.close()
                self._engine = None
            if self._engine is None:
                self._engine = self._new_engine()
            return self._engine

    def _new_engine(self) -> Engine:
        if self._sandbox and (problem := sandbox_problem()):
            raise SandboxUnavailable(problem)
        if FORK_IS_SAFE:
            from betahat.runner.forks import ForkEngine

            self._preload = list(self._preload)
            return ForkEngine(self._limits, self._sandbox, self._hidden, self._preload)
        from betahat.runner.kernels import KernelEngine

        return KernelEngine(self._limits)
