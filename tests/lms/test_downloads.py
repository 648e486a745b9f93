import stat
import zipfile
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from betahat.errors import BetahatError
from betahat.files import reading
from betahat.lms.downloads import read_submissions
from betahat.lms.people import Person
from tests.lms.samples import PEOPLE, WORKSHEET, saved, zipped

WORK = {"hw.ipynb": b"work"}


def collect(tmp_path, files, people=PEOPLE, **options):
    collected = read_submissions(saved(tmp_path, zipped(files), "all.zip"), people, **options)
    unmatched = dict(collected.unmatched)  # complete before any upload is read
    return list(collected.uploads), unmatched


def latest(uploads):
    return {upload.student: upload.files for upload in uploads}


@pytest.mark.parametrize(
    "name",
    [
        "núñezjosé_1002_556677_hw.ipynb",
        "nunezjose_LATE_1002_556677_hw.ipynb",
        "José Núñez_72_assignsubmission_file/hw.ipynb",
        "Jose\u0301 Núñez_72_assignsubmission_file_/hw.ipynb",
        "José Núñez_72_assignsubmission_file_hw.ipynb",
        "Lab_1_jn_attempt_2027-01-04-09-15-00_hw.ipynb",
        "20202-29393 - José Núñez - Jan 4, 2027 915 AM/hw.ipynb",
        "20202-29393 - jn José Núñez - Jan 4, 2027 1215 PM - hw.ipynb",
        "s02/hw.ipynb",
        "submitted/S02/hw/hw.ipynb",
        "Núñez, José\\hw.ipynb",
        "download/nunezjose_1002_556677_hw.ipynb",
    ],
)
def test_each_layout(tmp_path, name):
    clutter = {"__MACOSX/._hw.ipynb": "", ".DS_Store": ""}
    uploads, unmatched = collect(tmp_path, {name: "work"} | clutter)
    assert (latest(uploads), unmatched) == ({"s02": WORK}, {})
    assert (uploads[0].submitted_at, uploads[0].marked_late) == (None, "LATE" in name)


@pytest.mark.parametrize("name", ["s01.ipynb", "s01 (1).ipynb", "hw_s01.ipynb", "Jane Doe.ipynb"])
def test_one_file_a_student(tmp_path, name):
    assert latest(collect(tmp_path, {name: "work"})[0]) == {"s01": {name: b"work"}}


def test_nobody_is_guessed(tmp_path):
    people = [*PEOPLE, Person(id="s04", name="Li Wei"), Person(id="2"), Person(id="ann")]
    reasons = {
        "weili_1003_1_hw.ipynb": "could be s03 or s04",
        "doejane_1001_2_hw.ipynb": "one of 2 who could be s01",
        "doejane_1007_3_hw.ipynb": "one of 2 who could be s01",
        "roerita_1008_4_s02.ipynb": "not on the roster",
        "anon_x7Yq_5_hw.ipynb": "anonymous",
        "José Núñez_72_assignsubmission_onlinetext/onlinetext.html": "not an uploaded file",
        "stranger/s02.ipynb": "nobody",
        "s01_s02.ipynb": "s01 and s02",
        "hw_2.ipynb": "nobody",
        "Ann Lee.ipynb": "nobody",
    }
    uploads, unmatched = collect(tmp_path, dict.fromkeys(reasons, "work"), people)
    assert uploads == []
    assert all(reason in unmatched[name] for name, reason in reasons.items())


def test_lms_numbers_tell_namesakes_apart(tmp_path):
    people = [
        Person(id="a", name="Li Wei", lms_ids={"canvas": "1"}),
        Person(id="b", name="Li Wei", lms_ids={"moodle_participant": "73"}),
    ]
    files = {"weili_1_9_hw.ipynb": "a", "Li Wei_73_assignsubmission_file/hw.ipynb": "b"}
    uploads, _ = collect(tmp_path, files, people)
    assert latest(uploads) == {"a": {"hw.ipynb": b"a"}, "b": {"hw.ipynb": b"b"}}


