"""How a long step tells its caller how far it has got."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # done, total


def silent(done: int, total: int) -> None:
    pass
