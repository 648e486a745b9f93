"""Slips in helpers, functions, models and data, through the whole of grading."""

import json
from functools import cache

import pytest

from betahat.course.issued_data import practice_variant
from betahat.course.lesson import Lesson
from betahat.grading.own_data.scheme import OwnDataScheme
from betahat.grading.scheme import StaleEvidence
from betahat.questions.key import Key
from betahat.workflow.demo import answered

PRELOADED = ["betahat.grading.own_data.replayer", "seaborn", "statsmodels.formula.api"]
THREE = "float(f'{{{}:.3g}}')".format
LABELS = "xlabel='along', ylabel='up'"
WITH_X_BAR = {
    "Sxx": "Sxx = np.sum((x - x_bar) ** 2)",
    "beta1_hat": "beta1_hat = np.sum((x - x_bar) * (y - y_bar)) / Sxx",
    "beta0_hat": "beta0_hat = y_bar - beta1_hat * x_bar",
    "se_beta0": "se_beta0 = s_e * np.sqrt(1 / n + x_bar**2 / Sxx)",
    "se_mean": "se_mean = s_e * np.sqrt(1 / n + (x_new - x_bar) ** 2 / Sxx)",
}


def with_means(x_bar="x.mean()", y_bar="y.mean()"):
    return WITH_X_BAR | {"Sxx": f"x_bar = {x_bar}\ny_bar = {y_bar}\n{WITH_X_BAR['Sxx']}"}


def with_df(df, first=""):
    return {
        "s_e": f"{first}\ns_e = np.sqrt(np.sum((y - beta0_hat - beta1_hat * x) ** 2) / {df})",
        "p_value": f"p_value = 2 * stats.t.sf(abs(t_stat), {df})",
        "t_crit": f"t_crit = stats.t.ppf(0.975, {df})",
    }


def intervals(times):
    parts = {
        "slope_ci": ("beta1_hat", "se_beta1"),
        "mean_ci": ("y_new", "se_mean"),
        "prediction_interval": ("y_new", "se_pred"),
    }
    return {q: f"{q} = ({c} - {times}{se}, {c} + {times}{se})" for q, (c, se) in parts.items()}


def read_off(fit, slope, error):
    return {
        "beta1_hat": f"{fit}\nbeta1_hat = {slope}",
        "se_beta1": f"se_beta1 = {error}",
        "t_stat": f"t_stat = ({slope} - claimed_slope) / {error}",
    }


def simulator(body):
    return {"simulate": f"def simulate(x, beta0, beta1, sigma):\n    {body}"}


def fitted(data):
    return {"model": f"model = smf.ols(f'{{y_name}} ~ {{x_name}}', data={data}).fit()"}


ARRAY_MODEL = {
    "model": "import statsmodels.api as sm\nmodel = sm.OLS(y[1:], sm.add_constant(x[1:])).fit()",
    "beta1_hat": "beta1_hat = model.params[1]",
    "beta0_hat": "beta0_hat = model.params[0]",
    "se_beta1": "se_beta1 = model.bse[1]",
    "slope_ci": "slope_ci = model.conf_int()[1]",
    "y_new": "new = [1, x_new]\ny_new = model.predict(new)",
}
UNFITTED = ARRAY_MODEL | {
    "model": "import statsmodels.api as sm\nX = sm.add_constant(x)\nmodel = sm.OLS(y, X)",
    "y_hat": "y_hat = model.predict(X)",
    "residuals": "residuals = y - y_hat",
    "y_new": "found = model.get_prediction([[1, x_new]])\ny_new = found.predicted_mean[0]",
    "se_mean": "se_mean = found.se_mean[0]",
    "prediction_interval": "prediction_interval = found.conf_int(obs=True)[0]",
}
RENAMED = {
    "model": "d = pd.DataFrame({'u': x, 'v': y})\nmodel = smf.ols('I(v**2) ~ u', d).fit()",
    "beta1_hat": "beta1_hat = model.params.u",
    "se_beta1": "se_beta1 = model.bse.u",
    "slope_ci": "slope_ci = model.conf_int().loc['u']",
    "y_new": "new = pd.DataFrame({'u': [x_new]})\ny_new = model.predict(new)",
}
LINE_CLASS = """\
class Line:
    def __init__(self):
        self.b = np.cov(x, y)[0, 1] / x.var(ddof=1)
        self.a = y.mean() - x.mean()
line = Line()
beta1_hat = line.b"""
MATRICES = """\
X = np.column_stack([np.ones(n), x])
V = s_e * np.linalg.inv(X.T @ X)
se_beta1 = np.sqrt(V[1, 1])"""
STUDY_B = """\
d = pd.DataFrame({'x': data['x_b'], 'y': data['y_b']})
d['fitted'] = np.polyval(np.polyfit(d.x, d.y, 1), d.x)
d['e'] = d.y - d.fitted
residuals = d['e']"""
ONE_FIGURE = f"""\
_, (left, middle, right) = plt.subplots(1, 3)
left.scatter(y - residuals, residuals)
middle.plot(residuals)
right.hist(residuals)
for panel in (left, middle, right):
    panel.set({LABELS})"""
