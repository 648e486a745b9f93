import json
from datetime import UTC, datetime

import pytest

from betahat.errors import Ungradable
from betahat.gradescope.formats import read_metadata, results_json
from tests.lms.samples import PEOPLE, result, saved


def metadata(tmp_path, *emails, created_at="2027-01-04T14:22:32-07:00"):
    users = [{"email": email, "id": 1, "name": "Li Wei"} for email in emails]
    document = {"created_at": created_at, "users": users, "assignment": {"total_points": "20.0"}}
    return saved(tmp_path, json.dumps(document), "submission_metadata.json")


def test_the_address_names_the_student(tmp_path):
    submission = read_metadata(metadata(tmp_path, "JDoe@uni.example"), PEOPLE)
    assert submission.student == "s01"
    assert submission.submitted_at == datetime(2027, 1, 4, 21, 22, 32, tzinfo=UTC)


@pytest.mark.parametrize(
    ("emails", "message"),
    [
        ([], "0 students"),
        (["jdoe@uni.example", "jn@uni.example"], "2 students"),
        (["s01@elsewhere.example"], "No single student"),
    ],
)
def test_nobody_is_guessed(tmp_path, emails, message):
    with pytest.raises(Ungradable, match=message):
        read_metadata(metadata(tmp_path, *emails), PEOPLE)


def test_damaged_metadata_names_the_field(tmp_path):
    with pytest.raises(Ungradable, match="created_at"):
        read_metadata(metadata(tmp_path, "jn@uni.example", created_at="soon"), PEOPLE)


def test_results_hold_no_flag_or_right_value():
    graded = result("s01", manual=True, late_penalty=2, flags=["fits the data of s02"])
    graded.questions[0].expected = 3.14159
    text = results_json(graded, visibility="after_due_date")
    assert "s02" not in text and "3.14" not in text
    results = json.loads(text)
    assert (results["score"], results["visibility"]) == (15, "after_due_date")
    assert [test.get("score") for test in results["tests"]] == [17, None, None]
    assert {value for key, value in results.items() if key.endswith("_format")} == {"text"}


def test_notes_are_held_with_the_marks():
    repaired = result("s01", notes=["A cell was put back."])
    held = json.loads(results_json(repaired, visibility="after_published"))
    assert held["output"] == "" and held["tests"][-1]["output"] == "A cell was put back."
    assert json.loads(results_json(repaired, visibility="visible"))["output"] == repaired.notes[0]


def test_work_that_needs_attention_says_so_even_while_marks_are_hidden():
    broken = result("s01", status="needs_attention", notes=["The file is cut short."])
    results = json.loads(results_json(broken, visibility="hidden"))
    assert results["visibility"] == "visible"
    assert results["output"].startswith("NOT GRADED") and "cut short" in results["output"]
    assert results["extra_data"] == {"status": "needs_attention"}
