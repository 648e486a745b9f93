"""A real Hub, separate Unix accounts and Chromium. The tests are one story, told in order."""

import json
import os
import pwd
import re
import tempfile
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from playwright.sync_api import expect

from betahat.hub.archives import INCOMING_FOLDER
from betahat.hub.rules import MARKED_LATER
from betahat.workflow.demo import answered
from tests.browser import chromium, tab
from tests.hub.accounts import environment, run_as, unix_accounts
from tests.hub.client import Client, refusal, screenshot
from tests.hub.deployment import give_password, manual_requirements, running_hub
from tests.processes import wait_for
from tests.seeds import seeded

pytestmark = pytest.mark.hub
A = "least_squares"
SLIP = {"s2_e": "s2_e = sse / (len(x) - 1)"}
MARKERS = ["marker-a", "marker-b"]  # they need no account and no server
PATIENCE_MS = 90_000
USERS_ENVIRONMENT = """
c.Spawner.cmd = ["{0}/jupyterhub-singleuser"]
c.Spawner.environment.update({{"PATH": "{0}:/usr/bin:/bin"}})
"""


@pytest.fixture(scope="module")
def world(program):
    assert os.geteuid() == 0, "This test makes Unix accounts. Run it with `make test-hub`."
    program("configurable-http-proxy")
    expect.set_options(timeout=PATIENCE_MS)
    with ExitStack() as stack:
        top = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="betahat-hub-")))
        top.chmod(0o755)
        names = stack.enter_context(unix_accounts(top / "home", ["teacher", "early", "late"]))
        teacher, course = names["teacher"], top / "home" / names["teacher"] / "stats"
        students = environment(top / "students", "jupyterhub", *manual_requirements("/opt/users"))
        staff = environment(top / "staff", *manual_requirements("/opt/betahat"))
        os.chown(staff.parent, pwd.getpwnam(teacher).pw_uid, -1)
        staff.parent.chmod(0o700)
        for path in [seeded(course), *course.rglob("*")]:
            os.chown(path, pwd.getpwnam(teacher).pw_uid, -1)
        run_as(teacher, staff / "betahat", "init", course)
        setting = f"c.CourseDirectory.root = {str(course)!r}"
        run_as(
            teacher, "sh", "-c", f'mkdir .jupyter; echo "{setting}" >.jupyter/nbgrader_config.py'
        )
        hub = stack.enter_context(
            running_hub(
                top / "hub",
                course,
                [teacher],
                [names["early"]],
                markers=MARKERS,
                outsiders=[names["late"]],
                programs=str(staff),
                owner=teacher,
                more=USERS_ENVIRONMENT.format(students),
            )
        )
        stack.callback(lambda: print(complaints(top / "hub" / "hub.log")))
        for role in ("teacher", "early"):
            hub.api("POST", f"users/{names[role]}/server")
        browser = stack.enter_context(chromium(program))
        users = {role: User(hub, browser, name) for role, name in names.items()}
        stack.callback(lambda: [user.shoot(f"last_{role}") for role, user in users.items()])

        def betahat(*arguments, **options):
            return run_as(teacher, staff / "betahat", *arguments, cwd=course, **options).stdout

        yield SimpleNamespace(
            **users,
            browser=browser,
            hub=hub,
            course=course,
            staff=staff,
            students=students,
            betahat=betahat,
        )