UNLABELLED = {
    "residual_plot": "plt.scatter(y - residuals, residuals)",
    "order_plot": "plt.plot(residuals)",
    "residual_histogram": "plt.hist(residuals)",
}
NO_LEGEND = f"""\
plt.plot(x, y_sim, 'o', x, true_means, x, beta0_hat + beta1_hat * x)
plt.gca().set({LABELS})"""
ANSCOMBE = """\
x, y = anscombe['x3'].to_numpy(), anscombe['y3'].to_numpy()
slope_without_outlier = np.polyfit(x[y < 12], y[y < 12], 1)[0]"""

# The assignment, the answers that differ from the model's, and each question that loses marks
# with some words of its feedback.
CASES = {
    "a wrong mean": ("inference", with_means(x_bar="y.mean()"), {"Sxx": "`x_bar` is"}),
    "a wrong df": ("inference", with_df("df", "df = n - 3"), {"s_e": "Two later answers"}),
    "df written out thrice": ("inference", with_df("(n - 4)"), {"s_e": "`n - 4`"}),
    "df never set": ("inference", with_df("df"), {"s_e": "NameError"}),
    "a slope of 0": ("inference", {"beta1_hat": "beta1_hat = 0"}, {"beta1_hat": ""}),
    "the example's t*": ("inference", intervals("cars_t_crit * "), {"slope_ci": "`cars_t_crit`"}),
    "t* left out thrice": ("inference", intervals(""), {"slope_ci": "Two later answers"}),
    "t* from a table": ("inference", intervals(f"{THREE('t_crit')} * "), {}),
    "two helpers": (
        "inference",
        with_means(x_bar="np.median(y)") | with_df("df", "df = n - 3"),
        {"Sxx": "`x_bar` is", "s_e": "`df` is"},
    ),
    "a helper, and a slip where it is used": (
        "inference",
        with_df("df", "df = n - 3") | {"p_value": "p_value = stats.t.sf(abs(t_stat), df)"},
        {"s_e": "`df` is", "p_value": "one tail"},
    ),
    "a right helper and two slips": (
        "inference",
        with_df("df", "df = n - 2")
        | {"p_value": "p_value = stats.t.pdf(t_stat, df)", "t_crit": "t_crit = 1 + 7 / df"},
        {"p_value": "", "t_crit": ""},
    ),
    "a slip that a zero hides": (
        "inference",
        {"beta1_hat": "beta1_hat = 0", "beta0_hat": "beta0_hat = y.mean() + beta1_hat * x.mean()"},
        {"beta1_hat": "", "beta0_hat": "sign"},
    ),
    "a wrong formula written out again": (
        "inference",
        {
            "beta1_hat": "beta1_hat = x @ y / Sxx",
            "beta0_hat": "beta0_hat = y.mean() - x @ y / Sxx * x.mean()",
        },
        {"beta1_hat": ""},
    ),
    "a change in place": (
        "least_squares",
        {"Sxx": "x = x.copy()\ndx = x\ndx -= x_bar\nSxx = dx @ dx"},
        {"y_hat": "in place"},
    ),
    "pearsonr": (
        "inference",
        {"p_value": "p_value = stats.pearsonr(x, y)[1]", "r": "r = np.corrcoef(x, y)[0, 1]"},
        {"p_value": "by hand"},
    ),
    "r2_score": (
        "least_squares",
        {"r2": "from sklearn.metrics import r2_score\nr2 = r2_score(y, y_hat)"},
        {"r2": "by hand"},
    ),
    "the root of r2_score": (
        "inference",
        {
            "r": "from sklearn.metrics import r2_score\n"
            "r = np.sign(beta1_hat) * np.sqrt(r2_score(y, beta0_hat + beta1_hat * x))"
        },
        {"r": "by hand"},
    ),
    "no luck": (
        "exam",
        {"Sxx": "Sxx = np.var(x)", "r2": "r2 = 100 * np.corrcoef(x, y)[0, 1] ** 2"},
        {"Sxx": "average", "r2": "percentage"},
    ),
    "a row dropped": ("statsmodels_ols", fitted("data.iloc[1:]"), {"model": ""}),
    "a row dropped from arrays": ("statsmodels_ols", ARRAY_MODEL, {"model": ""}),
    "a model that was never fitted": ("statsmodels_ols", UNFITTED, {"model": "`.fit()`"}),
    "a wrong model of renamed columns": ("statsmodels_ols", RENAMED, {"model": ""}),
    "a fit that fails": (
        "exam",
        read_off("fit = stats.linregress(x)", "fit.slope", "fit.stderr"),
        {"beta1_hat": "TypeError"},
    ),
    "a helper fit with no constant": (
        "diagnostics",
        {
            "residuals": "import statsmodels.api as sm\n"
            "fit = sm.OLS(y, pd.Series(x)).fit()\nresiduals, fitted = fit.resid, fit.fittedvalues",
            "leverage": "leverage = fit.get_influence().hat_matrix_diag",
        },
        {"residuals": "origin"},
    ),
    "a wrong function for the line": (
        "least_squares",
        {
            "y_hat": "def line(v):\n    return beta0_hat + 0 * v\ny_hat = line(x)",
            "predict": "predict = lambda v: line(v)",
        },
        {"y_hat": "`line`"},
    ),
    "a wrong intercept inside a class, in a plot": (
        "exam",
        {
            "beta1_hat": LINE_CLASS,
            "beta0_hat": "beta0_hat = line.a",
            "fitted_plot": f"plt.plot(x, y, 'o', x, line.a + line.b * x)\nplt.gca().set({LABELS})",
        },
        {"beta0_hat": ""},
    ),
    "a wrong covariance matrix": (
        "exam",
        {
            "se_beta1": MATRICES,
            "se_pred": "a = np.array([1, x_new])\nse_pred = np.sqrt(s_e**2 + a @ V @ a)",
        },
        {"se_beta1": "`V`"},
    ),
    "the level for alpha, twice": (
        "statsmodels_ols",
        {
            "slope_ci": "slope_ci = model.conf_int(0.95).loc[x_name]",
            "prediction_interval": "found = model.get_prediction(new)\n"
            "prediction_interval = found.conf_int(obs=True, alpha=0.95)[0]",
        },
        {"slope_ci": "`0.95`"},
    ),
    "two slips in plots that share a function for their labels": (
        "diagnostics",
        {
            "residual_plot": f"def label():\n    plt.gca().set({LABELS})\n"
            "plt.scatter(y, residuals)\nlabel()",
            "residual_histogram": "plt.hist(y)\nlabel()",
        },
        {"residual_plot": "observed y", "residual_histogram": ""},
    ),
    "bill and tip swapped for two plots": (
        "diagnostics",
        {
            "tips_regplot": "day = tips[tips.day == my_day]\ntip, bill = day.total_bill, day.tip\n"
            "sns.regplot(x=bill, y=tip, ci=None)",
            "tips_residplot": "sns.residplot(x=bill, y=tip).set(ylabel='Residual')",
        },
        {"tips_regplot": "One later answer"},
    ),
    "another study in a table, and in a plot": (
        "diagnostics",
        {
            "residuals": STUDY_B,
            "residual_plot": "d.plot.scatter(x='fitted', y='e')",
            "cooks_d": "cooks_d = residuals**2 / residuals.var(ddof=2) / 2 * leverage"
            " / (1 - leverage) ** 2",
        },
        {"residuals": ""},
    ),
    "sorted data": ("statsmodels_ols", fitted("data.sort_values(x_name)"), {}),
    "the example's model": ("statsmodels_ols", {"r2": "r2 = cars_fit.rsquared"}, {"r2": "example"}),
    "the example's model, twice": (
        "statsmodels_ols",
        {"r2": "r2 = cars_fit.rsquared", "s2_e": "s2_e = cars_fit.scale"},
        {"r2": "One later answer"},
    ),
    "a loop that a trial would make endless": (
        "least_squares",
        {
            "x_bar": "x_bar = y.mean()",
            "Sxx": "Sxx, i = 0, 0\nwhile i < len(x):\n    Sxx += abs(x - x_bar).max()\n    i += 1",
        },
        {"x_bar": "", "Sxx": ""},
    ),
    "a wrong helper in a plot": (
        "diagnostics",
        {"residuals": "b, a = np.polyfit(x, y, 1)\nfitted = a - b * x\nresiduals = y - fitted"},
        {"residuals": "`fitted`"},
    ),
    "a choice made from a p of 0": (
        "inference",
        {"p_value": "p_value = 0 * t_stat", "decision": "decision = 'reject'"},
        {"p_value": ""},
    ),
    "a right helper given as the answer": (
        "inference",
        {
            "s_e": "mse = np.sum((y - beta0_hat - beta1_hat * x) ** 2) / (n - 2)\ns_e = mse",
            "se_pred": "se_pred = np.sqrt(mse + se_mean**2)",
        },
        {"s_e": ""},
    ),
    "two loops that skip a row": (
        "least_squares",
        {
            "Sxx": "Sxx = sum((x[i] - x_bar) ** 2 for i in range(1, len(x)))",
            "Sxy": "Sxy = sum((x[i] - x_bar) * (y[i] - y_bar) for i in range(1, len(x)))",
        },
        {"Sxx": "One later answer"},
    ),
    "the same wrong level twice": (
        "statsmodels_ols",
        {
            "slope_ci": "slope_ci = model.conf_int(alpha=0.025).loc[x_name]",
            "prediction_interval": "table = model.get_prediction(new).summary_frame(alpha=0.025)\n"
            "prediction_interval = table.iloc[0, -2:]",
        },
        {"slope_ci": "`0.025`"},
    ),
    "another study": (
        "diagnostics",
        {
            "residuals": "u, v = data['x_b'].values, data['y_b'].values\n"
            "fitted = np.polyval(np.polyfit(u, v, 1), u)\nresiduals = v - fitted",
            "leverage": "leverage = 1 / len(u) + (u - u.mean()) ** 2 / (len(u) * u.var())",
        },
        {"residuals": "`u`"},
    ),
    "a function whose result is a known quantity": (
        "inference",
        {
            "Sxx": "def S(u, v):\n    return np.sum((u - u.mean()) * v**2)\nSxx = S(x, x)",
            "beta1_hat": "beta1_hat = S(x, y) / Sxx",
        },
        {"Sxx": "One later answer"},
    ),
    "no size": (
        "simulation",
        simulator("return beta0 + beta1 * x + rng.normal(0, sigma)"),
        {"simulate": "size"},
    ),
    "a seed in the function": (
        "simulation",
        simulator("return np.random.default_rng(1).normal(beta0 + beta1 * x, sigma)"),
        {"simulate": "seed"},
    ),
    "no legend": ("simulation", {"lines_plot": NO_LEGEND}, {"lines_plot": "legend"}),
    "the old label": (
        "diagnostics",
        {"tips_residplot": "sns.residplot(data=day_tips, x='total_bill', y='tip')"},
        {"tips_residplot": "label"},
    ),
    "another data set": ("diagnostics", {"slope_without_outlier": ANSCOMBE}, {"residuals": "`x`"}),
    "a constant typed in": (
        "diagnostics",
        {"slope_without_outlier": "slope_without_outlier = 0.345"},
        {"slope_without_outlier": "typed"},
    ),
    "three plots in one figure": (
        "diagnostics",
        dict.fromkeys(UNLABELLED) | {"residual_plot": ONE_FIGURE},
        {},
    ),
    "no labels, thrice": ("diagnostics", UNLABELLED, {"residual_plot": "Label both axes"}),
    "other forms": (
        "least_squares",
        {
            "beta1_hat": "beta1 = Sxy / Sxx",
            "beta0_hat": "beta0_hat = y_bar - beta1 * x_bar",
            "s2_e": "s2_e = f'{sse / (len(x) - 2):.4f}'",
            "s_e": "print(np.sqrt(float(s2_e)))",
        },
        {},
    ),
}


