"""The pages' login on a Hub: the Hub's OAuth says who is asking, and its scopes in which roles."""

import secrets
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

from jupyterhub.services.auth import HubOAuthCallbackHandler, HubOAuthenticated
from tornado import web
from tornado.httputil import url_concat

from betahat.course.course import HUB_FOLDER
from betahat.errors import Refusal
from betahat.files.writing import write_file
from betahat.hub.access import Service
from betahat.web.login import Role, Visitor

LOGGED_OUT = (
    "Nothing was done: you are not logged in, or this page is from an earlier login. Copy anything "
    "that you typed, then reload the page."
)


class HubLogin:
    def __init__(self, service: Service) -> None:
        self._service = service

    async def identify(self, handler: web.RequestHandler) -> Visitor | None:
        service, request = self._service, handler.request
        host = urlsplit(service.public_url).hostname
        if host and request.host_name != host:
            raise Refusal(HTTPStatus.FORBIDDEN, f"These pages are at {service.public_url}.")
        # Users' servers may share our origin, so the Hub's library takes the cookie from a script
        # or a form only together with its own token against forgery.
        user = handler.current_user = await service.login.get_user(handler, sync=False)
        if not user:
            mode = request.headers.get("Sec-Fetch-Mode", "navigate")
            if request.method != "GET" or mode != "navigate":
                raise Refusal(HTTPStatus.FORBIDDEN, LOGGED_OUT)
            handler.redirect(url_concat(f"{service.login.base_url}login", {"next": request.uri}))
            return None
        if user["kind"] != "user":  # a service could bear a student's name
            raise Refusal(HTTPStatus.FORBIDDEN, "These pages are for users of the Hub.")
        roles = service.roles(user)
        if roles == Role.STUDENT:
            service.count_request(user["name"])
        return Visitor(user["name"], roles)


class _ToTheHub(HubOAuthenticated, web.RequestHandler):
    """Asks the Hub afresh, so it also picks up a role that was granted after the last login."""

    def initialize(self, service: Service) -> None:
        self.hub_auth = service.login

    def get(self) -> None:
        home, wanted = self.hub_auth.base_url, self.get_query_argument("next", "")
        self.request.uri = wanted if wanted.startswith(home) else home  # where the login ends
        self.redirect(self.get_login_url())


class _FromTheHub(HubOAuthCallbackHandler):
    def initialize(self, service: Service) -> None:
        self.hub_auth = service.login


def login_rules(service: Service, prefix: str) -> list[web.URLSpec]:
    """`prefix` is a regular expression."""
    routes = {"login": _ToTheHub, "oauth_callback": _FromTheHub}
    return [web.url(prefix + path, route, {"service": service}) for path, route in routes.items()]


def cookie_secret(root: Path) -> bytes:
    """Kept on the disk, so that a form which is open still works after the service restarts."""
    path = root / HUB_FOLDER / "cookie_secret"
    if not path.exists():
        write_file(path, secrets.token_bytes(32))
        path.chmod(0o600)
    return path.read_bytes()
