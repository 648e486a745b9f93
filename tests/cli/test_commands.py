import json

import pytest

from tests.classroom import AUTOMATIC_POINTS, A, question
from tests.cli.in_process import attempt
from tests.cli.simulated_lms import worked_notebook
from tests.lms.samples import zipped

STUDENT_KEYS = {"id", "status", "score", "max_score", "notes", "flags", "questions"}
QUESTION_KEYS = {"name", "verdict", "mistake", "score", "max_score", "message"}
STUMBLES = {
    "release least_squars": "Did you mean least_squares?",
    "grade exam": "Run `betahat release exam` first",
    "key exam --student s1": "Run `betahat release exam` first",
    "review least_squares": "Run `betahat grade least_squares` first",
    "explain least_squares s2@example.org": "s2 (Simulated s2)",
    "override least_squares s1 s_e 1 --reason why": "Nothing is in submitted/s1/least_squares/",
    "set least_squares --timezone paris": "Did you mean Europe/Paris?",
    "feedback least_squares --template data/roster.csv": "needs --archive",
    "roster import data/cars.csv": "starts with the line id,name,email",
    "new week-3": "as in week_3",
}


def test_a_stumble_names_its_cause_and_the_way_on(run):
    for line, advice in STUMBLES.items():
        code, out, err = run(*line.split())
        assert (code, out) == (1, ""), line
        assert advice in err


def test_the_wrong_folder_points_to_the_right_one(run, monkeypatch):
    monkeypatch.chdir("source")
    assert "Try `cd ..` first" in run("status")[2]
    monkeypatch.chdir("../..")
    assert "Try `cd course` first" in run("status")[2]


def test_a_misspelt_time_zone_leaves_no_half_made_course(run, tmp_path):
    assert run("init", tmp_path / "new", "--timezone", "Amerika/Chicago")[0] == 1
    assert not (tmp_path / "new").exists()


def test_ctrl_c_says_what_to_do(run, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("betahat.workflow.grade.grade_class", interrupt)
    code, _, err = run("grade", A)
    assert code == 130
    assert "run the command again" in err


def test_another_assignments_download_replaces_nothing(run, room, tmp_path):
    assert run("release", "inference")[0] == 0
    right, wrong = (worked_notebook(room.root, name) for name in (A, "inference"))

    def collect(*notebooks):
        files = {f"s{n}.ipynb": notebook for n, notebook in enumerate(notebooks, 1)}
        (tmp_path / "submissions.zip").write_bytes(zipped(files))
        return run("collect", A, tmp_path / "submissions.zip")[2]

    assert "3 new" in collect(right, right, wrong)
    assert "holds notebooks for inference, not least_squares" in collect(wrong, wrong, wrong)
    assert (room.root / "submitted" / "s1" / A / "s1.ipynb").read_bytes() == right


def test_json_has_the_public_shape(run, room):
    folder = room.hand_in("s1", room.notebook(s_e="s_e = np.sqrt(sse / (len(x) - 1))"))
    room.hand_in("s2", b"{")
    assert run("grade", A)[0] == 0
    exported = json.loads(run("export", A, "--format", "json")[1])
    assert exported["assignment"] == A
    assert all(student.keys() >= STUDENT_KEYS for student in exported["students"])
    assert [(s["id"], s["status"], s["score"]) for s in exported["students"]] == [
        ("s1", "graded", AUTOMATIC_POINTS - 1),
        ("s2", "needs_attention", None),
        ("s3", "missing", None),
    ]
    questions = exported["students"][0]["questions"]
    assert all(entry.keys() >= QUESTION_KEYS for entry in questions)
    assert [(q["name"], q["mistake"]) for q in questions if q["mistake"]] == [
        ("s_e", "divides_by_n_minus_1")
    ]
    arguments = ["--assignment", A, "--student", "s1", "--json"]
    marked = json.loads(run("mark", folder / f"{A}.ipynb", *arguments)[1])
    assert marked.keys() >= STUDENT_KEYS
    assert marked["questions"] == questions
    listed = json.loads(run("roster", "list", "--json")[1])
    assert listed[0] == {"id": "s1", "name": "Simulated s1", "email": "s1@example.org"}


def test_review_saves_only_clear_marks_and_carries_on(run, room):
    room.hand_in("s1", room.notebook(interpretation="\x1b[2J[red]It rises."))
    room.hand_in("s2")
    room.hand_in("s3", room.notebook(interpretation=None))
    room.grade()

    def review(typed, *options, exit_code=0):
        code, _, shown = run("review", A, *options, typed=typed)
        assert code == exit_code
        marks = [question(result, "interpretation") for result in room.results().values()]
        return shown, [(mark.score, mark.comment) for mark in marks]

    for unclear in ("4", "-1", "nan", "2 / 3", "1 .5", "good"):
        assert review(f"{unclear}\n3\n", exit_code=1)[1] == [(None, ""), (None, ""), (0, "")]
    shown, marks = review("\n2,5 Units?\n")
    assert "[red]It rises." in shown
    assert "\x1b" not in shown
    assert marks == [(None, ""), (2.5, "Units?"), (0, "")]
    assert review("0\n")[1] == [(0, ""), (2.5, "Units?"), (0, "")]
    assert review("\n3\nq\n", "--again")[1] == [(0, ""), (3, "Units?"), (0, "")]


@pytest.mark.parametrize("arguments", [["--help"], ["roster", "import", "-h"], ["review", "-h"]])
def test_help(arguments):
    code, out, _ = attempt(*arguments)
    assert code == 0
    assert "Usage" in out


def test_a_time_zone_in_the_settings_may_be_in_any_case_but_must_exist(run, room):
    room.edit("betahat.toml", '"UTC"', '"europe/paris"')
    assert "23:59 CET" in run("set", A, "--due", "2027-01-04")[1]
    room.edit("betahat.toml", "europe/paris", "Europe/Pariss")
    assert "In betahat.toml, timezone: There is no time zone" in run("status")[2]
