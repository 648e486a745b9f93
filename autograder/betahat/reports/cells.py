"""Reads notebook cells and their outputs into the blocks that the feedback page shows."""

import base64
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from betahat.notebooks.parse import Cell, as_text, is_test
from betahat.notebooks.sanitize import clean_html, pictures

MOST_OUTPUTS = 50  # of one cell
LONGEST_OUTPUT = 4_000
LONGEST_HTML = 100_000
_ANSI = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class Block(NamedTuple):
    kind: Literal["code", "test", "markdown", "html", "picture", "text", "error", "remark"]
    content: str


def plain_output(output: Mapping[str, Any]) -> str:
    """All the text of an output, without terminal colours."""
    if output["output_type"] == "error":
        summary = f"{output.get('ename', 'Error')}: {output.get('evalue', '')}"
        text = as_text("\n".join(map(str, output.get("traceback") or [summary])))
    else:
        text = as_text(output.get("text") or output.get("data", {}).get("text/plain", ""))
    return _ANSI.sub("", text)


def source_block(cell: Cell, source: str) -> Block:
    if cell["cell_type"] == "code":
        return Block("test" if is_test(cell) else "code", source)
    if cell["cell_type"] != "markdown":
        return Block("text", source)
    for name, bundle in cell.get("attachments", {}).items():
        # Only once, or a short cell could repeat a large picture without end.
        source = source.replace(f"(attachment:{name})", f"({_picture(bundle)})", 1)
    return Block("markdown", source)


def output_blocks(output: Mapping[str, Any]) -> Iterator[Block]:
    """The richest form of an output that can be shown safely, if it has any."""
    data = output.get("data", {})
    if picture := _picture(data):
        yield Block("picture", picture)
    elif "image/svg+xml" in data:
        # Inside <img>, a browser runs none of an SVG's scripts and follows none of its links.
        drawing = base64.b64encode(as_text(data["image/svg+xml"]).encode()).decode()
        yield Block("picture", f"data:image/svg+xml;base64,{drawing}")
    elif html := _cleaned(as_text(data.get("text/html", ""))):
        yield Block("html", html)
    elif typeset := data.get("text/markdown") or data.get("text/latex"):
        yield Block("markdown", as_text(typeset))
    elif text := plain_output(output).strip("\n"):
        yield Block("error" if output["output_type"] == "error" else "text", _abridged(text))


def _picture(bundle: object) -> str:
    for kind, encoded in pictures(bundle).items():
        return f"data:{kind};base64,{''.join(encoded.split())}"
    return ""


def _cleaned(html: str) -> str:
    return clean_html(html).strip() if 0 < len(html) <= LONGEST_HTML else ""


def _abridged(text: str) -> str:
    """Keeps both ends: a traceback names its cause last."""
    if len(text) <= LONGEST_OUTPUT:
        return text
    half = LONGEST_OUTPUT // 2
    return f"{text[:half]}\n… {len(text) - 2 * half:,} characters left out …\n{text[-half:]}"
