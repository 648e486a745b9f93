"""Plots drawn as students draw them, marked by what they show."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from betahat import Assignment, Dataset, Drawing, Plot
from betahat.questions.key import Key
from solutions import least_squares
from tests.answers.cells import LABELS, outcomes

RNG = np.random.default_rng(5)
X = RNG.uniform(2, 20, 60).round(1)
Y = (40 + 2.1 * X + RNG.normal(0, 6, 60)).round()
SLOPE, INTERCEPT = np.polyfit(X, Y, 1)
FITTED = INTERCEPT + SLOPE * X
DATA = pd.DataFrame({"hours": X, "mark": Y})


def outcome(assignment, name, *cells):
    key = Key(assignment, Dataset(DATA, given={"x_new": 9.0}))
    names = {"a": INTERCEPT, "b": SLOPE, "fitted": FITTED, "e": Y - FITTED}
    return outcomes(key, [(name, cell) for cell in cells], **names)[name]


def against(drawing, *cells):
    assignment = Assignment("A plot")

    @assignment.question(points=2, kind=Plot())
    def picture():
        return drawing

    return outcome(assignment, "picture", *cells)


POINTS = Drawing(X, Y)
LINE = Drawing(X, Y, lines=[(INTERCEPT, SLOPE)])
HISTOGRAM = Drawing(histogram=Y - FITTED)
SEQUENCE = Drawing(np.arange(60), Y - FITTED, joined=True)


@pytest.mark.parametrize(
    "code",
    [
        "plt.scatter(x, y)" + LABELS,
        "plt.scatter(x, y)" + LABELS + "; plt.show()",
        "plt.scatter(x, y)" + LABELS + "; plt.close()",
        "plt.scatter(x, y)" + LABELS + "; plt.clf()",
        "plt.scatter(x, y)" + LABELS + "; plt.cla()",
        "plt.scatter(x, y)" + LABELS + "; plt.clf(); plt.hist(y)",
        "plt.plot(x, y, 'ro')" + LABELS,
        "plt.plot(x, y, marker='x', linestyle='')" + LABELS,
        "plt.plot(x, y, marker='.', linewidth=0)" + LABELS,
        "plt.errorbar(x, y, yerr=2, fmt='o')" + LABELS,
        "plt.scatter(x[:, None], y[:, None], c=y); plt.colorbar()" + LABELS,
        "plt.scatter(x, y); plt.yscale('log')" + LABELS,
        "plt.scatter(x[x < 9], y[x < 9]); plt.scatter(x[x >= 9], y[x >= 9])" + LABELS,
        "[plt.plot(p, q, marker='o') for p, q in zip(x, y)]" + LABELS,
        "f, ax = plt.subplots(); ax.scatter(x, y); ax.set(xlabel='h', ylabel='m')",
        "f, (l, r) = plt.subplots(1, 2); l.hist(x); r.scatter(x, y); r.set(xlabel='h', ylabel='m')",
        "f, (l, r) = plt.subplots(1, 2, sharey=True); l.set_ylabel('m'); r.scatter(x, y)\n"
        "r.set_xlabel('h')",
        "f, ax = plt.subplots(); ax.scatter(x, y); f.supxlabel('h'); f.supylabel('m')",
        "data.plot.scatter('hours', 'mark')",
        "data.plot(x='hours', y='mark', style='o', ylabel='mark')",
        "sns.scatterplot(data=data, x='hours', y='mark', hue=x > 9)",
        "sns.relplot(data=data, x='hours', y='mark')",
        "sns.jointplot(data=data, x='hours', y='mark')",
        "sns.regplot(data=data, x='hours', y='mark', n_boot=5)",
        "import seaborn.objects as so; so.Plot(data, x='hours', y='mark').add(so.Dot()).plot()",
    ],
)
def test_a_scatter_plot_is_right_however_it_is_made(code):
    assert against(POINTS, code) == "correct"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("plt.scatter(y, x)" + LABELS, "swapped_axes"),
        ("sns.scatterplot(data=data, x='mark', y='hours')", "swapped_axes"),
        ("plt.scatter(x, y)", "unlabelled_axes"),
        ("plt.scatter(x, y); plt.xlabel('h'); plt.ylabel(' ')", "unlabelled_axes"),
        ("plt.scatter(x, y); plt.show()" + LABELS, "unlabelled_axes"),
        ("plt.plot(x, y)" + LABELS, "joined_points"),
        ("plt.plot(x, y, 'o-')" + LABELS, "joined_points"),
        ("plt.scatter(np.sort(x), np.sort(y))" + LABELS, "wrong"),
        ("plt.scatter(x[x < x.max()], y[x < x.max()])" + LABELS, "wrong"),
        ("plt.scatter(x, fitted)" + LABELS, "wrong"),
        ("plt.plot(y, 'o')" + LABELS, "wrong"),
        ("plt.scatter(x, y, visible=False); plt.axhline(0)" + LABELS, "wrong"),
        ("plt.figure()" + LABELS, "malformed"),
        ("plt.scatter([np.nan], [1])" + LABELS, "malformed"),
        ("pass", "unanswered"),
    ],
)
def test_a_faulty_scatter_plot(code, expected):
    assert against(POINTS, code) == expected


def test_a_plot_split_over_two_cells_counts_as_one():
    assert against(LINE, "plt.scatter(x, y)", "plt.plot(x, fitted)" + LABELS) == "correct"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("plt.plot(x, fitted)", "correct"),
        ("plt.plot(x, fitted, 'r.-')", "correct"),
        ("plt.plot([0, 25], [a, a + 25 * b])", "correct"),
        ("plt.plot(x, round(a, 1) + round(b, 2) * x)", "correct"),
        ("plt.axline((0, a), slope=b)", "correct"),
        ("plt.axline((0, a), (1, a + b))", "correct"),
        ("sns.lineplot(x=x, y=fitted, errorbar=None)", "correct"),
        ("sns.regplot(x=x, y=y, ci=None, scatter=False)", "correct"),
        ("pd.Series(fitted, x).plot()", "correct"),
        ("pass", "missing_line"),
        ("plt.plot(x, b + a * x)", "missing_line"),
        ("plt.plot(x, fitted + 1)", "missing_line"),
        ("plt.axline((0, a), slope=1.05 * b)", "missing_line"),
        ("plt.axhline(y.mean())", "missing_line"),
        ("plt.vlines(x, y, fitted)", "missing_line"),
        ("plt.plot([9, 9.01], [a + 9 * b] * 2)", "missing_line"),
        ("plt.plot(fitted)", "missing_line"),
    ],
)
def test_a_line_over_the_points(line, expected):
    assert against(LINE, f"plt.scatter(x, y); {line}" + LABELS) == expected


def test_one_line_does_not_stand_for_two_that_lie_close():
    two = Drawing(X, Y, lines=[(INTERCEPT, SLOPE), (INTERCEPT + 0.01, SLOPE)])
    one = "plt.scatter(x, y); plt.plot(x, fitted)" + LABELS
    assert against(two, one) == "missing_line"
    assert against(two, one + "; plt.plot(x, fitted + 0.01)") == "correct"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("plt.hist(e)", "correct"),
        ("plt.hist(e, bins=200, density=True)", "correct"),
        ("plt.hist(e, bins=[-30, -5, -1, 0, 2, 30])", "correct"),
        ("plt.hist(e, bins=[-30, -5, -1, 0, 2, 30], density=True, rwidth=0.7)", "correct"),
        ("plt.hist(e, align='left')", "correct"),
        ("plt.hist(e, histtype='step')", "correct"),
        ("plt.hist(e, bins=30, histtype='stepfilled')", "correct"),
        ("plt.hist(e, orientation='horizontal')", "correct"),
        ("plt.hist(y); plt.hist(e); plt.axvspan(-1, 1); plt.axvline(0)", "correct"),
        ("plt.stairs(*np.histogram(e))", "correct"),
        ("h, edges = np.histogram(e); plt.bar(edges[:-1], h)", "correct"),
        ("pd.Series(e).hist(bins=7)", "correct"),
        ("pd.DataFrame({'e': e}).plot.hist()", "correct"),
        ("sns.histplot(e, kde=True)", "correct"),
        ("sns.histplot(e, stat='percent', shrink=0.8)", "correct"),
        ("sns.histplot(e, element='step')", "correct"),
        ("sns.histplot(e, element='step', fill=False)", "correct"),
        ("sns.displot(e)", "correct"),
        ("plt.hist(y)", "wrong"),
        ("plt.hist(-e)", "wrong"),
        ("plt.hist(e[:30])", "wrong"),
        ("plt.hist(np.random.default_rng(1).normal(0, e.std(), 60))", "wrong"),
        ("plt.hist(e, cumulative=True)", "wrong"),
        ("plt.hist(e, range=(0, 20))", "wrong"),
        ("plt.bar(range(60), e)", "wrong"),
        ("plt.boxplot(e)", "wrong"),
    ],
)
def test_a_histogram(code, expected):
    assert against(HISTOGRAM, code + LABELS) == expected


@settings(max_examples=15)
@given(st.integers(3, 80), st.booleans(), st.sampled_from(["bar", "step", "stepfilled"]))
def test_any_bins_will_do_even_when_values_lie_on_their_edges(bins, density, style):
    code = f"plt.hist(y, {bins}, density={density}, histtype={style!r})" + LABELS
    assert against(Drawing(histogram=Y), code) == "correct"


@pytest.mark.parametrize(
    "code", ["plt.plot(e)", "plt.plot(e, 'o-')", "plt.stem(e)", "plt.bar(range(60), e)"]
)
def test_a_sequence_may_be_joined_up(code):
    assert against(SEQUENCE, code + LABELS) == "correct"


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        ("scatter_plot", "sns.lmplot(data=data, x='hours', y='mark', ci=None)", "correct"),
        ("scatter_plot", "plt.scatter(y, x)", "swapped_axes"),
        ("residual_plot", "plt.scatter(fitted, e); plt.axhline(0)", "correct"),
        ("residual_plot", "sns.residplot(x=fitted, y=y)", "correct"),
        ("residual_plot", "sns.residplot(x=fitted, y=e)", "correct"),
        ("residual_plot", "plt.scatter(e, fitted)", "swapped_axes"),
        ("residual_plot", "sns.residplot(x=x, y=y)", "against_x"),
        ("residual_plot", "plt.scatter(y, e)", "against_observed"),
        ("residual_plot", "plt.scatter(fitted, y)", "wrong"),
        ("residual_plot", "plt.scatter(fitted, abs(e))", "wrong"),
    ],
)
def test_the_plots_of_least_squares(name, code, expected):
    assert outcome(least_squares.fit, name, code + LABELS) == expected
