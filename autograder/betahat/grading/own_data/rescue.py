"""Whether a run left later cells without what they need, and what to put right in another."""

from typing import Any

import numpy as np

from betahat.answers.capture import Reading
from betahat.answers.kinds import is_usable
from betahat.grading.own_data.run_plan import Repairs, RunPlan, Seen
from betahat.marking.marker import Marker
from betahat.questions.key import Key
from betahat.questions.question import Question


def lost(script: RunPlan, key: Key, seen: Seen) -> list[Question]:
    """The questions that have no answer to build on."""
    return [
        question
        for question in key.assignment.automatic
        if not any(
            is_usable(question.kind, seen.readings[question.name, at], key.right[question.name])
            for at in script.attempts(question)
        )
    ]


def repairs_for(script: RunPlan, key: Key, seen: Seen) -> Repairs | None:
    last = {q.name: seen.readings[q.name, script.attempts(q)[-1]] for q in key.assignment.automatic}
    unusable = lost(script, key, seen)
    stuck = [q for q in unusable if q.name in seen.failures or "calls" in (last[q.name] or {})]
    # Adding before squaring gives 0, and one error for all gives a sample with no scatter.
    dead_ends = [
        q
        for q in unusable
        if script.holds_numbers(q) and not _is_misshapen(last[q.name], key.right[q.name])
        if Marker(key).judge(q, last[q.name]).verdict == "mistake"
    ]
    data_replaced = any(_other_rows(reading, key) for reading in last.values())
    if not (stuck or dead_ends or data_replaced):
        return None
    stand_ins = [
        q
        for q in unusable
        if script.holds_numbers(q) and script.is_built_on(q)
        if q in stuck or q in dead_ends or _is_misshapen(last[q.name], key.right[q.name])
    ]
    if not (stand_ins or script.rebinds_data):
        return None
    return Repairs(stand_ins, dead_ends, script.rebinds_data)


def dropped_rows(reading: Reading, key: Key) -> bool:
    """Working on part of the data is a slip, where using `x` for something else is not."""
    return any(
        2 < len(numbers) < key.inputs["n"] and set(numbers) <= set(key.inputs[name])
        for name, numbers in _other_rows(reading, key).items()
    )


def _other_rows(reading: Reading, key: Key) -> dict[str, list[float]]:
    """What `x` and `y` held when this was read, if that was not one number for each row."""
    changed = (reading or {}).get("changed", {})
    held = {name: changed[name].get("numbers", []) for name in changed.keys() & {"x", "y"}}
    return {name: numbers for name, numbers in held.items() if len(numbers) != key.inputs["n"]}


def _is_misshapen(reading: Reading, right: Any) -> bool:
    return len((reading or {}).get("numbers", ())) != np.size(right)
