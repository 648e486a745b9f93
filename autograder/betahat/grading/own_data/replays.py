"""Turns the marker's requests into jobs that run slices of the student's code again."""

import builtins
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

from betahat.answers.capture import Reading, spelling_of
from betahat.grading.own_data.run_plan import Work
from betahat.marking.evidence import Evidence, Mend, Replayed, Replays, Spot, Trace
from betahat.marking.readings import sound_reading
from betahat.marking.shortcuts import shared_numbers
from betahat.notebooks.flow import Cut, Flow, Slice
from betahat.questions.key import Key
from betahat.questions.question import Question
from betahat.runner import Cell

PRELUDE = """\
__import__("builtins").__replayer__ = __import__(
    "betahat.grading.own_data.replayer", fromlist=["Replayer"]
).Replayer(globals(), *{!r})
"""
_READS_A_FILE = re.compile("read|load|open|fromfile|fromtxt")
_BUILT_IN = frozenset({*dir(builtins), "display", "get_ipython"})

# Runs the prelude and the cells on a key's data, and gives what each cell's expression gave.
Play = Callable[[Key, str, Sequence[Cell]], list[Any]]
# The statements of the instructor's model answers that make one answer.
ModelCode = Callable[[str], list[str]]


class _Report(BaseModel):
    """The form of what comes back, since the process that made it ran a student's code."""

    reading: Any = None
    recast: Any = None
    shifted: Any = None
    unrounded: bool = False
    trials: list[tuple[tuple[tuple[str, str], ...], Any]] = []
    sound: list[str] = []
    unknown: list[str] = []
    idle: list[str] = []
    resized: list[str] = []
    grids: list[str] = []


