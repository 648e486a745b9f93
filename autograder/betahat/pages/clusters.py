"""Finds where numbers on a line crowd together more than their surroundings explain."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainc

Floats = NDArray[np.float64]

FEWEST = 3
FALSE_ALARM = 1e-3
WIDEST_FLANK = 0.5
FLANK_SIZES = 5


def densest(points: Floats, reach: float, targets: Floats | None = None) -> float | None:
    """The centre of the fullest window, ± `reach`, that is too full to be chance.

    Windows are tried at the `targets`, or without any at every point.
    """
    points = np.sort(points)
    centres = points if targets is None else targets

    def count(low: Floats, high: Floats) -> NDArray[np.intp]:
        return np.searchsorted(points, high, "right") - np.searchsorted(points, low)

    low, high = centres - reach, centres + reach
    inside = count(low, high)
    # The busiest flank on either side sets the background, so an edge or a hump is no cluster.
    # Near flanks follow a steep background; far ones measure a thin one.
    background = np.full(len(centres), 2 * reach / WIDEST_FLANK)
    for span in np.geomspace(4 * reach, WIDEST_FLANK, FLANK_SIZES):
        busier = np.maximum(count(low - span, low), count(high, high + span))
        background = np.maximum(background, (busier + np.sqrt(busier)) * 2 * reach / span)
    # A window centred on a point gets that point for nothing.
    evidence = inside - 1 if targets is None else inside
    chance = gammainc(np.maximum(evidence, 1), background)  # P(Poisson count ≥ evidence)
    found = (inside >= FEWEST) & (chance * len(centres) < FALSE_ALARM)
    if not found.any():
        return None
    best = centres[np.argmax(np.where(found, inside, 0))]
    if targets is not None:
        return float(best)
    return float(np.median(points[np.abs(points - best) <= reach]))
