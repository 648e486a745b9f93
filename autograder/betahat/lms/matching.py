"""Find the roster's student behind what an LMS says about them. It never guesses."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from betahat.lms.people import CANVAS, LOGIN, NUMBER, OTHER_ID, PARTICIPANT, Person

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class RosterMatch:
    person: Person | None
    reason: str = ""  # why there is no person
    by_identifier: bool = False  # and not only by name or by part of an e-mail address
    candidates: tuple[str, ...] = ()  # the ids of those it might have been


class Matcher:
    """Clues come as a Person with only the known fields filled in."""

    def __init__(self, people: Iterable[Person]) -> None:
        self._index: dict[tuple[str, str], set[Person]] = defaultdict(set)
        for person in people:
            for kind, value in _known_by(person):
                if value:
                    self._index[kind, _plain(value)].add(person)

    def find(self, clues: Person) -> RosterMatch:
        ids = clues.lms_ids
        if exact := self._having("id", clues.id):
            return _only(exact, clues, by_identifier=True)
        accounts = [clues.id, clues.email, ids.get(LOGIN, "")]
        hits = [
            self._having(CANVAS, ids.get(CANVAS, "")),
            # A Moodle group's folder has the group's number in the same place.
            {p for p in self._having(PARTICIPANT, ids.get(PARTICIPANT, "")) if _named_in(p, clues)},
            self._having(NUMBER, ids.get(NUMBER, "") or clues.id),
            *(self._having("account", account) for account in accounts),
        ]
        if telling := [people for people in hits if people]:
            agreed = set.intersection(*telling) or set.union(*telling)
            # A login or an address can pass to someone else, and numbers can coincide.
            kept = {person for person in agreed if not is_someone_else(person, clues)}
            return _only(kept, clues, by_identifier=True)

        named = self._having("name", "".join(name_words(clues.name)))
        # These are how rosters are often made, but each could be a coincidence.
        likely = self._having("id", ids.get(CANVAS, ""))
        likely |= self._having("unpadded", (ids.get(NUMBER, "") or clues.id).lstrip("0"))
        for account in accounts:
            likely |= self._having("mailbox", account)
            likely |= self._having("account", account.partition("@")[0])
        likely = {p for p in likely if p in named or not (p.name and clues.name)}
        return _only({p for p in likely or named if not _differ(p, clues)}, clues)

    def find_each(self, clues: Mapping[Key, Person]) -> dict[Key, RosterMatch]:
        """Match people who are known to be distinct, so that no two get the same student."""
        matches = {key: self.find(person) for key, person in clues.items()}
        claims = defaultdict(list)
        for key, match in matches.items():
            if match.person:
                claims[match.person.id].append(key)
        for id, keys in claims.items():
            certain = [key for key in keys if _plain(clues[key].id) == _plain(id)]
            certain = certain or [key for key in keys if matches[key].by_identifier] or keys
            for key in keys:
                if [key] != certain:
                    reason = f"{describe(clues[key])} is one of {len(keys)} who could be {id}"
                    matches[key] = RosterMatch(None, reason, candidates=(id,))
        return matches

    def _having(self, kind: str, value: str) -> set[Person]:
        return set(self._index.get((kind, _plain(value)), ()))


def describe(person: Person) -> str:
    known = [person.name, person.id, person.email, *person.lms_ids.values()]
    first, *others = [text for text in known if text] or ["someone unnamed"]
    return f"{first} ({others[0]})" if others else first


def same_name(one: str, other: str) -> bool:
    return "".join(name_words(one)) in _spellings(other) or "".join(
        name_words(other)
    ) in _spellings(one)


def is_someone_else(person: Person, clues: Person) -> bool:
    """A name or an identifier may change, but not both; nor Canvas's and the student number."""
    differing = _differ(person, clues)
    if {CANVAS, NUMBER} <= differing:
        return True
    shared = any(
        key in person.lms_ids and key in clues.lms_ids and key not in differing
        for key in (CANVAS, NUMBER)
    )
    renamed = bool(person.name and clues.name) and not same_name(person.name, clues.name)
    return renamed and bool(differing) and not shared


def _named_in(person: Person, clues: Person) -> bool:
    text = "".join(name_words(clues.name))
    return not (person.name and text) or any(name in text for name in _spellings(person.name))


def _differ(person: Person, clues: Person) -> set[str]:
    """The kinds of identifier that both have, with different values."""
    ours, theirs = ({**p.lms_ids, "email": p.email} for p in (person, clues))
    return {
        key
        for key in (CANVAS, NUMBER, LOGIN, "email")
        if ours.get(key)
        and theirs.get(key)
        and _plain(ours[key]).lstrip("0") != _plain(theirs[key]).lstrip("0")
    }


def _only(people: set[Person], clues: Person, by_identifier: bool = False) -> RosterMatch:
    if len(people) == 1:
        return RosterMatch(next(iter(people)), by_identifier=by_identifier)
    if not people:
        return RosterMatch(None, f"{describe(clues)} is not on the roster")
    ids = tuple(sorted(person.id for person in people))
    return RosterMatch(None, f"{describe(clues)} could be {' or '.join(ids)}", candidates=ids)


def _known_by(person: Person) -> list[tuple[str, str]]:
    ids = person.lms_ids
    accounts = [person.id, person.email, ids.get(LOGIN, ""), ids.get(OTHER_ID, "")]
    numbers = [ids.get(NUMBER, "") or person.id, ids.get(OTHER_ID, "")]
    return [
        ("id", person.id),
        (CANVAS, ids.get(CANVAS, "")),
        (PARTICIPANT, ids.get(PARTICIPANT, "")),
        *((NUMBER, number) for number in numbers),
        *(("unpadded", number.lstrip("0")) for number in numbers),
        *(("account", account) for account in accounts),
        *(("mailbox", account.partition("@")[0]) for account in accounts if "@" in account),
        *(("name", spelling) for spelling in _spellings(person.name)),
    ]


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def name_words(name: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", name.casefold())
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))


def _spellings(name: str) -> set[str]:
    """Jane Doe is also "Doe, Jane" and, in Canvas's file names, "doejane"."""
    words = name_words(name)[:12]
    return {"".join(words[start:] + words[:start]) for start in range(len(words))}
