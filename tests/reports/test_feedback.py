import base64
import re
from html import unescape

import pytest

from betahat.answers.display import value_text
from betahat.reports.feedback import feedback_page
from betahat.reports.wording import VERDICT_WORDS, duration, percent
from betahat.results import Verdict
from tests.reports.simulated import (
    cell,
    homework,
    png,
    printed,
    question,
    raised,
    shown,
    student,
    words,
)

HIDDEN = "assert square(-17) == 289, 'wanted 289'"
VISIBLE = "assert square(2) == 4"
WITH_HIDDEN = f"{VISIBLE}\n### BEGIN HIDDEN TESTS\n{HIDDEN}\n### END HIDDEN TESTS"


def page(result, notebooks, show_answers=False, **more):
    return feedback_page(result, notebooks, title="Lines", show_answers=show_answers, **more)


def page_of_cells(*cells, show_answers=False, released=None, **fields):
    asked = question(notebook="hw", cells=list(range(len(cells))), **fields)
    released = released and {"hw": {"cells": released}}
    return page(student(asked), {"hw": {"cells": list(cells)}}, show_answers, released=released)


def check(source, *outputs, name="test_square"):
    return cell(source, outputs=outputs, grade_id=name, grade=True, solution=False)


def test_score_shows_the_penalty_and_awaited_marks_apart():
    text = words(page(*homework()))
    assert "Score so far 4.5 out of 13" in text
    assert "Your answers earned 5 points. Late penalty: 0.5 points (1 day 2 hours late)." in text
    assert "3 points still to be marked" in text
    assert "3 questions to look at again, starting with Question 3: the slope." in text


def test_a_question_has_its_verdict_hint_comment_value_and_work():
    text = words(page(*homework()))
    assert "A common slip You estimated two parameters." in text
    assert "From your instructor Very close." in text
    assert "Your answer 15.2218 Your work s_e = np.sqrt(sse / (len(x) - 1))" in text
    assert "Worked from your own answer to Question 3: the slope." in text
    assert "NameError: name 'sst' is not defined" in text
    assert "The cell for x_bar was there twice." in text


def test_every_link_has_a_target_and_formulas_are_typeset():
    html = page(*homework())
    links = set(re.findall(r'href="#(\w+)"', html))
    assert len(links) == 8
    assert links <= set(re.findall(r'id="(\w+)"', html))
    assert "<mfrac>" in html
    assert not re.search(r"[$\\\x1b]", words(html))


@pytest.mark.parametrize("show_answers", [False, True])
def test_right_values_wait_for_the_instructor_and_flags_never_show(show_answers):
    html = page(*homework(), show_answers)
    assert ("3.9324" in html) == show_answers
    assert "fit the data" not in html


@pytest.mark.parametrize(
    ("status", "says"), [("missing", "Nothing was handed in"), ("needs_attention", "not a zero")]
)
def test_ungraded_work_has_no_score(status, says):
    text = words(page(student(question(), status=status, notes=["The file is empty."]), {}))
    assert says in text
    assert "The file is empty." in text
    assert "out of" not in text
    assert "2 / 2" not in text


@pytest.mark.parametrize("verdict", Verdict.__args__)
def test_every_verdict_is_put_in_words(verdict):
    assert VERDICT_WORDS[verdict] in words(page(student(question(verdict=verdict)), {}))


def test_a_changed_mark_does_not_keep_the_markers_verdict():
    text = words(page(student(question(verdict="wrong", score=2, auto_score=0)), {}))
    assert "Marked by your instructor The automatic mark was 0." in text
    assert "Not correct" not in text


@pytest.mark.parametrize("show_answers", [False, True])
def test_hidden_tests_and_all_that_quotes_them_wait_for_the_instructor(show_answers):
    failure = raised(f"\x1b[32m----> 3\x1b[39m {HIDDEN}") | {"evalue": "wanted 289"}
    html = page_of_cells(
        check(WITH_HIDDEN, printed("trying -17"), failure),
        cell("print(In[-2])", outputs=[printed(WITH_HIDDEN), shown("text/html", HIDDEN)]),
        message="The test stopped with `AssertionError: wanted 289`.",
        show_answers=show_answers,
    )
    assert VISIBLE in words(html)
    assert ("289" in words(html)) == ("-17" in words(html)) == show_answers


