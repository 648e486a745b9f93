"""A plain nbgrader homework that uses pandas, SciPy and statsmodels, with a simulated class."""

import random

from nbformat.v4 import new_markdown_cell

from tests.grading.plain.plain_course import PlainCourse, answer, checks, locked, notebook, written

HOMEWORK = "homework"
# By answer cell: right answers, of which the first is the model answer, and then a wrong one.
_ANSWERS = {
    "means": (
        "x_bar, y_bar = data.speed.mean(), data.dist.mean()",
        "x_bar, y_bar = np.mean(data['speed']), np.mean(data['dist'])",
        "x_bar, y_bar = data.speed.median(), data.dist.median()",
    ),
    "line": (
        "line = stats.linregress(data.speed, data.dist)\nslope, intercept = line[:2]",
        "slope, intercept = np.polyfit(data.speed, data.dist, 1)",
        "slope, intercept = np.polyfit(data.dist, data.speed, 1)",
    ),
    "residuals": (
        "residuals = data.dist - (intercept + slope * data.speed)",
        "fitted = intercept + slope * data['speed']\nresiduals = data['dist'] - fitted",
        "residuals = data.dist - slope * data.speed",
    ),
    "model": (
        "model = sm.OLS(data.dist, sm.add_constant(data.speed)).fit()",
        "design = sm.add_constant(data[['speed']])\nmodel = sm.OLS(data['dist'], design).fit()",
        "model = sm.OLS(data.dist, data.speed).fit()",
    ),
    "p_value": (
        "p_value = 2 * stats.t.sf(abs(model.tvalues['speed']), len(data) - 2)",
        "p_value = model.pvalues['speed']",
        "p_value = stats.t.sf(abs(model.tvalues['speed']), len(data) - 2)",
    ),
}
_FIGURES = {
    "scatter": "plt.scatter(data.speed, data.dist)\nplt.xlabel('speed')\nplt.ylabel('dist');",
    "residual_plot": "plt.scatter(data.speed, residuals)\nplt.axhline(0)\nplt.ylabel('residual');",
}
_TABLES = {"scatter": "data.corr()", "residual_plot": "residuals.describe()"}


def _homework(figures):
    def question(name, prompt, visible, hidden):
        return [
            new_markdown_cell(prompt),
            answer(name, _ANSWERS[name][0]),
            checks(f"{name}_checks", 2, visible, hidden),
        ]

    views = _FIGURES if figures else _TABLES
    setup = [
        *(["import matplotlib.pyplot as plt"] if figures else []),
        "import numpy as np",
        "import pandas as pd",
        "import statsmodels.api as sm",
        "from scipy import stats",
        "data = pd.read_csv('braking.csv')",
    ]
    truth = "truth = stats.linregress(data.speed, data.dist)\n"
    return notebook(
        new_markdown_cell("# Braking distances\n\nFit a line to these simulated measurements."),
        locked("setup", "\n".join(setup)),
        answer("scatter", views["scatter"]),
        *question(
            "means",
            "Find both means.",
            "assert x_bar > 0",
            "assert np.allclose([x_bar, y_bar], data.mean())",
        ),
        *question(
            "line",
            "Find the slope and intercept.",
            "assert slope > 0",
            truth + "assert np.allclose([slope, intercept], truth[:2])",
        ),
        *question(
            "residuals",
            "Find the residuals.",
            "assert len(residuals) == len(data)",
            "assert abs(residuals.sum()) < 1e-6",
        ),
        answer("residual_plot", views["residual_plot"]),
        *question(
            "model",
            "Fit the model with statsmodels.",
            "assert model.nobs == len(data)",
            truth + "assert np.isclose(model.rsquared, truth.rvalue**2)",
        ),
        *question(
            "p_value",
            "Test whether the slope is zero.",
            "assert 0 <= p_value <= 1",
            truth + "assert np.isclose(p_value, truth.pvalue, atol=0)",
        ),
        new_markdown_cell("What does the slope mean?"),
        written("meaning", 2),
    )


def benchmark_course(root, students, *, figures=True):
    """A course with the 21-cell assignment HOMEWORK and so many distinct simulated submissions."""
    draw = random.Random(0)
    speeds = [draw.uniform(4, 25) for _ in range(50)]
    rows = "".join(f"{s:.1f},{20 + 3.9 * s + draw.gauss(0, 15):.1f}\n" for s in speeds)
    course = PlainCourse(root)
    course.generate(
        HOMEWORK, {HOMEWORK: _homework(figures)}, {"braking.csv": "speed,dist\n" + rows}
    )
    for number in range(1, students + 1):
        answers = {name: draw.choices(ways, (9, 9, 2))[0] for name, ways in _ANSWERS.items()}
        answers |= _FIGURES if figures else _TABLES
        # No two submissions are the same text, so none can borrow another's result.
        answers["means"] += f"\nattempt = {number}"
        answers["meaning"] = f"Simulated answer {number}: distance grows with speed."
        course.submit(HOMEWORK, f"s{number:04d}", answers)
    return course