class User:
    def __init__(self, hub, browser, name):
        self.hub, self.name, self.home = hub, name, Path(pwd.getpwnam(name).pw_dir)
        self.page = browser.new_context(viewport={"width": 1400, "height": 900}).new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        # Formgrader's pages ask other hosts for fonts and MathJax.
        self.page.route(lambda url: not url.startswith(hub.url), lambda route: route.abort())
        self.notebook = self.home / A / f"{A}.ipynb"

    @cached_property
    def as_fetched(self):
        return notebook_at(self.notebook)

    def log_in(self, path):
        wait_for(lambda: self.hub.api("GET", f"users/{self.name}")["server"], pause=0.5)
        self.page.goto(f"{self.hub.url}/hub/login?next=/user/{self.name}/{path}")
        give_password(self.page, self.hub, self.name)

    def open_assignment_list(self):
        self.page.get_by_role("menuitem", name="Nbgrader").click()
        self.page.get_by_role("menuitem", name="Assignment List").click()

    def press(self, button):
        self.page.locator("#assignments").get_by_role("button", name=button, exact=True).click()

    def refresh(self):
        with self.page.expect_response(re.compile(r"/assignments\?")):
            self.page.click("#refresh_assignments_list")

    def panel(self, which):
        return self.page.locator(f"#{which}_assignments_list")

    def refused_submission(self):
        self.press("Submit")
        message = self.page.locator("#submission-message").inner_text()
        self.shoot("refusal")
        self.page.click(".jp-Dialog .jp-mod-accept")
        return message

    def formgrader(self, path):
        self.page.goto(f"{self.hub.url}/user/{self.name}/formgrader/{path}")

    def act(self, row, cell, route):
        """Press one of Formgrader's buttons, and give its log."""
        with self.page.expect_response(re.compile(f"/{route}$")) as answer:
            self.page.locator("tr", has_text=row).locator(f"td.{cell} a").click()
        reply = answer.value.json()
        assert reply["success"], reply
        self.page.reload()
        return reply["log"]

    def client(self, **options):
        return Client(self.hub.service_url, self.name, self.hub.token(self.name, **options))

    def feedback_text(self):
        return max((self.home / A / "feedback").glob("*/*.html")).read_text()

    def shoot(self, name):
        screenshot(self.page, name)


@contextmanager
def logged_in(world, name):
    """At the service's own address, in a browser that has not seen the Hub."""
    with tab(world.browser) as page:
        page.set_default_timeout(PATIENCE_MS)
        page.goto(world.hub.service_url)
        give_password(page, world.hub, name)
        yield page


@contextmanager
def opened_by(link):
    with link.page.context.expect_page() as opened:
        link.click()
    with opened.value as page:
        page.set_default_timeout(PATIENCE_MS)
        yield page


def complaints(log):
    lines = log.read_text().splitlines()
    return "\n".join(line for line in lines if not re.search(r"^\[I|Proxy]|No nbgrader_conf", line))


def fill_in(world, student, **answers):
    """Into the notebook that the student fetched, and as a file of theirs."""
    lesson = SimpleNamespace(
        student_notebook=student.as_fetched,
        model_notebook=notebook_at(world.course / "source" / A / f"{A}.ipynb"),
    )
    marks = [cell["metadata"].get("nbgrader", {}) for cell in lesson.model_notebook["cells"]]
    lesson.assignment = SimpleNamespace(
        questions={m["grade_id"] for m in marks if m.get("solution")}
    )
    student.notebook.write_text(json.dumps(answered(lesson, answers)))


def notebook_at(path):
    notebook = json.loads(path.read_text())
    for cell in notebook["cells"]:
        cell["source"] = "".join(cell["source"])
    return notebook


def service_of(world):
    children = psutil.Process(world.hub.process.pid).children()
    (service,) = [child for child in children if child.cmdline()[-1:] == ["hub"]]
    return service


def exported(world):
    students = json.loads(world.betahat("export", A, "--format", "json"))["students"]
    return {student["id"]: student for student in students}


def test_students_have_no_way_to_the_solutions(world):
    name = world.early.name
    python = world.students / "python"
    assert "No module" in run_as(name, python, "-c", "import betahat", check=False).stderr
    for secret in (world.course / "solutions", world.staff, world.late.home):
        assert "Permission denied" in run_as(name, "ls", secret, check=False).stderr


def test_generate_shows_students_nothing_and_release_does(world):
    teacher, student = world.teacher, world.early
    student.log_in("lab")
    teacher.log_in("formgrader")
    teacher.act(A, "assign", "assign")
    student.open_assignment_list()
    expect(student.page.locator("#course_list_default")).to_have_text("No courses found.")
    assert student.client().call("GET", f"assignments/{A}").status_code == 404
    assert "Students can fetch" in teacher.act(A, "release", "release")
    expect(teacher.page.locator("tr", has_text=A)).to_contain_text("released")
    teacher.shoot("formgrader")
    for cell, folder in (("name", "source"), ("preview", "release")):
        address = (
            teacher.page.locator("tr", has_text=A).locator(f"td.{cell} a").get_attribute("href")
        )
        assert os.path.normpath(address) == f"/user/{teacher.name}/tree/stats/{folder}/{A}"
        assert teacher.page.request.get(world.hub.url + address).ok
    student.refresh()
    expect(student.panel("released")).to_contain_text(A)


