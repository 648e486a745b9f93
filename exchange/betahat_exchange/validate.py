"""Lets Validate run a notebook that was last saved under a kernel which this server lacks.

A notebook from a laptop may name a kernel such as `conda-base-py`. By itself nbgrader then shows
a traceback.
"""

import contextlib
import json
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, find_kernel_specs
from jupyter_server.utils import url_path_join
from nbgrader.server_extensions.validate_assignment.handlers import ValidateAssignmentHandler


class ValidateHandler(ValidateAssignmentHandler):
    _lacks_kernel = False

    def validate_notebook(self, path: str) -> Any:
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):  # nbgrader says why
            kernel = json.loads(Path(self.root_dir, path).read_bytes())["metadata"]["kernelspec"]
            is_python = kernel.get("language", "python") == "python"
            self._lacks_kernel = is_python and kernel["name"] not in find_kernel_specs()
        return super().validate_notebook(path)

    def load_config(self) -> Any:
        config = super().load_config()
        if self._lacks_kernel:
            config.Execute.setdefault("kernel_name", NATIVE_KERNEL_NAME)
        return config


def _load_jupyter_server_extension(server: Any) -> None:
    """Extensions load in alphabetical order, and the first handler for an address wins."""
    address = url_path_join(server.base_url, "assignments/validate")
    server.web_app.settings.setdefault("root_dir", server.root_dir)
    server.web_app.add_handlers(".*$", [(address, ValidateHandler)])
