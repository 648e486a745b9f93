"""What an autograded notebook holds that students were not given: hidden tests, mark schemes."""

from collections.abc import Mapping

from betahat.notebooks.parse import Cell, Notebook, as_text, grade_id, grading
from betahat.notebooks.reference import without_hidden_parts

# A shorter line, such as "else:", turns up in honest output and gives nothing away.
SHORTEST_TELLING_LINE = 10


class Unreleased:
    """The unreleased parts of some notebooks. Given no notebooks, it holds nothing back."""

    def __init__(
        self, notebooks: Mapping[str, Notebook], released: Mapping[str, Notebook] | None
    ) -> None:
        self._public: dict[tuple[str, int], str] = {}
        self._errors: dict[tuple[str, int], list[str]] = {}
        self._lines: set[str] = set()
        for name, notebook in notebooks.items():
            given = None if released is None else _sources(released.get(name, {"cells": []}))
            for index, cell in enumerate(notebook["cells"]):
                if grading(cell) and not grading(cell).get("solution"):
                    self._compare((name, index), cell, given)

    def _compare(self, place: tuple[str, int], cell: Cell, given: dict[str, str] | None) -> None:
        source = as_text(cell["source"])
        public = without_hidden_parts(source if given is None else given.get(grade_id(cell), ""))
        if public.strip() != source.strip():
            self._public[place] = public.strip("\n")
            errors = (as_text(output.get("evalue")).strip() for output in cell.get("outputs", []))
            self._errors[place] = [error.splitlines()[0][:40] for error in errors if error]
            self._lines |= _telling_lines(source) - _telling_lines(public)

    def hides_part_of(self, notebook: str, index: int) -> bool:
        return (notebook, index) in self._public

    def source(self, notebook: str, index: int, cell: Cell) -> str:
        """As much of the cell as the student may read."""
        return self._public.get((notebook, index), as_text(cell["source"]))

    def is_quoted_in(self, text: str) -> bool:
        return any(line in text for line in self._lines)

    def is_given_away_by(self, message: str, notebook: str, places: list[int]) -> bool:
        """Whether a hint quotes a hidden test, or the error that one raised."""
        errors = (error for index in places for error in self._errors.get((notebook, index), []))
        return self.is_quoted_in(message) or any(error in message for error in errors)


def _sources(notebook: Notebook) -> dict[str, str]:
    return {grade_id(cell): as_text(cell["source"]) for cell in notebook["cells"]}


def _telling_lines(source: str) -> set[str]:
    lines = (line.strip() for line in source.splitlines())
    return {line for line in lines if len(line) >= SHORTEST_TELLING_LINE}
