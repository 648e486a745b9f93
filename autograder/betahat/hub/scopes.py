"""The names of the scopes that a Hub grants for this service."""

import re


def teaching_scope(service: str) -> str:
    """JupyterHub allows only lower case, digits, `-` and `_` here, but more in a service's name."""
    return f"custom:{re.sub(r'[^a-z0-9_-]', '_', service.lower())}:teach"
