"""Decides whose each file in a download is, from the name that the LMS or a person gave it."""

import re
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from copy import copy as shallow_copy
from dataclasses import dataclass, field, replace
from datetime import datetime

from betahat.errors import BetahatError
from betahat.files.reading import (
    MAX_NAME_BYTES,
    MAX_NESTING,
    MAX_PATH_BYTES,
    Allowance,
    Member,
    open_zip,
    zip_members,
)
from betahat.lms.matching import Matcher, RosterMatch
from betahat.lms.people import CANVAS, LOGIN, PARTICIPANT, Person

# nbgrader would take timestamp.txt for the time of submission, which is not the student's to say.
IGNORED = ("".join(f"[{letter}{letter.upper()}]" for letter in "timestamp.txt"),)
_NOBODY = "its name matches nobody on the roster"
_MOODLE = re.compile(r"(.*?)_(\d+)_assign(submission|feedback)_([a-z]+)(?:_(.*))?")
_BLACKBOARD = re.compile(r"(.+?)_attempt_(\d{4}(?:-\d\d){5})(?:_(.+)|\.txt)")
_BRIGHTSPACE = re.compile(
    r"(\d+)-\d+ - (.+?) ?- ([A-Za-z]{3})[a-z]*\.? (\d\d?), (\d{4}) (\d\d?)[:_]?(\d\d) ?([AP])M"
    r"(?: - (.+))?"
)
_CANVAS = re.compile(r"(.*?)([_-](?:LATE|late))?_(\d+)_(\d+)_(.+)")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


@dataclass(frozen=True)
class Label:
    """What the name of a file or folder in an LMS's download says."""

    lms: str
    account: str  # the same for all of one person's files, and for nobody else's
    readings: tuple[Person, ...]  # who it may be, the likeliest reading first
    name: str  # what the student called the file; empty for a folder that the LMS made
    local_time: datetime | None = None  # on the LMS's clock, whose zone the download omits
    attachment: int = 0  # Canvas numbers files in the order they were uploaded
    late: bool = False
    not_work: str = ""


def read_label(name: str, is_folder: bool) -> Label | None:
    name = name[:MAX_PATH_BYTES]  # a longer one is refused anyway, and would slow the patterns
    try:
        return _moodle(name) or _blackboard(name) or _brightspace(name) or _canvas(name, is_folder)
    except ValueError:  # digits that make no date
        return None


def _moodle(name: str) -> Label | None:
    if not (parts := _MOODLE.fullmatch(name)):
        return None
    who, number, area, plugin, rest = parts.groups()
    person = Person(id="", name=who, lms_ids={PARTICIPANT: number})
    is_work = (area, plugin) == ("submission", "file")
    not_work = "" if is_work else f"Moodle's {plugin} {area}, not an uploaded file"
    return Label("moodle", f"moodle {number}", (person,), rest or "", not_work=not_work)


def _blackboard(name: str) -> Label | None:
    if not (parts := _BLACKBOARD.fullmatch(name)):
        return None
    # Both the assignment's title and the username may contain underscores.
    words = parts[1].split("_")
    logins = ["_".join(words[start:]) for start in range(1, len(words))] or words
    return Label(
        "blackboard",
        f"blackboard {parts[1]}",
        tuple(Person(id="", lms_ids={LOGIN: login}) for login in logins),
        parts[3] or "blackboard_receipt.txt",  # it holds the student's comments
        datetime.strptime(parts[2], "%Y-%m-%d-%H-%M-%S"),
    )


def _brightspace(name: str) -> Label | None:
    if not (parts := _BRIGHTSPACE.fullmatch(name)):
        return None
    user, who, month, day, year, hour, minute, half, rest = parts.groups()
    hour24 = int(hour) % 12 + 12 * (half == "P")
    when = datetime(int(year), _MONTHS.index(month.lower()) + 1, int(day), hour24, int(minute))
    readings = [Person(id="", name=who)]
    login, _, full_name = who.partition(" ")
    if " " in full_name and (login.islower() or re.search(r"\d", login)):
        # Some sites put the username or the student number before the name.
        readings.append(Person(id=login, name=full_name))
    return Label("brightspace", f"brightspace {user}", tuple(readings), rest or "", when)


def _canvas(name: str, is_folder: bool) -> Label | None:
    if re.match(r"(LATE_)?anon_", name):
        return Label(
            "canvas", name, (), name, not_work="Canvas hides who sent it (anonymous grading)"
        )
    if is_folder or not (parts := _CANVAS.fullmatch(name)):
        return None
    who, late, user, attachment, rest = parts.groups()
    person = Person(id="", name=who, lms_ids={CANVAS: user})
    return Label(
        "canvas", f"canvas {user}", (person,), rest, attachment=int(attachment), late=bool(late)
    )


@dataclass(frozen=True)
class Owned:
    member: Member  # its parts are now the path within the student's own work
    label: Label | None = None  # None in a plain folder


@dataclass
class Owners:
    """Sorts a download's files into `files`, by student, and `unmatched`, with reasons."""

    matcher: Matcher
    stack: ExitStack  # keeps open the zips that hold several students' work
    allowance: Allowance  # for the whole download
    files: dict[str, list[Owned]] = field(default_factory=lambda: defaultdict(list))
    unmatched: list[tuple[str, str]] = field(default_factory=list)
    _labelled: dict[str, list[Owned]] = field(default_factory=lambda: defaultdict(list))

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
        if nesting > MAX_NESTING:
            raise BetahatError(f"is a zip nested more than {MAX_NESTING} deep")
        with ExitStack() as opened:
            copy = opened.enter_context(tempfile.TemporaryFile())
            copy.writelines(member.blocks())
            archive = opened.enter_context(open_zip(copy, self.allowance))
            # A stranger's zip is not read, so it must not use up the room of the class.
            room = shallow_copy(self.allowance)
            listed = zip_members(archive, room, IGNORED, f"{member.shown}/")
            if not (listed and (is_alone or self._holds_a_class(listed))):
                raise BetahatError(_NOBODY)
            self.stack.enter_context(opened.pop_all())
        self.allowance = room
        self._sort_level(listed, nesting)

    def _holds_a_class(self, members: list[Member]) -> bool:
        """Tell a wrapper or a section's folder from the work of someone not on the roster."""
        groups = _by_first_part(members)
        owners = {self._by_plain_name(*key).person for key in groups} - {None}
        if len(owners) > 1 or any(read_label(*key) for key in groups):
            return True
        is_wrapper = len(groups) == 1 and len(members[0].parts) > 1
        return is_wrapper and self._holds_a_class([_inside(m) for m in members])

    def _by_plain_name(self, name: str, is_folder: bool) -> RosterMatch:
        name = name[:MAX_NAME_BYTES]  # a longer one is refused anyway
        stem = name if is_folder else name.rpartition(".")[0] or name
        stem = re.sub(r" ?\(\d+\)$", "", stem)  # a browser's second download
        whole = self.matcher.find(Person(id=stem, name=stem))
        if whole.person or whole.candidates:
            return whole
        found: dict[str, RosterMatch] = {}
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
            return RosterMatch(
                None, f"its name fits {' and '.join(found)}", candidates=tuple(found)
            )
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
