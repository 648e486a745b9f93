from dataclasses import replace

import numpy as np
import pytest

from betahat.questions.key import Key
from solutions.least_squares import STORIES, fit
from tests.solutions.least_squares_answers import MISTAKES, RIGHT, TAUGHT
from tests.solutions.lessons import Lesson, cars_key, lost
from tests.solutions.students import drawn_key, marked


class TestLeastSquares(Lesson):
    assignment = fit
    right = RIGHT
    mistakes = MISTAKES

    def test_data_is_believable_and_differs_by_student(self, keys):
        stories = {story.name: story for story in STORIES}
        for key in keys:
            story, (x, y) = stories[key.dataset.story], (key.inputs["x"], key.inputs["y"])
            assert 0 <= story.x_range[0] <= x.min() <= x.max() <= story.x_range[1]
            assert 0 < story.possible_ys[0] <= y.min() <= y.max() <= story.possible_ys[1]
            assert np.array_equal(y, y.round(story.y.decimals))
        assert {key.dataset.story for key in keys} == set(stories)
        assert len({key.dataset.truth["beta1"] for key in keys}) == len(keys)


@pytest.fixture(scope="module")
def key():
    return drawn_key(fit, 0)


@pytest.fixture(scope="module")
def cars():
    return cars_key(fit, x_new=21)


def test_an_unnamed_slip_follows_through_on_every_route_to_r2(key):
    wrong_slope = TAUGHT | {"beta1_hat": "1.3 * Sxy / Sxx"}
    values = set()
    for route in RIGHT["r2"]:
        results = marked(key, wrong_slope | {"r2": route})
        assert lost(results) == {"beta1_hat": "wrong"}
        values.add(round(results["r2"].value, 6))
    assert len(values) == 3


def test_values_may_follow_sorted_data_but_no_other_order(key):
    def verdict(order):
        return marked(key, TAUGHT | {"residuals": f"(y - y_hat)[{order}]"})["residuals"].verdict

    assert [verdict(f"np.argsort({by})") for by in ("x", "-y")] == ["correct", "correct"]
    assert [verdict(order) for order in ("::-1", "np.argsort(y - y_hat)")] == ["wrong", "wrong"]


def test_a_right_value_that_is_rounded_too_far_is_told_so(cars):
    result = marked(cars, {"beta1_hat": "3.9"})["beta1_hat"]
    assert (result.score, "rounded too far" in result.message) == (0, True)
    assert "rounded" not in marked(cars, {"r2": "1.0"})["r2"].message


def test_a_sheet_of_zeros_earns_nothing(key):
    zeros = {name: "0 * x" if name in ("y_hat", "residuals") else "0" for name in TAUGHT}
    assert sum(q.score for q in marked(key, zeros).values()) == 0


def test_unpacking_in_the_wrong_order_costs_once(key):
    swapped = {"beta1_hat": "np.polyfit(x, y, 1)[1]", "beta0_hat": "np.polyfit(x, y, 1)[0]"}
    assert list(lost(marked(key, TAUGHT | swapped))) == ["beta1_hat"]


@pytest.mark.parametrize(
    ("name", "wrap"),
    [
        *[("beta1_hat", wrap) for wrap in ("float({})", "np.float32({})", "[{}]", "({},)")],
        *[("beta1_hat", wrap) for wrap in ("np.array([[{}]])", "pd.Series([{}])")],
        *[("y_hat", wrap) for wrap in ("list({})", "tuple({})", "pd.Series({})")],
        *[("y_hat", wrap) for wrap in ("({}).reshape(-1, 1)", "pd.DataFrame({})")],
    ],
)
def test_any_container_will_do(key, name, wrap):
    up_to = dict(list(TAUGHT.items())[: list(TAUGHT).index(name)])
    assert marked(key, up_to | {name: wrap.format(TAUGHT[name])})[name].verdict == "correct"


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


def test_the_key_keeps_its_digits_when_x_is_near_a_billion(cars):
    far = cars.dataset.data.assign(speed=lambda data: data.speed + 1e9)
    moved = Key(fit, replace(cars.dataset, data=far))
    for name in ("Sxx", "Sxy", "beta1_hat", "sse", "s_e", "r2"):
        assert moved.right[name] == pytest.approx(cars.right[name], rel=1e-7)
