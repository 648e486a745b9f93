import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from betahat import Dataset
from betahat.marking.marker import Marker
from betahat.questions.key import Key
from solutions.least_squares import fit
from solutions.stories import STORIES
from tests.solutions.least_squares_answers import MISTAKES, RIGHT, TAUGHT
from tests.solutions.students import drawn_key, marked, namespace_for, reading

DRAWS = 1000
CANCELLING = ("square_of_the_total", "product_of_the_totals", "square_of_the_sum")
NOT_NUMBERS = ("predict", "prediction_type")


@pytest.fixture(scope="module")
def keys():
    return [drawn_key(fit, number) for number in range(DRAWS)]


@pytest.fixture(scope="module")
def cars():
    data = pd.read_csv(Path(__file__).parents[2] / "data" / "cars.csv")
    return Key(fit, Dataset(data, given={"x_new": 21}, real=True))


def any_route(rng):
    return {name: rng.choice(ways) for name, ways in RIGHT.items()}


def lost(results):
    return {name: (q.verdict, q.mistake) for name, q in results.items() if q.score < q.max_score}


def test_no_right_answer_is_rejected(keys):
    rng = random.Random(1)
    for key in keys:
        assert {q.verdict for q in marked(key, any_route(rng)).values()} == {"correct"}


def test_rounding_to_three_figures_costs_nothing_even_when_carried_on(keys):
    rng = random.Random(2)
    for number, key in enumerate(keys):
        share = 1.0 if number % 2 else 0.5
        answers = {
            name: code if name in NOT_NUMBERS or rng.random() > share else f"three_figures({code})"
            for name, code in (any_route(rng) if number % 4 < 2 else TAUGHT).items()
        }
        assert {q.verdict for q in marked(key, answers).values()} == {"correct"}, (number, answers)


def test_rounding_to_three_decimals_costs_nothing(keys):
    answers = {n: c if n in NOT_NUMBERS else f"np.round({c}, 3)" for n, c in TAUGHT.items()}
    for key in keys[:200]:
        assert lost(marked(key, answers)) == {}


def test_each_named_mistake_gets_its_own_hint(keys):
    for key in keys:
        worked = namespace_for(key)
        for name, code in TAUGHT.items():
            reading(key, name, code, worked)
        marker = Marker(key)
        for name, mistake, code in MISTAKES:
            judged = marker.judge(fit.questions[name], reading(key, name, code, dict(worked)))
            assert (judged.verdict, judged.mistake) == ("mistake", mistake)
            assert judged.credit < 1


def test_a_single_slip_costs_only_its_own_question(keys):
    rng = random.Random(3)
    judged = 0
    for number, key in enumerate(keys * 2):
        name, mistake, code = MISTAKES[number % len(MISTAKES)]
        answers = any_route(rng) | {name: code}
        with np.errstate(all="ignore"):
            results = marked(key, answers)
        # Nothing follows from zero, be it exact or rounding dust, or from the NaN that is the root
        # of a negative SSE. Grading runs the later cells again then: see test_one_slip.py.
        cancels = mistake in CANCELLING
        if not cancels and all(q.verdict != "malformed" for q in results.values()):
            judged += 1
            assert lost(results) == {name: ("mistake", mistake)}, (number, answers)
    assert judged > 1.7 * DRAWS


def test_every_named_mistake_is_tried_above():
    named = {(q.name, m.name) for q in fit.automatic for m in q.mistakes if "plot" not in q.name}
    assert named == {(name, mistake) for name, mistake, _ in MISTAKES}


def test_an_unnamed_slip_follows_through_on_every_route_to_r2(keys):
    wrong_slope = TAUGHT | {"beta1_hat": "1.3 * Sxy / Sxx"}
    values = set()
    for route in RIGHT["r2"]:
        results = marked(keys[0], wrong_slope | {"r2": route})
        assert lost(results) == {"beta1_hat": ("wrong", None)}
        values.add(round(results["r2"].value, 6))
    assert len(values) == 3


@pytest.mark.parametrize("slope", ["0.0", "3e-27", "np.nan"])
def test_nothing_follows_through_from_a_degenerate_slope(keys, slope):
    results = marked(keys[0], TAUGHT | {"beta1_hat": slope})
    assert results["beta0_hat"].score == results["y_hat"].score == results["predict"].score == 0


def test_values_may_follow_sorted_data_but_no_other_order(keys):
    def verdict(order):
        return marked(keys[0], TAUGHT | {"residuals": f"(y - y_hat)[{order}]"})["residuals"].verdict

    assert [verdict(f"np.argsort({by})") for by in ("x", "-y")] == ["correct", "correct"]
    assert [verdict(order) for order in ("::-1", "np.argsort(y - y_hat)")] == ["wrong", "wrong"]


