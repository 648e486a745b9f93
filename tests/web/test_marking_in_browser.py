"""The marking screen in Chromium."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from betahat.workflow import marking_queue
from betahat.workflow.regrade_requests import ask_for_regrade
from tests.browser import SCREENS, scrolls_sideways, serious_violations, tab
from tests.classroom import A
from tests.to_mark import CLASS, to_mark
from tests.web.serving import marker_address
from tests.web.test_marking import SCREEN, marks, scores

expect.set_options(timeout=30_000)


@pytest.fixture
def room(released, tmp_path):
    with to_mark(released, tmp_path) as room:
        yield room


def start(page, server, name):
    page.goto(marker_address(server, name))
    page.get_by_role("link", name="Mark 5").press("Enter")
    return code_of(page)


def code_of(page):
    expect(page.locator("#start")).to_be_focused()
    return page.locator(".decision [name=code]").input_value()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def save(page, *keys):
    code = code_of(page)
    press(page, *keys)
    expect(page.locator(".last")).to_contain_text(code[:6])
    return code


def test_two_markers_share_a_class_by_keyboard(browser, server, room):
    with tab(browser) as one, tab(browser) as two:
        assert start(one, server, "Marker A") != start(two, server, "Marker B")
        press(one, "0", "1", "3", "3", "2")
        expect(one.locator(".total")).to_have_text("2 of 3")
        seen = [save(one, "c", *"us1", "Control+Enter")]
        seen += [save(two, "1", "m", "2", ".", "5", "Enter")]
        seen += [save(two, "3", "Shift+Digit1", "Enter"), save(one, "0", "Enter")]
        expect(one.get_by_role("heading", name="none left for you")).to_be_visible()
        press(one, "u")
        expect(one.get_by_label("None of these")).to_be_checked()
        assert save(one, "1", "2", "3", "Enter") == seen[-1]
        seen += [save(two, "0", "Enter")]
        expect(two.get_by_role("heading", name="Every answer")).to_be_visible()
        assert one.evaluate("window.ran") is None
    assert (len(set(seen)), scores(room)) == (5, [0, 1, 2, 2.5, 3])
    assert sorted((m.by, m.comment) for m in marks(room) if m.comment) == [
        ("Marker A", "us1"),
        ("Marker B", "us1"),
    ]


def test_a_clash_shows_the_other_mark_and_enter_does_not_replace_it(
    browser, server, room, monkeypatch
):
    monkeypatch.setattr(marking_queue, "CLAIM_TIME", timedelta(0))
    with tab(browser) as one, tab(browser) as two:
        assert start(one, server, "Marker A") == start(two, server, "Marker B")
        save(two, "1", "Enter")
        press(one, "1", "2", "Enter")
        expect(one.get_by_role("alert")).to_contain_text("1 of 3, from Marker B")
        press(one, "Enter")
        expect(one.locator(".last")).to_have_count(0)
        assert scores(room) == [1]
        one.get_by_role("button", name="Replace their mark").press("Enter")
        expect(one.locator(".last")).to_contain_text("2 of 3")
    assert scores(room) == [2]


def test_a_lost_request_a_lost_reply_and_a_double_click(browser, server, room):
    def lose_the_reply(route):
        route.fetch(max_redirects=0)
        route.abort()

    with tab(browser) as page:
        start(page, server, "Marker A")
        press(page, "2")
        for fault, saved in ((lambda route: route.abort(), []), (lose_the_reply, [1])):
            page.route("**/*", fault, times=1)
            with page.expect_event("requestfailed"):
                press(page, "Enter")
            expect(page.locator("#screen")).not_to_have_attribute("aria-busy", "true")
            expect(page.get_by_role("alert")).to_contain_text("may not be saved")
            assert (page.locator(".last").count(), scores(room)) == (0, saved)
        save(page, "Enter")
        press(page, "1", "2")
        page.get_by_role("button", name="Save and go on").dblclick()
        expect(page.locator(".last")).to_contain_text("2 of 3")
        page.get_by_role("button", name="Undo").dblclick()
        expect(page.locator("#whose")).to_contain_text("Undone")
    assert (scores(room), len(marks(room))) == ([1], 3)


def test_it_works_with_script_turned_off(browser, server, room):
    with tab(browser, java_script_enabled=False) as page:
        page.goto(marker_address(server, "Marker A"))
        page.get_by_role("link", name="Mark 5").click()
        page.get_by_label("You give the slope").press("Space")
        page.get_by_role("button", name="Save and go on").press("Enter")
        expect(page.locator(".last")).to_contain_text("1 of 3")


def test_every_page_suits_a_phone_dark_mode_and_axe(browser, server, room):
    ask_for_regrade(room.course, A, CLASS[0], A, "r2", "Why? " + "x" * 200)
    with tab(browser) as page:
        page.goto(server.address)
        page.goto(f"http://127.0.0.1:{server.port}/{SCREEN}")
        save(page, "1", "c", "A", "Control+Enter")
        for path in (SCREEN, "marking", f"{SCREEN}/rubric", f"{SCREEN}/marked", f"marking/{A}/r2"):
            page.goto(f"http://127.0.0.1:{server.port}/{path}")
            for screen, colours in (("phone", "light"), ("desktop", "dark")):
                page.set_viewport_size(SCREENS[screen]["viewport"])
                page.emulate_media(color_scheme=colours)
                assert (path, serious_violations(page), scrolls_sideways(page)) == (path, [], False)
