"""Simulated students draw in every way they might, rightly and wrongly."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

from betahat.questions.key import Key
from betahat.questions.variants import draw_variant
from solutions import draws
from solutions.simulation import ROWS, SMALLEST_SIGMA, lesson
from tests.answers.cells import LABELS, marked_cells, outcomes

DRAWN = ("y_sim", "simulate", "slopes", "slopes_4n")
SLOPE = "slope = lambda x, y: (x - x.mean()) @ np.ravel(y) / (len(x) * x.var())"
LEGEND = "; plt.legend(['sample', 'true', 'fitted'])"
NORMAL = "rng.normal(0, sigma, len(x))"


@cache
def keys(number):
    variant = draw_variant(lesson, b"tests", number)
    return Key(lesson, variant.own), Key(lesson, variant.hidden)


def sheet(errors=NORMAL, line="beta0 + beta1 * x", seed=1, plots=False, **changes):
    cells = {
        "start": f"import random; random.seed({seed}); np.random.seed({seed})\n"
        f"rng = np.random.default_rng({seed}); {SLOPE}",
        "true_means": f"true_means = {line}",
        "y_sim": f"y_sim = true_means + {errors}",
        "beta1_hat": "beta1_hat = stats.linregress(x, y_sim).slope",
        "beta0_hat": "beta0_hat = np.mean(y_sim) - beta1_hat * x.mean()",
        "lines_plot": "plt.plot(x, y_sim, '.', x, true_means, x, beta0_hat + beta1_hat * x)"
        + LABELS
        + LEGEND,
        "simulate": f"def simulate(x, beta0, beta1, sigma): return {line} + {errors}",
        "slopes": "slopes = [slope(x, simulate(x, beta0, beta1, sigma)) for _ in range(1000)]",
        "slopes_histogram": "sns.histplot(slopes)" + LABELS,
        "bias": "bias = sum(slopes) / len(slopes) - beta1",
        "sd_simulated": "sd_simulated = np.std(slopes)",
        "sd_theory": "sd_theory = sigma / (x.std() * len(x) ** 0.5)",
        "slopes_4n": "big = np.repeat(x, 4)\n"
        "slopes_4n = [slope(big, simulate(big, beta0, beta1, sigma)) for _ in range(1000)]",
        "z_study": "z_study = (slope(x, y) - beta1) / sd_theory",
    } | changes
    return [c for c in cells.items() if plots or c[0] not in ("lines_plot", "slopes_histogram")]


def losses(number, cells):
    found = outcomes(keys(number)[0], cells)
    return {name: why for name, why in found.items() if why not in ("correct", "follow_through")}


@pytest.mark.parametrize(
    ("number", "errors"),
    list(
        enumerate(
            [
                NORMAL,
                "sigma * rng.standard_normal(x.shape)",
                "np.random.normal(scale=sigma, size=x.size)",
                "np.random.randn(len(x)) * sigma",
                "stats.norm.rvs(0, sigma, len(x))",
                "stats.norm.ppf(rng.random(len(x)), scale=sigma)",
                "np.array([random.gauss(0, sigma) for _ in x])",
                "rng.normal(0, sigma, len(x)).round()",
            ]
        )
    ),
)
def test_any_way_of_drawing_earns_every_mark_and_raises_no_flag(number, errors):
    own, hidden = keys(number)
    marked = marked_cells(own, sheet(errors, seed=number, plots=True), hidden)
    assert {q.verdict for q in marked.questions if q.name != "explanation"} == {"correct"}
    assert marked.flags == []


def test_draws_that_differ_between_the_two_runs_are_not_called_typed():
    own, hidden = keys(0)
    cells = sheet(start=SLOPE, plots=True)
    marked = marked_cells(own, cells, hidden, rng=np.random.default_rng(1))
    assert sum(q.score for q in marked.questions) == lesson.max_score - 3
    assert marked.flags == []


def test_every_seed_that_students_favour_passes_inside_the_function():
    key, question = keys(0)[0], lesson.questions["simulate"]
    law = key.right["simulate"]
    for seed in [*range(200), 1234, 12345, 123456, *range(2020, 2040)]:
        for generator in (np.random.default_rng(seed), np.random.RandomState(seed)):
            drawn = generator.normal(law.means, law.sd)
            assert question.kind.matches(drawn, law, question.tolerance), seed


def test_a_seed_inside_the_function_costs_the_function_and_not_the_loops():
    seeded = "def simulate(x, a, b, s): return np.random.default_rng(42).normal(a + b * x, s)"
    assert losses(0, sheet(simulate=seeded)) == {"simulate": "same_sample_every_time"}


def test_two_lines_need_a_legend():
    plot = dict(sheet(plots=True))["lines_plot"].removesuffix(LEGEND)
    assert losses(0, sheet(plots=True, lines_plot=plot)) == {"lines_plot": "no_legend"}


def test_screening_leaves_the_studys_own_sample_an_honest_one():
    z = [keys(number)[0].right["z_study"] for number in range(150)]
    assert stats.kstest(z, "norm").pvalue > 0.01


@pytest.mark.parametrize(
    ("slip", "expected"),
    [
        ({"errors": "rng.normal(0, sigma**2, len(x))"}, {"y_sim": "variance_for_sigma"}),
        ({"errors": "rng.normal(0, np.sqrt(sigma), len(x))"}, {"y_sim": "root_of_sigma"}),
        ({"errors": "np.random.randn(len(x))"}, {"y_sim": "sigma_left_out"}),
        ({"line": "beta1 + beta0 * x"}, {"true_means": "coefficients_swapped"}),
        ({"line": "beta1 * x"}, {"true_means": "intercept_left_out"}),
        ({"line": "beta0 - beta1 * x"}, {"true_means": "slope_subtracted"}),
        ({"line": "5 - 2 * x"}, {"true_means": "line_of_the_example"}),
        ({"y_sim": f"y_sim = {NORMAL}"}, {"y_sim": "errors_alone"}),
        ({"y_sim": f"y_sim = y + {NORMAL}"}, {"y_sim": "errors_added_to_y"}),
        ({"y_sim": "y_sim = y"}, {"y_sim": "copy_of_the_data"}),
        (
            {"simulate": "def simulate(x, a, b, s): return rng.normal(a + b * x, s**2)"},
            {"simulate": "variance_for_sigma"},
        ),
        (
            {"simulate": "def simulate(x, a, b, s): return rng.normal(beta0 + beta1 * x, sigma)"},
            {"simulate": "arguments_ignored"},
        ),
        (
            {"simulate": "def simulate(x, a, b, s): return a + b * x + rng.uniform(-s, s, len(x))"},
            {"simulate": "wrong_spread"},
        ),
        (
            {"simulate": "simulate = lambda x, a, b, s: a + b * x + rng.choice([-s, s], x.size)"},
            {"simulate": "not_independent_and_normal"},
        ),
        (
            {
                "beta1_hat": "beta1_hat = slope(x, y)",
                "beta0_hat": "beta0_hat = np.polyfit(x, y, 1)[1]",
            },
            {"beta1_hat": "slope_of_y"},
        ),
        (
            {"beta1_hat": "beta0_hat, beta1_hat = np.polyfit(x, y_sim, 1)", "beta0_hat": ""},
            {"beta1_hat": "intercept_for_the_slope"},
        ),
        ({"bias": "bias = np.mean(slopes)"}, {"bias": "mean_of_the_slopes"}),
        (
            {"sd_simulated": "sd_simulated = np.var(slopes)"},
            {"sd_simulated": "variance_of_the_slopes"},
        ),
        ({"sd_simulated": "sd_simulated = sigma / x.std() / 80**0.5"}, {"sd_simulated": "wrong"}),
        ({"sd_theory": "sd_theory = sigma / x.std()"}, {"sd_theory": "sd_of_x_for_root_sxx"}),
        ({"slopes_4n": "slopes_4n = slopes"}, {"slopes_4n": "sample_size_unchanged"}),
    ],
)
def test_a_slip_gets_its_own_hint_and_costs_once(slip, expected):
    number = len(str(slip)) % 3
    assert losses(number, sheet(seed=number, **slip)) == expected


@pytest.mark.parametrize(
    ("errors", "flaw"), [("0", "no_errors"), ("rng.normal(0, sigma)", "one_error_for_all")]
)
def test_output_without_scatter_costs_once(errors, flaw):
    assert losses(0, sheet(errors)) == {"y_sim": flaw}


def test_too_few_repeats_cost_only_their_own_marks():
    few = "slopes = [slope(x, simulate(x, beta0, beta1, sigma)) for _ in range(100)]"
    assert losses(0, sheet(slopes=few, plots=True)) == {"slopes": "malformed"}


def test_numbers_rounded_to_three_figures_pass_unless_they_were_typed():
    own, hidden = keys(0)
    rounded = sheet(beta1_hat="beta1_hat = three_figures(slope(x, y_sim))")
    assert set(outcomes(own, rounded, hidden).values()) == {"correct"}
    x, given = own.inputs["x"], own.dataset.given
    y_sim = np.random.default_rng(1).normal(given["beta0"] + given["beta1"] * x, given["sigma"])
    typed = sheet(beta1_hat=f"beta1_hat = {np.polyfit(x, y_sim, 1)[0]:.4g}")
    assert outcomes(own, typed, hidden)["beta1_hat"] == "typed"


def test_the_chances_of_a_false_alarm_add_up_to_less_than_1_in_100_000():
    laws = [keys(0)[0].right[name] for name in DRAWN]
    assert sum(len(law.p_values(law.example)) for law in laws) * draws.FALSE_ALARM < 1e-5


@pytest.mark.parametrize("name", DRAWN)
def test_each_p_value_is_uniform_on_right_draws_so_that_sum_is_a_true_bound(name):
    law, rng = keys(0)[0].right[name], np.random.default_rng(2)
    samples = (rng.normal(law.means, law.sd) for _ in range(2000))
    p_values = np.array([[p for _, p in law.p_values(sample)] for sample in samples])
    for column in p_values.T:
        assert stats.kstest(column, "uniform").pvalue > 1e-3
        assert np.mean(column < 0.01) < 0.02


def test_even_the_smallest_sigma_is_told_from_its_square_and_its_root():
    lowest, highest = stats.chi2.ppf([draws.FALSE_ALARM / 2, 1 - draws.FALSE_ALARM / 2], ROWS - 1)
    assert stats.chi2.cdf(highest / SMALLEST_SIGMA**2, ROWS - 1) < 1e-30
    assert stats.chi2.sf(lowest * SMALLEST_SIGMA, ROWS - 1) < 1e-20
    assert min(keys(number)[0].inputs["sigma"] for number in range(20)) >= SMALLEST_SIGMA


@pytest.mark.parametrize(
    ("errors", "line", "expected"),
    [
        (NORMAL, "np.polyval(np.polyfit(x, y_sim, 1), x)", None),
        (NORMAL, "beta0_hat + beta1_hat * x", "missing_line"),
        (f"5 * {NORMAL}", "np.polyval(np.polyfit(x, y_sim, 1), x)", "wrong"),
    ],
)
def test_a_plot_of_a_sample_drawn_again_is_marked_on_that_sample(errors, line, expected):
    plot = f"y_sim = true_means + {errors}\nplt.plot(x, y_sim, '.', x, true_means, x, {line})"
    lost = losses(1, sheet(plots=True, lines_plot=plot + LABELS + LEGEND))
    assert lost == ({"lines_plot": expected} if expected else {})


@pytest.mark.parametrize(("errors", "lost"), [(NORMAL, set()), (f"5 * {NORMAL}", {"beta1_hat"})])
def test_a_sample_drawn_again_in_a_later_answer_counts_if_it_is_right(errors, lost):
    fit = f"y_sim = true_means + {errors}\nbeta1_hat = slope(x, y_sim)"
    again = dict(sheet())["slopes"] + "\nbias = np.mean(slopes) - beta1"
    found = losses(1, sheet(beta1_hat=fit, bias=again, plots=True))
    assert found.keys() - {"beta0_hat", "lines_plot"} == lost
    assert bool(found) == bool(lost)
