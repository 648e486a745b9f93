"""The second time: resubmissions, later downloads, edits and corrections. No grade goes wrong."""

import csv
import io
import itertools
import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import openpyxl
import pytest
from nbgrader.api import Gradebook
from nbgrader.utils import parse_utc

from betahat.course.attempts import hand_ins
from betahat.course.course import Course
from betahat.course.final_scores import Tally, final_score
from betahat.course.lesson import Lesson
from betahat.errors import BetahatError
from betahat.files.writing import write_files, zipped
from betahat.lms.people import CANVAS, Person
from betahat.workflow import adjust, history, review, roster
from betahat.workflow.collect import collect, hand_in
from betahat.workflow.export import export_scores
from betahat.workflow.feedback import FeedbackWriter
from betahat.workflow.grade import grade_class
from betahat.workflow.rebuild import rebuild
from betahat.workflow.release import redraw
from tests.classroom import AUTOMATIC_POINTS, A, Classroom, lost, question
from tests.grading.plain import plain_course as plain

MODULE, SOURCE = f"solutions/{A}.py", f"source/{A}/{A}.ipynb"
WRITTEN = "interpretation"
SLIP = "s2_e = sse / (len(x) - 1)"
DUE = datetime(2027, 3, 1, 22, tzinfo=UTC)


def files(room, **answers):
    return {f"{A}.ipynb": json.dumps(room.notebook(**answers)).encode()}


def score(room, student="s1"):
    room.course.reload_settings()
    return final_score(room.course, A, student)


def mark(room, points, comment=None, student="s1", **options):
    result = score(room, student)
    written = question(result, WRITTEN)
    return review.save_mark(room.course, A, result, written, points, comment, **options)


def in_formgrader(room, name=WRITTEN, student="s1", **values):
    """Sets a grade's columns as Formgrader does, and returns what it then shows."""
    with Gradebook(room.course.nbgrader.db_url) as book:
        grade = book.find_grade(name, A, A, student)
        for column, value in values.items():
            setattr(grade, column, value)
        book.db.commit()
        comment = book.find_comment(name, A, A, student).manual_comment
        return grade.manual_score, comment, book.find_submission(A, student).score


def sent_to_lms(room):
    return export_scores(room.course, A, "canvas").sent


def canvas(room, uploads):
    room.course.enrol([Person(id="s1", name="Simulated One", lms_ids={CANVAS: "1001"})])
    named = {f"onesimulated_{name}": content for name, content in uploads.items()}
    (room.root / "submissions.zip").write_bytes(zipped(named))
    return collect(room.course, A, room.root / "submissions.zip")


def submitted(room, name=f"{A}.ipynb", student="s1"):
    return room.course.folder("submitted", A, student) / name


@pytest.fixture(scope="module")
def marked_course(shared_room):
    hand_in(shared_room.course, A, "s1", files(shared_room))
    shared_room.grade()
    mark(shared_room, 3, "Clear.", by="marker")
    return shared_room.root


@pytest.fixture
def marked(marked_course, tmp_path):
    """A course in which s1 has perfect work, graded and marked."""
    with Classroom(shutil.copytree(marked_course, tmp_path / "course")) as room:
        yield room


@pytest.fixture
def late(marked):
    """The same work, two days late in a New York course."""
    marked.course.change_settings({"timezone": "America/New_York"})
    adjust.set_rules(marked.course, A, {"penalty_per_day": 10})
    adjust.set_due(marked.course, A, DUE)
    submitted(marked, "timestamp.txt").write_text("2027-03-03 09:00 -0500")
    assert score(marked).score == 24
    return marked


# Attempts


def test_going_back_to_earlier_work_counts_when_downloads_have_no_times(room):
    good, draft = files(room), files(room, r2=None)
    assert [hand_in(room.course, A, "s1", f) for f in (good, draft, good, good)] == [
        *("new", "replaced", "replaced", "unchanged")
    ]
    assert submitted(room).read_bytes() == good[f"{A}.ipynb"]


def test_the_order_of_collecting_never_matters(room):
    good, draft = files(room), files(room, r2=None)
    uploads = [(good, 5), (draft, 9), (good | {"helper.py": b""}, 12)]
    for number, order in enumerate(itertools.permutations(uploads)):
        for work, attachment in (*order, order[0]):
            hand_in(room.course, A, f"k{number}", work, order=attachment)
        assert [h.attempt.order for h in hand_ins(room.course, A, f"k{number}")] == [5, 9, 12]
        assert submitted(room, "helper.py", f"k{number}").exists()


