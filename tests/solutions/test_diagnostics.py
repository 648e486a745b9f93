"""The planted faults are judged by statsmodels and SciPy, and simulated students are marked."""

from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.stattools import durbin_watson

from solutions import diagnostics
from solutions.common.faults import DIAGNOSES, draw_with_fault
from solutions.common.formulas import LineFit
from solutions.diagnostics import STORIES, STUDIES, lesson
from tests.answers.cells import LABELS, outcomes
from tests.solutions.students import drawn_key

DATA = Path(__file__).parents[2] / "data"
REAL = {name: pd.read_csv(DATA / f"{name}.csv") for name in ("tips", "anscombe")}
DAY = "data=tips.query('day == @my_day'), x='total_bill', y='tip'"
ALL = "data=tips, x='total_bill', y='tip'"
RIGHT = {
    "start": "m = sm.OLS(y, sm.add_constant(x)).fit(); influence = m.get_influence()",
    "slope_without_outlier": "ten = anscombe.drop(anscombe.y3.idxmax())\n"
    "slope_without_outlier = stats.linregress(ten.x3, ten.y3).slope",
    "tips_regplot": f"sns.regplot({DAY}, n_boot=5)",
    "tips_residplot": f"sns.residplot({DAY}).set_ylabel('Residual')",
    "tips_lmplot": f"sns.lmplot({ALL}, hue=my_group, ci=None)",
    "residuals": "residuals = m.resid",
    "residual_plot": "sns.scatterplot(x=m.fittedvalues, y=residuals)" + LABELS,
    "order_plot": "plt.scatter(range(1, 101), residuals)" + LABELS,
    "residual_histogram": "pd.Series(residuals).hist()" + LABELS,
    "leverage": "leverage = influence.hat_matrix_diag",
    "cooks_d": "cooks_d = influence.cooks_distance[0]",
}
COOK = "cooks_d = residuals**2 / (2 * m.scale) * leverage / (1 - leverage)**2"


@cache
def key_for(number):
    return drawn_key(lesson, number)


def marks(number, cells):
    return outcomes(key_for(number), [("start", RIGHT["start"]), *cells.items()], sm=sm, **REAL)


def p_values(x, y):
    """The usual test for each fault. Unequal spread is looked for about a parabola."""
    line = sm.OLS(y, sm.add_constant(x)).fit()
    parabola = sm.OLS(y, np.vander(x - x.mean(), 3)).fit()
    return {
        "curve": parabola.get_robustcov_results("HC3").pvalues[0],
        "unequal variance": stats.levene(*np.array_split(parabola.resid[np.argsort(x)], 3)).pvalue,
        "dependence": 2 * stats.norm.sf(abs(1 - durbin_watson(line.resid) / 2) * len(x) ** 0.5),
        "skew": stats.skewtest(line.resid).pvalue,
    }


@pytest.mark.parametrize("fault", DIAGNOSES)
def test_standard_tests_find_the_planted_fault_and_no_other(fault):
    rng = np.random.default_rng(4)
    for story in STORIES:
        fit = draw_with_fault(story, rng, 100, fault)
        distances = sm.OLS(fit.y, sm.add_constant(fit.x)).fit().get_influence().cooks_distance[0]
        assert np.sum(distances > 0.5) == np.sum(distances > 1) == (fault == "influential point")
        for name, p in p_values(fit.x[distances < 1], fit.y[distances < 1]).items():
            assert p < 1e-3 if name == fault else p > 0.01, (story.name, name)


def test_no_diagnosis_can_be_guessed_from_the_others_or_from_what_a_student_is_told(monkeypatch):
    blank = LineFit(np.arange(3.0), np.arange(3.0))
    monkeypatch.setattr(diagnostics, "draw_with_fault", lambda *_: blank)
    rng = np.random.default_rng(6)
    datasets = [diagnostics.draw(rng, rng) for _ in range(600)]
    faults = pd.DataFrame([dataset.truth["faults"] for dataset in datasets])
    told = [repr((d.text, d.given, list(d.data))) for d in datasets]
    for study in STUDIES:
        assert stats.chisquare([Counter(faults[study])[d] for d in DIAGNOSES]).pvalue > 1e-3
        for clue in [np.array(told), *(faults[other] for other in STUDIES if other != study)]:
            assert stats.chi2_contingency(pd.crosstab(clue, faults[study])).pvalue > 1e-4


