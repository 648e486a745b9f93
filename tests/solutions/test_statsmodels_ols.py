import json
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from solutions.common.formulas import LineFit
from solutions.statsmodels_ols import sheet
from tests.solutions import line_answers as shared
from tests.solutions.lessons import ROOT, Lesson, cars_key, lost, taught
from tests.solutions.line_answers import FIT, FRAME, OLS, ORIGIN, around
from tests.solutions.students import marked

FORMULA = "smf.ols(' ~ '.join(data.columns[::-1]), data).fit()"
NEW = "pd.DataFrame({data.columns[0]: [x_new]})"
RIGHT = {
    "model": [FORMULA, OLS, "sm.OLS(y, sm.add_constant(x, prepend=False)).fit()"],
    "beta1_hat": [f"{FORMULA}.params.iloc[1]", f"{FIT}.slope"],
    "beta0_hat": [f"{FORMULA}.params['Intercept']", "y.mean() - beta1_hat * x.mean()"],
    "y_hat": ["model.fittedvalues", "model.predict()", "beta0_hat + beta1_hat * x"],
    "residuals": ["model.resid", "y - y_hat"],
    "r2": ["model.rsquared", f"1 - (residuals**2).sum() / {shared.SYY}"],
    "adj_r2": ["model.rsquared_adj", "1 - (1 - r2) * (n - 1) / (n - 2)"],
    "s2_e": ["model.scale", "model.mse_resid", "(residuals**2).sum() / (n - 2)"],
    "s_e": ["np.sqrt(s2_e)", "model.scale**0.5"],
    "se_beta1": [f"{FORMULA}.bse.iloc[1]", f"float({FORMULA}.summary().tables[1].data[2][2])"],
    "slope_ci": [
        f"{FORMULA}.conf_int().iloc[1]",
        f"list(map(float, {FORMULA}.summary().tables[1].data[2][5:]))",
        around("beta1_hat", "stats.t.ppf(0.975, n - 2) * se_beta1"),
    ],
    "y_new": [f"{FORMULA}.predict({NEW})", *shared.Y_NEW],
    "se_mean": [f"{FRAME}['mean_se']", f"s_e * np.sqrt({shared.LEVERAGE})"],
    "prediction_interval": [
        f"{FRAME}[['obs_ci_lower', 'obs_ci_upper']]",
        f"{FORMULA}.get_prediction({NEW}).conf_int(obs=True)",
    ],
    "which_error": [
        "'s_e' if 'single' in question else 'se_beta1' if 'unit' in question else 'se_mean'"
    ],
}
MISTAKES = shared.mistakes(
    model={"sides_swapped": "smf.ols(' ~ '.join(data.columns), data).fit()", "no_constant": ORIGIN},
    adj_r2={"not_adjusted": "model.rsquared"},
    which_error={
        "describes_observations": "'s_e'",
        "describes_the_fitted_mean": "'se_mean'",
        "describes_the_slope": "'se_beta1'",
    },
)


def read_from(model, new):
    """Every answer, taken from the student's own model."""
    frame = f"model.get_prediction({new}).summary_frame()"
    return taught(RIGHT) | {
        "model": model,
        "beta1_hat": "np.asarray(model.params)[-1]",
        "beta0_hat": "np.asarray(model.params)[0]",
        "se_beta1": "np.asarray(model.bse)[-1].round(3)",
        "slope_ci": "np.asarray(model.conf_int())[-1].round(3)",
        "y_new": f"model.predict({new})",
        "se_mean": f"{frame}['mean_se']",
        "prediction_interval": f"{frame}.iloc[0, 4:]",
    }


class TestStatsmodels(Lesson):
    assignment = sheet
    right = RIGHT
    mistakes = (
        *shared.IN_EVERY_LESSON,
        *shared.ABOUT_THE_FITTED_MEAN,
        *shared.ABOUT_A_MODEL,
        *MISTAKES,
    )
    sometimes_harmless = tuple(mistake for name, mistake, _ in MISTAKES if name == "which_error")

    @pytest.mark.parametrize(
        ("model", "new", "mistake"),
        [
            (ORIGIN, "[x_new]", "no_constant"),
            ("sm.OLS(x, sm.add_constant(y)).fit()", "[1, x_new]", "sides_swapped"),
        ],
    )
    def test_a_wrong_model_that_is_read_rightly_costs_once(self, keys, model, new, mistake):
        for key in keys[:5]:
            assert lost(marked(key, read_from(model, new))) == {"model": mistake}

    def test_taking_scale_for_s_e_costs_once(self, keys):
        answers = taught(RIGHT) | {"s2_e": "model.scale**2", "s_e": "model.scale"}
        assert lost(marked(keys[0], answers)) == {"s2_e": "scale_squared"}

    def test_a_model_that_was_never_fitted_is_told_so(self, keys):
        result = marked(keys[0], {"model": FORMULA.removesuffix(".fit()")})["model"]
        assert result.verdict == "malformed"
        assert ".fit()" in result.message

    def test_screening_leaves_the_class_plot_honest(self, keys):
        fits = [(LineFit(key.inputs["x"], key.inputs["y"]), key.dataset.truth) for key in keys]
        errors = [(fit.slope - true["beta1"]) * fit.sxx**0.5 / true["sigma"] for fit, true in fits]
        assert abs(np.mean(errors)) < 0.2
        assert 0.85 < np.std(errors) < 1.15


@pytest.mark.parametrize(
    ("name", "value", "mistake"),
    [
        ("s_e", 15.3796, None),
        ("s_e", 236.532, "variance_for_s_e"),
        ("s_e", 0.415513, "standard_error_of_the_slope"),
        ("beta1_hat", 2.90913, "line_through_the_origin"),
        ("beta1_hat", -17.5791, "intercept_for_the_slope"),
        ("r2", 0.896289, "r2_without_a_constant"),
        ("r2", 0.909101, "sst_about_zero"),
        ("r2", 0.464089, "observed_and_fitted_swapped"),
    ],
)
def test_known_figures_on_cars(name, value, mistake):
    result = marked(cars_key(sheet, {"asked": "s_e"}, x_new=21), {name: str(value)})[name]
    assert (result.verdict, result.mistake) == ("mistake" if mistake else "correct", mistake)


def test_each_r_call_in_the_lesson_gives_what_the_python_beside_it_gives(program):
    notebook = json.loads(
        (ROOT / "source/statsmodels_ols/statsmodels_ols.ipynb").read_text("utf-8")
    )
    text = "\n".join("".join(cell["source"]) for cell in notebook["cells"])
    namespace = {"np": np, "pd": pd, "smf": smf, "cars": pd.read_csv(ROOT / "data/cars.csv")}
    script, values = ["options(digits = 15)"], []
    for python, r in re.findall(r"^\|[^|]*\| `(.+?)` \|(?: `(.+)`)? \|$", text, re.MULTILINE):
        if re.match(r"\w+ = ", python):
            exec(python, namespace)
            script.append(r)
        elif "summary()" in python:
            script.append(f"invisible({r})")
        else:
            values.append(np.ravel(eval(python, namespace)))
            ends = "[, 2:3]" if "interval =" in r else ""  # R puts the fitted value first
            script.append(f"cat(t({r}{ends}), '\\n')")
    printed = subprocess.check_output([program("Rscript"), "-"], input="\n".join(script), text=True)
    assert len(values) == 15
    for value, line in zip(values, printed.splitlines(), strict=True):
        np.testing.assert_allclose(value, np.array(line.split(), float), rtol=1e-8)
