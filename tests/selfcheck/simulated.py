"""A simulated student who works each question from their own earlier answers."""

import numpy as np
from matplotlib.figure import Figure

from betahat import Drawing
from betahat.answers.capture import take_reading
from betahat.answers.figures import describe
from betahat.answers.kinds import Malformed

HABITS = ("rounds", "rounds_inputs", "slips", "errs", "malformed", "blank")


def work_sheet(key, rng, *, care):
    """A reading for each question. With probability `care`, an answer is simply worked right."""
    own, readings = dict(key.inputs), {}
    for question in key.assignment.automatic:
        habit = "careful" if rng.random() < care else rng.choice(HABITS)
        try:
            with np.errstate(all="ignore"):
                reading = _reading(question, _answer(question, own, habit, rng), habit, rng)
        except Exception:  # an earlier answer was of no use, and the cell failed
            reading = None
        readings[question.name] = reading
        if reading:
            try:
                value = question.kind.read(reading, key.right[question.name])
            except Malformed:
                continue
            if not question.kind.recipe().get("plot"):
                own[question.name] = question.kind.as_input(value)
    return readings


def _answer(question, own, habit, rng):
    if habit in ("blank", "malformed"):
        return None if habit == "blank" else ["many", [1.0, 2.0, 3.0], np.nan][rng.integers(3)]
    slips = [formula for mistake in question.mistakes for formula in mistake.formulas]
    formulas = slips if habit == "slips" and slips else question.formulas
    formula = formulas[rng.integers(len(formulas))]
    inputs = [own[name] for name in formula.parameters]
    if habit == "rounds_inputs":
        inputs = [_rounded(value) if isinstance(value, float) else value for value in inputs]
    result = formula.body(*inputs)
    if isinstance(result, float | np.ndarray) and habit == "rounds":
        return np.vectorize(_rounded)(result)[()]
    if isinstance(result, float | np.ndarray) and habit == "errs":
        return result * (1 + rng.choice([0.003, 0.02, 0.4]))
    return result


def _rounded(number):
    return np.float64(f"{number:.3g}")


def _reading(question, answer, habit, rng):
    if not question.kind.recipe().get("plot"):
        return take_reading(answer, question.kind.recipe())
    if not isinstance(answer, Drawing):
        return None
    axes = Figure().add_subplot()
    swapped = habit == "errs" and rng.random() < 0.5
    axes.scatter(*((answer.y, answer.x) if swapped else (answer.x, answer.y)))
    ends = np.array(axes.get_xlim())
    for intercept, slope in answer.lines:
        axes.plot(ends, intercept + slope * ends)
    if np.size(answer.histogram):
        axes.hist(answer.histogram)
    if habit != "errs" or swapped:
        axes.set(xlabel="along", ylabel="up")
    return {"type": "plot", "batches": [[describe(axes)]]}