def test_an_older_canvas_download_does_not_displace_a_newer(room):
    newer, older = (files(room, r2=code)[f"{A}.ipynb"] for code in ("r2 = 1", "r2 = 0"))
    canvas(room, {"1001_9_mine-1.ipynb": newer})
    assert canvas(room, {"1001_5_mine.ipynb": older}).filed == {"older": ["s1"]}
    assert [path.read_bytes() for path in submitted(room, "").glob("*.ipynb")] == [newer]


def test_a_pdf_sent_later_keeps_the_notebook_and_its_time(marked):
    hand_in(marked.course, A, "s1", files(marked), order=5, submitted_at=DUE)
    later = datetime(2027, 3, 9, tzinfo=UTC)
    hand_in(marked.course, A, "s1", {"hw.pdf": b"%PDF"}, order=9, submitted_at=later)
    marked.grade()
    assert (score(marked).score, score(marked).submitted_at) == (30, DUE)
    assert submitted(marked).exists() and submitted(marked, "hw.pdf").exists()


def test_the_instructor_chooses_an_attempt_until_newer_work_comes(marked):
    hand_in(marked.course, A, "s1", files(marked, r2=None, interpretation="Worse."))
    marked.grade()
    assert not score(marked).final
    assert "counts" in marked.run("choose", A, "s1", 1).stdout.splitlines()[1]
    assert (score(marked).score, score(marked).final) == (30, True)
    assert in_formgrader(marked) == (3, "Clear.", 30)
    with pytest.raises(BetahatError, match="There are: 1, 2"):
        adjust.choose_attempt(marked.course, A, "s1", 7)
    hand_in(marked.course, A, "s1", files(marked, r2="r2 = 0"))
    assert score(marked).attempt == 3


def test_a_folder_filed_under_a_wrong_id_goes_when_it_is_moved(room):
    folder = room.hand_in("typo")
    assert room.grade().tally.attention[0].startswith("typo: No data was issued")
    folder.parent.rename(folder.parent.with_name("s1"))
    assert room.grade().tally.attention == []
    assert list(room.results()) == ["s1", "s2", "s3"]


# Marks by people


def test_a_marked_answer_that_comes_back_blank_scores_nothing(marked):
    hand_in(marked.course, A, "s1", files(marked, interpretation=None))
    marked.grade()
    assert (score(marked).score, score(marked).final) == (AUTOMATIC_POINTS, True)
    assert in_formgrader(marked) == (None, None, AUTOMATIC_POINTS)


def test_a_rewritten_answer_is_marked_again_and_an_unchanged_one_is_not(marked):
    hand_in(marked.course, A, "s1", files(marked, r2="r2 = 1 - sse / sst"))
    marked.grade()
    assert (score(marked).score, sent_to_lms(marked)) == (30, ["s1"])

    hand_in(marked.course, A, "s1", files(marked, interpretation="Something else."))
    assert sent_to_lms(marked) == []
    marked.grade()
    written = question(score(marked), WRITTEN)
    assert (written.score, written.comment, written.lapsed) == (None, "", True)
    assert (sent_to_lms(marked), in_formgrader(marked)[:2]) == ([], (None, None))
    first, *_, last = history.attempts(marked.course, A, "s1")
    pages = FeedbackWriter(marked.course, A)
    assert "Clear." in pages.page(first.result) and "Clear." not in pages.page(last.result)
    shown = " ".join(marked.run("review", A, input="1\n").stderr.split())
    assert "in attempt 1, got 3 of 3, from marker" in shown
    explained = marked.run("explain", A, "s1").stdout
    assert all(f"in attempt {n}: {points} of 3" in explained for n, points in ((1, 3), (3, 1)))


def test_a_mark_given_in_formgrader_is_for_the_answer_that_it_showed(marked):
    hand_in(marked.course, A, "s1", files(marked, interpretation="Something else."))
    in_formgrader(marked, manual_score=2)
    marked.grade()
    assert score(marked).awaiting_manual == [WRITTEN]
    assert history.attempts(marked.course, A, "s1")[0].result.score == 29
    in_formgrader(marked, manual_score=1)
    assert score(marked).score == 28
    in_formgrader(marked, manual_score=None)
    assert not score(marked).final


def test_an_override_lapses_when_the_answer_is_mended(marked):
    hand_in(marked.course, A, "s1", files(marked, s2_e=SLIP))
    marked.grade()
    adjust.override(marked.course, A, "s1", "s2_e", 0.25, "See me.")
    assert question(score(marked), "s2_e").score == 0.25
    hand_in(marked.course, A, "s1", files(marked))
    marked.grade()
    assert (score(marked).score, question(score(marked), "s2_e").comment) == (30, "")


