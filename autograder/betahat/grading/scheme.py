"""What `grade` needs from an assignment, whether it is ours or a plain nbgrader one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from betahat.notebooks.parse import grade_id
from betahat.results import QuestionResult
from betahat.runner import CellResult, Runner

OURS = "betahat"  # in the metadata of an output that we added for Formgrader


def is_ours(output: Mapping[str, Any]) -> bool:
    return bool(output.get("metadata", {}).get(OURS))


class StaleEvidence(Exception):
    """Marking now needs a run that the stored evidence does not hold."""


@dataclass(frozen=True)
class Run:
    evidence: dict[str, Any]  # plain JSON: stored, so that marking again needs no run
    notebooks: dict[str, dict[str, Any]]  # repaired and executed, by name without ".ipynb"
    notes: list[str] = field(default_factory=list)
    files: Mapping[str, bytes] = field(default_factory=dict)  # kept beside them in autograded/


@dataclass(frozen=True)
class Marks:
    questions: list[QuestionResult]
    flags: list[str] = field(default_factory=list)
    story: str = ""


class Scheme(Protocol):
    """`run` and `mark` are called from several threads and write nothing."""

    @property
    def max_score(self) -> float: ...

    @property
    def preload(self) -> Sequence[str]:
        """Modules worth importing once, before the runner forks."""

    def run_fingerprint(self, student: str) -> str:
        """Changes when the same submission would have to be run again."""

    def mark_fingerprint(self, student: str) -> str:
        """Changes when the same evidence might be marked differently."""

    def run(self, student: str, files: Mapping[str, bytes], runner: Runner) -> Run:
        """Repair and run what was handed in, or raise `Ungradable`."""

    def mark(self, student: str, evidence: Mapping[str, Any]) -> Marks: ...

    def annotate(self, notebooks: Mapping[str, dict[str, Any]], marks: Marks) -> None:
        """Bring the executed notebooks into line with these marks, in place."""


def run_notes(cells: list[dict[str, Any]], results: Mapping[int, CellResult]) -> list[str]:
    notes = []
    for at, result in results.items():
        first_line = cells[at]["source"].strip().partition("\n")[0][:40].replace("`", "")
        name = grade_id(cells[at])
        cell = f"The cell for `{name}`" if name else f"The cell that starts `{first_line}`"
        if result.fault:
            notes.append(f"{cell} {result.fault.message}. The cells after it were still run.")
        elif result.output_cut:
            notes.append(f"{cell} printed too much, so its output was cut. That costs no marks.")
    return notes
