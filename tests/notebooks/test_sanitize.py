import json
from html.parser import HTMLParser
from pathlib import Path

import nbformat
import nbgrader
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert import HTMLExporter
from nbconvert.filters import markdown2html
from playwright.sync_api import sync_playwright

from betahat.notebooks.sanitize import clean_html, sanitize
from tests.repair.samples import OURS, at, cell, repaired, worked

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501
# The browser's requests never leave it: each is answered or refused by the test.
SITE = "http://formgrader.test"
HIT = "window.hit=1"
SVG = f"""<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="{HIT}">
<image href="{SITE}/leak"/></svg>"""
HTML = [
    f"<script>{HIT}</script>",
    f"<img src=x onerror='{HIT}'>",
    f"<svg onload='{HIT}'></svg>",
    f"<iframe src='{SITE}/leak'></iframe>",
    f"<style>body {{ background: url({SITE}/leak) }}</style>",
    f"<a href='javascript:{HIT}'>a</a> <a href='leak.html'>b</a>",
    "<form><input class='score' id='x_bar' value='2'></form>",
]
MARKDOWN = [
    *HTML,
    f"[a](javascript:{HIT}) <javascript:{HIT}> [b][r]\n\n[r]: javascript:{HIT}",
    f"![a]({SITE}/leak) ![b][r]\n\n[r]: {SITE}/leak",
    f"`<script>{HIT}</script>` $<img src=x onerror='{HIT}'>$",
    f"# &lt;script&gt;{HIT}&lt;/script&gt;",
    f'```"><script>{HIT}</script>\n```',
]


def formgrader_page(notebook):
    templates = Path(nbgrader.__file__).parent / "server_extensions/formgrader/templates"
    exporter = HTMLExporter(template_name="formgrade", extra_template_basedirs=[str(templates)])
    resources = {"index": 0, "total": 1, "base_url": "", "notebook_id": "lab"}
    return exporter.from_notebook_node(nbformat.from_dict(notebook), resources=resources)[0]


def shown(data, **metadata):
    return {"output_type": "display_data", "data": data, "metadata": metadata}


def hostile_notebook():
    done = worked(OURS, meaning="As x < y and $a<b$, see ![plot](attachment:p.png), H<sub>0</sub>.")
    done["cells"][at(done, "meaning")]["attachments"] = {"p.png": {"image/png": PNG}}
    done["cells"] += [cell(text, kind) for text in MARKDOWN for kind in ("markdown", "raw")]
    notebook = repaired(done).notebook
    notebook["cells"][at(notebook, "x_bar")]["outputs"] = [
        shown({"text/html": pd.DataFrame({"speed": [4711]})._repr_html_()}),
        shown({"image/png": PNG}, filenames={"image/png": f"{SITE}/leak"}),
        shown({"application/javascript": HIT, "text/plain": "<Javascript object>"}),
        shown({"image/svg+xml": SVG}),
        shown({"application/vnd.jupyter.widget-view+json": {"model_id": "a"}}),
        {"output_type": "stream", "name": "stdout", "text": HTML[0]},
        {"output_type": "error", "ename": "E", "evalue": HTML[0], "traceback": HTML},
        *(shown({kind: text}) for text in HTML for kind in ("text/html", "text/latex")),
        *(shown({"text/markdown": text}) for text in MARKDOWN),
    ]
    return notebook


@pytest.fixture
def visit(program):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )

        def open_page(notebook):
            page, requests, html = browser.new_page(), [], formgrader_page(notebook)

            def answer(route):
                requests.append(route.request.url)
                if route.request.url == f"{SITE}/":
                    return route.fulfill(body=html, content_type="text/html; charset=utf-8")
                return route.abort()

            page.route("**/*", answer)
            page.goto(SITE)
            return page, [url for url in requests if url.endswith(("/leak", "/x"))]

        yield open_page


