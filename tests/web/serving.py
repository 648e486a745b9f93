"""The application, served from a thread of the test's process, and a client that fills in forms."""

import asyncio
import threading
from contextlib import contextmanager
from urllib.parse import urljoin

import requests
from bs4 import BeautifulSoup

from betahat.course.live import LiveCourse
from betahat.web.login import Role, Visitor
from betahat.web.marker_links import make_link, marker_links
from betahat.web.server import LocalServer


@contextmanager
def served(root, public_url=""):
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    async def start():
        return LocalServer(LiveCourse(root), 0, public_url)

    try:
        server = asyncio.run_coroutine_threadsafe(start(), loop).result()
        try:
            yield server
        finally:
            asyncio.run_coroutine_threadsafe(server.close(), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class NamedLogin:
    """Stands in for a Hub: the cookie `as` holds a role and a name, such as STUDENT:s1."""

    def __init__(self, otherwise):
        self.otherwise = otherwise

    async def identify(self, handler):
        role, _, name = handler.get_cookie("as", "").partition(":")
        return Visitor(name, Role[role]) if role else await self.otherwise.identify(handler)


def marker_address(server, name):
    course = server.site.live.current()
    make_link(course, name)
    token = marker_links(course)[name].token
    return server.login.address(f"127.0.0.1:{server.port}", token)


class Client:
    """A browser without script. `page` is the last page, and `text` its words."""

    def __init__(self, server, address=None):
        self.server, self.session = server, requests.Session()
        self.session.trust_env = False
        self.base = f"http://127.0.0.1:{server.port}{server.site.prefix}"
        if address:
            self.get(address)

    def request(self, method, path, **options):
        self.response = self.session.request(method, urljoin(self.base, path), **options)
        is_html = "html" in self.response.headers.get("Content-Type", "")
        self.page = BeautifulSoup(self.response.text if is_html else "", "html.parser")
        self.text = " ".join(self.page.get_text(" ").split())
        return self.response

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def form(self, do, /, **typed):
        """The address and values of the form on this page, as a browser would send them."""
        form = self.page.select_one(f"input[name=do][value={do}]").find_parent("form")
        values = {
            field["name"]: field.get("value", "on" if field.get("type") == "checkbox" else "")
            for field in form.select("input[name]:not([type=file])")
            if field.get("type") not in ("checkbox", "radio") or field.has_attr("checked")
        }
        for menu in form.select("select"):
            values[menu["name"]] = (menu.select_one("[selected]") or menu.option)["value"]
        return form["action"], values | typed

    def submit(self, do, /, files=None, **typed):
        address, values = self.form(do, **typed)
        return self.request("POST", address, data=values, files=files)

    def confirm(self):
        assert self.page.select_one("input[name=_confirmed]"), self.text
        return self.submit(self.page.select_one("input[name=do]")["value"])

    def follow(self, words):
        link = next(a for a in self.page.select("a") if words in " ".join(a.text.split()))
        return self.get(urljoin(self.response.url, link["href"]))