def test_a_failed_fetch_is_visible_and_can_be_repeated(world):
    student = world.early
    world.betahat("set", A, "--opens", (datetime.now(UTC) + timedelta(days=1)).isoformat())
    student.press("Fetch")
    expect(student.panel("released")).to_contain_text(f"{A} was not fetched. {A} opens on")
    student.shoot("failed_fetch")
    world.betahat("set", A, "--opens", "none", "--attempts", "2")
    student.refresh()
    student.press("Fetch")
    expect(student.panel("fetched").get_by_role("button", name="Submit")).to_be_visible()
    assert {path.name for path in student.notebook.parent.iterdir()} >= {"data.csv", f"{A}.ipynb"}


def test_assignment_list_gives_the_terms_and_gets_lost_data_back(world):
    student, data = world.early, world.early.home / A / "data.csv"
    before = data.read_bytes()
    data.unlink()
    student.refresh()
    terms = student.page.locator("#betahat-courses")
    expect(terms).to_contain_text("No due time · 2 of 2 attempts left · Missing: data.csv")
    student.shoot("missing_data")
    student.press("Get back")
    expect(terms).to_contain_text("Restored: data.csv")
    assert data.read_bytes() == before


def test_validate_says_what_the_self_check_says(world):
    student = world.early
    student.panel("fetched").get_by_role("button", name=A).click()
    for answers, words in (({}, "Success!"), (SLIP, "degrees of freedom")):
        fill_in(world, student, **answers)
        student.press("Validate")
        expect(student.page.locator(".jp-Dialog")).to_contain_text(words)
        student.shoot("validate")
        student.page.click(".jp-Dialog .jp-mod-accept")


def test_submit_gives_a_receipt_and_feedback_with_no_instructor(world):
    student = world.early
    student.press("Submit")
    expect(student.panel("submitted")).to_contain_text(re.compile(r"receipt \w+ · attempt 1 of 2"))
    client = student.client()
    wait_for(lambda: client.attempts()[0]["feedback"], pause=0.5)
    student.press("Fetch Feedback")
    student.page.get_by_text("(view feedback)").click()
    student.shoot("assignment_list")
    student.page.locator(".jp-DirListing-item", has_text=f"{A}.html").dblclick()
    page = student.page.frame_locator(".jp-HTMLViewer iframe").locator("main")
    for words in ("Score so far", "A common slip", "Right method", MARKED_LATER):
        expect(page).to_contain_text(words)
    student.shoot("feedback")
    page.locator(".overview a").last.click()
    expect(page.locator(".question").last).to_be_in_viewport()
    student.page.get_by_role("tab", name="Assignments").click()


def test_submit_without_a_change_uses_no_attempt(world):
    assert "same as attempt 1" in world.early.refused_submission()
    expect(world.early.page.locator("#betahat-courses")).to_contain_text("1 of 2 attempts left")


def test_submit_saves_what_is_open_in_the_editor(world):
    student, notes = world.early, world.early.home / A / "notes.txt"
    run_as(student.name, "touch", notes)
    world.betahat("set", A, "--attempts", "3")
    student.page.locator(".jp-BreadCrumbs-home").click()
    student.page.locator(".jp-DirListing-item", has_text=A).dblclick()
    student.page.locator(".jp-DirListing-item", has_text="notes.txt").dblclick()
    student.page.locator(".jp-FileEditor .cm-content").fill("Not saved yet.")
    student.page.get_by_role("tab", name="Assignments").click()
    student.press("Submit")
    expect(student.panel("submitted")).to_contain_text("attempt 2 of 3")
    sent = world.course / "submitted" / student.name / A / "notes.txt"
    assert wait_for(sent.read_text) == "Not saved yet."


def test_a_late_enroller_gets_own_data_and_no_more(world):
    late, early = world.late, world.early
    assert refusal(late.client().call("GET", "course")).startswith("403 You have no access")
    world.hub.api("POST", "groups/betahat-students/users", users=[late.name])
    client = late.client()
    env = {"BETAHAT_URL": client.url, "JUPYTERHUB_API_TOKEN": client.token}

    def nbgrader(*arguments):
        return run_as(late.name, world.students / "nbgrader", *arguments, env=env, check=False)

    assert nbgrader("fetch_assignment", A).returncode == 0
    assert (late.home / A / "data.csv").read_text() != (early.home / A / "data.csv").read_text()
    fill_in(world, late)
    work = late.notebook.read_bytes()
    assert "Kept your own" in nbgrader("fetch_assignment", A).stderr
    assert late.notebook.read_bytes() == work
    assert "can submit only as" in nbgrader("submit", A, "--student", early.name).stderr
    assert client.feedback(A, early.client().attempts()[0]).status_code == 404
    assert client.call("PUT", f"class/assignments/{A}/feedback").status_code == 403
    assert late.client(scopes=["read:users:name!user"]).call("GET", "course").status_code == 403


