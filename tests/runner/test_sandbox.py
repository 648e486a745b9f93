"""What confined code can and cannot do, tried only on files and servers made here."""

import errno
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import py_landlock
import pyseccomp
import pytest

import betahat
from betahat.runner import Runner, SandboxUnavailable, forks, sandbox_problem
from tests.runner.running import LIMITS, printed, run, value

IMPORTS = "import ctypes, fcntl, os, resource, shutil, socket, subprocess, sys\n"
CLONE = pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, "clone")
PIDFD_OPEN = pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, "pidfd_open")
OLD_KERNEL = "import py_landlock; py_landlock.get_abi_version = lambda: {}\n"


@pytest.fixture(scope="module", params=["this kernel", 1, 4])
def runner(request):
    """Also with only the rights and scopes that older versions of Landlock know."""
    with pytest.MonkeyPatch.context() as patch, Runner(limits=LIMITS, jobs=2) as runner:
        patch.setenv("HUB_TOKEN", "made up for this test")
        if request.param != "this kernel":
            abi = min(request.param, py_landlock.get_abi_version())
            patch.setattr(forks, "BOOT", OLD_KERNEL.format(abi) + forks.BOOT)
        runner.start()
        patch.undo()
        yield runner


@pytest.fixture
def bystander():
    process = subprocess.Popen(["sleep", "99"])
    yield process
    process.kill()
    process.wait()


def errors(runner, *attempts):
    return [result.error or "allowed" for result in run(runner, IMPORTS, *attempts)[1:]]


def refused(runner, *attempts):
    for attempt, error in zip(attempts, errors(runner, *attempts), strict=True):
        assert error.startswith(("PermissionError", "OSError")), (attempt, error)
    return True


def test_files_outside_cannot_be_read(runner, tmp_path):
    (key := tmp_path / "key").write_text("secret")
    assert refused(
        runner,
        f"open('{key}').read()",
        f"os.listdir('{tmp_path}')",
        f"os.symlink('{key}', 'soft'); open('soft').read()",
        f"os.link('{key}', 'hard')",
        f"open('{__file__}').read()",
    )
    assert "secret" not in printed(run(runner, f"!cat {key}")[0])


def test_files_outside_cannot_be_changed(runner, tmp_path):
    (grades := tmp_path / "grades").write_text("17")
    before = grades.stat()
    assert refused(
        runner,
        f"open('{grades}', 'a')",
        f"open('{tmp_path}/new', 'w')",
        f"os.truncate('{grades}', 0)",
        f"os.open('{grades}', os.O_RDONLY | os.O_TRUNC)",
        f"os.remove('{grades}')",
        f"os.rename('{grades}', 'mine')",
        f"os.setxattr('{grades}', 'user.note', b'x')",
    )
    changes = ["chmod('{}', 0o777)", "chown('{}', 1, 1)", "utime('{}', (0, 0))"]
    errors(runner, *(f"os.{change.format(grades)}" for change in changes))
    assert (grades.stat(), grades.stat().st_ctime_ns) == (before, before.st_ctime_ns)


def test_shared_memory_is_closed(runner):
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as shared:
        assert refused(runner, f"open('{shared.name}')", f"open('{shared.name}', 'w')")


def test_another_runs_folder_is_closed(runner):
    runs = Path(value(runner, IMPORTS, "os.getcwd()")).parents[1]
    (other := Path(tempfile.mkdtemp(dir=runs)) / "answers").write_text("42")
    assert refused(runner, f"open('{other}')", f"open('{other}', 'w')", f"os.listdir('{runs}')")


def test_the_environment_is_not_the_graders(runner):
    environment = value(runner, IMPORTS, "dict(os.environ)", environment={"MODE": "autograde"})
    assert "HUB_TOKEN" not in environment
    assert environment["MODE"] == "autograde"
    assert environment["HOME"] != str(Path.home())


def test_no_server_can_be_reached(runner):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind(path := f"{folder}/socket")
        assert refused(
            runner,
            f"socket.create_connection({tcp.getsockname()})",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).connect('{path}')",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '{path}')",
        )


