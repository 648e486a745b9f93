"""Carries what a cell prints and shows to the grader, one JSON line per event."""

import fcntl
import io
import os
import socket
import sys
import threading
from binascii import b2a_base64
from collections.abc import Iterable
from datetime import date
from json import JSONEncoder
from numbers import Integral, Real
from os import getpid

from betahat.runner.outputs import RESERVE_BYTES
from betahat.runner.sandbox.libc import memory_file
from betahat.runner.steps import Event

DESCRIPTORS = {"stdout": 1, "stderr": 2}
BATCH_CHARACTERS = 1 << 15


def _plain(value: object) -> object:
    """What a kernel also lets through in display data."""
    if isinstance(value, bytes):
        return b2a_base64(value, newline=False).decode()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


encode = JSONEncoder(default=_plain).encode


class OutputSender:
    """Batches printed text, cuts it at `room` characters a cell, and sends it with the displays."""

    def __init__(self, room: int) -> None:
        self.keep = False
        self._room = room
        self._printed = 0
        self._name = "stdout"
        self._pending: list[str] = []
        self._flushed_at = 0
        self._channel: socket.socket | None = None
        self._caught: dict[str, int] = {}
        self._pid = getpid()
        self._lock = threading.RLock()
        self._sending_thread: int | None = None
        self._interrupt_due = False

    def connect(self, channel: socket.socket) -> None:
        self._channel, self._pid = channel, getpid()
        # Subprocesses and C code write to the descriptors. A file, unlike a pipe, needs no reader.
        for name, descriptor in DESCRIPTORS.items():
            self._caught[name] = caught = memory_file(name)
            fcntl.fcntl(caught, fcntl.F_SETFL, os.O_APPEND)
            os.dup2(caught, descriptor)

    def begin(self, keep: bool) -> None:
        self.keep = keep
        self._printed = self._flushed_at = 0

    def leave_if_forked(self) -> None:
        """A fork of the student's must not go on to run the notebook a second time."""
        if getpid() != self._pid:
            os._exit(0)

    def interrupt(self) -> None:
        """Raise KeyboardInterrupt in the main thread, but never halfway through a line."""
        if self._sending_thread != threading.get_ident():
            raise KeyboardInterrupt
        self._interrupt_due = True

    def write(self, name: str, text: str) -> None:
        if not self.keep or self._printed > self._room:
            return
        if getpid() != self._pid:
            os.write(DESCRIPTORS[name], text.encode(errors="replace"))
            return
        with self._lock:
            if name != self._name:
                self._send_text()
                self._name = name
            text = text[: self._room + 1 - self._printed]  # one over tells the grader of the cut
            self._pending.append(text)
            self._printed += len(text)
            if self._printed - self._flushed_at > BATCH_CHARACTERS:
                self._send_text()

    def flush(self) -> None:
        if getpid() != self._pid:
            return
        with self._lock:
            for name, caught in self._caught.items():
                if size := os.lseek(caught, 0, os.SEEK_END):
                    text = os.pread(caught, min(size, self._room + 1), 0).decode(errors="replace")
                    os.ftruncate(caught, 0)
                    self.write(name, text)
            self._send_text()

    def show(self, event: Event) -> None:
        if self.keep and getpid() == self._pid:
            line = encode(event)
            self.flush()
            self._send(line if len(line) < self._room + RESERVE_BYTES else '{"type": "cut"}')
            if event["type"] == "clear_output":
                self._printed = self._flushed_at = 0

    def send(self, reply: Event) -> None:
        """End a step. No thread's output may slip in after this and count for the next one."""
        with self._lock:
            self.flush()
            self.keep = False
            self._send(encode(reply))

    def _send_text(self) -> None:
        if self._pending:
            text, self._pending, self._flushed_at = "".join(self._pending), [], self._printed
            for start in range(0, len(text), BATCH_CHARACTERS):
                piece = text[start : start + BATCH_CHARACTERS]
                self._send(encode({"type": "stream", "name": self._name, "text": piece}))

    def _send(self, line: str) -> None:
        if self._channel is None:
            return  # preloading, in the parent
        with self._lock:
            self._sending_thread = threading.get_ident()
            try:
                self._channel.sendall(f"{line}\n".encode())
            finally:
                self._sending_thread = None
            if self._interrupt_due:
                self._interrupt_due = False
                raise KeyboardInterrupt


class Stream(io.TextIOBase):
    """Stands in for sys.stdout or sys.stderr, like ipykernel's OutStream."""

    encoding = "UTF-8"

    def __init__(self, sender: OutputSender, name: str) -> None:
        self.name = name
        self._sender = sender

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text)}")
        self._sender.write(self.name, text)
        return len(text)

    def flush(self) -> None:
        if not sys.is_finalizing():
            self._sender.flush()

    def close(self) -> None:
        """Later cells must still be able to print."""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return DESCRIPTORS[self.name]
