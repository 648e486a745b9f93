"""Runs the instructor's own notebooks through the grader, so that they check the solutions."""

import json
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from betahat.course.issued_data import practice_variant
from betahat.course.lesson import DATA_FILE, WORKSHEET_FILE, Lesson
from betahat.course.source_notebook import CODE_STUB
from betahat.errors import AuthorError, Ungradable
from betahat.files.writing import write_files
from betahat.grading.own_data.scheme import OwnDataScheme, imports_of
from betahat.grading.scheme import Marks, Run
from betahat.notebooks.parse import Notebook, grade_id
from betahat.questions.key import Key
from betahat.questions.variants import Variant
from betahat.runner import Runner, sandbox_problem
from betahat.selfcheck import worksheet_file


def write_practice_files(lesson: Lesson) -> None:
    """So that the instructor can run the source notebook. Students never get these."""
    shared = {name: lesson.shared_files[name] for name in lesson.assignment.files}
    dataset = practice_variant(lesson).own
    worksheet = worksheet_file(Key(lesson.assignment, dataset), lesson.model_notebook)
    own = {DATA_FILE: dataset.csv, WORKSHEET_FILE: worksheet}
    write_files(lesson.course.folder("source", lesson.name), shared | own)


def check_model_answers(lesson: Lesson, variants: Sequence[Variant]) -> None:
    """The model answers earn full marks on each variant; the blank runs cleanly and earns none."""
    # These notebooks are the instructor's, so they may run where there is no sandbox.
    with lesson.course.runner(imports_of(lesson), sandbox=sandbox_problem() is None) as runner:
        runner.start()  # it warms up while nbgrader loads, to build the student's notebook
        _require_no_solution(lesson)
        _run_models_and_blank(lesson, variants, runner)


def _run_models_and_blank(lesson: Lesson, variants: Sequence[Variant], runner: Runner) -> None:
    scheme = OwnDataScheme(lesson, lambda number: variants[int(number)])

    def attempt(number: int, notebook: Notebook, every_example: bool = False) -> tuple[Run, Marks]:
        files = {f"{lesson.name}.ipynb": json.dumps(notebook).encode()}
        try:
            run = scheme.run(str(number), files, runner, every_example=every_example)
        except Ungradable as error:
            raise AuthorError(f"{lesson.source_name}: {error}") from error
        return run, scheme.mark(str(number), run.evidence)

    with ThreadPoolExecutor(runner.jobs) as pool, runner:
        blank = pool.submit(attempt, 0, lesson.student_notebook, every_example=True)
        models = [pool.submit(attempt, n, lesson.model_notebook) for n in range(len(variants))]
        for model in models:
            _require_full_marks(lesson, *model.result())
        _require_harmless_blank(lesson, *blank.result())


def _require_no_solution(lesson: Lesson) -> None:
    for cell in lesson.student_notebook["cells"]:
        if re.search(r"(BEGIN|END) +(SOLUTION|MARK SCHEME)", cell["source"], re.IGNORECASE):
            raise AuthorError(
                f"{lesson.source_name}: cell {grade_id(cell)} would reach students with its "
                f"solution in it. In an answer cell, lines from ### BEGIN SOLUTION to ### END "
                f"SOLUTION become {CODE_STUB}; check their spelling."
            )


def _require_full_marks(lesson: Lesson, run: Run, marks: Marks) -> None:
    for result in marks.questions:
        if result.verdict not in ("correct", "manual", "void") and (
            not lesson.assignment.questions[result.name].written
        ):
            values = f" It gives {result.value}, and the formula {result.expected}."
            raise AuthorError(
                f"{lesson.source_name}: the model answer to question {result.name} does not earn "
                f"full marks against solutions/{lesson.name}.py. The verdict is {result.verdict}: "
                f"{result.message}{values if isinstance(result.value, float | str) else ''}"
            )
    _require_no_errors(lesson, run, "with the model answers")


def _require_harmless_blank(lesson: Lesson, run: Run, marks: Marks) -> None:
    _require_no_errors(lesson, run, "in the untouched student notebook")
    for result in marks.questions:
        if result.verdict not in ("unanswered", "void"):
            raise AuthorError(
                f"{lesson.source_name}: question {result.name} already has an answer in the "
                "untouched student notebook. Keep its variable out of the lesson's own cells, and "
                "its model answer between ### BEGIN SOLUTION and ### END SOLUTION."
            )


def _require_no_errors(lesson: Lesson, run: Run, when: str) -> None:
    for cell in run.notebooks[lesson.name]["cells"]:
        for output in cell.get("outputs", []):
            if output["output_type"] == "error":
                raise AuthorError(
                    f"{lesson.source_name}: cell {grade_id(cell)} fails {when}, with "
                    f"{output['ename']}: {output['evalue']}"
                )
