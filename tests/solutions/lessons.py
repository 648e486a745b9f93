"""The checks that the least squares, inference, statsmodels and exam lessons have to pass.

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
from betahat.marking.marker import Marker
from betahat.questions.key import Key
from tests.solutions.line_answers import HELPERS, IN_ANY_LESSON
from tests.solutions.students import drawn_key, marked, namespace_for, reading

ROOT = Path(__file__).parents[2]
DRAWS = 120
SHEETS = 24  # whole sheets are slow, since each is marked by running it again


def cars_key(assignment, truth=(), **given):
    data = pd.read_csv(ROOT / "data" / "cars.csv")
    return Key(assignment, Dataset(data, given=given, truth=dict(truth), real=True))


def lost(results):
    return {name: q.mistake or q.verdict for name, q in results.items() if q.score < q.max_score}


def taught(right):
    return {name: ways[0] for name, ways in right.items()}


class Lesson:
    impossible_here = ()  # mistakes for which the installed library raises an error
    sometimes_harmless = ()  # those that give the right answer on some data

    @pytest.fixture(scope="class")
    @classmethod
    def keys(cls):
        return [drawn_key(cls.assignment, number) for number in range(DRAWS)]

    def any_route(self, rng):
        return {name: rng.choice(ways) for name, ways in self.right.items()}

    def test_no_right_answer_is_rejected(self, keys):
        rng = random.Random(1)
        for key in keys:
            marker, worked = Marker(key), namespace_for(key)
            for name, code in self.any_route(rng).items():
                judged = marker.judge(
                    key.assignment.questions[name], reading(key, name, code, worked)
                )
                assert judged.verdict == "correct", (name, code)

    @pytest.mark.parametrize(
        "rounding",
        ['np.array([float(f"{{v:.3g}}") for v in np.ravel({})])', "np.round(np.ravel({}), 3)"],
    )
    def test_rounding_costs_nothing_even_when_carried_on(self, keys, rounding):
        rng = random.Random(2)
        for number, key in enumerate(keys[:SHEETS]):
            answers = self.any_route(rng) if number % 4 < 2 else taught(self.right)
            for name, code in answers.items():
                numeric = isinstance(
                    self.assignment.questions[name].kind, Number | Vector | Interval
                )
                if numeric and (number % 2 or rng.random() < 0.5):
                    answers[name] = rounding.format(code) + ".squeeze()[()]"
            verdicts = {name: q.verdict for name, q in marked(key, answers).items()}
            assert set(verdicts.values()) == {"correct"}, (number, verdicts, answers)

    def ways_to_make(self):
        """Code for each mistake that this lesson names, from its own list or else from another."""
        for question in self.assignment.automatic:
            for mistake in () if question.is_plot else question.mistakes:
                for listed in (self.mistakes, IN_ANY_LESSON):
                    if ways := [
                        c for *which, c in listed if which == [question.name, mistake.name]
                    ]:
                        yield from ((question, mistake, code) for code in ways)
                        break
                else:
                    assert not mistake.screened, f"no test makes {question.name}: {mistake.name}"

    def test_each_mistake_gets_its_own_hint_and_is_never_accepted(self, keys):
        possible = {
            m for key in keys[:20] for q in self.assignment.automatic for m, _ in key.mistaken(q)
        }
        ways = [
            w
            for w in self.ways_to_make()
            if w[1] in possible and w[1].name not in self.impossible_here
        ]
        for key in keys[:20]:
            marker, worked = Marker(key), namespace_for(key)
            exec(HELPERS, worked)
            for name, code in taught(self.right).items():
                reading(key, name, code, worked)
            for question, mistake, code in ways:
                judged = marker.judge(question, reading(key, question.name, code, dict(worked)))
                harmless = mistake.name in self.sometimes_harmless or not mistake.screened
                if not (harmless and judged.verdict == "correct"):
                    assert (judged.mistake, judged.credit) == (mistake.name, mistake.credit), code

    def test_a_mistake_costs_only_its_own_question(self, keys):
        rng = random.Random(3)
        for name, mistake, code in self.mistakes:
            if mistake in self.impossible_here:
                continue
            for key in rng.sample(keys, 40):
                answers = self.any_route(rng) | {name: code}
                if mistake == "column_shaped_x":  # the cells after it raise, which grading allows
                    answers = dict(list(answers.items())[: list(answers).index(name) + 1])
                with np.errstate(all="ignore"):
                    losses = lost(marked(key, answers))
                if losses or mistake not in self.sometimes_harmless:
                    break
            assert losses == {name: mistake}, answers

    def test_no_choice_can_be_guessed(self, keys):
        for question in self.assignment.automatic:
            if isinstance(question.kind, Choice):
                counts = Counter(key.right[question.name] for key in keys)
                assert max(counts.values()) / DRAWS < 1 / len(question.kind.options) + 0.12

    def test_stories_and_signs_of_slope_vary(self, keys):
        stories = {key.dataset.story for key in keys}
        assert len(stories) >= 6
        assert stories >= {"stopping distances", "study hours"}
        assert 0.3 < np.mean([key.right["beta1_hat"] > 0 for key in keys]) < 0.7

    def test_hints_give_no_value(self):
        for mistake in (m for question in self.assignment.automatic for m in question.mistakes):
            assert not re.search(r"\d\.\d|\d\d", re.sub(r"1\.96|95%", "", mistake.hint))
