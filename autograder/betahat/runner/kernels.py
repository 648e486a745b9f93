"""Runs jobs in real Jupyter kernels, where forking is impossible or unsafe. Nothing is confined.

It uses jupyter_client, the library beneath nbclient, to watch the limits while a cell runs.
"""

import ast
import os
import queue
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from betahat.runner.jobs import FaultKind, Job, Limits, RunnerError
from betahat.runner.scratch import (
    HOME,
    DiskQuota,
    clean_environment,
    lasting_cache,
    remove_folder,
    scratch_folder,
    sizes,
)
from betahat.runner.steps import (
    GRACE_SECONDS,
    LOOK_EVERY,
    MAX_ERROR_CHARACTERS,
    MEGABYTE,
    START_SECONDS,
    EngineLost,
    Event,
    Outcome,
    RunProgress,
    Step,
)

INSTALL = "__import__('betahat.runner.inside.hooks', fromlist=['x']).install({!r}, {}, {})"
FAULTS: dict[str, FaultKind] = {"SystemExit": "exit", "MemoryError": "memory"}


class KernelEngine:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._root = Path(tempfile.mkdtemp(prefix="betahat-")).resolve()
        self._stopped = threading.Event()

    def alive(self) -> bool:
        return self._root.exists() and not self._stopped.is_set()

    def stop(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        remove_folder(self._root)

    @contextmanager
    def session(self, job: Job, steps: Sequence[Step]) -> Iterator["KernelSession"]:
        with ExitStack() as stack:
            folder = stack.enter_context(scratch_folder(self._root, job))
            record = folder / HOME / "progress"
            progress = RunProgress(stack.enter_context(record.open("w+b")).fileno())
            manager = KernelManager(
                kernel_name="python3",
                kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),  # so, this very Python
                connection_file=str(folder / HOME / "kernel.json"),
            )
            fonts = {"MPLCONFIGDIR": str(Path(lasting_cache(), "kernels"))}
            manager.start_kernel(
                cwd=folder / job.folder_name,
                env={**clean_environment(folder / HOME), **fonts, **job.environment},
                extra_arguments=["--HistoryManager.hist_file=:memory:"],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            stack.callback(manager.shutdown_kernel, now=True)
            quota = DiskQuota(folder, self._limits, sizes(job.files))
            session = KernelSession(manager, steps, progress, self._limits, quota, self._stopped)
            stack.callback(session.close)
            session.begin(INSTALL.format(os.fspath(record), job.seed, job.close_figures))
            yield session


class KernelStopped(Exception):
    def __init__(self, kind: FaultKind) -> None:
        self.kind = kind


class KernelSession:
    def __init__(
        self,
        manager: Any,
        steps: Sequence[Step],
        progress: RunProgress,
        limits: Limits,
        quota: DiskQuota,
        stopped: threading.Event,
    ) -> None:
        self.seconds_used = 0.0
        self._manager = manager
        self._client = manager.client()
        self._process = psutil.Process(manager.provisioner.pid)
        self._steps = enumerate(steps)
        self._progress = progress
        self._limits = limits
        self._quota = quota
        self._stopped = stopped
        self._interrupted = False

    def begin(self, install: str) -> None:
        self._client.start_channels(hb=False)
        try:
            self._client.wait_for_ready(START_SECONDS)
            if self._evaluate(install, START_SECONDS) != "installed":
                raise RuntimeError("it cannot import betahat")
        except (RuntimeError, KernelStopped) as error:
            raise RunnerError(f"A kernel could not be started: {error}") from error

    def close(self) -> None:
        self._client.stop_channels()
        for child in self._family()[1:]:
            with suppress(psutil.Error):
                child.kill()

    def follow(self, seconds: float, show: Callable[[Event], None]) -> Outcome:
        index, step = next(self._steps)
        outcome, started, self._interrupted = Outcome(), time.monotonic(), False
        try:
            if step.kind != "expression":
                self._evaluate(f"_betahat.begin({index}, {step.statements})", START_SECONDS)
                reply = self._execute(step.code, seconds, show, silent=step.kind == "prelude")
                if reply["status"] == "error":
                    name, text = reply.get("ename", "Error"), reply.get("evalue")
                    outcome.error = (f"{name}: {text}" if text else name)[:MAX_ERROR_CHARACTERS]
                    outcome.fault = FAULTS.get(name)
            elif step.statements != 0:
                outcome.value = self._evaluate(f"_betahat.evaluate({step.source!r})", seconds)
            self._check_limits()
        except KernelStopped as stop:
            outcome.fault, outcome.finished = stop.kind, False
        if self._interrupted:
            outcome.fault = "timeout"
        outcome.finished &= outcome.fault in (None, "exit", "timeout")
        outcome.leftovers = bool(outcome.fault) and len(self._family()) > 1
        outcome.statements = self._progress.statements(index)
        self.seconds_used += time.monotonic() - started
        return outcome

    def _evaluate(self, expression: str, seconds: float) -> Any:
        asked = {"value": expression}
        reply = self._execute("", seconds, lambda event: None, silent=True, user_expressions=asked)
        answer = reply.get("user_expressions", {}).get("value", {})
        return ast.literal_eval(answer["data"]["text/plain"]) if "data" in answer else None

    def _execute(
        self, code: str, seconds: float, show: Callable[[Event], None], **options: Any
    ) -> dict[str, Any]:
        request = self._client.execute(code, allow_stdin=False, stop_on_error=False, **options)
        for message in self._answers(self._client.get_iopub_msg, request, seconds):
            content = message["content"]
            if content.get("execution_state") == "idle":
                break
            display_id = (content.get("transient") or {}).get("display_id")
            show({**content, "type": message["msg_type"], "display_id": display_id})
        return next(self._answers(self._client.get_shell_msg, request, GRACE_SECONDS))["content"]

    def _answers(self, receive: Any, request: str, seconds: float) -> Iterator[dict[str, Any]]:
        looked = time.monotonic()
        deadline = looked + seconds
        while True:
            with suppress(queue.Empty):
                message = receive(timeout=LOOK_EVERY)
                if message["parent_header"].get("msg_id") == request:
                    yield message
            if (now := time.monotonic()) > looked + LOOK_EVERY:
                looked = now
                self._check_limits()
            if now > deadline:
                if self._interrupted:
                    raise KernelStopped("timeout")
                self._interrupted, deadline = True, now + GRACE_SECONDS
                self._manager.interrupt_kernel()

    def _check_limits(self) -> None:
        if self._stopped.is_set():
            raise EngineLost("The runner was closed.")
        if (status := self._manager.provisioner.process.poll()) is not None:
            raise KernelStopped("exit" if status in range(256) else "crash")
        family, resident = self._family(), 0
        if len(family) > self._limits.processes + 1:
            raise KernelStopped("processes")
        for process in family:
            with suppress(psutil.Error):
                resident = max(resident, process.memory_info().rss)
        if resident > self._limits.memory_mb * MEGABYTE:
            raise KernelStopped("memory")
        if self._quota.share_used() > 1:
            raise KernelStopped("disk")

    def _family(self) -> list[psutil.Process]:
        try:
            return [self._process, *self._process.children(recursive=True)]
        except psutil.Error:
            return []