@pytest.fixture(scope="module")
def grade(shared_room):
    course = shared_room.course
    with course.runner(PRELOADED, sandbox=True) as runner:

        @cache
        def drawn(assignment, draw):
            lesson = Lesson(course, assignment) if not draw else drawn(assignment, 0)[0]
            variant = practice_variant(lesson, draw)
            return lesson, variant, OwnDataScheme(lesson, lambda _: variant)

        def grade(assignment, answers, draw=0):
            lesson, variant, scheme = drawn(assignment, draw)
            if callable(answers):
                answers = answers(Key(lesson.assignment, variant.own))
            notebook = json.dumps(answered(lesson, answers)).encode()
            run = scheme.run("s", {f"{assignment}.ipynb": notebook}, runner)
            marks = scheme.mark("s", json.loads(json.dumps(run.evidence)))
            automatic = {q.name for q in lesson.assignment.automatic}
            return {q.name: q for q in marks.questions if q.name in automatic}, run, scheme

        yield grade


def lost(results):
    return {name: q.verdict for name, q in results.items() if q.score != q.max_score}


@pytest.mark.parametrize("case", CASES)
def test_each_slip_costs_once_and_its_cause_is_named(grade, case):
    assignment, answers, expected = CASES[case]
    results, _, _ = grade(assignment, answers)
    assert lost(results).keys() == expected.keys(), [q.message for q in results.values()]
    for name, words in expected.items():
        assert results[name].score is not None
        assert words in results[name].message


