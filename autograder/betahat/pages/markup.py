"""Markdown, formulas, code and hints as inert HTML, whoever wrote them.

The results are cached, because prompts and much of the code are the same for a whole class.
"""

import re
import secrets
from functools import cache, lru_cache
from typing import Any

import nh3
import pygments
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from betahat.notebooks import clean_html

# Longer texts are shown plain: the parsers take more than linear time on some inputs.
LONGEST_TYPESET = 20_000
LONGEST_FORMULA = 2_000

_MATHML = nh3.Cleaner(
    tags={"math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mfrac", "msqrt", "mroot"}
    | {"msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"}
    | {"mpadded", "mphantom", "menclose"},
    attributes={
        "*": {"display", "displaystyle", "mathvariant", "accent", "stretchy", "fence", "form"}
        | {"columnalign", "linethickness", "movablelimits"},
        "mspace": {"width"},
    },
)
# Formulas wait outside while the HTML is cleaned. A quotation mark cannot survive inside an
# attribute, so a place holder that is still whole afterwards stands in running text.
_HOLDER = f'{secrets.token_hex(8)}"'
_HELD = re.compile(rf"{_HOLDER}(\d+);")
_LEXER = PythonLexer()
_FORMATTER = HtmlFormatter(nowrap=True)


@lru_cache(maxsize=1024)
def _formula(latex: str, display: bool) -> str:
    as_typed = f"<code>{escape(latex)}</code>"
    if len(latex) > LONGEST_FORMULA:
        return as_typed
    # latex2mathml knows this layout only under its other name.
    latex = latex.replace("{aligned}", "{align*}")
    try:
        mathml = convert(latex, display="block" if display else "inline")
    except Exception:  # its errors share no base class
        return as_typed
    # It copies \text{...} and \href{...} through unescaped.
    return _MATHML.clean(mathml)


def _hold_formula(renderer: Any, tokens: Any, index: int, options: Any, held: Any) -> str:
    token = tokens[index]
    held["formulas"].append(_formula(token.content.strip(), token.type != "math_inline"))
    return f"{_HOLDER}{len(held['formulas']) - 1};"


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.use(dollarmath_plugin, allow_labels=False, allow_digits=False, double_inline=True)
    for kind in ("math_inline", "math_inline_double", "math_block"):
        parser.add_render_rule(kind, _hold_formula)
    return parser


@lru_cache(maxsize=512)
def markdown(text: str, inline: bool = False) -> Markup:
    if len(text) > LONGEST_TYPESET:
        return Markup("<pre>{}</pre>").format(text)
    formulas: list[str] = []
    render = _parser().renderInline if inline else _parser().render
    html = clean_html(render(text, {"formulas": formulas}))
    return Markup(_HELD.sub(lambda place: formulas[int(place[1])], html))


@lru_cache(maxsize=512)
def python(source: str) -> Markup:
    if len(source) > LONGEST_TYPESET:
        return escape(source)
    return Markup(pygments.highlight(source, _LEXER, _FORMATTER).rstrip("\n"))


def code_spans(text: str) -> Markup:
    """Plain text in which only `backticks` mean anything."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))
