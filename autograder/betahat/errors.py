"""The ways betahat fails on purpose. Each message names the cause and is shown as it is."""

from http import HTTPStatus


class BetahatError(Exception):
    """Something the person at the keyboard can put right."""


class AuthorError(BetahatError):
    """A fault in an assignment's source notebook or solutions module."""


class Ungradable(BetahatError):
    """One submission cannot be graded. It needs attention; the rest of the class goes on."""


class Refusal(BetahatError):
    """A web request is turned down. Only these messages are fit for a student to read."""

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status
