import errno
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from betahat.runner import Cell, Runner, RunnerError, TemporaryFolderFull, pool, recovery
from tests.runner.running import LIMITS, is_dead, printed, run, value

IMPATIENT = replace(LIMITS, cell_seconds=0.3)
STUBBORN = "while True:\n    try:\n        time.sleep(9)\n    except BaseException:\n        pass"
SPAWN = "subprocess.Popen(['sleep', '99'])"
ENDLESS = {
    "loop": "while True: pass",
    "sleep": "time.sleep(99)",
    "await": "await asyncio.sleep(99)",
    "swallows interrupts": STUBBORN,
    "sits in C": "sum(range(10**13))",
    "prints": "while True: print('x' * 99)",
    "waits for a child": "os.system('sleep 99')",
    "stops itself": "os.kill(os.getpid(), 19)",
}
RUNAWAYS = {
    "one huge array": ("bytearray(10**10)", "memory"),
    "growing list": ("while True: hoard.append(bytearray(10**6))", "memory"),
    "small objects": ("while True: hoard.append([0] * 50)", "memory"),
    "shared memory": (
        "while True: hoard.append(mmap.mmap(-1, 10**7)); hoard[-1].write(bytes(10**7))",
        "memory",
    ),
    "segfault": ("ctypes.string_at(0)", "crash"),
    "abort": ("os.abort()", "crash"),
    "exit": ("exit()", "exit"),
    "quit": ("quit()", "exit"),
    "sys.exit": ("sys.exit(2)", "exit"),
    "os._exit": ("os._exit(0)", "exit"),
    "large file": ("open('big', 'wb').write(bytes(9 << 20))", "disk"),
    "several files": ("for i in range(4): open(f'f{i}', 'wb').write(bytes(3 << 20))", "disk"),
    "many files": ("for i in range(300): open(f'f{i}', 'w').close()", "disk"),
    "endless files": ("for i in range(10**9): os.mkdir(f'd{i}')", "disk"),
    "many children": (f"for i in range(12): {SPAWN}", "processes"),
    "forks that fork": ("[os.fork() for i in range(5)], time.sleep(9)", "processes"),
    "open deleted files": (
        "while True:\n    hoard.append(tempfile.TemporaryFile())\n"
        "    hoard[-1].truncate(5 << 20)\n    time.sleep(0.1)",
        "disk",
    ),
    "many orphans": ("for i in range(200): os.system('sleep 99 &')", "processes"),
}
IMPORTS = (
    "import asyncio, ctypes, mmap, os, subprocess, sys, tempfile, time\nhoard = []\nearlier = 1"
)
INNOCENT = """
room = bytearray(150 << 20)
open('mine', 'wb').write(bytes(5 << 20))
subprocess.run(['true'], check=True)
print(earlier + before)
"""


@pytest.fixture(scope="module")
def impatient():
    with Runner(limits=IMPATIENT) as runner:
        yield runner


def check_only_the_cell_is_lost(runner, source, kind, innocent=INNOCENT):
    asked = {"names": "[before, 'after' in globals()]"}
    first, faulty, last = run(
        runner, IMPORTS, Cell(f"before = 2\n{source}\nafter = 3", asked), innocent
    )
    assert (faulty.fault.kind, faulty.fault.statements) == (kind, 1)
    assert faulty.values == {"names": [2, False]}
    assert faulty.fault.message in faulty.outputs[-1]["evalue"]
    assert (first.error, last.error, printed(last)) == (None, None, "3\n")


@pytest.mark.parametrize("name", ENDLESS)
def test_an_endless_cell_costs_only_itself(impatient, name):
    check_only_the_cell_is_lost(impatient, ENDLESS[name], "timeout", "print(earlier + before)")


@pytest.mark.parametrize("name", RUNAWAYS)
def test_a_runaway_cell_costs_only_itself(shared_runner, name):
    check_only_the_cell_is_lost(shared_runner, *RUNAWAYS[name])


