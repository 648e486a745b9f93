"""The pages' templates, and the styles and scripts that they load."""

import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader

from betahat.dates import show_time
from betahat.notebooks.parse import as_text
from betahat.reports import templating as reports


@cache
def asset(name: str) -> bytes | None:
    """A file of static/. The stylesheet starts with the one of the feedback and the report."""
    known = {file.name: file for file in (files("betahat.web") / "static").iterdir()}
    if name not in known:
        return None
    shared = files("betahat.reports") / "templates" / "page.css"
    return (shared.read_bytes() if name == "site.css" else b"") + known[name].read_bytes()


@cache
def _asset_path(name: str) -> str:
    """It changes with the content, so a browser can keep the file for good."""
    return f"static/{name}?v={hashlib.sha256(asset(name) or b'').hexdigest()[:12]}"


@cache
def _environment() -> Environment:
    environment = reports.environment().overlay(loader=PackageLoader("betahat.web"))
    environment.filters = environment.filters | {"time": show_time}
    return environment


def render_page(template: str, context: dict[str, Any]) -> str:
    return as_text(_environment().get_template(template).render(context, static=_asset_path))
