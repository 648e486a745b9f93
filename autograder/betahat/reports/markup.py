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
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from betahat.notebooks.parse import as_text
from betahat.notebooks.sanitize import clean_html

# Longer texts are shown plain: the parsers take more than linear time on some inputs.
LONGEST_TYPESET = 20_000
LONGEST_FORMULA = 2_000
# Thirty macros that each use the last one twice expand to a billion symbols.
_MACRO = re.compile(r"\\(?:def|newcommand|newenvironment)")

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
# Browsers draw latex2mathml's bar as a speck, and x̄ must not pass for x̂ in this course.
_ACCENTS = {
    '<mo stretchy="true">&#x000AF;</mo></mover>': '<mo stretchy="false">–</mo></mover>',
    "<mo>&#x0005E;</mo></mover>": '<mo stretchy="false">ˆ</mo></mover>',
    "<mover>": '<mover accent="true">',
}
# Formulas and pictures wait outside while the HTML is cleaned. A quotation mark cannot survive
# inside an attribute, so a place holder that is still whole afterwards stands in running text.
_FORMULA, _PICTURE = (f'{secrets.token_hex(8)}"' for _ in range(2))
_EMBEDDED = re.compile(r"!\[[^\]\n]{0,200}\]\((data:image/(?:png|jpeg);base64,[A-Za-z0-9+/=]+)\)")
# A dollar sign before a number is a price if the next one opens something rather than closes it.
_PRICE = re.compile(r"\$(?=\d[^$]*[\s(]\$[\w\\$])")
_LEXER = PythonLexer()
_FORMATTER = HtmlFormatter(nowrap=True)


@lru_cache(maxsize=1024)
def _formula(latex: str, display: bool) -> str:
    as_typed = f"<code>{escape(latex)}</code>"
    if len(latex) > LONGEST_FORMULA or _MACRO.search(latex):
        return as_typed
    # latex2mathml knows this layout only under its other name.
    latex = latex.replace("{aligned}", "{align*}")
    try:
        mathml = convert(latex, display="block" if display else "inline")
    except Exception:  # its errors share no base class
        return as_typed
    for drawn, accent in _ACCENTS.items():
        mathml = mathml.replace(drawn, accent)
    # It copies \text{...} and \href{...} through unescaped.
    return _MATHML.clean(mathml)


def _hold_formula(renderer: Any, tokens: Any, index: int, options: Any, held: Any) -> str:
    token = tokens[index]
    held["formulas"].append(_formula(token.content.strip(), token.type != "math_inline"))
    return f"{_FORMULA}{len(held['formulas']) - 1};"


def _keep_price(state: Any, silent: bool) -> bool:
    if not _PRICE.match(state.src, state.pos):
        return False
    if not silent:
        state.pending += "$"
    state.pos += 1
    return True


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.use(dollarmath_plugin, allow_labels=False, allow_digits=False, double_inline=True)
    parser.inline.ruler.before("math_inline", "price", _keep_price)
    parser.use(amsmath_plugin)
    for kind in ("math_inline", "math_inline_double", "math_block", "amsmath"):
        parser.add_render_rule(kind, _hold_formula)
    parser.add_render_rule("image", lambda *_: "<em>(a picture that is not in the notebook)</em>")
    return parser


def _put_back(html: str, holder: str, held: list[str]) -> str:
    return re.sub(rf"{holder}(\d+);", lambda place: held[int(place[1])], html)


@lru_cache(maxsize=512)
def _typeset(text: str, inline: bool) -> str:
    formulas: list[str] = []
    render = _parser().renderInline if inline else _parser().render
    return _put_back(clean_html(render(text, {"formulas": formulas})), _FORMULA, formulas)


def markdown(text: str, inline: bool = False) -> Markup:
    pictures: list[str] = []

    def hold(picture: re.Match[str]) -> str:
        pictures.append(f'<img class="figure" alt="A picture in the text" src="{picture[1]}">')
        return f"{_PICTURE}{len(pictures) - 1};"

    short = _EMBEDDED.sub(hold, as_text(text))
    if len(short) > LONGEST_TYPESET:
        return Markup("<pre>{}</pre>").format(text)
    return Markup(_put_back(_typeset(short, inline), _PICTURE, pictures))


@lru_cache(maxsize=512)
def python(source: str) -> Markup:
    if len(source) > LONGEST_TYPESET:
        return escape(source)
    return Markup(pygments.highlight(source, _LEXER, _FORMATTER).rstrip("\n"))


def code_spans(text: str) -> Markup:
    """Plain text in which only `backticks` mean anything."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))
