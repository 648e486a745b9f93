"""Opens the installed Chromium for tests that need a real browser."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

# Without these, Chromium contacts its maker's servers at every start.
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium(program):
    """A Playwright browser. `program` is the fixture that finds a program on PATH."""
    executable = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        try:
            yield browser
        finally:
            browser.close()


def serious_violations(page):
    """What axe-core finds serious or critical on the page, one line for each element."""
    from axe_playwright_python.sync_playwright import Axe

    return [
        f"{violation['id']}: {node['html'][:120]}"
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 900}},
    "phone": {"viewport": {"width": 375, "height": 740}},
    "dark": {"viewport": {"width": 1280, "height": 900}, "color_scheme": "dark"},
}


@contextmanager
def tab(browser, screen="desktop", **options):
    """A page with cookies of its own. A script's error or a breach of the policy fails the test."""
    errors = []
    with browser.new_context(**SCREENS[screen], **options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda m: "Content Security Policy" in m.text and errors.append(m.text))
        yield page
    assert errors == []


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
