"""A user of the service, at the level of its routes."""

import json
import os
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import requests
from bs4 import BeautifulSoup

from betahat.files.writing import zipped
from tests.processes import wait_for
from tests.web.serving import Client as FormClient


@dataclass
class Client:
    url: str
    name: str
    token: str

    def call(self, method, route, headers=None, **options):
        headers = {"Authorization": f"token {self.token}"} | (headers or {})
        return requests.request(method, f"{self.url}/v1/{route}", headers=headers, **options)

    def ok(self, method, route, **options):
        response = self.call(method, route, **options)
        assert response.ok, response.text
        return response

    def fetch(self, assignment):
        archive = ZipFile(BytesIO(self.ok("GET", f"assignments/{assignment}").content))
        return {name: archive.read(name) for name in archive.namelist()}

    def send(self, assignment, files, **options):
        return self.call(
            "POST", f"assignments/{assignment}/attempts", data=zipped(files), **options
        )

    def submit(self, assignment, files, **options):
        response = self.send(assignment, files, **options)
        assert response.status_code == 201, response.text
        return response.json()

    def attempts(self):
        return self.ok("GET", "attempts").json()["attempts"]

    def feedback(self, assignment, receipt):
        return self.call("GET", f"assignments/{assignment}/attempts/{receipt['receipt']}/feedback")

    def page(self, assignment, receipt):
        """The words on the page, once there is one."""
        html = wait_for(lambda: self.feedback(assignment, receipt), pause=0.25).text
        return " ".join(BeautifulSoup(html, "html.parser").main.get_text(" ").split())

    def drain(self, assignment):
        route = f"class/assignments/{assignment}/progress"
        wait_for(lambda: self.ok("GET", route).json()["waiting"] == 0, seconds=600)


class Pages(FormClient):
    """The same user on the pages. Their token stands in for the cookie of the Hub's login."""

    def __init__(self, user):
        self.base, self.session = f"{user.url}/", requests.Session()
        self.session.headers["Authorization"] = f"token {user.token}"

    def words(self, path):
        self.get(path)
        return self.text


def refusal(response):
    return f"{response.status_code} {response.json()['message']}"


def screenshot(page, name):
    if folder := os.environ.get("BETAHAT_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def notebook_file(name, notebook):
    return {f"{name}.ipynb": json.dumps(notebook).encode()}
