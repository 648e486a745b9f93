import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import psutil
import pytest
import requests
from jupyterhub.scopes import define_custom_scopes, scope_definitions

from betahat.authoring.new import new_assignment
from betahat.course.final_scores import final_scores
from betahat.course.records import Extension
from betahat.dates import parse_time
from betahat.hub.rules import MARKED_LATER
from betahat.hub.scopes import teaching_scope
from betahat.lms.people import Person
from betahat.workflow.adjust import extend
from betahat.workflow.grade import grade_class
from betahat.workflow.roster import remove_student
from tests.grading.plain import plain_course as plain
from tests.hub.client import refusal
from tests.nbgrader_io.by_hand import mark_by_hand
from tests.processes import wait_for

WRONG_CHOICE = 'direction = "shorter" if slope > 0 else "taller"'
HOUR = timedelta(hours=1)
INSTRUCTOR_ROUTES = [
    ("GET", "class/attempts"),
    ("GET", "class/status"),
    ("GET", "class/assignments/quiz/progress"),
    ("PUT", "class/assignments/quiz/release"),
    ("DELETE", "class/assignments/quiz/release"),
    ("PUT", "class/assignments/quiz/feedback"),
    ("DELETE", "class/assignments/quiz/feedback"),
]


def score_of(site, student, assignment="quiz"):
    site.teacher.drain(assignment)
    (result,) = final_scores(site.course, assignment, [student.name])
    return result


def edit_solutions(site, old, new, name="quiz"):
    path = site.root / "solutions" / f"{name}.py"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_each_student_gets_own_data_and_the_same_again(site):
    one, other = site.user(), site.user()
    files = one.fetch("quiz")
    assert set(files) == {"quiz.ipynb", "data.csv", "worksheet.py"}
    assert files == one.fetch("quiz")
    assert files["data.csv"] != other.fetch("quiz")["data.csv"]
    assert one.name in site.course.roster()


@pytest.mark.parametrize("login", ["mixed.case", "by.mail@example.org"])
def test_a_hub_name_finds_its_roster_entry(site, login):
    site.course.enrol([Person(id="Mixed.Case"), Person(id="n17", email="By.Mail@example.org")])
    site.user(login).fetch("quiz")
    assert login not in site.course.roster()


def test_an_instructor_who_tries_the_assignment_is_no_student(site):
    site.teacher.fetch("quiz")
    assert "3 out of 6" in site.teacher.page("quiz", site.teacher.submit("quiz", site.work()))
    assert "teacher" not in [result.id for result in final_scores(site.course, "quiz")]
    assert not site.course.folder("submitted", "quiz", "teacher").exists()


def test_a_removed_student_is_told_so_and_not_enrolled_again(site):
    student = site.student()
    assert site.course.store.fetched.get("quiz", student.name)
    remove_student(site.course, student.name)
    assert "no longer on" in refusal(student.send("quiz", site.work()))
    assert student.name not in site.course.roster()


def test_a_service_with_capitals_has_a_scope_that_the_hub_accepts():
    define_custom_scopes({teaching_scope("STAT101"): {"description": "Teach"}})
    assert scope_definitions.pop("custom:stat101:teach")


def test_a_half_edited_source_does_not_reach_students(site):
    stray = site.course.folder("source", "quiz") / "answers.txt"
    stray.write_text("### BEGIN SOLUTION")
    try:
        assert "answers.txt" not in site.user().fetch("quiz")
    finally:
        stray.unlink()


def test_feedback_agrees_with_the_command_line_and_follows_manual_marks(site):
    student = site.student()
    receipt = student.submit("quiz", site.work(x_bar="x_bar = x.sum()"))
    assert "Not correct" in student.page("quiz", receipt)
    given = score_of(site, student)
    assert grade_class(site.course, "quiz", students=[student.name]).efforts == {"unchanged": 1}
    assert not grade_class(site.course, "quiz", students=[student.name], force=True).changes
    assert score_of(site, student) == given
    before = student.attempts()[0]["feedback"]
    mark_by_hand(site.course.nbgrader, "quiz", student.name, "quiz", "meaning", 1.5, "Units?")
    assert student.attempts()[0]["feedback"] != before
    assert re.search(r"1\.5 / 2 .* Units\?", student.page("quiz", receipt))