def test_other_processes_are_out_of_reach(runner, bystander):
    pid = bystander.pid
    assert refused(
        runner,
        f"os.kill({pid}, 15)",
        f"if ctypes.CDLL(None).syscall({PIDFD_OPEN}, {pid}, 0) < 0: raise OSError",
        f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {pid})",
        f"open('/proc/{pid}/environ').read()",
        f"open('/proc/{pid}/cmdline').read()",
        f"resource.prlimit({pid}, resource.RLIMIT_NOFILE, (3, 3))",
        f"os.setpriority(os.PRIO_PROCESS, {pid}, 19)",
        f"os.sched_setaffinity({pid}, [0])",
    )
    assert bystander.poll() is None


def test_limits_cannot_be_lifted_even_by_root(runner):
    (error,) = errors(runner, "resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))")
    assert error.startswith("ValueError: not allowed")


def test_a_child_cannot_leave_the_group_that_is_ended(runner):
    source = IMPORTS + (
        "child = subprocess.Popen(['sleep', '9'], start_new_session=True)\n"
        "stays = os.getpgid(child.pid) == os.getpgrp()\n"
        "child.kill()"
    )
    assert value(runner, source, "stays") is True


def test_no_lease_or_socket_file_can_be_made(runner):
    assert refused(
        runner,
        "fcntl.fcntl(os.open('mine', os.O_CREAT), fcntl.F_SETLEASE, fcntl.F_RDLCK)",
        "import stat; os.mknod('socket', stat.S_IFSOCK)",
    )


def test_another_process_group_cannot_be_signalled(runner):
    with subprocess.Popen(["sleep", "99"], start_new_session=True) as other:
        try:
            assert refused(runner, f"os.killpg({other.pid}, 0)")
        finally:
            other.kill()


def test_a_readable_file_cannot_be_emptied_even_under_old_landlock(tmp_path, monkeypatch):
    (library := tmp_path / "library.py").write_text("17")
    importable = f"import sys; sys.path.append({str(tmp_path)!r})\n"
    monkeypatch.setattr(forks, "BOOT", OLD_KERNEL.format(1) + importable + forks.BOOT)
    with Runner() as runner:
        assert value(runner, "", f"open('{library}').read()") == "17"
        assert refused(runner, f"os.open('{library}', os.O_RDONLY | os.O_TRUNC)")
    assert library.read_text() == "17"


def test_calls_off_the_list_look_absent(runner):
    # Both have arguments that an unfiltered kernel would reject with another error.
    source = IMPORTS + (
        "libc = ctypes.CDLL(None, use_errno=True)\n"
        "io_uring, system_v = lambda: libc.syscall(425, 0, None), lambda: libc.shmdt(None)"
    )
    calls = "[(call(), ctypes.get_errno()) for call in (io_uring, system_v)]"
    assert value(runner, source, calls) == [[-1, errno.ENOSYS]] * 2


@pytest.mark.parametrize("flag", [0x8000, *(1 << bit for bit in (17, 25, 26, 27, 28, 29, 30))])
def test_no_child_gets_a_new_namespace_or_parent(runner, flag):
    # With CLONE_SIGHAND but no CLONE_VM an unfiltered kernel says EINVAL, and starts nothing.
    source = IMPORTS + (
        "libc = ctypes.CDLL(None, use_errno=True)\n"
        f"clone = lambda flags: libc.syscall({CLONE}, ctypes.c_ulong(flags | 0x800), 0, 0, 0, 0)"
    )
    calls = f"[(clone(flags), ctypes.get_errno()) for flags in (0, {flag})]"
    assert value(runner, source, calls) == [[-1, errno.EINVAL], [-1, errno.ENOSYS]]


def test_root_keeps_only_the_capabilities_that_reach_its_python(runner):
    status = value(runner, "", "open('/proc/self/status').read()")
    fields = dict(line.split(":", 1) for line in status.splitlines())
    assert [int(fields[name], 16) & ~0b110 for name in ("CapEff", "CapPrm", "CapInh")] == [0] * 3
    assert int(fields["NoNewPrivs"]) == 1


def test_ordinary_work_is_not_hindered(runner):
    work = [
        "import asyncio\nawait asyncio.to_thread(abs, 1)",
        "import multiprocessing as m\nwith m.Pool(2) as p: assert p.map(abs, [-1]) == [1]",
        "assert m.Value('i', 3).value == 3",
        "child = subprocess.Popen(['sleep', '99']); child.kill(); assert child.wait() == -9",
        "subprocess.run([sys.executable, '-c', 'import json'], check=True)",
        "open('a', 'w').write('x'); shutil.copy2('a', 'b'); shutil.move('b', os.environ['HOME'])",
        "import tempfile\nwith tempfile.TemporaryDirectory() as d: open(d + '/x', 'w').close()",
        "import sqlite3\nsqlite3.connect('db').execute('create table t (a)')",
        "import getpass, psutil\ngetpass.getuser(), psutil.Process().memory_info()",
        "import scipy.linalg\nassert scipy.linalg.det([[2.0]]) == 2",
        "open(os.devnull, 'w').write('x')",
    ]
    assert errors(runner, *work) == ["allowed"] * len(work)


