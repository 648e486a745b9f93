"""Whatever happens in a term, in whatever order, no wrong grade is exported.

Each step is done to a real course and to `expected_grades.Teacher`, and each export is compared.
BETAHAT_TEST_ROUNDS=100 runs fifty times as many terms, and BETAHAT_TEST_SEED draws other ones.
"""

import csv
import io
import json
import os
import shutil
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from nbgrader.api import Gradebook, MissingEntry

from betahat.course.course import Course
from betahat.course.final_scores import final_score, final_scores
from betahat.course.lesson import Lesson
from betahat.course.records import Extension
from betahat.errors import BetahatError
from betahat.files.writing import zipped
from betahat.runner import Runner
from betahat.workflow import adjust, review
from betahat.workflow.collect import collect, hand_in
from betahat.workflow.export import export_scores
from betahat.workflow.grade import grade_class
from betahat.workflow.rebuild import rebuild
from betahat.workflow.release import redraw, release
from tests.seeds import SEED
from tests.workflow import tiny_course
from tests.workflow.expected_grades import BLANK, RIGHT, WRITTEN, Student, Teacher, Upload, Work
from tests.workflow.tiny_course import CANVAS_IDS, POINTS, A, Handout

# After ten examples Hypothesis mostly varies earlier ones, so short rounds try more that is new.
ROUNDS, TERMS, STEPS = int(os.environ.get("BETAHAT_TEST_ROUNDS", "2")), 8, 30
SETTINGS = f'timezone = "America/New_York"\n[assignments.{A}]\npenalty_per_day = 10\n'
DUE = datetime(2027, 2, 1, 23, tzinfo=ZoneInfo("America/New_York"))
SHEET = "Student,ID,SIS Login ID,Section,Tiny (7)\nPoints Possible,,,,100\n" + "".join(
    f"Simulated {id},{number},{id},One,\n" for id, number in CANVAS_IDS.items()
)
DRAFT = dict.fromkeys(["total", "largest", *sorted(WRITTEN)], BLANK)

students = st.sampled_from(["ann"] * 4 + ["bob"])  # most faults need many steps by one student
shares = st.sampled_from([0.5, 1, 0])
days = st.integers(-1, 3)
which = st.integers(0, 5)  # one of however many there are by then
answers = st.sampled_from([RIGHT, "wrong", BLANK])
changes = st.one_of(
    st.just({}),
    st.fixed_dictionaries({"total": answers}),
    st.builds(dict.fromkeys, st.just(sorted(WRITTEN)), answers),
    st.just(DRAFT),
)


