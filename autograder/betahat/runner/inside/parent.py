"""The process that preloads libraries once and forks a child for each run.

It only ever hears "fork" and "reap". A job goes straight to the child, so no child can find
another student's work in the memory that it inherits.
"""

import gc
import json
import os
import signal
import site
import socket
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from betahat.runner.jobs import Limits
from betahat.runner.sandbox.libc import PR_SET_CHILD_SUBREAPER, prctl
from betahat.runner.scratch import remove_folder


def main() -> None:
    settings = json.loads(sys.argv[2])
    del sys.argv[1:]
    runs = Path.cwd()
    children: set[int] = set()
    try:
        _serve(settings, runs, children)
    except Exception:
        traceback.print_exc(file=sys.__stderr__)  # the grader quotes it
    finally:  # the grader has closed the runner, or is dead
        for pid in children:
            _reap(pid)
        remove_folder(runs)
    os._exit(0)  # tearing down the scientific stack takes long and gains nothing


def _serve(settings: dict[str, Any], runs: Path, children: set[int]) -> None:
    gc.disable()
    control = socket.socket(fileno=settings["control"])
    control.set_inheritable(False)
    hidden = [Path(path) for path in settings["hidden"]]
    _trim_import_path(hidden, Path(settings["home"]))
    prctl(PR_SET_CHILD_SUBREAPER, 1)

    from betahat.runner.inside.child import ChildProcess
    from betahat.runner.inside.preload import preload

    child = ChildProcess(Limits(**settings["limits"]))
    preload(child, settings["preload"])
    if settings["sandbox"]:
        from betahat.runner.sandbox.confinement import Confinement

        child.confinement = Confinement(runs, hidden)
    gc.freeze()  # a child's collector would otherwise touch, and so copy, every inherited page
    gc.set_threshold(20_000)

    while True:
        message, descriptors, _, _ = socket.recv_fds(control, 256, 2)
        if not message:
            return
        reply: int | str
        if pid := json.loads(message).get("reap"):
            children.remove(pid)
            reply = _reap(pid)
        else:
            try:
                reply = pid = os.fork()
            except OSError as error:
                reply = str(error)
            if pid == 0:
                try:
                    control.close()
                    child.serve(*descriptors)
                finally:
                    os._exit(1)
            if pid:
                os.setpgid(pid, pid)  # before the grader knows the id, so it can end the group
                children.add(pid)
            for descriptor in descriptors:
                os.close(descriptor)
        control.send(json.dumps(reply).encode())


def _trim_import_path(hidden: list[Path], home: Path) -> None:
    """A .pth file can put the course or the grader's whole home on the path."""
    installation = (sys.prefix, sys.base_prefix, site.getuserbase())
    for entry in sys.path[:]:
        path = Path(entry).resolve()
        installed = any(Path(top).resolve() in path.parents for top in installation)
        private = any(map(path.is_relative_to, hidden))
        if path in hidden or home.is_relative_to(path) or (private and not installed):
            sys.path.remove(entry)


def _reap(pid: int) -> int:
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
    os.kill(pid, signal.SIGKILL)  # without a sandbox it may have left its group
    _, status = os.waitpid(pid, 0)
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-pid, 0)
    return os.waitstatus_to_exitcode(status)