def test_wrong_answers_that_rest_on_one_function_go_to_a_person(grade):
    answers = {
        "Sxx": "def ss(v):\n    return np.sum(np.abs(v))\nSxx = ss(x - x_bar)",
        "sse": "sse = ss(residuals)",
        "sst": "sst = ss(y - y_bar)",
    }
    results, _, _ = grade("least_squares", answers)
    assert list(lost(results)) == ["Sxx", "sse", "sst"]
    assert [results[name].score for name in ("Sxx", "sst")] == [0, None]
    assert "`ss`" in results["sst"].message


def test_the_same_odd_number_in_two_wrong_answers_goes_to_a_person(grade):
    answers = {
        "slope_ci": "slope_ci = model.conf_int(0.37).loc[x_name]",
        "prediction_interval": "found = model.get_prediction(new)\n"
        "prediction_interval = found.conf_int(obs=True, alpha=0.37)[0]",
    }
    results, _, _ = grade("statsmodels_ols", answers)
    assert [results[name].score for name in answers] == [0, None]
    assert "`0.37`" in results["prediction_interval"].message


def charged(results):
    return [name for name in lost(results) if results[name].score is not None]


def test_a_plot_and_a_named_mistake_from_one_function_are_not_both_charged(grade):
    answers = {
        "fitted_plot": "def height(u):\n    return beta1_hat * u\n"
        f"plt.scatter(x, y)\nplt.plot(x, height(x))\nplt.gca().set({LABELS})",
        "residuals": "residuals = y - height(x)",
    }
    assert charged(grade("exam", answers)[0]) == ["fitted_plot"]


