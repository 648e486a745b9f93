"""Runs the model answers, to tell a fault of the surroundings from a fault of the student's."""

import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

from betahat.errors import Ungradable
from betahat.grading.plain.assignment import PlainAssignment, PlainNotebook
from betahat.grading.plain.execution import ExecutedNotebook, Executor
from betahat.grading.plain.scoring import credit
from betahat.nbgrader_io.records import CellKey

Files = Mapping[str, bytes]

MAX_TRIED = 20  # sets of students' files, at one run of the model answers each
# An answer that the instructor has not written cannot explain these.
_ERROR_OF_THE_SURROUNDINGS = re.compile(
    r"(ModuleNotFound|Import|Permission|FileNotFound|OS|URL|Connection|Lookup|Memory)Error:"
    r"|KeyError: '[A-Z][A-Z0-9_]+'"
)
_ADVICE = (
    "A run has no network, and sees only the assignment's own files, the packages installed "
    "beside betahat and the variables named by `pass_environment` in betahat.toml. Supply what is "
    "missing, or mend the model answer in source/, and grade again."
)


class ModelAnswers:
    """They are run once, when the first submission fails a test."""

    def __init__(self, assignment: PlainAssignment, handed_in: Callable[[], Iterable[Files]]):
        """`handed_in` gives each distinct set of files that students have added or changed."""
        self._assignment, self._handed_in = assignment, handed_in
        self._lock = threading.Lock()
        self._failures: dict[CellKey, str] | None = None

    def check(self, executed: Mapping[str, ExecutedNotebook], executor: Executor) -> None:
        """Raise `Ungradable` if the student lost points on a test that the model answers fail."""
        lost = [
            (name, test)
            for name, ran in executed.items()
            for test, points in self._assignment.notebooks[name].tests.items()
            if credit(ran.outcomes[test], points).score < points
        ]
        if not lost:
            return
        with self._lock:
            if self._failures is None:
                self._failures = self._find_failures(executor)
        for name, test in lost:
            if cause := self._failures.get((name, test)):
                raise Ungradable(
                    f"The model answers fail `{test}` in `{name}.ipynb` here too: {cause}. "
                    + _ADVICE
                )

    def _find_failures(self, executor: Executor) -> dict[CellKey, str]:
        """The cause of each failure, but for those that depend on a file that students supply."""
        failures = self._run({}, executor)
        for files in islice(self._handed_in(), MAX_TRIED) if failures else ():
            with_theirs = self._run(files, executor)
            names = {part.partition(".")[0] for path in files for part in path.split("/")}
            # A file with a mistake in it leaves the test failing, but for another reason.
            failures = {
                test: cause
                for test, cause in failures.items()
                if test in with_theirs
                and (with_theirs[test] == cause or names.isdisjoint(re.findall(r"[\w-]+", cause)))
            }
            if not failures:
                break
        return failures

    def _run(self, students_files: Files, executor: Executor) -> dict[CellKey, str]:
        notebooks = self._assignment.notebooks
        models = {name: plain.model for name, plain in notebooks.items() if plain.model}
        copies = {f"{name}.ipynb": json.dumps(model).encode() for name, model in models.items()}
        executed = executor.run(models, self._assignment.working_files(students_files) | copies)
        # A file that students are to edit stands in source/ as it is handed out, unsolved.
        solved = not self._assignment.settings.students_own_files
        return {
            (name, test): cause
            for name, ran in executed.items()
            for test, cause in _failures(notebooks[name], ran, solved=solved)
        }


def _failures(
    plain: PlainNotebook, ran: ExecutedNotebook, *, solved: bool
) -> Iterator[tuple[str, str]]:
    """Each test that the model answers fail, with the first error above it and its own."""
    above: list[str] = []
    for index, result in ran.results.items():
        slot = plain.reference.slots[index]
        error = result.error or (f"The cell {result.fault.message}" if result.fault else "")
        unwritten = slot.role == "answer" and not plain.has_model_answer(slot)
        solved = solved and not unwritten and not error.startswith("NotImplementedError")
        if plain.has_hidden_part(slot.name) and not _ERROR_OF_THE_SURROUNDINGS.match(error):
            error = error.partition(":")[0]  # students see the cause, and it could quote the test
        if slot.name not in plain.tests:
            above += [error] if error else []
            continue
        errors = [
            e for e in (*above, error) if e and (solved or _ERROR_OF_THE_SURROUNDINGS.match(e))
        ]
        points = plain.tests[slot.name]
        score = credit(ran.outcomes[slot.name], points).score
        # A test that ends in a number may give the model answers only part of its points.
        if score < points and (errors or (solved and score == 0)):
            causes = dict.fromkeys(map(_quoted, errors[:1] + errors[-1:]))
            yield slot.name, ", then ".join(causes) or "it gives them no points"


def _quoted(error: str) -> str:
    """On one line, without the addresses and folders that differ from run to run."""
    steady = re.sub(r"0x[0-9a-f]+|/\S*betahat\S*/", "...", error.replace("`", "'"))
    return f"`{' '.join(steady.split()).removesuffix(':')[:200]}`"
