"""Charges each slip once, to the first answer that it spoils."""

import itertools
import re
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from betahat.answers.capture import Reading
from betahat.answers.display import value_text
from betahat.answers.matching import WRONG
from betahat.answers.tolerance import Tolerance
from betahat.marking.evidence import Mend, Replayed, Spot, Trace
from betahat.marking.marker import Judgement, Marker
from betahat.questions.key import Key
from betahat.questions.question import Question

CHANGED_DATA = 0.5  # the credit for a right method on data that the student had altered
_COUNTS = ["One later answer", *(f"{n} later answers" for n in ("Two", "Three", "Four", "Five"))]


@dataclass(eq=False)
class JudgedTry:
    """One try at a question, with all that is known of it so far."""

    question: Question
    spot: Spot
    own: Reading
    judgement: Judgement
    trace: Trace = field(default_factory=Trace)
    hidden: Replayed | None = None
    replayed: Replayed | None = None

    @property
    def is_right_as_it_stands(self) -> bool:
        return self.judgement.verdict == "correct" and self.replayed is None

    @property
    def is_random(self) -> bool:
        """A random sample, which never fits anything exactly."""
        return bool(self.question.kind.recipe().get("sample"))


@dataclass
class Charge:
    """An answer that lost marks, and what would have mended it."""

    attempt: JudgedTry
    mends: list[Mend]
    spared: list[Mend] = field(default_factory=list)  # one for each answer with the same slip


