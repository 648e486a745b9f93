"""A real JupyterHub on loopback, configured by the very lines that the manual gives."""

import os
import re
import secrets
import shlex
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

from tests.processes import free_ports, wait_for

REPOSITORY = Path(__file__).resolve().parents[2]
MANUAL = (REPOSITORY / "docs" / "jupyterhub.md").read_text()
BIN = Path(sys.executable).parent
LOOPBACK = """
c.JupyterHub.bind_url = proxy
c.JupyterHub.hub_bind_url = hub
c.ConfigurableHTTPProxy.api_url = proxy_api
c.JupyterHub.authenticator_class = "dummy"
c.DummyAuthenticator.password = password
c.Authenticator.allow_all = False
c.Authenticator.allowed_users = {*instructors, *markers, *students, *outsiders}
c.JupyterHub.tornado_settings = {"slow_spawn_timeout": 0}
c.Spawner.default_url = "/lab"
c.Spawner.http_timeout = c.Spawner.start_timeout = 180
c.Spawner.args = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
c.JupyterHub.services.append({"name": "driver", "api_token": driver})
c.JupyterHub.load_roles.append(
    {"name": "driver", "services": ["driver"],
     "scopes": ["admin:users", "admin:servers", "tokens", "groups"]}
)
"""


@dataclass
class Hub:
    url: str
    password: str
    driver: str
    process: subprocess.Popen

    @property
    def service_url(self):
        return f"{self.url}/services/betahat"

    def api(self, method, path, **body):
        headers = {"Authorization": f"token {self.driver}"}
        response = requests.request(
            method, f"{self.url}/hub/api/{path}", headers=headers, json=body or None
        )
        response.raise_for_status()
        return response.json() if response.content else None

    def token(self, user, **options):
        return self.api("POST", f"users/{user}/tokens", note="test", **options)["token"]


def give_password(page, hub, name):
    page.fill("#username_input", name)
    page.fill("#password_input", hub.password)
    page.click("#login_submit")


def manual_lines():
    return re.search(r"these lines as they are:\s+```python\n(.*?)```", MANUAL, re.DOTALL)[1]


def manual_requirements(environment):
    """What the manual has pip install there."""
    return shlex.split(re.search(rf"{environment}/bin/pip install (.*)", MANUAL)[1])


@contextmanager
def running_hub(
    folder, course, instructors, students, *, markers=(), outsiders=(), more="", **values
):
    """`values` replace what an administrator fills in, and `more` is further configuration."""
    urls = [f"http://127.0.0.1:{port}" for port in free_ports(4)]
    values = {
        **dict(zip(("proxy", "hub", "proxy_api", "listen"), urls, strict=True)),
        "service": "betahat",
        "programs": str(BIN),
        "owner": "",
        "course": str(course),
        "instructors": list(instructors),
        "students": list(students),
        "markers": list(markers),
        "outsiders": list(outsiders),
        "password": secrets.token_urlsafe(9),
        "driver": secrets.token_hex(16),
    } | values
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    filled_in = "".join(f"{name} = {value!r}\n" for name, value in values.items())
    (folder / "jupyterhub_config.py").write_text(filled_in + manual_lines() + LOOPBACK + more)
    with (folder / "hub.log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "jupyterhub"],
            cwd=folder,
            env=os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    hub = Hub(values["proxy"], values["password"], values["driver"], process)

    def is_up():
        assert process.poll() is None, (folder / "hub.log").read_text()
        return requests.get(f"{hub.service_url}/v1/").text.startswith("betahat is running")

    try:
        wait_for(is_up, pause=0.5)
        yield hub
    finally:
        process.terminate()
        process.wait(120)