class Term(RuleBasedStateMachine):
    def __init__(self, template):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir=template.parent))
        self.root = shutil.copytree(template, self.folder / "course")
        self.course = Course(self.root)
        self.teacher = Teacher(dict(POINTS), DUE, {id: Student() for id in CANVAS_IDS})
        self.handouts = {id: self.latest_handout(id) for id in CANVAS_IDS}
        self.files = {}  # by upload, what the LMS holds
        self.attempts = {id: [] for id in CANVAS_IDS}  # the uploads, as `betahat choose` lists them
        self.now = DUE - timedelta(hours=20)
        self.graded = True  # nothing has happened that calls for `grade`
        self.typed_in_formgrader = False

    def latest_handout(self, id):
        return Handout(self.root / "handouts" / id / A)

    @initialize(lms=st.sampled_from(["blackboard", "canvas"]), share=shares, last=changes)
    def begin(self, lms, share, last):
        """Every term opens with marked work and closes with a resubmission, so none is wasted."""
        self.lms, self.last_change = lms, last
        self.move_due_time(0)
        self.hand_in("ann", {}, new_handout=False, hours=0, then="grade")
        self.mark("ann", 1, share, grade_first=False)

    def teardown(self):
        if not sys.exception():  # or a second failure would hide the first
            self.export()
            self.finish_marking()
            self.export()
            self.hand_in("ann", DRAFT, new_handout=False, hours=1, then="wait")
            self.hand_in("ann", self.last_change, new_handout=False, hours=27, then="collect")
            self.collect(moment=-2)  # the older download, which has the draft
            self.export(grade_first=True)
        self.course.__exit__()
        shutil.rmtree(self.folder)

    # What students do

    @rule(
        id=students,
        change=changes,
        new_handout=st.booleans(),
        hours=st.sampled_from([1, 27]),
        then=st.sampled_from(["grade", "collect", "wait"]),
    )
    def hand_in(self, id, change, new_handout, hours, then):
        if new_handout:
            self.handouts[id] = self.latest_handout(id)
        handout = self.handouts[id]
        work = handout.work(dict.fromkeys(handout.questions, RIGHT) | change)
        self.upload(id, work, handout.answered(work, saves=len(self.files)), hours, then)

    @rule(id=students, which=which, then=st.sampled_from(["grade", "collect", "wait"]))
    def hand_in_an_earlier_file(self, id, which, then):
        own = [upload for upload in self.files if upload.student == id and upload.work.answers]
        if earlier := self.pick(own, which):
            self.upload(id, earlier.work, self.files[earlier], 27, then)

    @rule(id=students)
    def hand_in_an_ungradable_file(self, id):
        self.upload(id, Work((), "", 0), b"\x00 not a notebook", 1, "collect")

    def upload(self, id, work, content, hours, then):
        self.now += timedelta(hours=hours)
        upload = Upload(id, len(self.files), work, self.now if self.lms == "blackboard" else None)
        self.files[upload] = content
        if then != "wait":
            self.collect(upload.number)
        if then == "grade":
            self.grade()

    # What the teacher does

    @rule(moment=st.integers(0, 12))
    def collect(self, moment):
        """The download from some moment so far, which has each student's latest upload by then."""
        latest = {u.student: u for u in list(self.files)[: moment % len(self.files) + 1]}
        archive = self.folder / "submissions.zip"
        archive.write_bytes(zipped({self.lms_name(u): self.files[u] for u in latest.values()}))
        assert not collect(self.course, A, archive).unmatched
        for id, upload in latest.items():
            if upload not in self.attempts[id]:
                self.teacher.students[id].collected.add(upload)
                self.attempts[id].append(upload)
                self.graded = False

    def lms_name(self, upload):
        id = upload.student
        if upload.time:
            return f"Tiny_{id}_attempt_{upload.time:%Y-%m-%d-%H-%M-%S}_{A}.ipynb"
        return f"{id}simulated_{CANVAS_IDS[id]}_{5000 + upload.number}_{A}.ipynb"

    @rule()
    def grade(self):
        grade_class(self.course, A)
        self.graded = True

    @rule(id=students, which=which, share=shares, grade_first=st.booleans())
    def mark(self, id, which, share, grade_first):
        """As `review` does for a written answer, and `override` for any other."""
        if grade_first:
            self.grade()
        student = self.teacher.students[id]
        result = final_score(self.course, A, id)
        shown = [q for q in result.questions if q.verdict != "void"]
        if not (question := self.pick(shown, which)):
            return
        points = share * question.max_score
        if question.name in WRITTEN:
            review.save_mark(self.course, A, result, question, points)
        else:
            adjust.override(self.course, A, id, question.name, points, "On appeal.")
        student.mark(student.work.answer(question.name), share=share)

    @rule()
    def finish_marking(self):
        self.grade()
        for result in list(final_scores(self.course, A)):
            student = self.teacher.students[result.id]
            for question in (q for q in result.questions if q.score is None):
                assert question.name in self.teacher.grade(result.id).awaiting
                review.save_mark(self.course, A, result, question, 0.75 * question.max_score)
                student.mark(student.work.answer(question.name), share=0.75)

    @rule(id=students)
    def undo_override(self, id):
        student = self.teacher.students[id]
        shown = final_score(self.course, A, id).questions
        if any(q.name == "total" and q.verdict != "void" for q in shown):
            adjust.override(self.course, A, id, "total", None)
            student.mark(student.work.answer("total"), share=None)

    @rule(id=students, which=which, share=shares, extra=st.sampled_from([0, 0, 1]))
    def mark_in_formgrader(self, id, which, share, extra):
        """The mark is for the notebook on the screen, which may not be the latest."""
        shown = self.root / "autograded" / id / A
        if not shown.exists():
            return
        work = next(u.work for u in self.attempts[id] if Handout(shown).shows(u.work))
        name = self.pick([name for name, _ in work.answers], which)
        with Gradebook(f"sqlite:///{self.root}/gradebook.db") as book:
            try:
                grade = book.find_grade(name, A, A, id)
            except MissingEntry:
                return
            if not grade.max_score or name in self.teacher.void:
                return
            grade.manual_score, grade.extra_credit = share * grade.max_score, extra
            grade.needs_manual_grade = False
            book.db.commit()
        self.teacher.students[id].mark(work.answer(name), share=share, extra=extra)
        self.typed_in_formgrader = True

    @rule(which=which, grade=st.booleans())
    def void_or_undo(self, which, grade):
        name = self.pick(list(self.teacher.points), which)
        undo = name in self.teacher.void
        if undo or len(self.teacher.void) < 1:
            adjust.void(self.course, A, name, undo=undo)
            self.teacher.void ^= {name}
            self.graded &= not undo
            if grade:
                self.grade()

    @rule(first=st.sampled_from([9, 1]), hand_out=st.booleans())
    def edit_points(self, first, hand_out):
        self.edit({name: n for n, name in enumerate(self.teacher.points, first)}, hand_out)

    @rule(hand_out=st.booleans())
    def rename_or_undo(self, hand_out):
        if not self.teacher.void & WRITTEN:  # or commands stop, and name the setting
            other = {"why": "reason", "reason": "why"}
            self.edit(
                {other.get(q, q): worth for q, worth in self.teacher.points.items()}, hand_out
            )

    @rule(hand_out=st.booleans())
    def add_a_question(self, hand_out):
        if "largest" not in self.teacher.points:
            self.edit(self.teacher.points | {"largest": 4}, hand_out)

    def edit(self, points, hand_out):
        tiny_course.write_assignment(self.root, points)
        self.teacher.points, self.graded = points, False
        if hand_out:
            release(Lesson(self.course, A))

    @rule(id=students)
    def redraw(self, id):
        redraw(Lesson(self.course, A), id)

    @rule(days=days)
    def move_due_time(self, days):
        self.teacher.due = DUE + timedelta(days=days)
        adjust.set_due(self.course, A, self.teacher.due)

    @rule(id=students, days=st.none() | days)
    def correct_timestamp(self, id, days):
        student, file = (
            self.teacher.students[id],
            self.root / "submitted" / id / A / "timestamp.txt",
        )
        if days is not None and student.collected:
            student.corrected[student.counting] = time = DUE + timedelta(days=days, minutes=-30)
            file.write_text(f"{time:%Y-%m-%d %H:%M}")
        elif file.exists():
            final_score(self.course, A, id)  # a time that was never read would leave no trace
            student.corrected[student.counting] = None
            file.unlink()

    @rule(id=students, days=st.integers(0, 2))
    def extend(self, id, days):
        self.teacher.students[id].extension = timedelta(days=days)
        adjust.extend(self.course, A, id, Extension(days=days) if days else None)

    @rule(id=students, which=st.none() | which)
    def choose_an_attempt(self, id, which):
        if attempts := self.attempts[id]:
            chosen = None if which is None else self.pick(attempts, which)
            adjust.choose_attempt(self.course, A, id, chosen and attempts.index(chosen) + 1)
            self.teacher.students[id].choose(chosen)
            self.graded = False

    @rule()
    def lose_the_gradebook(self):
        if self.typed_in_formgrader:  # what betahat has not read yet would be gone with it
            self.export()
        self.course.__exit__()
        (self.root / "gradebook.db").unlink()
        with pytest.raises(BetahatError, match="Restore it"), Course(self.root) as course:
            export_scores(course, A, "json")
        rebuild(self.root)
        self.course = Course(self.root)

    @rule(grade_first=st.booleans())
    def export(self, grade_first=False):
        if grade_first:
            self.grade()
        self.typed_in_formgrader = False
        exported = json.loads(export_scores(self.course, A, "json").content)["students"]
        sheet = self.filled_sheet()
        assert [row["id"] for row in exported] == list(CANVAS_IDS)
        for row in exported:
            self.compare(row, sheet)

    def filled_sheet(self):
        """By student, the per cent in Canvas's sheet."""
        (self.folder / "grades.csv").write_text(SHEET)
        try:
            filled = export_scores(self.course, A, "canvas", template=self.folder / "grades.csv")
        except BetahatError as refusal:
            assert not self.graded and "betahat grade" in str(refusal)
            return None
        rows = csv.DictReader(io.StringIO(filled.content.decode("utf-8-sig")))
        return {row["SIS Login ID"]: float(row["Tiny (7)"]) for row in rows if row["ID"]}

    def compare(self, row, sheet):
        """A final score is always right. After `grade`, all that can be final is."""
        id, expected = row["id"], self.teacher.grade(row["id"])
        if sheet is not None:
            assert (id in sheet) == row["final"]
        if not (row["final"] or self.graded):
            return
        if expected is None:
            assert (row["score"], row["final"]) == (None, False)
            return
        assert (row["awaiting_manual"], row["final"]) == (expected.awaiting, expected.final)
        assert (row["score"], row["max_score"]) == pytest.approx((expected.score, expected.out_of))
        total = row["questions"][0]
        if total["verdict"] != "void":
            assert total["expected"] == self.teacher.students[id].work.data
        if sheet and row["final"]:
            assert sheet[id] == pytest.approx(100 * expected.score / expected.out_of, abs=0.006)

    @staticmethod
    def pick(options, which):
        return options[which % len(options)] if options else None


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    with (
        Runner(jobs=1, preload=["numpy", "pandas"]) as runner,
        pytest.MonkeyPatch.context() as patch,
    ):
        remembered = tiny_course.RememberedRuns(runner)
        patch.setattr(Course, "runner", lambda *_, **__: remembered)
        yield tiny_course.create(tmp_path_factory.mktemp("terms") / "template", SETTINGS)