class Slips:
    """Two answers have the same slip if they show one named mistake, or one change mends both."""

    def __init__(self, key: Key) -> None:
        self._key = key
        self._marker = Marker(key)
        self._data = key.dataset.inputs().keys() - key.dataset.given.keys()
        self._paid: dict[Hashable, Charge] = {}
        self._doubted: list[Charge] = []
        self.charges: dict[str, Charge] = {}

    def mends(self, attempt: JudgedTry) -> list[Mend]:
        """The trials that made the answer right: the smallest first.

        Among hundreds of trials some land within tolerance by luck, so only an exact one counts.
        """
        trials = attempt.replayed.trials if attempt.replayed else {}
        judged = {
            mend: self._marker.judge(attempt.question, reading, mistakes=False)
            for mend, reading in trials.items()
        }
        right = (mend for mend in judged if judged[mend].verdict == "correct")
        return sorted((mend for mend in right if attempt.is_random or judged[mend].exact), key=len)

    def repeat(self, attempt: JudgedTry, signs: Iterable[Hashable] = ()) -> Judgement | None:
        """The judgement on an answer whose only slip has been charged already."""
        paid = [(self._payer(attempt, mend), mend) for mend in self.mends(attempt)]
        paid += [(self._paid.get(sign), ()) for sign in signs]
        return next((_spare(attempt, charge, mend) for charge, mend in paid if charge), None)

    def once_mended(self, attempt: JudgedTry) -> Judgement | None:
        """A named mistake that shows once a slip which has been charged is put right."""
        # A variable that was never set could be mended into anything.
        if attempt.trace.failed or attempt.is_random or self.mends(attempt):
            return None
        for mend, reading in (attempt.replayed or Replayed()).trials.items():
            if self._payer(attempt, mend):
                found = self._marker.judge(attempt.question, reading)
                # A vague flaw may come of the replacement, which need not suit every input.
                if found.slips and found.exact:
                    return found
        return None

    def charge(self, attempt: JudgedTry, signs: Iterable[Hashable] = ()) -> Charge:
        """`signs` are what else will show a later slip to be this one."""
        name = attempt.question.name
        charge = self.charges[name] = Charge(attempt, self.mends(attempt))
        changes = [change for mend in charge.mends for change in mend]
        # A variable that was copied into this answer may be right for what it is used for later.
        value, known = attempt.judgement.value, self._key.quantities
        holds = [name, *(other for other in known if _is_close(value, known[other]))]
        copied = [spelling for spelling in attempt.trace.spellings if spelling != name]
        changes += [(name, name), *itertools.product(copied, holds)]
        signs = [*signs, *attempt.trace.failed]
        for sign in [*signs, *(s for change in changes for s in self._signs(attempt, *change))]:
            self._paid.setdefault(sign, charge)
        return charge

    def is_name_clash(self, attempt: JudgedTry) -> bool:
        """Whether all that is wrong is a data variable's name on a counter or a plot's grid."""
        grids = attempt.replayed.grids if attempt.replayed else ()
        return any(
            all(part == name and part in grids and self._is_column(name) for part, name in mend)
            for mend in self.mends(attempt)
        )

    def in_shared_code(self, attempt: JudgedTry, right: Collection[Trace]) -> Judgement | None:
        """The judgement on an answer that rests on the same doubtful code as one that has paid.

        It is the same slip if a right value for that code mends it. Otherwise a person decides.
        `right` holds what the right answers rest on.
        """
        judgement, replayed = attempt.judgement, attempt.replayed or Replayed()
        if self.once_mended(attempt):  # so it has a slip of its own as well
            return None
        is_named = bool(judgement.slips) and not attempt.trace.failed
        cleared = {position for trace in right for position in trace.statements}
        vouched = {part for trace in right for part in trace.parts}
        mends, doubts = self.mends(attempt), []
        for charge in [*self.charges.values(), *self._doubted]:
            payer, earlier = charge.attempt, charge.attempt.question.name
            names = _doubtful_names(attempt, payer, cleared)
            for mend in mends:
                if all(root_name(p) in names and p not in replayed.sound for p, _ in mend):
                    return _spare(attempt, charge, mend)
            if is_named and payer.spot in attempt.trace.uses and payer.question.kind.is_object:
                continue  # the mistake showed with the right model or function in place
            functions = set(attempt.trace.functions) & set(payer.trace.functions)
            functions -= set(replayed.idle)
            # A function may be right for one input, and wrong for others. A named mistake clears
            # it, except against a plot, whose flaw may be that same mistake drawn.
            cleared_by_name = is_named and not payer.question.is_plot
            if shared := functions & names or names or (set() if cleared_by_name else functions):
                doubts.append(f"This and `{earlier}` both rest on {_listed(sorted(shared)[:2])}")
            elif judgement.mistake and judgement.mistake == payer.judgement.mistake:
                doubts += [] if is_named else [f"This and `{earlier}` go wrong in the same way"]
            elif not (is_named or mends) and (parts := _doubtful_parts(attempt, charge, vouched)):
                doubts.append(f"This and `{earlier}` both hold {_listed(parts[:1])}")
            elif replayed.cut_short or (not is_named and _cannot_read(attempt, payer)):
                doubts.append(f"This could not be tried apart from `{earlier}`")
        if not doubts:
            return None
        self._doubted.append(Charge(attempt, []))
        message = f"{doubts[0]}, so they may have the same slip. Your instructor will look at it."
        return Judgement("manual", message=message, value=judgement.value)

    def explained(self, charge: Charge, numbers: Mapping[int, Mapping[str, float]]) -> Judgement:
        """The judgement with its cause named. `numbers` are from the student's own run."""
        judgement, trace = charge.attempt.judgement, charge.attempt.trace
        mends = charge.mends if charge.attempt.question.kind.computed else []  # a choice has luck
        shared = [mend for mend in mends if mend in charge.spared]
        named = [m for m in (*shared, *mends) if all(part in trace.helpers for part, _ in m)]
        # Of two variables that would mend it, the one that is named after its quantity.
        named.sort(key=lambda mend: any(part != quantity for part, quantity in mend))
        parts = sorted(part for part, _ in next(iter(named + shared), ()))
        if judgement.verdict == "wrong" and self._alters_the_data(charge, parts):
            name = f"changed_{'_and_'.join(sorted(parts))}"
            judgement = replace(judgement, verdict="mistake", credit=CHANGED_DATA, mistake=name)
        cause = ""
        if examples := [p for p in parts if p in trace.examples] or sorted(trace.examples)[:2]:
            cause = f"This uses {_listed(examples)} from the worked example, not your own data."
        elif overwritten := [part for part in parts if part in trace.overwritten]:
            cause = (
                f"Your own code had changed {_listed(overwritten)} by the time this was worked "
                "out. The first cell's variables hold your data, so give anything else a name of "
                "its own."
            )
        elif parts and judgement.verdict != "unanswered" and (named or not judgement.slips):
            held = numbers.get(trace.helpers.get(parts[0], -1), {}).get(parts[0])
            cause = f"The slip that spoiled this answer is in {_listed(parts)}."
            if held is not None and len(parts) == 1:
                cause = f"`{parts[0]}` is {value_text(held)} here, and that spoiled this answer."
        if count := len(charge.spared):
            if judgement.verdict == "wrong" and not (cause or judgement.message):
                cause = WRONG
            answers = _COUNTS[count - 1] if count <= len(_COUNTS) else f"{count} later answers"
            keep = "keeps its" if count == 1 else "keep their"
            cause += f" {answers} with the same slip {keep} marks."
        return replace(judgement, message=f"{judgement.message} {cause.strip()}".strip())

    def _alters_the_data(self, charge: Charge, parts: Collection[str]) -> bool:
        """Swapping or centring does. Dropping rows, or another data set, is more than that."""
        kept = self._data - set((charge.attempt.replayed or Replayed()).resized)
        return bool(parts) and all(p in kept and p in charge.attempt.trace.helpers for p in parts)

    def _is_column(self, quantity: str) -> bool:
        return quantity in self._data and np.ndim(self._key.inputs[quantity]) > 0

    def _payer(self, attempt: JudgedTry, mend: Mend) -> Charge | None:
        payers = [
            next(filter(None, map(self._paid.get, self._signs(attempt, *change))), None)
            for change in mend
        ]
        return payers[0] if all(payers) else None

    def _signs(self, attempt: JudgedTry, part: str, quantity: str) -> list[Hashable]:
        signs: list[Hashable] = [(part, quantity)]
        if (cell := attempt.trace.helpers.get(part)) is not None:
            if quantity in self._data:  # columns are swapped, cut or replaced together
                signs.append(("data", cell))
            if cell in attempt.trace.failed:
                signs.append(cell)
        return signs