def test_backdating_fails_and_a_killed_service_loses_nothing(world):
    late, client = world.late, world.late.client()
    world.betahat("set", A, "--due", datetime.now(UTC).isoformat(), "--attempts", "0")
    files = {f"{A}.ipynb": late.notebook.read_bytes(), "timestamp.txt": b"2001-01-01 00:00:00 UTC"}
    receipt = client.submit(A, files)
    service_of(world).kill()
    assert "late, with no penalty" in client.page(A, receipt)
    assert [attempt["receipt"] for attempt in client.attempts()] == [receipt["receipt"]]


def test_limits_are_refused_in_plain_words(world):
    student, settings = world.early, world.course / "betahat.toml"
    before = settings.read_text()
    limits = "[limits]\nsubmission_mb = 1\nsubmissions_per_minute = 1"
    settings.write_text(before.replace("[limits]", limits))
    (big := student.home / A / "big.csv").write_bytes(bytes(2**21))
    assert "may hold 1 MB" in student.refused_submission()
    big.unlink()
    files, client = {f"{A}.ipynb": world.late.notebook.read_bytes()}, world.late.client()
    responses = [client.send(A, files | {"notes.txt": note}) for note in (b"one", b"two")]
    assert "Wait a minute" in refusal(next(r for r in responses if not r.ok))
    settings.write_text(before)


def test_two_markers_mark_at_once_until_one_loses_the_role(world):
    with logged_in(world, MARKERS[0]) as one, logged_in(world, MARKERS[1]) as two:
        for page in (one, two):
            page.get_by_role("link", name=re.compile(r"^Mark \d")).press("Enter")
            expect(page.locator("#start")).to_be_focused()
        codes = [page.locator(".decision [name=code]").input_value() for page in (one, two)]
        assert codes[0] != codes[1]
        screenshot(one, "marker")
        for page, code in zip((one, two), codes, strict=True):
            for key in ("1", "2", "3", "Enter"):
                page.keyboard.press(key)
            expect(page.locator(".last")).to_contain_text(code[:6])
        assert [student["awaiting_manual"] for student in exported(world).values()] == [[], []]
        assert one.goto(f"{world.hub.service_url}/assignments/{A}").status == 403
        world.hub.api("DELETE", "groups/betahat-markers/users", users=[MARKERS[1]])
        marking = f"{world.hub.service_url}/marking"
        wait_for(lambda: two.goto(marking).status == 403, seconds=45, pause=1)
        assert one.goto(marking).ok


def test_a_student_asks_from_their_page_and_reads_the_reply(world):
    link = world.early.page.get_by_role("link", name="Your page for stats")
    with opened_by(link) as own, logged_in(world, MARKERS[0]) as marker:
        own.get_by_role("link", name="Feedback on attempt 2").click()
        expect(own.locator("main")).to_contain_text("A common slip")
        own.go_back()
        screenshot(own, "own_page")
        own.get_by_role("link", name="looked at again").click()
        own.locator("[name=question][value$=s2_e]").check()
        own.get_by_label("What did the marking overlook?").fill("The book has n - 1.")
        own.get_by_role("button", name="Send the request").click()
        expect(own.get_by_role("status")).to_contain_text("with the markers")
        marker.wait_for_url("**/marking")
        marker.goto(f"{world.hub.service_url}/marking/{A}/s2_e")
        marker.locator("[name=reply]").fill("That is for one mean.")
        marker.get_by_role("button", name="Save and go on").click()
        expect(marker.locator(".last")).to_be_visible()
        own.reload()
        expect(own.locator("main")).to_contain_text("That is for one mean.")
        screenshot(own, "own_reply")
        assert own.goto(f"{world.hub.service_url}/marking").status == 403
        unsigned = {"form": {"do": "ask", "question": f"{A}/x_bar", "text": "From elsewhere."}}
        assert (
            own.request.post(f"{world.hub.service_url}/me/{A}/requests", **unsigned).status == 403
        )


