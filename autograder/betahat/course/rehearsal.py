"""Runs the instructor's own notebooks through the grader, so that they check the solutions."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from betahat.course.lesson import Lesson
from betahat.course.own_scheme import OwnDataScheme
from betahat.course.scheme import Marks, Run
from betahat.errors import AuthorError, Ungradable
from betahat.notebooks import Notebook
from betahat.notebooks.parse import grade_id
from betahat.runner import sandbox_problem
from betahat.variants.draw import Variant


def rehearse(lesson: Lesson, variants: Sequence[Variant]) -> None:
    """The model answers earn full marks on each variant; the blank runs cleanly and earns none."""
    scheme = OwnDataScheme(lesson, lambda number: variants[int(number)])
    # These notebooks are the instructor's, so they may run where there is no sandbox.
    runner = lesson.course.runner(scheme.preload, sandbox=sandbox_problem() is None)

    def attempt(number: int, notebook: Notebook) -> tuple[Run, Marks]:
        files = {f"{lesson.name}.ipynb": json.dumps(notebook).encode()}
        try:
            run = scheme.run(str(number), files, runner)
        except Ungradable as error:
            raise AuthorError(f"{lesson.source_name}: {error}") from error
        return run, scheme.mark(str(number), run.evidence)

    with ThreadPoolExecutor(runner.jobs) as pool, runner:
        blank = pool.submit(attempt, 0, lesson.student_notebook)
        models = [pool.submit(attempt, n, lesson.model_notebook) for n in range(len(variants))]
        for model in models:
            _require_full_marks(lesson, *model.result())
        _require_harmless_blank(lesson, *blank.result())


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
