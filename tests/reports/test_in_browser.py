"""The pages in Chromium: inert, offline, and no wider than a phone."""

import re

import pytest

from betahat.reports.class_report import Illustration, report_page
from betahat.reports.feedback import feedback_page
from tests.browser import chromium
from tests.reports.simulated import (
    cell,
    homework,
    png,
    printed,
    question,
    raised,
    shown,
    simulated_class,
    student,
)

# The test answers every request itself, so none leaves the browser.
SITE = "http://pages.test"
RUN = "console.log('ran')"
HOSTILE = [
    f"</title></style></pre><script>{RUN}</script>",
    f'"><img src="{SITE}/img" onerror="{RUN}">',
    f'`<img src={SITE}/code onerror="{RUN}">`',
    f'<svg xmlns="http://www.w3.org/2000/svg" onload="{RUN}"><image href="{SITE}/svg"/></svg>',
    f'<style>@import "{SITE}/css"; main {{display: none}}</style><p style="position: fixed">x',
    f'<iframe src="{SITE}/frame"></iframe><meta http-equiv="refresh" content="0;{SITE}/away">',
    f'<form action="{SITE}/form"><input autofocus onfocus="{RUN}"></form></div></section></main>',
    f"![x]({SITE}/markdown) [x](javascript:{RUN}) <a href='javascript:{RUN}'>x</a>",
    rf'$\text{{<img src="{SITE}/math" onerror="{RUN}">}}$ $\href{{javascript:{RUN}}}{{x}}$',
    rf"$\style{{background: url({SITE}/style)}}{{x}}$ $$\text{{</math><script>{RUN}</script>}}$$",
    f'<div><a href="https://a.test/\n\n$\\text{{ onmouseover={RUN} }}$\n\n<div>">x</a>',
    "{{ 7 * 7 }} \x1b[31m \ud800 " + "w" * 300,
]
ACTIVE_PARTS = """() => [...document.body.querySelectorAll("*")].filter(element =>
    element.matches("script, style, iframe, form, input, meta, image, .prose [style]")
    || [...element.attributes].some(({name, value}) => name.startsWith("on")
        || (name == "href" && !/^(#|https?:)/.test(value))
        || (name == "src" && !value.startsWith("data:image/")))
).map(element => element.outerHTML)"""
KINDS = ["text/html", "text/markdown", "text/latex", "text/plain", "image/png", "image/svg+xml"]
PLOT = Illustration("Slope errors", r"Each $\hat\beta_1 - \beta_1$.", png())


@pytest.fixture(scope="module")
def browser(program):
    with chromium(program) as opened:
        yield opened


@pytest.fixture
def visit(browser):
    """Opens HTML on a phone; gives the tab and a list of all that it fetched or logged."""
    tab = browser.new_page(viewport={"width": 360, "height": 740})

    def open_page(html):
        events = []

        def answer(route):
            if route.request.url == f"{SITE}/":
                return route.fulfill(body=html, content_type="text/html")
            events.append(route.request.url)
            return route.abort()

        tab.route("**/*", answer)
        tab.on("console", lambda message: message.text == "ran" and events.append("ran"))
        tab.goto(f"{SITE}/")
        return tab, events

    yield open_page
    tab.close()


def hostile_class():
    results, cells = [], []
    for text in HOSTILE:
        outputs = [printed(text), raised(text), *(shown(kind, text) for kind in KINDS)]
        cells += [cell(text, outputs=outputs), cell(text, "markdown"), cell(text, "raw")]
        said = {"mistake": text, "message": text, "comment": text, "follows": [text]}
        places = {"notebook": "hw", "cells": list(range(len(cells)))[-3:]}
        answer = question(text, "mistake", 0, value={text: [text]}, **said, **places)
        results.append(student(answer, id=text, name=text, story=text, notes=[text], flags=[text]))
    return results, {"hw": {"cells": cells}}


def hostile_feedback():
    results, notebooks = hostile_class()
    text = " ".join(HOSTILE)
    everything = student(*(each.questions[0] for each in results), name=text, notes=HOSTILE)
    return feedback_page(everything, notebooks, title=text, show_answers=True)


def hostile_report():
    return report_page(hostile_class()[0], title=HOSTILE[0])


def without_policy(html):
    return re.sub(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", html)


@pytest.mark.parametrize("make", [hostile_feedback, hostile_report])
def test_hostile_content_is_inert_even_without_the_policy(visit, make):
    tab, events = visit(without_policy(make()))
    assert tab.evaluate(ACTIVE_PARTS) == []
    assert events == []
    assert tab.locator("main > section").count() == tab.locator("section").count()
    assert HOSTILE[0] in tab.inner_text("main")
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("policy", [True, False])
def test_the_policy_alone_stops_scripts_and_requests(visit, policy):
    html = report_page([], title="Lines").replace("<main>", f"<main>{HOSTILE[0]}{HOSTILE[1]}")
    _, events = visit(html if policy else without_policy(html))
    assert set(events) == (set() if policy else {"ran", f"{SITE}/img"})


def test_feedback_fits_a_phone_and_prints_folded_prompts(visit):
    tab, events = visit(feedback_page(*homework(), title="Lines", show_answers=False))
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth)") == [550]
    assert "label both axes" not in tab.inner_text("#q1")
    tab.emulate_media(media="print")
    assert "label both axes" in tab.inner_text("#q1")
    assert events == []


@pytest.mark.parametrize("size", [30, 2000])
def test_report_fits_a_phone_and_shows_the_plot_without_names(visit, size):
    tab, events = visit(report_page(simulated_class(size), title="Lines", illustration=PLOT))
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert "To follow up" in tab.inner_text("main")
    tab.click("text=Show this plot alone")
    assert tab.inner_text("main") == tab.inner_text("#class-plot")
    assert events == []
