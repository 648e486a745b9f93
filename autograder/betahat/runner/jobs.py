"""What goes into a run and what comes out of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

FaultKind = Literal["timeout", "memory", "crash", "exit", "disk", "processes"]


@dataclass(frozen=True)
class Limits:
    """What one run may use. Past a limit, only the cell at fault is stopped."""

    cell_seconds: float = 30.0
    memory_mb: int = 2048
    output_kb: int = 2048  # per cell; the rest is cut, which is no fault
    disk_mb: int = 200
    files: int = 2000
    processes: int = 32


@dataclass(frozen=True)
class Cell:
    source: str
    # Evaluated in the notebook's namespace once the cell has ended, however it ended, like
    # Jupyter's user expressions. Each gives plain JSON data.
    expressions: Mapping[str, str] = field(default_factory=dict)
    # When false, nothing that the cell prints or shows is formatted, drawn or kept.
    keep_outputs: bool = True
    # The student's process learns of this cell only once every earlier cell has reported.
    withheld: bool = False
    # Run only so many top-level statements, so that a known fault is not waited for again.
    statements: int | None = None


@dataclass(frozen=True)
class Job:
    cells: Sequence[Cell]
    files: Mapping[str, bytes] = field(default_factory=dict)  # the scratch folder, by POSIX path
    prelude: str = ""  # run silently before the first cell
    environment: Mapping[str, str] = field(default_factory=dict)  # on top of a short fixed list
    seed: int | None = None  # for `random` and NumPy's generators; None draws a fresh one
    folder_name: str = "work"  # the last part of the working folder's path
    # Under a backend such as Agg, qt or widget, close figures when their cell ends, as the inline
    # backend does. Otherwise they stay open, as they do there. They are shown either way.
    close_figures: bool = False


@dataclass(frozen=True)
class Fault:
    """Why the runner had to stop a cell."""

    kind: FaultKind
    message: str  # completes "The cell ...", as in "ran for more than 30 seconds"
    statements: int  # how many top-level statements had finished


@dataclass(frozen=True)
class CellResult:
    outputs: list[dict[str, Any]]  # nbformat 4 outputs; a fault adds an error output
    values: dict[str, Any]  # by expression name; one that raised or was too large is left out
    error: str | None = None  # "NameError: name 'n' is not defined"; kept even without outputs
    fault: Fault | None = None
    output_cut: bool = False


class RunnerError(Exception):
    """The runner itself failed, through no fault of the notebook's."""


class SandboxUnavailable(RunnerError):
    """This system cannot confine student code. The message says what is missing."""


class TemporaryFolderFull(RunnerError):
    """The disk that holds the scratch folders has no room, which is no fault of the notebook's."""
