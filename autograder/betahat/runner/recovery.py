"""Runs a job to its end, in a new process after a fault, so that only the cell at fault is lost."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from betahat.runner.jobs import CellResult, Fault, FaultKind, Job, Limits, RunnerError
from betahat.runner.outputs import CellOutputs, Displays, clean_text, nests_too_deep
from betahat.runner.scratch import blame_full_disk
from betahat.runner.steps import MAX_VALUE_BYTES, Engine, Outcome, Session, Step

PATIENT_TIMEOUTS = 5  # after so many, a step gets a quarter of the time
SHORTEST_SECONDS = 2.0
RUN_CELL_LIMITS = 40  # a whole run may take as long as so many endless cells
SHORTEST_RUN_SECONDS = 300.0
RUN_OUTPUT_LIMITS = 25  # a whole run may show as much as so many full cells
RUN_VALUE_BYTES = 8 * MAX_VALUE_BYTES
MAX_PROCESSES = 200  # fresh starts in one run

ERROR_NAMES: dict[FaultKind, str] = {
    "timeout": "TimeoutError",
    "memory": "MemoryError",
    "crash": "Crash",
    "exit": "SystemExit",
    "disk": "DiskLimit",
    "processes": "ProcessLimit",
}


@dataclass
class CellReport:
    """A cell's result in the making."""

    outputs: CellOutputs = field(default_factory=lambda: CellOutputs(0, False, {}))
    values: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    fault: Fault | None = None
    statements: int = 0

    def result(self) -> CellResult:
        if self.fault:
            self.error = f"{ERROR_NAMES[self.fault.kind]}: The cell {self.fault.message}."
        outputs = self.outputs.finish(self.error, always_add=self.fault is not None)
        return CellResult(outputs, self.values, self.error, self.fault, self.outputs.cut)


@dataclass
class StepRecord:
    """A step, and what has become of it so far."""

    step: Step
    report: CellReport
    name: str = ""  # an expression's
    reported: bool = False
    faults: int = 0


class JobRun:
    """One job's results so far, across all the processes that it needs."""

    def __init__(self, job: Job, limits: Limits) -> None:
        self._job = job
        self._limits = limits
        self._timeouts = 0
        self._seconds_left = max(RUN_CELL_LIMITS * limits.cell_seconds, SHORTEST_RUN_SECONDS)
        self._output_left = RUN_OUTPUT_LIMITS * limits.output_kb * 1024
        self._values_left = RUN_VALUE_BYTES
        self._displays: Displays = {}
        self._entries = [StepRecord(Step(job.prelude, "prelude"), CellReport())]
        self._reports = []
        for cell in job.cells:
            report = CellReport()
            self._reports.append(report)
            step = Step(cell.source, "cell", cell.keep_outputs, cell.withheld, cell.statements)
            self._entries.append(StepRecord(step, report))
            self._entries += [
                StepRecord(Step(source, "expression"), report, name)
                for name, source in cell.expressions.items()
            ]

    def finish(self, engine: Engine) -> list[CellResult]:
        for _ in range(MAX_PROCESSES):
            steps = [
                replace(entry.step, keep_outputs=False) if entry.reported else entry.step
                for entry in self._entries
            ]
            with engine.session(self._job, steps) as session:
                self._follow(session)
                self._seconds_left -= session.seconds_used
            if self._entries[-1].reported:
                return [report.result() for report in self._reports]
        raise RunnerError(f"The notebook had to be started again {MAX_PROCESSES} times.")

    def _follow(self, session: Session) -> None:
        """Record results until the job ends or this process has to be replaced."""
        for entry in self._entries:
            if session.seconds_used > self._seconds_left:
                raise RunnerError("The notebook as a whole ran for too long.")
            seconds = self._seconds_for(entry)
            if entry.reported:
                outcome = session.follow(seconds, lambda event: None)
            else:
                room = max(min(self._limits.output_kb * 1024, self._output_left), 0)
                outputs = CellOutputs(room, entry.step.keep_outputs, self._displays)
                outcome = session.follow(seconds, outputs.add)
                if entry.step.kind == "cell":
                    entry.report.outputs = outputs
                    self._output_left -= outputs.size
                self._record(entry, outcome, seconds)
            if outcome.error or outcome.fault:
                blame_full_disk(outcome.error or "", self._limits)
            if outcome.fault:
                self._shorten(entry, outcome)
            if outcome.leftovers or not outcome.finished:
                return

    def _seconds_for(self, entry: StepRecord) -> float:
        seconds = self._limits.cell_seconds
        if entry.reported or entry.step.kind == "prelude":
            return max(2 * seconds, SHORTEST_SECONDS)  # what just made it once must do so again
        if self._timeouts >= PATIENT_TIMEOUTS:
            return min(seconds, max(seconds / 4, SHORTEST_SECONDS))
        return seconds

    def _record(self, entry: StepRecord, outcome: Outcome, seconds: float) -> None:
        entry.reported = True
        report, kind = entry.report, entry.step.kind
        if kind == "cell":
            report.error = outcome.error and clean_text(outcome.error)
            report.statements = outcome.statements
        elif outcome.value and not outcome.fault and len(outcome.value) <= self._values_left:
            self._values_left -= len(outcome.value)
            report.values.update(_parsed(entry.name, outcome.value))
        if outcome.fault and not report.fault:
            message = self._describe(outcome.fault, seconds)
            report.fault = Fault(outcome.fault, message, report.statements)
        self._timeouts += outcome.fault == "timeout"
        if kind == "prelude" and (outcome.error or outcome.fault):
            raise RunnerError(f"The prelude failed: {outcome.error or outcome.fault}")

    def _shorten(self, entry: StepRecord, outcome: Outcome) -> None:
        """Keep a restart from meeting the same fault again."""
        entry.faults += 1
        if entry.step.kind == "prelude":
            raise RunnerError(f"The prelude failed after a restart: {outcome.fault}")
        worth_repeating = entry.step.kind == "cell" and entry.faults < 3
        entry.step = replace(entry.step, statements=outcome.statements if worth_repeating else 0)

    def _describe(self, kind: FaultKind, seconds: float) -> str:
        limits = self._limits
        return {
            "timeout": f"ran for more than {seconds:g} second{'' if seconds == 1 else 's'}",
            "memory": f"needed more than {limits.memory_mb} MB of memory",
            "crash": "crashed Python",
            "exit": "told Python to exit",
            "disk": f"wrote more than {limits.disk_mb} MB or {limits.files} files",
            "processes": f"started more than {limits.processes} processes",
        }[kind]


def _parsed(name: str, text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
        if "\\ud" in text.lower() or not text.isascii():
            value = json.loads(clean_text(json.dumps(value, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return {}
    return {} if nests_too_deep(value) else {name: value}
