"""Fills in the pages' templates, escaping everything that is not already Markup."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from betahat.answers.display import value_text
from betahat.notebooks.parse import as_text
from betahat.reports import markup, wording


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader("betahat.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.filters.update(
        code_spans=markup.code_spans,
        markdown=markup.markdown,
        python=markup.python,
        counted=wording.counted,
        duration=wording.duration,
        percent=wording.percent,
        points=wording.points,
        signed=wording.signed,
        thousands="{:,}".format,
        value_text=value_text,
    )
    return made


def render(template: str, **context: Any) -> str:
    return as_text(environment().get_template(template).render(context))