def test_who_is_turned_away(site):
    assert requests.get(f"{site.url}/v1/course").status_code == 401
    stranger = site.user()
    stranger.token = "unknown"
    assert refusal(stranger.call("GET", "course")).startswith("401 The Hub does not know")
    outsider = site.user(scopes=["access:services!service=another"])
    assert refusal(outsider.call("GET", "assignments/quiz")).startswith("403 You have no access")
    student = site.student()
    assert site.user(student.name, kind="service").call("GET", "attempts").status_code == 403
    for method, route in INSTRUCTOR_ROUTES:
        assert refusal(student.call(method, route)).startswith("403 This is for instructors")


def test_name_and_time_are_never_the_students_word(site):
    student, other = site.student(), site.student()
    before = datetime.now(UTC)
    files = site.work() | {"timestamp.txt": b"2001-01-01 00:00:00 UTC"}
    claims = {"student": other.name, "timestamp": "2001-01-01"}
    receipt = student.submit("quiz", files, params=claims)
    assert score_of(site, student).submitted_at == parse_time(receipt["timestamp"], UTC) > before
    assert other.attempts() == []
    other.submit("quiz", site.work())
    assert other.feedback("quiz", receipt).status_code == 404


def test_only_released_and_open_assignments_can_be_reached(site):
    student = site.student()
    for name in ("least_squares", "nothing", "..%2Fsolutions"):
        assert student.call("GET", f"assignments/{name}").status_code == 404
        assert student.send(name, site.work()).status_code == 404
    site.rules(opens=datetime.now(UTC) + HOUR)
    assert "quiz" not in student.ok("GET", "course").json()["assignments"]
    assert refusal(student.call("GET", "assignments/quiz")).startswith("403 quiz opens on")
    assert student.send("quiz", site.work()).status_code == 403
    site.rules(opens=None)
    site.teacher.ok("DELETE", "class/assignments/quiz/release")
    assert student.call("GET", "assignments/quiz").status_code == 404
    site.teacher.ok("PUT", "class/assignments/quiz/release")
    assert "have not fetched" in refusal(site.user().send("quiz", site.work()))


@pytest.mark.parametrize("counts", ["last", "best"])
def test_resubmitting_tells_nothing_about_a_choice(site, counts):
    """Two students try the options in opposite order, and read just the same."""
    site.rules(counts=counts, attempts=3, show_answers=True, penalty_per_day=100)
    site.course.gradebook.set_due_date(
        "quiz", datetime.now(UTC) - HOUR * (counts == "last") + HOUR / 2
    )
    tries, seen = [site.work(), site.work(direction=WRONG_CHOICE)], []
    for order in (tries, tries[::-1]):
        student = site.student()
        receipts = [student.submit("quiz", files) for files in order]
        site.teacher.drain("quiz")
        mark_by_hand(site.course.nbgrader, "quiz", student.name, "quiz", "meaning", 1, "Good.")
        pages = [student.page("quiz", receipt) for receipt in receipts]
        assert all(MARKED_LATER in page for page in pages)
        assert not re.search(r"Right answer (taller|shorter)|\[(correct|wrong)", "".join(pages))
        summaries = [
            re.search("Score so far .* At a glance .*? / 1 .*? / 2 .*? / 1 .*? / 2", p)[0]
            for p in pages
        ]
        seen.append((summaries, [attempt["remarks"] for attempt in student.attempts()]))
    assert seen[0] == seen[1]
    last = student.submit("quiz", tries[1])
    assert MARKED_LATER not in student.page("quiz", last)
    assert refusal(student.send("quiz", tries[0])).startswith("403 You have no attempts left")


def test_the_attempt_that_counts_is_in_submitted_and_all_are_kept(site):
    site.rules(counts="best")
    student = site.student()
    good, poor = site.work(), site.work(slope="slope = 1")
    for files in (site.work(direction=WRONG_CHOICE), good, poor):
        student.submit("quiz", files)
    assert score_of(site, student).score == 4
    assert site.submitted(student) == good["quiz.ipynb"]
    assert len(list((site.root / "attempts" / student.name / "quiz").iterdir())) >= 2
    site.rules(counts="last")
    wait_for(lambda: site.submitted(student) == poor["quiz.ipynb"])
    site.rules(counts="best")
    wait_for(lambda: site.submitted(student) == good["quiz.ipynb"])
    wait_for(lambda: score_of(site, student).score == 4)


