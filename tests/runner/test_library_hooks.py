"""One test for each private part of a library that the runner relies on.

If one fails on a new release, mend the runner before raising the bound in pyproject.toml.
"""

import inspect
import multiprocessing.heap
import multiprocessing.synchronize

import pytest
from IPython.core.interactiveshell import InteractiveShell

from tests.runner.running import Cell, run, value


@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        ("_tee", ["channel"]),
        ("_format_exception_for_storage", ["exception"]),
        ("_showtraceback", ["etype", "evalue", "stb"]),
        ("transform_ast", ["node"]),
        ("run_ast_nodes", ["nodelist", "cell_name", "interactivity", "compiler", "result"]),
        ("run_code", ["code_obj", "result", "async_"]),
    ],
)
def test_ipython_has_the_methods_that_we_replace(method, parameters):
    found = list(inspect.signature(getattr(InteractiveShell, method)).parameters)[1:]
    assert found[: len(parameters)] == parameters


def test_ipython_keeps_no_copy_of_printed_text_or_tracebacks(shared_runner):
    asked = {"kept": "[sum(map(len, kept.values())) for kept in (past.outputs, past.exceptions)]"}
    look = Cell("past = get_ipython().history_manager", asked)
    assert run(shared_runner, "print(1)", "1 / 0", look)[-1].values == {"kept": [0, 0]}


def test_only_a_cell_that_may_hold_a_magic_is_tokenized(shared_runner):
    source = (
        "manager = get_ipython().input_transformer_manager\n"
        "seen, usual = [], manager.do_one_token_transform\n"
        "manager.do_one_token_transform = lambda lines: seen.append(lines[0]) or usual(lines)"
    )
    look = Cell("pass", {"seen": "seen[:1]"})
    assert run(shared_runner, source, "a = 1", "%who", look)[-1].values == {"seen": ["%who\n"]}


def test_numpy_takes_unseeded_entropy_from_where_we_put_it(shared_runner):
    draw = "numpy.random.default_rng().random()"
    assert len({value(shared_runner, "import numpy", draw, seed=1) for _ in range(2)}) == 1


def test_multiprocessing_has_the_parts_that_we_replace():
    assert "_multiprocessing.SemLock(" in inspect.getsource(multiprocessing.synchronize.SemLock)
    assert multiprocessing.heap.Arena._dir_candidates == ["/dev/shm"]
    assert hasattr(multiprocessing.context._default_context, "_default_context")


def test_a_private_semaphore_is_shared_with_forks(shared_runner):
    source = (
        "import multiprocessing as m\nturn, number = m.Semaphore(0), m.Value('i', 0)\n"
        "def work():\n    number.value = 7\n    turn.release()\n"
        "before = turn.acquire(False)\nm.Process(target=work).start()"
    )
    assert value(shared_runner, source, "[before, turn.acquire(), number.value]") == [
        False,
        True,
        7,
    ]
