"""Follows one forked child from the grader: feeds it steps, reads replies, enforces limits."""

import json
import os
import select
import signal
import socket
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from betahat.runner.jobs import Job, Limits, RunnerError
from betahat.runner.sandbox.signals import answer_signal_request
from betahat.runner.scratch import DiskQuota, sizes
from betahat.runner.steps import (
    GRACE_SECONDS,
    LOOK_EVERY,
    MAX_ERROR_CHARACTERS,
    MAX_VALUE_BYTES,
    START_SECONDS,
    Event,
    FaultKind,
    Outcome,
    Progress,
    Step,
)
from betahat.runner.usage import Snapshot, seconds_between

# Not SIGINT, whose handler is the student's to change. The child acts on one only during steps of
# that parity, so an interrupt that comes just too late cannot hit the next cell.
INTERRUPTS = (signal.SIGUSR1, signal.SIGUSR2)


class Process(Protocol):
    pid: int
    channel: socket.socket

    def end(self) -> int: ...


class ChildGone(Exception):
    """The child died, hung up or sent something that is no reply."""


class Supervisor:
    def __init__(
        self,
        child: Process,
        progress: Progress,
        folder: Path,
        limits: Limits,
        job: Job,
        steps: Sequence[Step],
    ) -> None:
        self.seconds_used = 0.0
        self._child = child
        self._progress = progress
        self._limits = limits
        self._steps = steps
        self._index = -1
        self._sent = 0
        files = sizes(job.files)
        self._quota = DiskQuota(folder, limits, files)
        self._longest_line = 2 * max(MAX_VALUE_BYTES, limits.output_kb * 1024) + 1024
        self._lines: deque[bytes | bytearray] = deque()
        self._partial = bytearray()
        self._outbox = bytearray()
        self._signal_requests: list[int] = []
        self._inherited = 0
        self._poll = select.poll()
        self._poll.register(child.channel, select.POLLIN)
        environment = dict(job.environment)
        self._post(
            {"folder": str(folder), "files": files, "environment": environment, "seed": job.seed}
        )

    def begin(self) -> None:
        """Wait until the child has confined itself. Up to here it can be believed."""
        channel = self._child.channel
        channel.settimeout(START_SECONDS)
        try:
            channel.sendall(self._outbox)
            self._outbox.clear()
            greeting, self._signal_requests, _, _ = socket.recv_fds(channel, 4096, 1)
        except ConnectionError:
            greeting = b""
        if not greeting.isdigit():
            self._child.end()
            raise RunnerError(f"A run could not be set up. {greeting.decode(errors='replace')}")
        self._inherited = int(greeting)
        channel.setblocking(False)
        for descriptor in self._signal_requests:
            os.set_inheritable(descriptor, False)
            self._poll.register(descriptor, select.POLLIN)

    def close(self) -> None:
        for descriptor in self._signal_requests:
            os.close(descriptor)

    def follow(self, seconds: float, show: Callable[[Event], None]) -> Outcome:
        self._index += 1
        if self._index == self._sent:
            self._post_steps()
        try:
            return self._watch(seconds, show)
        except ChildGone:
            return self._give_up(None)

    def _watch(self, seconds: float, show: Callable[[Event], None]) -> Outcome:
        used, before, looked = 0.0, None, time.monotonic()
        interrupted_at: int | None = None
        while not (reply := self._reply(looked + LOOK_EVERY, show)):
            now, snapshot = time.monotonic(), Snapshot(self._child.pid, self._limits)
            if self._child.pid not in snapshot.pids and not self._receive(0):
                raise ChildGone  # one of its own children holds the channel open
            if kind := snapshot.excess(self._limits, self._quota, self._inherited):
                return self._give_up(kind)
            if before:
                passed = seconds_between(before, snapshot, now - looked)
                used += passed
                self.seconds_used += passed
            before, looked = snapshot, now
            if interrupted_at is None and used > seconds:
                interrupted_at, used = self._progress.statements(self._index), 0.0
                with suppress(ProcessLookupError):
                    os.kill(self._child.pid, INTERRUPTS[self._index % 2])
            elif interrupted_at is not None and used > GRACE_SECONDS:
                self._child.end()
                return Outcome(fault="timeout", statements=interrupted_at, finished=False)
        outcome = _outcome(reply)
        if interrupted_at is not None:
            outcome.fault, outcome.statements = "timeout", interrupted_at
        if outcome.fault and outcome.finished:
            outcome.leftovers = Snapshot(self._child.pid, self._limits).tasks > 1
        return outcome

    def _give_up(self, kind: FaultKind | None) -> Outcome:
        exited = self._child.end() >= 0
        statements = self._progress.statements(self._index)
        kind = kind or ("exit" if exited else "crash")
        return Outcome(fault=kind, statements=statements, finished=False)

    def _post_steps(self) -> None:
        """Send everything up to the next withheld step."""
        later = range(self._sent + 1, len(self._steps))
        end = next((i for i in later if self._steps[i].withheld), len(self._steps))
        self._post([vars(step) for step in self._steps[self._sent : end]])
        self._sent = end

    def _post(self, message: object) -> None:
        self._outbox += json.dumps(message).encode() + b"\n"

    def _reply(self, deadline: float, show: Callable[[Event], None]) -> Event | None:
        """Pass on outputs until the step's last message comes, or the deadline."""
        while True:
            while self._lines:
                try:
                    event = json.loads(self._lines.popleft())
                    if event["type"] == "done":
                        return event
                except (ValueError, TypeError, KeyError, RecursionError):
                    raise ChildGone from None
                show(event)
            if (wait := deadline - time.monotonic()) <= 0:
                return None
            self._receive(wait)

    def _receive(self, wait: float) -> bool:
        channel = self._child.channel
        if self._outbox:
            try:
                with suppress(BlockingIOError):
                    del self._outbox[: channel.send(self._outbox)]
            except ConnectionError:
                self._outbox.clear()
            self._poll.modify(channel, select.POLLIN | (select.POLLOUT if self._outbox else 0))
        received = False
        for descriptor, events in self._poll.poll(wait * 1000):
            if descriptor != channel.fileno():
                if events & select.POLLIN:
                    answer_signal_request(descriptor, self._child.pid)
            elif events != select.POLLOUT:
                self._read()
                received = True
        return received

    def _read(self) -> None:
        try:
            chunk = self._child.channel.recv(1 << 16)
        except BlockingIOError:
            return
        except OSError:
            chunk = b""
        if not chunk or len(self._partial) > self._longest_line:
            raise ChildGone
        *complete, rest = chunk.split(b"\n")
        if complete:
            self._lines += [self._partial + complete[0], *complete[1:]]
            self._partial.clear()
        self._partial += rest


def _outcome(reply: dict[str, Any]) -> Outcome:
    error, value, fault, statements = map(reply.get, ("error", "value", "fault", "statements"))
    outcome = Outcome()
    if isinstance(error, str):
        outcome.error = error[:MAX_ERROR_CHARACTERS]
    if isinstance(value, str) and len(value) <= MAX_VALUE_BYTES:
        outcome.value = value
    if isinstance(statements, int):
        outcome.statements = max(statements, 0)
    if fault in ("exit", "memory", "disk", "processes"):
        # What used up the memory, disk or processes is still there, and would fail later cells.
        outcome.fault, outcome.finished = fault, fault == "exit"
    return outcome
