"""Decide whose each file in a download is."""

import re
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from betahat.errors import BetahatError
from betahat.lms import members as limits
from betahat.lms.download_names import Label, read_label
from betahat.lms.matching import Match, Matcher
from betahat.lms.members import Member, open_zip, within_limits, zip_members
from betahat.lms.people import Person


@dataclass(frozen=True)
class Owned:
    member: Member  # its parts are now the path within the student's own work
    label: Label | None = None  # None in a plain folder


@dataclass
class Owners:
    """Sorts a download's files into `files`, by student, and `unmatched`, with reasons."""

    matcher: Matcher
    stack: ExitStack  # keeps open the zips that hold several students' work
    files: dict[str, list[Owned]] = field(default_factory=lambda: defaultdict(list))
    unmatched: list[tuple[str, str]] = field(default_factory=list)
    _labelled: dict[str, list[Owned]] = field(default_factory=lambda: defaultdict(list))
    _bytes_opened: int = 0

    def sort(self, members: list[Member]) -> None:
        self._sort_level(members, nesting=0)
        clues = {}
        for account, owned in self._labelled.items():
            readings = owned[0].label.readings if owned[0].label else ()
            known = [person for person in readings if self.matcher.find(person).person]
            clues[account] = (known or readings)[0 if known else -1]
        for account, match in self.matcher.find_each(clues).items():
            if match.person:
                self.files[match.person.id] += self._labelled[account]
            else:
                self._leave([owned.member for owned in self._labelled[account]], match.reason)

    def _sort_level(self, members: list[Member], nesting: int) -> None:
        groups = _by_first_part(members)
        for (name, is_folder), group in groups.items():
            label = read_label(name, is_folder)
            if label and label.not_work:
                self._leave(group, label.not_work)
            elif label:
                # What follows an LMS's prefix is the student's to choose, ".." included.
                own = (label.name,) if label.name.strip(".") else ()
                self._labelled[label.account] += [
                    Owned(replace(m, parts=(*own, *m.parts[1:]) or ("file",)), label) for m in group
                ]
            elif (match := self._by_plain_name(name, is_folder)).person:
                self.files[match.person.id] += [Owned(_inside(m)) for m in group]
            elif match.candidates:
                self._leave(group, match.reason)
            elif is_folder:
                self._sort_container(group, [_inside(m) for m in group], len(groups), nesting)
            else:
                for member in group:
                    self._sort_file(member, len(groups), nesting)

    def _sort_file(self, member: Member, siblings: int, nesting: int) -> None:
        try:
            contents = self._open(member, nesting) if member.is_zip and not member.refusal else []
        except BetahatError as error:
            self._leave([member], str(error))
        else:
            self._sort_container([member], contents, siblings, nesting + 1)

    def _sort_container(
        self, outside: list[Member], inside: list[Member], siblings: int, nesting: int
    ) -> None:
        """Look into a wrapper or a section's folder, but not into a stranger's work."""
        if inside and (siblings == 1 or self._holds_a_class(inside)):
            self._sort_level(inside, nesting)
        else:
            self._leave(outside, "its name matches nobody on the roster")

    def _holds_a_class(self, members: list[Member]) -> bool:
        groups = _by_first_part(members)
        owners = {self._by_plain_name(*key).person for key in groups} - {None}
        if len(owners) > 1 or any(read_label(*key) for key in groups):
            return True
        is_wrapper = len(groups) == 1 and len(members[0].parts) > 1
        return is_wrapper and self._holds_a_class([_inside(m) for m in members])

    def _open(self, member: Member, nesting: int) -> list[Member]:
        if nesting >= limits.MAX_NESTING:
            raise BetahatError(f"is a zip nested more than {limits.MAX_NESTING} deep")
        copy = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        member.copy_to(copy)
        archive = self.stack.enter_context(open_zip(copy))
        room = limits.MAX_ARCHIVE_BYTES - self._bytes_opened
        contents = zip_members(archive, f"{member.shown}/")
        listed = within_limits(contents, limits.MAX_ARCHIVE_FILES, room)
        self._bytes_opened += sum(inner.size for inner in listed)
        return listed

    def _by_plain_name(self, name: str, is_folder: bool) -> Match:
        stem = name if is_folder else name.rpartition(".")[0] or name
        stem = re.sub(r" ?\(\d+\)$", "", stem)  # a browser's second download
        whole = self.matcher.find(Person(id=stem, name=stem))
        if whole.person or whole.candidates:
            return whole
        found: dict[str, Match] = {}
        cuts = list(re.finditer(r" - |[_ -]", stem))
        for pieces in (
            [(stem[: cut.start()], cut[0]) for cut in reversed(cuts)],
            [(stem[cut.end() :], cut[0]) for cut in cuts],
        ):
            for piece, cut in pieces:  # the longest first: s1_b before s1
                match = self.matcher.find(Person(id=piece))
                if match.person and match.by_identifier and _is_telling(piece, cut):
                    found[match.person.id] = match
                    break
        if len(found) > 1:
            return Match(None, f"its name fits {' and '.join(found)}", candidates=tuple(found))
        return next(iter(found.values()), whole)

    def _leave(self, members: list[Member], reason: str) -> None:
        self.unmatched += [(member.shown, member.refusal or reason) for member in members]


def _is_telling(piece: str, cut: str) -> bool:
    """The 2 of "hw_2" and the Ann of "Ann Lee" are not ids, even if the roster has them."""
    if piece.isdigit():
        return len(piece) > 4
    return cut in ("_", " - ") or not piece.isalpha()


def _by_first_part(members: list[Member]) -> dict[tuple[str, bool], list[Member]]:
    groups = defaultdict(list)
    for member in members:
        groups[member.parts[0], len(member.parts) > 1].append(member)
    return groups


def _inside(member: Member) -> Member:
    return replace(member, parts=member.parts[1:] or member.parts)
