"""The grader's end of the line to one child: JSON lines both ways, never blocking."""

import json
import os
import select
import socket
import time
from collections import deque
from contextlib import suppress

from betahat.runner.sandbox.signals import answer_signal_request
from betahat.runner.steps import START_SECONDS, Event


class ChildGone(Exception):
    """The child died, hung up or sent something that is no reply."""


class Channel:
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
        """Send what was posted, and wait for the child's first words."""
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
