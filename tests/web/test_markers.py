from tests.browser import SCREENS, scrolls_sideways, serious_violations, tab
from tests.web.serving import Client


def link_of(instructor):
    return instructor.page.select_one("input[readonly]")["value"]


def test_a_link_is_made_used_and_withdrawn(server, instructor):
    instructor.get("markers")
    instructor.submit("make", name=" Marker  <b>A ")
    assert "Made a link for Marker <b>A." in instructor.text
    link = link_of(instructor)
    marker = Client(server, link)
    assert "token" not in marker.response.url
    assert marker.page.select_one(".who").text == "Marker <b>A"

    instructor.submit("withdraw", name="Marker <b>A")
    marker.get("")
    assert "not signed in" not in marker.text
    instructor.confirm()
    for address in ("", link):
        assert marker.get(address).status_code == 403


def test_a_name_is_given_once_and_a_refused_form_keeps_what_was_typed(instructor):
    instructor.get("markers")
    instructor.submit("make", name="Marker A")
    assert instructor.submit("make", name="marker a").status_code == 409
    assert "is taken" in instructor.text
    assert instructor.form("make")[1]["name"] == "marker a"


def test_a_double_click_counts_once(instructor):
    instructor.get("markers")
    address, values = instructor.form("make", name="Marker A")
    for _ in range(2):
        assert instructor.request("POST", address, data=values).status_code == 200
        assert "Made a link" in instructor.text
    instructor.request("POST", address, data=values | {"name": "Marker B"})
    assert len(instructor.page.select("input[readonly]")) == 2


def test_by_keyboard_on_every_screen(server, browser):
    for screen in SCREENS:
        with tab(browser, screen) as page:
            page.goto(server.address)
            page.get_by_role("link", name="Markers").press("Enter")
            page.get_by_label("The marker's name").fill(f"Marker {screen}")
            page.keyboard.press("Enter")
            page.get_by_role("status").wait_for()
            assert serious_violations(page) == []
            assert not scrolls_sideways(page)
