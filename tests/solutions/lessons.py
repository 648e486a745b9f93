"""The checks that the inference, statsmodels and exam lessons all have to pass.

A test class gives `assignment`, the `right` ways to answer each question (the taught one first) and
its `mistakes` as (question, mistake, code). Code is written as a student would write it.
"""

import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from betahat import Choice, Dataset, Number, Vector
from betahat.answers.kinds import Interval
from betahat.questions.key import Key
from tests.solutions.students import drawn_key, marked

ROOT = Path(__file__).parents[2]
DRAWS = 200


def cars_key(assignment, truth=(), **given):
    data = pd.read_csv(ROOT / "data" / "cars.csv")
    return Key(assignment, Dataset(data, given=given, truth=dict(truth), real=True))


def lost(results):
    return {name: q.mistake or q.verdict for name, q in results.items() if q.score < q.max_score}


def taught(right):
    return {name: ways[0] for name, ways in right.items()}


class Lesson:
    impossible_here = ()  # mistakes for which the installed library raises an error

    @pytest.fixture(scope="class")
    @classmethod
    def keys(cls):
        return [drawn_key(cls.assignment, number) for number in range(DRAWS)]

    def any_route(self, rng):
        return {name: rng.choice(ways) for name, ways in self.right.items()}

    def test_no_right_answer_is_rejected(self, keys):
        rng = random.Random(1)
        for key in keys:
            answers = self.any_route(rng)
            assert {q.verdict for q in marked(key, answers).values()} == {"correct"}, answers

    @pytest.mark.parametrize(
        "rounding", ["three_figures(np.ravel({}))", "np.round(np.ravel({}), 3)"]
    )
    def test_rounding_costs_nothing_even_when_carried_on(self, keys, rounding):
        rng = random.Random(2)
        for number, key in enumerate(keys):
            answers = self.any_route(rng) if number % 4 < 2 else taught(self.right)
            for name, code in answers.items():
                numeric = isinstance(
                    self.assignment.questions[name].kind, Number | Vector | Interval
                )
                if numeric and (number % 2 or rng.random() < 0.5):
                    answers[name] = rounding.format(code) + ".squeeze()[()]"
            verdicts = {name: q.verdict for name, q in marked(key, answers).items()}
            assert set(verdicts.values()) == {"correct"}, (number, verdicts, answers)

    def test_each_mistake_is_named_and_costs_only_its_own_question(self, keys):
        rng = random.Random(3)
        for name, mistake, code in self.mistakes:
            if mistake in self.impossible_here:
                continue
            made = 0
            for key in rng.sample(keys, 40):
                answers = self.any_route(rng) | {name: code}
                if mistake in self.dead_ends:
                    answers = dict(list(answers.items())[: list(answers).index(name) + 1])
                with np.errstate(all="ignore"):
                    results = marked(key, answers)
                if results[name].verdict == "correct" and mistake in self.sometimes_harmless:
                    continue
                # Some later formulas give NaN on a wild value, and NaN earns nothing.
                losses = {q: why for q, why in lost(results).items() if why != "malformed"}
                assert losses == {name: mistake}, (losses, answers)
                if (made := made + 1) == 5:
                    break
            assert made == 5, mistake

    def test_every_named_mistake_is_tried(self):
        named = {(q.name, m.name) for q in self.assignment.automatic for m in q.mistakes}
        assert named == {(name, mistake) for name, mistake, _ in self.mistakes}

    def test_no_choice_can_be_guessed(self, keys):
        for question in self.assignment.automatic:
            if isinstance(question.kind, Choice):
                counts = Counter(key.right[question.name] for key in keys)
                assert max(counts.values()) / DRAWS < 1 / len(question.kind.options) + 0.1

    def test_stories_and_signs_of_slope_vary(self, keys):
        stories = {key.dataset.story for key in keys}
        assert len(stories) >= 6
        assert stories >= {"stopping distances", "study hours"}
        assert 0.3 < np.mean([key.right["beta1_hat"] > 0 for key in keys]) < 0.7

    def test_hints_give_no_value(self):
        for mistake in (m for question in self.assignment.automatic for m in question.mistakes):
            assert not re.search(r"\d\.\d|\d\d", re.sub(r"1\.96|95%", "", mistake.hint))
