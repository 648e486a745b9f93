"""What the self-check makes of one value.

It has no formulas and runs nothing again. Where the marker may accept a value as worked from the
student's own earlier or rounded ones, it says so, and does not call it wrong.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from betahat.answers.capture import Reading
from betahat.answers.kinds import Kind, Malformed, describe_reading, read_calls
from betahat.answers.matching import WRONG, Match, match
from betahat.selfcheck.student.dataflow import Origin
from betahat.selfcheck.student.sheet import Item, Slip, Values

# From best to worst: of several attempts at a question, the best counts.
Status = Literal[
    "right",
    "unchecked",
    "unsure",
    "follows",
    "typed",
    "stale",
    "slip",
    "wrong",
    "malformed",
    "failed",
    "unanswered",
]
FINE = ("right", "unchecked")
UNROUNDED = 1e-6  # as a fraction of the tolerance

_NOT_CHECKED = {
    "choice": "This is one of the options. Whether it is the right one is left to the marker.",
    "format": "Its value is left to the marker.",
}


@dataclass(frozen=True)
class Finding:
    status: Status
    message: str = ""
    slip: str | None = None
    rounded: bool = False  # what is worked from it may drift
    causes: tuple[str, ...] = ()  # the earlier answers to see to first
    origin: Origin = Origin(computed=True)  # noqa: RUF009 (frozen)

    def adding(self, sentence: str) -> "Finding":
        return replace(self, message=f"{self.message} {sentence}".strip())


Earlier = Mapping[str, Finding]


def judge(
    item: Item, values: Values | None, reading: Reading, origin: Origin, earlier: Earlier
) -> Finding:
    return replace(_judge(item, values, reading, origin, earlier), origin=origin)


def listed(names: Iterable[str]) -> str:
    *most, last = (f"`{name}`" for name in names)
    return f"{', '.join(most)} and {last}" if most else last


def look_earlier(used: Iterable[str], earlier: Earlier, opening: str = "") -> Finding | None:
    """If any of the answers that were used is not right, name those where the trouble starts."""
    wrong = _among(used, earlier, *set(get_args(Status)) - {*FINE, "unsure"})
    causes = [cause for name in wrong for cause in earlier[name].causes or [name]]
    if not (causes := _among(causes, earlier, *get_args(Status))):
        return None
    if causes == _among(causes, earlier, "stale"):
        message = f"Run the cell for {listed(causes)} again, then this one."
        return Finding("stale", message, causes=tuple(causes))
    advice = f"This builds on {listed(causes)}. Fix that first, then run this answer again."
    return Finding("follows", opening, causes=tuple(causes)).adding(advice)


def _judge(
    item: Item, values: Values | None, reading: Reading, origin: Origin, earlier: Earlier
) -> Finding:
    if reading is None:
        return Finding("unanswered", "Nothing is drawn yet." if item.is_plot else "No value yet.")
    if item.is_plot and item.scope != "value" and not _is_labelled(reading):
        return Finding("malformed", "Label both axes, so that a reader can tell what is drawn.")
    try:
        if item.kind is None or values is None:
            _require_form(item, values, reading)
            came = "a plot" if item.is_plot else _in_words(reading)
            return Finding("unchecked", f"Your answer is {came}. Only the marker can test it.")
        value = item.kind.read(reading, values.right)
    except Malformed as problem:
        return _malformed(item, values, problem, origin, earlier)
    if item.scope != "value":
        return Finding("unchecked", _NOT_CHECKED[item.scope])
    return _compare(item, item.kind, values, value, origin, earlier)


def _is_labelled(plot: dict[str, Any]) -> bool:
    panels = [panel for batch in plot["batches"] for panel in batch]
    return all(any(panel[axis].strip() for panel in panels) for axis in ("xlabel", "ylabel"))


def _in_words(reading: dict[str, Any]) -> str:
    if count := len(reading.get("numbers", ())):
        return "one number" if count == 1 else f"{count} numbers"
    return describe_reading(reading)


def _malformed(
    item: Item, values: Values | None, problem: Malformed, origin: Origin, earlier: Earlier
) -> Finding:
    if follows := look_earlier(origin.answers, earlier, str(problem)):
        return follows
    if values is not None and problem.value is not None:
        for index, shape in values.misshapen:
            if shape == problem.value.shape:
                slip = item.slips[index]
                return Finding("malformed", f"{problem} {slip.hint}", slip.name)
    return Finding("malformed", str(problem)).adding(_clue(origin))


def _compare(
    item: Item, kind: Kind, values: Values, value: Any, origin: Origin, earlier: Earlier
) -> Finding:
    found, slip = _match(item, kind, values, value)
    if found.outcome == "right":
        exact = kind.matches(found.value, values.right, item.tolerance, UNROUNDED)
        return Finding("right", rounded=not exact)
    if follows := look_earlier(origin.answers, earlier):
        return follows
    if own := _among([*item.rests_on, *origin.answers], earlier, "unchecked"):
        message = f"The form is fine. The marker will work it out from your own {listed(own)}."
        return Finding("unchecked", message)
    if not found.exact and (doubt := _rounding(origin, earlier)):
        return doubt.adding(f"If it stays: {slip.hint}" if slip else "")
    return _named(slip, earlier) if slip else _wrong(item, origin, earlier)


def _match(item: Item, kind: Kind, values: Values, value: Any) -> tuple[Match, Slip | None]:
    """The marker's match, and the mistake or flaw that it names."""
    rights, mistaken = [values.right, *values.also_right], [made for _, made in values.mistaken]
    found = match(kind, item.tolerance, value, rights, mistaken, values.columns)
    if found.outcome == "mistake":
        return found, item.slips[values.mistaken[found.index][0]]
    return found, Slip(found.flaw.name, found.flaw.hint, []) if found.flaw else None


