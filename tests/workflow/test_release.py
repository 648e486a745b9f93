import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import nbformat
import pytest
from nbclient import NotebookClient

from betahat.course.course import Course
from betahat.course.lesson import Lesson
from betahat.course.store import FORMAT
from betahat.errors import AuthorError, BetahatError
from betahat.files.reading import read_folder
from betahat.files.writing import digest, zipped
from betahat.lms.people import CANVAS, LOGIN, NUMBER, Person
from betahat.selfcheck import class_file
from betahat.workflow.release import redraw, release
from tests.classroom import STUDENTS, A, cell_of
from tests.shipped_release import RELEASE, released_files

MODULE = f"solutions/{A}.py"
CATALOGUE = "solutions/common/variation.py"
SOURCE = f"source/{A}/{A}.ipynb"


def data(room):
    return {s: (room.root / "handouts" / s / A / "data.csv").read_bytes() for s in STUDENTS}


def test_the_committed_release_is_current(released):
    committed = read_folder(RELEASE).files
    assert digest(committed) == digest(released_files(released)), "run `make release`"


def test_a_handout_runs_untouched_in_a_real_kernel(room):
    folder = room.root / "handouts" / "s1" / A
    notebook = nbformat.read(folder / f"{A}.ipynb", as_version=4)
    nbformat.validate(notebook)
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    assert room.key("s1").dataset.story in json.dumps(cell_of(notebook, "setup")["outputs"])


def test_prompts_state_points_and_tolerance_and_nothing_secret_is_handed_out(room):
    files = read_folder(room.root / "handouts" / "s1" / A).files
    assert set(files) == {f"{A}.ipynb", "data.csv", "cars.csv", "worksheet.py"}
    prompt = "".join(cell_of(json.loads(files[f"{A}.ipynb"]), "s_e_prompt")["source"])
    assert "**2 points.** Set `s_e` to one number, right to 3 significant figures." in prompt
    everything = b"".join(files.values()).decode()
    secrets = [
        room.course.key.hex(),
        "np.sqrt(s2_e)",
        "One mark each",
        str(room.key("s1").inputs["beta1"]),
    ]
    assert [secret for secret in secrets if secret in everything] == []


def test_data_stays_when_a_student_is_added_or_the_simulator_changes(room):
    before = data(room)
    assert len(set(before.values())) == len(STUDENTS)
    room.course.enrol([Person(id="a_latecomer")])
    room.edit(MODULE, "integers(16, 23)", "integers(15, 16)")
    assert release(Lesson(room.course, A), zips=True).newly_drawn == 1
    assert data(room) == before
    with zipfile.ZipFile(room.root / "handouts" / "s1" / f"{A}.zip") as handout:
        assert handout.read(f"{A}/data.csv") == before["s1"]


def test_one_student_can_be_redrawn(room):
    before = data(room)
    redraw(room.lesson, "s2")
    assert [s for s in STUDENTS if data(room)[s] != before[s]] == ["s2"]
    assert data(room)["s2"] == room.key("s2").dataset.csv
    room.hand_in("s1")
    assert "--force" in room.run("redraw", A, "s1", check=False).stderr


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        (SOURCE, "sse / (len(x) - 2)", "sse / len(x)", "model answer to question s2_e"),
        (SOURCE, "cars_sse = ", "sse = cars_sse = ", "question sse already has an answer"),
        (
            SOURCE,
            "cars_sst = np",
            "cars_sst = sse + np",
            "example_explained fails in the untouched",
        ),
        (SOURCE, '"grade_id": "r2"', '"grade_id": "r_2"', "cell r_2 is an answer"),
        (SOURCE, "Compute SSE for", "### begin solution", "sse_prompt"),
        (
            CATALOGUE,
            "def s_e(s2_e: float)",
            "def s_e(s2: float)",
            r"line \d+: question s_e asks for 's2'",
        ),
        (CATALOGUE, "def s_e(", "def s_e((", rf"{CATALOGUE}, line \d+: SyntaxError"),
        (
            CATALOGUE,
            '"""This is a percentage.',
            '0, """',
            "percentage of question r2 needs a docstring",
        ),
        (MODULE, '"cars.csv"', '"vans.csv"', "data/vans.csv, which is missing"),
    ],
)
def test_author_errors_name_the_place_and_release_nothing(room, path, old, new, message):
    before = read_folder(room.root / "release").files
    room.edit(path, old, new)
    with pytest.raises(AuthorError, match=message):
        release(Lesson(room.course, A))
    assert read_folder(room.root / "release").files == before


