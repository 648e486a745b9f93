"""Who is asking, and in which roles. Each way of serving has its own kind of login."""

from dataclasses import dataclass
from enum import Flag, auto
from typing import Protocol

from tornado.web import RequestHandler


class Role(Flag):
    """A visitor holds some of these. A page names those of which any one is enough."""

    INSTRUCTOR = auto()
    MARKER = auto()
    STUDENT = auto()


ANY_ROLE = Role.INSTRUCTOR | Role.MARKER | Role.STUDENT


@dataclass(frozen=True)
class Visitor:
    name: str  # recorded with each mark and decision; on a Hub, the login name
    roles: Role

    def may(self, needed: Role) -> bool:
        """An instructor may also mark."""
        held = self.roles | Role.MARKER if Role.INSTRUCTOR in self.roles else self.roles
        return bool(held & needed)


class Login(Protocol):
    async def identify(self, handler: RequestHandler) -> Visitor | None:
        """Called for every request. Raises Refusal, or returns None once it has redirected."""
