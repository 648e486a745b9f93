"""Our messages as gradebook comments, which nbgrader renders as Markdown with HTML and MathJax."""

import re
from functools import lru_cache

_ACTIVE_WORD = re.compile(r"[<>\[\]$\\*_&~|#]|://")


@lru_cache(maxsize=1024)
def inert_comment(message: str) -> str:
    """Put every word that could act into a code span, which neither Markdown nor MathJax enters.

    Backslashes would not stop MathJax, and Formgrader shows the comment unrendered.
    """
    pieces = " ".join(message.split()).split("`")
    if len(pieces) % 2 == 0:  # the last backtick closes nothing
        pieces[-2:] = ["'".join(pieces[-2:])]
    comment = ""
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            words = piece.split(" ")
            piece = " ".join(f"`{word}`" if _ACTIVE_WORD.search(word) else word for word in words)
        elif piece.strip():
            piece = f"`{piece}`"
        # Two backticks in a row would open a longer span and put the rest out of step.
        comment += " " + piece if comment.endswith("`") and piece.startswith("`") else piece
    return comment.strip()