def test_a_course_from_a_newer_version_is_refused_not_misread(room):
    with closing(sqlite3.connect(room.root / ".betahat" / "betahat.db")) as database:
        database.execute(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(BetahatError, match=r"betahat\.db was written by a newer betahat"):
        Course(room.root)
    room.edit("betahat.toml", "format = 1", "format = 2")
    with pytest.raises(BetahatError, match=r"betahat\.toml.*newer betahat"):
        Course(room.root)


@pytest.fixture
def quick(room, monkeypatch):
    """Releases without running the model answers, which other tests do."""
    monkeypatch.setattr("betahat.authoring.model_answers.check_model_answers", lambda *_: None)
    return lambda **options: release(Lesson(room.course, A), **options)


def test_an_assignment_in_private_zips_gets_no_class_zip(room, quick):
    room.course.change_settings({"class_file": True})
    class_zip = quick().class_file
    assert class_zip.exists()
    assert quick(zips=True).class_file is None
    room.course.enrol([Person(id="a_latecomer")])
    assert quick().class_file is None
    redraw(room.lesson, "s1")
    assert not class_zip.exists()
    assert not (room.root / "release" / A / "worksheet.py").exists()
    assert (room.root / "handouts" / "a_latecomer" / f"{A}.zip").exists()
    assert quick(zips=True, class_file=True).class_file.exists()


def test_a_release_leaves_no_stale_file(room, quick):
    def copies():
        files = read_folder(room.root / "handouts").files | read_folder(room.root / "release").files
        return [name for name, body in files.items() if b"old_notes" in name.encode() + body]

    notes = room.root / "source" / A / "old_notes.txt"
    notes.write_text("notes")
    quick(zips=True, class_file=True)
    assert len(copies()) == 2 * len(STUDENTS) + 2
    shutil.copytree(room.root / "handouts" / "s1", room.root / "handouts" / "has_left")
    notes.unlink()
    quick()
    assert copies() == []


def test_a_zip_of_the_model_notebook_is_handed_out_nowhere(room):
    backup = zipped({"lab.ipynb": (room.root / SOURCE).read_bytes()})
    (room.root / "source" / A / "backup.zip").write_bytes(backup)
    for hand_out in (release, lambda lesson: redraw(lesson, "s1")):
        with pytest.raises(AuthorError, match=r"backup\.zip looks like a solution"):
            hand_out(Lesson(room.course, A))
    assert list(room.root.rglob("backup.zip")) == [room.root / "source" / A / "backup.zip"]


def test_no_counter_opens_the_class_zip(room, quick, monkeypatch):
    names, real = [], class_file.key_from_name
    monkeypatch.setattr(class_file, "key_from_name", lambda n, s: names.append(n) or real(n, s))
    ids = {CANVAS: "1002", NUMBER: "A00124", LOGIN: "rroe"}
    room.course.enrol([Person(id="4711", email="rita@uni.example", lms_ids=ids)])
    quick(class_file=True)
    assert {"rroe", "rita@uni.example"} <= set(names)
    assert not {"1002", "a00124", "4711"} & set(names)
    room.course.enrol([Person(id="4712")])
    with pytest.raises(BetahatError, match="only a number for 4712"):
        quick(class_file=True)
