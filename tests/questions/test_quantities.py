"""Quantities that are not asked for, and the slips that are stated on them."""

from types import ModuleType

import numpy as np
import pandas as pd
import pytest

from betahat import Assignment, Dataset, quantity
from betahat.errors import AuthorError
from betahat.questions.key import Key

DATA = Dataset(pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": [2, 4, 6, 8, 10, 12]}), truth={"b": 2})


@pytest.fixture
def shared():
    @quantity()
    def df(n):
        return n - 1

    @df.slip(credit=0.5, names={"sd": "sd_on_n"})
    def divides_by_n(df):
        """One degree of freedom went on the mean."""
        return df + 1

    @quantity()
    def total(y):
        return np.sum((y - y.mean()) ** 2)

    @quantity()
    def variance(total, df):
        return total / df

    @variance.mistake()
    def not_divided(total):
        """This is the sum."""
        return total

    @quantity()
    def sd(variance):
        return np.sqrt(variance)

    @quantity()
    def above(y, limit):
        return np.sum(y > limit)

    module = ModuleType("shared")
    vars(module).update(df=df, total=total, variance=variance, sd=sd, above=above)
    return module


def asking(shared, *names, **options):
    lesson = Assignment("Spread", catalogue=[shared], **options)
    for name in names:
        lesson.ask(name, points=1)
    return lesson


def wrong_values(lesson, name):
    return {m.name: value for m, value in Key(lesson, DATA).mistaken(lesson.questions[name])}


def test_the_key_has_every_quantity_that_the_data_allows_and_no_secret(shared):
    key = Key(asking(shared, "sd"), DATA)
    assert key.right == {"sd": np.sqrt(14)}
    assert key.quantities.keys() >= {"data", "x", "y", "n", "df", "total", "variance", "sd"}
    assert key.quantities.keys().isdisjoint({"above", "b"})
    assert (key.quantities["Sxy"], key.quantities["var_y"]) == (35, 14)
    assert (key.quantities["df"], key.quantities["total"]) == (5, 70)


@pytest.mark.parametrize("asked", [["sd"], ["total", "sd"], ["sd", "total"]])
def test_a_changed_quantity_reaches_what_follows_whether_or_not_it_is_asked(shared, asked):
    assert Key(asking(shared, *asked), DATA, changed={"total": 45}).right["sd"] == 3


def test_a_formula_follows_an_earlier_answer_through_what_is_not_asked(shared):
    formula = asking(shared, "total", "sd").questions["sd"].formulas[0]
    assert formula.parameters == ("total", "n")
    assert formula.body(20, 6) == 2
    assert formula.on({"total": 20, "n": 6, "df": 20}) == 1


def test_a_slip_gives_each_question_its_wrong_value_and_is_one_slip(shared):
    lesson = asking(shared, "sd", "variance")
    assert wrong_values(lesson, "sd") == {"sd_on_n": np.sqrt(70 / 6)}
    assert wrong_values(lesson, "variance") == {"not_divided": 70, "divides_by_n": 70 / 6}
    in_sd, in_variance = (question.mistakes[-1] for question in lesson.automatic)
    assert in_sd.origin is in_variance.origin
    assert (in_sd.credit, in_sd.hint) == (0.5, "One degree of freedom went on the mean.")


def test_a_slip_stops_at_an_answer_unless_a_route_goes_round_it(shared):
    lesson = asking(shared, "variance", "sd")
    assert wrong_values(lesson, "sd") == {}
    lesson.questions["sd"].route(lambda total, df: np.sqrt(total / df))
    assert wrong_values(lesson, "sd") == {"sd_on_n": np.sqrt(70 / 6)}


def test_a_slip_that_cancels_is_no_mistake(shared):
    lesson = asking(shared)

    @lesson.question(points=1)
    def total_again(variance, df):
        return variance * df

    assert wrong_values(lesson, "total_again") == {}


def test_what_one_assignment_changes_does_not_reach_another(shared):
    changed = asking(shared, "variance", leave_out=["divides_by_n"])
    changed.questions["variance"].mistakes[0].route(lambda total: -total)

    @changed.questions["variance"].mistake()
    def doubled(variance):
        """Too large."""
        return 2 * variance

    assert wrong_values(changed, "variance") == {"not_divided": -70, "doubled": 28}
    assert wrong_values(asking(shared, "variance"), "variance") == {
        "not_divided": 70,
        "divides_by_n": 70 / 6,
    }


def test_an_assignment_may_replace_a_shared_quantity(shared):
    lesson = asking(shared)

    @lesson.quantity()
    def df(n):
        return n + 1

    lesson.ask("variance", points=1)
    assert Key(lesson, DATA).right == {"variance": 10}


def test_an_author_is_told_what_is_out_of_order_or_unknown(shared):
    lesson = asking(shared, "sd")

    def df(n):
        """A hint."""

    with pytest.raises(AuthorError, match="put slip df above question sd"):
        lesson.quantities["df"].slip()(df)
    with pytest.raises(AuthorError, match="put df above question sd"):
        lesson.quantity()(df)
    with pytest.raises(AuthorError, match=r"no quantity called 'SD'.*knows: df, total"):
        lesson.ask("SD", points=1)
    with pytest.raises(AuthorError, match="no mistake called typo"):
        asking(shared, leave_out=["typo"])
    with pytest.raises(AuthorError, match="question above asks for 'limit'"):
        Key(asking(shared, "above"), DATA)


def test_a_circle_of_quantities_is_refused(shared):
    lesson = asking(shared)

    @lesson.quantity()
    def total(variance, df):
        return variance * df

    with pytest.raises(AuthorError, match="variance is worked out from itself"):
        lesson.ask("sd", points=1)


def test_a_rubric_is_scaled_to_the_points_unless_it_only_deducts():
    lesson = Assignment("Words")
    assert lesson.written("a", points=2, rubric=[(-1, "No units.")]).rubric == ((-1, "No units."),)
    scaled = lesson.written("b", points=6, rubric=[(2, "Slope."), (1, "Units."), (-0.5, "Cause.")])
    assert scaled.rubric == ((4, "Slope."), (2, "Units."), (-1, "Cause."))
    with pytest.raises(AuthorError, match="each with a sentence"):
        lesson.written("c", points=2, rubric=[(2, " ")])
