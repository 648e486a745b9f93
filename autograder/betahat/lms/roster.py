"""Read a roster from a plain list or an LMS download, and add it to the one a course has."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from betahat.errors import BetahatError
from betahat.lms.class_lists import Format, read_class_list
from betahat.lms.matching import Matcher, describe, is_someone_else, same_name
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
    added, updated, recognised, problems = [], [], {}, []
    for person in imported:
        match, holder = matches[person.id], taken.get(person.id.casefold())
        known = match.person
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
