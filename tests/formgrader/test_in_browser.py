"""A real Formgrader in Chromium, on a server that was started outside the course folder."""

import json
import secrets
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from betahat.course.course import Course
from tests.browser import chromium
from tests.formgrader.classroom import NAME, SLIP
from tests.grading.plain.plain_course import code, grade_id

SCRIPT = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"


@pytest.fixture
def server(room, tmp_path):
    with (tmp_path / "config" / "nbgrader_config.py").open("a") as file:
        file.write(f"c.CourseDirectory.root = {str(room.root)!r}\n")
    token = secrets.token_hex()
    options = ["--ip=127.0.0.1", "--port=0", "--allow-root", f"--IdentityProvider.token={token}"]
    process = subprocess.Popen([sys.executable, "-m", "jupyter_server", *options], cwd=tmp_path)
    try:
        while not list((tmp_path / "runtime").glob("*-open.html")):  # written after the address
            assert process.poll() is None
            time.sleep(0.1)
        (about,) = (tmp_path / "runtime").glob("jpserver-*.json")
        yield json.loads(about.read_text())["url"], token
    finally:
        process.terminate()
        process.wait()


def press(page, url, student, button):
    page.goto(f"{url}formgrader/manage_submissions/{NAME}")
    page.locator("tr", has_text=student).locator(f".{button} a").click()
    expect(page.locator(".modal")).to_be_visible(timeout=120_000)
    return page.locator(".modal")


def test_grade_mark_by_hand_and_grade_again(room, server, program):
    url, token = server
    with Course(room.root) as course:
        course.change_settings({"penalty_per_day": 10}, NAME)
    cells = room.notebook()["cells"]
    written = next(
        grade_id(cell)
        for cell in cells
        if cell["cell_type"] == "markdown" and cell["metadata"].get("nbgrader", {}).get("grade")
    )
    work = room.notebook(
        {**SLIP, written: f"It goes up. {SCRIPT}", "r2": f"raise ValueError({SCRIPT!r})"}
    )
    work["cells"].append(code(f"from IPython.display import HTML\nHTML({SCRIPT!r})"))
    room.hand_in("s01", work, "renamed.ipynb")
    room.hand_in("s02", b'{"cells": [{"cell_ty')

    with chromium(program) as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())
        page.goto(f"{url}formgrader?token={token}")
        expect(press(page, url, "s02", "autograde")).to_contain_text("cannot be graded")
        expect(press(page, url, "s01", "autograde")).to_contain_text("Successfully autograded")
        automatic = room.results()["s01"]

        (entry,) = page.request.get(f"{url}formgrader/api/submitted_notebooks/{NAME}/{NAME}").json()
        page.goto(f"{url}formgrader/submissions/{entry['id']}/", wait_until="networkidle")
        slip = next(question for question in automatic.questions if question.name == "s2_e")
        for text in ("Your study", "renamed.ipynb", SLIP["s2_e"], slip.message, "It goes up."):
            expect(page.get_by_role("main")).to_contain_text(text)
        expect(page.get_by_role("main")).to_contain_text(f"s2_e = {slip.value:.6g}")
        assert page.locator(".output_png img").count() == 2
        assert page.evaluate("window.ran") is None
        for box, text in ((written, "1.5"), ("s2_e", "1"), ("s2_e-comment", "Fair *enough*.")):
            with page.expect_response(lambda response: response.request.method == "PUT"):
                page.locator(f"#{box}").fill(text)
                page.locator(f"#{box}").blur()

        expect(press(page, url, "s01", "autograde")).to_contain_text("Successfully autograded")
        expect(press(page, url, "s01", "generate-feedback")).to_contain_text("Successfully")
        total = automatic.score + 1.5 + (1 - slip.score)
        row = page.locator("tr", has_text="s01")
        expect(row.locator(".score")).to_have_text(f"{total:g} / {automatic.max_score:g}")
        expect(row.locator(".status")).to_have_text("graded")
        expect(row).not_to_contain_text("None")

    assert "<em>enough</em>" in (room.root / "feedback" / "s01" / NAME / f"{NAME}.html").read_text()
    assert room.results()["s01"].score == total
    with Course(room.root) as course:  # all that Formgrader's edit of a due time does
        course.gradebook.set_due_date(NAME, datetime(2027, 3, 1, tzinfo=UTC))
    ours = json.loads(room.run("betahat", "export", NAME, "--format", "json").stdout)["students"]
    assert ours[0]["score"] == total - automatic.max_score / 10
    exported = room.nbgrader_export()
    assert (float(exported["s01"]), exported["s02"]) == (ours[0]["score"], "")
