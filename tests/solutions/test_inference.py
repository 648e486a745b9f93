import re
import subprocess

import numpy as np
import pytest
import scipy
from packaging.version import Version
from scipy import stats

from solutions.inference import sheet
from tests.solutions import line_answers as shared
from tests.solutions.lessons import Lesson, cars_key, lost, taught
from tests.solutions.line_answers import FIT, FRAME, SYY, around
from tests.solutions.students import drawn_key, marked

RIGHT = {
    **shared.COEFFICIENTS,
    "s_e": shared.S_E,
    "se_beta1": shared.SE_BETA1,
    "se_beta0": [
        "s_e * np.sqrt(1 / n + x.mean() ** 2 / Sxx)",
        "se_beta1 * np.sqrt((x**2).sum() / n)",
        "np.sqrt(s_e**2 * (x**2).sum() / (n * Sxx))",
    ],
    "t_stat": ["beta1_hat / se_beta1", "beta1_hat * np.sqrt(Sxx) / s_e"],
    **shared.TEST,
    "r": [
        f"((x - x.mean()) * (y - y.mean())).sum() / np.sqrt(Sxx * {SYY})",
        "beta1_hat * x.std() / y.std()",
        "stats.pearsonr(x, y)[0]",
    ],
    "result": [FIT, "stats.linregress(data.iloc[:, 0], list(y))"],
    "r2": ["result.rvalue**2", "r * r", f"1 - s_e**2 * (n - 2) / {SYY}"],
    **shared.SLOPE_INTERVAL,
    "y_new": shared.Y_NEW,
    "se_mean": ["s_e * np.sqrt(1 / n + (x_new - x.mean()) ** 2 / Sxx)", f"{FRAME}.mean_se.iloc[0]"],
    "mean_ci": [around("y_new", "t_crit * se_mean"), f"{FRAME}.iloc[0, 2:4]"],
    **shared.PREDICTION,
    "se_pred": [*shared.PREDICTION["se_pred"], "np.sqrt(s_e**2 + se_mean**2)"],
}
TAUGHT = taught(RIGHT)
MISTAKES = shared.mistakes(
    se_beta0={
        "mean_not_squared": "s_e * np.sqrt(1 / n + x.mean() / Sxx)",
        "root_missing": "s_e * (1 / n + x.mean() ** 2 / Sxx)",
        "s_e_under_the_root": "np.sqrt(s_e * (1 / n + x.mean() ** 2 / Sxx))",
        "slope_error_for_the_intercept": f"{FIT}.stderr",
    },
    t_stat={
        "sign_dropped": "abs(beta1_hat) / se_beta1",
        "divides_by_s_e": "beta1_hat / s_e",
        "ratio_upside_down": "se_beta1 / beta1_hat",
        "t_of_the_intercept": "beta0_hat / se_beta0",
    },
    r={
        "correlation_without_its_sign": f"np.sqrt({shared.OLS}.rsquared)",
        "r_squared_given": f"{shared.OLS}.rsquared",
        "correlation_with_mixed_divisors": "np.cov(x, y)[0, 1] / (np.std(x) * np.std(y))",
        "root_of_the_sums_missing": f"beta1_hat / {SYY}",
    },
    result={
        "arguments_swapped": "stats.linregress(y, x)",
        "one_fit_for_each_row": "stats.linregress(x.reshape(-1, 1), y)",
    },
    mean_ci={
        "mean_with_normal_multiplier": around("y_new", "1.96 * se_mean"),
        "interval_for_a_new_observation": f"{FRAME}.iloc[0, 4:6]",
        "scatter_in_the_margin": around("y_new", "t_crit * s_e"),
    },
)


