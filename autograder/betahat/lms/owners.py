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

_NOBODY = "its name matches nobody on the roster"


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
    _files_left: int = limits.MAX_ARCHIVE_FILES
    _bytes_left: int = limits.MAX_ARCHIVE_BYTES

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
        is_alone = len(groups) == 1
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
            elif is_folder and (is_alone or self._holds_a_class([_inside(m) for m in group])):
                self._sort_level([_inside(m) for m in group], nesting)
            elif not is_folder and group[0].is_zip:
                for member in group:
                    try:
                        self._sort_zip(member, is_alone, nesting + 1)
                    except BetahatError as error:
                        self._leave([member], str(error))
            else:
                self._leave(group, _NOBODY)

    def _sort_zip(self, member: Member, is_alone: bool, nesting: int) -> None:
        if nesting > limits.MAX_NESTING:
            raise BetahatError(f"is a zip nested more than {limits.MAX_NESTING} deep")
        with ExitStack() as opened:
            copy = opened.enter_context(tempfile.TemporaryFile())
            member.copy_to(copy)
            contents = zip_members(opened.enter_context(open_zip(copy)), f"{member.shown}/")
            listed = within_limits(contents, self._files_left, self._bytes_left)
            if not (listed and (is_alone or self._holds_a_class(listed))):
                raise BetahatError(_NOBODY)
            self.stack.enter_context(opened.pop_all())
        self._files_left -= len(listed)
        self._bytes_left -= sum(inner.size for inner in listed)
        self._sort_level(listed, nesting)

    def _holds_a_class(self, members: list[Member]) -> bool:
        """Tell a wrapper or a section's folder from the work of someone not on the roster."""
        groups = _by_first_part(members)
        owners = {self._by_plain_name(*key).person for key in groups} - {None}
        if len(owners) > 1 or any(read_label(*key) for key in groups):
            return True
        is_wrapper = len(groups) == 1 and len(members[0].parts) > 1
        return is_wrapper and self._holds_a_class([_inside(m) for m in members])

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
