"""For the class report: the class as one big simulation of the sampling distribution."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from betahat import Dataset

from .formulas import LineFit


def slope_errors(axes: Any, datasets: Sequence[Dataset]) -> str:
    errors = []
    for dataset in datasets:
        inputs = dataset.inputs()
        fit = LineFit(inputs["x"], inputs["y"])
        errors.append((fit.slope - inputs["beta1"]) / (inputs["sigma"] / np.sqrt(fit.sxx)))
    z = np.linspace(-4, 4, 201)
    bins = np.linspace(-4, 4, 17 if len(errors) < 200 else 33)
    axes.hist(errors, bins, density=True, color="#9ecae1", edgecolor="white", label="This class")
    axes.plot(z, np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), color="#08306b", label="Theory: N(0, 1)")
    axes.set_title("How far each student's slope fell from their true slope")
    axes.set_xlabel(r"$(\hat\beta_1 - \beta_1)\ /\ (\sigma / \sqrt{S_{xx}})$")
    axes.set_ylabel("Density")
    axes.legend(frameon=False)
    within = np.mean(np.abs(errors) <= 1.96)
    return (
        f"Each of {len(errors)} students had their own sample. The least-squares slope of each is "
        f"shown as a distance from the true slope, in standard deviations: {within:.0%} lie within "
        "1.96, where theory says 95%. Screening the data sets trims the tails a little."
    )