def test_the_second_of_two_markers_is_refused_and_shown_the_first(marked):
    result = score(marked)
    written = question(result, WRITTEN)
    review.save_mark(marked.course, A, result, written, 2, "Units?", by="first")
    with pytest.raises(review.Clash, match=r"2 of 3, from first .*Units\?"):
        review.save_mark(marked.course, A, result, written, 1, by="second")
    result = score(marked)
    in_formgrader(marked, manual_score=0.5)
    with pytest.raises(review.Clash, match=r"0\.5 of 3, from Formgrader"):
        review.save_mark(marked.course, A, result, question(result, WRITTEN), 1)
    assert score(marked).score == 27.5


# Edits to the assignment


def test_a_mark_keeps_its_share_when_the_points_change(marked):
    mark(marked, 1.5)
    marked.edit(MODULE, f'"{WRITTEN}", points=3', f'"{WRITTEN}", points=10')
    with pytest.raises(BetahatError, match="edited since"):
        sent_to_lms(marked)
    marked.grade()
    assert (score(marked).score, score(marked).max_score, in_formgrader(marked)[0]) == (32, 37, 5)
    marked.edit(MODULE, f'"{WRITTEN}", points=10', f'"{WRITTEN}", points=1')
    marked.grade()
    assert (score(marked).score, score(marked).max_score) == (27.5, 28)


def test_a_void_typed_into_the_settings_takes_marks_and_extra_credit_out(marked):
    in_formgrader(marked, extra_credit=1)
    with (marked.root / "betahat.toml").open("a") as settings:
        settings.write(f'[assignments.{A}]\nvoid = ["{WRITTEN}"]\n')
    assert (score(marked).score, score(marked).max_score, score(marked).final) == (27, 27, True)
    marked.grade()
    assert (score(marked).score, in_formgrader(marked)[2]) == (27, 27)
    adjust.void(marked.course, A, WRITTEN, undo=True)
    assert not score(marked).final
    marked.grade()
    assert (score(marked).score, in_formgrader(marked)[2]) == (31, 31)


def test_renaming_a_question_and_undoing_that_loses_no_mark(marked):
    in_formgrader(marked, manual_score=2)
    before = {path: (marked.root / path).read_text(encoding="utf-8") for path in (MODULE, SOURCE)}
    for path, text in before.items():
        renamed = text.replace(f'"{WRITTEN}', '"meaning')
        (marked.root / path).write_text(renamed, encoding="utf-8")
    marked.grade()
    assert score(marked).awaiting_manual == ["meaning"]
    for path, text in before.items():
        (marked.root / path).write_text(text, encoding="utf-8")
    marked.grade()
    assert (score(marked).score, in_formgrader(marked)) == (29, (2, "Clear.", 29))


def test_an_upgrade_of_betahat_leaves_scores_final(marked, monkeypatch):
    monkeypatch.setattr("betahat.course.editions.__version__", "99")
    assert sent_to_lms(marked) == ["s1"]


def test_work_is_marked_on_the_data_that_it_was_done_with(room):
    def story_of(student):
        notebook = room.notebook()
        setup = next(cell for cell in notebook["cells"] if cell["cell_type"] == "code")
        setup["outputs"] = [{"output_type": "stream", "text": room.key(student).dataset.text}]
        return {f"{A}.ipynb": json.dumps(notebook).encode()}

    room.enrol("s4")
    old = {student: room.key(student) for student in ("s1", "s2", "s3", "s4")}
    room.hand_in("s1")
    saved_on_old_data = story_of("s2")
    for student in old:
        redraw(Lesson(room.course, A), student)
    new = {student: room.key(student) for student in old}
    hand_in(room.course, A, "s2", saved_on_old_data | {"data.csv": new["s2"].dataset.csv})
    hand_in(room.course, A, "s3", files(room) | {"data.csv": old["s3"].dataset.csv})
    hand_in(room.course, A, "s4", story_of("s4"))
    room.grade()
    for student, key in (old | {"s4": new["s4"]}).items():
        assert lost(score(room, student)) == {}
        assert question(score(room, student), "s_e").expected == pytest.approx(key.right["s_e"])
        assert bool(score(room, student).flags) == (student != "s4")


# Lost databases


@pytest.mark.parametrize("database", ["gradebook.db", ".betahat/betahat.db"])
def test_a_lost_database_stops_everything_until_it_is_rebuilt(late, database):
    late.grade()
    late.course.__exit__()
    (late.root / database).unlink()
    done = late.run("grade", A, check=False)
    assert done.returncode == 1 and "from a backup" in done.stderr
    assert not (late.root / database).exists()
    rebuild(late.root)
    late.course = Course(late.root)
    late.grade()
    assert (score(late).score, in_formgrader(late)) == (24, (3, "Clear.", 30))


