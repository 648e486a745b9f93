"""Shows whether a value comes from a library, by giving the library other data."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import wrapt


class Libraries:
    """Watches the listed fits, and any function of a package that by hand does not allow."""

    def __init__(self, rows: int, fits: Mapping[str, str], allowed: Sequence[str] | None) -> None:
        """`fits` maps "module:function" to the name of the argument that holds the response."""
        self.calls = 0
        self.shifting = False
        self._rows = rows
        self._allowed = allowed
        for target, response in fits.items():
            module_name, attribute = target.split(":")
            wrapper = partial(self._call, response)
            wrap = partial(wrapt.wrap_function_wrapper, name=attribute, wrapper=wrapper)
            wrapt.register_post_import_hook(wrap, module_name)

    def callee(self, function: Any) -> Any:
        """The function that a student's code is about to call, or one that stands in for it."""
        if self._allowed is None or type(function) is not type(_shifted):
            return function
        package = (function.__module__ or "__main__").partition(".")[0]
        if package in ("__main__", *self._allowed) or Path(f"{package}.py").exists():
            return function
        self.calls += 1
        if not self.shifting:
            return function
        return lambda *args, **kwargs: self._call(None, function, None, args, kwargs)

    def _call(
        self, response: str | None, function: Callable[..., Any], _: Any, args: Any, kwargs: Any
    ) -> Any:
        call = inspect.signature(function).bind(*args, **kwargs)
        for name in [response] if response else call.arguments:
            values = call.arguments.get(name)
            # Any other length is not the student's data: a worked example, or a 2 by 2 system.
            if values is not None and np.shape(values)[:1] == (self._rows,):
                self.calls += 1
                if self.shifting:
                    call.arguments[name] = _shifted(values)
                break
        return function(*call.args, **call.kwargs)


def _shifted(values: Any) -> Any:
    array = np.asarray(values, dtype=float)
    wiggle = np.cos(np.arange(array.size) ** 2).reshape(array.shape)
    other = 1.3 * array + array.std() * wiggle
    return other.tolist() if isinstance(values, list | tuple) else values * 0.0 + other
