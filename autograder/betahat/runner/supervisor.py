"""Follows one forked child from the grader: sends it steps, reads replies and enforces limits."""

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

from betahat.runner.jobs import FaultKind, Job, Limits, RunnerError
from betahat.runner.outputs import RESERVE_BYTES
from betahat.runner.sandbox.signals import answer_signal_request
from betahat.runner.scratch import DiskQuota, sizes
from betahat.runner.steps import (
    GRACE_SECONDS,
    LOOK_EVERY,
    MAX_ERROR_CHARACTERS,
    MAX_VALUE_BYTES,
    MEGABYTE,
    START_SECONDS,
    Event,
    Outcome,
    RunProgress,
    Step,
)
from betahat.runner.usage import UsageSnapshot, seconds_between

HARMLESS_SHARE = 0.25  # of memory or disk, for a faulty cell to leave in use
LOOK_AT_LEAST_EVERY = 0.5  # seconds, however quick the steps
INTERRUPT = signal.SIGUSR1  # not SIGINT, whose handler is the student's to change


class Process(Protocol):
    pid: int
    channel: socket.socket

    def end(self) -> int: ...


class Supervisor:
    """The session of one forked child."""

    def __init__(
        self,
        child: Process,
        progress: RunProgress,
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
        longest_line = 2 * max(MAX_VALUE_BYTES, limits.output_kb * 1024 + RESERVE_BYTES) + 1024
        self._channel = Channel(child.channel, child.pid, longest_line)
        self._inherited = 0
        self._looked = time.monotonic()
        self._ended_for: FaultKind | None = None
        self._channel.post(
            {
                "work": str(folder / job.folder_name),
                "files": files,
                "environment": dict(job.environment),
                "seed": job.seed,
                "close_figures": job.close_figures,
            }
        )

    def begin(self) -> None:
        """Wait until the child has confined itself. Up to here it can be believed."""
        greeting = self._channel.greet()
        if not greeting.isdigit():
            self._child.end()
            raise RunnerError(f"A run could not be set up. {greeting.decode(errors='replace')}")
        self._inherited = int(greeting)
        self._looked = time.monotonic()

    def close(self) -> None:
        self._channel.close()

    def follow(self, seconds: float, show: Callable[[Event], None]) -> Outcome:
        self._index += 1
        if self._index == self._sent:
            self._post_steps()
        try:
            if time.monotonic() > self._looked + LOOK_AT_LEAST_EVERY:
                self._look()
            outcome = self._watch(seconds, show)
        except ChildGone:
            exited = self._child.end() >= 0
            kind = self._ended_for or ("exit" if exited else "crash")
            statements = self._progress.statements(self._index)
            return Outcome(fault=kind, statements=statements, finished=False)
        if outcome.fault and outcome.finished:
            outcome.leftovers = self._holds_much()
        return outcome

    def _watch(self, seconds: float, show: Callable[[Event], None]) -> Outcome:
        used, before, since = 0.0, None, time.monotonic()
        interrupted_at: int | None = None
        while not (reply := self._reply(since + LOOK_EVERY, show)):
            snapshot = self._look()
            if before and not self._ended_for:
                passed = seconds_between(before, snapshot, self._looked - since)
                used += passed
                self.seconds_used += passed
            before, since = snapshot, self._looked
            if interrupted_at is None and used > seconds:
                interrupted_at, used = self._progress.statements(self._index), 0.0
                self._progress.aim_interrupt(self._index)
                with suppress(ProcessLookupError):
                    os.kill(self._child.pid, INTERRUPT)
            elif interrupted_at is not None and used > GRACE_SECONDS:
                self._child.end()
                return Outcome(fault="timeout", statements=interrupted_at, finished=False)
        outcome = _outcome(reply)
        if interrupted_at is not None:
            outcome.fault, outcome.statements = "timeout", interrupted_at
        return outcome

    def _look(self) -> UsageSnapshot:
        """End a child that is over a limit. It may be steps ahead of us, so the blame goes to
        the first step for which no reply turns up."""
        snapshot = UsageSnapshot(self._child.pid, self._limits)
        if self._ended_for or self._child.pid not in snapshot.pids:
            if not self._channel.has_news():
                raise ChildGone  # one of its own children holds the channel open
        elif kind := snapshot.excess(self._limits, self._quota, self._inherited):
            self._ended_for = kind
            self._child.end()
        self._looked = time.monotonic()
        return snapshot

    def _holds_much(self) -> bool:
        snapshot = UsageSnapshot(self._child.pid, self._limits)
        memory = (snapshot.resident - self._inherited) / (self._limits.memory_mb * MEGABYTE)
        return snapshot.tasks > 1 or max(memory, self._quota.share_used()) > HARMLESS_SHARE

    def _post_steps(self) -> None:
        """Send everything up to the next withheld step."""
        later = range(self._sent + 1, len(self._steps))
        end = next((i for i in later if self._steps[i].withheld), len(self._steps))
        self._channel.post([vars(step) for step in self._steps[self._sent : end]])
        self._sent = end

    def _reply(self, deadline: float, show: Callable[[Event], None]) -> Event | None:
        """Pass on outputs until the step's last message comes, or the deadline."""
        while event := self._channel.next_event(deadline):
            if event["type"] == "done":
                return event
            show(event)
        return None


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


class ChildGone(Exception):
    """The child died, hung up or sent something that is no reply."""


class Channel:
    """The grader's end of the socket to one child: JSON lines both ways, never blocking."""

    def __init__(self, channel: socket.socket, pid: int, longest_line: int) -> None:
        self._channel = channel
        self._pid = pid
        self._longest_line = longest_line
        self._lines: deque[bytes | bytearray] = deque()
        self._partial = bytearray()
        self._outbox = bytearray()
        self._signal_requests: list[int] = []
        self._poll = select.poll()
        self._poll.register(channel, select.POLLIN)

    def post(self, message: object) -> None:
        self._outbox += json.dumps(message).encode() + b"\n"

    def greet(self) -> bytes:
        """Send what was posted, and wait for the child's first message."""
        self._channel.settimeout(START_SECONDS)
        try:
            self._channel.sendall(self._outbox)
            greeting, self._signal_requests, _, _ = socket.recv_fds(self._channel, 4096, 1)
        except ConnectionError:
            return b""
        self._outbox.clear()
        self._channel.setblocking(False)
        for descriptor in self._signal_requests:
            os.set_inheritable(descriptor, False)
            self._poll.register(descriptor, select.POLLIN)
        return greeting

    def close(self) -> None:
        for descriptor in self._signal_requests:
            os.close(descriptor)

    def next_event(self, deadline: float) -> Event | None:
        while not self._lines:
            if (wait := deadline - time.monotonic()) <= 0:
                return None
            self._exchange(wait)
        try:
            event = json.loads(self._lines.popleft())
        except (ValueError, RecursionError):
            raise ChildGone from None
        if not isinstance(event, dict) or "type" not in event:
            raise ChildGone
        return event

    def has_news(self) -> bool:
        return bool(self._lines) or self._exchange(0)

    def _exchange(self, wait: float) -> bool:
        channel = self._channel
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
                    answer_signal_request(descriptor, self._pid)
            elif events != select.POLLOUT:
                self._read()
                received = True
        return received

    def _read(self) -> None:
        try:
            chunk = self._channel.recv(1 << 16)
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
