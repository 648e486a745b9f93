"""What a form or a job achieved."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Done:
    """After a form, the browser goes on to `url`, or back to the form's page."""

    message: str = ""
    url: str = ""
    details: Sequence[str] = ()
    warning: bool = False
    data: dict[str, Any] = field(default_factory=dict)  # for a script that asked for JSON
    file: str = ""  # the name of one that is ready in the site's downloads
