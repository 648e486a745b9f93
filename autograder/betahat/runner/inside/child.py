"""A forked child: it confines itself, runs the grader's steps and checks its own limits."""

import errno
import gc
import json
import os
import resource
import signal
import socket
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any

from betahat.runner.inside.hooks import (
    StatementCounter,
    describe,
    evaluate,
    seed_generators,
    show_figures_inline,
)
from betahat.runner.inside.output import OutputSender
from betahat.runner.inside.shell import make_shell
from betahat.runner.jobs import FaultKind, Limits
from betahat.runner.sandbox.libc import PR_SET_CHILD_SUBREAPER, PR_SET_PDEATHSIG, prctl
from betahat.runner.scratch import HOME, DiskQuota, home_variables
from betahat.runner.steps import MEGABYTE, Event, RunProgress, Step
from betahat.runner.supervisor import INTERRUPT
from betahat.runner.usage import children

if TYPE_CHECKING:
    from betahat.runner.sandbox.confinement import Confinement
OPEN_FILES = 1024
HEADROOM = 32 * MEGABYTE  # to report in, once the limit is reached
TOO_QUICK_TO_MATTER = 0.002  # seconds


class ChildProcess:
    """Runs one job's steps. It is built in the parent, so that a child has little left to do."""

    def __init__(self, limits: Limits) -> None:
        self.confinement: Confinement | None = None
        self.sender = OutputSender(limits.output_kb * 1024)
        self.shell = make_shell(self.sender)
        self._limits = limits
        self._counter = StatementCounter(self.shell, self._statement_ended)
        self._limit_check: LimitCheck | None = None
        self._progress: RunProgress | None = None
        self._index = 0
        self._interruptible = False
        signal.signal(INTERRUPT, self._interrupt)

    def serve(self, channel_descriptor: int, progress_descriptor: int) -> None:
        channel = socket.socket(fileno=channel_descriptor)
        channel.set_inheritable(False)
        os.set_inheritable(progress_descriptor, False)
        self._progress = RunProgress(progress_descriptor)
        inbox = channel.makefile("rb")
        try:
            self._set_up(channel, json.loads(inbox.readline()))
        except Exception:
            channel.sendall(traceback.format_exc()[-2000:].encode())
            return
        for line in inbox:
            for fields in json.loads(line):
                self.sender.send(self.perform(Step(**fields)))
                self._index += 1

    def _set_up(self, channel: socket.socket, setup: dict[str, Any]) -> None:
        work = Path(setup["work"])
        folder = work.parent
        os.setpgid(0, 0)
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        prctl(PR_SET_CHILD_SUBREAPER, 1)
        os.chdir(work)
        os.environ.update(home_variables(folder / HOME) | setup["environment"])
        tempfile.tempdir = None
        self.shell.enter_folder(work)
        seed_generators(setup["seed"])
        show_figures_inline(self.shell, setup["close_figures"])
        self.sender.connect(channel)
        self._limit_check = LimitCheck(
            self._limits, DiskQuota(folder, self._limits, setup["files"])
        )
        listeners = self.confinement.enter(folder) if self.confinement else []
        socket.send_fds(channel, [b"%d" % self._limit_check.inherited], listeners)
        for descriptor in listeners:
            os.close(descriptor)
        gc.enable()

    def perform(self, step: Step) -> Event:
        reply: Event = {"type": "done"}
        self.sender.begin(step.keep_outputs)
        error: BaseException | None = None
        try:
            try:
                self._interruptible = True
                if step.kind == "expression":
                    if step.statements != 0:
                        reply["value"] = evaluate(step.source, self.shell.user_ns)
                else:
                    error = self._run_cell(step)
                if error is not None:
                    reply["error"] = describe(error)
            finally:
                self._interruptible = False
        except BaseException as raised:
            error = raised
            reply["error"] = type(raised).__name__
        self.sender.leave_if_forked()
        reply["statements"] = self._counter.finished
        if error is not None:
            reply["fault"] = _fault(error) or (self._limit_check and self._limit_check.excess())
        return reply

    def _run_cell(self, step: Step) -> BaseException | None:
        self._counter.begin(step.statements)
        if not step.source:
            return None
        result = self.shell.run_cell(
            step.code, store_history=step.kind == "cell", silent=step.kind == "prelude"
        )
        return result.error_before_exec or result.error_in_exec

    def _statement_ended(self, finished: int) -> None:
        self.sender.leave_if_forked()
        self.sender.flush()
        if self._limit_check and (kind := self._limit_check.excess()):
            raise OverLimit(kind)
        if self._progress:
            self._progress.write(self._index, finished)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        if self._interruptible and self._progress and self._progress.interrupt_is_for(self._index):
            self.sender.interrupt()


def _fault(error: BaseException) -> FaultKind | None:
    if isinstance(error, OverLimit):
        return error.kind
    if isinstance(error, SystemExit):
        return "exit"
    if isinstance(error, MemoryError):
        return "memory"
    if isinstance(error, OSError):
        kinds: dict[int | None, FaultKind] = {errno.EFBIG: "disk", errno.ENOMEM: "memory"}
        return kinds.get(error.errno)
    return None


class OverLimit(BaseException):
    def __init__(self, kind: FaultKind) -> None:
        self.kind = kind

    def _render_traceback_(self) -> list[str]:
        return []


class LimitCheck:
    """Sets the child's resource limits, and checks its use of them after each statement.

    The grader enforces the limits, but looks only now and then, so it could blame a later one.
    """

    def __init__(self, limits: Limits, quota: DiskQuota) -> None:
        self._limits = limits
        self._quota = quota
        self._disk_share = 0.0
        self._checked = time.monotonic()
        self._statm = os.open("/proc/self/statm", os.O_RDONLY)
        self.inherited = self._data_bytes()
        self._memory = self.inherited + limits.memory_mb * MEGABYTE
        for which, most in (
            (resource.RLIMIT_DATA, self._memory + HEADROOM),
            (resource.RLIMIT_FSIZE, limits.disk_mb * MEGABYTE),
            (resource.RLIMIT_NOFILE, OPEN_FILES),
            (resource.RLIMIT_CORE, 0),
        ):
            hard = resource.getrlimit(which)[1]
            resource.setrlimit(which, (most if hard < 0 else min(most, hard),) * 2)
        with suppress(OSError):  # should memory run out, the kernel kills this and not the grader
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")

    def excess(self) -> FaultKind | None:
        now = time.monotonic()
        quick, self._checked = now - self._checked < TOO_QUICK_TO_MATTER, now
        if quick and self._disk_share < 0.5:
            return None
        if self._data_bytes() > self._memory:
            return "memory"
        if len(children(os.getpid())) > self._limits.processes:
            return "processes"
        self._disk_share = self._quota.share_used()
        return "disk" if self._disk_share > 1 else None

    def _data_bytes(self) -> int:
        return int(os.pread(self._statm, 256, 0).split()[5]) * resource.getpagesize()