def test_code_that_expects_another_form_of_an_unset_answer_is_not_charged(grade):
    answers = {
        "residuals": "import statsmodels.formula.api as smf\n"
        "residuals = smf.ols('y_a ~ x_a', data).resid",
        "residual_plot": f"plt.scatter(y - residuals, residuals)\nplt.gca().set({LABELS})",
        "order_plot": f"residuals.plot(style='.-', {LABELS})",
    }
    assert charged(grade("diagnostics", answers)[0]) == ["residuals"]


def test_code_that_suits_neither_a_broken_function_nor_the_right_one_is_not_charged(grade):
    answers = {
        "simulate": "def simulate(x, beta0, beta1, sigma):\n    sample = [beta0 for _ in x]",
        "slopes_4n": "more = list(x) * 4\nslopes_4n = [\n"
        "    np.polyfit(more, simulate(more, beta0, beta1, sigma), 1)[0] for _ in range(1000)\n]",
    }
    assert charged(grade("simulation", answers)[0]) == ["simulate"]


@pytest.mark.parametrize(
    "slope", ["np.cov(u, v)[0, 1] / np.var(v, ddof=1)", "np.sum((u - u.mean()) * v) / np.sum(u**2)"]
)
def test_a_mend_that_suits_only_one_input_of_a_function_is_no_ground_to_charge_again(grade, slope):
    answers = {
        "beta1_hat": f"def slope_of(u, v):\n    return {slope}\nbeta1_hat = slope_of(x, y_sim)",
        "beta0_hat": "beta0_hat = y_sim.mean() - beta1_hat * x.mean()",
        "slopes": "def repeat(u):\n"
        "    return [slope_of(u, simulate(u, beta0, beta1, sigma)) for _ in range(1000)]\n"
        "slopes = repeat(x)",
        "slopes_4n": "slopes_4n = repeat(np.tile(x, 4))",
    }
    results, _, _ = grade("simulation", answers)
    assert charged(results) == ["beta1_hat"]


