"""A small sample of each kind of trial. `python -m tests.mutants` runs as many as you like."""

import pytest

from tests.mutants.styles import STYLES
from tests.mutants.trials import benches

pytestmark = pytest.mark.parametrize("assignment", STYLES)


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    with benches(tmp_path_factory.mktemp("mutants") / "course", STYLES) as (bench, runner):

        def grade(assignment, kind, numbers):
            return [
                bench[assignment].grade(bench[assignment].trial(kind, n), runner) for n in numbers
            ]

        yield grade


def faults(findings):
    return "\n\n".join(str(finding) for finding in findings if finding.wrong)


def test_every_style_earns_full_marks(graded, assignment):
    for finding in graded(assignment, "right", range(len(STYLES[assignment]))):
        assert {q.verdict for q in finding.results} == {"correct"}, str(finding)


def test_a_slip_costs_one_question_if_it_moves_an_answer_and_never_more(graded, assignment):
    assert not faults(graded(assignment, "one", range(len(STYLES[assignment]))))


def test_two_independent_slips_cost_two_questions(graded, assignment):
    assert not faults(graded(assignment, "two", [0]))


def test_rounding_one_quantity_to_three_figures_costs_nothing(graded, assignment):
    assert not faults(graded(assignment, "rounded", [0]))
