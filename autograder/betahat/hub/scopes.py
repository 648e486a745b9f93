"""The names of the scopes that a Hub grants for this service."""

import re


def teaching_scope(service: str) -> str:
    return _custom_scope(service, "teach")


def marking_scope(service: str) -> str:
    return _custom_scope(service, "mark")


def _custom_scope(service: str, action: str) -> str:
    """JupyterHub allows only lower case, digits, `-` and `_` here, but more in a service's name."""
    return f"custom:{re.sub(r'[^a-z0-9_-]', '_', service.lower())}:{action}"
