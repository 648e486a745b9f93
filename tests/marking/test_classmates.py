import math
import random

import pytest

from betahat.marking.classmates import ClassIndex
from betahat.questions.key import Key
from betahat.questions.variants import draw_variant
from solutions.least_squares import fit
from tests.answers.cells import marked_cells
from tests.solutions.least_squares_answers import MISTAKES, TAUGHT
from tests.solutions.students import namespace_for

CLASS = 1000
# This one gives a slope of zero, after which no answer depends on the data.
SLIPS = [slip for slip in MISTAKES if slip[1] != "product_of_the_totals"]


@pytest.fixture(scope="module")
def keys():
    variants = [draw_variant(fit, b"class", number) for number in range(CLASS)]
    return [(Key(fit, variant.own), Key(fit, variant.hidden)) for variant in variants]


@pytest.fixture(scope="module")
def index(keys):
    return ClassIndex((f"s{number}", own.right) for number, (own, _) in enumerate(keys))


def sheet(keys, answers):
    return marked_cells(keys[0], [(n, f"{n} = {code}") for n, code in answers.items()], keys[1])


def typed_in(key, answers):
    namespace = namespace_for(key)
    for name, code in answers.items():
        namespace[name] = eval(code, namespace)
    numbers = {n: float(namespace[n]) for n in answers if isinstance(namespace[n], float)}
    return {name: repr(number) for name, number in numbers.items() if math.isfinite(number)}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("types_results_in", [False, True])
def test_honest_students_in_a_class_of_a_thousand_are_not_flagged(keys, index, types_results_in):
    """They slip and round. The hard case worked on a calculator and typed their own slips in."""
    rng = random.Random(5)
    for number, (own_key, _) in enumerate(keys[:100]):
        answers = TAUGHT | {name: code for name, _, code in rng.sample(SLIPS, rng.randrange(4))}
        if number % 2:
            answers |= {
                n: f"three_figures({answers[n]})" for n in ("x_bar", "beta1_hat", "s_e", "r2")
            }
        marked = sheet(keys[number], typed_in(own_key, answers) if types_results_in else answers)
        assert index.flags(f"s{number}", marked.stray_numbers) == []
        assert types_results_in or [q for q in marked.questions if q.verdict == "typed"] == [], (
            answers
        )


@pytest.mark.parametrize("figures", [3, 12])
def test_a_copier_is_matched_with_the_one_classmate(keys, index, figures):
    for number in range(20):
        theirs = keys[number + 500][0].right
        typed = {n: f"{v:.{figures}g}" for n, v in theirs.items() if isinstance(v, float)}
        (flag,) = index.flags(f"s{number}", sheet(keys[number], typed).stray_numbers)
        assert f"data of s{number + 500}:" in flag


def test_one_number_is_evidence_only_with_many_digits(keys, index):
    slope = keys[7][0].right["beta1_hat"]
    assert index.flags("s1", {"beta1_hat": float(f"{slope:.3g}")}) == []
    assert "s7" in index.flags("s1", {"beta1_hat": slope})[0]
    assert index.flags("s1", {"x_bar": keys[7][0].right["x_bar"]}) == []
    assert index.flags("s7", {"beta1_hat": slope}) == []


def test_only_the_classmate_who_fits_best_is_named():
    a, b = 1.23456789, 9.87654321
    pair = ClassIndex([("all", {"a": a, "b": b}), ("half", {"a": a, "b": 5.5}), ("me", {})])
    assert pair.flags("me", {"a": a, "b": b}) == ["Typed numbers fit the data of all: a, b."]
