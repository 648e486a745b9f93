import os

import pytest

from betahat.errors import BetahatError
from betahat.lms.people import Person
from betahat.lms.sheets import fill_sheet
from tests.lms.samples import (
    BLACKBOARD,
    BRIGHTSPACE,
    CANVAS,
    MOODLE,
    PEOPLE,
    WORKSHEET,
    cells,
    result,
    saved,
)

RESULTS = [result("s01"), result("s02", status="needs_attention"), result("s03", status="missing")]


@pytest.fixture
def fill(tmp_path):
    def run(format, template, results=RESULTS, people=PEOPLE, **options):
        path = saved(tmp_path, template) if template else None
        return fill_sheet(format, path, "least_squares", results, people, **options)

    return run


@pytest.mark.parametrize(
    ("format", "template", "columns", "score"),
    [
        ("canvas", CANVAS, [0, 1, 2, 3, 4, 6], "8.50"),
        ("moodle", WORKSHEET, [0, 1, 2, 4, 7, 8], "85.00"),
        ("blackboard", BLACKBOARD, [0, 1, 2, 3, 7], "34.00"),
        ("brightspace", BRIGHTSPACE, [0, 1, 2, 3, 4, 5, 6], "8.50"),
    ],
)
def test_only_the_new_score_is_written_scaled_to_the_lms(fill, format, template, columns, score):
    filled = fill(format, template)
    header, jane = cells(template)[0], next(row for row in cells(template) if "Doe" in str(row))
    assert cells(filled.content) == [
        [header[index] for index in columns],
        [jane[index] or score for index in columns],
    ]
    assert filled.sent == ["s01"]
    assert filled.held == {"s02": "needs attention", "s03": "nothing was handed in"}
    assert any("scaled" in note for note in filled.notes)


@pytest.mark.parametrize("date", [None, (0, 0)], ids=["just copied", "old"])
def test_an_old_download_cannot_undo_later_grades(tmp_path, date):
    template = saved(tmp_path, CANVAS)
    os.utime(template, date)
    assert cells(fill_sheet("canvas", template, "least_squares", RESULTS, PEOPLE).content) == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Least Squares (4711)"],
        ["Doe, Jane", "1001", "00123", "JDoe", "Section 1", "8.50"],
    ]


def test_unfinished_work_goes_only_on_request(fill):
    results = [result("s01", manual=True), RESULTS[1]]
    assert fill("canvas", CANVAS, results).held["s01"] == "awaits a manual mark for why"
    assert fill("canvas", CANVAS, results, include_unfinished=True).sent == ["s01"]


def test_a_zero_is_sent_and_a_replaced_grade_is_noted(fill):
    filled = fill("canvas", CANVAS, [result("s02", 0)])
    assert cells(filled.content)[1][5] == "0.00"
    assert "s02: 0.00 replaces 3.25." in filled.notes


@pytest.mark.parametrize(
    ("format", "template", "reason"),
    [
        ("canvas", CANVAS.replace("3.25", "EX"), "excused"),
        ("canvas", CANVAS.replace("3.25", "N/A"), "not assigned"),
        ("moodle", WORKSHEET.replace("55.50,100.00,Yes", "55.50,100.00,No"), "locked"),
        ("moodle", WORKSHEET.replace("jn@", "someone@"), "not found"),
    ],
)
def test_cells_that_must_stay(fill, format, template, reason):
    filled = fill(format, template, [result("s02")])
    assert reason in filled.held["s02"]
    assert cells(filled.content)[1:] == []


def test_two_rows_with_one_name_are_not_guessed(fill):
    template = CANVAS + '"Wei, Li",1004,00126,lw2,Section 1,,,\n'
    filled = fill("canvas", template, [result("s03")], [Person(id="s03", name="Li Wei")])
    assert filled.sent == []
    assert "one of 2 who could be s03" in filled.held["s03"]


def test_a_german_worksheet(fill):
    template = (
        "ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,Bewertung kann "
        "geändert werden,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)\n"
        'Teilnehmer/in71,Jane Doe,jdoe@uni.example,,,"10,00",Ja,-,-\n'
    )
    assert cells(fill("moodle", template).content)[1][3:] == ["8,50", "-", "-"]


