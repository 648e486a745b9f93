"""An IPython shell that acts like a kernel's, without the work that only an editor needs.

Each use of a private part of IPython has a test in tests/runner/test_library_hooks.py.
"""

import asyncio
import builtins
import getpass
import io
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Coroutine
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NoReturn

import numpy
from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.error import StdinNotImplementedError
from IPython.core.formatters import DisplayFormatter
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from betahat.runner.inside.hooks import make_unattended
from betahat.runner.inside.output import OutputSender, Stream
from betahat.runner.steps import MAX_ERROR_CHARACTERS

# Without one of these a cell holds no magic, shell escape or help request.
MAY_BE_SPECIAL = re.compile(
    r"^(?![ \t]*#).*(!(?!=)|\?[ \t]*(#|$)|=[\s\\]*%)|^[ \t]*[%?,;/]", re.MULTILINE
)
PLAIN_TYPES = {bool, int, float, str, tuple, list, dict, numpy.float64, numpy.int64, numpy.ndarray}
MAX_CORES_SEEN = 4
FRAMES_AT_EACH_END = 12  # of a long traceback


class ResultHook(DisplayHook):
    """Sends the value of a cell's last expression to the grader."""

    shell: Any

    def quiet(self) -> bool:
        return ";" in self.shell.history_manager.input_hist_parsed[-1] and super().quiet()

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        event = {"data": format_dict, "metadata": md_dict, "execution_count": self.prompt_count}
        self.shell.sender.show({"type": "execute_result", **event})


class Publisher(DisplayPublisher):
    """Sends what `display` shows to the grader."""

    shell: Any

    def publish(self, data: Any, metadata: Any = None, *_: Any, **options: Any) -> None:
        kind = "update_display_data" if options.get("update") else "display_data"
        display_id = (options.get("transient") or {}).get("display_id")
        event = {"type": kind, "data": data, "metadata": metadata, "display_id": display_id}
        self.shell.sender.show(event)

    def clear_output(self, wait: bool = False) -> None:
        self.shell.sender.show({"type": "clear_output", "wait": bool(wait)})


class Formatter(DisplayFormatter):
    """Formats a value only if its output is kept."""

    parent: Any

    def format(self, obj: Any, include: Any = None, exclude: Any = None) -> Any:
        captured = not isinstance(self.parent.display_pub, Publisher)  # code can read it back
        if not (self.parent.sender.keep or captured):
            return {}, {}
        if type(obj) in PLAIN_TYPES and include is None and not self._has_rich_form(type(obj)):
            include = ["text/plain"]  # most results are numbers; spare them ten other formatters
        return super().format(obj, include, exclude)

    def _has_rich_form(self, kind: type) -> bool:
        return any(
            formatter.deferred_printers or formatter.type_printers.keys() & kind.__mro__
            for formatter in (*self.formatters.values(), self.mimebundle_formatter)
            if formatter.format_type != "text/plain"
        )


class Compiler(CachingCompiler):
    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        """Warnings quote this name, so keep it short."""
        return f"<cell-{number}-{hash(transformed_code) & 0xFFFF:04x}>"


