"""Long steps run in a process of their own, so that pages stay quick and a reload loses nothing."""

import asyncio
import json
import os
import shutil
import sys
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Any

from betahat.errors import Refusal
from betahat.web.done import Done

LONGEST_REPORT = 2**26
ENDED = "It stopped before the end. What was saved is kept, so start it again to finish."


@dataclass
class BackgroundJob:
    step: str  # a function in worker.py
    label: str  # such as "Grading"
    done: int = 0
    total: int = 0
    outcome: Done | None = None
    failed: bool = False
    process: asyncio.subprocess.Process | None = None
    task: "asyncio.Task[None]" = field(init=False)

    def stop(self) -> None:
        if self.process and self.process.returncode is None:
            self.process.terminate()


class Jobs:
    """One at a time for each assignment. The last one's outcome is kept."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.latest: dict[str, BackgroundJob] = {}

    def running(self, assignment: str) -> BackgroundJob | None:
        job = self.latest.get(assignment)
        return job if job and job.outcome is None else None

    def require_idle(self, assignment: str) -> None:
        if job := self.running(assignment):
            raise Refusal(HTTPStatus.CONFLICT, f"{job.label} is under way. Try again after that.")

    def start(self, assignment: str, job: BackgroundJob, uploads: Path, **arguments: Any) -> None:
        """The folder `uploads` is deleted afterwards."""
        self.require_idle(assignment)
        order = [str(self._root), assignment, job.step, arguments]
        self.latest[assignment] = job
        job.task = asyncio.create_task(_run(job, json.dumps(order, default=str), uploads))

    async def close(self) -> None:
        for job in self.latest.values():
            job.stop()
            await job.task


async def _run(job: BackgroundJob, order: str, uploads: Path) -> None:
    outcome, job.failed = Done(ENDED), True
    try:
        # -P: a file in the course folder must not stand in for a library.
        job.process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "betahat.web.worker", order),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            env={k: v for k, v in os.environ.items() if not k.endswith("_API_TOKEN")},
            limit=LONGEST_REPORT,
        )
        assert process.stdout
        async for line in process.stdout:
            match json.loads(line):
                case ["progress", done, total]:
                    job.done, job.total = done, total
                case [ending, fields]:
                    outcome, job.failed = Done(**fields), ending == "failed"
                    break
        await process.wait()
    finally:
        await asyncio.to_thread(shutil.rmtree, uploads, ignore_errors=True)
        job.outcome = outcome
