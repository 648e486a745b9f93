"""Read a roster from a plain list or an LMS download, and add it to the one a course has."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from betahat.errors import BetahatError
from betahat.lms.class_lists import Format, read_class_list
from betahat.lms.matching import Matcher, describe, is_someone_else, name_words, same_name
from betahat.lms.people import CANVAS, LOGIN, NUMBER, OTHER_ID, Person, check_id


@dataclass(frozen=True)
class RosterFile:
    people: list[Person]
    format: Format
    skipped: list[str]  # each row left out, with its line and the reason


@dataclass(frozen=True)
class Merged:
    people: list[Person]
    added: list[str]
    updated: list[str]
    # The file's id for someone whom the roster already has, and the id they keep.
    recognised: dict[str, str] = field(default_factory=dict)


def read_roster(path: Path) -> RosterFile:
    listing = read_class_list(path)
    table = listing.table
    if not listing.columns.keys() & {"id", CANVAS, LOGIN, NUMBER, "email"}:
        raise BetahatError(
            f"{table.source} has no column of ids, usernames or e-mail addresses. Its columns are "
            f"{table.titles()}. A plain roster starts with the line id,name,email."
        )
    entries = list(listing.entries())
    students = [entry for entry in entries if not entry.not_a_student]
    mailboxes = Counter(_mailbox(entry.person) for entry in students)
    people, problems = [], []
    lines = defaultdict(list)
    for entry in students:
        person, line = entry.person, entry.row.line
        mailbox = _mailbox(person) if mailboxes[_mailbox(person)] == 1 else person.email.lower()
        id = person.id if "id" in listing.columns else _choose_id(person, listing.format, mailbox)
        try:
            people.append(person.model_copy(update={"id": check_id(id)}))
            lines[id.casefold()].append((line, id))
        except BetahatError as error:
            problems.append(f"line {line}: {error if id else f'{describe(person)} has no id.'}")
    for uses in lines.values():
        if len(uses) > 1:
            where = " and ".join(f"{id!r} on line {line}" for line, id in uses)
            problems.append(f"duplicate id: {where}.")
    if problems:
        raise BetahatError("\n  ".join([f"Nobody was imported from {table.source}:", *problems]))
    if not people:
        raise BetahatError(f"{table.source} lists no students.")
    skipped = [f"line {e.row.line}: {e.not_a_student}" for e in entries if e.not_a_student]
    return RosterFile(people, listing.format, skipped)


def merge(existing: Sequence[Person], imported: Sequence[Person]) -> Merged:
    """Add and update. Nobody is dropped and no id changes, since work is filed under it."""
    people = {person.id: person for person in existing}
    taken = {id.casefold(): person for id, person in people.items()}
    matches = Matcher(existing).find_each({person.id: person for person in imported})
    claimed = {match.person.id for match in matches.values() if match.person}
    if problems := _mixed_up(existing, imported):
        advice = (
            "Work and marks are filed under the id. Check that no column was sorted on its own. If "
            "it is the roster that is wrong, correct those students in Formgrader."
        )
        raise BetahatError("\n  ".join(["The roster was not changed:", *problems, advice]))
    added, updated, recognised = [], [], {}
    for person in imported:
        match, holder = matches[person.id], taken.get(person.id.casefold())
        known = match.person
        if person.id in people:  # even if nbgrader has since added it in another letter case
            known = holder = people[person.id]
        if known and not holder and not (known.lms_ids or person.lms_ids):
            # Two plain lists that give different ids mean it, unless address and name both agree.
            known = known if match.by_identifier and same_name(known.name, person.name) else None
        unclaimed = set(match.candidates) - claimed
        if holder and person.lms_ids and is_someone_else(holder, person):
            problems.append(f"{describe(person)} has the id of {describe(holder)}.")
        elif known:
            people[known.id] = _updated(known, person)
            if people[known.id] != known:
                updated.append(known.id)
            if known.id != person.id:
                recognised[person.id] = known.id
        elif unclaimed and (person.lms_ids or any(people[id].lms_ids for id in unclaimed)):
            problems.append(f"{match.reason}.")
        else:
            people[person.id] = person
            added.append(person.id)
    if problems:
        advice = (
            "To tell them apart, import a plain list with the columns id and username (or email) "
            "that gives each their roster id and their LMS login."
        )
        raise BetahatError("\n  ".join(["The roster was not changed:", *problems, advice]))
    return Merged(list(people.values()), added, updated, recognised)


def _mixed_up(existing: Sequence[Person], imported: Sequence[Person]) -> list[str]:
    """Rows that would give an id to another student, or differ from one only in letter case."""
    by_id = {p.id.casefold(): p for p in existing} | {p.id: p for p in existing}
    rows = {
        holder.id: (holder, row)
        for row in imported
        if (holder := by_id.get(row.id) or by_id.get(row.id.casefold()))
    }
    bearers = defaultdict(list)
    for person in existing:
        for detail in _details(person):
            bearers[detail].append(person.id)
    problems = []
    for holder, row in rows.values():
        ours, theirs = _details(holder), _details(row)
        # A namesake or a shared address is no swap, so long as the other student keeps it too.
        taken_from = [
            (detail[0], other)
            for detail in sorted(theirs - ours)
            for other in bearers[detail]
            if not (other in rows and detail in _details(rows[other][1]))
        ]
        is_lms_login = bool(row.lms_ids) and not (row.name and holder.name)
        if taken_from:
            kind, other = taken_from[0]
            problems.append(
                f"{holder.id} is {holder.name or holder.email or 'enrolled'}, but the file gives "
                f"that id the {kind} of {describe(by_id[other])}."
            )
        elif row.id != holder.id and not (ours & theirs or is_lms_login):
            problems.append(
                f"{row.id!r} differs only in letter case from the id of {describe(holder)}."
            )
    return problems


def _details(person: Person) -> set[tuple[str, str]]:
    """What tells who someone is, whatever its letter case and the order of their names."""
    details = {
        "name": " ".join(sorted(name_words(person.name))),
        "e-mail address": person.email.casefold(),
        "Canvas id": person.lms_ids.get(CANVAS, ""),
        "student number": person.lms_ids.get(NUMBER, ""),
    }
    return {(kind, value) for kind, value in details.items() if value}


def _mailbox(person: Person) -> str:
    return person.email.partition("@")[0].lower()


def _choose_id(person: Person, format: Format, mailbox: str) -> str:
    """The likeliest Hub login, in lower case as JupyterHub has it."""
    ids = person.lms_ids
    login, number = ids.get(LOGIN, "").lower(), ids.get(NUMBER, "")
    if format == "plain":  # whoever typed a list with "Student ID" means that to be the id
        return number or ids.get(LOGIN, "") or mailbox
    return login or mailbox or number or ids.get(CANVAS, "")


def _updated(known: Person, new: Person) -> Person:
    changes: dict[str, object] = {"lms_ids": known.lms_ids | new.lms_ids}
    if not new.lms_ids and new.id.casefold() != known.id.casefold():
        changes["lms_ids"] = known.lms_ids | {OTHER_ID: new.id}
    # A login that looks like an address is weaker evidence than an e-mail column.
    if new.email and not (known.email and new.email == new.lms_ids.get(LOGIN)):
        changes["email"] = new.email
    renamed = bool(new.name) and not same_name(known.name, new.name)
    if new.name and (renamed or not new.lms_ids):  # an LMS's "Doe, Jane" is no news
        changes["name"] = new.name
    if new.first_name or new.last_name or renamed:  # the parts of a former name would mislead
        changes["first_name"] = new.first_name or ("" if renamed else known.first_name)
        changes["last_name"] = new.last_name or ("" if renamed else known.last_name)
    return known.model_copy(update=changes)
