import json
import subprocess
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from betahat import Dataset
from betahat.questions.key import Key
from solutions.formulas import LineFit, t_critical, two_sided_p
from solutions.least_squares import fit as least_squares

PUBLISHED = Path(__file__).parents[3] / "shared" / "data" / "published.json"
NIST_CERTIFIED = {
    "intercept": -0.262323073774029,
    "se_intercept": 0.232818234301152,
    "slope": 1.00211681802045,
    "se_slope": 0.429796848199937e-03,
    "s_e": 0.884796396144373,
    "r2": 0.999993745883712,
    "ss_reg": 4255954.13232369,
    "sse": 26.6173985294224,
    "s2_e": 0.782864662630069,
}


def random_fit(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(rng.uniform(-50, 50), rng.uniform(1, 20), rng.integers(4, 60))
    return LineFit(x, rng.normal(0, 30) + rng.normal(0, 2) * x + rng.normal(0, 8, len(x)))


def test_norris_to_eleven_digits():
    path = Path(scipy.__file__).parent / "stats/tests/data/nist_linregress/Norris.dat"
    y, x = np.loadtxt(path, skiprows=60, unpack=True)
    fit = LineFit(x, y)
    key = Key(least_squares, Dataset(pd.DataFrame({"x": x, "y": y})), partial=True).right
    key |= {"slope": key["beta1_hat"], "intercept": key["beta0_hat"]}
    for name, certified in NIST_CERTIFIED.items():
        assert getattr(fit, name) == pytest.approx(certified, rel=1e-11)
        assert name.startswith("se_") or key[name] == pytest.approx(certified, rel=1e-11)


@given(st.integers(0, 10**6))
def test_scipy_and_statsmodels_agree(seed):
    fit = random_fit(seed)
    line = stats.linregress(fit.x, fit.y)
    ours = (fit.slope, fit.intercept, fit.r, fit.p_slope, fit.se_slope, fit.se_intercept)
    assert ours == pytest.approx((*line, line.intercept_stderr), rel=1e-7, abs=0)
    model = sm.OLS(fit.y, sm.add_constant(fit.x)).fit()
    theirs = (model.ssr, model.ess, model.scale, model.rsquared_adj, *model.conf_int(0.1)[1])
    assert (fit.sse, fit.ss_reg, fit.s2_e, fit.adj_r2, *fit.slope_interval(0.9)) == pytest.approx(
        theirs
    )
    assert fit.residuals == pytest.approx(model.resid, abs=1e-8)
    assert fit.sst == pytest.approx(fit.ss_reg + fit.sse)


@given(st.integers(0, 10**6))
def test_moving_x_to_a_billion_changes_nothing_but_the_intercept(seed):
    near = random_fit(seed)
    near = LineFit((near.x * 64).round() / 64, near.y)  # so that adding 1e9 is exact
    far = LineFit(near.x + 1e9, near.y)
    for name in ("sxx", "slope", "sse", "s_e", "r2", "se_slope"):
        assert getattr(far, name) == pytest.approx(getattr(near, name), rel=1e-10)


def test_r_agrees(program, tmp_path):
    fits = [random_fit(seed) for seed in range(25)]
    frames = [pd.DataFrame({"set": n, "x": fit.x, "y": fit.y}) for n, fit in enumerate(fits)]
    pd.concat(frames).to_csv(tmp_path / "data.csv", index=False)
    script = """
    all <- read.csv("data.csv")
    for (part in split(all, all$set)) {
      m <- lm(y ~ x, part); s <- summary(m); at <- data.frame(x = 3)
      cat(format(digits = 15, c(coef(s)[, 1:2], coef(s)[2, 3:4], s$sigma, s$r.squared,
        predict(m, at, interval = "confidence")[2:3], predict(m, at, interval = "prediction")[2:3]
      )), "\\n")
    }
    """
    (tmp_path / "fit.R").write_text(script)
    printed = subprocess.check_output([program("Rscript"), "fit.R"], cwd=tmp_path, text=True)
    for fit, line in zip(fits, printed.splitlines(), strict=True):
        ours = [fit.intercept, fit.slope, fit.se_intercept, fit.se_slope, fit.t_slope, fit.p_slope]
        ours += [fit.s_e, fit.r2, *fit.mean_interval(3, 0.95), *fit.prediction_interval(3, 0.95)]
        assert ours == pytest.approx([float(word) for word in line.split()], rel=1e-9, abs=0)


def published_quantity(fit, figure):
    name, at, level = figure["quantity"], figure.get("at"), figure.get("level")
    t_intercept = fit.intercept / fit.se_intercept
    quartiles = np.quantile(fit.residuals, [0, 0.25, 0.5, 0.75, 1])
    others = dict(zip(("min", "q1", "median", "q3", "max"), quartiles, strict=True))
    others = {f"resid_{label}": value for label, value in others.items()}
    others |= {"df_resid": fit.df, "f": fit.t_slope**2, "t_intercept": t_intercept}
    others |= {"p_intercept": two_sided_p(t_intercept, fit.df), "predict": fit.predict(at or 0)}
    if level:
        margin = t_critical(level, fit.df) * fit.se_intercept
        interval, _, end = name.rpartition("_")
        return {
            "ci_intercept": (fit.intercept - margin, fit.intercept + margin),
            "ci_slope": fit.slope_interval(level),
            "ci_mean": fit.mean_interval(at or 0, level),
            "pi": fit.prediction_interval(at or 0, level),
        }[interval][end == "upper"]
    return others[name] if name in others else getattr(fit, name)


@pytest.mark.skipif(not PUBLISHED.exists(), reason="the published figures are kept outside")
def test_published_figures_to_their_last_digit():
    for label, listed in json.loads(PUBLISHED.read_text())["datasets"].items():
        data = pd.read_csv(PUBLISHED.with_name(listed["file"]))
        for column, wanted in listed.get("filter", {}).items():
            data = data[data[column] == wanted]
        fit = LineFit(*(data[listed[axis]].to_numpy(dtype=float) for axis in "xy"))
        for figure in listed["figures"]:
            pairs = (np.atleast_1d(v) for v in (published_quantity(fit, figure), figure["value"]))
            for ours, printed in zip(*pairs, strict=True):
                half_unit = 0.5 * 10.0 ** Decimal(printed).as_tuple().exponent
                expected = pytest.approx(float(printed), abs=half_unit, rel=1e-11)
                assert ours == expected, (label, figure["quantity"])