def _named(slip: Slip, earlier: Earlier) -> Finding:
    firsts = [
        question
        for question, name in slip.repeats
        if earlier[question].slip == name
        or earlier[question].status in ("follows", "unsure", "unchecked", "stale")
    ]
    if not firsts:
        return Finding("slip", slip.hint, slip.name)
    once = f"If you made the same slip in {listed(firsts)}, it costs marks only once."
    return Finding("follows", f"{slip.hint} {once}", slip.name)


def _rounding(origin: Origin, earlier: Earlier) -> Finding | None:
    if unsure := _among(origin.answers, earlier, "unsure"):
        return Finding("unsure", f"This builds on {listed(unsure)}. Settle that first.")
    rounded = [name for name in earlier if name in origin.answers and earlier[name].rounded]
    if not (rounded or origin.rounded):
        return None
    cause = f"your rounded {listed(rounded)}" if rounded else "a rounded number"
    return Finding(
        "unsure",
        f"This is not the value for your data, but it is worked from {cause}. The marker accepts "
        "rounding to three figures or more. Take the rounding out and check again.",
    )


def _wrong(item: Item, origin: Origin, earlier: Earlier) -> Finding:
    finding = Finding("wrong", WRONG).adding(_clue(origin))
    for name in _among(earlier, earlier, "slip", "wrong", "malformed"):
        theirs = earlier[name].origin
        if shared := origin.suspects & theirs.suspects:
            message = f"This uses {listed(sorted(shared))}, as `{name}` does. Fix `{name}` first."
            return Finding("follows", message, causes=(name,))
    if slips := _among(item.rests_on, earlier, "slip", "wrong"):
        return finding.adding(f"If it repeats a slip from {listed(slips)}, that costs marks once.")
    return finding


def _clue(origin: Origin) -> str:
    if origin.changed_data:
        return f"It is worked from {listed(sorted(origin.changed_data))}, which your code changes."
    if origin.examples:
        return f"It uses {listed(sorted(origin.examples))} from a worked example."
    return ""


def _among(names: Iterable[str], earlier: Earlier, *statuses: Status) -> list[str]:
    wanted = set(names)
    return [name for name in earlier if name in wanted and earlier[name].status in statuses]


def _require_form(item: Item, values: Values | None, reading: dict[str, Any]) -> None:
    """As much as is known of the form of a kind that the instructor wrote."""
    if "probes" in item.recipe:
        for call in read_calls(reading):
            if "error" in call:
                raise Malformed(f"Your function raised `{call['error']}`.")
    elif "fields" in item.recipe and not any(reading["fields"].values()):
        wanted = listed(item.recipe["fields"])
        raise Malformed(f"This should have {wanted}, but it is a `{reading['type']}`.")
    elif values and np.size(values.right) > 1 and len(reading.get("numbers", ())) < 2:
        raise Malformed(f"This should be several numbers, but it is {describe_reading(reading)}.")
