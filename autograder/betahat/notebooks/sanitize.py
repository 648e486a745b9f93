"""Make what a student wrote or displayed harmless in Formgrader, which sanitises nothing."""

import base64
import re
from typing import Any

import nh3

from betahat.notebooks.parse import Cell, Notebook, as_dict, as_text, grade_id
from betahat.notebooks.reference import Reference

_PICTURES = ("image/png", "image/jpeg")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]+")
_TAGS = {
    *("table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td", "div", "span", "p", "br"),
    *("hr", "pre", "code", "blockquote", "ul", "ol", "li", "dl", "dt", "dd", "a", "b", "i", "u"),
    *("s", "em", "strong", "small", "sub", "sup", "h1", "h2", "h3", "h4", "h5", "h6"),
}
_ATTRIBUTES = {"a": {"href"}, "th": {"colspan", "rowspan"}, "td": {"colspan", "rowspan"}}
_MAX_TAGS = 50_000  # the HTML parser is quadratic in the depth of nesting

# MathJax commands that make links, set styles, load code or redefine other commands.
_ACTIVE_TEX = re.compile(
    r"\\(?=(?:href|url|style|class|cssId|data|require|unicode|mmlToken|bbox|[gex]?def|let"
    r"|(?:re)?new(?:command|environment)|DeclareMathOperator)(?![A-Za-z]))"
)
# Markdown parsers disagree on where code and formulas end, so no context is trusted: a space
# breaks each construct wherever it stands, and is harmless in prose, code and TeX alike.
_ACTIVE_MARKDOWN = re.compile(
    r"""(?P<keep>
        <br\ ?/?> | <(?P<tag>b|i|u|em|strong|sub|sup)>[\w\ .,+=-]*</(?P=tag)>
      | !\[[\w\ .,()-]{0,200}\]\(
        (?: data:image/(?:png|jpeg);base64,[A-Za-z0-9+/=]+
          | attachment:(?P<file>[A-Za-z0-9_.%-]+) )\)
    )
    | <(?=[A-Za-z/!?]) | !(?=\[) | \](?=[(:])(?!.\ ?https?://)
    | &(?=\#|bsol) | (?<=[`~]{3})[\ \t]*m(?=ermaid)""",
    re.VERBOSE,
)


def clean_html(html: str) -> str:
    """Tables and basic markup, with nothing that runs, loads, submits or restyles the page."""
    if html.count("<") > _MAX_TAGS:
        return "<p>This output is too large to show.</p>"
    cleaned = nh3.clean(
        as_text(html),
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        # Formgrader has no style for tables, so only their border keeps the columns apart.
        tag_attribute_values={"table": {"border": {"1"}}},
        url_schemes={"http", "https"},
        attribute_filter=_web_links_only,
    )
    return _inert_tex(cleaned)


def sanitize(notebook: Notebook, reference: Reference) -> Notebook:
    """A copy of a repaired notebook, run or not, with the same cells at the same indexes."""
    cells = [_inert_cell(cell, index, reference) for index, cell in enumerate(notebook["cells"])]
    return {**notebook, "cells": cells, "metadata": dict(reference.notebook.get("metadata", {}))}


def pictures(bundle: object) -> dict[str, str]:
    """The raster images of a MIME bundle."""
    encoded = {kind: as_text(as_dict(bundle).get(kind)) for kind in _PICTURES}
    return {kind: text for kind, text in encoded.items() if _BASE64.fullmatch(text)}


def _web_links_only(tag: str, attribute: str, value: str) -> str | None:
    # A relative link would reach the instructor's own server, and the student's files on it.
    return value if attribute != "href" or value.startswith(("http://", "https://")) else None


def _inert_tex(text: str) -> str:
    return _ACTIVE_TEX.sub(r"\\ ", text)


def _inert_markdown(text: str, attached: dict[str, Any]) -> str:
    def defuse(match: re.Match[str]) -> str:
        if match["file"] and match["file"] not in attached:
            return "(missing picture)"  # it would stop the whole page from rendering
        return match["keep"] or match[0] + " "

    return _inert_tex(_ACTIVE_MARKDOWN.sub(defuse, text))


def _inert_cell(cell: Cell, index: int, reference: Reference) -> Cell:
    kind, source = cell["cell_type"], as_text(cell["source"])
    slot = reference.by_name.get(grade_id(cell))
    safe: Cell = {
        "id": re.sub(r"[^A-Za-z0-9_-]", "", as_text(cell.get("id")))[:64] or f"cell-{index}",
        "cell_type": kind,
        "metadata": slot.cell["metadata"] if slot else {},
        "source": source,
    }
    if kind == "code":
        count = cell.get("execution_count")
        safe["execution_count"] = count if type(count) is int else None
        outputs = (_inert_output(as_dict(output)) for output in cell.get("outputs", []))
        safe["outputs"] = [output for output in outputs if output]
    elif trusted := reference.texts.get((kind, source)):
        if "attachments" in trusted.cell:
            safe["attachments"] = trusted.cell["attachments"]
    else:
        if kind == "raw" and not slot:
            safe["cell_type"] = "markdown"
            source = "\n".join(f"    {line}" for line in source.split("\n"))
        bundles = as_dict(cell.get("attachments")).items()
        attached = {as_text(name): shown for name, bundle in bundles if (shown := pictures(bundle))}
        safe["source"] = _inert_markdown(source, attached)
        if attached:
            safe["attachments"] = attached
    return safe


def _inert_output(output: dict[str, Any]) -> dict[str, Any] | None:
    kind = output.get("output_type")
    if kind == "stream":
        name = "stderr" if output.get("name") == "stderr" else "stdout"
        return {"output_type": kind, "name": name, "text": as_text(output.get("text"))}
    if kind == "error":
        lines = output.get("traceback")
        return {
            "output_type": kind,
            "ename": as_text(output.get("ename")),
            "evalue": as_text(output.get("evalue")),
            "traceback": [as_text(line) for line in lines] if isinstance(lines, list) else [],
        }
    if kind not in ("display_data", "execute_result"):
        return None
    safe = {"output_type": kind, "metadata": {}, "data": _inert_data(as_dict(output.get("data")))}
    if kind == "execute_result":
        count = output.get("execution_count")
        safe["execution_count"] = count if type(count) is int else None
    return safe


def _inert_data(data: dict[str, Any]) -> dict[str, str]:
    safe = pictures(data)
    safe["text/plain"] = as_text(data.get("text/plain", "(This output cannot be shown here.)"))
    if "text/html" in data and (html := clean_html(as_text(data["text/html"]))).strip():
        safe["text/html"] = html
    elif "image/svg+xml" in data:
        # A browser runs no script and loads nothing for an SVG inside an <img>.
        encoded = base64.b64encode(as_text(data["image/svg+xml"]).encode()).decode()
        safe["text/html"] = f'<img src="data:image/svg+xml;base64,{encoded}">'
    if "text/markdown" in data:
        safe["text/markdown"] = _inert_markdown(as_text(data["text/markdown"]), {})
    if "text/latex" in data:
        # Not every version of nbconvert escapes this one.
        safe["text/latex"] = _inert_markdown(as_text(data["text/latex"]), {})
    return safe