def test_a_right_value_that_is_rounded_too_far_is_told_so(cars):
    result = marked(cars, {"beta1_hat": "3.9"})["beta1_hat"]
    assert (result.score, "rounded too far" in result.message) == (0, True)
    assert "rounded" not in marked(cars, {"r2": "1.0"})["r2"].message


def test_a_sheet_of_zeros_earns_nothing(keys):
    zeros = {name: "0 * x" if name in ("y_hat", "residuals") else "0" for name in TAUGHT}
    assert sum(q.score for q in marked(keys[0], zeros).values()) == 0


def test_unpacking_in_the_wrong_order_costs_once(keys):
    swapped = {"beta1_hat": "np.polyfit(x, y, 1)[1]", "beta0_hat": "np.polyfit(x, y, 1)[0]"}
    assert list(lost(marked(keys[0], TAUGHT | swapped))) == ["beta1_hat"]


@pytest.mark.parametrize(
    ("name", "wrap"),
    [
        *[("beta1_hat", wrap) for wrap in ("float({})", "np.float32({})", "[{}]", "({},)")],
        *[("beta1_hat", wrap) for wrap in ("np.array([[{}]])", "pd.Series([{}])")],
        *[("y_hat", wrap) for wrap in ("list({})", "tuple({})", "pd.Series({})")],
        *[("y_hat", wrap) for wrap in ("({}).reshape(-1, 1)", "pd.DataFrame({})")],
    ],
)
def test_any_container_will_do(keys, name, wrap):
    up_to = dict(list(TAUGHT.items())[: list(TAUGHT).index(name)])
    assert marked(keys[0], up_to | {name: wrap.format(TAUGHT[name])})[name].verdict == "correct"


@pytest.mark.parametrize(
    ("name", "value", "mistake"),
    [
        ("beta1_hat", 3.93241, None),
        ("beta0_hat", -17.5791, None),
        ("sse", 11353.5, None),
        ("s_e", 15.3796, None),
        ("r2", 0.651079, None),
        ("beta1_hat", 4.01266, "mixed_divisors"),
        ("beta1_hat", 0.165568, "x_and_y_swapped"),
        ("beta1_hat", 2.90913, "line_through_the_origin"),
        ("beta1_hat", 0.806895, "correlation_for_the_slope"),
        ("beta1_hat", 41.2903, "slope_on_rescaled_x"),
        ("beta0_hat", 39.4408, "intercept_on_rescaled_x"),
        ("sse", 2686222, "sum_over_all_pairs"),
        ("sse", 227.070, "mean_of_squares"),
        ("sse", 0, "square_of_the_sum"),
        ("s_e", 15.0689, "divides_by_n"),
        ("s_e", 15.2218, "divides_by_n_minus_1"),
        ("s_e", 0.415513, "standard_error_of_the_slope"),
        ("s_e", 236.532, "variance_for_s_e"),
        ("r2", 0.806895, "r_not_squared"),
        ("r2", 0.896289, "r2_without_a_constant"),
        ("r2", 0.464089, "observed_and_fitted_swapped"),
        ("r2", 0.909101, "sst_about_zero"),
    ],
)
def test_known_figures_on_cars(cars, name, value, mistake):
    result = marked(cars, {name: str(value)})[name]
    assert (result.verdict, result.mistake) == ("mistake" if mistake else "correct", mistake)


def test_hints_give_no_value():
    for mistake in (m for question in fit.automatic for m in question.mistakes):
        assert not re.search(r"\d\.\d|\d\d", mistake.hint), mistake.name


def test_data_is_believable_and_differs_by_student(keys):
    stories = {story.name: story for story in STORIES}
    for key in keys:
        story, (x, y) = stories[key.dataset.story], (key.inputs["x"], key.inputs["y"])
        assert 0 <= story.x_range[0] <= x.min() <= x.max() <= story.x_range[1]
        assert 0 < story.possible_ys[0] <= y.min() <= y.max() <= story.possible_ys[1]
        assert np.array_equal(y, y.round(story.y.decimals))
    assert {key.dataset.story for key in keys} == set(stories)
    assert len({story.field for story in STORIES}) >= 6
    assert len({key.dataset.truth["beta1"] for key in keys}) == DRAWS
    assert 0.4 < np.mean([key.right["beta1_hat"] > 0 for key in keys]) < 0.6


def test_the_key_keeps_its_digits_when_x_is_near_a_billion(cars):
    far = cars.dataset.data.assign(speed=lambda data: data.speed + 1e9)
    moved = Key(fit, replace(cars.dataset, data=far))
    for name in ("Sxx", "Sxy", "beta1_hat", "sse", "s_e", "r2"):
        assert moved.right[name] == pytest.approx(cars.right[name], rel=1e-11)