@pytest.mark.parametrize("round", range(ROUNDS))
def test_no_term_exports_a_wrong_grade(template, round):
    run_state_machine_as_test(
        seed(f"{SEED} {round}")(lambda: Term(template)),
        settings=settings(
            max_examples=TERMS,
            stateful_step_count=STEPS,
            suppress_health_check=list(HealthCheck),
            report_multiple_bugs=False,
        ),
    )


def test_work_that_was_on_time_is_not_late_when_it_comes_back_after_a_draft(template):
    term = Term(template)
    term.begin("blackboard", share=1, last={})
    term.hand_in("ann", {"total": BLANK}, new_handout=False, hours=1, then="collect")
    term.hand_in_an_earlier_file("ann", which=0, then="grade")
    assert term.teacher.grade("ann").score == 5
    term.teardown()


def test_work_whose_time_was_deleted_is_not_late_when_it_comes_again(template):
    term = Term(template)
    term.begin("blackboard", share=1, last={})
    term.correct_timestamp("ann", days=None)
    term.hand_in_an_earlier_file("ann", which=0, then="grade")
    assert term.teacher.grade("ann").score == 5
    term.teardown()


def test_work_collected_in_time_with_no_date_is_not_late_when_it_comes_again(template, tmp_path):
    with Course(shutil.copytree(template, tmp_path / "course")) as course:
        handout = Handout(course.root / "handouts" / "ann" / A)
        work = handout.work({"total": RIGHT, "why": BLANK})
        due = datetime.now(DUE.tzinfo) + timedelta(days=1)
        adjust.set_due(course, A, due)
        for saves, time in enumerate([None, due + timedelta(days=3)]):
            files = {f"{A}.ipynb": handout.answered(work, saves)}
            hand_in(course, A, "ann", files, submitted_at=time)
        grade_class(course, A)
        result = final_score(course, A, "ann")
    assert (result.attempt, result.score) == (2, 2)