def test_an_installation_inside_the_course_works_and_hidden_parts_stay_hidden(
    tmp_path, monkeypatch
):
    course = tmp_path / "course"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", course / "venv"], check=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": course / "venv"}))
    (packages / "outer.pth").write_text("\n".join([*filter(None, sys.path), str(course)]))
    secrets = [course / "key.py", packages / "kit" / "template" / "solutions.py"]
    for file in (*secrets, packages / "kit" / "__init__.py"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("VALUE = 1")
    (packages / "shortcut").symlink_to(course)
    monkeypatch.setattr(sys, "executable", str(course / "venv" / "bin" / "python"))
    with Runner(hidden=[course, secrets[1].parent]) as runner:
        assert value(runner, "import kit", "kit.VALUE") == 1
        assert refused(runner, *(f"open('{secret}')" for secret in secrets))
        assert errors(runner, "import key")[0].startswith("ModuleNotFoundError")
        checkout = Path(__file__).parents[2]
        assert refused(runner, f"open('{checkout}/solutions/__init__.py')")


def test_without_landlock_the_runner_refuses_unless_told_otherwise(monkeypatch, tmp_path):
    def missing():
        raise py_landlock.LandlockNotAvailableError("kernel too old")

    monkeypatch.setattr(py_landlock, "get_abi_version", missing)
    assert "Landlock" in sandbox_problem()
    with pytest.raises(SandboxUnavailable, match="kernel too old"):
        Runner().start()
    (tmp_path / "open").write_text("text")
    with Runner(sandbox=False) as runner:
        assert value(runner, "", f"open('{tmp_path}/open').read()") == "text"


def link(source, target):
    try:
        os.link(source, target)
    except OSError:  # another file system
        shutil.copy2(source, target)


def test_the_same_holds_for_an_ordinary_user():
    """Root reruns tests as nobody, with copies of all that may lie in a folder closed to them."""
    chosen = "(this and not ordinary_user) or runaway or outlasts"
    command = ["-m", "pytest", "-qx", "-p", "no:cacheprovider", "-k", chosen]
    command += ["tests/runner/test_sandbox.py", "tests/runner/test_faults.py"]
    if os.getuid() != 0:
        assert sandbox_problem() is None  # and the tests above have just run as such a user
        return
    with tempfile.TemporaryDirectory() as name:
        home, library = Path(name), Path(sysconfig.get_path("stdlib"))
        bulk = shutil.ignore_patterns("*-packages", "test", "config-*", "*.opt-?.pyc", "idlelib")
        shutil.copytree(library, home / "python" / "lib" / library.name, ignore=bulk)
        for shared in library.parent.glob("libpython*.so*"):
            shutil.copy(shared, home / "python" / "lib")
        (home / "python" / "bin").mkdir()
        python = shutil.copy(Path(sys.executable).resolve(), home / "python" / "bin" / "python")
        environment = {"HOME": name, "PATH": os.defpath, "LD_LIBRARY_PATH": f"{name}/python/lib"}
        venv = [python, "-m", "venv", "--without-pip", home / "venv"]
        subprocess.run(venv, env=environment, check=True)
        packages = Path(sysconfig.get_path("purelib", vars={"base": home / "venv"}))
        unused = shutil.ignore_patterns(
            "*betahat*", "jupyterlab*", "notebook", "playwright", "mypy*"
        )
        installed = sysconfig.get_path("purelib")
        shutil.copytree(installed, packages, ignore=unused, copy_function=link, dirs_exist_ok=True)
        shutil.copytree(betahat.__path__[0], packages / "betahat")
        shutil.copytree(Path(__file__).parent, home / "tests" / "runner")
        os.chown(home, 65534, 65534)
        done = subprocess.run(
            [home / "venv" / "bin" / "python", *command, f"--basetemp={name}/temporary"],
            cwd=home,
            env=environment,
            user=65534,
            group=65534,
            extra_groups=[],
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr
