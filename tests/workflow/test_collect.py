import json

from betahat.files.reading import read_folder
from betahat.files.writing import zipped
from betahat.lms.people import CANVAS, Person
from betahat.workflow.collect import collect
from tests.classroom import AUTOMATIC_POINTS, A


def download(room, name, files):
    contents = {path: json.dumps(notebook).encode() for path, notebook in files.items()}
    (room.root / name).write_bytes(zipped(contents))
    return collect(room.course, A, room.root / name)


def kept(room, folder):
    return b"".join(read_folder(room.root / folder).files.values())


def test_a_canvas_download_is_filed_and_earlier_attempts_are_kept(room):
    room.course.enrol([Person(id="s1", name="Simulated One", lms_ids={CANVAS: "1001"})])
    first = {"onesimulated_1001_5_hw.ipynb": room.notebook(r2="r2 = 'first'")}
    second = {"onesimulated_LATE_1001_9_hw-1.ipynb": room.notebook()}
    collected = download(room, "first.zip", first | {"nobody_4242_6_hw.ipynb": room.notebook()})
    assert collected.filed == {"new": ["s1"]}
    assert "nobody_4242" in collected.unmatched[0]
    collected = download(room, "second.zip", second)
    assert collected.filed == {"replaced": ["s1"]}
    assert "late" in collected.remarks[0]
    assert download(room, "second.zip", second).filed == {"unchanged": ["s1"]}
    assert download(room, "first.zip", first).filed == {"older": ["s1"]}
    assert kept(room, "attempts/s1").count(b"'first'") == 1
    room.grade()
    assert room.results()["s1"].score == AUTOMATIC_POINTS


def test_the_exchange_is_read_by_its_own_clock_and_one_odd_folder_stops_nobody(room, tmp_path):
    with (room.root / "nbgrader_config.py").open("a") as config:
        config.write(f"c.Exchange.root = {str(tmp_path)!r}\n")
    inbound = tmp_path / room.course.nbgrader.course_id / "inbound"
    attempts = {
        f"s1+{A}+2027-03-01 09:00:00.000000 UTC+a": "r2 = 'draft'",
        f"s1+{A}+2027-03-01 10:00:00.000000 UTC+b": "r2 = 'final'",
        f"s1+{A}+2027-03-05 10:00:00.000000 UTC+c": "r2 = 'final'",
        f"s2+{A}+soon+d": "",
        f"outsider+{A}+2027-03-01 09:00:00.000000 UTC+e": "",
    }
    for name, code in attempts.items():
        (inbound / name).mkdir(parents=True)
        (inbound / name / f"{A}.ipynb").write_text(json.dumps(room.notebook(r2=code)))
        (inbound / name / "timestamp.txt").write_text("2020-01-01 00:00:00 UTC")
    said = room.run("collect", A).stderr
    assert all(words in said for words in ("1 new", "'soon' is not a date", "outsider is not on"))
    assert b"'final'" in kept(room, "submitted/s1")
    assert room.results()["s1"].submitted_at.isoformat() == "2027-03-01T10:00:00+00:00"
    assert b"'draft'" in kept(room, "attempts/s1")


def test_collecting_again_keeps_a_copy_that_the_instructor_mended(room):
    upload = {"s1/hw.ipynb": {"cells": "cut off"}, "s2/hw.ipynb": room.notebook()}
    download(room, "class.zip", upload)
    room.hand_in("s1", name="hw.ipynb")
    assert download(room, "class.zip", upload).filed == {"older": ["s1"], "unchanged": ["s2"]}
    assert b"cut off" in kept(room, "attempts/s1")
    room.grade()
    assert room.results()["s1"].score == AUTOMATIC_POINTS
    newer = upload | {"s1/hw.ipynb": room.notebook(r2=None)}
    assert download(room, "later.zip", newer).filed["replaced"] == ["s1"]