@pytest.mark.parametrize(
    ("source", "kind"),
    [(STUBBORN, "timeout"), RUNAWAYS["exit"], RUNAWAYS["segfault"], RUNAWAYS["many files"]],
)
def test_a_real_kernel_recovers_too(monkeypatch, source, kind):
    monkeypatch.setattr(pool, "FORK_IS_SAFE", False)
    if kind == "disk":
        source += "; time.sleep(0.002)"  # there, limits are only looked at from outside
    limits = replace(LIMITS, cell_seconds=2 if kind == "timeout" else 30)
    with Runner(limits=limits, sandbox=False) as runner:
        check_only_the_cell_is_lost(runner, source, kind, "print(earlier + before)")


def test_an_interrupt_keeps_the_namespace_and_what_was_printed(impatient):
    asked = {"n": "n > 0"}
    (result,) = run(impatient, Cell("n = 0\nprint('hi')\nwhile True: n += 1", asked))
    assert (result.values, printed(result)) == ({"n": True}, "hi\n")


def test_what_an_interrupted_cell_left_is_cleared_away(impatient):
    litter = f"[open('big', 'wb').write(bytes(7 << 20)), {SPAWN}, time.sleep(99)]"
    check_only_the_cell_is_lost(impatient, litter, "timeout", "print(3, *os.listdir())")


def test_a_restart_sees_the_same_random_numbers_and_does_not_wait_again(impatient):
    draw = Cell("import os, random\nr = random.random()", {"r": "r"})
    results = run(impatient, draw, "while True: pass", "os._exit(1)", Cell("", {"r": "r"}))
    assert results[0].values == results[3].values != {}
    assert [r.fault and r.fault.kind for r in results] == [None, "timeout", "exit", None]


def test_a_faulty_expression_costs_only_its_value(impatient):
    asked = {"hangs": "time.sleep(99)", "dies": "os.abort()", "fine": "earlier"}
    first, last = run(impatient, Cell(IMPORTS, asked), "print(earlier)")
    assert (first.values, first.fault.kind, printed(last)) == ({"fine": 1}, "timeout", "1\n")


def test_a_crash_after_the_last_statement_is_survived(shared_runner):
    hook = "import os\nget_ipython().events.register('post_run_cell', lambda _: os.abort())"
    faulty, last = run(shared_runner, hook, "print(2)")
    assert (faulty.fault.kind, last.fault, printed(last)) == ("crash", None, "2\n")


def test_statements_are_counted_as_the_student_wrote_them(shared_runner):
    prelude = """
import ast
class Padding(ast.NodeTransformer):
    def visit_Assign(self, node):
        return [node, ast.copy_location(ast.Pass(), node)]
get_ipython().ast_transformers.append(Padding())
"""
    source = "a = 1; b = 2\nc = 3\nexit()"
    cut = Cell(source.replace("c =", "d ="), {"d": "'d' in globals()"}, statements=2)
    faulty, shortened = run(shared_runner, source, cut, prelude=prelude)
    assert faulty.fault.statements == 3
    assert (shortened.fault, shortened.values) == (None, {"d": False})


def test_many_endless_cells_shorten_the_wait_but_spare_innocent_ones(impatient, monkeypatch):
    monkeypatch.setattr(recovery, "PATIENT_TIMEOUTS", 1)
    monkeypatch.setattr(recovery, "SHORTEST_SECONDS", 0.1)
    *endless, last = run(impatient, "import time; time.sleep(9)", "time.sleep(9)", "print(1)")
    assert [r.fault.message for r in endless] == [
        f"ran for more than {s} seconds" for s in (0.3, 0.1)
    ]
    assert printed(last) == "1\n"


def test_a_run_past_its_whole_budget_is_refused_rather_than_marked(impatient, monkeypatch):
    monkeypatch.setattr(recovery, "RUN_CELL_LIMITS", 1)
    monkeypatch.setattr(recovery, "SHORTEST_RUN_SECONDS", 0)
    with pytest.raises(RunnerError, match="as a whole"):
        run(impatient, "import time; time.sleep(9)", "1")


