"""Plants one fault in a study, or none, and measures how plainly each fault shows."""

from collections.abc import Callable
from itertools import accumulate

import numpy as np

from .formulas import Array, LineFit
from .stories import Story
from .studies import draw_line, is_possible

# For each fault: its sign must be at least the first where it is planted, at most the second
# elsewhere. Nothing in between is issued, so that no diagnosis is a matter of opinion.
LIMITS = {
    "curve": (0.55, 0.03),
    "unequal variance": (3.2, 1.3),
    "dependence": (0.8, 0.12),
    "skew": (1.4, 0.3),
    "influential point": (1.5, 0.2),
}
DIAGNOSES = (*LIMITS, "none")
# In standard deviations: beyond these, the eye sees an outlier or a wave where there is none.
LARGEST_RESIDUAL = 3.0
LARGEST_RESIDUAL_IN_A_TAIL = 4.5
LARGEST_DRIFT = 0.5  # of the mean of 15 rows running
_RUN = np.ones(15) / 15


def cooks_distances(fit: LineFit) -> Array:
    leverage = 1 / len(fit.x) + (fit.x - fit.x_bar) ** 2 / fit.sxx
    return fit.residuals**2 / (2 * fit.s2_e) * leverage / (1 - leverage) ** 2


def draw_with_fault(story: Story, rng: np.random.Generator, n: int, fault: str) -> LineFit:
    """A study that plainly has this fault and plainly has no other."""
    while True:
        position, errors = _errors(rng, n, fault)
        if not _is_calm(fault, errors):  # most draws fail here, before the cost of a fit
            continue
        x, y = _planted(story, rng, position, errors, fault)
        fit = LineFit(story.x.measure(x), story.y.measure(y))
        if is_possible(fit.y, list(story.possible_ys)) and shows_only(fault, fit):
            return fit


def shows_only(fault: str, fit: LineFit) -> bool:
    if fault == "influential point":
        distances = cooks_distances(fit)
        if distances.max() < LIMITS[fault][0]:
            return False
        # The point distorts every plot, so it is the other points that must be in good order.
        others = distances < distances.max()
        return shows_only("none", LineFit(fit.x[others], fit.y[others]))
    z = fit.residuals / fit.residuals.std()
    signs: dict[str, Callable[[], float]] = {
        "unequal variance": lambda: _spread_ratio(fit.x, z, about_a_curve=fault == "curve"),
        "curve": lambda: 1 - np.var(_about_a_curve(fit.x, z)),
        "influential point": lambda: cooks_distances(fit).max(),
    }
    return _is_calm(fault, z) and all(_is_plain(fault, of, sign()) for of, sign in signs.items())


def _is_plain(fault: str, sign_of: str, size: float) -> bool:
    return size >= LIMITS[sign_of][0] if sign_of == fault else size <= LIMITS[sign_of][1]


def _is_calm(fault: str, z: Array) -> bool:
    """The conditions that standardised residuals can be held to without their x."""
    has_tail = fault in ("skew", "unequal variance")
    return bool(
        _is_plain(fault, "dependence", abs(float(z[1:] @ z[:-1])) / len(z))
        and _is_plain(fault, "skew", abs(float(z**2 @ z)) / len(z))
        and np.abs(z).max() <= (LARGEST_RESIDUAL_IN_A_TAIL if has_tail else LARGEST_RESIDUAL)
        and (fault == "dependence" or np.abs(np.convolve(z, _RUN)).max() <= LARGEST_DRIFT)
    )


def _about_a_curve(x: Array, z: Array) -> Array:
    powers = np.vander((x - x.mean()) / x.std(), 4)
    return z - powers @ np.linalg.solve(powers.T @ powers, powers.T @ z)


def _spread_ratio(x: Array, z: Array, about_a_curve: bool) -> float:
    """The widest third of the residual plot against the narrowest."""
    scatter = _about_a_curve(x, z) if about_a_curve else z
    spreads = [third.std() for third in np.array_split(scatter[np.argsort(x)], 3)]
    return float(max(spreads) / min(spreads))


def _errors(rng: np.random.Generator, n: int, fault: str) -> tuple[Array, Array]:
    """Where each x lies in its range, from 0 to 1, and its standardised error."""
    # One x in each of n equal strips leaves no gap in a plot to be mistaken for a pattern.
    position = (rng.permutation(n) + rng.random(n)) / n
    errors = rng.standard_normal(n)
    side = -1 if rng.random() < 0.5 else 1
    if fault == "curve":
        errors += side * rng.uniform(18, 24) * (position - 0.5) ** 2
    elif fault == "unequal variance":
        errors *= 0.56 + side * (position - 0.5)
    elif fault == "dependence":
        errors = np.array([*accumulate(errors.tolist(), lambda last, new: 0.92 * last + 0.4 * new)])
    elif fault == "skew":
        errors = side * np.log((rng.permutation(n) + rng.uniform(0.5, 1, n)) / n)  # exponential
    errors -= errors.sum() / n
    return position, errors / np.sqrt(errors @ errors / n)


def _planted(
    story: Story, rng: np.random.Generator, position: Array, errors: Array, fault: str
) -> tuple[Array, Array]:
    # Whatever the fault, the scatter has the same size, so that its size is no clue.
    line = draw_line(story, rng, r2=(0.75, 0.88))
    errors = errors * line["sigma"]
    low, high = story.x_range
    if fault == "influential point":
        row = int(rng.integers(len(errors)))
        position[row] = rng.uniform(1.5, 1.7)
        errors[row] = -line["beta1"] * (high - low) * rng.uniform(0.8, 1.1)
    x = low + position * (high - low)
    return x, line["beta0"] + line["beta1"] * x + errors
