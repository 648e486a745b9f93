"""Gives a real kernel the little that a forked child has built in."""

import builtins
from pathlib import Path

from IPython import get_ipython

from betahat.runner.inside.namespace import evaluate, make_unattended, seed_generators
from betahat.runner.inside.statements import StatementCounter
from betahat.runner.steps import RunProgress


class Assistant:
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


def install(record: str, seed: int) -> str:
    vars(builtins)["_betahat"] = Assistant(record)  # where %reset does not reach
    seed_generators(seed)
    return "installed"
