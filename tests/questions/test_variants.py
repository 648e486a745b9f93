import pandas as pd
import pytest

from betahat import Assignment, Dataset
from betahat.errors import AuthorError
from betahat.questions.key import Key
from betahat.questions.screening import objection
from betahat.questions.variants import draw_variant
from solutions.least_squares import fit


def with_mistakes(*offsets, draw=None, credit=0.5):
    """The right answer is the first x, and each mistake is that plus an offset."""
    assignment = Assignment("Offsets")
    assignment.data(draw or (lambda rng: table(rng.uniform(2, 8, 3))))

    @assignment.question(points=1)
    def first(x):
        return x[0]

    for number, offset in enumerate(offsets):
        first.mistake(credit=number * credit)(off_by(offset, f"off{number}"))
    return assignment


def off_by(offset, name):
    def mistake(first):
        """Off."""
        return first + offset

    mistake.__name__ = name
    return mistake


def table(x, **options):
    return Dataset(pd.DataFrame({"x": x, "y": x}), **options)


def test_data_depends_on_the_key_and_the_labels_and_nothing_else():
    def csv(*seed):
        return draw_variant(fit, *seed).own.csv

    assert csv(b"k", "a", "bc") == csv(b"k", "a", "bc")
    assert len({csv(b"k", "a", "bc"), csv(b"k", "ab", "c"), csv(b"other", "a", "bc")}) == 3


def test_hidden_data_has_the_same_frame_and_every_answer_moves():
    for number in range(100):
        variant = draw_variant(fit, b"k", number)
        own, hidden = variant.own, variant.hidden
        assert (own.data.shape, list(own.data), own.given) == (
            hidden.data.shape,
            list(hidden.data),
            hidden.given,
        )
        assert all(Key(fit, own).moves(q, Key(fit, hidden)) for q in fit.automatic if q.must_move)


@pytest.mark.parametrize(
    ("offsets", "complaint"),
    [
        ((0.021,), None),
        ((0.019,), "off0 is too close to the right answer"),
        ((0.0,), "off0 is too close to the right answer"),
        ((1, 1.021), None),
        ((1, 1.019), "off0 and off1 are too close together"),
        ((1, 1), None),
    ],
)
def test_screening_wants_four_tolerances_between_answers(offsets, complaint):
    found = objection(Key(with_mistakes(*offsets), table([5.0, 1, 2])))
    assert found is None if complaint is None else complaint in found


@pytest.mark.parametrize(("second", "issued"), [(1.001, True), (1.0001, False)])
def test_mistakes_with_one_credit_need_only_differ_enough_to_be_named(second, issued):
    found = objection(Key(with_mistakes(1, second, credit=0), table([5.0, 1, 2])))
    assert (found is None) == issued


def test_a_right_value_that_is_not_finite_is_screened_out():
    assert "not finite" in objection(Key(with_mistakes(), table([float("nan"), 1, 2])))


def test_an_assignment_that_never_passes_is_an_author_error():
    with pytest.raises(
        AuthorError, match=r"test_variants.py, line \d+: in question first, mistake off0"
    ):
        draw_variant(with_mistakes(0.001), b"k")


def test_real_data_is_issued_as_it_is_and_its_hidden_twin_differs():
    variant = draw_variant(with_mistakes(0.001, draw=lambda: table([5.0, 1, 2], real=True)), b"k")
    assert list(variant.own.data.x) == [5, 1, 2]
    assert variant.hidden.data.x[0] > 5.4


def test_the_number_of_rows_must_come_from_the_story_stream():
    assignment = with_mistakes(draw=lambda rng: table(rng.uniform(2, 8, rng.integers(3, 300))))
    with pytest.raises(AuthorError, match="story_rng"):
        draw_variant(assignment, b"k")


def test_the_authors_own_screens_must_hold():
    assignment = with_mistakes()
    assignment.screen(lambda first: first > 3)
    assert objection(Key(assignment, table([5.0, 1]))) is None
    assert "is not met" in objection(Key(assignment, table([2.0, 1])))


def test_two_routes_of_one_mistake_may_lie_close():
    assignment = with_mistakes(1)
    assignment.questions["first"].mistakes[0].route(lambda first: first + 1.01)
    assert objection(Key(assignment, table([5.0, 1]))) is None


def test_the_wider_of_two_tolerances_decides_what_is_too_close():
    assert "too close" in objection(Key(with_mistakes(0.1), table([9.95, 1])))


def test_mistakes_that_differ_in_the_fifth_figure_are_not_one_and_the_same():
    assert "too close together" in objection(Key(with_mistakes(1, 1.0001), table([5.0, 1])))
