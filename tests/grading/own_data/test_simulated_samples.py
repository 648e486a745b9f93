"""Notebooks that draw at random, through the whole of grading."""

import json

import pytest

from betahat.course.lesson import Lesson
from betahat.workflow.demo import answered
from betahat.workflow.grade import mark_files
from betahat.workflow.release import release
from tests.classroom import lost


@pytest.fixture(scope="module")
def mark(shared_room):
    lesson = Lesson(shared_room.course, "simulation")
    release(lesson)

    def mark(**answers):
        files = {"simulation.ipynb": json.dumps(answered(lesson, answers)).encode()}
        return mark_files(lesson.course, lesson.name, "s1", files, sandbox=True)

    return mark


def test_one_error_for_all_costs_only_the_sample(mark):
    result = mark(y_sim="y_sim = true_means + rng.normal(0, sigma)")
    assert (lost(result), result.flags) == ({"y_sim": "mistake"}, [])


def test_a_sample_drawn_again_earns_the_marks(mark):
    result = mark(
        beta1_hat="y_sim = rng.normal(true_means, sigma)\nbeta1_hat = np.polyfit(x, y_sim, 1)[0]"
    )
    assert (lost(result), result.flags) == ({}, [])


def test_an_unseeded_notebook_draws_the_same_each_time_it_is_graded(mark):
    one, other = (mark(sd_theory="sd_theory = slopes[0]") for _ in range(2))
    assert lost(one) == {"sd_theory": "wrong"}
    assert one == other
