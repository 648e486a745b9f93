import pytest

from solutions.exam import paper
from tests.solutions import line_answers as shared
from tests.solutions.lessons import Lesson, lost, taught
from tests.solutions.line_answers import FIT, OLS, ORIGIN, SYY
from tests.solutions.students import marked

POINTS = "pd.DataFrame({'x': x, 'y': y, 'residual': residuals})"
RIGHT = {
    **shared.COEFFICIENTS,
    "x_for": [
        "lambda target: (target - beta0_hat) / beta1_hat",
        "lambda target: x.mean() + (target - y.mean()) / beta1_hat",
    ],
    "residuals": [shared.RESIDUALS, f"{OLS}.resid"],
    "worst_fit": [
        f"{POINTS}.iloc[np.argmax(abs(residuals))]",
        f"{POINTS}.sort_values('residual', key=abs).tail(1)",
        f"max({POINTS}.to_dict('records'), key=lambda row: row['residual'] ** 2)",
    ],
    "s_e": ["np.sqrt((residuals**2).sum() / (n - 2))", *shared.S_E],
    "r2": [f"1 - (residuals**2).sum() / {SYY}", f"{FIT}.rvalue**2", f"beta1_hat**2 * Sxx / {SYY}"],
    "se_beta1": shared.SE_BETA1,
    "t_stat": [
        "(beta1_hat - claimed_slope) / se_beta1",
        f"{OLS}.t_test(([0, 1], claimed_slope)).tvalue.item()",
    ],
    **shared.TEST,
    **shared.SLOPE_INTERVAL,
    "y_new": shared.Y_NEW,
    **shared.PREDICTION,
}
MISTAKES = shared.mistakes(
    x_for={
        "predicts_y": "lambda target: beta0_hat + beta1_hat * target",
        "rearranged_wrongly": "lambda target: target - beta0_hat / beta1_hat",
        "regresses_x_on_y": "np.poly1d(np.polyfit(y, x, 1))",
    },
    residuals={
        "fitted_minus_observed": "beta0_hat + beta1_hat * x - y",
        "fitted_values_given": f"{OLS}.fittedvalues",
        "deviations_from_the_mean": "y - y.mean()",
    },
    worst_fit={
        "furthest_above": f"{POINTS}.nlargest(1, 'residual')",
        "residual_without_its_sign": f"{POINTS}.abs().nlargest(1, 'residual')",
    },
    t_stat={
        "t_of_the_intercept": f"{OLS}.t_test(([1, 0], claimed_slope)).tvalue.item()",
        "tests_against_zero": f"{OLS}.tvalues[1]",
        "sign_reversed": "(claimed_slope - beta1_hat) / se_beta1",
        "brackets_missing": "beta1_hat - claimed_slope / se_beta1",
        "divides_by_s_e": "(beta1_hat - claimed_slope) / s_e",
    },
    p_value={"p_against_zero": f"{FIT}.pvalue"},
)


class TestExam(Lesson):
    assignment = paper
    right = RIGHT
    mistakes = (*shared.IN_EVERY_LESSON, *shared.WITH_FORMULAS, *MISTAKES)
    sometimes_harmless = ("wrong_tail_doubled", "furthest_above", "residual_without_its_sign")

    @pytest.mark.parametrize(
        ("fit", "new", "mistake"),
        [
            (ORIGIN, "[x_new]", "line_through_the_origin"),
            ("sm.OLS(x, sm.add_constant(y)).fit()", "[1, x_new]", "x_and_y_swapped"),
        ],
    )
    def test_a_whole_paper_from_one_wrong_fit_costs_once(self, keys, fit, new, mistake):
        answers = taught(RIGHT) | {
            "beta1_hat": f"(fit := {fit}).params[-1]",
            "beta0_hat": "fit.params[0] if fit.k_constant else 0.0",
            "residuals": "fit.resid",
            "s_e": "fit.scale**0.5",
            "r2": "fit.rsquared",
            "se_beta1": "fit.bse[-1]",
            "p_value": "2 * stats.t.sf(abs(t_stat), fit.df_resid)",
            "t_crit": "stats.t.ppf(0.975, fit.df_resid)",
            "slope_ci": "fit.conf_int()[-1]",
            "y_new": f"fit.predict({new})",
            "se_pred": f"fit.get_prediction({new}).se_obs",
            "prediction_interval": f"fit.get_prediction({new}).conf_int(obs=True)",
        }
        for key in keys[:5]:
            assert lost(marked(key, answers)) == {"beta1_hat": mistake}

    def test_the_librarys_test_of_zero_costs_once(self, keys):
        answers = taught(RIGHT) | {"t_stat": f"{OLS}.tvalues[1]", "p_value": f"{FIT}.pvalue"}
        for key in keys[:5]:
            assert lost(marked(key, answers)) == {"t_stat": "tests_against_zero"}


def test_the_paper_is_an_exam_with_every_kind_of_question():
    kinds = {type(question.kind).__name__ for question in paper.questions.values()}
    assert paper.exam
    assert kinds == {
        "Number",
        "Vector",
        "Interval",
        "Function",
        "Table",
        "Choice",
        "Plot",
        "Written",
    }
