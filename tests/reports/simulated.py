"""Simulated results and autograded notebooks for the pages' tests."""

import base64
import io
import re
from datetime import UTC, datetime
from functools import cache
from html import unescape

import numpy as np
from matplotlib.figure import Figure

from betahat.results import QuestionResult, StudentResult

HINT = "You estimated two parameters. How many degrees of freedom are left in `len(x)` points?"


def cell(source, kind="code", outputs=(), **nbgrader):
    made = {"cell_type": kind, "source": source, "metadata": {}}
    if nbgrader:
        made["metadata"]["nbgrader"] = nbgrader
    return made | ({"outputs": list(outputs)} if kind == "code" else {})


def shown(kind, content):
    return {"output_type": "display_data", "data": {kind: content}, "metadata": {}}


def printed(text):
    return {"output_type": "stream", "name": "stdout", "text": text}


def raised(*traceback):
    return {"output_type": "error", "ename": "Error", "evalue": "", "traceback": list(traceback)}


def question(name="slope", verdict="correct", score=2.0, max_score=2.0, **fields):
    return QuestionResult(name=name, verdict=verdict, score=score, max_score=max_score, **fields)


def student(*questions, id="s01", status="graded", **fields):
    total = sum(each.max_score for each in questions)
    return StudentResult(id=id, status=status, max_score=total, questions=list(questions), **fields)


@cache
def png():
    figure = Figure(figsize=(5.5, 3.4), layout="constrained")
    x = np.linspace(4, 25, 25)
    axes = figure.subplots()
    axes.scatter(x, 4 * x + np.random.default_rng(1).normal(0, 12, 25))
    axes.set(xlabel="Speed (mph)", ylabel="Stopping distance (ft)")
    figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()


def homework():
    """A result and its notebooks, with most verdicts and kinds of output."""
    plot = shown("image/png", base64.b64encode(png()).decode())
    error = raised("\x1b[31mNameError\x1b[39m: name 'sst' is not defined")
    residuals = [round(float(e), 4) for e in np.random.default_rng(2).normal(0, 12, 25)]
    rows = [
        (
            "a scatter plot",
            "Plot $y$ against $x$ and label both axes.",
            cell('plt.scatter(x, y)\nplt.xlabel("Speed (mph)")  # with units', outputs=[plot]),
            question("scatter_plot", score=1, max_score=1),
        ),
        (
            r"the mean $\bar x$",
            r"Compute $\bar x = \frac1n \sum_{i=1}^n x_i$.",
            cell("x_bar = x.mean()\nprint(x_bar)", outputs=[printed("15.4\n")]),
            question("x_bar", score=1, max_score=1, value=15.4, expected=15.4),
        ),
        (
            "the slope",
            "Compute the slope by hand and store it in `beta1_hat`.\n\n"
            r"$$\hat\beta_1 = \frac{S_{xy}}{S_{xx}} = "
            r"\frac{\sum (x_i - \bar{x})(y_i - \bar{y})}{\sum (x_i - \bar{x})^2}$$",
            cell("beta1_hat = np.cov(x, y)[0, 1] / np.var(x)"),
            question(
                "beta1_hat",
                "wrong",
                0,
                value=4.0126620,
                expected=3.9324088,
                message="`beta1_hat` is not the least-squares slope of your data.",
            ),
        ),
        (
            "the residuals",
            r"Compute $e_i = y_i - \hat y_i$.",
            cell("residuals = y - y_hat"),
            question("residuals", "follow_through", value=residuals, follows=["beta1_hat"]),
        ),
        (
            "the residual standard error",
            r"Compute $s_e = \sqrt{\mathrm{SSE}/(n-2)}$, which estimates $\sigma$.",
            cell("s_e = np.sqrt(sse / (len(x) - 1))"),
            question("s_e", "mistake", 1, value=15.2218, message=HINT, comment="Very *close*."),
        ),
        (
            "$R^2$",
            "What share of the variation does the line explain?",
            cell("r2 = 1 - sse / sst", outputs=[error]),
            question("r2", "unanswered", 0, message="Your cell stopped with a `NameError`."),
        ),
        (
            "what the slope means",
            "Say in a sentence what your slope means.",
            cell(r"Each extra mph adds about $\hat\beta_1 = 4$ feet, **on average**.", "markdown"),
            question("meaning", "manual", None, 3),
        ),
    ]
    cells = []
    for number, (title, prompt, answer, result) in enumerate(rows, 1):
        text = f"### Question {number}: {title}\n\n{prompt}\n\n*2 points. Three figures will do.*"
        cells += [cell(text, "markdown", grade_id=f"{result.name}_prompt", locked=True), answer]
        result.notebook, result.cells = "hw", [len(cells) - 1]
    result = student(
        *(row[-1] for row in rows),
        name="Simulated Student 1",
        notes=["The cell for `x_bar` was there twice. The last copy was marked."],
        flags=["Typed numbers fit the data of s07."],
        submitted_at=datetime(2026, 10, 5, 14, 3, tzinfo=UTC),
        seconds_late=26 * 3600,
        late_penalty=0.5,
    )
    return result, {"hw": {"cells": cells}}


STORIES = ["braking distance", "house prices", "crop yield", "battery life"]
EASE = {"x_bar": 5, "Sxx": 2.5, "beta1_hat": 1.4, "beta0_hat": 2, "sse": 2, "s_e": 0.3, "r2": 1}


def simulated_class(size, seed=0, hard_story=None):
    """Abler students slip less. `s_e` has a named mistake, and `r2` is often a percentage."""
    random = np.random.default_rng(seed)
    results = []
    for seat in range(size):
        story = STORIES[seat % len(STORIES)]
        who = {"id": f"s{seat:04}", "name": f"Simulated Student {seat}", "story": story}
        if seat % 29 == 11:
            results.append(student(status="missing", **who))
        elif seat % 97 == 17:
            results.append(student(status="needs_attention", notes=["`hw.ipynb` is empty."], **who))
        else:
            ability = random.normal() - (story == hard_story)
            answers = [_attempt(name, ease + ability, random) for name, ease in EASE.items()]
            essay = question("meaning", "manual", 2 if seat % 3 == 0 else None, 3)
            flags = ["Typed numbers for `sse` fit the data of s0003."] * (seat % 150 == 5)
            results.append(student(*answers, essay, flags=flags, **who))
    return results


def _attempt(name, log_odds, random):
    right = float(random.lognormal(1, 1))
    if random.logistic() < log_odds:
        return question(name, value=right, expected=right)
    usual = random.random() < 0.7
    if usual and name == "s_e":
        return question(name, "mistake", 1, mistake="divides_by_n_minus_1", message=HINT)
    if random.random() < 0.2:
        return question(name, "unanswered", 0, expected=right)
    factor = 100 if usual and name == "r2" else float(random.lognormal(0, 1))
    return question(name, "wrong", 0, value=right * factor, expected=right)


def words(html):
    """What a reader sees of a page, on one line."""
    body = re.sub(r"</?(?:span|code|a|em|strong|bdi)\b[^>]*>", "", html.partition("<body>")[2])
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())
