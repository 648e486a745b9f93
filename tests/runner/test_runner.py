import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from betahat.runner import Cell, Runner, RunnerError
from betahat.runner.cores import cpu_quotas
from tests.processes import wait_for
from tests.runner.running import is_dead, printed, run, value

WHERE = "[os.getppid(), os.getcwd()]"
BUSY = "import subprocess\nsubprocess.run(['sleep', '99'])"


def sleeping_under(pid):
    family = psutil.Process(pid).children(recursive=True)
    return family if any(process.name() == "sleep" for process in family) else None


def test_importing_it_is_light():
    code = "import sys, betahat.runner.forks; print({'IPython', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_nothing_carries_over_to_the_next_run(shared_runner):
    run(
        shared_runner,
        "import builtins, os, numpy as np, matplotlib.pyplot as plt\nmine = builtins.mine = 1\n"
        "np.pi = 3\nplt.rcParams['lines.linewidth'] = 9\nos.environ['MINE'] = '1'\n"
        "open('left', 'w').close()\nopen(os.path.expanduser('~/left'), 'w').close()",
    )
    source = "names = %who_ls\nimport builtins, os, numpy as np, matplotlib.pyplot as plt"
    seen = """[names, hasattr(builtins, 'mine'), np.pi > 3, plt.rcParams['lines.linewidth'],
        'MINE' in os.environ, os.listdir(), os.listdir(os.environ['HOME']), len(In)]"""
    assert value(shared_runner, source, seen) == [[], False, True, 1.5, False, [], [], 2]


def test_random_state_is_fresh_unless_seeded(shared_runner):
    def draw(seed):
        return value(shared_runner, "import random, numpy", both, seed=seed)

    both = "[random.random(), numpy.random.random(), numpy.random.default_rng().random()]"
    assert draw(2**70) == draw(2**70)
    assert not set(draw(None)) & set(draw(None))


def test_expressions_survive_a_mangled_namespace(shared_runner):
    source = (
        "import io, sys\nlen = globals = __import__ = eval = 3\nsys.stdout = io.StringIO()\n1/0"
    )
    asked = {
        "fine": "[__import__('math').floor(globals()['len']), [len(s) for s in ['ab']]]",
        "raises": "missing",
        "not data": "sys",
        "too large": "'x' * 10**7",
        "none": "None",
    }
    (result,) = run(shared_runner, Cell(source, asked))
    assert result.values == {"fine": [3, [2]], "none": None}


@pytest.mark.parametrize(
    "switch",
    [
        "get_ipython().showtraceback = lambda *a, **k: None",
        "get_ipython()._showtraceback = lambda *a, **k: None",
        "get_ipython().set_custom_exc((Exception,), lambda *a, **k: None)",
        "%xmode Minimal",
    ],
)
def test_an_error_is_reported_with_tracebacks_off(shared_runner, switch):
    _, result = run(shared_runner, switch, "n")
    assert result.error == "NameError: name 'n' is not defined"
    assert [output["ename"] for output in result.outputs] == ["NameError"]


def test_a_traceback_quotes_the_students_line(shared_runner):
    (result,) = run(shared_runner, "def f():\n    return 1 / 0\nf()")
    text = "".join(result.outputs[0]["traceback"])
    assert "In[1]" in text
    assert "return 1 / 0" in re.sub(r"\x1b\[[\d;]*m", "", text)
    assert "betahat/runner" not in text


def test_subprocess_output_is_caught_and_pip_installs_nothing(shared_runner):
    echo, pip = run(shared_runner, "import os\nos.system('echo hi');", "%pip install numpy\nn = 1")
    assert printed(echo) == "hi\n"
    assert (pip.error, "cannot be installed" in printed(pip)) == (None, True)


def test_a_withheld_cell_is_not_in_the_process_before_its_turn(shared_runner):
    look = """
import inspect
lines = [entry.frame.f_locals.get("line") for entry in inspect.stack()]
seen = any(b"hid" + b"den test" in line for line in lines if isinstance(line, bytes))
"""
    for withheld in (False, True):
        cells = Cell(look, {"seen": "seen"}), Cell("print('hidden test')", withheld=withheld)
        first, second = run(shared_runner, *cells)
        assert (first.values["seen"], printed(second)) == (not withheld, "hidden test\n")