def test_late_work_is_taken_and_the_same_work_again_is_not_late(site):
    site.rules(penalty_per_day=50)
    prompt, tardy = site.student(), site.student()
    for files in (site.work(), site.work(slope="slope = 1")):
        prompt.submit("quiz", files)
    site.course.gradebook.set_due_date("quiz", datetime.now(UTC))
    receipts = [student.submit("quiz", site.work()) for student in (prompt, tardy)]
    assert (score_of(site, prompt).score, score_of(site, tardy).score) == (4, 1)
    assert "Late penalty" not in prompt.page("quiz", receipts[0])
    assert "Late penalty" in tardy.page("quiz", receipts[1])


def test_feedback_after_the_students_own_due_time(site):
    site.rules(feedback="after_due")
    site.course.gradebook.set_due_date("quiz", datetime.now(UTC) + HOUR)
    student, extended = site.student(), site.student()
    receipts = [who.submit("quiz", site.work()) for who in (student, extended)]
    site.teacher.drain("quiz")
    assert "feedback after" in refusal(student.feedback("quiz", receipts[0]))
    site.course.gradebook.set_due_date("quiz", datetime.now(UTC))
    extend(site.course, "quiz", extended.name, Extension(days=1))
    assert "4 out of 6" in student.page("quiz", receipts[0])
    assert "marks have been returned" in refusal(student.send("quiz", site.work()))
    site.teacher.ok("PUT", "class/assignments/quiz/feedback")
    assert extended.feedback("quiz", receipts[1]).status_code == 403
    extended.submit("quiz", site.work(slope="slope = 1"))


def test_unsaved_work_uses_no_attempt(site):
    site.rules(attempts=3)
    student, files = site.student(), site.work()
    student.submit("quiz", files)
    only_saved_again = {"quiz.ipynb": files["quiz.ipynb"] + b"\n"}
    for same in (files, only_saved_again):
        assert re.search("same as attempt 1.*save it first", refusal(student.send("quiz", same)))
    for number, printout in enumerate((b"draft", b"final"), start=2):
        assert student.submit("quiz", files | {"work.pdf": printout})["attempt"] == number


def test_a_held_choice_is_not_left_to_the_instructor_and_the_latest_attempt_counts(site):
    student = site.student()
    student.submit("quiz", site.work(slope="slope = 1"))
    page = student.page("quiz", student.submit("quiz", site.work()))
    assert "2 points still to be marked by your instructor. 1 point not shown yet." in page
    assert "They will show when your instructor releases the marks." in page
    assert "This is your latest attempt" in page


def test_a_release_to_one_student_can_be_undone(site):
    student, route = site.student(), "class/assignments/quiz/feedback"
    student.submit("quiz", site.work(slope="slope = 1"))
    assert "undo" in site.teacher.ok("PUT", route, params={"student": student.name}).text
    assert "marks have been returned" in refusal(student.send("quiz", site.work()))
    undone = site.teacher.ok("DELETE", route, params={"student": student.name})
    assert "They can submit." in undone.text
    assert MARKED_LATER in student.page("quiz", student.submit("quiz", site.work()))


def test_an_exam_shows_nothing_until_it_is_released(site):
    new_assignment(site.course, "final")
    edit_solutions(site, "=LIBRARY_FITS", "=LIBRARY_FITS, exam=True", "final")
    site.teacher.ok("PUT", "class/assignments/final/release")
    students = [site.student("final"), site.student("final")]
    receipts = [who.submit("final", {"final.ipynb": site.work()["quiz.ipynb"]}) for who in students]
    site.teacher.drain("final")
    assert students[0].attempts()[0]["feedback"] is None
    site.teacher.ok("PUT", "class/assignments/final/feedback", params={"student": students[0].name})
    assert "4 out of 6" in students[0].page("final", receipts[0])
    assert "when your instructor releases it" in refusal(students[1].feedback("final", receipts[1]))


def test_a_plain_nbgrader_assignment(site):
    cells = [
        plain.answer("a", "### BEGIN SOLUTION\npick = 'b'\n### END SOLUTION"),
        plain.checks("t", 3, hidden="assert pick == 'b', 'a secret'"),
    ]
    course = plain.PlainCourse(site.root.parent / "unused")
    course.root = site.root
    course.generate("ps1", {"one": plain.notebook(*cells)})
    student = site.user()
    assert student.call("GET", "assignments/ps1").status_code == 404
    site.teacher.ok("PUT", "class/assignments/ps1/release")
    notebook = student.fetch("ps1")["one.ipynb"]
    solved = notebook.replace(b"raise NotImplementedError()", b"pick = 'b'")
    receipt = student.submit("ps1", {"one.ipynb": solved})
    assert score_of(site, student, "ps1").score == 3
    assert student.feedback("ps1", receipt).status_code == 403
    site.teacher.ok("PUT", "class/assignments/ps1/feedback")
    page = student.page("ps1", receipt)
    assert "3 out of 3" in page and "a secret" not in page