@pytest.mark.parametrize("number", range(3))
def test_right_work_earns_every_mark(number):
    faults = key_for(number).dataset.truth["faults"]
    typed = {f"diagnosis_{s}": f"diagnosis_{s} = {faults[s].title()!r}" for s in STUDIES}
    found = marks(number, RIGHT | typed)
    assert found == {question.name: "correct" for question in lesson.automatic}


def test_a_wrong_diagnosis_is_told_what_its_own_choice_would_look_like():
    right = key_for(0).dataset.truth["faults"]["c"]
    for option in set(DIAGNOSES) - {right}:
        found = marks(0, {"diagnosis_c": f"diagnosis_c = {option!r}"})
        assert found == {"diagnosis_c": "sees_" + option.replace(" ", "_")}


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        ("slope_without_outlier", "slope_without_outlier = 0.4997", "outlier_kept"),
        ("tips_regplot", f"sns.regplot({ALL}, ci=None)", "every_day_plotted"),
        ("tips_lmplot", f"sns.lmplot({ALL}, col=my_group, ci=None)", "groups_apart"),
        ("tips_regplot", f"sns.scatterplot({DAY})", "missing_line"),
        ("tips_residplot", f"sns.residplot({ALL})" + LABELS, "residuals_of_every_day"),
        ("tips_residplot", f"sns.regplot({DAY}, ci=None)" + LABELS, "tips_for_residuals"),
        ("tips_residplot", f"sns.residplot({DAY})", "misleading_label"),
        ("tips_lmplot", f"sns.lmplot({ALL}, ci=None)", "one_line_for_all"),
        ("tips_lmplot", f"sns.lmplot({ALL}, hue='smoker', ci=None)", "grouped_by_smoker"),
        ("tips_lmplot", f"sns.lmplot({DAY}, hue=my_group, ci=None)", "one_day_only"),
        ("tips_lmplot", f"sns.scatterplot({ALL}, hue=my_group)", "missing_line"),
        ("residual_plot", "sns.residplot(x=x, y=y)" + LABELS, "against_x"),
        ("order_plot", "plt.plot(y)" + LABELS, "responses_in_order"),
        ("order_plot", "plt.plot(np.sort(m.resid))" + LABELS, "wrong"),
        ("residual_histogram", "plt.hist(y)" + LABELS, "histogram_of_y"),
        ("cooks_d", "cooks_d = influence.cooks_distance[0] * 2", "two_left_out"),
        (
            "cooks_d",
            "cooks_d = influence.cooks_distance[0] * m.scale / m.resid.var()",
            "variance_divides_by_n",
        ),
        ("leverage", "leverage = 0.01 + (x - x.mean()) ** 2 / x.var()", "variance_for_sxx"),
        ("residuals", "residuals = y - np.polyval(m.params, x)", "coefficients_swapped"),
    ],
)
def test_a_slip_gets_its_own_hint(name, code, expected):
    assert marks(1, {name: code}) == {name: expected}


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        ("residuals", "residuals = m.fittedvalues - y", "fitted_minus_observed"),
        ("leverage", "leverage = (x - x.mean())**2 / (100 * x.var())", "first_term_left_out"),
    ],
)
def test_a_slip_costs_once(name, code, expected):
    found = marks(0, RIGHT | {"cooks_d": COOK, name: code})
    assert found.pop(name) == expected
    assert set(found.values()) == {"correct", "follow_through"}


def test_plotting_the_bill_against_the_tip_twice_costs_once():
    swapped = "tips[tips.day == my_day], x='tip', y='total_bill'"
    cells = {
        f"tips_{plot}": f"sns.{plot}(data={swapped})" + LABELS for plot in ("regplot", "residplot")
    }
    assert list(marks(0, cells).values()) == ["bill_against_tip", "follow_through"]