def test_a_renamed_answer_keeps_its_mark_when_points_change_and_it_comes_again(template):
    term = Term(template)
    term.begin("canvas", share=1, last={"total": BLANK})
    term.rename_or_undo(hand_out=False)
    term.finish_marking()
    term.edit_points(first=9, hand_out=False)
    term.teardown()
    assert term.teacher.grade("ann").score == 7.5


def test_a_choice_outlasts_a_copy_and_a_blank_waits_for_one(template):
    term = Term(template)
    term.begin("canvas", share=1, last={})
    term.hand_in("ann", DRAFT, new_handout=False, hours=1, then="grade")
    term.export()
    assert not term.teacher.grade("ann").final
    term.choose_an_attempt("ann", which=0)
    term.hand_in_an_earlier_file("ann", which=1, then="grade")
    assert term.teacher.grade("ann").score == 5
    term.teardown()


def test_new_work_with_no_time_is_as_late_as_the_work_before_it(template):
    term = Term(template)
    term.begin("canvas", share=1, last={})
    term.correct_timestamp("ann", days=2)
    term.hand_in("ann", {"total": "wrong"}, new_handout=False, hours=1, then="grade")
    assert term.teacher.grade("ann").score == 2
    term.teardown()


def test_a_late_copy_costs_nothing_when_its_time_is_written_in(template, tmp_path):
    with Course(shutil.copytree(template, tmp_path / "course")) as course:
        handout = Handout(course.root / "handouts" / "ann" / A)
        files = {f"{A}.ipynb": handout.answered(handout.work({"total": RIGHT, "why": BLANK}), 1)}
        adjust.set_due(course, A, DUE)
        hand_in(course, A, "ann", files, order=2, marked_late=True)
        (course.folder("submitted", A, "ann") / "timestamp.txt").write_text("2027-02-03 09:00")
        grade_class(course, A)
        assert final_score(course, A, "ann").score == 1
        hand_in(course, A, "ann", files, order=1)
        assert final_score(course, A, "ann").score == 2


def test_work_with_no_sign_of_its_data_stays_on_that_of_the_attempt_before(template):
    term = Term(template)
    term.begin("canvas", share=1, last={})
    term.redraw("ann")
    handout = term.handouts["ann"]
    work = handout.work({"total": RIGHT, "why": "wrong"})
    term.upload("ann", work, handout.answered(work, 1).replace(b"Field", b""), 1, "grade")
    term.teardown()
