"""Whether a run left later cells without what they need, and what to put right in another."""

from typing import Any

import numpy as np

from betahat.answers.capture import Reading
from betahat.answers.usable import is_usable
from betahat.course.script import Repairs, Script, Seen
from betahat.marking.marker import Marker
from betahat.questions.key import Key
from betahat.questions.question import Question


def lost(script: Script, key: Key, seen: Seen) -> list[Question]:
    """The questions that have no answer to build on."""
    return [
        question
        for question in key.assignment.automatic
        if not any(
            is_usable(question.kind, seen.readings[question.name, at], key.right[question.name])
            for at in script.attempts(question)
        )
    ]


def repairs_for(script: Script, key: Key, seen: Seen) -> Repairs | None:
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
    data_replaced = any(map(_data_has_other_rows, last.values()))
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


def _data_has_other_rows(reading: Reading) -> bool:
    changed = (reading or {}).get("changed", {})
    return any("numbers" not in changed[name] for name in changed.keys() & {"x", "y"})


def _is_misshapen(reading: Reading, right: Any) -> bool:
    return len((reading or {}).get("numbers", ())) != np.size(right)
