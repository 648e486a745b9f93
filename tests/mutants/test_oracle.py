"""The oracle decides what the marker owes, so it is checked on changes whose effect is known."""

import pytest

from betahat.course.course import Course
from betahat.course.lesson import Lesson
from betahat.workflow.init import create_course
from tests.mutants.oracle import Change, changes
from tests.mutants.trials import Student
from tests.seeds import seeded

CASES = [
    ("least_squares", "sse / df", "sse * (1 / df)", ""),
    ("least_squares", "n - 2", "n", "s2_e s_e"),
    ("least_squares", "1 - sse / sst", "1 - sse / missing", "r2"),
    ("least_squares", "plt.axhline(0)", "", ""),
    ("least_squares", "scatter(x, y)", "scatter(y, x)", "scatter_plot"),
    ("least_squares", "scatter(x, y)", "plot(x, y)", "scatter_plot"),
    ("least_squares", 'plt.ylabel("Residual")', "", "residual_plot"),
    ("least_squares", "beta1_hat * x0", "x0", "predict"),
    ("simulation", "true_means + errors", "true_means - errors", ""),
    ("simulation", "sigma, size=n", "sigma * 10, size=n", "y_sim"),
    ("simulation", "plt.plot(x, true_means", "plt.plot(x, -true_means", "lines_plot"),
    ("simulation", "bins=25", "bins=9", ""),
    ("simulation", "plt.hist(slopes", "plt.hist(y_sim", "slopes_histogram"),
    ("simulation", "np.tile(x, 4)", "np.tile(x, 2)", "slopes_4n"),
]


@pytest.fixture(scope="module")
def students(tmp_path_factory):
    root = seeded(tmp_path_factory.mktemp("oracle") / "course")
    create_course(root)
    with Course(root) as course:
        yield {name: Student(Lesson(course, name), 0) for name in ("least_squares", "simulation")}


@pytest.mark.parametrize(("assignment", "old", "new", "moved"), CASES)
def test_the_oracle_knows_which_answers_move(students, assignment, old, new, moved):
    student = students[assignment]
    right = student.solution("formulas")
    answers = {question: code.replace(old, new) for question, code in right.items()}
    assert answers != right
    found = changes(student.outcome("formulas"), student.oracle.run(answers))
    assert [question for question in found if found[question] == Change.MOVED] == moved.split()
