"""The one place where we change nbgrader: `start` of six classes.

nbgrader's settings cannot do this. Its converter classes are fixed, a hook's exception is
swallowed, and a preprocessor is reached only after the practice data has been copied and the
notebook has parsed. Naming exchange classes would undo those that a Hub sets for all courses.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from nbgrader import converters
from nbgrader.converters import NbGraderException
from nbgrader.exchange import ExchangeError, default

from betahat.errors import BetahatError

_STEPS = (
    (converters.GenerateAssignment, "converters", "generate_assignment"),
    (converters.Autograde, "converters", "autograde"),
    (converters.GenerateFeedback, "converters", "generate_feedback"),
    (default.ExchangeReleaseAssignment, "folder_exchange", "release_assignment"),
    (default.ExchangeCollect, "folder_exchange", "collect"),
    (default.ExchangeReleaseFeedback, "folder_exchange", "release_feedback"),
)


@functools.cache  # Formgrader reads the configuration again for every request
def take_over() -> None:
    for stage, module, name in _STEPS:
        stage.start = _start(stage.start, module, name)


def _start(stock: Callable[[Any], None], module: str, name: str) -> Callable[[Any], None]:
    @functools.wraps(stock)
    def start(stage: Any) -> None:
        if "Betahat" not in stage.config:  # another course, in the same process
            return stock(stage)
        # Imported only now, so that `nbgrader list` or `export` is no slower for our line.
        from betahat.formgrader.request import requests

        step = getattr(importlib.import_module(f"{__package__}.{module}"), name)
        failures = []
        try:
            for request in requests(stage, stock):
                try:
                    step(request)
                except BetahatError as error:
                    failures.append(str(error))
        except BetahatError as error:
            failures.append(str(error))
        if failures:
            # Each app turns its own kind of error into exit status 1, and shows only the log.
            stage.log.error("%s", message := "\n".join(failures))
            raise (NbGraderException if module == "converters" else ExchangeError)(message)
        return None

    return start
