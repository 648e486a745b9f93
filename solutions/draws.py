"""Kinds of answer for random draws, which have no one right value but a right distribution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from betahat import Drawing, Flaw, Kind, Malformed, Number, Plot, Tolerance, read_array, read_calls

from .common.formulas import Array, LineFit

# Each test below has an exact null distribution, so it fails right draws with just this chance.
# Four answers with at most six tests each fail a right sheet less than 5 times in a million.
FALSE_ALARM = 2e-7

NO_ERRORS = Flaw(
    "no_errors",
    "Nothing here is random: every value is exactly its true mean. Add a random error to each "
    "response.",
    0,
    specific=True,
)
ONE_ERROR = Flaw(
    "one_error_for_all",
    "Every point has the same error, so the line has only been moved up or down. Draw as many "
    "errors as there are values of x, with `size`.",
    0,
    specific=True,
)
ONE_SAMPLE = Flaw(
    "same_sample_every_time",
    "Every repeat gave the same result. Draw new errors each time, and set any seed once, outside "
    "both the loop and the function that it calls.",
    0,
    specific=True,
)
COPIED = Flaw(
    "copy_of_the_data",
    "These are the responses that you were given. Draw a new sample from the model.",
    0,
    specific=True,
)
OFF_CENTRE = Flaw(
    "off_centre",
    "Your values are not centred where the model says. Start from the true line, and give the "
    "errors a mean of zero.",
    0,
)
WRONG_SPREAD = Flaw(
    "wrong_spread",
    "Your values scatter more, or less, than the model says. The errors should be normal with "
    "standard deviation σ; `uniform`, `rand` and `random` do not draw those.",
    0,
)
NOT_NORMAL = Flaw(
    "not_independent_and_normal",
    "The centre and the spread are right, but these are not independent normal draws. Use a "
    "normal generator, and leave the values in the order in which they were drawn.",
    0,
)


@cache
def _fixed_errors(size: int) -> Array:
    return np.random.default_rng(1809).standard_normal(size)


@dataclass(frozen=True, eq=False)
class Normal:
    """Independent normal values with these means and one standard deviation."""

    means: Array
    sd: float
    x: Array | None = None  # where the means lie on a line; None for repeats of one experiment
    unlike: Array | None = None  # known values, which the errors must not lean towards

    @cached_property
    def example(self) -> Array:
        """Stands in for the student's draws wherever later formulas need a right value."""
        return self.means + self.sd * _fixed_errors(self.means.size)

    def __array__(self, *_: Any, **__: Any) -> Array:
        return self.example

    def tolist(self) -> Any:
        """What later cells are given if the cell that should have drawn these has failed."""
        return self.example.tolist()

    def covers(self, values: Any) -> bool:
        """Repeats may be more or fewer than were asked for, down to half as many."""
        if np.ndim(values) != 1 or not np.isfinite(values).all():
            return False
        wanted = self.means.size
        return len(values) >= wanted / 2 if self.x is None else len(values) == wanted

    def p_values(self, values: Array) -> list[tuple[Flaw, float]]:
        """Two-sided tests. Each is uniform on (0, 1) if the values do come from here."""
        from scipy.special import chdtr, erf, ndtr  # slow to import

        z = (values - np.resize(self.means, len(values))) / self.sd
        directions = [np.ones(len(z))]
        if self.x is not None:
            directions.append(self.x - self.x.mean())
        if self.unlike is not None:
            directions.append(self.unlike - self.means)
        steps = (z[1::2] - z[:-1:2]) / np.sqrt(2)  # pairs that do not overlap are independent
        spread = (WRONG_SPREAD, chdtr(len(z) - 1, len(z) * z.var()))
        centres = [(OFF_CENTRE, ndtr(z @ way / np.linalg.norm(way))) for way in directions]
        shapes = [
            (NOT_NORMAL, chdtr(len(steps), steps @ steps)),
            (NOT_NORMAL, erf(np.abs(z).max() / np.sqrt(2)) ** len(z)),
        ]
        # Far too much scatter throws the centre off as well, and is then the flaw to name.
        tests = [*centres, spread] if steps.std() < 1.5 else [spread, *centres]
        return [(flaw, 2 * min(below, 1 - below)) for flaw, below in tests + shapes]

    def objection(self, values: Array) -> Flaw | None:
        deviations = values - np.resize(self.means, len(values))
        if np.ptp(deviations) < 1e-6 * self.sd:
            if abs(deviations[0]) < 1e-6 * self.sd:
                return NO_ERRORS
            return ONE_SAMPLE if self.x is None else ONE_ERROR
        if self.unlike is not None and np.array_equal(values, self.unlike):
            return COPIED
        if isinstance(values, Repeated):
            return ONE_SAMPLE
        return next((flaw for flaw, p in self.p_values(values) if not p >= FALSE_ALARM), None)


