"""The pages as the service serves them: who gets in, and what a student sees of their own."""

import re
from datetime import UTC, datetime, timedelta

import pytest
import requests

from betahat.course.records import Extension
from betahat.hub.student_pages import STUDENT_PAGES
from betahat.web.application import PAGES
from betahat.workflow.adjust import choose_attempt, extend
from betahat.workflow.regrade_requests import regrade_requests, reply_to_request
from tests.browser import SCREENS, chromium, scrolls_sideways, serious_violations, tab
from tests.hub.client import Pages, screenshot
from tests.hub.conftest import ACCESS, MARK, TEACH
from tests.processes import wait_for

DUE = datetime(2099, 3, 8, 17, tzinfo=UTC)
REQUESTS = "me/quiz/requests"
SLIP = {"x_bar": "x_bar = x.sum()"}
MARKUP = "<script>window.ran = 1</script> <b>Look</b> " + "w" * 200


def marked(site, *tries):
    """A new student who has handed these in, and their pages."""
    student = site.student()
    receipts = [student.submit("quiz", site.work(**answers)) for answers in tries]
    site.teacher.drain("quiz")
    return student, Pages(student), [receipt["receipt"] for receipt in receipts]


def card(pages):
    pages.get("me")
    (found,) = [c for c in pages.page.select("section") if "quiz" in c.header.text.lower()]
    return " ".join(found.get_text(" ").split())


def test_each_role_reaches_its_own_pages_only(site):
    student, marker = Pages(site.user()), Pages(site.user(scopes=[ACCESS, MARK]))
    outsiders = [Pages(site.user(scopes=[TEACH])), Pages(site.user(kind="service"))]
    for page in PAGES[1:] + STUDENT_PAGES:
        path = re.sub(r"{\w+}", "quiz", page.path)
        area = path.split("/")[0]
        for who, areas in ((student, ["me"]), (marker, ["me", "marking"])):
            assert (who.get(path).status_code == 403) == (area not in areas), path
        assert [who.get(path).status_code for who in outsiders] == [403, 403]
    homes = [who.get("").url for who in (student, marker, Pages(site.teacher))]
    assert [url.rpartition("/")[2] for url in homes] == ["me", "marking", "assignments"]


def test_a_marker_who_tries_the_assignment_is_no_student(site):
    marker = site.user(scopes=[ACCESS, MARK])
    marker.fetch("quiz")
    assert marker.name not in site.course.roster()
    assert marker.call("GET", "class/attempts").status_code == 403


def test_a_withdrawn_role_soon_stops_working(site):
    user = site.user(scopes=[ACCESS, TEACH])
    pages = Pages(user)
    assert pages.get("marking").ok and user.call("GET", "class/status").ok
    site.hub.users[user.token]["scopes"] = [ACCESS]
    wait_for(lambda: pages.get("marking").status_code == 403, seconds=45, pause=0.5)
    assert user.call("GET", "class/status").status_code == 403


def test_a_stranger_is_sent_to_the_hubs_login(site):
    first = requests.get(f"{site.url}/me", allow_redirects=False)
    second = requests.get(site.address + first.headers["Location"], allow_redirects=False)
    assert second.headers["Location"].startswith("/hub/api/oauth2/authorize?")
    assert "client_id=service-betahat" in second.headers["Location"]
    refused = requests.post(f"{site.url}/{REQUESTS}", data={"do": "ask"})
    assert (refused.status_code, "Nothing was done" in refused.text) == (403, True)


def test_the_terms_show_before_anything_is_handed_in(site):
    site.course.change_settings({"timezone": "Asia/Tokyo"})
    site.rules(attempts=3, penalty_per_day=10, grace_minutes=15)
    site.course.gradebook.set_due_date("quiz", DUE)
    student = site.student()
    extend(site.course, "quiz", student.name, Extension(days=2))
    words = card(Pages(student))
    assert "Wed 2099-03-11 02:00 JST With your extension" in words
    for term in ("Not handed in", "Loses 10%", "15 minutes", "3 of 3 attempts left"):
        assert term in words
    other = Pages(site.user())
    assert "Due Mon 2099-03-09 02:00 JST In" in card(other)
    assert "least_squares" not in other.text
    site.rules(opens=DUE)
    assert "quiz" not in other.words("me")


