"""The steps of a term, one module each. The commands, Formgrader and the Hub all call them."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # how a long step reports: done, total


def silent(done: int, total: int) -> None:
    pass
