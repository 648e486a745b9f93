"""The cells that the hidden run can leave out, because reading them shows all that it would."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from betahat.course.source_notebook import SETUP
from betahat.notebooks.code import read_code
from betahat.notebooks.names import Names
from betahat.notebooks.parse import grade_id

_NUMBER = re.compile(r"\d+(?:\.\d*)?")
_READS_A_FILE = re.compile("read|load|open|from|eval|exec")


def unused_examples(cells: Sequence[dict[str, Any]], theirs: Mapping[int, Names]) -> set[int]:
    """The lesson's own cells that no cell of the student's builds on, however indirectly."""
    wanted = set().union(*(names.needs for names in theirs.values()))
    unused = set()
    for at, cell in reversed(list(enumerate(cells))):
        if cell["cell_type"] == "code" and at not in theirs and grade_id(cell) != SETUP:
            code = read_code(cell["source"])
            if not code.parses or code.names.sets & {"*", *wanted}:
                wanted |= code.names.needs
            else:
                unused.add(at)
    return unused


def only_draws_variables(
    at: int, source: str, theirs: Mapping[int, Names], answers: Collection[str], rows: int
) -> bool:
    """A cell that draws the data or earlier answers, has no room for typed data, and feeds nothing.

    Such a plot moves whenever they do, and building its axes is a third of a hidden run.
    """
    names = theirs[at]
    others = [other for index, other in theirs.items() if index != at]
    their_own_variables = set().union(*(other.sets for other in others)) - set(answers)
    return not (
        len(_NUMBER.findall(source)) >= rows
        or any(map(_READS_A_FILE.search, names.calls))
        or names.needs & their_own_variables
        or names.sets & {"*", *answers}
        or any(names.sets & other.needs for other in others)
    )
