import pytest

from betahat.reports.class_report import report_page
from tests.reports.simulated import question, simulated_class, student, words

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def report(results):
    return words(report_page(results, title="Lines"))


def test_it_leads_with_the_question_that_most_lost_marks_on_and_why():
    def attempt(seat):
        if seat < 6:
            return question("s_e", "mistake", 1, mistake="divides_by_n", message="Count again.")
        return question("s_e", "unanswered", 0) if seat < 8 else question("s_e")

    text = report([student(question("x_bar"), attempt(seat)) for seat in range(10)])
    assert (
        "What to reteach s_e 80% lost marks (8 of 10) 6 divides by n Count again. "
        "2 gave no answer Scores Out of 4 points"
    ) in text
    assert "Median 3 Mean 3 Middle half 3–3 Range 2–4" in text
    assert "x_bar 100% 10 / 0 / 0 all scored the same s_e 50% 2 / 6 / 2" in text


def test_blanks_do_not_make_an_unmarked_question_look_hard():
    blank, written = question("why", "unanswered", 0), question("why", "manual", None)
    text = report([student(question(), essay) for essay in [blank] * 3 + [written] * 9])
    assert "Nothing stands out" in text
    assert "why not marked yet" in text
    assert "9 answers to mark" in text


def test_a_class_of_2000():
    html = report_page(simulated_class(2000, hard_story="crop yield"), title="Lines")
    text = words(html)
    assert "1,911 of 2,000 students graded" in text
    assert "r2: the right value times 100" in text
    assert "students with crop yield scored lowest" in text
    assert "Simulated Student 17 (s0017): hw.ipynb is empty." in text
    assert "Simulated Student 5 (s0005): Typed numbers for sse fit the data of s0003." in text
    assert "Nothing handed in (69)" in text
    assert "meaning: 1,274 answers to mark" in text
    assert len(html) < 100_000


def test_equal_stories_are_not_blamed():
    assert "No clear sign of it." in report(simulated_class(300))


@pytest.mark.parametrize(
    ("results", "says"),
    [
        ([], "No work has been graded yet"),
        ([student(status="missing")], "0 of 1 student graded"),
        ([student(question())], "The only score 2"),
        ([student(question())] * 3, "too few students"),
        ([student(question(verdict="manual", score=None))], "No answer has been marked yet"),
        ([student(question(score=0, max_score=0))], "carries no points"),
        ([student(question(verdict="void", score=0))], "Nothing stands out"),
        ([student(question(), story=story) for story in "ab"], "Too few students to tell"),
    ],
)
def test_thin_classes_read_well(results, says):
    text = report(results)
    assert says in text
    assert not {"nan", "None", "inf"} & set(text.split())


def test_a_plain_assignment_has_no_empty_sections_and_keeps_notebooks_apart():
    failed = question("test_a", "wrong", 0, notebook="two")
    text = report([student(question("test_a", notebook="one"), failed)] * 12)
    assert "two / test_a 100% lost marks (12 of 12)" in text
    assert "one / test_a 100% 12 / 0 / 0" in text
    assert not any(word in text for word in ("story", "mistake", "in common"))


def test_a_question_on_which_stronger_students_do_worse_is_pointed_out():
    def attempt(strong):
        marks = {"a": strong, "b": strong, "c": strong, "odd": not strong}
        return student(*(question(name, score=2 * right) for name, right in marks.items()))

    text = report([attempt(seat % 2) for seat in range(20)])
    assert text.count("! check") == 1
    assert "odd 50% 10 / 0 / 10 ! check −1.00" in text


def test_a_score_on_a_boundary_falls_in_the_upper_bar():
    results = [student(question(score=score, max_score=0.7)) for score in (0, 0.21, 0.7)]
    assert "lowest first: 1, 0, 0, 1, 0, 0, 0, 0, 0, 1" in report_page(results, title="Lines")
