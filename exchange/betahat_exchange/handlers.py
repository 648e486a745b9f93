"""What our scripts in JupyterLab and in Formgrader ask of the user's own server."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import allow_unauthenticated
from jupyter_server.base.handlers import APIHandler, JupyterHandler
from jupyter_server.utils import url_path_join
from nbgrader.server_extensions.formgrader.handlers import static_path
from tornado import web

from betahat_exchange.panel import MANAGER, Panel


class _PanelHandler(APIHandler):
    @property
    def panel(self) -> Panel:
        panel = self.settings.get(MANAGER)
        if not isinstance(panel, Panel):  # this server uses another exchange
            raise web.HTTPError(404)
        return panel

    def field(self, name: str) -> str:
        body = self.get_json_body()
        value = body.get(name) if isinstance(body, dict) else None
        if not (value and isinstance(value, str)):
            raise web.HTTPError(400, f"The request names no {name}.")
        return value


class _Courses(_PanelHandler):
    @web.authenticated
    def get(self) -> None:
        policy = self.settings.get("headers", {}).get("Content-Security-Policy", "")
        self.finish(self.panel.overview() | {"forbids_frames": "frame-ancestors 'none'" in policy})


class _Restore(_PanelHandler):
    @web.authenticated
    def post(self) -> None:
        self.finish(self.panel.restore(self.field("course"), self.field("assignment")))


class _HoldFeedback(_PanelHandler):
    @web.authenticated
    def post(self) -> None:
        course = self.settings["nbgrader_formgrader"].coursedir.course_id
        student = self.field("student")
        self.finish(self.panel.hold_feedback(course, self.field("assignment"), student))


class _FormgraderScript(JupyterHandler):
    """Open to all, as is the file that it stands in for."""

    @allow_unauthenticated
    def get(self) -> None:
        self.set_header("Content-Type", "text/javascript; charset=utf-8")
        self.set_header("Cache-Control", "no-cache")
        self.write(Path(static_path, "js", "utils.js").read_bytes())
        if isinstance(self.settings.get(MANAGER), Panel):
            self.write((files("betahat_exchange") / "formgrader.js").read_bytes())


def _load_jupyter_server_extension(server: Any) -> None:
    """Extensions load in alphabetical order, and the first handler for an address wins."""
    routes = {
        "betahat/courses": _Courses,
        "betahat/restore": _Restore,
        "betahat/hold_feedback": _HoldFeedback,
        "formgrader/static/js/utils.js": _FormgraderScript,
    }
    rules = [(url_path_join(server.base_url, path), route) for path, route in routes.items()]
    server.web_app.add_handlers(".*$", rules)