def test_another_courses_gradebook_is_refused(marked):
    marked.course.gradebook.set_identity("another course's")
    with pytest.raises(BetahatError, match="not the one"), Course(marked.root) as course:
        course.roster()


def test_an_old_copy_of_the_gradebook_undoes_no_mark(marked):
    old = (marked.root / "gradebook.db").read_bytes()
    mark(marked, 1)
    adjust.set_due(marked.course, A, DUE)
    (marked.root / "gradebook.db").write_bytes(old)
    marked.grade()
    assert (score(marked).score, in_formgrader(marked)[0]) == (28, 1)
    assert marked.course.gradebook.due_date(A) == DUE


# Lateness


def test_the_penalty_follows_a_corrected_or_deleted_timestamp(late):
    stamp = submitted(late, "timestamp.txt")
    stamp.write_text("2027-03-05 09:00 -0500")
    assert (score(late).late_penalty, score(late).final) == (12, True)
    stamp.write_text("2027-03-01 17:30")  # on time in UTC, but late on the course's clocks
    assert score(late).late_penalty == 3
    stamp.write_text("04/03/2027")
    assert "ambiguous" in score(late).notes[0] and score(late).score is None
    late.grade()
    assert stamp.read_text() == "04/03/2027"
    stamp.unlink()
    assert score(late).score == 30


def test_formgrader_sees_work_with_an_offset_as_graded(late):
    late.grade()
    with Gradebook(late.course.nbgrader.db_url) as book:
        stored = book.find_submission(A, "s1")
        assert stored.timestamp == parse_utc(submitted(late, "timestamp.txt").read_text())
        assert (stored.timestamp, stored.late_submission_penalty) == (datetime(2027, 3, 3, 14), 6)


def test_a_due_time_from_formgrader_is_shown_before_it_costs_marks(late):
    late.course.gradebook.set_due_date(A, datetime(2027, 3, 2, 23, 59, tzinfo=UTC))
    assert "2027-03-02 18:59 EST" in export_scores(late.course, A, "canvas").held["s1"]
    assert "18:59 EST" in late.run("set", A).stdout
    assert (score(late).score, sent_to_lms(late)) == (27, ["s1"])
    assert "09:00 EST" in FeedbackWriter(late.course, A).page(score(late))


def test_late_in_canvas_is_kept_and_export_says_that_it_cost_nothing(marked):
    canvas(marked, {"LATE_1001_5_hw.ipynb": files(marked, r2="r2 = 1 - sse / sst")[f"{A}.ipynb"]})
    assert marked.grade().tally.late == 1
    assert "LATE but gives no time, so no penalty" in export_scores(marked.course, A).notes[0]


def test_moodles_worksheet_gives_the_time_even_after_collecting(late):
    work = files(late, r2="r2 = 1 - sse / sst")[f"{A}.ipynb"]
    archive, sheet = late.root / "moodle.zip", late.root / "worksheet.csv"
    archive.write_bytes(zipped({"Simulated s1_71_assignsubmission_file_/hw.ipynb": work}))
    sheet.write_text(
        "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,"
        "Last modified (submission),Last modified (grade)\n"
        'Participant 71,Simulated s1,s1@example.org,Submitted,,30,Yes,"Tuesday, 2 March 2027, '
        '9:00 AM",-\n'
    )
    collect(late.course, A, archive)
    collect(late.course, A, archive, worksheet=sheet)
    assert Tally.of(late.results().values()).attention
    late.grade()
    assert (score(late).attempt, score(late).late_penalty) == (2, 3)


# The roster, and bad settings


def test_a_student_edited_in_formgrader_stays_so_through_the_same_import(room):
    listed = room.root / "class.csv"
    listed.write_text("id,name,email\ns1,Simulated s1,s1@example.org\n")
    with Gradebook(room.course.nbgrader.db_url) as book:
        book.update_or_create_student("s1", first_name="Simulated", last_name="Renamed")
    assert room.results()["s1"].name == "Simulated Renamed"
    roster.import_roster(room.course, listed)
    assert room.results()["s1"].name == "Simulated Renamed"
    listed.write_text("id,name,email\ns1,Simulated Anew,s1@example.org\n")
    roster.import_roster(room.course, listed)
    assert room.results()["s1"].name == "Simulated Anew"