def test_size_and_rate_limits_cost_no_attempt(site):
    site.course.change_settings({"limits": {"submission_mb": 1, "submissions_per_minute": 2}})
    student = site.student()
    for extra in ({"zeros": bytes(2**21)}, {f"f{n}": b"" for n in range(2001)}):
        assert refusal(student.send("quiz", site.work() | extra)).startswith("413 A submission may")
    for odd in ({"../up": b""}, {"/top": b""}, {"a": b"", "a/b": b""}, {"n" * 300: b""}):
        assert student.send("quiz", site.work() | odd).status_code == 400
    assert "no notebook" in refusal(student.send("quiz", {"notes.txt": b""}))
    assert "zip" in refusal(student.call("POST", "assignments/quiz/attempts", data=b"text"))
    tries = [site.work(slope=f"slope = {guess}") for guess in (1, 2)]
    assert [student.submit("quiz", files)["attempt"] for files in tries] == [1, 2]
    assert refusal(student.send("quiz", site.work())).startswith("429 The limit of 2 per minute")


def test_simultaneous_and_repeated_requests_count_once(site):
    site.rules(attempts=1)
    student, files = site.student(), site.work()

    def send(key):
        return student.send("quiz", files, headers={"Idempotency-Key": key})

    with ThreadPoolExecutor(4) as pool:
        responses = dict(zip("abcd", pool.map(send, "abcd"), strict=True))
    (taken,) = [key for key, response in responses.items() if response.ok]
    assert send(taken).json() == responses[taken].json()
    assert len(student.attempts()) == 1


def test_a_broken_notebook_needs_attention_until_the_instructor_mends_it(site):
    student = site.student()
    receipt = student.submit("quiz", {"quiz.ipynb": site.work()["quiz.ipynb"][:500]})
    assert "This is not a zero" in student.page("quiz", receipt)
    site.teacher.drain("quiz")  # feedback can show before submitted/ is written
    folder = site.course.folder("submitted", "quiz", student.name)
    (folder / "quiz.ipynb").write_bytes(site.work()["quiz.ipynb"])
    grade_class(site.course, "quiz", students=[student.name])
    assert "3 out of 6" in student.page("quiz", receipt)


def test_work_waits_while_an_edit_is_broken_and_is_marked_by_the_mended_one(site):
    student = site.student()
    edit_solutions(site, "@lesson.question(points=1)\n", "@lesson.question(points=5\n")
    (site.root / "betahat.toml").write_text("not toml")
    receipt = student.submit("quiz", site.work())
    wait_for(lambda: len(site.teacher.ok("GET", "class/status").json()["problems"]) == 2)
    assert wait_for(lambda: site.submitted(student)) == site.work()["quiz.ipynb"]
    assert "quiz.py" not in refusal(site.user().call("GET", "assignments/quiz"))
    (site.root / "betahat.toml").write_text("")
    edit_solutions(site, "points=5\n", "points=5)\n")
    assert "7 out of 10" in student.page("quiz", receipt)
    wait_for(lambda: site.teacher.ok("GET", "class/status").json()["problems"] == [])


def test_a_kill_loses_nothing_and_counts_nothing_twice(site):
    students = [site.student() for _ in range(6)]
    with site.course.locked("quiz"):  # as in a long `betahat grade`, which delays no receipt
        receipts = [student.submit("quiz", site.work()) for student in students]
    wait_for(lambda: site.submitted(students[0]), pause=0.005)
    (grader,) = psutil.Process(site.process.pid).children()
    grader.kill()
    site.process.kill()
    site.process.wait()
    site.start()
    for student, receipt in zip(students, receipts, strict=True):
        assert score_of(site, student).score == 4
        assert [attempt["receipt"] for attempt in student.attempts()] == [receipt["receipt"]]
        assert not (site.root / "attempts" / student.name).exists()


def test_a_grader_that_dies_is_replaced(site):
    (grader,) = psutil.Process(site.process.pid).children()
    grader.kill()
    student = site.student()
    assert "3 out of 6" in student.page("quiz", student.submit("quiz", site.work()))


def test_outside_a_hub_the_command_says_how_it_is_started(tmp_path):
    command = [sys.executable, "-m", "betahat", "hub"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "JupyterHub starts this command" in done.stderr
