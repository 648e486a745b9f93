"""betahat.toml: the instructor's settings. Each has a default, so the file may be absent."""

import difflib
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

from betahat.errors import BetahatError
from betahat.files.writing import write_file

FILE_NAME = "betahat.toml"
FORMAT = 1
LONGEST_GRACE_MINUTES = 366 * 24 * 60
FeedbackTime = Literal["at_once", "after_due", "on_release"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class LimitSettings(_Section):
    """The runner's limits, where None means its default, and the size of a submission."""

    cell_seconds: PositiveFloat | None = None
    memory_mb: PositiveInt | None = None
    output_kb: PositiveInt | None = None
    disk_mb: PositiveInt | None = None
    files: PositiveInt | None = None
    processes: PositiveInt | None = None
    submission_mb: PositiveInt = 200
    submissions_per_minute: PositiveInt = 10  # from one student on a Hub, for one assignment


class Policy(_Section):
    """One assignment's rules. Its due time is in the store, since Formgrader edits that too."""

    grace_minutes: float = Field(default=0, ge=0, le=LONGEST_GRACE_MINUTES)
    penalty_per_day: float = Field(default=0, ge=0, le=100)  # per cent of the maximum score
    show_answers: bool = False
    void: list[str] = []
    opens: AwareDatetime | None = None
    attempts: PositiveInt | None = None
    counts: Literal["last", "best"] = "last"
    feedback: FeedbackTime | None = None
    feedback_released: bool = False

    def feedback_time(self, usual: FeedbackTime, *, exam: bool) -> FeedbackTime:
        return self.feedback or ("on_release" if exam else usual)


class Settings(_Section):
    format: Literal[1] = 1
    timezone: ZoneInfo = ZoneInfo("UTC")
    class_file: bool = False
    pass_environment: list[str] = []  # variables that a plain assignment's runs inherit
    limits: LimitSettings = LimitSettings()
    assignments: dict[str, Policy] = {}

    @field_validator("timezone", mode="wrap")
    @classmethod
    def _in_any_case(cls, value: Any, validate: Callable[[Any], ZoneInfo]) -> ZoneInfo:
        try:
            return validate(value)
        except ValidationError:
            return validate(zone_name(str(value)))

    def policy(self, assignment: str) -> Policy:
        return self.assignments.get(assignment, Policy())


def zone_name(typed: str) -> str:
    """A time zone's proper name, from one in any letter case."""
    names = {name.lower(): name for name in sorted(available_timezones())}
    wanted = typed.strip().lower().replace(" ", "_")
    if wanted in names:
        return names[wanted]
    by_city = {lower.rpartition("/")[2]: name for lower, name in names.items() if "/" in name}
    close = difflib.get_close_matches(wanted.rpartition("/")[2], by_city, n=1, cutoff=0.8)
    advice = f"Did you mean {by_city[close[0]]}?" if close else "Name one such as America/New_York."
    raise BetahatError(f"There is no time zone called {typed!r}. {advice}")


def read_settings(root: Path) -> Settings:
    return _validated(_text(root))


def change_settings(root: Path, changes: Mapping[str, Any], assignment: str | None = None) -> None:
    """Set values, or with None remove them, keeping the instructor's comments and layout."""
    import tomlkit

    document = tomlkit.parse(_text(root) or f"format = {FORMAT}\n")
    table: Any = document
    if assignment:
        everything = document.setdefault("assignments", tomlkit.table(is_super_table=True))
        table = everything.setdefault(assignment, tomlkit.table())
    for name, value in changes.items():
        if value is None:
            table.pop(name, None)
        else:
            table[name] = value
    text = tomlkit.dumps(document)
    _validated(text)
    write_file(root / FILE_NAME, text.encode(), durable=True)


def _text(root: Path) -> str:
    path = root / FILE_NAME
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else ""


def _validated(text: str) -> Settings:
    try:
        values = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BetahatError(f"{FILE_NAME} is not valid TOML: {error}") from error
    if isinstance(version := values.get("format"), int) and version > FORMAT:
        raise BetahatError(f"{FILE_NAME} was written by a newer betahat. Upgrade betahat.")
    try:
        return Settings.model_validate(values)
    except BetahatError as error:
        raise BetahatError(f"In {FILE_NAME}, timezone: {error}") from error
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc']))}: "
            + ("no such setting" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        ]
        raise BetahatError(f"In {FILE_NAME}, {'; '.join(problems)}.") from error
