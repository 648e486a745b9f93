"""Runs one repaired notebook as often as it takes to see what each answer is made of."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from betahat.answers.capture import Reading, take_reading
from betahat.course.lesson import DATA_FILE, WORKSHEET_FILE
from betahat.course.source_notebook import SETUP, is_locked
from betahat.errors import Ungradable
from betahat.marking.evidence import Answer, Attempt, Evidence
from betahat.marking.readings import sound_reading
from betahat.notebooks import Repaired
from betahat.notebooks.parse import grade_id
from betahat.questions.key import Key
from betahat.questions.question import Question
from betahat.runner import Cell, CellResult, Job, Runner
from betahat.worksheet import grading_worksheet_file

PRELUDE = """\
__import__("builtins").__observer__ = __import__(
    "betahat.answers.observer", fromlist=["Observer"]
).Observer(get_ipython())
"""
FITS = "<library fits>"  # no question can have this name
_SELF_CHECK = re.compile(r"check\([^()]*\)\s*")

Read = Callable[[Question, int], str]  # the expression that reads a question after a cell
Results = dict[int, CellResult]  # by index in the notebook


@dataclass
class Trial:
    """The student's own run, then one on hidden data, and others only where they are needed."""

    repaired: Repaired
    files: Mapping[str, bytes]
    key: Key
    hidden_key: Key
    runner: Runner
    seed: int
    results: Results = field(default_factory=dict)  # of the student's own run, with outputs
    rescued: list[str] = field(default_factory=list)
    _stand_ins: list[Question] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._cells: list[dict[str, Any]] = self.repaired.notebook["cells"]
        self._questions = self.key.assignment.automatic
        self._reads = {question.name: self._read_after(question) for question in self._questions}

    def evidence(self) -> Evidence:
        self.results = self._run(self.key, _plain_read, keep_outputs=True)
        self._require_setup()
        own = self._readings(self.results)
        failures = {q.name: self._failure(q, self.results) for q in self._questions}
        self._rescue(own, failures)
        hidden, shifted = self._look_for_shortcuts(own)
        answers = {}
        for name, place in self.repaired.answers.items():
            reads = self._reads.get(name, [])
            answers[name] = Answer(
                attempts=[
                    Attempt(
                        own=own[name, at],
                        hidden=hidden.get((name, at)),
                        shifted=shifted.get((name, at)),
                    )
                    for at in reads
                ],
                failure=failures.get(name, ""),
                cells=sorted({*place.cells, *place.extras}),
            )
        for question in self._stand_ins:
            answers[question.name].stand_in = take_reading(self.key.right[question.name], {})
        return Evidence(answers=answers)

    def _rescue(self, own: dict[tuple[str, int], Reading], failures: dict[str, str]) -> None:
        """A cell that failed costs its own marks only: later cells run again with a stand-in."""
        lost = [
            question
            for question in self._questions
            if not any(_usable(own[question.name, at]) for at in self._reads[question.name])
        ]
        failed = [q for q in lost if failures[q.name] and _can_stand_in(self.key, q)]
        names = "|".join(question.name for question in failed)
        knock_on = re.compile(rf"name '({names})' is not defined")
        errors = [result.error or "" for result in self.results.values()]
        if not failed or not knock_on.search(repr([errors, own])):
            return
        self._stand_ins = failed
        results = self._run(self.key, _plain_read)
        again = self._readings(results)
        for question in self._questions:
            name = question.name
            if question in lost or knock_on.search(failures[name]):
                own.update({(name, at): again[name, at] for at in self._reads[name]})
                failures[name] = self._failure(question, results)
                if any(_usable(own[name, at]) for at in self._reads[name]):
                    self.rescued.append(name)
        self._stand_ins = [question for question in failed if question.name not in self.rescued]

    def _look_for_shortcuts(
        self, own: dict[tuple[str, int], Reading]
    ) -> tuple[dict[tuple[str, int], Reading], dict[tuple[str, int], Reading]]:
        def before(question: Question, at: int) -> Reading:
            reading = own.get((question.name, at))
            return reading if reading and "numbers" in reading else None

        def nudging(question: Question, at: int) -> str:
            name = question.name
            if not self.key.moves(question, self.hidden_key):
                return _plain_read(question, at)
            # Unequal factors, or the ratio of two typed answers would still stand still.
            factor = 1.07 + 0.043 * self._questions.index(question)
            arguments = (name, question.kind.recipe(), before(question, at), factor)
            return f"__observer__.read_and_nudge{arguments!r}"

        def restoring(question: Question, at: int) -> str:
            arguments = (question.name, question.kind.recipe(), before(question, at))
            return f"__observer__.read_and_restore{arguments!r}"

        hidden = self._run(self.hidden_key, nudging, shift_fits=False)
        if not any(result.values.get(FITS) for result in hidden.values()):
            return self._readings(hidden), {}
        results = self._run(self.key, restoring, shift_fits=True)
        shifted = self._readings(results)
        for question in self._questions:
            # A student's own comparison with a library may raise here, and that proves nothing.
            if self._failure(question, results) and not self._failure(question, self.results):
                shifted.update({(question.name, at): None for at in self._reads[question.name]})
        return self._readings(hidden), shifted

    def _run(
        self, key: Key, read: Read, *, keep_outputs: bool = False, shift_fits: bool | None = None
    ) -> Results:
        expressions: dict[int, dict[str, str]] = {}
        for question in self._questions:
            for at in self._watched(question):
                expressions.setdefault(at, {})[question.name] = read(question, at)
        prelude = PRELUDE
        if shift_fits is not None and any(question.by_hand for question in self._questions):
            fits, rows = key.assignment.library_fits, len(key.dataset.data)
            prelude += f"__observer__.watch_fits{(fits, rows, shift_fits)!r}"
            for reads in expressions.values():
                reads[FITS] = "__observer__.library_fits"
        plan: list[tuple[int | None, Cell]] = []
        for at, cell in enumerate(self._cells):
            if at in expressions or _worth_running(cell):
                fault = self.results[at].fault if at in self.results else None
                source = cell["source"] if cell["cell_type"] == "code" else ""
                keep = keep_outputs and not is_locked(cell)
                finished = fault.statements if fault else None
                plan.append((at, Cell(source, expressions.get(at, {}), keep, statements=finished)))
            for question in self._stand_ins:
                if at == self._reads[question.name][-1]:
                    arguments = (question.name, key.right[question.name].tolist())
                    source = f"__observer__.stand_in{arguments!r}"
                    plan.append((None, Cell(source, keep_outputs=False, withheld=True)))
        job = Job(
            [cell for _, cell in plan],
            self._files_for(key),
            prelude,
            {"NBGRADER_EXECUTION": "autograde"},
            self.seed,
        )
        results = zip(plan, self.runner.run(job), strict=True)
        return {at: result for (at, _), result in results if at is not None}

    def _files_for(self, key: Key) -> dict[str, bytes]:
        # A student may read their data from a copy such as "data (1).csv".
        copies = [name for name, content in self.files.items() if content == self.key.dataset.csv]
        return {
            **self.files,
            **dict.fromkeys([DATA_FILE, *copies], key.dataset.csv),
            WORKSHEET_FILE: grading_worksheet_file(key.dataset),
        }

    def _read_after(self, question: Question) -> list[int]:
        """The end of the answer, and the last extra cell below it."""
        place = self.repaired.answers[question.name]
        last = max(place.cells)
        return [last, *[at for at in sorted(place.extras)[-1:] if at > last]]

    def _watched(self, question: Question) -> list[int]:
        """A plot is gathered from all its cells, because figures do not outlive a cell."""
        place = self.repaired.answers[question.name]
        is_plot = question.kind.recipe().get("plot")
        return sorted({*place.cells, *place.extras}) if is_plot else self._reads[question.name]

    def _readings(self, results: Results) -> dict[tuple[str, int], Reading]:
        return {
            (question.name, at): sound_reading(
                results[at].values.get(question.name), question.kind.recipe()
            )
            for question in self._questions
            for at in self._reads[question.name]
        }

    def _failure(self, question: Question, results: Results) -> str:
        place = self.repaired.answers[question.name]
        for at in [*place.cells, *place.extras]:
            if at in results and (fault := self.results[at].fault or results[at].fault):
                return fault.message
            if at in results and (error := results[at].error):
                return f"stopped with `{error[:300].replace('`', '')}`"
        return ""

    def _require_setup(self) -> None:
        for at, result in self.results.items():
            if grade_id(self._cells[at]) == SETUP and (result.error or result.fault):
                cause = result.fault.message if result.fault else f"stopped with {result.error}"
                raise Ungradable(f"The assignment's own setup cell {cause}.")


def _plain_read(question: Question, at: int) -> str:
    return f"__observer__.read{(question.name, question.kind.recipe())!r}"


def _worth_running(cell: dict[str, Any]) -> bool:
    if cell["cell_type"] != "code" or not cell["source"].strip():
        return False
    return not (is_locked(cell) and _SELF_CHECK.fullmatch(cell["source"]))


def _usable(reading: Reading) -> bool:
    return reading is not None and not any("error" in (c or {}) for c in reading.get("calls", []))


def _can_stand_in(key: Key, question: Question) -> bool:
    return hasattr(key.right[question.name], "tolist") and "probes" not in question.kind.recipe()
