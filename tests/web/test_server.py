"""The command itself, a tunnel's port, and the guide's proxy in a real nginx."""

import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
import requests

from betahat.errors import BetahatError
from tests.browser import tab
from tests.web.serving import Client, served

GUIDE = Path(__file__).parents[2] / "docs" / "web.md"


def test_the_first_line_is_the_address(room):
    command = [sys.executable, "-m", "betahat", "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=room.root, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{48}", address)
            answer = requests.get(address)
        finally:
            process.terminate()
    assert (answer.status_code, process.returncode) == (200, 0)
    assert re.search("HttpOnly.*SameSite=Lax", answer.history[0].headers["Set-Cookie"])


def test_a_tunnel_may_use_another_port(server):
    client = Client(server)
    cookie = f"{server.login.cookie}={server.login.token}"
    assert client.get("roster", headers={"Host": "localhost:9999", "Cookie": cookie}).ok


def test_a_public_address_must_be_https(room):
    with pytest.raises(BetahatError, match="plain http"), served(room.root, "http://localhost/"):
        pass


def test_the_guides_proxy(room, tmp_path, program, browser):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Chromium takes any name under .localhost for loopback.
    public = f"https://stats.localhost:{port}/betahat/"
    certificate = (
        "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=stats.localhost"
    )
    subprocess.run([program("openssl"), *certificate.split()], cwd=tmp_path, check=True)
    location = re.search(r"```nginx\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]
    folders = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    with served(room.root, public) as server:
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid pid; events {} http { access_log off;"
            + "".join(f"{name}_temp_path {name};" for name in folders)
            + f"server {{ listen 127.0.0.1:{port} ssl; ssl_certificate cert;"
            + f"ssl_certificate_key key; {location.replace('8642', str(server.port))} }} }}"
        )
        nginx = subprocess.Popen(
            [program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "log"]
        )
        try:
            while nginx.poll() is None:
                with (
                    suppress(ConnectionRefusedError),
                    socket.create_connection(("127.0.0.1", port)),
                ):
                    break
                time.sleep(0.05)
            with tab(browser, ignore_https_errors=True) as page:
                page.goto(server.address)
                page.goto(f"{public}roster")
                roster = b"id,name\ns9,Simulated s9\n" + b"\n".join([b" " * 1000] * 1100)
                file = {"name": "class.csv", "mimeType": "text/csv", "buffer": roster}
                page.get_by_label("A class list").set_input_files(file)  # over nginx's usual 1 MB
                page.get_by_role("button", name="Import", exact=True).click()
                page.get_by_text("1 added").wait_for()
                page.get_by_role("link", name="Markers").click()
                page.get_by_label("The marker's name").fill("Marker A")
                page.keyboard.press("Enter")
                assert page.get_by_label("Link, made").input_value().startswith(f"{public}?token=")
                cookies = {(c["secure"], c["httpOnly"], c["path"]) for c in page.context.cookies()}
                assert cookies == {(True, True, "/betahat/")}
        finally:
            nginx.terminate()
            nginx.wait()
