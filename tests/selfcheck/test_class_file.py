"""One worksheet.py for the whole class."""

import ast
import base64
import os
import re
import subprocess
import sys

import pytest

from betahat.errors import BetahatError
from betahat.selfcheck import worksheet_file
from betahat.selfcheck.class_file import class_worksheet_file
from betahat.selfcheck.student.login import _decrypted
from tests.selfcheck.handouts import NO_CELLS, key_for, run_in_kernel, text_of, verdicts

ALIASES = {
    "s-one": ["Zoë@Example.edu", "00417", "a.twin", "", "kim@a.edu"],
    "s-two": ["a.twin", "S-ONE", "kim@b.edu"],
    "lee@example.edu": ["s-two@example.edu"],
    "1002": ["rroe", "1002@example.edu"],
}
HANDOUTS = {
    student: {
        "data.csv": f"{student},é\r\n".encode(),
        "worksheet.py": f"who = '{student}'".encode(),
    }
    for student in ALIASES
}


def class_file(handouts=HANDOUTS, aliases=ALIASES):
    return class_worksheet_file(handouts, aliases, salt=b"the course's secret")


@pytest.fixture
def open_as(tmp_path):
    """Import the file with the standard library alone."""
    (tmp_path / "worksheet.py").write_bytes(class_file())

    def open_as(typed="", hub_user=""):
        return subprocess.run(
            [sys.executable, "-S", "-c", "from worksheet import who; print('opened', who)"],
            cwd=tmp_path,
            input=typed,
            env={**os.environ, "JUPYTERHUB_USER": hub_user, "PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
        )

    return open_as


@pytest.mark.parametrize("typed", ["s-one", "  S-One ", "ZOË@example.edu", "zoë", "kim@a.edu"])
def test_any_of_a_students_names_opens_their_files(open_as, tmp_path, typed):
    assert "opened s-one" in open_as(f"{typed}\n").stdout
    assert (tmp_path / "data.csv").read_bytes() == HANDOUTS["s-one"]["data.csv"]


@pytest.mark.parametrize(
    ("typed", "student"),
    [("lee", "lee@example.edu"), ("s-two", "s-two"), ("rroe", "1002")],
)
def test_whose_files_a_name_opens(open_as, typed, student):
    assert f"opened {student}" in open_as(f"{typed}\n").stdout


def test_a_name_gives_away_no_other(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JUPYTERHUB_USER", "rroe")
    file, names = class_file({"1002": {"worksheet.py": b""}}), {}
    exec(file, names)
    salt = ast.literal_eval(re.search(r"open_own_worksheet\((.*), _ENTRIES", file.decode())[1])
    assert _decrypted("rroe", salt, names["_ENTRIES"]) == {
        "common": 0,
        "files": {"worksheet.py": ""},
    }
    assert "1002" not in capsys.readouterr().out
    assert (tmp_path / "my_id.txt").read_text() == "rroe"


@pytest.mark.parametrize(("typed", "advice"), [("kim", "full e-mail"), ("no@a.edu", "the login")])
def test_the_advice_fits_what_was_typed(open_as, typed, advice):
    assert advice in open_as(f"{typed}\n").stderr


def test_it_asks_only_once(open_as):
    open_as("s-two\n")
    assert open_as().stdout.startswith("This is the data of s-two.\n")


def test_a_known_hub_user_is_not_asked_and_outranks_a_remembered_id(open_as, tmp_path):
    assert "opened s-two" in open_as("s-two\n", hub_user="jovyan").stdout
    assert "opened s-one" in open_as(hub_user="s-one").stdout
    assert (tmp_path / "data.csv").read_bytes() == HANDOUTS["s-one"]["data.csv"]


@pytest.mark.parametrize("typed", ["s-three", "a.twin", "", "kim", "1002", "00417"])
def test_an_unknown_or_shared_name_or_a_number_opens_nothing(open_as, tmp_path, typed):
    assert f'no data for "{typed}"' in open_as(f"{typed}\n").stderr
    assert not list(tmp_path.glob("*.csv")) + list(tmp_path.glob("*.txt"))


def test_with_nobody_to_ask_it_says_what_to_do(open_as):
    assert "run its first code cell" in open_as().stderr


def test_the_file_shows_no_name_order_or_secret():
    file = class_file()
    assert file == class_file(dict(reversed(HANDOUTS.items())))
    sealed = [base64.b64decode(text) for text in re.findall(rb'^"\w{20}": "(.*)"', file, re.M)]
    assert sealed
    for word in (b"s-one", b"s-two", b"example.edu", b"a.twin", b"course's secret"):
        assert word not in b"".join([file, *sealed]).lower()


def test_ids_that_differ_only_in_case_are_refused():
    with pytest.raises(BetahatError, match="'ab' and 'AB'"):
        class_file({"ab": HANDOUTS["s-one"], "AB": HANDOUTS["s-two"]})


def test_it_carries_on_as_the_students_own_worksheet(tmp_path, monkeypatch):
    keys = {student: key_for("least_squares", student) for student in ("s01", "s02", "s03")}
    handouts = {
        student: {"data.csv": key.dataset.csv, "worksheet.py": worksheet_file(key, NO_CELLS)}
        for student, key in keys.items()
    }
    file = class_file(handouts, {})
    assert file.count(b"_ZIP = ") == file.count(b"_SHEET = ") == 1
    (tmp_path / "worksheet.py").write_bytes(file)
    monkeypatch.setenv("JUPYTERHUB_USER", "s02")
    setup = "import pandas as pd\nfrom worksheet import check, given, show_story\nshow_story()"
    work = "x_bar = pd.read_csv('data.csv').iloc[:, 0].mean()"
    story, _, checked = run_in_kernel(tmp_path, [setup, work, "check('x_bar')"])
    assert " ".join(keys["s02"].dataset.text.split()) in text_of(story)
    assert verdicts(checked) == {"x_bar": "Right"}
