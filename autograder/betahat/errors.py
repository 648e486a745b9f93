"""The ways betahat fails on purpose. Each message names the cause and is shown as it is."""


class BetahatError(Exception):
    """Something the person at the keyboard can put right."""


class AuthorError(BetahatError):
    """A fault in an assignment's source notebook or solutions module."""


class Ungradable(BetahatError):
    """One submission cannot be graded. It needs attention; the rest of the class goes on."""