def test_canvas_reuploads_come_in_order_and_parts_stay_together(tmp_path):
    files = {
        "doejane_LATE_1001_100_hw-1.ipynb": "second",
        "doejane_1001_99_hw.ipynb": "first",
        "doejane_1001_98_data.csv": "data",
        "weili_1003_1_part-1.ipynb": "one",
        "weili_1003_2_part-2.ipynb": "two",
    }
    assert [(u.files, u.marked_late) for u in collect(tmp_path, files)[0]] == [
        ({"hw.ipynb": b"first", "data.csv": b"data"}, False),
        ({"hw.ipynb": b"second", "data.csv": b"data"}, True),
        ({"part-1.ipynb": b"one", "part-2.ipynb": b"two"}, False),
    ]


def test_dated_attempts_and_a_pdf_sent_afterwards(tmp_path):
    zone = ZoneInfo("America/Chicago")
    files = {
        "1-2 - Jane Doe - Feb 1, 2027 105 PM/final.ipynb": "second",
        "1-2 - Jane Doe - Jan 31, 2027 1205 AM/draft.ipynb": "first",
        "1-2 - Jane Doe - Feb 3, 2027 900 AM/plot.pdf": "pdf",
    }
    first, second = collect(tmp_path, files, timezone=zone)[0]
    assert first.submitted_at == datetime(2027, 1, 31, 0, 5, tzinfo=zone)
    assert second.submitted_at == datetime(2027, 2, 1, 13, 5, tzinfo=zone)
    assert second.files == {"final.ipynb": b"second", "plot.pdf": b"pdf"}


def test_zips_inside_zips(tmp_path):
    own = zipped({"hw/inner.zip": zipped(WORK), "hw/.ipynb_checkpoints/hw.ipynb": "old"})
    files = {
        "section1.zip": zipped({"doejane_1001_5_hw.zip": own}),
        "section2/s02.zip": zipped(WORK | {"timestamp.txt": "2001-01-01"}),
        "section2/s03/hw.ipynb": "work",
    }
    uploads, unmatched = collect(tmp_path, files)
    assert (latest(uploads), unmatched) == (dict.fromkeys(["s01", "s02", "s03"], WORK), {})


def test_files_with_one_name_are_both_kept(tmp_path):
    files = {"s01/hw.ipynb": "a", "s01/more.zip": zipped({"HW.ipynb": "b", "hw.ipynb": "a"})}
    assert collect(tmp_path, files)[0][0].files == {"hw.ipynb": b"a", "HW (2).ipynb": b"b"}


def test_other_assignments_in_a_course_tree_are_left(tmp_path):
    files = {"s01/hw/hw.ipynb": "work", "s01/exam/exam.ipynb": "", "s02/exam/exam.ipynb": ""}
    uploads, unmatched = collect(tmp_path, files, assignment="hw")
    assert latest(uploads) == {"s01": WORK}
    assert set(unmatched.values()) == {"belongs to exam, not hw"}


def link():
    info = zipfile.ZipInfo("hw.ipynb")
    info.external_attr = (stat.S_IFLNK | 0o777) << 16
    return info


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b"not a zip", "damaged"),
        (zipped({}), "empty"),
        (zipped({"../hw.ipynb": ""}), "leads out"),
        (zipped({"/hw.ipynb": ""}), "leads out"),
        (zipped({"C:\\hw.ipynb": ""}), "leads out"),
        (zipped({link(): "elsewhere"}), "symbolic link"),
        (zipped({"big": bytes(2_000_000)}), "larger than 1 MB"),
        (zipped(dict.fromkeys(map(str, range(2001)), "")), "more than 2,000 files"),
        (zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped(WORK)})})}), "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_is_named_and_stops_nobody_else(tmp_path, bad, reason):
    (jane, jose), unmatched = collect(tmp_path, {"s01.zip": bad, "s02/hw.ipynb": "work"}, max_mb=1)
    assert jose.files == WORK
    assert "hw.ipynb" not in jane.files
    assert reason in jane.problems[0]
    assert [f"{file}: {why}" for file, why in unmatched.items()] == list(jane.problems)


