"""The protocol between the grader and a process that runs student code.

A job is a flat list of steps: the prelude, then each cell followed by its expressions.
"""

import os
import struct
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from betahat.runner.jobs import FaultKind, Job, RunnerError

Event = dict[str, Any]

MEGABYTE = 1 << 20
MAX_VALUE_BYTES = 4 * MEGABYTE
MAX_ERROR_CHARACTERS = 2000
LOOK_EVERY = 0.05  # seconds; a step that ends sooner costs no look at its limits
START_SECONDS = 120
GRACE_SECONDS = 1.0  # between an interrupt and the kill


@dataclass
class Step:
    source: str
    kind: Literal["prelude", "cell", "expression"]
    keep_outputs: bool = False
    withheld: bool = False
    statements: int | None = None  # 0 also skips an expression

    @property
    def code(self) -> str:
        """A cell that is cut to nothing is not even parsed, but still fires IPython's events."""
        return "pass" if self.statements == 0 else self.source


@dataclass
class Outcome:
    """How a step ended."""

    error: str | None = None
    value: str | None = None  # JSON text
    fault: FaultKind | None = None
    statements: int = 0  # finished before the fault
    finished: bool = True  # false if the process is gone or unfit to go on
    leftovers: bool = False  # a faulty step left processes, files or data in the way


class Session(Protocol):
    """One process working through the steps in order."""

    def follow(self, seconds: float, show: Callable[[Event], None]) -> Outcome:
        """See the next step to its end, passing on what it shows."""

    @property
    def seconds_used(self) -> float: ...


class Engine(Protocol):
    """A source of fresh processes."""

    def session(self, job: Job, steps: Sequence[Step]) -> AbstractContextManager[Session]: ...

    def alive(self) -> bool: ...

    def stop(self) -> None:
        """End all processes, so that sessions in other threads raise EngineLost."""

    def close(self) -> None: ...


class EngineLost(RunnerError):
    """The engine died or was stopped under a run."""


class RunProgress:
    """A tiny file that still says how far a cell got once its process is dead."""

    _PAIR = struct.Struct("II")

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def write(self, step: int, statements: int) -> None:
        self._put(0, step, statements)

    def statements(self, step: int) -> int:
        written_for, statements = self._get(0)
        return statements if written_for == step else 0

    def aim_interrupt(self, step: int) -> None:
        """So that an interrupt that comes just too late cannot hit a later step."""
        self._put(self._PAIR.size, step, True)

    def interrupt_is_for(self, step: int) -> bool:
        return self._get(self._PAIR.size) == (step, True)

    # A forked child shares our position in the file. Windows has neither fork nor these calls.
    def _put(self, offset: int, *pair: int) -> None:
        if sys.platform == "win32":
            os.lseek(self.descriptor, offset, os.SEEK_SET)
            os.write(self.descriptor, self._PAIR.pack(*pair))
        else:
            os.pwrite(self.descriptor, self._PAIR.pack(*pair), offset)

    def _get(self, offset: int) -> tuple[int, ...]:
        if sys.platform == "win32":
            os.lseek(self.descriptor, offset, os.SEEK_SET)
            record = os.read(self.descriptor, self._PAIR.size)
        else:
            record = os.pread(self.descriptor, self._PAIR.size, offset)
        return self._PAIR.unpack(record.ljust(self._PAIR.size, b"\0"))
