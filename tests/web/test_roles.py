"""Every page in the table, against every kind of visitor. A new page is covered by being there."""

import re

import pytest

from betahat.web.application import PAGES, TOKEN_PAGES
from betahat.web.login import Role
from betahat.web.marker_links import withdraw_link
from tests.classroom import A
from tests.web.serving import Client, NamedLogin, marker_address, served

EVERY_PAGE = pytest.mark.parametrize("page", PAGES + TOKEN_PAGES, ids=lambda page: page.__name__)
VALUES = {"assignment": A, "student": "s1", "question": "interpretation"}
# Pages are for instructors alone, unless their path starts with one of these.
OPEN_TO = {"MARKER": ("marking",), "STUDENT": ("me",)}


@pytest.fixture(scope="module")
def server(shared_room):
    shared_room.hand_in("s1")
    shared_room.grade()
    with served(shared_room.root) as server:
        yield server


def path_of(page):
    return re.sub(r"{(\w+)}", lambda name: VALUES.get(name[1], "1"), page.path)


def forms_of(page):
    return [name.removeprefix("do_") for name in dir(page) if name.startswith("do_")] or ["none"]


def answers(client, page):
    """To a GET and to each form, sent with a valid token against forgery."""
    client.session.cookies.set(f"{client.server.login.cookie}-xsrf", "ab" * 16)
    yield client.get(path_of(page), allow_redirects=False)
    for form in forms_of(page):
        yield client.request("POST", f"{path_of(page)}?_xsrf={'ab' * 16}", data={"do": form})


@EVERY_PAGE
@pytest.mark.parametrize("role", OPEN_TO)
def test_only_the_declared_roles_get_in(server, monkeypatch, page, role):
    monkeypatch.setattr(server.site, "login", NamedLogin(server.login))
    client = Client(server)
    client.session.cookies.set("as", f"{role}:s2")
    if page.path.split("/")[0] in ("", *OPEN_TO[role]) and Role[role] in page.role:
        assert client.get(path_of(page)).status_code < 500
        assert "This page is for" not in client.text
        return
    for answer in answers(client, page):
        assert (answer.status_code, "This page is for" in answer.text) == (403, True)


@EVERY_PAGE
def test_a_stranger_and_a_withdrawn_link_get_nothing(server, page):
    former = Client(server, marker_address(server, "Marker A"))
    assert "Marker A" in former.text
    withdraw_link(server.site.live.current(), "Marker A")
    for client in (former, Client(server), Client(server, "?token=guess")):
        for answer in answers(client, page):
            assert (answer.status_code, "not signed in" in answer.text) == (403, True)


@EVERY_PAGE
def test_the_instructor_gets_a_page_with_no_inline_script(server, page):
    client = Client(server, server.address)
    answer = client.get(path_of(page))
    assert answer.status_code < 500
    assert (answer.status_code == 403) == (page.role == Role.STUDENT)
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert client.page.select("script:not([src])") == []


@EVERY_PAGE
def test_a_forged_form_and_a_foreign_host_are_refused(server, page):
    client = Client(server, server.address)
    client.get("markers")
    signed = f"{path_of(page)}?_xsrf={client.page.select_one('meta[name=xsrf]')['content']}"
    for form in forms_of(page):
        assert client.request("POST", path_of(page), data={"do": form}).status_code == 403
        other_port = {"Sec-Fetch-Site": "same-site"}
        assert (
            client.request("POST", signed, data={"do": form}, headers=other_port).status_code == 403
        )
    client.get(f"{path_of(page)}?token={server.login.token}", headers={"Host": "other.example"})
    assert "not served under the name other.example" in client.text
