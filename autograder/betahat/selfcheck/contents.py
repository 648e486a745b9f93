"""Decides what a student's self-check may know."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from betahat.questions.assignment import Assignment
from betahat.questions.key import Key
from betahat.questions.question import Formula, Question
from betahat.selfcheck.student.findings import UNROUNDED
from betahat.selfcheck.student.sheet import (
    Item,
    Original,
    Scope,
    Sheet,
    Slip,
    Values,
    can_pack,
    fingerprint,
    pack,
)

_DATA = frozenset({"data", "x", "y"})


def sheet_for(key: Key, notebook: Mapping[str, Any]) -> tuple[Sheet, str]:
    """What is the same for a whole class, as it is and packed."""
    cells = tuple(
        (
            c.get("id", ""),
            c["metadata"].get("nbgrader", {}).get("grade_id", ""),
            "".join(c["source"]),
        )
        for c in notebook["cells"]
    )
    return _sheet(key.assignment, _truths(key), cells)


@functools.lru_cache(maxsize=4)
def _sheet(
    assignment: Assignment, truths: frozenset[str], cells: tuple[tuple[str, str, str], ...]
) -> tuple[Sheet, str]:
    secret = _secrets(assignment, truths)
    moving = _derived(assignment, _DATA | truths)
    rests_on: dict[str, set[str]] = {}
    families: dict[int, list[tuple[str, str]]] = defaultdict(list)
    items = []
    for question in assignment.questions.values():
        scope = _scope(question, assignment.exam, secret)
        # A repeated slip keeps its marks, so its inputs matter as much as a right method's.
        repeats = [f for m in question.mistakes if m.same_slip_as for f in m.formulas]
        used = _parameters([*question.formulas, *repeats]) & rests_on.keys()
        rests_on[question.name] = used.union(*(rests_on[name] for name in used))
        earlier = [name for name in rests_on if name in rests_on[question.name]]
        slips = _slips(question, families)
        in_full = scope == "value"
        items.append(
            Item(
                name=question.name,
                scope=scope,
                kind=question.kind if can_pack(question.kind) else None,
                recipe=dict(question.kind.recipe()),
                tolerance=question.tolerance,
                may_be_typed=not question.must_move,
                depends_on_data=question.name in moving,
                by_hand=question.by_hand,
                rests_on=earlier if in_full else [],
                slips=slips if in_full else [],
                follows_through=question.follow_through == 1,
            )
        )
    originals = [Original(id, name, fingerprint(source)) for id, name, source in cells]
    sheet = Sheet(items, originals, assignment.exam)
    return sheet, pack(sheet)


def held_values(key: Key, sheet: Sheet) -> dict[str, Values]:
    secret = _secrets(key.assignment, _truths(key))
    held = {}
    for item in sheet.items:
        if item.scope == "value":
            held[item.name] = _values(key, key.assignment.questions[item.name], secret)
        elif item.name in key.right:
            held[item.name] = Values(_shape_only(key.right[item.name]), [], [], [], [])
    return held


def _scope(question: Question, exam: bool, secret: set[str]) -> Scope:
    if question.void:
        return "withdrawn"
    if question.written:
        return "written"
    if not question.kind.computed:
        return "choice"
    return "format" if exam or question.name in secret or not can_pack(question.kind) else "value"


def _values(key: Key, question: Question, secret: set[str]) -> Values:
    right = key.right[question.name]
    mistaken, misshapen = [], []
    for index, mistake in enumerate(question.mistakes):
        for formula in mistake.formulas:
            value = (
                key.expected(question, formula) if secret.isdisjoint(formula.parameters) else None
            )
            if value is not None and np.shape(value) == np.shape(right):
                mistaken.append((index, value))
            elif value is not None:
                misshapen.append((index, np.shape(value)))
    routes = [formula for formula in question.formulas if secret.isdisjoint(formula.parameters)]
    ends = (key.expected(question, route) for route in routes[1:])
    also_right = _unlike(question, [right], ends, slack=UNROUNDED)
    columns = [key.inputs["x"], key.inputs["y"]]
    parts = right.values() if isinstance(right, dict) else [right]
    has_rows = any(np.shape(part) == columns[0].shape for part in parts)
    return Values(right, also_right, mistaken, misshapen, columns if has_rows else [])


def _unlike(question: Question, known: list[Any], values: Iterable[Any], slack: float) -> list[Any]:
    kind, tolerance = question.kind, question.tolerance
    new: list[Any] = []
    for value in values:
        if value is not None and not any(
            kind.resembles(value, other, tolerance, slack) for other in (*known, *new)
        ):
            new.append(value)
    return new


def _slips(question: Question, families: dict[int, list[tuple[str, str]]]) -> list[Slip]:
    """`families` gathers, question by question, the mistakes that count as one slip."""
    slips = [Slip(m.name, m.hint, list(families[id(m.origin)])) for m in question.mistakes]
    for mistake in question.mistakes:
        families[id(mistake.origin)].append((question.name, mistake.name))
    return slips


def _truths(key: Key) -> frozenset[str]:
    return frozenset(key.dataset.truth) - set(key.dataset.given) - _DATA - {"n"}


def _secrets(assignment: Assignment, truths: frozenset[str]) -> set[str]:
    """The simulator's parameters, the choices, and every right value worked from them."""
    choices = {q.name for q in assignment.automatic if not q.kind.computed}
    return _derived(assignment, truths | choices)


def _derived(assignment: Assignment, sources: Iterable[str]) -> set[str]:
    names = set(sources)
    for question in assignment.automatic:
        if not names.isdisjoint(question.formulas[0].parameters):
            names.add(question.name)
    return names


def _parameters(formulas: Iterable[Formula]) -> set[str]:
    return {name for formula in formulas for name in formula.parameters}


def _shape_only(right: Any) -> Any:
    if isinstance(right, dict):
        return {part: _shape_only(value) for part, value in right.items()}
    return (
        np.zeros(np.shape(right))
        if hasattr(right, "__array__") or isinstance(right, float)
        else None
    )
