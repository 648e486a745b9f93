"""A simulated student at a notebook, who sends a real kernel what JupyterLab would."""

import contextlib
import copy
import functools
import itertools
import json
import os

import nbformat
from jupyter_client.manager import start_new_kernel

from betahat.notebooks.parse import grade_id
from tests.selfcheck.handouts import WITHOUT_BETAHAT, answered, model_notebook, text_of, verdicts

# As good as a restart for the self-check, and much quicker.
_RESTART = """\
shell = get_ipython()
for event in ("pre_run_cell", "post_run_cell"):
    for callback in list(shell.events.callbacks[event]):
        if callback.__module__.startswith("betahat"):
            shell.events.unregister(event, callback)
import os, sys
sys.modules.pop("worksheet", None)
sys.path_importer_cache.clear()
os.chdir({folder!r})
shell.run_line_magic("reset", "-f")
"""


@contextlib.contextmanager
def running_kernel():
    manager, client = start_new_kernel()
    try:
        execute(client, WITHOUT_BETAHAT)
        yield client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def execute(client, source, metadata=None):
    """The cell's outputs."""
    content = {"code": source, "silent": False, "allow_stdin": False, "stop_on_error": False}
    request = client.session.msg("execute_request", content, metadata=metadata or {})
    client.shell_channel.send(request)
    outputs = []
    while True:
        message = client.get_iopub_msg(timeout=300)
        if message["parent_header"].get("msg_id") == request["header"]["msg_id"]:
            if message["content"].get("execution_state") == "idle":
                client.get_shell_msg(timeout=300)
                return outputs
            if message["msg_type"] in ("stream", "display_data", "error"):
                outputs.append(message["content"])


@functools.cache
def blank_notebook(name):
    notebook = answered(model_notebook(name), blank=True)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "markdown" and cell["metadata"]["nbgrader"]["solution"]:
            cell["source"] = "YOUR ANSWER HERE"
    return notebook


class Sitting:
    """With `colab`, the kernel is told no cell ids and has no saved file to read."""

    def __init__(self, client, folder, name, notebook, *, colab=False):
        self.notebook = copy.deepcopy(notebook)
        self.log = []
        self._client, self._path, self._colab = client, folder / f"{name}.ipynb", colab
        self._deleted, self._count = [], itertools.count(1)
        self._path.unlink(missing_ok=True)
        self.save()
        execute(client, _RESTART.format(folder=str(folder)))

    def cell(self, name):
        return next(c for c in self.notebook["cells"] if name in (c["id"], grade_id(c)))

    def edit(self, name, source):
        self.log.append(("edit", name, source))
        self.cell(name)["source"] = source

    def run(self, *names):
        for cell in map(self.cell, names):
            self.log.append(("run", cell["id"]))
            outputs = self._send(cell["source"], cell["id"])
        return outputs

    def run_all(self, until=None):
        for cell in self.notebook["cells"]:
            if cell["cell_type"] == "code" and not cell["source"].startswith("check("):
                self.run(cell["id"])
            if until and cell is self.cell(until):
                break

    def answer(self, **answers):
        for name, code in answers.items():
            self.edit(name, f"# Answer: {name}\n{code}")
            self.run(name)

    def add(self, source, *, after):
        """Add a cell and run it."""
        name = f"added{next(self._count)}"
        self.log.append(("add", name, after, source))
        cell = dict(nbformat.v4.new_code_cell(source), id=name)
        cells = self.notebook["cells"]
        cells.insert(cells.index(self.cell(after)) + 1, cell)
        self.run(name)
        return name

    def delete(self, name):
        self.log.append(("delete", name))
        self.notebook["cells"].remove(self.cell(name))
        self._deleted.append(name)

    def save(self):
        if not self._colab:
            self.log.append(("save",))
            self._path.write_text(json.dumps(self.notebook))
            os.utime(self._path, (0, next(self._count)))  # two saves may fall in one clock tick

    def check(self, *names):
        """The verdicts, and all the text."""
        self.outputs = self._send(f"check({', '.join(map(json.dumps, names))})", "check_all")
        assert not any("traceback" in output for output in self.outputs), self.outputs
        return verdicts(self.outputs), text_of(self.outputs)

    def _send(self, source, cell_id):
        if not source.strip():
            return []
        metadata = {} if self._colab else {"cellId": cell_id, "deletedCells": self._deleted}
        self._deleted = []
        return execute(self._client, source, metadata)
