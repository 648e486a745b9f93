"""What the runner adds to an IPython shell, in a forked child and in a real kernel alike."""

import ast
import builtins
import keyword
import os
import random
import re
import secrets
import sys
import warnings
from bisect import bisect_right
from collections.abc import Callable
from json import JSONEncoder
from pathlib import Path
from typing import Any

import numpy.random
import wrapt
from IPython import get_ipython

from betahat.runner.steps import MAX_ERROR_CHARACTERS, MAX_VALUE_BYTES, RunProgress

BUILTINS = {
    name: value
    for name, value in vars(builtins).items()
    if callable(value) and not keyword.iskeyword(name)
}
WORD = re.compile(r"\w+")
INLINE = "module://matplotlib_inline.backend_inline"
SCREENLESS = "module://betahat.runner.inside.figures"
to_json = JSONEncoder().encode


def evaluate(expression: str, namespace: dict[str, Any]) -> str | None:
    """The value as JSON, unless too large. A builtin's name means the builtin, even if rebound."""
    used = {name: BUILTINS[name] for name in WORD.findall(expression) if name in BUILTINS}
    function = BUILTINS["eval"](f"lambda {', '.join(used)}: ({expression}\n)", namespace)
    text = to_json(function(**used))
    return text if len(text) <= MAX_VALUE_BYTES else None


def describe(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    name = type(error).__name__
    if name == "_IncompleteInputError":  # Python 3.13's private word for an unclosed bracket
        name = "SyntaxError"
    return (f"{name}: {text}" if text else name)[:MAX_ERROR_CHARACTERS]


def seed_generators(seed: int) -> None:
    random.seed(seed)
    numpy.random.seed(seed % 2**32)
    # Where an unseeded `default_rng()` gets its entropy. Forks must still differ from each other.
    repeatable, pid = random.Random(seed), os.getpid()
    vars(numpy.random.bit_generator)["randbits"] = lambda bits: (
        repeatable.getrandbits(bits) if os.getpid() == pid else secrets.randbits(bits)
    )


def make_unattended(shell: Any) -> None:
    """Have exit() stop its cell and not the shell, and have %pip install nothing."""
    shell.ask_exit = sys.exit
    warnings.filterwarnings("ignore", "To exit: use")
    for installer in ("pip", "conda", "mamba", "micromamba", "uv"):
        shell.register_magic_function(_install_nothing, "line", installer)


def _install_nothing(line: str) -> None:
    print("Packages cannot be installed during grading.")


def show_figures_inline(shell: Any, close_figures: bool) -> None:
    """Have figures appear in the outputs whichever Matplotlib backend the notebook asks for."""

    def usable(backend: Any) -> str:
        if close_figures or str(backend).lower() in ("inline", INLINE):
            return INLINE
        from betahat.runner.inside import figures

        figures.register_png_formatter()
        shell.events.register("post_execute", figures.show_open_figures)
        return SCREENLESS

    def redirect(module: Any, name: str, parameter: str) -> None:
        def call(function: Any, _: Any, args: Any, kwargs: Any) -> Any:
            return function(usable(args[0] if args else kwargs.get(parameter)))

        wrapt.wrap_function_wrapper(module, name, call)

    def enable_matplotlib(gui: str | None = None) -> Any:
        enabled = enable("inline")
        if gui not in (None, "auto", "inline"):
            sys.modules["matplotlib"].use(gui)
        return enabled

    enable, shell.enable_matplotlib = shell.enable_matplotlib, enable_matplotlib
    wrapt.register_post_import_hook(lambda m: redirect(m, "use", "backend"), "matplotlib")
    wrapt.register_post_import_hook(
        lambda m: redirect(m, "switch_backend", "newbackend"), "matplotlib.pyplot"
    )


class StatementCounter:
    """Counts a cell's top-level statements as they finish, and can stop after so many.

    Cells run by a magic, as in %%capture, are not counted.
    """

    def __init__(self, shell: Any, on_progress: Callable[[int], None]) -> None:
        self.finished = 0
        self._on_progress = on_progress
        self._most: int | None = None
        self._awaited = self._cut = False
        self._outermost: Any = None
        self._marks: list[int] = []
        self._transform, shell.transform_ast = shell.transform_ast, self._transform_ast
        self._run_nodes, shell.run_ast_nodes = shell.run_ast_nodes, self._run_ast_nodes
        self._run, shell.run_code = shell.run_code, self._run_code

    def begin(self, most: int | None) -> None:
        self.finished, self._most, self._awaited = 0, most, True

    def _transform_ast(self, module: ast.Module) -> ast.Module:
        if not self._awaited:
            return self._transform(module)
        self._cut = self._most is not None and self._most < len(module.body)
        module.body = module.body[: self._most]
        ends = [(node.end_lineno or 0, node.end_col_offset or 0) for node in module.body]
        module = self._transform(module)
        # What the count becomes after each node. It is of the student's own statements, whatever
        # a transformer adds, so that it holds for a run with other transformers.
        if len(module.body) == len(ends):
            self._marks = list(range(1, len(ends) + 1))
        else:
            starts = [(node.lineno, node.col_offset) for node in module.body[1:]]
            self._marks = [*(bisect_right(ends, start) for start in starts), len(ends)]
        self._marks.reverse()
        return module

    async def _run_ast_nodes(self, nodes: list[ast.stmt], name: str, **options: Any) -> Any:
        if self._awaited:
            self._awaited, self._outermost = False, options["result"]
            if self._cut:
                options["interactivity"] = "none"
        return await self._run_nodes(nodes, name, **options)

    async def _run_code(self, code: Any, result: Any = None, **options: Any) -> Any:
        failed = await self._run(code, result, **options)
        if not failed and result is self._outermost and self._marks:
            finished = max(self.finished, self._marks.pop())
            self._on_progress(finished)
            self.finished = finished
        return failed


class KernelHooks:
    """What the grader calls in a real kernel, between its cells."""

    def __init__(self, record: str) -> None:
        self._shell = get_ipython()
        self._file = Path(record).open("r+b")  # noqa: SIM115 (lives as long as the kernel)
        progress = RunProgress(self._file.fileno())
        self._index = 0
        self._counter = StatementCounter(self._shell, lambda n: progress.write(self._index, n))
        make_unattended(self._shell)

    def begin(self, index: int, statements: int | None) -> None:
        self._index = index
        self._counter.begin(statements)

    def evaluate(self, expression: str) -> str | None:
        return evaluate(expression, self._shell.user_ns)


def install(record: str, seed: int, close_figures: bool) -> str:
    """Set up a real kernel for a job."""
    vars(builtins)["_betahat"] = KernelHooks(record)  # where %reset does not reach
    seed_generators(seed)
    show_figures_inline(get_ipython(), close_figures)
    return "installed"