def test_a_hidden_region_left_open_hides_the_rest_of_the_cell():
    assert "289" not in words(page_of_cells(check(WITH_HIDDEN.rpartition("\n")[0])))


@pytest.mark.parametrize("name", ["test_square", "another_cell"])
def test_released_notebooks_hide_tests_with_any_delimiter(name):
    failed = check(f"{VISIBLE}\n# SECRET\n{HIDDEN}\n# TERCES", raised(HIDDEN))
    text = words(page_of_cells(failed, released=[check(VISIBLE, name=name)]))
    assert "289" not in text
    assert (VISIBLE in text) == (name == "test_square")


def test_a_wholly_visible_test_shows_why_it_failed():
    failed = check(VISIBLE, raised("AssertionError: not 4"))
    text = words(page_of_cells(failed, released=[check(VISIBLE)], verdict="wrong", score=0))
    assert "Tests not passed" in text
    assert "AssertionError: not 4" in text


def test_a_task_is_its_own_prompt_without_the_mark_scheme():
    source = "Draw it.\n=== BEGIN MARK SCHEME ===\nOne point a label.\n=== END MARK SCHEME ===\n"
    text = words(page_of_cells(cell(source, "markdown", grade_id="draw", task=True)))
    assert "The question Draw it." in text
    assert "a label" not in text


def test_plain_assignment_shows_shared_work_once_and_keeps_notebooks_apart():
    def notebook(body):
        tests = [check(VISIBLE, name="a"), check(VISIBLE, name="b")]
        return {"cells": [cell("Write `square`.", "markdown"), cell(body), *tests]}

    result = student(
        question("a", notebook="one", cells=[1, 2]),
        question("b", notebook="one", cells=[1, 3]),
        question("a", notebook="two", cells=[1, 2]),
    )
    text = words(page(result, {"one": notebook("first = 1"), "two": notebook("second = 2")}))
    assert text.count("first = 1") == text.count("second = 2") == 1
    assert text.count("The question Write square.") == 2
    assert "Your work for this is shown under a." in text
    assert "two.ipynb" in text


def test_pictures_pasted_into_a_written_answer_are_shown():
    encoded = base64.b64encode(png() * 3).decode()
    answer = cell(f"![a](attachment:a.png) **so** ![](data:image/png;base64,{encoded})", "markdown")
    answer["attachments"] = {"a.png": {"image/png": encoded}}
    html = page_of_cells(answer)
    assert unescape(html).count(f'src="data:image/png;base64,{encoded}"') == 2
    assert "<strong>so</strong>" in html


def test_prices_and_broken_formulas_stay_readable():
    text = words(page_of_cells(cell(r"Take $x^{2}^{3}$, from $5 to $10.", "markdown")))
    assert "Take x^{2}^{3}, from $5 to $10." in text


def test_macros_are_not_expanded():
    formula = r"\def\a{xx}\newcommand{\b}{\a\a}\b"
    assert formula in words(page_of_cells(cell(f"${formula}$", "markdown")))


def test_a_cell_with_endless_outputs_shows_the_first():
    text = words(page_of_cells(cell("go()", outputs=[printed("again")] * 1000)))
    assert text.count("again") == 50
    assert "Only the first 50 outputs" in text


def test_a_flood_of_output_keeps_its_two_ends():
    html = page_of_cells(cell("go()", outputs=[printed("first " + "x" * 10**6 + " last")]))
    assert len(html) < 30_000
    assert re.search("first x+ … 996,011 characters left out … x+ last", words(html))


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1.48984e-12, "1.48984e-12"),
        (1000000001.5, "1000000001.5"),
        (0.1 + 0.2, "0.3"),
        (list(range(50)), "[0, 1, 2, 3, 4, 5, … 50 values in all]"),
        ({"low": 1.5, "high": [None, True]}, "{low: 1.5, high: [None, True]}"),
        ([[[[1]]]], "[[[…]]]"),
    ],
)
def test_values_are_short_and_plain(value, text):
    assert value_text(value) == text


def test_rounding_hides_nothing():
    assert [percent(x) for x in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
    assert [duration(s) for s in (5, 3600, 90_060)] == ["1 minute", "1 hour", "1 day 1 hour"]