@dataclass(frozen=True)
class Draws(Kind):
    """The formula returns a Normal. Later formulas receive the student's own values."""

    def recipe(self) -> dict[str, Any]:
        return {"sample": True}

    def read(self, reading: dict[str, Any], right: Any) -> Any:
        came, wanted = len(reading.get("numbers", ())), right.means.size
        size = came if right.covers(np.zeros(came)) else wanted
        return read_array(reading, size, f"{wanted} numbers")

    def expect(self, result: Any) -> Any:
        return result

    def matches(self, value: Any, expected: Any, tolerance: Tolerance, slack: float = 1) -> bool:
        return bool(expected.covers(value) and expected.objection(value) is None)

    def resembles(self, one: Any, other: Any, tolerance: Tolerance, slack: float = 1) -> bool:
        # Under one distribution the examples are equal, and under two they differ.
        one, other = np.asarray(one), np.asarray(other)
        return one.shape == other.shape and bool((abs(one - other) <= 1e-9 * abs(other)).all())

    def alike(self, one: Any, other: Any, tolerance: Tolerance) -> bool:
        return np.array_equal(one, other)

    def flaw(self, value: Any, expected: Any, tolerance: Tolerance) -> Flaw | None:
        return expected.objection(value) if expected.covers(value) else None

    def as_input(self, value: Any) -> Any:
        return np.asarray(value)

    def degenerate(self, value: Any, right: Any) -> bool:
        if np.ndim(value) != 1 or len(value) < 3 or not np.isfinite(value).all():
            return True
        if right.x is not None and not right.covers(value):
            return True
        scatter = np.std(value) if right.x is None else LineFit(right.x, value).s_e
        return bool(scatter < 1e-6 * right.sd)

    def show(self, value: Any) -> Any:
        return None

    def statement(self, tolerance: Tolerance) -> str:
        return "an array or list of random draws, marked by their distribution"


class Repeated(np.ndarray[Any, Any]):
    """Draws that came out the same when they were asked for again."""


@dataclass(frozen=True)
class Simulator(Draws):
    """A function that is called twice, on `arguments`. The formula's function returns a Normal."""

    arguments: Sequence[Any]

    def recipe(self) -> dict[str, Any]:
        return {"probes": [[np.asarray(argument).tolist() for argument in self.arguments]] * 2}

    def read(self, reading: dict[str, Any], right: Any) -> Any:
        call, again = read_calls(reading)
        tried = f"Your function was tried on {right.means.size} values of x and another line."
        if "error" in call:
            raise Malformed(
                f"{tried} It raised `{call['error']}`. Does it take the arguments in the question, "
                "and count the errors from the x that it is given?"
            )
        try:
            return super().read(call, right).view(Repeated if call == again else np.ndarray)
        except Malformed as problem:
            raise Malformed(f"{tried} Look at what it returned. {problem}") from None

    def expect(self, result: Any) -> Any:
        return result(*self.arguments)

    def statement(self, tolerance: Tolerance) -> str:
        return "a function, marked by the distribution of what it returns"


@dataclass(frozen=True)
class NumberFromDraws(Number):
    """A number computed from the student's own draws, which the self-check cannot know."""

    def recipe(self) -> dict[str, Any]:
        return {"random": True}

    def matches(self, value: Any, expected: Any, tolerance: Tolerance, slack: float = 1) -> bool:
        if not tolerance.accepts(value, expected, slack):
            return False
        # Another sample's value often agrees to three figures by luck. Its further digits do not.
        roundings = [float(f"{expected:.{figures}g}") for figures in range(tolerance.figures, 7)]
        return bool(np.isclose(value, roundings, rtol=1e-5, atol=0).any())

    def resembles(self, one: Any, other: Any, tolerance: Tolerance, slack: float = 1) -> bool:
        return tolerance.accepts(one, other, slack)

    def alike(self, one: Any, other: Any, tolerance: Tolerance) -> bool:
        return np.array_equal(one, other)  # with a seed, honest values may move very little

    def show(self, value: Any) -> Any:
        return None  # the key's value belongs to draws that the student never made

    def statement(self, tolerance: Tolerance) -> str:
        return f"{super().statement(tolerance)} for your own draws"


@dataclass(frozen=True)
class PlotOfDraws(Plot):
    """A plot of the student's own draws, which the self-check cannot know."""


@dataclass(frozen=True)
class SampleDrawing(Drawing):
    """Its `lines` are the true line, then the fitted one."""

    model: Normal | None = None


@dataclass(frozen=True)
class SamplePlot(PlotOfDraws):
    """The plot holds its own sample, so any sample from the model can be marked from it."""

    def expect(self, result: Any) -> Any:
        return SampleDrawing(**vars(super().expect(result)), model=getattr(result, "model", None))

    def matches(self, value: Any, expected: Any, tolerance: Tolerance, slack: float = 1) -> bool:
        shows = super().matches
        return any(shows(value, each, tolerance, slack) for each in _right_plots(value, expected))

    def flaw(self, value: Any, expected: Any, tolerance: Tolerance) -> Flaw | None:
        for drawing in _right_plots(value, expected):
            if flaw := super().flaw(value, drawing, tolerance):
                return flaw
        return None


def _right_plots(panels: Any, expected: SampleDrawing) -> Iterator[Drawing]:
    yield expected
    if expected.model is None:
        return
    for points in (np.array(group) for panel in panels for group in panel["points"]):
        x, y = points.T
        if np.array_equal(x, expected.x) and expected.model.objection(y) is None:
            fit = LineFit(x, y)
            yield replace(expected, y=y, lines=[expected.lines[0], (fit.intercept, fit.slope)])
