"""Decides which figure answers a plot question.

The grader knows each answer cell by its metadata. The kernel sees only a cell id, which some front
ends do not send, and the `# Answer:` line, which a student may delete. So a figure is also known
by what it shows.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import get_args

from betahat.answers.capture import Reading
from betahat.selfcheck.student.findings import Finding, Status
from betahat.selfcheck.student.history import CellHistory, Figure
from betahat.selfcheck.student.sheet import Item, Values

ELSEWHERE = "It comes from another cell. Move that code into the answer cell, where it is marked."


def cells_that_answer(item: Item, values: Values | None, figures: list[Figure]) -> set[str]:
    """The cells whose figure is right for this question."""
    kind = item.kind
    if item.scope != "value" or kind is None or values is None:
        return set()
    return {
        figure.cell
        for figure in figures
        for right in (values.right, *values.also_right)
        if kind.matches(figure.panels, right, item.tolerance)
    }


def plot_finding(
    item: Item, history: CellHistory, judge: Callable[[Reading], Finding], taken: Collection[str]
) -> Finding:
    """`taken` are the cells whose figure is right for some other question."""
    own = judge(history.own_plot(item, taken))
    if own.status == "right" or item.scope == "withdrawn":
        return own
    restore = f"Start its cell with `# Answer: {item.name}`, so that the check can find it."
    guesses = []
    for figure in history.figures():
        rerun_since = history.ran_since(item, figure)
        if (rerun_since or figure.named) and own.status != "unanswered":
            continue
        may_be_its_cell = not (figure.named or rerun_since or history.knows_cell_of(item))
        for reading in figure.readings:
            finding = judge(reading)
            if finding.status == "right" and may_be_its_cell:
                return replace(finding, message=restore)
            if finding.status == "right":
                return Finding("unsure", f"A figure is right. {ELSEWHERE}")
            if may_be_its_cell and figure.cell not in taken:
                guesses.append(finding)
    if own.status != "unanswered" or not guesses:
        return own
    best = min(guesses, key=lambda finding: get_args(Status).index(finding.status))
    if best.status in ("wrong", "malformed"):  # it may have been drawn for some other purpose
        return Finding("unanswered", f"No figure so far shows what was asked for. {restore}")
    return replace(best, message=f"{best.message} That is, if the right figure was read. {restore}")
