"""Set aside lines that only get in the way here: placeholders, and paths on another computer."""

import ast
import re

from betahat.notebooks.code import Statement, comment_out, is_comment, is_placeholder
from betahat.notebooks.notes import Notes
from betahat.notebooks.reference import Reference
from betahat.repair.pieces import Piece

DATA_FILE = "data.csv"
_SUSPECT = re.compile(r"(?i:\.csv)|chdir|%cd|colab|drive\.mount|files\.upload")
_PATH = re.compile(
    r"""(?P<prefix>\b[rR])?(?P<quote>["'])(?P<path>[^"'\n]{0,300}\.(?i:csv))(?P=quote)"""
)
_RENAMED_DATA = re.compile(r"data(?: ?\(\d+\)|[ _-]copy|-\d+)?\.csv", re.IGNORECASE)
_ABSOLUTE = re.compile(r"[/~\\]|[A-Za-z]:")
_READS = re.compile(r"read_csv|read_table|loadtxt|genfromtxt")
_OTHER_COMPUTER = re.compile(
    r"os\.chdir\(|%cd|fromgoogle\.colab|importgoogle\.colab|drive\.mount\(|(?:\w+=)?files\.upload\("
)
_RAISE = re.compile(
    r"^([ \t]+)raise NotImplementedError(?:\(\))?[ \t]*\n(?=\s*^\1\S)", re.MULTILINE
)
_PLACEHOLDER = "A placeholder left beside an answer was not run."


def use_issued_data(pieces: list[Piece], reference: Reference, notes: Notes) -> None:
    """Point code that reloads the data at the file that lies beside the notebook."""
    for piece in pieces:
        if piece.kind != "code" or piece.is_fixed or not _SUSPECT.search(piece.source):
            continue
        typed = piece.source
        piece.source = "\n".join(_with_our_path(line, reference) for line in typed.split("\n"))
        piece.source = _without_built_paths(piece)
        aside = [s for s in piece.code.statements if _OTHER_COMPUTER.match(s.key)]
        piece.source = comment_out(piece.source, aside)
        if piece.source != typed:
            notes.add("Paths on another computer were ignored, and the issued data was used.")


def _with_our_path(line: str, reference: Reference) -> str:
    """Replace paths in the text, since a Windows path in plain quotes can be a syntax error."""

    def replace(match: re.Match[str]) -> str:
        path = match["path"]
        name = re.split(r"[/\\]", path)[-1]
        if name not in reference.data_files:
            if not (_RENAMED_DATA.fullmatch(name) or (reads and _ABSOLUTE.match(path))):
                return match[0]
            name = DATA_FILE
        return match[0] if path.removeprefix("./") == name else f'"{name}"'

    reads = _READS.search(line)
    return line if is_comment(line) or "to_csv" in line else _PATH.sub(replace, line)


def _without_built_paths(piece: Piece) -> str:
    """Replace computed paths, as in `read_csv(Path.home() / "Downloads" / "data.csv")`."""
    lines = [line.encode() for line in piece.source.split("\n")]  # columns count bytes
    paths = {
        node.args[0].lineno - 1: node.args[0]
        for statement in piece.code.body
        for node in ast.walk(statement)
        if isinstance(node, ast.Call) and node.args and getattr(node.func, "attr", "") == "read_csv"
    }
    ours = f'"{DATA_FILE}"'.encode()
    for number, path in paths.items():
        line, start, stop = lines[number], path.col_offset, path.end_col_offset
        built = not isinstance(path, ast.Constant) and path.lineno == path.end_lineno
        if built and ours in line[start:stop].replace(b"'", b'"') and line[:start].endswith(b"("):
            lines[number] = line[:start] + ours + line[stop:]
    return b"\n".join(lines).decode(errors="replace")


def drop_placeholders(pieces: list[Piece], reference: Reference, notes: Notes) -> None:
    """Comment out placeholders that would undo or stop an answer. `pieces` are in run order."""
    assigned: set[str] = set()
    for piece in pieces:
        if piece.kind != "code" or piece.is_fixed:
            continue
        source = piece.source
        if "NotImplementedError" in source:
            piece.source = _RAISE.sub(r"\1# (not run) raise NotImplementedError()\n", source)
        if any(map(is_placeholder, piece.code.body)):
            piece.source = comment_out(piece.source, _harmful(piece, assigned, reference))
        if piece.source != source and (piece.holds or assigned):
            notes.add(_PLACEHOLDER)
        assigned |= piece.code.names.binds


def _harmful(piece: Piece, assigned: set[str], reference: Reference) -> list[Statement]:
    statements = piece.code.statements
    is_work = [not all(map(is_placeholder, statement.nodes)) for statement in statements]
    last_set = {
        name: at for at, s in enumerate(statements) if is_work[at] for name in s.names.binds
    }
    harmful, has_work = [], any(is_work)
    for at, statement in enumerate(statements):
        # `best = None` ahead of the loop that sets it is meant.
        undoes = any(
            last_set[name] < at if name in last_set else name in assigned
            for name in statement.names.binds & reference.variables
        )
        stops = isinstance(statement.nodes[0], ast.Raise) and has_work
        if not is_work[at] and (undoes or stops):
            harmful.append(statement)
    return harmful
