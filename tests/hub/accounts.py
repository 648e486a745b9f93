"""Throwaway Unix accounts, and Python environments that they can enter."""

import os
import pwd
import secrets
import stat
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.hub.deployment import REPOSITORY
from tests.processes import wait_for

UV = [sys.executable, "-m", "uv", "--quiet"]


@contextmanager
def unix_accounts(homes, roles):
    names = {role: f"betahat-test-{secrets.token_hex(2)}-{role}" for role in roles}
    homes.mkdir(mode=0o755)
    with ExitStack() as cleanup:
        for name in names.values():
            options = ["--create-home", "--home-dir", homes / name, "--shell", "/bin/sh"]
            subprocess.run(["useradd", "--no-log-init", *options, name], check=True)
            cleanup.callback(_remove, name)
            (homes / name).chmod(0o700)
        yield names


def run_as(name, *command, cwd=None, env=None, check=True):
    account = pwd.getpwnam(name)
    done = subprocess.run(
        command,
        user=account.pw_uid,
        group=account.pw_gid,
        extra_groups=[],
        cwd=cwd or account.pw_dir,
        env={"HOME": account.pw_dir, "PATH": os.defpath, "LANG": "C.UTF-8"} | (env or {}),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def environment(folder, *requirements):
    """Installed as an administrator would. Gives its bin/ folder."""
    subprocess.run([*UV, "venv", "--python", _public_python(), folder], check=True)
    install = [*UV, "pip", "install", "--python", folder / "bin" / "python", *requirements]
    ours = ["--refresh-package", "betahat", "--refresh-package", "betahat-exchange"]
    subprocess.run([*install, *ours], cwd=REPOSITORY, check=True)
    # Users cannot write bytecode here. Importing compiles what is needed, and no more.
    modules = "nbgrader.apps, jupyterlab.labapp, jupyterhub.singleuser, ipykernel.kernelapp"
    modules += ", pandas, matplotlib.pyplot, scipy.stats"
    subprocess.run([folder / "bin" / "python", "-I", "-c", f"import {modules}"], check=True)
    return folder / "bin"


def _public_python():
    """The one that runs the tests may lie in a home folder that is closed to others."""
    for python in (Path(sys.executable).resolve(), Path("/usr/bin/python3")):
        if python.exists() and all(p.stat().st_mode & stat.S_IXOTH for p in python.parents):
            return python
    raise RuntimeError("No Python is open to other accounts. Install the system's python3.")


def _remove(name):
    # userdel refuses while the account's last processes are still ending.
    wait_for(lambda: subprocess.run(["userdel", name]).returncode == 0, seconds=30, pause=1)