class NotebookReplays(Replays):
    has_code = True

    def __init__(
        self,
        key: Key,
        hidden_key: Key,
        evidence: Evidence,
        work: Work,
        model_code: ModelCode,
        play: Play,
    ) -> None:
        self._shared = cache(lambda: shared_numbers(key, hidden_key).values())
        self._questions = {question.name: question for question in key.assignment.automatic}
        self._answers, self._work = evidence.answers, work
        self._model_code, self._play = model_code, play
        self._flow = flow = Flow(work.sources)
        self._theirs = {p for p, at in enumerate(flow.cell_of) if at not in work.given}
        in_setup = set(work.given) - set(work.examples)
        self._from_setup = self._set_by(p for p, at in enumerate(flow.cell_of) if at in in_setup)
        self._faulty = {p for at, done in work.faults.items() for p in self._at_fault(at, done)}
        self._cut, self._spelling = cache(self._find_cut), cache(self._find_spelling)

    def trace(self, spot: Spot, puts: Collection[Spot]) -> Trace:
        flow, work = self._flow, self._work
        whole, own = self._slice(spot, self._numbers_only(puts)), self._slice(spot, puts)
        mine = {p: flow.nodes[p] for p in whole.positions if p in self._theirs}
        mine = {p: node for p, node in mine.items() if not node.imports}
        functions = {name for p in own.positions if p in mine for name in mine[p].on_call}
        read = flow.needs(name for node in mine.values() for name in node.reads) - flow.modules
        cut = self._cut(spot)
        setters = {name: flow.cell_of[p] for p in whole.positions for name in flow.sets(p)}
        for earlier in whole.cuts:  # the other names that hold an earlier answer
            aliases = earlier.names - {earlier.label[0], self._spelling(earlier.label)}
            setters |= dict.fromkeys(aliases, earlier.label[1])
        unset = (whole.unset - _BUILT_IN) & read
        helpers = dict.fromkeys(unset, -1) | {
            name: at
            for name, at in setters.items()
            if name in read and name != self._spelling(spot)
            if at not in work.given or at in work.examples
        }
        last = flow.last_to_set(self._spelling(spot), spot[1])
        copies = [] if last is None else flow.nodes[last].copied_from(self._spelling(spot))
        calls = {call for node in mine.values() for call in node.calls}
        reads_files = any(map(_READS_A_FILE.search, calls))
        return Trace(
            position=cut.position,
            uses=[cut.label for cut in own.cuts],
            statements={p: flow.sets(p) for p in mine},
            functions=functions,
            helpers=helpers,
            overwritten=(helpers.keys() & self._from_setup) - unset,
            examples=[name for name, at in helpers.items() if at in work.examples],
            unset=unset,
            parts=_unique(p for n in mine.values() for p in n.parts if p not in flow.modules),
            spellings=[*cut.names, *copies],
            numbers=[number for node in mine.values() for number in node.numbers],
            failed=sorted({spot[1], *(flow.cell_of[p] for p in mine)} & set(work.failed)),
            reads_data=bool(reads_files or whole.cuts or read & self._from_setup),
            reads_files=reads_files,
        )

    def in_order(
        self, key: Key, spots: Collection[Spot], puts: Collection[Spot]
    ) -> dict[Spot, Replayed]:
        slices = {spot: self._slice(spot, puts) for spot in spots}
        shared = (own for spot, own in slices.items() if not self._questions[spot[0]].is_plot)
        waiting = sorted({step for own in shared for step in own.steps}, key=_order)
        orders: dict[Spot, tuple[Any, ...]] = {}
        for spot in sorted(spots, key=lambda spot: self._cut(spot).position):
            question, alone = self._questions[spot[0]], self._steps(key, slices[spot].steps)
            if question.is_plot:  # it must not share its figure with another
                orders[spot] = ("alone", alone)
                continue
            end = self._cut(spot).position
            due = [step for step in waiting if _order(step)[0] < end]
            waiting = waiting[len(due) :]
            orders[spot] = ("go_on", self._steps(key, due), alone if question.by_hand else [])
        return self._replay(key, orders)

    def with_trials(
        self, key: Key, parts: Mapping[Spot, Collection[str]], puts: Collection[Spot]
    ) -> dict[Spot, Replayed]:
        orders = {}
        for spot in sorted(parts, key=lambda spot: self._cut(spot).position):
            steps = self._steps(key, self._slice(spot, puts).steps)
            # The right model may be of another sort than theirs, so their own is mended too.
            whole = self._slice(spot, self._numbers_only(puts))
            later = self._not_yet_reported(spot)
            # An earlier model or function is what a worked example's may have been taken for.
            borrows = any(self._flow.cell_of[p] in self._work.examples for p in whole.positions)
            objects = [
                {"name": name, "code": self._model_code(name)}
                for name, question in self._questions.items()
                if borrows and question.kind.is_object and name not in later
            ]
            # Any statement may draw, so only a trial shows whether a function bears on a plot.
            functions = {
                name: self._flow.nodes[p].source
                for p in whole.positions
                if p in self._theirs and self._questions[spot[0]].is_plot
                for name in self._flow.nodes[p].on_call
            }
            tried = self._steps(key, whole.steps)
            trials = [tried, list(parts[spot]), _known(key, later), objects, functions]
            is_worth_it = parts[spot] or (functions and len(parts) > 1)
            orders[spot] = ("with_trials", steps, *trials) if is_worth_it else ("alone", steps)
        # Feedback quotes the parts, so they must be ours and not of the process's making.
        return {
            spot: replace(found, trials=_of_parts(found.trials, parts[spot]))
            for spot, found in self._replay(key, orders).items()
        }

    def _replay(self, key: Key, orders: Mapping[Spot, tuple[Any, ...]]) -> dict[Spot, Replayed]:
        """Each order is withheld until the answers before it are in, as it holds their values."""
        if not orders:
            return {}
        cells = []
        for spot, (method, *arguments) in orders.items():
            question = self._questions[spot[0]]
            answer = {
                "question": question.name,
                "name": self._spelling(spot),
                "recipe": question.kind.recipe(),
                "figures": question.tolerance.figures,
            }
            call = f"__replayer__.{method}{(answer, *arguments)!r}"
            cells.append(Cell("", {"report": call}, keep_outputs=False, withheld=True))
        assignment, inputs = key.assignment, key.dataset.inputs()
        by_hand = any(question.by_hand for question in self._questions.values())
        settings = (
            len(key.dataset.data),
            [name for name, value in inputs.items() if isinstance(value, np.ndarray)],
            assignment.library_fits if by_hand else {},
            assignment.by_hand_allows if by_hand else None,
        )
        reports = self._play(key, PRELUDE.format(settings), cells)
        return {
            spot: _replayed(report, self._questions[spot[0]])
            for spot, report in zip(orders, reports, strict=True)
        }

    def _slice(self, spot: Spot, puts: Collection[Spot]) -> Slice:
        name, cell = spot
        flow, end = self._flow, self._cut(spot).position
        cuts = [self._cut(put) for put in puts if put[0] != name]
        if not self._questions[name].is_plot:
            # An answer that is read at the same place has not been reported yet.
            earlier = [cut for cut in cuts if cut.position < end]
            return flow.slice(end, [self._spelling(spot)], earlier)
        # Any statement may draw, and no variable shows that.
        cells = {cell, *(at for at in self._answers[name].cells if at < cell)}
        answers = {cut.position - 1 for cut in cuts}
        drawing = {p for at in cells for p in flow.spans.get(at, ()) if p not in answers}
        return flow.slice(end, [], [cut for cut in cuts if cut.position < end], drawing)

    def _find_cut(self, spot: Spot) -> Cut:
        """Where an answer is complete, and every name that then holds it."""
        flow, name = self._flow, self._spelling(spot)
        last = flow.last_to_set(name, spot[1])
        names, position = {spot[0], name}, flow.spans[spot[1]].stop
        if last is not None and "probes" not in self._questions[spot[0]].kind.recipe():
            position = last + 1
            own = self._set_by(p for p in self._theirs if p < last) - self._from_setup
            names |= set(flow.nodes[last].copied_from(name)) & own - self._questions.keys()
        return Cut(position, frozenset(names), spot)

    def _find_spelling(self, spot: Spot) -> str:
        above = self._set_by(range(self._flow.spans[spot[1]].stop))
        return spelling_of(spot[0], dict.fromkeys(above, True))

    def _set_by(self, positions: Iterable[int]) -> set[str]:
        return set().union(*map(self._flow.sets, positions))

    def _numbers_only(self, puts: Collection[Spot]) -> list[Spot]:
        return [put for put in puts if not self._questions[put[0]].kind.is_object]

    def _at_fault(self, cell: int, finished: int) -> Iterable[int]:
        """The statement that the runner had to stop, or all of them if it was the reading."""
        span = self._flow.spans[cell]
        for position in span:
            if (finished := finished - len(self._flow.nodes[position].trees)) < 0:
                return [position]
        return span

    def _steps(self, key: Key, steps: Iterable[int | Cut]) -> list[Any]:
        """As the replayer takes them: source to run, or names with the right value to give them."""
        return [
            self._statement(step) if isinstance(step, int) else self._put(key, step)
            for step in steps
            if step not in self._faulty
        ]

    def _statement(self, position: int) -> tuple[str, dict[float, float], bool]:
        """Its source, the exact value of any number in it such as t* from a printed table, and
        whether it is the student's own."""
        node = self._flow.nodes[position]
        typed = [number for number in node.numbers if float(f"{number:.2g}") != number]
        exact = {n: v for n in typed for v in self._shared() if _rounds_to(v, n)}
        return node.source, exact, position in self._theirs

    def _put(self, key: Key, cut: Cut) -> dict[str, Any]:
        name, cell = cut.label
        put: dict[str, Any] = {"names": sorted(cut.names)}
        if self._questions[name].kind.is_object:
            if "fields" in self._questions[name].kind.recipe():
                own = self._steps(key, self._slice(cut.label, ()).steps)
                put["theirs"] = (self._spelling(cut.label), own)
            return put | {"code": self._model_code(name), "name": name}
        answer = self._answers[name]
        theirs = next(o.own for o in (*answer.attempts, *answer.reuses) if o.cell == cell) or {}
        form = {"type": theirs.get("type"), "shape": theirs.get("shape")}
        return put | form | {"value": _plain(key.inputs[name])}

    def _not_yet_reported(self, spot: Spot) -> set[str]:
        position = self._cut(spot).position
        return {
            name
            for name, answer in self._answers.items()
            if any(self._cut((name, o.cell)).position >= position for o in answer.attempts)
        }


