import numpy as np
import pytest
from scipy import stats

from betahat.reports.item_analysis import analyse_items, comparable_totals, discrimination
from betahat.reports.stories import compare_stories
from tests.reports.simulated import EASE, question, simulated_class, student


def test_items_agree_with_scipy_and_leave_half_marked_questions_out_of_the_total():
    graded = [each for each in simulated_class(200) if each.status == "graded"]
    marks = np.array([[answer.score for answer in each.questions[:-1]] for each in graded])
    *items, essay = analyse_items(graded, comparable_totals(graded))
    assert [item.name for item in items] == list(EASE)
    for item, column in zip(items, marks.T, strict=True):
        truth = stats.pearsonr(column, marks.sum(axis=1) - column)
        assert item.discrimination.r == pytest.approx(truth.statistic)
        interval = item.discrimination.low, item.discrimination.high
        assert interval == pytest.approx(tuple(truth.confidence_interval()))
        assert item.share_earned == pytest.approx(column.mean() / 2)
        assert (item.full, item.part) == ((column == 2).sum(), (column == 1).sum())
    assert essay.awaited == sum(bool(each.awaiting_manual) for each in graded) > 0


def test_a_void_question_is_no_part_of_the_total():
    totals = comparable_totals([student(question("a"), question("b", "void"))])
    assert (totals.max_score, totals.scores) == (2, [2])


@pytest.mark.parametrize(
    ("scores", "rest", "reason"),
    [
        (range(9), range(9), "too few students"),
        ([2] * 12, range(12), "all scored the same"),
        (range(12), [0.3, 0.1 + 0.2] * 6, "other scores all equal"),
    ],
)
def test_an_undefined_correlation_says_why(scores, rest, reason):
    assert discrimination(list(scores), list(rest)) == reason


def test_a_perfect_correlation_has_an_interval():
    found = discrimination([0, 1] * 6, [5, 0] * 6)
    assert (found.low, found.r, found.high) == pytest.approx((-1, -1, -1))


def test_story_test_agrees_with_scipy():
    scores = np.random.default_rng(3).binomial(10, 0.8, (4, 100))
    found = compare_stories(np.repeat(list("abcd"), 100), scores.ravel())
    truth = stats.kruskal(*scores)
    assert found.statistic == pytest.approx(truth.statistic)
    assert found.p_value == pytest.approx(truth.pvalue, abs=0.04)


def test_noise_seldom_blames_a_story():
    random = np.random.default_rng(4)
    stories = list("abcde") * 6
    blamed = [compare_stories(stories, random.binomial(4, 0.9, 30)).hardest for _ in range(200)]
    assert blamed.count(None) >= 195


def test_a_harder_story_is_named_but_not_one_with_too_few_students():
    scores = np.random.default_rng(5).binomial(20, [0.8, 0.65, 0.8] * 30)
    found = compare_stories([*"abc" * 30, "rare", ""], [*scores, 0, 0])
    assert found.hardest == "b"
    assert [story.name for story in found.stories if not story.compared] == ["rare"]


def test_equal_scores_or_one_story_give_no_claim():
    assert compare_stories("ab" * 10, [3] * 20).p_value == 1
    assert compare_stories("a" * 20, range(20)).p_value is None