def test_a_removed_student_is_in_no_export_and_loses_nothing(marked):
    with Gradebook(marked.course.nbgrader.db_url) as book:
        book.add_student("S1")
    for student in ("S1", "s1"):
        marked.run("roster", "remove", student)
    rows = csv.DictReader(io.StringIO(export_scores(marked.course, A).content.decode("utf-8-sig")))
    assert [row["id"] for row in rows] == ["s2", "s3"]
    roster.restore_student(marked.course, "s1")
    assert marked.results()["s1"].score == 30


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("[assignments.least_square]\npenalty_per_day = 5", "Did you mean least_squares?"),
        (f'[assignments.{A}]\nvoid = ["R2"]', "Did you mean r2?"),
        (f"[assignments.{A}]\ngrace_minutes = inf", "grace_minutes"),
    ],
)
def test_a_setting_that_cannot_be_meant_is_refused(room, lines, cause):
    with (room.root / "betahat.toml").open("a") as settings:
        settings.write(lines)
    with pytest.raises(BetahatError, match=cause):
        Course(room.root)


def test_an_endless_grace_is_not_saved_and_xlsx_is_a_workbook(marked):
    assert marked.run("set", A, "--grace-minutes", "inf", check=False).returncode == 1
    marked.run("export", A, "-o", "marks.xlsx")
    sheet = openpyxl.load_workbook(marked.root / "marks.xlsx").active
    assert dict(zip(*list(sheet.values)[:2], strict=True))["score"] == 30


def test_a_module_that_the_model_answers_lack_too_is_named_and_costs_nobody(marked):
    marked.edit(SOURCE, '"### BEGIN SOLUTION\\n",', '"### BEGIN SOLUTION\\n", "import absent\\n",')
    with pytest.raises(BetahatError, match="import absent, which is not installed"):
        marked.grade()


def test_what_nbgrader_ignores_in_an_upload_is_no_edit(room):
    hand_in(room.course, A, "s1", files(room) | {"feedback/old.html": b"", "timestamp.txt/a": b""})
    assert len(history.history(room.course, A, "s1")) == 1


def test_one_of_two_notebooks_sent_again_keeps_the_other(tmp_path):
    def part(name):
        solution = f"### BEGIN SOLUTION\n{name} = 1\n### END SOLUTION"
        return plain.notebook(
            plain.answer(name, solution), plain.checks(f"t{name}", 1, f"assert {name} == 1")
        )

    def solved(notebook, name, value):
        released = (tmp_path / "c/release/hw" / notebook).read_bytes()
        return released.replace(b"raise NotImplementedError()", f"{name} = {value}".encode())

    plain.PlainCourse(tmp_path / "c").generate("hw", {"one": part("a"), "two": part("b")})
    first = {"mine.ipynb": solved("one.ipynb", "a", 1), "more.ipynb": solved("two.ipynb", "b", 0)}
    with Course(tmp_path / "c") as course:
        hand_in(course, "hw", "kim", {"more-1.ipynb": solved("two.ipynb", "b", 1)}, order=9)
        hand_in(course, "hw", "kim", first, order=5)
        assert grade_class(course, "hw").tally.scores == [2]
        kept = course.folder("submitted", "hw", "kim").iterdir()
        assert sorted(path.name for path in kept) == ["mine.ipynb", "more-1.ipynb"]


# The course's folder


@pytest.mark.parametrize("name", ["Why regress?", "Stats%20101"])
def test_a_course_keeps_its_marks_in_a_folder_of_any_name(marked, tmp_path, name):
    with Classroom(shutil.copytree(marked.root, tmp_path / "term" / name)) as room:
        mark(room, 1)
        subprocess.run([sys.executable, "-m", "nbgrader", "export"], cwd=room.root, check=True)
        with (room.root / "grades.csv").open() as file:
            assert next(csv.DictReader(file))["score"] == "28.0"
    assert [path.name for path in room.root.parent.iterdir()] == [name]


def test_init_takes_the_machines_zone_and_keeps_the_lms_files_out_of_git(
    room, program, monkeypatch
):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    (room.root / "betahat.toml").unlink()
    (room.root / ".gitignore").write_text("notes/")
    assert "shown in Asia/Tokyo" in room.run("init", ".").stderr
    private = ["grades.csv", "upload.csv", "submissions.zip", "feedback.zip", "notes/a"]
    write_files(room.root, dict.fromkeys(private, b""))
    for arguments in (["init", "-q"], ["add", "-A"], ["ls-files"]):
        command = [program("git"), *arguments]
        done = subprocess.run(command, cwd=room.root, check=True, capture_output=True, text=True)
    assert set(done.stdout.split()) & {*private, "data/cars.csv"} == {"data/cars.csv"}
