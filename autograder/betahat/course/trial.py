"""Runs one repaired notebook as often as it takes to see what each answer is made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from betahat.answers.capture import Reading, take_reading
from betahat.answers.usable import is_usable
from betahat.course.lesson import DATA_FILE, WORKSHEET_FILE
from betahat.course.script import Read, Repairs, Results, Script, Seen, Step
from betahat.course.source_notebook import SETUP
from betahat.errors import Ungradable
from betahat.marking.evidence import Answer, Attempt, Evidence
from betahat.marking.marker import Marker
from betahat.notebooks import Repaired
from betahat.notebooks.parse import grade_id
from betahat.questions.key import Key
from betahat.questions.question import Question
from betahat.runner import Job, Runner
from betahat.worksheet import grading_worksheet_file

PRELUDE = """\
__import__("builtins").__observer__ = __import__(
    "betahat.answers.observer", fromlist=["Observer"]
).Observer(get_ipython())
"""


@dataclass
class Trial:
    """The student's own run, then one on hidden data, and others only where they are needed."""

    repaired: Repaired
    files: Mapping[str, bytes]
    key: Key
    hidden_key: Key
    runner: Runner
    seed: int
    rescued: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._script = Script(self.repaired, self.key)
        self._questions = self.key.assignment.automatic
        self._first = Seen()
        self._repairs = Repairs()

    @property
    def results(self) -> Results:
        """Of the student's own run, with outputs."""
        return self._first.results

    def evidence(self) -> Evidence:
        self._first = self._run(self.key, self._script.first_steps(_plain_read))
        self._require_setup()
        own = self._rescue(self._first)
        hidden = self._run_on_hidden_data(own)
        shifted = self._run_with_fits_shifted(own) if hidden.used_fits else Seen()
        answers = {
            name: Answer(cells=sorted({*place.cells, *place.extras}))
            for name, place in self.repaired.answers.items()
        }
        for question in self._questions:
            self._fill_in(answers[question.name], question, own, hidden, shifted)
        return Evidence(answers=answers)

    def _require_setup(self) -> None:
        for at, result in self.results.items():
            if grade_id(self._script.cells[at]) == SETUP and (result.error or result.fault):
                cause = result.fault.message if result.fault else f"stopped with {result.error}"
                raise Ungradable(f"The assignment's own setup cell {cause}.")

    def _rescue(self, own: Seen) -> Seen:
        """A cell that gave nothing usable costs its own marks only: the rest runs again."""
        lost = self._lost(own)
        cancelled = [
            q for q in lost if self._script.holds_numbers(q) and self._is_named_zero(q, own)
        ]
        stuck = [q for q in lost if q.name in own.failures or self._is_broken_function(q, own)]
        if not stuck and not cancelled:
            return own
        causes = [
            question
            for question in lost
            if question in stuck or question in cancelled or self._is_misshapen(question, own)
            if self._script.holds_numbers(question) and self._script.is_built_on(question)
        ]
        repairs = Repairs(causes, self._script.rebinds_data)
        if not (repairs.stand_ins or repairs.data):
            return own
        again = self._run_again(self.key, _plain_read, repairs)
        still_lost = self._lost(again)
        changed = [q for q in self._questions if self._attempts(q, again) != self._attempts(q, own)]
        rescued = [question.name for question in changed if question not in still_lost]
        if not rescued or len(still_lost) > len(lost):
            return own
        self.rescued = rescued
        self._repairs = replace(repairs, stand_ins=[q for q in causes if q in still_lost])
        return again

    def _run_on_hidden_data(self, own: Seen) -> Seen:
        def nudging(question: Question, at: int) -> str:
            is_attempt = at in self._script.attempts(question)
            if not (is_attempt and self.key.moves(question, self.hidden_key)):
                return _plain_read(question, at)
            # Unequal factors, or the ratio of two typed answers would still stand still.
            factor = 1.07 + 0.043 * self._questions.index(question)
            arguments = (question.name, question.kind.recipe(), _numbers(own, question, at), factor)
            return f"__observer__.read_and_nudge{arguments!r}"

        return self._run_again(self.hidden_key, nudging, self._repairs, self._watch_fits(False))

    def _run_with_fits_shifted(self, own: Seen) -> Seen:
        def restoring(question: Question, at: int) -> str:
            arguments = (question.name, question.kind.recipe(), _numbers(own, question, at))
            return f"__observer__.read_and_restore{arguments!r}"

        shifted = self._run_again(self.key, restoring, self._repairs, self._watch_fits(True))
        # A student's own comparison with a library may raise here, and that proves nothing.
        raised = shifted.failures.keys() - own.failures.keys()
        return Seen(readings={at: r for at, r in shifted.readings.items() if at[0] not in raised})

    def _fill_in(
        self, answer: Answer, question: Question, own: Seen, hidden: Seen, shifted: Seen
    ) -> None:
        name = question.name
        answer.attempts = [
            Attempt(
                own=own.readings[name, at],
                hidden=hidden.readings.get((name, at)),
                shifted=shifted.readings.get((name, at)),
                plainly_drawn=name in self._script.plainly_drawn,
                afresh=self._script.works_afresh(question, at),
            )
            for at in self._script.attempts(question)
        ]
        answer.failure = own.failures.get(name, "")
        if question in self._repairs.stand_ins:
            answer.stand_in = take_reading(self.key.right[name], {})

    def _attempts(self, question: Question, seen: Seen) -> list[Reading]:
        return [seen.readings[question.name, at] for at in self._script.attempts(question)]

    def _lost(self, seen: Seen) -> list[Question]:
        return [
            q
            for q in self._questions
            if not any(
                is_usable(q.kind, r, self.key.right[q.name]) for r in self._attempts(q, seen)
            )
        ]

    def _is_misshapen(self, question: Question, seen: Seen) -> bool:
        numbers = (self._attempts(question, seen)[-1] or {}).get("numbers", ())
        return len(numbers) != getattr(self.key.right[question.name], "size", None)

    def _is_broken_function(self, question: Question, seen: Seen) -> bool:
        return "calls" in (self._attempts(question, seen)[-1] or {})

    def _is_named_zero(self, question: Question, seen: Seen) -> bool:
        """A slip such as adding before squaring gives 0, from which nothing follows through."""
        judgement = Marker(self.key).judge(question, self._attempts(question, seen)[-1])
        return judgement.verdict == "mistake" and np.array_equal(judgement.value, 0)

    def _watch_fits(self, shift: bool) -> str:
        if not any(question.by_hand for question in self._questions):
            return ""
        arguments = (self.key.assignment.library_fits, len(self.key.dataset.data), shift)
        return f"__observer__.watch_fits{arguments!r}"

    def _run_again(self, key: Key, read: Read, repairs: Repairs, prelude: str = "") -> Seen:
        return self._run(key, self._script.steps_again(read, self._first, key, repairs), prelude)

    def _run(self, key: Key, steps: list[Step], prelude: str = "") -> Seen:
        job = Job(
            [step.cell for step in steps],
            self._files_for(key),
            PRELUDE + prelude,
            {"NBGRADER_EXECUTION": "autograde"},
            self.seed,
        )
        return self._script.seen(steps, self.runner.run(job), self._first)

    def _files_for(self, key: Key) -> dict[str, bytes]:
        # A student may read their data from a copy such as "data (1).csv".
        copies = [name for name, content in self.files.items() if content == self.key.dataset.csv]
        return {
            **self.files,
            **dict.fromkeys([DATA_FILE, *copies], key.dataset.csv),
            WORKSHEET_FILE: grading_worksheet_file(key.dataset),
        }


def _plain_read(question: Question, at: int) -> str:
    return f"__observer__.read{(question.name, question.kind.recipe())!r}"


def _numbers(seen: Seen, question: Question, at: int) -> Reading:
    reading = seen.readings.get((question.name, at))
    return reading if reading and "numbers" in reading else None