class ZMQInteractiveShell(InteractiveShell):
    """pandas and others know a notebook from a terminal by this name and by `kernel`."""

    kernel = None
    sender: OutputSender
    _loop: asyncio.AbstractEventLoop | None = None

    def enter_folder(self, folder: Path) -> None:
        self.starting_dir = str(folder)
        self.user_ns["_dh"][:] = [folder]
        # Where a kernel has it: after the standard library, before installed packages.
        packages = (i for i, entry in enumerate(sys.path) if entry.endswith("-packages"))
        sys.path.insert(next(packages, 0), "")

    def init_display_formatter(self) -> None:
        self.display_formatter = Formatter(parent=self)
        self.configurables.append(self.display_formatter)

    def init_virtualenv(self) -> None:
        pass

    def enable_gui(self, gui: object = None) -> None:
        pass

    def system(self, cmd: str) -> None:
        """`!command`, without the terminal device that IPython would open for it."""
        if cmd.rstrip().endswith("&"):
            raise OSError("Background processes not supported.")
        with subprocess.Popen(
            [shutil.which("bash") or "sh", "-c", self.var_expand(cmd, depth=1)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            try:
                assert process.stdout
                text = io.TextIOWrapper(process.stdout, errors="replace", newline="")
                while line := text.readline(1 << 16):
                    print(line.replace("\n", "\r\n"), end="")  # as a terminal ends lines
            except BaseException:
                process.kill()
                raise
        self.user_ns["_exit_code"] = process.returncode

    def should_run_async(self, raw_cell: str, **options: Any) -> bool:
        # In a kernel a loop is always running. We start one only for cells that could notice.
        wanted = "await" in raw_cell or "async" in raw_cell
        return wanted and not (self._loop and self._loop.is_running())

    def run_in_loop(self, cell: Coroutine[Any, Any, Any]) -> Any:
        if self._loop is None:
            self._loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self._loop)
        task = self._loop.create_task(cell)
        try:
            return self._loop.run_until_complete(task)
        except KeyboardInterrupt:
            task.cancel()  # or the cell would wake up during a later one
            return self._loop.run_until_complete(task)

    def showtraceback(self, *arguments: Any, **options: Any) -> None:
        error = sys.exc_info()[1]
        # The grader words these itself, and out of memory a traceback may be too much to ask.
        if self.sender.keep and not isinstance(error, SystemExit | MemoryError | KeyboardInterrupt):
            super().showtraceback(*arguments, **options)

    def _showtraceback(self, etype: Any, evalue: Any, stb: list[str]) -> None:
        if len(stb) > 2 * FRAMES_AT_EACH_END:
            stb = [*stb[:FRAMES_AT_EACH_END], "  ...\n", *stb[-FRAMES_AT_EACH_END:]]
        if stb:
            error = {"ename": etype.__name__, "evalue": str(evalue)[: 10 * MAX_ERROR_CHARACTERS]}
            self.sender.show({"type": "error", **error, "traceback": stb})

    # These two keep copies of all outputs and tracebacks for the %notebook magic.
    def _tee(self, channel: str) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()

    def _format_exception_for_storage(self, *arguments: Any, **options: Any) -> dict[str, Any]:
        return {}


def make_shell(sender: OutputSender) -> ZMQInteractiveShell:
    config = Config()
    config.HistoryManager.enabled = False
    # The usual mode parses and colours each file in the stack: a fifth of a second for pandas.
    config.InteractiveShell.xmode = "Plain"
    ZMQInteractiveShell.sender = sender
    shell = ZMQInteractiveShell.instance(
        config=config,
        displayhook_class=ResultHook,
        display_pub_class=Publisher,
        compiler_class=Compiler,
    )
    shell.loop_runner = shell.run_in_loop
    shell.set_hook("show_in_pager", lambda *arguments, **options: None)
    make_unattended(shell)
    for name in ("autosave", "clear"):  # a kernel's own magics, which only concern the editor
        shell.register_magic_function(lambda line: None, "line", name)
    transformers = shell.input_transformer_manager
    tokenize = transformers.do_token_transforms
    transformers.do_token_transforms = lambda lines: (
        tokenize(lines) if MAY_BE_SPECIAL.search("".join(lines)) else lines
    )
    sys.stdout, sys.stderr = Stream(sender, "stdout"), Stream(sender, "stderr")
    builtins.input = getpass.getpass = _no_input
    # A pool with a worker per core would pass the process limit on a large server only.
    cores = min(os.cpu_count() or 1, MAX_CORES_SEEN)
    os.cpu_count = vars(os)["process_cpu_count"] = lambda: cores
    return shell


def _no_input(*arguments: object, **options: object) -> NoReturn:
    raise StdinNotImplementedError(
        "raw_input was called, but this frontend does not support input requests."
    )
