"""The self-check's verdicts. It has no formulas, so where the grader could accept an answer as
worked from the student's own earlier ones, it says so instead of "wrong"."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from betahat.answers.capture import Reading
from betahat.answers.kinds import Kind, Malformed, Vector, describe_reading, read_calls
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
    "unanswered",
]

# As multiples of the tolerance.
UNROUNDED = 1e-6
EXACTLY = 1e-3
NEARLY = 2.0

_NOT_CHECKED = {
    "choice": "This is one of the options. Whether it is the right one is left to the marker.",
    "format": "Its value is left to the marker.",
    "written": "Your instructor reads and marks this answer.",
    "withdrawn": "This question was withdrawn and does not count.",
}


@dataclass(frozen=True)
class Finding:
    status: Status
    message: str = ""
    slip: str | None = None
    rounded: bool = False  # right, but what is worked from it may drift
    typed: bool = False
    dead_end: bool = False  # NaN, zero or unreadable: the grader follows nothing through from it


def judge(
    item: Item, values: Values | None, reading: Reading, earlier: Mapping[str, Finding]
) -> Finding:
    if item.scope in ("written", "withdrawn"):
        return Finding("unchecked", _NOT_CHECKED[item.scope])
    if reading is None:
        return Finding("unanswered", "Nothing is drawn yet." if item.is_plot else "No value yet.")
    try:
        if item.kind is None or values is None:
            _require_recipe(item, reading)
            came = "a plot" if item.is_plot else _in_words(reading)
            return Finding("unchecked", f"Your answer is {came}. Only the marker can test it.")
        value = item.kind.read(reading, values.right)
    except Malformed as problem:
        finding = _malformed(item, values, problem, earlier)
        return replace(finding, dead_end=_is_dead_end(item, values, problem.value))
    if item.scope != "value":
        return Finding("unchecked", _NOT_CHECKED[item.scope])
    finding = _compare(item, item.kind, values, value, earlier)
    dead_end = finding.status != "right" and _is_dead_end(item, values, value)
    return replace(finding, dead_end=dead_end)


def _in_words(reading: dict[str, Any]) -> str:
    if count := len(reading.get("numbers", ())):
        return "one number" if count == 1 else f"{count} numbers"
    return describe_reading(reading)


def _is_dead_end(item: Item, values: Values | None, value: Any) -> bool:
    if value is None or values is None or item.kind is None:
        return True
    return item.kind.degenerate(value, values.right)


def listed(names: Iterable[str]) -> str:
    *most, last = (f"`{name}`" for name in names)
    return f"{', '.join(most)} and {last}" if most else last


def _malformed(
    item: Item, values: Values | None, problem: Malformed, earlier: Mapping[str, Finding]
) -> Finding:
    if values is not None and problem.value is not None:
        if wrong := _at_fault(item, earlier):
            return Finding("follows", f"{problem} {_look_first_at(wrong, item, earlier)}")
        for index, shape in values.misshapen:
            if shape == problem.value.shape:
                slip = item.slips[index]
                return Finding("malformed", f"{problem} {slip.hint}", slip.name)
    return Finding("malformed", str(problem))


def _compare(
    item: Item, kind: Kind, values: Values, value: Any, earlier: Mapping[str, Finding]
) -> Finding:
    def fits(expected: Any, slack: float = 1.0) -> bool:
        return kind.matches(value, expected, item.tolerance, slack)

    def slip_within(slack: float) -> Slip | None:
        return next((item.slips[i] for i, made in values.mistaken if fits(made, slack)), None)

    rights = [values.right, *values.also_right]
    if any(map(fits, rights)):
        return Finding("right", rounded=not fits(values.right, UNROUNDED))
    if wrong := _at_fault(item, earlier):
        return Finding("follows", _look_first_at(wrong, item, earlier))
    if own := _among(item, earlier, "unchecked"):
        message = f"The form is fine. The marker will work it out from your own {listed(own)}."
        return Finding("unchecked", message)

    exact_slip = slip_within(EXACTLY)
    slip = exact_slip or slip_within(1.0)
    if slip and (firsts := _made_before(slip, earlier)):
        once = f"If you made the same slip in {listed(firsts)}, it costs marks only once."
        return Finding("follows", f"{slip.hint} {once}", slip.name)
    flaw = next(filter(None, (kind.flaw(value, right, item.tolerance) for right in rights)), None)
    if flaw and not slip:
        return Finding("slip", flaw.hint, flaw.name)
    rounded = [name for name in item.rests_on if earlier[name].rounded]
    rounded = rounded or _among(item, earlier, "unsure")
    if rounded and not exact_slip:
        message = (
            f"This is not the value for your data, but it may be worked from your rounded "
            f"{listed(rounded)}, which the marker accepts. Take out the rounding and check again."
        )
        return Finding("unsure", f"{message} If it stays: {slip.hint}" if slip else message)
    if slip:
        return Finding("slip", slip.hint, slip.name)
    if (
        isinstance(kind, Vector)
        and np.ndim(value) == 1
        and kind.matches(np.sort(value), np.sort(values.right), item.tolerance)
    ):
        message = "These are the right values in another order. Keep the order of the data."
        return Finding("unsure", message)
    if item.rests_on and any(fits(near, NEARLY) for near in (*rights, *values.rounded)):
        message = (
            "This looks like the effect of rounding on the way, which the marker may accept. "
            "Work from unrounded values and check again."
        )
        return Finding("unsure", message)
    return Finding("wrong", item.wrong_hint)


def _among(item: Item, earlier: Mapping[str, Finding], *statuses: Status) -> list[str]:
    return [name for name in item.rests_on if earlier[name].status in statuses]


def _at_fault(item: Item, earlier: Mapping[str, Finding]) -> list[str]:
    sources = _among(item, earlier, "stale", "slip", "wrong", "malformed")
    return sources or _among(item, earlier, "follows")


def _made_before(slip: Slip, earlier: Mapping[str, Finding]) -> list[str]:
    """The questions in which the grader may find the same slip."""
    return [
        question
        for question, name in slip.repeats
        if earlier[question].slip == name
        or earlier[question].status in ("follows", "unsure", "unchecked", "stale")
    ]


def _look_first_at(names: list[str], item: Item, earlier: Mapping[str, Finding]) -> str:
    advice = f"This may build on {listed(names)}. Fix that first, then run this answer again."
    if dead_ends := [name for name in item.rests_on if earlier[name].dead_end]:
        return (
            f"{advice} The marker may be unable to follow your method from {listed(dead_ends)}, "
            "so these marks are at risk too."
        )
    if not item.follows_through:
        return advice
    return f"{advice} If your method here is right, the earlier slip is not counted twice."


def _require_recipe(item: Item, reading: dict[str, Any]) -> None:
    if "probes" in item.recipe:
        for call in read_calls(reading):
            if "error" in call:
                raise Malformed(f"Your function raised `{call['error']}`.")
    elif "fields" in item.recipe and not any(reading["fields"].values()):
        wanted = listed(item.recipe["fields"])
        raise Malformed(f"This should have {wanted}, but it is a `{reading['type']}`.")