def _known(key: Key, later: Collection[str]) -> dict[str, Any]:
    """The quantities to try, which must not give away an answer that is still to be reported."""
    known = {name: _plain(value) for name, value in key.quantities.items() if name not in later}
    secret, given = [_plain(key.inputs[name]) for name in later], key.dataset.inputs()
    return {n: v for n, v in known.items() if v is not None and (n in given or v not in secret)}


def model_code(sources: Mapping[int, str], name: str, cell: int) -> list[str]:
    flow = Flow(sources)
    return [flow.nodes[p].source for p in flow.slice(flow.spans[cell].stop, [name]).positions]


def _rounds_to(value: float, number: float) -> bool:
    return any(float(f"{value:.{figures}g}") == number for figures in range(3, 7))


def _plain(value: Any) -> Any:
    """A number, a list or a table's columns, as source can hold them. None for anything else."""
    if isinstance(value, pd.DataFrame):
        return None if value.isna().any(axis=None) else value.to_dict("list")
    if not isinstance(value, int | float | np.number | np.ndarray | tuple | list):
        return None
    try:
        array = np.asarray(value)
    except ValueError:
        return None
    return array.tolist() if array.dtype.kind in "if" and np.isfinite(array).all() else None


def _order(step: int | Cut) -> tuple[int, int, Spot]:
    return (step, 1, ("", 0)) if isinstance(step, int) else (step.position, 0, step.label)


def _of_parts(trials: Mapping[Mend, Reading], parts: Collection[str]) -> dict[Mend, Reading]:
    return {mend: trials[mend] for mend in trials if all(part in parts for part, _ in mend)}


def _unique(parts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(parts))


def _replayed(value: Any, question: Question) -> Replayed:
    try:
        report = _Report.model_validate(value)
    except ValidationError:
        return Replayed(cut_short=True)
    recipe = question.kind.recipe()
    return Replayed(
        reading=sound_reading(report.reading, recipe),
        recast=sound_reading(report.recast, recipe),
        shifted=sound_reading(report.shifted, recipe),
        trials={mend: sound_reading(reading, recipe) for mend, reading in report.trials if mend},
        **report.model_dump(include={"unrounded", "sound", "unknown", "idle", "resized", "grids"}),
    )