def test_the_menu_leads_the_instructor_to_formgrader_and_the_class(world):
    teacher = world.teacher
    teacher.page.goto(f"{world.hub.url}/user/{teacher.name}/lab")
    teacher.page.get_by_role("menuitem", name="Nbgrader").click()
    teacher.page.get_by_role("menuitem", name="Formgrader", exact=True).click()
    with opened_by(teacher.page.get_by_role("link", name="Open Formgrader")) as page:
        expect(page.locator("#main-table")).to_contain_text(A)
    teacher.shoot("menu")
    with opened_by(teacher.page.get_by_role("link", name="Open the pages of stats")) as page:
        page.get_by_role("link", name="Roster").click()
        roster = f"id,name\n{world.early.name},Simulated Student\n".encode()
        file = {"name": "roster.csv", "mimeType": "text/csv", "buffer": roster}
        page.set_input_files("[name=roster]", file)
        page.get_by_role("button", name="Import", exact=True).click()
        expect(page.locator("main")).to_contain_text("Simulated Student")
        page.goto(f"{world.hub.service_url}/assignments/{A}")
        expect(page.locator("main")).to_contain_text(world.late.name)
        screenshot(page, "class")


def test_formgrader_asks_before_a_release_to_one_student_and_can_undo_it(world):
    page, student = world.teacher.page, world.early.client()
    world.teacher.formgrader(f"manage_submissions/{A}")
    for button, words, terms in (
        ("Release", "can fetch feedback", "No attempts left"),
        ("Undo a release", "They can submit.", "No limit on attempts"),
    ):
        page.locator("tr", has_text=student.name).locator("td.release-feedback a").click()
        expect(page.locator("#release-modal")).to_have_css("opacity", "1")
        world.teacher.shoot("ask_first")
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.locator(".modal", has_text=words)).to_be_visible()
        assert terms in student.ok("GET", "assignments").text
        page.reload()
    world.teacher.formgrader("manage_assignments")


def test_formgrader_gives_the_same_marks_and_students_get_the_manual_ones(world):
    teacher, student = world.teacher, world.early
    assert "collected and graded" in teacher.act(A, "collect", "collect")
    by_the_service = exported(world)
    teacher.formgrader(f"manage_submissions/{A}")
    teacher.act(student.name, "autograde", "autograde")
    teacher.shoot("submissions")
    world.betahat("grade", A, "--force")
    assert exported(world) == by_the_service
    teacher.formgrader(f"manage_students/{student.name}/{A}")
    teacher.page.locator("td.name a").first.click()
    written = "interpretation"
    score = teacher.page.locator(f"input#{written}")
    expect(teacher.page.locator("input#x_bar")).to_have_attribute("placeholder", re.compile(r"\d"))
    for field, text in ((score, "1"), (teacher.page.locator(f"#{written}-comment"), "Add units.")):
        with teacher.page.expect_response(lambda response: response.request.method == "PUT"):
            field.fill(text)
            field.blur()
    teacher.shoot("marking")
    teacher.formgrader("manage_assignments")
    teacher.act(A, "generate-feedback", "generate_feedback")
    teacher.act(A, "release-feedback", "release_feedback")
    student.refresh()
    expect(student.panel("submitted")).to_contain_text("feedback available to fetch")
    student.press("Fetch Feedback")
    expect(student.panel("submitted")).to_contain_text("view feedback")
    assert "Add units." in student.feedback_text() and MARKED_LATER not in student.feedback_text()
    assert f"<strong>{exported(world)[student.name]['score']:g}</strong>" in student.feedback_text()
    assert "marks have been returned" in student.refused_submission()


def test_doctor_finds_nothing_wrong_and_unrelease_withdraws(world):
    env = {"BETAHAT_URL": world.hub.service_url}
    env["JUPYTERHUB_API_TOKEN"] = world.teacher.client().token
    assert "ok      grading" in world.betahat("doctor", env=env)
    world.teacher.act(A, "release", "unrelease")
    assert world.early.client().call("GET", f"assignments/{A}").status_code == 404


def test_formgrader_says_when_the_service_is_down(world):
    world.teacher.act(A, "release", "release")
    (world.course / INCOMING_FOLDER).chmod(0)  # so that the Hub cannot start it again
    service_of(world).kill()
    page = world.teacher.page
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("The course's service at")
    expect(page.locator("tr", has_text=A).locator("td.status")).to_have_text("unknown")
    world.teacher.shoot("service_down")
