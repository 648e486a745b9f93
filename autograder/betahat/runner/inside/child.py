"""A forked child's life: confine itself, then run the steps that the grader sends."""

import errno
import gc
import json
import os
import signal
import socket
import tempfile
import traceback
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any

from betahat.runner.environment import home_variables
from betahat.runner.inside.allowance import Allowance, OverLimit
from betahat.runner.inside.namespace import describe, evaluate, seed_generators
from betahat.runner.inside.outlet import Outlet
from betahat.runner.inside.shell import make_shell
from betahat.runner.inside.statements import StatementCounter
from betahat.runner.jobs import FaultKind, Limits
from betahat.runner.sandbox.libc import PR_SET_CHILD_SUBREAPER, PR_SET_PDEATHSIG, prctl
from betahat.runner.scratch import HOME, DiskQuota
from betahat.runner.steps import Event, RunProgress, Step
from betahat.runner.supervisor import INTERRUPT

if TYPE_CHECKING:
    from betahat.runner.sandbox.confinement import Confinement


class ChildProcess:
    """Built and rehearsed in the parent, so that a child has little left to do."""

    def __init__(self, limits: Limits) -> None:
        self.confinement: Confinement | None = None
        self.outlet = Outlet(limits.output_kb * 1024)
        self.shell = make_shell(self.outlet)
        self._limits = limits
        self._counter = StatementCounter(self.shell, self._statement_ended)
        self._allowance: Allowance | None = None
        self._progress: RunProgress | None = None
        self._index = 0
        self._interruptible = False
        signal.signal(INTERRUPT, self._interrupt)

    def live(self, channel_descriptor: int, progress_descriptor: int) -> None:
        channel = socket.socket(fileno=channel_descriptor)
        channel.set_inheritable(False)
        os.set_inheritable(progress_descriptor, False)
        self._progress = RunProgress(progress_descriptor)
        inbox = channel.makefile("rb")
        try:
            self._settle(channel, json.loads(inbox.readline()))
        except Exception:
            channel.sendall(traceback.format_exc()[-2000:].encode())
            return
        for line in inbox:
            for fields in json.loads(line):
                self.outlet.send(self.perform(Step(**fields)))
                self._index += 1

    def _settle(self, channel: socket.socket, order: dict[str, Any]) -> None:
        work = Path(order["work"])
        folder = work.parent
        os.setpgid(0, 0)
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        prctl(PR_SET_CHILD_SUBREAPER, 1)
        os.chdir(work)
        os.environ.update(home_variables(folder / HOME) | order["environment"])
        tempfile.tempdir = None
        self.shell.move_in(work)
        seed_generators(order["seed"])
        self.outlet.connect(channel)
        self._allowance = Allowance(self._limits, DiskQuota(folder, self._limits, order["files"]))
        listeners = self.confinement.enter(folder) if self.confinement else []
        socket.send_fds(channel, [b"%d" % self._allowance.inherited], listeners)
        for descriptor in listeners:
            os.close(descriptor)
        gc.enable()

    def perform(self, step: Step) -> Event:
        reply: Event = {"type": "done"}
        self.outlet.begin(step.keep_outputs)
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
        self.outlet.leave_if_forked()
        reply["statements"] = self._counter.finished
        if error is not None:
            reply["fault"] = _fault(error) or (self._allowance and self._allowance.excess())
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
        self.outlet.leave_if_forked()
        self.outlet.flush()
        if self._allowance and (kind := self._allowance.excess()):
            raise OverLimit(kind)
        if self._progress:
            self._progress.write(self._index, finished)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        if self._interruptible and self._progress and self._progress.interrupt_is_for(self._index):
            self.outlet.interrupt()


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