def test_receipts_which_attempt_counts_and_feedback_in_one_click(site):
    site.rules(attempts=3)
    student, pages, (first, second) = marked(site, SLIP, {})
    words = card(pages)
    assert "1 of 3 attempts left" in words and first in words
    assert re.search(f"Attempt 2 Counts .* {second} 3 out of 6 so far", words)
    pages.follow("Feedback on attempt 1")
    assert "Not correct" in pages.text
    choose_attempt(site.course, "quiz", student.name, 1)
    assert "Attempt 1 Counts" in card(pages)


def test_nothing_shows_before_the_rules_allow(site):
    site.rules(feedback="on_release", counts="best", attempts=2)
    student, pages, (receipt, _) = marked(site, {}, SLIP)
    words = card(pages)
    assert "Feedback when your instructor releases it" in words
    assert not re.search("out of|Counts", words)
    assert pages.get(f"me/quiz/feedback/{receipt}").status_code == 403
    ask = {"do": "ask", "question": "quiz/x_bar", "text": "Why?"}
    assert pages.request("POST", REQUESTS, data=ask).status_code == 409
    site.teacher.ok("PUT", "class/assignments/quiz/feedback", params={"student": student.name})
    assert re.search("Attempt 1 Counts .* 4 out of 6", card(pages))


def test_a_request_and_its_reply_reach_one_student_only(site):
    student, pages, (receipt,) = marked(site, SLIP)
    pages.get(REQUESTS)
    offered = [choice["value"] for choice in pages.page.select("[name=question]")]
    assert offered == ["quiz/x_bar", "quiz/slope"]
    pages.submit("ask", question="quiz/direction", text="Was it right?")
    assert "whose mark you can see" in pages.text and "Was it right?" in pages.text
    pages.submit("ask", question="quiz/x_bar", text="I meant the mean.")
    assert "1 waiting" in card(pages)
    reply_to_request(site.course, "quiz", student.name, 1, "Half, for the idea.", 0.5)
    assert "Half, for the idea. The mark is now 0.5 out of 1." in pages.words(REQUESTS)

    stranger, (_, classmate, _) = Pages(site.user()), marked(site, {})
    for other in (stranger, classmate):
        assert other.get(f"me/quiz/feedback/{receipt}").status_code == 404
        for path in ("me", REQUESTS):
            words = other.words(f"{path}?student={student.name}")
            assert receipt not in words and "I meant" not in words
    classmate.submit("ask", question="quiz/slope", text="And mine?", student=student.name)
    assert len(regrade_requests(site.course, "quiz", student.name)) == 1
    assert stranger.words("me/least_squares/requests") == stranger.words("me/nothing/requests")


@pytest.fixture(scope="module")
def browser(program):
    with chromium(program) as browser:
        yield browser


def test_by_keyboard_on_a_phone_and_in_the_dark(site, browser):
    site.rules(attempts=4, penalty_per_day=10)
    student = site.student()
    student.submit("quiz", site.work())
    site.course.gradebook.set_due_date("quiz", datetime.now(UTC) - timedelta(days=1))
    extend(site.course, "quiz", student.name, Extension(until=datetime.now(UTC)))
    student.submit("quiz", site.work(**SLIP))
    site.teacher.drain("quiz")
    headers = {"Authorization": f"token {student.token}"}
    with tab(browser, extra_http_headers=headers) as page:
        page.goto(f"{site.url}/")
        page.get_by_role("link", name="looked at again").press("Enter")
        page.get_by_role("radio").first.press("Space")
        page.keyboard.press("Tab")
        page.keyboard.insert_text(MARKUP)
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert page.locator(".lines").inner_text() == MARKUP
    reply_to_request(site.course, "quiz", student.name, 1, MARKUP)
    for screen in SCREENS:
        with tab(browser, screen, extra_http_headers=headers) as page:
            for path in ("me", REQUESTS):
                page.goto(f"{site.url}/{path}")
                screenshot(page, f"{path.rpartition('/')[2]}_{screen}")
                assert serious_violations(page) == []
                assert not scrolls_sideways(page) and page.evaluate("window.ran") is None