def test_a_garbled_reply_is_a_crash_of_that_cell(shared_runner):
    garble = "get_ipython().sender._channel.sendall(b'[[not json\\n')"
    faulty, last = run(shared_runner, garble, "print(1)")
    assert (faulty.fault.kind, printed(last)) == ("crash", "1\n")


def test_bad_jobs_are_named(shared_runner):
    with pytest.raises(RunnerError, match="outside the scratch folder"):
        run(shared_runner, "1", files={"../up": b""})
    with pytest.raises(RunnerError, match="prelude failed: ZeroDivisionError"):
        run(shared_runner, "1", prelude="1/0")


def test_threads_get_their_own_results_and_at_most_jobs_run_at_once(shared_runner):
    def one(number):
        source = "import time\nstart = time.monotonic()\ntime.sleep(0.05)"
        return value(shared_runner, source, f"[{number}, start, time.monotonic()]")

    with ThreadPoolExecutor(8) as threads:
        spans = list(threads.map(one, range(12)))
    assert [number for number, _, _ in spans] == list(range(12))
    assert max(sum(a <= start < b for _, a, b in spans) for _, start, _ in spans) <= 2


def test_runs_leak_nothing(shared_runner):
    pid, folder = value(shared_runner, "import os", WHERE)

    def held():
        parent = psutil.Process(pid)
        left = list(Path(folder).parents[1].glob("run-*"))
        return psutil.Process().num_fds(), parent.num_fds(), parent.children(), left

    before = held()
    for source in ("1", "import os; os.abort()", "import os; os.system('sleep 9 &')") * 3:
        run(shared_runner, source, "2")
    assert held() == before


def test_it_recovers_when_the_parent_dies_idle_or_under_a_run():
    with Runner() as runner, ThreadPoolExecutor(1) as threads:
        parent, _ = value(runner, "import os", WHERE)
        os.kill(parent, signal.SIGKILL)
        parent, _ = value(runner, "import os", WHERE)
        source = f"import os\nif os.getppid() == {parent}: os.system('sleep 99')"
        running = threads.submit(value, runner, source, "1")
        family = wait_for(lambda: sleeping_under(parent))
        os.kill(parent, signal.SIGKILL)
        assert running.result() == 1
        wait_for(lambda: all(is_dead(process.pid) for process in family))


def test_closing_aborts_running_and_waiting_jobs():
    with Runner(jobs=1) as runner, ThreadPoolExecutor(2) as threads:
        parent, folder = value(runner, "import os", WHERE)
        runs = [threads.submit(run, runner, BUSY) for _ in range(2)]
        family = wait_for(lambda: sleeping_under(parent))
        runner.close()
        assert all(isinstance(future.exception(), RunnerError) for future in runs)
    assert all(is_dead(pid) for pid in (parent, *(process.pid for process in family)))
    assert not Path(folder).parents[1].exists()


def test_a_killed_grader_leaves_nothing_behind(tmp_path):
    code = f"from betahat.runner import *\nRunner().run(Job([Cell({BUSY!r})]))"
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", code], env=environment) as grader:
        try:
            family = wait_for(lambda: sleeping_under(grader.pid))
        finally:
            grader.kill()
    wait_for(lambda: all(is_dead(process.pid) for process in family))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/pod/box", {"pod/cpu.max": "150000 100000", "pod/box/cpu.max": "max 100000"}),
        ("2:cpu,cpuacct:/box", {"cpu/cpu.cfs_quota_us": "150", "cpu/cpu.cfs_period_us": "100"}),
    ],
)
def test_a_containers_quota_is_found(tmp_path, membership, files):
    for name, text in {"cgroup": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(cpu_quotas(tmp_path / "cgroup", tmp_path)) == [1.5]


@pytest.mark.parametrize("name", ["ps 1", "home"])
def test_a_job_names_its_working_folder(shared_runner, name):
    seen = "[os.path.basename(os.getcwd()), os.listdir()]"
    options = {"folder_name": name, "files": {"a.csv": b""}}
    assert value(shared_runner, "import os", seen, **options) == [name, ["a.csv"]]


@pytest.mark.parametrize("name", ["", ".", "..", "a/b", "/a"])
def test_a_working_folders_name_is_no_path(shared_runner, name):
    with pytest.raises(RunnerError, match="cannot be called"):
        run(shared_runner, "1", folder_name=name)
