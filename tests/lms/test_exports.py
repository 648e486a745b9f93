import csv
import io
import json
import zipfile
from io import BytesIO

import openpyxl
import pytest

from betahat.errors import BetahatError
from betahat.lms.exports import feedback_archive, to_csv, to_json, to_xlsx
from tests.lms.samples import PEOPLE, WORKSHEET, result, saved


def test_json_is_strict_and_has_no_score_for_ungraded_work():
    graded = result("s01")
    graded.questions[0].value = [float("nan")]
    text = to_json("least_squares", [graded, result("s02", status="needs_attention")])
    students = json.loads(text, parse_constant=pytest.fail)["students"]
    assert [student["score"] for student in students] == [17.0, None]
    question = students[0]["questions"][0]
    assert {"name", "verdict", "mistake", "score", "max_score", "message"} <= question.keys()
    assert "cells" not in question


def test_csv_is_blank_where_there_is_no_score():
    results = [
        result("s01", 10, manual=True, late_penalty=1.5, name="=1+1"),
        result("s02", status="needs_attention"),
        result("s03", 0),
    ]
    rows = list(csv.DictReader(io.StringIO(to_csv(results))))
    assert [(row["score"], row["s_e"], row["why"]) for row in rows] == [
        ("8.5", "10", ""),
        ("", "", ""),
        ("0", "0", "0"),
    ]
    assert (rows[0]["name"], rows[0]["awaiting_manual"]) == ("'=1+1", "why")


def test_feedback_has_a_folder_a_student(tmp_path):
    feedback_archive({"s01": saved(tmp_path, "page", "A.html")}, PEOPLE, tmp_path / "out.zip")
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        assert archive.read("s01/A.html") == b"page"


def test_feedback_for_moodle_has_the_number_after_the_first_underscore(tmp_path):
    page = saved(tmp_path, "page", "A.html")
    template = saved(tmp_path, WORKSHEET.replace("Jane Doe", "Jane_72_/Doe"))
    out = tmp_path / "out.zip"
    left_out = feedback_archive({"s01": page, "s09": page}, PEOPLE, out, template=template)
    with zipfile.ZipFile(out) as archive:
        assert archive.namelist() == ["Jane 72 Doe_71_assignsubmission_file_/A.html"]
    assert left_out == {"s09": "not found in file.csv"}


def test_a_failed_archive_leaves_the_earlier_one(tmp_path):
    out = saved(tmp_path, "earlier", "out.zip")
    with pytest.raises(BetahatError, match=r"gone\.html"):
        feedback_archive({"s01": tmp_path / "gone.html"}, PEOPLE, out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_in_a_workbook_text_stays_text_and_scores_are_numbers():
    results = [result("007", name="=1+1", notes=["a\x00b"]), result("1e5", status="missing")]
    sheet = openpyxl.load_workbook(BytesIO(to_xlsx(results))).active
    header, *rows = sheet.values
    first, second = (dict(zip(header, row, strict=True)) for row in rows)
    assert [first[key] for key in ("id", "name", "score", "s_e")] == ["007", "=1+1", 17, 17]
    assert (second["id"], second["score"]) == ("1e5", None)
    assert sheet["B2"].data_type == "s"
