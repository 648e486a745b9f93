"""One graded class, looked at and adjusted through its pages."""

import json
import threading
import zipfile
from io import BytesIO

import pytest

from betahat.course.records import Fetched
from betahat.lms.people import Person
from betahat.web import class_pages, overviews
from betahat.workflow.adjust import override
from betahat.workflow.collect import hand_in
from tests.browser import scrolls_sideways, serious_violations, tab
from tests.classroom import AUTOMATIC_POINTS, A, add_cell, question
from tests.web.serving import Client, served

CLASS = f"assignments/{A}"
MARKUP = '<img src=x onerror="alert(1)"><script>alert(1)</script>'
SLIP = "s2_e = sum((y - beta0_hat - beta1_hat * x) ** 2) / (len(x) - 1)"


@pytest.fixture(scope="module")
def room(shared_room):
    room = shared_room
    room.enrol("s4")
    room.course.enrol([Person(id="s2", name=f"Simulated {MARKUP}")])
    room.hand_in("s1", at="2027-03-15 12:00:00 UTC")
    shown = f"from IPython.display import HTML\nprint({MARKUP!r})\nHTML({MARKUP!r})"
    room.hand_in(
        "s2", add_cell(room.notebook(s2_e=SLIP, interpretation=MARKUP), shown, after="s_e")
    )
    room.hand_in("s3", b"not a notebook")
    room.grade()
    return room


@pytest.fixture(scope="module")
def server(room):
    with served(room.root) as server:
        yield server


def listed(client, group="", **query):
    client.get(CLASS, params={"group": group, "fresh": 1, **query})
    return ids(client)


def ids(client):
    return [link["href"].rpartition("/")[2] for link in client.page.select("tbody th a")]


def test_the_class_is_sorted_into_groups(instructor, room):
    assert listed(instructor) == ["s1", "s2", "s3", "s4"]
    assert listed(instructor, "missing") == listed(instructor, "unfetched") == ["s4"]
    assert listed(instructor, "attention") == ["s3"]
    assert listed(instructor, "unmarked") == ["s1", "s2"]
    assert listed(instructor, q="SIMULATED s1@") == ["s1"]
    room.course.store.fetched.put(A, {"s4": Fetched()})
    assert listed(instructor, "unfetched") == []


def test_a_large_class_is_shown_a_page_at_a_time(instructor, monkeypatch):
    monkeypatch.setattr(class_pages, "ROWS", 3)
    assert listed(instructor) == ["s1", "s2", "s3"]
    instructor.follow("Next")
    assert ids(instructor) == listed(instructor, page=99) == ["s4"]


def test_slow_counting_blocks_no_page_and_is_said(instructor, room, monkeypatch):
    listed(instructor)
    go, count = threading.Event(), overviews.overview
    monkeypatch.setattr(overviews, "overview", lambda *given: go.wait() and count(*given))
    room.course.store.fetched.put(A, {"s1": Fetched()})
    try:
        instructor.get(CLASS)
        assert "may be out of date" in instructor.text
        assert len(ids(instructor)) == 4
    finally:
        go.set()
    instructor.follow("Wait for the new ones")
    assert "may be out of date" not in instructor.text


def test_a_slip_in_the_report_leads_to_those_students_and_their_work(instructor):
    instructor.get(f"{CLASS}/report")
    instructor.follow("n minus 1")
    assert ids(instructor) == ["s2"]
    instructor.follow("Their work")
    assert "len(x) - 1" in instructor.page.find(id=instructor.response.url.split("#")[1]).text
    instructor.get(f"{CLASS}/report")
    instructor.follow("Simulated s3")
    assert instructor.response.url.endswith("/students/s3")


@pytest.mark.parametrize("page", ["", "/report", "/students/s2", "/students/s2/attempts/1"])
def test_what_a_student_wrote_stays_text(instructor, page):
    instructor.get(f"{CLASS}{page}?fresh=1").raise_for_status()
    assert instructor.page.select("[onerror], script:not([src])") == []


@pytest.mark.parametrize(
    "path", ["assignments/..%2Fx", f"{CLASS}/students/..%2Fs1", f"{CLASS}/students/s1/attempts/9"]
)
def test_what_does_not_exist_is_not_found(instructor, path):
    assert instructor.get(path).status_code == 404


def test_an_extension_lifts_the_penalty_and_is_taken_back(instructor, room):
    instructor.get(f"{CLASS}/steps")
    instructor.submit("rules", due="2027-03-14T23:59", penalty_per_day="10")
    assert listed(instructor, "late") == ["s1"]
    assert room.results()["s1"].score == AUTOMATIC_POINTS - 3
    instructor.get(f"{CLASS}/students/s1")
    assert instructor.submit("extend", days="nan").status_code == 409
    instructor.submit("extend", days="2")
    assert "Extension, from instructor: 2 days" in instructor.text
    assert room.results()["s1"].score == AUTOMATIC_POINTS
    instructor.submit("extend", undo="1")
    assert room.results()["s1"].score == AUTOMATIC_POINTS - 3


def test_an_override_from_a_stale_page_is_refused(server, instructor, room):
    other = Client(server, server.address)
    for client in (instructor, other):
        client.get(f"{CLASS}/students/s2")
    name = instructor.form("override")[1]["question"]
    instructor.submit("override", score="0.5", reason="No labels.")
    assert other.submit("override", score="1", reason="Fine.").status_code == 409
    assert "not saved" in other.text
    assert question(room.results()["s2"], name).score == 0.5
    instructor.submit("override", undo="1")
    assert question(room.results()["s2"], name).score == 2


def test_voiding_asks_first_and_is_undone(instructor, room):
    instructor.get(f"{CLASS}/questions/s2_e")
    instructor.submit("void")
    assert room.results()["s2"].max_score == 30
    instructor.confirm()
    assert room.results()["s2"].max_score == 29
    instructor.submit("void")
    assert room.results()["s2"].max_score == 30


def test_an_earlier_attempt_is_chosen(instructor, room):
    hand_in(room.course, A, "s1", {f"{A}.ipynb": json.dumps(room.notebook(s2_e=SLIP)).encode()})
    assert room.results()["s1"].attempt == 2
    assert listed(instructor, "ungraded") == ["s1"]
    instructor.get(f"{CLASS}/students/s1")
    instructor.submit("choose")
    assert room.results()["s1"].attempt == 1
    files = zipfile.ZipFile(
        BytesIO(instructor.get(f"{CLASS}/students/s1/attempts/2/files").content)
    )
    assert b"len(x) - 1" in files.read(f"{A}-s1-2/{A}.ipynb")


@pytest.mark.parametrize("screen", ["phone", "dark"])
def test_every_screen_is_accessible(server, browser, screen):
    pages = ["?fresh=1", "/steps", "/questions/s2_e", "/students/s2", "/students/s2/attempts/1"]
    with tab(browser, screen) as page:
        page.goto(server.address)
        for path in ["assignments?fresh=1", "roster", *(CLASS + page for page in pages)]:
            page.goto(f"http://127.0.0.1:{server.port}/{path}")
            assert not scrolls_sideways(page), path
            assert serious_violations(page) == [], path


def test_the_report_gives_titles_and_drops_a_slip_that_was_forgiven(instructor, room):
    instructor.get(f"{CLASS}/report")
    assert question(room.results()["s2"], "s2_e").title in instructor.text
    assert "n minus 1" in instructor.text
    override(room.course, A, "s2", "s2_e", 1, "Taught that way.")
    instructor.get(f"{CLASS}/report")
    assert "n minus 1" not in instructor.text
