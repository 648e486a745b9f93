"""Messages and progress go to stderr, and data to stdout. Students' text stays text on both."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console

LISTED = 20
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(message: str = "", style: str = "") -> None:
    _console(stderr=True).print(inert(message), style=style, soft_wrap=True)


def say_wrapped(text: str, style: str = "") -> None:
    """Indented, so that a student's lines cannot pass for ours."""
    from rich.padding import Padding
    from rich.text import Text

    indented = Padding(Text(inert(text.strip()), style), (0, 0, 0, 4), expand=False)
    _console(stderr=True).print(indented)


def ask(prompt: str) -> str:
    """Raises EOFError when there is no more input."""
    return _console(stderr=True).input(prompt, markup=False).strip()


def fail(message: str) -> None:
    say(f"Error: {message}", "red")


def say_list(heading: str, items: Sequence[str], style: str = "", most: int = LISTED) -> None:
    if items:
        say(heading, style)
        more = [f"... and {len(items) - most} more"] if len(items) > most else []
        say("\n".join(f"  {item}" for item in [*items[:most], *more]))


def say_by_reason(heading: str, reasons: Iterable[tuple[str, str]]) -> None:
    """Of (student, reason) pairs. Everyone is named, since each has to be followed up."""
    groups: dict[str, list[str]] = {}
    for student, reason in reasons:
        groups.setdefault(reason, []).append(student)
    lines = [f"{', '.join(students)}: {reason}" for reason, students in groups.items()]
    say_list(heading, lines, "yellow", most=len(lines))


def say_next(advice: str) -> None:
    say(f"Next: {advice}", "bold")


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*(inert(str(cell)) for cell in row))
    console = _console(stderr=False)
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def print_data(content: str | bytes) -> None:
    sys.stdout.buffer.write(content.encode() if isinstance(content, str) else content)
    sys.stdout.flush()


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    console = _console(stderr=True)
    if not console.is_terminal:
        yield lambda done, total: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as progress:
        task = progress.add_task(label, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


def short_path(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def inert(text: str) -> str:
    """An escape code in a file name or an error message must not drive the terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def _console(*, stderr: bool) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)
