"""Runs one repaired notebook as often as it takes to see what each answer is made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from betahat.answers.capture import Reading, take_reading
from betahat.course.lesson import DATA_FILE, WORKSHEET_FILE
from betahat.course.source_notebook import SETUP
from betahat.errors import Ungradable
from betahat.grading.own_data.rescue import dropped_rows, lost, repairs_for
from betahat.grading.own_data.run_plan import PlannedCell, Read, Repairs, Results, RunPlan, Seen
from betahat.marking.evidence import Answer, Evidence, Observation
from betahat.marking.sheet import mark_sheet
from betahat.notebooks.notes import listing
from betahat.notebooks.parse import grade_id
from betahat.questions.key import Key
from betahat.questions.question import Question
from betahat.repair.notebook import Repaired
from betahat.runner import Job, Runner
from betahat.selfcheck import grading_worksheet_file

PRELUDE = """\
__import__("builtins").__observer__ = __import__(
    "betahat.grading.own_data.observer", fromlist=["Observer"]
).Observer(get_ipython())
"""


@dataclass
class Runs:
    """The student's own run, then one on hidden data, and others only where they are needed."""

    repaired: Repaired
    files: Mapping[str, bytes]
    key: Key
    hidden_key: Key
    runner: Runner
    seed: int
    every_example: bool = False
    rescued: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._script = RunPlan(self.repaired, self.key, every_example=self.every_example)
        self._questions = self.key.assignment.automatic
        self._first = Seen()
        self._repairs = Repairs()

    @property
    def rescue_note(self) -> str:
        helps = [f"the right `{question.name}`" for question in self._repairs.stand_ins]
        helps += ["your data back in `x` and `y`"] if self._repairs.data else []
        return (
            f"So that one cell's trouble costs only once, {listing(self.rescued)} "
            f"{'was' if len(self.rescued) == 1 else 'were'} marked with "
            f"{' and '.join(helps) or 'the gap filled'}."
        )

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
        self._charge_once_for_dropped_rows(own)
        return self._evidence(self._repairs, own, hidden, shifted)

    def _evidence(self, repairs: Repairs, own: Seen, hidden: Seen, shifted: Seen) -> Evidence:
        answers = {
            name: Answer(cells=sorted({*place.cells, *place.extras}))
            for name, place in self.repaired.answers.items()
        }
        for question in self._questions:
            self._fill_in(answers[question.name], question, own, hidden, shifted)
            if question in repairs.stand_ins:
                answers[question.name].stand_in = take_reading(self.key.right[question.name], {})
        return Evidence(answers=answers)

    def _require_setup(self) -> None:
        for at, result in self.results.items():
            if grade_id(self._script.cells[at]) == SETUP and (result.error or result.fault):
                cause = result.fault.message if result.fault else f"stopped with {result.error}"
                raise Ungradable(f"The assignment's own setup cell {cause}.")

    def _rescue(self, own: Seen) -> Seen:
        """A cell that gave nothing usable costs its own marks only: the rest runs again."""
        repairs = repairs_for(self._script, self.key, own)
        if repairs is None:
            return own
        again = self._run_again(self.key, _plain_read, repairs)
        still_lost = lost(self._script, self.key, again)
        repairs = replace(repairs, stand_ins=[q for q in repairs.stand_ins if q in still_lost])
        before, after = self._scores(own, Repairs()), self._scores(again, repairs)
        found = [q.name for q in lost(self._script, self.key, own) if q not in still_lost]
        rescued = [name for name in after if after[name] > before[name] or name in found]
        # The student may have meant to go on with the `x` or `y` that we put back.
        if not rescued or sum(after.values()) < sum(before.values()):
            return own
        self.rescued = rescued
        self._repairs = repairs
        return again

    def _charge_once_for_dropped_rows(self, own: Seen) -> None:
        """The first answer that was worked on part of the data stands as the student had it."""
        for name in self.rescued:
            theirs = {at: read for at, read in self._first.readings.items() if at[0] == name}
            if any(dropped_rows(reading, self.key) for reading in theirs.values()):
                own.readings |= theirs
                self.rescued.remove(name)
                return

    def _scores(self, seen: Seen, repairs: Repairs) -> dict[str, float]:
        sheet = mark_sheet(self.key, self._evidence(repairs, seen, Seen(), Seen()))
        return {question.name: question.score or 0.0 for question in sheet.questions}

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
            Observation(
                own=own.readings[name, at],
                hidden=hidden.readings.get((name, at)),
                shifted=shifted.readings.get((name, at)),
                plainly_drawn=name in self._script.plainly_drawn,
                afresh=self._script.works_afresh(question, at),
            )
            for at in self._script.attempts(question)
        ]
        answer.failure = own.failures.get(name, "")

    def _watch_fits(self, shift: bool) -> str:
        if not any(question.by_hand for question in self._questions):
            return ""
        arguments = (self.key.assignment.library_fits, len(self.key.dataset.data), shift)
        return f"__observer__.watch_fits{arguments!r}"

    def _run_again(self, key: Key, read: Read, repairs: Repairs, prelude: str = "") -> Seen:
        return self._run(key, self._script.steps_again(read, self._first, key, repairs), prelude)

    def _run(self, key: Key, steps: list[PlannedCell], prelude: str = "") -> Seen:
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
    if reading and "numbers" in reading:
        return {part: reading[part] for part in ("shape", "numbers")}
    return None