def test_formgrader_shows_the_work_and_runs_none_of_it(visit):
    notebook = hostile_notebook()
    page, leaks = visit(notebook)
    assert page.evaluate("window.hit") == 1
    assert leaks

    inert = sanitize(notebook, OURS)
    nbformat.validate(nbformat.from_dict(inert))
    page, leaks = visit(inert)
    assert page.evaluate("window.hit") is None
    assert leaks == []
    body = page.locator("#notebook").first
    assert body.locator("script, style, iframe, svg, form").count() == 0
    assert body.locator("input#x_bar").count() == 1
    links = body.locator("a[href]").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert all(link.startswith(("#", "http://")) for link in links)
    assert body.locator("img").evaluate_all("all => all.map(i => i.naturalWidth)") == [1, 9, 1]
    assert body.locator("table[border] td").all_inner_texts() == ["4711"]
    assert "As x < y and $a< b$" in body.inner_text()
    assert body.locator("sub").inner_text() == "0"


def inert_markdown(text):
    return sanitize({"cells": [cell(text, "markdown")]}, OURS)["cells"][0]["source"]


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


FRAGMENTS = [
    *"<>[]()!:\\`$&#;*\"' \n\t",
    *("script", "<b>", "</b>", "<br>", "](", "![", "[r]", "\n\n", "```", "$$", "&lt;", "&#92;"),
    *("javascript:a", "https://a", "attachment:a", "href", "hr", "ef", "<img src=a>", "files/"),
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
def test_no_markdown_becomes_active(text):
    page = Tags(markdown2html(inert_markdown(text)))
    for tag, attributes in page.found:
        assert tag not in ("script", "img")
        assert attributes.get("href", "#").startswith(("#", "https://"))
    assert "\\href{" not in page.text + "{"


@pytest.mark.parametrize(
    "text",
    [
        "YOUR ANSWER HERE",
        "If x < y and p <= 0.05 then $\\hat\\beta_1 = \\frac{S_{xy}}{S_{xx}} > 0$ & **more**.",
        "| a | b |\n|---|---|\n| 1 | 2 |\n\nSee [this](https://example.org/a).<br>R<sup>2</sup>",
        f"![plot](data:image/png;base64,{PNG})",
    ],
)
def test_ordinary_writing_is_unchanged(text):
    assert inert_markdown(text) == text


@pytest.mark.parametrize("tex", ["\\href", "\\hr&#101;f", "\\hr<!-- -->ef", "&bsol;href"])
def test_formulas_cannot_make_links(tex):
    text = tex + "{javascript:a}{b}"
    assert "\\href" not in Tags(markdown2html(inert_markdown(text))).text
    assert "\\href" not in Tags(clean_html(text)).text


def test_a_missing_attachment_does_not_stop_the_page():
    notebook = repaired(worked(OURS, meaning="![a](attachment:gone.png)")).notebook
    assert "(missing picture)" in formgrader_page(sanitize(notebook, OURS))


@pytest.mark.parametrize("name", ["é.png", "a b.png", "a%20b.png", "a%zz.png"])
def test_an_odd_attachment_name_does_not_stop_the_page(name):
    done = worked(OURS, meaning=f"![a](attachment:{name}) The end.")
    done["cells"][at(done, "meaning")]["attachments"] = {name: {"image/png": PNG}}
    assert "The end." in formgrader_page(sanitize(repaired(done).notebook, OURS))


def test_only_the_references_metadata_is_kept():
    notebook = repaired(worked(OURS)).notebook
    notebook["metadata"] |= {"widgets": {"hostile": 1}}
    notebook["cells"][3]["metadata"]["tags"] = ["hostile"]
    assert "hostile" not in json.dumps(sanitize(notebook, OURS))


def test_clean_html_keeps_tables_and_no_more():
    html = '<style>a{}</style><table onclick="a"><tr><td colspan="2" style="b">1</td></tr></table>'
    assert clean_html(html) == '<table><tbody><tr><td colspan="2">1</td></tr></tbody></table>'
    assert "too large" in clean_html("<div>" * 100_000)
