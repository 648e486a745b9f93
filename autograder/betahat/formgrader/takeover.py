"""The one place where we change nbgrader: `start` of seven classes.

nbgrader's settings cannot do this. Its converter classes are fixed, a hook's exception is
swallowed, and a preprocessor is reached only after the practice data has been copied and the
notebook has parsed. Naming exchange classes would undo those that a Hub sets for all courses.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from nbgrader import converters
from nbgrader.apps import ExportApp
from nbgrader.exchange import default

from betahat.errors import BetahatError
from betahat.formgrader.log_text import for_log

_STEPS = (
    (converters.GenerateAssignment, "converters", "generate_assignment"),
    (converters.Autograde, "converters", "autograde"),
    (converters.GenerateFeedback, "converters", "generate_feedback"),
    (default.ExchangeReleaseAssignment, "folder_exchange", "release_assignment"),
    (default.ExchangeCollect, "folder_exchange", "collect"),
    (default.ExchangeReleaseFeedback, "folder_exchange", "release_feedback"),
    (ExportApp, "export", "export"),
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
        # Imported only now, so that nbgrader's other commands are no slower for us.
        step = getattr(importlib.import_module(f"{__package__}.{module}"), name)
        try:
            return step(stage, stock)
        except BetahatError as error:
            message = for_log(stage, str(error))
        # Each app turns its own kind of failure into exit status 1, and shows only the log.
        if isinstance(stage, converters.BaseConverter):
            stage.log.error(message)
            raise converters.NbGraderException(message)
        return stage.fail(message)

    return start