@pytest.mark.parametrize("limit", ["DOWNLOAD_MB", "DOWNLOAD_FILES"])
def test_an_archive_past_a_limit_is_refused_whole(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(reading, limit, 0)
    with pytest.raises(BetahatError, match=r"than 0 .* Nothing was collected"):
        collect(tmp_path, {"s01.ipynb": "work", "s02.ipynb": "work"})


def test_a_folder_is_read_without_following_links(tmp_path):
    own = tmp_path / "all" / "s01"
    own.mkdir(parents=True)
    saved(own, "work", "hw.ipynb")
    (own / "key").symlink_to(saved(tmp_path, "secret"))
    (own / "up").symlink_to(tmp_path)
    collected = read_submissions(tmp_path / "all", PEOPLE)
    assert latest(collected.uploads) == {"s01": WORK}
    assert dict(collected.unmatched) == dict.fromkeys(["s01/key", "s01/up"], "is a symbolic link")


@pytest.mark.parametrize(("content", "message"), [("text", "not a zip"), (zipped({}), "no files")])
def test_what_is_no_download(tmp_path, content, message):
    with pytest.raises(BetahatError, match=message):
        read_submissions(saved(tmp_path, content), PEOPLE)


PIECES = ["/", "\\", "..", ".", "a", "A", "C:", " ", "s01", "doejane_1_2_", ".zip"]
NAMES = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


@given(
    st.sampled_from(["", "s01/", "doejane_1_2_", "Jane Doe_7_assignsubmission_file_"]),
    st.lists(NAMES, min_size=1, max_size=4),
)
def test_every_upload_can_be_written_inside_its_folder(tmp_path_factory, prefix, names):
    folder = tmp_path_factory.mktemp("download").resolve()
    files = {prefix + name: name for name in names} | {"s02.ipynb": ""}
    for number, upload in enumerate(collect(folder, files)[0]):
        root = folder / str(number)
        for name, content in upload.files.items():
            assert root in (root / name).resolve().parents
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)


def test_a_moodle_group_number_is_not_a_participant_number(tmp_path):
    people = [Person(id="b", name="Li Wei", lms_ids={"moodle_participant": "73"})]
    uploads, unmatched = collect(tmp_path, {"Team A_73_assignsubmission_file/a.py": ""}, people)
    assert (uploads, len(unmatched)) == ([], 1)


def test_each_canvas_download_tells_its_own_order_names_and_lateness(tmp_path):
    older = {"doejane_1001_98_hw.ipynb": "draft", "doejane_1001_99_plot.pdf": "pdf"}
    newer = {"doejane_LATE_1001_100_hw-1.ipynb": "work"}
    (second,), (first,) = (collect(tmp_path, files, assignment="hw")[0] for files in (newer, older))
    assert (first.lms, first.order, first.marked_late) == ("canvas", 99, False)
    assert (second.order, second.marked_late, second.submitted_at) == (100, True, None)
    assert second.lms_names == {"hw.ipynb": "doejane_LATE_1001_100_hw-1.ipynb"}


def test_a_time_says_where_it_came_from(tmp_path):
    zone = ZoneInfo("Europe/Paris")
    files = {
        "Jane Doe_71_assignsubmission_file/hw.ipynb": "work",
        "José Núñez_72_assignsubmission_file/hw.ipynb": "work",
        "Lab_lw_attempt_2027-01-05-10-00-00_hw.ipynb": "work",
    }
    sheet = saved(tmp_path, WORKSHEET.replace("January 2027", "January 2027, 9:15 PM"))
    download = saved(tmp_path, zipped(files), "all.zip")
    collected = read_submissions(download, PEOPLE, timezone=zone, worksheet=sheet)
    assert [(upload.submitted_at, upload.time_source) for upload in collected.uploads] == [
        (datetime(2027, 1, 4, 21, 15, tzinfo=zone), "Moodle's worksheet"),
        (None, ""),
        (datetime(2027, 1, 5, 10, tzinfo=zone), "Blackboard's file name"),
    ]
    assert collected.remarks == [
        "s02 has no submission time: file.csv, line 3: it shows no submission."
    ]
