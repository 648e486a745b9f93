"""A real Hub whose service has no OAuth settings, as the manual of version 0.1 left it."""

import pytest
from playwright.sync_api import expect

from betahat.workflow.init import create_course
from tests.browser import chromium, tab
from tests.hub.client import Client
from tests.hub.deployment import give_password, running_hub
from tests.seeds import seeded

pytestmark = pytest.mark.hub
WITHOUT_OAUTH = """
entry = c.JupyterHub.services[0]
del entry["oauth_client_allowed_scopes"], entry["oauth_no_confirm"]
"""


def test_the_exchange_and_the_students_page_work(program, tmp_path):
    program("configurable-http-proxy")
    create_course(course := seeded(tmp_path / "stats"))
    with (
        running_hub(tmp_path / "hub", course, ["teacher"], ["s1"], more=WITHOUT_OAUTH) as hub,
        chromium(program) as browser,
        tab(browser) as page,
    ):
        teacher, student = (Client(hub.service_url, n, hub.token(n)) for n in ("teacher", "s1"))
        teacher.ok("PUT", "class/assignments/least_squares/release")
        receipt = student.submit("least_squares", student.fetch("least_squares"))
        page.goto(hub.service_url)
        give_password(page, hub, "s1")
        page.get_by_role("button", name="Authorize").click()
        expect(page.locator("main")).to_contain_text(receipt["receipt"], timeout=90_000)