class TestInference(Lesson):
    assignment = sheet
    right = RIGHT
    mistakes = (
        *shared.IN_EVERY_LESSON,
        *shared.WITH_FORMULAS,
        *shared.ABOUT_THE_FITTED_MEAN,
        *MISTAKES,
    )
    sometimes_harmless = ("wrong_tail_doubled", "sign_dropped", "correlation_without_its_sign")
    if Version(scipy.__version__) < Version("1.16"):
        impossible_here = ("column_shaped_x", "one_fit_for_each_row")

    def test_the_decision_is_never_borderline(self, keys):
        for key in keys:
            p = stats.linregress(key.inputs["x"], key.inputs["y"]).pvalue
            assert p < 0.01 if key.right["decision"] == "reject" else p > 0.1

    def test_wrong_degrees_of_freedom_throughout_cost_once(self, keys):
        answers = {name: code.replace("n - 2", "n - 1") for name, code in TAUGHT.items()}
        for key in keys[:5]:
            assert lost(marked(key, answers)) == {"s_e": "divides_by_n_minus_1"}

    @pytest.mark.parametrize("factor", [10, 30, 1000])
    def test_one_minus_the_cdf_may_lose_its_digits_after_a_slip(self, keys, factor):
        slips = {"se_beta1": f"s_e / Sxx**0.5 / {factor}.1", "p_value": RIGHT["p_value"][1]}
        for key in keys[:5]:
            assert list(lost(marked(key, TAUGHT | slips))) == ["se_beta1"]

    def test_the_normal_multiplier_in_every_interval_costs_once(self, keys):
        answers = {name: code.replace("t_crit", "1.96") for name, code in TAUGHT.items()}
        for key in keys[:5]:
            assert lost(marked(key, answers)) == {"slope_ci": "normal_multiplier"}

    def test_leaving_the_multiplier_out_of_every_interval_costs_once(self, keys):
        answers = {name: code.replace("t_crit * ", "") for name, code in TAUGHT.items()}
        for key in keys[:5]:
            assert lost(marked(key, answers)) == {"slope_ci": "multiplier_left_out"}

    def test_means_that_are_rounded_in_helpers_cost_nothing(self, keys):
        rounded = r'float(f"{\g<0>:.3g}")'
        answers = {name: re.sub(r"[xy]\.mean\(\)", rounded, code) for name, code in TAUGHT.items()}
        for key in keys[:15]:
            assert lost(marked(key, answers)) == {}


@pytest.fixture(scope="module")
def cars():
    return cars_key(sheet, x_new=21, x_other=70)


@pytest.mark.parametrize(
    ("name", "code", "mistake"),
    [
        ("se_beta1", "0.415513", None),
        ("t_stat", "9.46399", None),
        ("p_value", "1.48984e-12", None),
        ("p_value", "2 * (1 - stats.t.cdf(9.46399, 48))", None),
        ("se_beta1", "2.90859", "divides_by_sd_of_x"),
        ("se_beta1", "0.105953", "s_e_not_squared"),
        ("se_beta1", "6.75844", "standard_error_of_the_intercept"),
        ("p_value", "7.45e-13", "one_tail"),
        ("p_value", "1.2133e-12", "n_minus_1_degrees_of_freedom"),
        ("p_value", "2 * stats.norm.sf(9.46399)", "normal_for_t"),
    ],
)
def test_known_figures_on_cars(cars, name, code, mistake):
    result = marked(cars, {name: code})[name]
    assert (result.verdict, result.mistake) == ("mistake" if mistake else "correct", mistake)


def test_the_key_agrees_with_r(cars, program):
    calls = {
        "se_beta0": "coef(summary(fit))[1, 2]",
        "se_beta1": "coef(summary(fit))[2, 2]",
        "t_stat": "coef(summary(fit))[2, 3]",
        "p_value": "coef(summary(fit))[2, 4]",
        "r": "cor(cars$speed, cars$dist)",
        "slope_ci": "confint(fit)[2, ]",
        "mean_ci": "predict(fit, new, interval = 'confidence')[2:3]",
        "prediction_interval": "predict(fit, new, interval = 'prediction')[2:3]",
    }
    script = "options(digits = 15); fit <- lm(dist ~ speed, cars); new <- data.frame(speed = 21)\n"
    script += "\n".join(f"cat({call}, '\\n')" for call in calls.values())
    printed = subprocess.check_output([program("Rscript"), "-"], input=script, text=True)
    for name, line in zip(calls, printed.splitlines(), strict=True):
        np.testing.assert_allclose(cars.right[name], np.array(line.split(), float), rtol=1e-9)


def test_working_at_x_other_throughout_costs_once():
    answers = {name: code.replace("x_new", "x_other") for name, code in TAUGHT.items()}
    for number in range(5):
        assert lost(marked(drawn_key(sheet, number), answers)) == {"y_new": "predicts_at_x_other"}


def test_values_read_from_a_swapped_linregress_follow_through():
    answers = TAUGHT | {
        "result": "stats.linregress(y, x)",
        "slope_ci": around("result.slope", "t_crit * result.stderr"),
        "y_new": "result.intercept + result.slope * x_new",
    }
    for number in range(5):
        assert lost(marked(drawn_key(sheet, number), answers)) == {"result": "arguments_swapped"}