def _spare(attempt: JudgedTry, charge: Charge, mend: Mend) -> Judgement:
    charge.spared.append(mend)
    earlier = charge.attempt.question.name
    return Judgement(
        "follow_through",
        attempt.question.follow_through,
        f"This is the same slip as in `{earlier}`, and it costs marks only once.",
        attempt.judgement.value,
        frozenset({earlier}),
        sub_verdict="same_slip",
    )


def _doubtful_names(attempt: JudgedTry, payer: JudgedTry, cleared: Collection[int]) -> set[str]:
    """The names behind both answers that nothing vouches for."""
    trace, other = attempt.trace, payer.trace
    shared = [p for p in trace.statements if p in other.statements and p not in cleared]
    names = {name for position in shared for name in trace.statements[position]}
    # What a failed cell would have set vouches for nothing, whatever else runs without it.
    names |= {name for name, cell in trace.helpers.items() if cell == payer.spot[1] in trace.failed}
    names |= {*trace.unset, *trace.examples} & {*other.unset, *other.examples}
    replayed = attempt.replayed or Replayed()
    return names - {*replayed.sound, *replayed.idle}


def _doubtful_parts(attempt: JudgedTry, charge: Charge, vouched: Collection[str]) -> list[str]:
    """What both answers have written out and nothing vouches for, if the first has no known cause.

    The longest comes first.
    """
    payer, unknown = charge.attempt, (attempt.replayed or Replayed()).unknown
    if charge.mends or payer.judgement.slips:
        return []
    shared = (p for p in attempt.trace.parts if p in payer.trace.parts and p in unknown)
    written = (part for part in shared if part not in vouched and not part.isidentifier())
    return sorted(written, key=len, reverse=True)


def _cannot_read(attempt: JudgedTry, payer: JudgedTry) -> bool:
    """Whether the replay may have failed only because the right value came in another form.

    A right model or function may not take what theirs did, and an unset answer shows no form.
    """
    other_form = payer.question.kind.is_object or payer.own is None
    failed = (attempt.replayed or Replayed()).reading is None
    return failed and payer.spot in attempt.trace.uses and other_form


def root_name(part: str) -> str:
    """`fit` for `fit`, `fit.params[0]` or `fit(x, y)`."""
    found = re.fullmatch(r"(\w+)(\.\w+|\[[^\[\]]*\]|\((?:[^()]|\([^()]*\))*\))*", part)
    return found[1] if found else ""


def _is_close(value: object, quantity: object) -> bool:
    if not all(isinstance(v, float | np.ndarray) for v in (value, quantity)):
        return False
    return Tolerance(figures=9).accepts(np.asarray(value), np.asarray(quantity))


def _listed(names: Iterable[str]) -> str:
    return " and ".join(f"`{name}`" for name in names)