def test_canvas_with_semicolons_and_decimal_commas(fill):
    template = "\n".join(";".join(row).replace(".", ",") for row in cells(CANVAS))
    assert cells(fill("canvas", template).content, ";")[1][5:] == ["8,50"]


def test_blackboard_tabs_go_back_as_they_came(fill):
    filled = fill("blackboard", BLACKBOARD.replace(",", "\t").encode("utf-16"))
    assert filled.suffix == ".xls"
    assert cells(filled.content.decode("utf-16"), "\t")[1][4] == "34.00"


def test_text_like_a_formula_is_neither_written_nor_altered_in_the_lms(fill):
    filled = fill("moodle", WORKSHEET.replace("Good", "=1+1").replace("Jane Doe", "@Jane Doe"))
    assert "Feedback comments" not in cells(filled.content)[0]
    assert cells(filled.content)[1][1] == "'@Jane Doe"


@pytest.mark.parametrize(
    "header", ["HW 2: least-squares", "Week 3 Lab - Least Squares", "Fitting a line homework 1"]
)
def test_a_column_may_be_numbered_or_bear_the_notebooks_title(fill, header):
    template = CANVAS.replace("Least Squares", header)
    assert fill("canvas", template, title="Fitting a line").sent == ["s01"]


def test_a_column_can_be_named(fill):
    assert cells(fill("canvas", CANVAS, column="quiz 1").content)[1][5:] == ["4.25"]


@pytest.mark.parametrize(
    ("format", "template", "message"),
    [
        ("canvas", CANVAS.replace("Squares", "Squares Quiz"), r'It has "Quiz 1 \(4700\)", "Le'),
        ("canvas", CANVAS.replace("Squares", "Squares 2"), "no points column"),
        ("canvas", CANVAS.replace("Quiz 1", "Least squares"), "several columns"),
        ("canvas", WORKSHEET, "Download Canvas's gradebook"),
        ("blackboard", BLACKBOARD.replace("Pts: 40 Score", "Pts: 40 Percentage"), "no points col"),
        ("moodle", WORKSHEET.replace("100.00", "fail pass"), "no number"),
        ("moodle", MOODLE, "grading worksheet"),
        ("moodle", None, "grading worksheet"),
        ("blackboard", None, "Work Offline"),
    ],
)
def test_refusals_say_what_to_do(fill, format, template, message):
    with pytest.raises(BetahatError, match=message):
        fill(format, template)


def test_without_a_template_only_students_with_a_score_are_listed(fill):
    assert cells(fill("canvas", None, column="Least Squares").content) == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Least Squares"],
        ["Jane Doe", "", "", "s01", "", "17.00"],
    ]
    assert cells(fill("brightspace", None).content) == [
        ["Username", "least_squares Points Grade", "End-of-Line Indicator"],
        ["s01", "17.00", "#"],
    ]
    title = "Lab [Total Pts: 10 Score] |12"
    assert cells(fill("blackboard", None, column=title).content) == [
        ["Username", title],
        ["s01", "8.50"],
    ]


def test_points_that_are_no_number_stop_the_export(fill):
    with pytest.raises(BetahatError, match="'n/a' as the points"):
        fill("canvas", CANVAS.replace("5.00,10.00", "5.00,n/a"))


def test_no_lms_takes_a_workbook(fill):
    with pytest.raises(BetahatError, match="not from a workbook"):
        fill("canvas", CANVAS, workbook=True)


@pytest.mark.parametrize("include_unfinished", [False, True])
def test_a_score_that_may_be_wrong_is_never_sent(fill, include_unfinished):
    results = [result("s01", held="edited since it was graded")]
    filled = fill("canvas", CANVAS, results, include_unfinished=include_unfinished)
    assert filled.held == {"s01": "edited since it was graded"}
    assert cells(filled.content)[1:] == []


def test_a_student_with_fewer_questions_keeps_their_share(fill):
    results = [result("s01"), result("s02").model_copy(update={"max_score": 17})]
    assert [row[1] for row in cells(fill("brightspace", None, results).content)[1:]] == [
        "17.00",
        "20.00",
    ]
