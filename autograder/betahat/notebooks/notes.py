"""What was repaired, told in one sentence per kind of repair."""

from collections.abc import Iterable

MAX_LISTED = 5


def listing(names: Iterable[str]) -> str:
    """A short list for a sentence. Names may be a student's own, so they cannot leave the span."""
    quoted = [f"`{name[:120].replace('`', '')}`" for name in dict.fromkeys(names)]
    if len(quoted) > MAX_LISTED + 1:
        quoted[MAX_LISTED:] = [f"{len(quoted) - MAX_LISTED} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


class Notes:
    def __init__(self) -> None:
        self._names: dict[str, list[str]] = {}

    def add(self, sentence: str, name: str = "") -> None:
        """`{}` in the sentence stands for every name that it was added with."""
        self._names.setdefault(sentence, []).append(name)

    def sentences(self) -> list[str]:
        return [sentence.format(listing(names)) for sentence, names in self._names.items()]
