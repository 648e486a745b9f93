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
