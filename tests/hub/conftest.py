"""The real service as a process, with a stand-in for the one route of the Hub that it calls."""

import itertools
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests

from betahat.authoring.new import new_assignment
from betahat.course.course import Course
from betahat.course.lesson import Lesson
from betahat.workflow.demo import answered
from betahat.workflow.init import create_course
from tests.hub.client import Client, notebook_file
from tests.processes import free_ports, wait_for
from tests.seeds import seeded

ACCESS, TEACH = "access:services!service=betahat", "custom:betahat:teach"
MARK = "custom:betahat:mark"


class WhoAmI(BaseHTTPRequestHandler):
    def do_GET(self):
        user = self.server.users.get(self.headers["Authorization"].removeprefix("token "))
        self.send_response(200 if user else 403)
        self.end_headers()
        self.wfile.write(json.dumps(user).encode())

    def log_message(self, *arguments):
        pass


class Site:
    def __init__(self, root):
        self.root, self.course = root, Course(root)
        self.hub = ThreadingHTTPServer(("127.0.0.1", 0), WhoAmI)
        self.hub.users, self._numbers = {}, itertools.count(1)
        threading.Thread(target=self.hub.serve_forever, daemon=True).start()
        self.address = f"http://127.0.0.1:{free_ports(1)[0]}"
        self.url = f"{self.address}/services/betahat"
        self.teacher = self.user("teacher", [ACCESS, TEACH])
        self.lesson = Lesson(self.course, "quiz")

    def start(self):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "betahat", "hub"], cwd=self.root, env=self.environment()
        )
        wait_for(lambda: requests.get(f"{self.url}/v1/").ok)

    def environment(self):
        return os.environ | {
            "JUPYTERHUB_SERVICE_NAME": "betahat",
            "JUPYTERHUB_SERVICE_URL": self.address,
            "JUPYTERHUB_API_URL": f"http://127.0.0.1:{self.hub.server_port}/hub/api",
            "JUPYTERHUB_API_TOKEN": "the-service",
        }

    def user(self, name=None, scopes=(ACCESS,), kind="user"):
        token = f"token-{next(self._numbers)}"
        name = name or token.replace("token-", "student")
        self.hub.users[token] = {"kind": kind, "name": name, "scopes": list(scopes)}
        return Client(self.url, name, token)

    def student(self, assignment="quiz"):
        student = self.user()
        student.fetch(assignment)
        return student

    def work(self, **answers):
        """The quiz with the model answers, but for these."""
        return notebook_file("quiz", answered(self.lesson, answers))

    def rules(self, **policy):
        self.course.change_settings(policy, "quiz")

    def submitted(self, student):
        return (self.course.folder("submitted", "quiz", student.name) / "quiz.ipynb").read_bytes()


@pytest.fixture(scope="package")
def running_site(tmp_path_factory):
    root = tmp_path_factory.mktemp("site") / "stats"
    create_course(seeded(root))
    with Course(root) as course:
        new_assignment(course, "quiz")
    site = Site(root)
    site.start()
    try:
        site.teacher.ok("PUT", "class/assignments/quiz/release")
        yield site
    finally:
        site.process.terminate()
        site.process.wait()
        site.hub.shutdown()


@pytest.fixture
def site(running_site):
    """With the default rules, and back to them afterwards."""
    files = [running_site.root / "betahat.toml", running_site.root / "solutions" / "quiz.py"]
    before = {path: path.read_bytes() for path in files}
    yield running_site
    for path, content in before.items():
        if path.read_bytes() != content:
            path.write_bytes(content)
    running_site.course.reload_settings()
    running_site.course.gradebook.set_due_date("quiz", None)
