"""Decisions in ordinary words."""

import pytest

from betahat import Malformed
from solutions.common.choices import DECISION


def read(words):
    return DECISION.read({"type": "str", "text": words}, None)


@pytest.mark.parametrize(
    "words",
    ["fail to reject", "Fail to reject H_0", "We can't reject the null.", "H0 is not rejected"],
)
def test_ways_not_to_reject(words):
    assert read(words) == "do not reject"


@pytest.mark.parametrize("words", ["Reject H0", "we reject the null hypothesis", "rejected"])
def test_ways_to_reject(words):
    assert read(words) == "reject"


@pytest.mark.parametrize("words", ["reject H1", "reject or do not reject", "accept", ""])
def test_other_words_are_not_guessed_at(words):
    with pytest.raises(Malformed):
        read(words)