def test_a_replacement_that_fits_by_luck_forgives_nothing(grade):
    def answers(key):
        # With the right df, this wrong method lands within tolerance on this data alone.
        factor = 1.0005 * key.right["t_crit"] / key.quantities["df"]
        return with_df("df", "df = n - 5") | {"t_crit": f"t_crit = {factor} * df"}

    results, _, _ = grade("inference", answers)
    assert results["p_value"].sub_verdict == "same_slip"
    assert not results["t_crit"].score


@pytest.mark.parametrize("draw", range(6))
def test_means_rounded_to_three_figures_cost_nothing(grade, draw):
    results, _, _ = grade("inference", with_means(THREE("x.mean()"), THREE("y.mean()")), draw)
    assert lost(results) == {}


@pytest.mark.parametrize(
    ("answers", "typed"),
    [
        ({"y_hat": "y_hat = {beta0_hat:.5g} + {beta1_hat:.5g} * x"}, "y_hat"),
        ({"sse": "sse = {sse} * (1 + (x[0] - {first}) / 9)"}, "sse"),
        (
            {
                "beta0_hat": "b = {beta1_hat:.6g}\nbeta0_hat = y_bar - b * x_bar",
                "y_hat": "y_hat = beta0_hat + b * x",
            },
            "beta0_hat",
        ),
    ],
)
def test_a_number_from_the_students_own_data_is_typed_once(grade, answers, typed):
    def filled_in(key):
        values = key.right | {"first": key.inputs["x"][0]}
        return {name: code.format(**values) for name, code in answers.items()}

    assert lost(grade("least_squares", filled_in)[0]) == {typed: "typed"}


@pytest.mark.parametrize("draw", range(4))
def test_n_and_t_star_may_be_typed_and_the_sign_of_t_relied_on(grade, draw):
    def answers(key):
        tail = "sf" if key.right["t_stat"] > 0 else "cdf"
        p_value = f"p_value = 2 * stats.t.{tail}(t_stat, {key.inputs['n'] - 2})"
        return intervals(f"{key.right['t_crit']:.3g} * ") | {"p_value": p_value}

    assert lost(grade("inference", answers, draw)[0]) == {}


def test_nothing_that_a_replay_raises_or_prints_is_shown(grade):
    answers = {"Sxx": "Sxx = undefined", "r2": "print(Sxx)\nr2 = {}[Sxx]"}
    results, run, _ = grade("least_squares", answers)
    right = f"{results['Sxx'].expected:.3f}"[:-1]
    shown = json.dumps([run.notebooks, run.notes, [(q.message, q.value) for q in results.values()]])
    assert list(lost(results)) == ["Sxx", "r2"]
    assert right not in shown


@pytest.mark.parametrize(
    ("answers", "runs"),
    [({}, 2), ({"s_e": "s_e = s2_e"}, 2), ({"Sxx": "Sxx = x.sum()"}, 3)],
)
def test_how_often_a_notebook_is_run(grade, answers, runs):
    _, run, _ = grade("least_squares", answers)
    assert 1 + len(run.evidence["replays"]) == runs


def test_an_edit_asks_for_a_run_only_where_a_replay_would_differ(grade):
    _, right, scheme = grade("least_squares", {})
    _, slipped, _ = grade("least_squares", {"s_e": "s_e = s2_e"})
    assignment = scheme._assignment
    mistakes = assignment.questions["s_e"].mistakes
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(assignment.questions["s_e"], "mistakes", mistakes[:0])
        scheme.mark("s", right.evidence)
        with pytest.raises(StaleEvidence):
            scheme.mark("s", slipped.evidence)


def test_the_same_wrong_choice_costs_each_time(grade):
    names = [f"diagnosis_{study}" for study in "abcde"]
    results, _, _ = grade("diagnostics", {name: f"{name} = 'skew'" for name in names})
    wrong = [name for name in names if results[name].expected != "skew"]
    assert list(lost(results)) == wrong
    assert len(wrong) > 1


def test_random_numbers_that_are_merely_wrong_twice_earn_nothing_by_it(grade):
    answers = {name: f"{name} = rng.normal(50, 1, 1000)" for name in ("slopes", "slopes_4n")}
    results, _, _ = grade("simulation", answers)
    assert [results[name].score for name in answers] == [0, None]
