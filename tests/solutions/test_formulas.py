"""The catalogue's formulas, and its library fit, against figures from outside."""

import subprocess
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
import statsmodels.api as sm

from betahat import Assignment, Dataset
from betahat.questions.key import Key
from solutions.common import library, line, prediction, slope, variation
from solutions.common.formulas import LineFit

DATA = Path(__file__).parents[2] / "data"
CATALOGUE = Assignment("Everything", catalogue=[library, line, variation, slope, prediction])

# Certified by NIST, in its Statistical Reference Datasets.
NORRIS = {
    "beta0_hat": -0.262323073774029,
    "se_beta0": 0.232818234301152,
    "beta1_hat": 1.00211681802045,
    "se_beta1": 0.429796848199937e-03,
    "s_e": 0.884796396144373,
    "r2": 0.999993745883712,
    "ss_reg": 4255954.13232369,
    "sse": 26.6173985294224,
    "s2_e": 0.782864662630069,
}
# As printed in David Dalpiaz, Applied Statistics with R, chapters 7 and 8. y_new is at 21 mph.
CARS = {
    "Sxx": "1370.00",
    "Sxy": "5387.40",
    "sst": "32538.98",
    "ss_reg": "21185.46",
    "sse": "11353.52",
    "beta0_hat": "-17.579095",
    "beta1_hat": "3.932409",
    "s2_e": "236.5317",
    "s_e": "15.37959",
    "r2": "0.6510794",
    "adj_r2": "0.6438",
    "se_beta0": "6.75844017",
    "se_beta1": "0.4155128",
    "t_stat": "9.463990",
    "p_value": "1.489836e-12",
    "y_new": "65.00149",
}
# As printed in R's reference output for example(anscombe), tests/Examples/datasets-Ex.Rout.save.
ANSCOMBE = {
    "beta0_hat": ("3.0000909", "3.000909", "3.0024545", "3.0017273"),
    "beta1_hat": ("0.5000909", "0.500000", "0.4997273", "0.4999091"),
    "se_beta0": ("1.1247468", "1.1253024", "1.1244812", "1.1239211"),
    "se_beta1": ("0.1179055", "0.1179637", "0.1178777", "0.1178189"),
    "p_value": ("0.002169629", "0.002178816", "0.002176305", "0.002164602"),
}


def quantities(x, y, x_new=21):
    return Key(
        CATALOGUE, Dataset(pd.DataFrame({"x": x, "y": y}), given={"x_new": x_new})
    ).quantities


def random_sample(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(rng.uniform(-50, 50), rng.uniform(1, 20), rng.integers(4, 60))
    return x, rng.normal(0, 30) + rng.normal(0, 2) * x + rng.normal(0, 8, len(x))


def as_printed(figure):
    return pytest.approx(float(figure), abs=0.5 * 10.0 ** Decimal(figure).as_tuple().exponent)


def test_norris_to_eleven_digits():
    path = Path(scipy.__file__).parent / "stats/tests/data/nist_linregress/Norris.dat"
    y, x = np.loadtxt(path, skiprows=60, unpack=True)
    ours = quantities(x, y)
    assert {name: ours[name] for name in NORRIS} == pytest.approx(NORRIS, rel=1e-11, abs=0)


def test_published_figures_for_the_cars_to_their_last_digit():
    cars = pd.read_csv(DATA / "cars.csv")
    ours = quantities(cars.speed, cars.dist)
    for name, figure in CARS.items():
        assert ours[name] == as_printed(figure), name


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_published_figures_for_anscombes_quartet_to_their_last_digit(number):
    quartet = pd.read_csv(DATA / "anscombe.csv")
    ours = quantities(quartet[f"x{number}"], quartet[f"y{number}"])
    for name, figures in ANSCOMBE.items():
        assert ours[name] == as_printed(figures[number - 1]), name


@pytest.mark.parametrize("constant", [True, False])
def test_the_library_fit_is_what_statsmodels_reports(constant):
    for x, y in map(random_sample, range(20)):
        fit, model = LineFit(x, y, constant), sm.OLS(y, sm.add_constant(x) if constant else x).fit()
        at = model.get_prediction([1, 3] if constant else [3])
        ours = (fit.slope, fit.se_slope, fit.s2_e, fit.r**2, fit.adj_r2, fit.df, *fit.residuals)
        theirs = (model.params[-1], model.bse[-1], model.scale, model.rsquared, model.rsquared_adj)
        assert ours == pytest.approx((*theirs, model.df_resid, *model.resid))
        assert (fit.predict(3), fit.se_mean(3)) == pytest.approx((*at.predicted_mean, *at.se_mean))


def test_r_agrees(program, tmp_path):
    samples = [random_sample(seed) for seed in range(25)]
    frames = [pd.DataFrame({"set": n, "x": x, "y": y}) for n, (x, y) in enumerate(samples)]
    pd.concat(frames).to_csv(tmp_path / "data.csv", index=False)
    script = """
    all <- read.csv("data.csv")
    for (part in split(all, all$set)) {
      m <- lm(y ~ x, part); s <- summary(m); at <- data.frame(x = 3)
      cat(format(digits = 15, c(coef(s)[, 1:2], coef(s)[2, 3:4], s$sigma, s$r.squared,
        s$adj.r.squared, cor(part$x, part$y), confint(m)[2, ],
        predict(m, at, interval = "confidence")[2:3], predict(m, at, interval = "prediction")[2:3]
      )), "\\n")
    }
    """
    names = ["beta0_hat", "beta1_hat", "se_beta0", "se_beta1", "t_stat", "p_value", "s_e", "r2"]
    names += ["adj_r2", "r", "slope_ci", "mean_ci", "prediction_interval"]
    (tmp_path / "fit.R").write_text(script)
    printed = subprocess.check_output([program("Rscript"), "fit.R"], cwd=tmp_path, text=True)
    for (x, y), row in zip(samples, printed.splitlines(), strict=True):
        ours = quantities(x, y, x_new=3)
        expected = np.array(row.split(), float)
        np.testing.assert_allclose(np.hstack([ours[name] for name in names]), expected, rtol=1e-9)