def test_waiting_for_a_core_is_not_counted(impatient):
    pin = f"import os, time\nos.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])\n"
    spin = "start = time.process_time()\nwhile time.process_time() < start + {}: pass\n"
    rival = [sys.executable, "-c", pin + "print(flush=True)\n" + spin.format(5)]
    # Linux may share a core out by session, so each rival has its own.
    rivals = [
        subprocess.Popen(rival, stdout=subprocess.PIPE, start_new_session=True) for _ in range(4)
    ]
    try:
        for process in rivals:
            process.stdout.readline()
        source = pin + "began = time.monotonic()\n" + spin.format(0.15)
        assert value(impatient, source, "time.monotonic() - began") > IMPATIENT.cell_seconds
    finally:
        for process in rivals:
            process.kill()
            process.communicate()


@pytest.mark.parametrize(
    "flood", ["print('é' * 50_000_000)", "for _ in range(4000): display('x' * 99)", "!seq 200000"]
)
def test_a_flood_of_output_is_cut_and_is_no_fault(shared_runner, flood):
    result, after = run(shared_runner, f"{flood}\n0.5", "print(1)")
    assert (result.output_cut, result.fault, after.output_cut) == (True, None, False)
    assert result.outputs[-1]["data"] == {"text/plain": "0.5"}
    assert len(printed(result).encode()) <= LIMITS.output_kb * 1024


def test_a_whole_runs_output_is_bounded_too(shared_runner):
    *floods, last = run(shared_runner, *["print('x' * 200_000)"] * 40, "0.5")
    kept = sum(len(printed(result)) for result in floods)
    assert 0 < kept <= recovery.RUN_OUTPUT_LIMITS * LIMITS.output_kb * 1024
    assert last.outputs[0]["data"] == {"text/plain": "0.5"}


def test_the_graders_full_disk_is_not_held_against_the_student(shared_runner, monkeypatch):
    source = "raise OSError(28, 'No space left on device')"
    assert run(shared_runner, source)[0].error.startswith("OSError")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    for failing in (source, "raise RuntimeError('a library could not save its cache')"):
        with pytest.raises(TemporaryFolderFull, match="TMPDIR"):
            run(shared_runner, failing)
    assert printed(run(shared_runner, "print(1)")[0]) == "1\n"


def test_a_used_up_quota_is_checked_before_it_is_believed(shared_runner, monkeypatch):
    def over_quota():
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    source = f"raise OSError({errno.EDQUOT}, 'Disk quota exceeded')"
    assert run(shared_runner, source)[0].error.startswith("OSError")
    monkeypatch.setattr(tempfile, "TemporaryFile", over_quota)
    with pytest.raises(TemporaryFolderFull):
        run(shared_runner, source)


def test_no_room_for_the_submissions_files_is_a_full_disk_too(shared_runner, monkeypatch):
    def write_bytes(path, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=2 << 20))
    with pytest.raises(TemporaryFolderFull):
        run(shared_runner, "1", files={"data.csv": b"1"})


def test_no_process_or_folder_outlasts_its_run(shared_runner):
    source = (
        "import os, subprocess\nchild = subprocess.Popen(['sleep', '99'], start_new_session=True)\n"
        "os.mkdir('closed', 0)"
    )
    pid, folder = value(shared_runner, source, "[child.pid, os.getcwd()]")
    assert is_dead(pid)
    assert not os.access(folder, os.F_OK)


def test_a_forgotten_fork_does_not_run_the_notebook_twice(shared_runner):
    results = run(shared_runner, "import os\npid = os.fork()", "os.waitpid(pid, 0);", "print(1)")
    assert [(r.error, printed(r)) for r in results] == [(None, ""), (None, ""), (None, "1\n")]
