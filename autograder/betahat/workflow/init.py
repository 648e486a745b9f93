"""`init`: a new course, or betahat's files added to an nbgrader course. Nothing is overwritten."""

import re
import secrets
from pathlib import Path

from betahat.course.course import KEY_FILE, PRIVATE_FOLDER, Course
from betahat.course.settings import FILE_NAME, change_settings, zone_name
from betahat.course.template import FOLDERS, template_root
from betahat.errors import BetahatError
from betahat.files.writing import write_file

SETTINGS = """\
# Settings for this course. `betahat set --help` changes them for you.
format = 1
timezone = "UTC"  # due times are typed and shown in this zone, such as "Europe/Paris"

[limits]
# cell_seconds = 30
# memory_mb = 2048
"""

NBGRADER_CONFIG = """\
c = get_config()  # noqa: F821

c.CourseDirectory.course_id = {course_id!r}
"""

USE_BETAHAT = """
# Generate, Autograde and feedback go through betahat, in Formgrader and on the command line.
from betahat.formgrader import use_betahat  # noqa: E402

use_betahat(c)
"""

GITIGNORE = """\
# Secrets and students' work. Back these up, but keep them out of version control.
.betahat/
gradebook.db
handouts/
submitted/
attempts/
autograded/
feedback/
reports/
# What you download from the LMS and upload to it: grades, class lists and submissions.
/*.csv
/*.tsv
/*.xls
/*.xlsx
/*.zip
/*.json
!/nbgrader_config.json
/gradebook.db.*
"""


def create_course(root: Path, timezone: str | None = None) -> None:
    if root.exists() and not root.is_dir():
        raise BetahatError(f"{root} is a file. A course needs a folder.")
    if timezone or not (root / FILE_NAME).exists():
        timezone = zone_name(timezone) if timezone else _machine_zone()
    template = template_root()
    course_id = re.sub(r"[^\w.-]+", "_", root.resolve().name)
    files = {
        FILE_NAME: SETTINGS.encode(),
        "nbgrader_config.py": NBGRADER_CONFIG.format(course_id=course_id).encode(),
    }
    for path in (path for folder in FOLDERS for path in (template / folder).rglob("*")):
        name = path.relative_to(template)
        if path.is_file() and not {"__pycache__", ".ipynb_checkpoints"} & set(name.parts):
            files[name.as_posix()] = path.read_bytes()
    (root / PRIVATE_FOLDER).mkdir(mode=0o700, parents=True, exist_ok=True)
    for file_name, content in files.items():
        if not (root / file_name).exists():
            write_file(root / file_name, content)
    _ignore_private_files(root)
    _connect_nbgrader(root / "nbgrader_config.py")
    if not (root / KEY_FILE).exists():
        write_file(root / KEY_FILE, secrets.token_hex(32).encode(), durable=True)
        (root / KEY_FILE).chmod(0o600)
    if timezone:
        change_settings(root, {"timezone": timezone})
    _make_runnable(root)


def _ignore_private_files(root: Path) -> None:
    """Add to .gitignore those of our lines that it lacks."""
    path = root / ".gitignore"
    text = path.read_text(encoding="utf-8", errors="surrogateescape") if path.exists() else ""
    missing = [line for line in GITIGNORE.splitlines() if line not in text.splitlines()]
    if any(not line.startswith("#") for line in missing):
        lines = [*text.splitlines(), *missing, ""]
        write_file(path, "\n".join(lines).encode(errors="surrogateescape"))


def _machine_zone() -> str:
    try:
        from babel.localtime import get_localzone

        return zone_name(str(get_localzone()))
    except (BetahatError, LookupError, ValueError):  # one that has an offset but no name
        return "UTC"


def _connect_nbgrader(config: Path) -> None:
    """Without these lines, Formgrader would hand out practice data and give its own marks."""
    if b"use_betahat" in config.read_bytes():  # lines that were commented out stay so
        return
    try:
        with config.open("a", encoding="utf-8") as file:
            file.write(USE_BETAHAT)
    except OSError as error:
        raise BetahatError(
            f"{config} cannot be changed ({error.strerror}). Add these lines to it, and run "
            f"`betahat init` again:\n{USE_BETAHAT}"
        ) from error


def _make_runnable(root: Path) -> None:
    from betahat.authoring.model_answers import write_practice_files
    from betahat.course.lesson import Lesson

    with Course(root) as course:
        for name in course.own_data_assignments():
            if not (course.folder("source", name) / "data.csv").exists():
                write_practice_files(Lesson(course, name))
