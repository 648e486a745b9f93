"""Starts the parent process from the grader, and asks it to fork a child for each run."""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from betahat.runner.jobs import Job, Limits, RunnerError
from betahat.runner.sandbox.libc import memory_file
from betahat.runner.scratch import clean_environment, lasting_cache, remove_folder, scratch_folder
from betahat.runner.steps import EngineLost, RunProgress, Step
from betahat.runner.supervisor import Supervisor

BOOT = """\
import sys
if sys.argv[1] not in sys.path: sys.path.insert(0, sys.argv[1])
from betahat.runner.inside.parent import main
main()
"""


class ForkEngine:
    def __init__(
        self, limits: Limits, sandbox: bool, hidden: Sequence[Path], preload: Sequence[str]
    ) -> None:
        self._limits = limits
        self._lock = threading.Lock()
        self._lost = False
        self._ready = False
        self._root = Path(tempfile.mkdtemp(prefix="betahat-")).resolve()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (lives as long as the engine)
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        settings = {
            "control": theirs.fileno(),
            "limits": asdict(limits),
            "sandbox": sandbox,
            "hidden": [str(path) for path in hidden],
            "home": os.path.realpath(os.path.expanduser("~")),  # noqa: PTH111 (never raises)
            "preload": list(preload),
        }
        environment = clean_environment(self._root) | {"XDG_CACHE_HOME": lasting_cache()}
        packages = str(Path(__file__).parents[2])
        with theirs:
            self._parent = subprocess.Popen(
                [sys.executable, "-P", "-c", BOOT, packages, json.dumps(settings)],
                cwd=self._root,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # it outlives a killed grader just long enough to tidy up
            )

    def alive(self) -> bool:
        return not self._lost and self._parent.poll() is None

    def stop(self) -> None:
        self._lost = True
        self._control.shutdown(socket.SHUT_RDWR)  # the parent ends its children and leaves
        if not self._ready:
            self._parent.terminate()

    def close(self) -> None:
        self.stop()
        try:
            self._parent.wait(10)
        except subprocess.TimeoutExpired:
            self._parent.kill()
            self._parent.wait()
        with self._lock:
            self._control.close()
            self._log.close()
        remove_folder(self._root)

    @contextmanager
    def session(self, job: Job, steps: Sequence[Step]) -> Iterator[Supervisor]:
        with ExitStack() as stack:
            if not self._root.exists():  # a cleaner of /tmp took it from a long-lived service
                self._lost = True
            if self._lost:
                raise EngineLost("The runner's parent process has ended.")
            folder = stack.enter_context(scratch_folder(self._root, job))
            progress = RunProgress(memory_file("progress"))
            stack.callback(os.close, progress.descriptor)
            channel, theirs = socket.socketpair()
            stack.enter_context(channel)
            with theirs:
                pid = self._ask({"fork": True}, [theirs.fileno(), progress.descriptor])
            child = Child(self, pid, channel)
            stack.callback(child.end)
            supervisor = Supervisor(child, progress, folder, self._limits, job, steps)
            stack.callback(supervisor.close)
            supervisor.begin()
            yield supervisor

    def reap(self, pid: int) -> int:
        return self._ask({"reap": pid})

    def _ask(self, request: dict[str, Any], descriptors: Sequence[int] = ()) -> int:
        with self._lock:
            reply = b""
            try:
                with suppress(OSError):
                    socket.send_fds(self._control, [json.dumps(request).encode()], descriptors)
                    reply = self._control.recv(4096)
            finally:
                self._lost |= not reply  # also after Ctrl-C, as replies would be out of step
            if not reply:
                raise EngineLost(f"The runner's parent process has ended. {self._log_tail()}")
            self._ready = True
        answer = json.loads(reply)
        if isinstance(answer, str):
            raise RunnerError(f"No process could be started: {answer}")
        return answer

    def _log_tail(self) -> str:
        if self._log.closed:
            return ""
        self._log.seek(0)
        return self._log.read()[-1000:].decode(errors="replace")


class Child:
    """A run's process. It leads a process group, and keeps its id until we have it reaped."""

    def __init__(self, engine: ForkEngine, pid: int, channel: socket.socket) -> None:
        self.pid = pid
        self.channel = channel
        self._engine = engine
        self._status: int | None = None

    def end(self) -> int:
        """End the whole group. Gives the exit code, or minus the signal that it died of."""
        if self._status is None:
            self._status = -signal.SIGKILL
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            # Wait here for it to die, so that the parent is free to fork meanwhile.
            hang_up = select.poll()
            hang_up.register(self.channel, select.POLLHUP)
            hang_up.poll(100)
            self._status = self._engine.reap(self.pid)
        return self._status
