"""A request that the service turns down."""

from http import HTTPStatus

from betahat.errors import BetahatError


class Refusal(BetahatError):
    """Its message is fit for a student. Those of other errors may quote the solutions."""

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status
