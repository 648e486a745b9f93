import pytest

from betahat.answers.capture import spelling_of, take_reading
from betahat.marking.readings import sound_reading


def test_a_true_reading_is_kept():
    reading = take_reading([1.5, 2], {})
    assert sound_reading(reading, {}) == reading


@pytest.mark.parametrize(
    ("reading", "recipe"),
    [
        ({"type": "list", "shape": [3], "numbers": [1.0]}, {}),
        ({"type": "float", "shape": [], "numbers": [1.0]}, {"plot": True}),
        ({"type": "dict", "fields": {}}, {"fields": ["slope"]}),
        ({"type": "function", "calls": []}, {"probes": [[1]]}),
    ],
)
def test_a_reading_that_the_recipe_cannot_give_is_dropped(reading, recipe):
    assert sound_reading(reading, recipe) is None


@pytest.mark.parametrize(
    ("name", "variables", "found"),
    [
        ("sse", ["SSE"], "SSE"),
        ("x_bar", ["Xbar"], "Xbar"),
        ("sse", ["SSE", "sse"], "sse"),
        ("sse", ["SSE", "SSe"], "sse"),
        ("s_e", ["se"], "s_e"),
        ("X", ["x"], "X"),
    ],
)
def test_another_spelling_counts_only_where_it_is_plain(name, variables, found):
    assert spelling_of(name, dict.fromkeys(variables, 1.0)) == found
