"""The cells that a run can leave out, because reading them shows all that it would."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from betahat.notebooks.code import read_code
from betahat.notebooks.names import Names
from betahat.notebooks.parse import grade_id, is_locked

EXAMPLE = "example_"  # with such an id, the author says that a cell only sets its own names
_HIDES_NAMES = re.compile(r"[%!?]|\b(eval|exec|globals|locals|vars|query|ols|from_formula|del)\b")
_NUMBER = re.compile(r"\d+(?:\.\d*)?")
_READS_A_FILE = re.compile("read|load|open|from|eval|exec")


def unused_examples(cells: Sequence[dict[str, Any]]) -> set[int]:
    """The worked examples that no other cell builds on, however indirectly."""
    code = {at: cell for at, cell in enumerate(cells) if cell["cell_type"] == "code"}
    examples = [at for at, c in code.items() if is_locked(c) and grade_id(c).startswith(EXAMPLE)]
    wanted = set().union(*(_may_use(c["source"]) for at, c in code.items() if at not in examples))
    unused = set()
    for at in reversed(examples):
        example = read_code(code[at]["source"])
        if not example.parses or example.names.sets & {"*", *wanted}:
            wanted |= _may_use(example.source)
        else:
            unused.add(at)
    return unused


def _may_use(source: str) -> set[str]:
    code = read_code(source)
    if not code.parses or _HIDES_NAMES.search(source):
        return set(re.findall(r"\w+", source))
    return code.names.needs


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
