"""The marking pages without script, and what a marker must not reach."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import correlation
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import requests

from betahat.errors import BetahatError
from betahat.web.marker_links import make_link, marker_links
from betahat.workflow.regrade_requests import ask_for_regrade, regrade_requests
from tests.classroom import A
from tests.processes import wait_for
from tests.to_mark import CLASS, Q, to_mark, write, written
from tests.web.serving import Client, marker_address
from tests.workflow.test_records import in_formgrader

SCREEN = f"marking/{A}/{Q}"


@pytest.fixture
def room(released, tmp_path):
    with to_mark(released, tmp_path) as room:
        yield room


@pytest.fixture
def marker(server):
    client = Client(server, marker_address(server, "Marker A"))
    client.follow("Mark 5")
    return client


def marks(room):
    return [mark for id in CLASS for mark in room.course.store.marks.of(A, id)]


def scores(room):
    return sorted(score for id in CLASS if (score := written(room, id).score) is not None)


def test_one_screen_has_all_that_a_marker_needs(marker):
    for part in ("In three or four sentences", "Your study", "Marking notes", "None of these"):
        assert part in marker.text
    found = [number.small.text for number in marker.page.select("mark")]
    assert found == ["their slope", "their R²", "matches none of theirs"]
    assert marker.page.select_one(".plots img")["src"].startswith("data:image/png")
    assert "onerror='window.ran = 1'> **bold**" in marker.page.select_one(".typed").text
    assert {tag.name for tag in marker.page.select(".typed *")} == {"mark", "small"}


def test_a_student_without_a_plot_has_their_data_drawn(marker, room):
    write(room, CLASS[0], "Up.", scatter_plot=None, residual_plot=None)
    room.grade()
    ask_for_regrade(room.course, A, CLASS[0], A, "r2", "Why?")
    marker.get(f"marking/{A}/r2")
    points = [(float(dot["cx"]), -float(dot["cy"])) for dot in marker.page.select("circle")]
    data = room.key(CLASS[0]).inputs
    assert correlation(*zip(*points, strict=True)) == pytest.approx(
        correlation(data["x"].tolist(), data["y"].tolist()), abs=0.002
    )


def test_a_class_is_marked_without_script(marker, instructor, room):
    marker.submit("save", item=["1", "2"], comment="Give the units.")
    assert "Your last mark is saved: 2 of 3" in marker.text
    marker.submit("save", score="1,5", reuse="Give the units.", comment="And a number.")
    marker.submit("undo")
    assert marker.page.select_one("[name=score]")["value"] == "1.5"
    assert marker.page.select_one("[name=comment]").text == "Give the units.\n\nAnd a number."
    assert scores(room) == [2]
    marker.follow("Skip S")
    for _ in range(4):
        marker.submit("save", item="0")
    assert ("Every answer to this question is marked" in marker.text, scores(room)[-2:]) == (
        True,
        [0, 2],
    )
    instructor.get("marking")
    assert "5 of 5 marked" in instructor.text
    assert "Marker A 5 0.40" in instructor.text
    instructor.follow("Marker A")
    assert len(instructor.page.select("tbody tr")) == 5
    marker.get("marking")
    assert "0.40" not in marker.text
    assert wait_for(lambda: all(in_formgrader(room, student=id)[0] is not None for id in CLASS), 30)


def test_a_refused_mark_says_why_and_keeps_what_was_typed(marker, room):
    for typed, cause in (
        ({}, "Tick an item, or type a mark from 0 to 3"),
        ({"score": "3.5"}, "from 0 to 3"),
        ({"score": "nan"}, "Points are one number"),
        ({"score": "2/3"}, "Points are one number"),
        ({"score": "1", "item": "2"}, "not both"),
        ({"score": "", "item": "9"}, "no such item"),
    ):
        assert marker.submit("save", comment="Kept.", **typed).status_code == 400
        assert cause in marker.page.select_one("[role=alert]").text
        assert marker.page.select_one("[name=comment]").text == "Kept."
    assert marks(room) == []


def test_the_rubric_is_edited_after_a_look_at_what_it_changes(marker, room):
    marker.submit("save", item=["1", "2"])
    marker.follow("Rubric")
    rows = {"id": list("1230"), "points": ["2", "", "1", "-0,5"]}
    marker.submit("edit", **rows, sentence=["Slope.", "", "Share.", ""])
    assert "needs a sentence" in marker.text
    assert marker.page.select("[name=points]")[3]["value"] == "-0,5"
    rows["points"][0] = "1.5"
    marker.submit("edit", **rows, sentence=["Slope.", "", "Share.", "Cause."])
    assert "mean goes from 2.00 to 1.50" in marker.text
    assert scores(room) == [2]
    fields = [(field["name"], field["value"]) for field in marker.page.select("form input")]
    marker.request("POST", marker.page.form["action"], data=fields)
    assert "reach only 2.5 of 3" in marker.text
    assert "Cause." in marker.text
    assert scores(room) == [1.5]


def test_a_marker_meets_no_name_solution_key_or_unreleased_assignment(marker, instructor, room):
    write(room, CLASS[0], "Up.", sse="sse = 12.5")
    room.grade()
    ask_for_regrade(room.course, A, CLASS[0], A, "sse", f"<b>Why?</b> {CLASS[0]}@example.org")
    marker.submit("save", item="1")
    secrets = ["sim-000", "Simulated No", "SOLUTION", f"{room.key(CLASS[0]).right['sse']:.0f}."]
    for path in ("marking", SCREEN, f"{SCREEN}/marked", f"{SCREEN}/rubric", f"marking/{A}/sse"):
        answer = marker.get(path)
        for picture in marker.page.select("img"):
            picture.decompose()
        assert answer.ok
        assert [each for each in secrets if each in f"{marker.page} {answer.url}"] == []
    assert "<b>Why?</b> [name]" in marker.text
    marker.submit("save", reply="It was typed in.")
    assert regrade_requests(room.course, A, CLASS[0])[0].reply.reply == "It was typed in."
    for path in ("exam", "exam/report", "nothing", f"{A}/r2", f"{A}/{Q}?answer={CLASS[0]}"):
        assert marker.get(f"marking/{path}").status_code == 404
    instructor.get(f"marking/{A}/sse/marked")
    instructor.get(instructor.page.select_one("tbody a")["href"])
    assert "BEGIN SOLUTION" in instructor.text

    instructor.get("marking")
    instructor.submit("options", anonymous="")
    instructor.confirm()
    marker.get(SCREEN)
    assert ", by sim-000" in marker.text


def test_a_double_click_and_a_dropped_connection_each_save_once(marker, server, room):
    address, values = marker.form("save", item="1")
    url = f"http://127.0.0.1:{server.port}{address}"
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(lambda _: marker.session.post(url, data=values).ok, range(2)))
    assert len(marks(room)) == 1

    marker.get(SCREEN)
    address, values = marker.form("save", score="2.5")
    request = marker.session.prepare_request(requests.Request("POST", url, data=values))
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    sent = f"POST {address} HTTP/1.1\r\nHost: localhost\r\n{head}\r\n{request.body}".encode()
    for part in (sent[:-2], sent):  # cut off in the middle of the mark, and just after it
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            connection.sendall(part)
    marker.request("POST", address, data=values)
    assert ("saved: 2.5 of 3" in marker.text, scores(room), len(marks(room))) == (True, [1, 2.5], 2)


def test_a_mark_that_cannot_be_written_is_not_shown_as_saved(marker, room, monkeypatch):
    def disk_full(*arguments):
        raise BetahatError("The disk is full.")

    monkeypatch.setattr("betahat.course.store.Log.add", disk_full)
    assert marker.submit("save", score="2").status_code == 500
    marker.get(SCREEN)
    assert ("is saved" in marker.text, marks(room)) == (False, [])


@contextmanager
def killed_afterwards(room, token):
    command = [sys.executable, "-m", "betahat", "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=room.root, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = urlsplit(process.stdout.readline()).port
            server = SimpleNamespace(port=port, site=SimpleNamespace(prefix="/"))
            yield Client(server, f"{SCREEN}?token={token}")
        finally:
            process.kill()


def test_a_kill_loses_no_mark_and_the_same_form_then_counts_once(room):
    make_link(room.course, "Marker A")
    token = marker_links(room.course)["Marker A"].token
    with killed_afterwards(room, token) as before:
        address, values = before.form("save", item="1")
        assert before.request("POST", address, data=values, allow_redirects=False).is_redirect
    assert scores(room) == [1]
    with killed_afterwards(room, token) as after:
        after.session.cookies.update(before.session.cookies)
        after.request("POST", address, data=values)
        assert ("saved: 1 of 3" in after.text, len(marks(room))) == (True, 1)
        assert wait_for(lambda: any(in_formgrader(room, student=id)[0] for id in CLASS), 30)
