"""Marks a whole notebook: by its values first, then by replaying what they leave open."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from betahat.answers.capture import Reading
from betahat.answers.matching import ROUNDED_TOO_FAR, WRONG
from betahat.answers.plots import UNLABELLED
from betahat.marking.evidence import Answer, Evidence, Observation, Replayed, Replays, Spot
from betahat.marking.marker import Judgement, Marker, right_method
from betahat.marking.shortcuts import NOT_BY_HAND, TYPED, Shortcuts, withdrawn
from betahat.marking.slips import JudgedTry, Slips, root_name
from betahat.questions.key import ALGEBRAICALLY_EQUAL, Key
from betahat.questions.question import Question
from betahat.results import QuestionResult

_SIDE_EFFECT = "a change in place"
_SIDE_EFFECT_HINT = (
    "This step is right by itself, but earlier code has changed one of its variables in place. "
    "After `b = a`, or inside a function, `b -= 1` changes `a` too."
)


@dataclass(frozen=True)
class MarkedSheet:
    questions: list[QuestionResult]
    flags: list[str] = field(default_factory=list)
    # Typed numbers that neither fit the student's data nor follow from their other answers.
    stray_numbers: dict[str, float] = field(default_factory=dict)


def mark_sheet(
    key: Key, evidence: Evidence, hidden_key: Key | None = None, replays: Replays | None = None
) -> MarkedSheet:
    """Without `replays` the values alone are marked. Without `hidden_key` no shortcut is seen."""
    return _Marking(key, evidence, hidden_key, replays or Replays()).sheet()


class _Marking:
    def __init__(
        self, key: Key, evidence: Evidence, hidden_key: Key | None, replays: Replays
    ) -> None:
        self._key, self._hidden_key, self._replays = key, hidden_key or key, replays
        self._answers = {n: evidence.answers.get(n, Answer()) for n in key.assignment.questions}
        self._numbers = evidence.numbers
        self._shortcuts = Shortcuts(key, self._hidden_key)
        self._afresh = Marker(key)
        self._slips = Slips(key)
        self._attempts: dict[str, list[JudgedTry]] = {}
        self._puts: dict[Spot, JudgedTry] = {}  # where a replay is given the right value
        self._final: dict[str, JudgedTry] = {}
        self._flags: list[str] = []
        self._strays: dict[str, float] = {}

    def sheet(self) -> MarkedSheet:
        self._judge_values()
        if self._hidden_key is not self._key:
            self._replay_on_hidden_data()
        self._replay_what_is_open()
        self._settle()
        self._withdraw_for_shortcuts()
        results = [self._result(question) for question in self._key.assignment.questions.values()]
        return MarkedSheet(results, self._flags, self._strays)

    @property
    def _all(self) -> list[JudgedTry]:
        return [attempt for attempts in self._attempts.values() for attempt in attempts]

    def _judge_values(self) -> None:
        marker = Marker(self._key)
        for question in self._key.assignment.automatic:
            answer = self._answers[question.name]
            attempts = [_attempt(marker, question, o) for o in self._observations(question)]
            if question.is_plot and attempts[0].own is None:
                attempts = self._drawn_elsewhere(marker, question) or attempts
            for attempt in attempts:
                if self._is_left_over(attempt):
                    attempt.judgement = Judgement("unanswered")
            best = max(attempts, key=lambda attempt: attempt.judgement.credit)
            self._attempts[question.name] = attempts
            reuses = [_attempt(marker, question, reuse) for reuse in answer.reuses]
            for held in [attempts[-1], *reuses] if answer.attempts else []:
                unmended = held is attempts[-1] and not best.judgement.right_method
                if unmended or held.own == best.own or held.judgement.right_method:
                    self._put_right(held if held.own != best.own else best, held.spot)
            marker.record(question, best.judgement)
        for attempt in self._all:
            if self._answers[attempt.question.name].attempts:
                attempt.trace = self._replays.trace(attempt.spot, self._puts)

    def _observations(self, question: Question) -> list[Observation]:
        """The tries that count. A cell that leaves the answer as it was is not another."""
        given = self._answers[question.name].attempts or [Observation(own=None)]
        given = [observation for observation in given if observation.own] or given
        if not question.kind.computed:
            return given[:1]  # a second try at a choice would be a free guess
        return given[:1] if question.is_plot and given[0].own == given[-1].own else given

    def _drawn_elsewhere(self, marker: Marker, question: Question) -> list[JudgedTry]:
        """One figure may hold the plots of several questions."""
        plots = (q for q in self._key.assignment.automatic if q.is_plot)
        drawn = (o for plot in plots for o in self._answers[plot.name].attempts if o.own)
        tried = (_attempt(marker, question, observation) for observation in drawn)
        found = [
            a for a in tried if a.judgement.right_method or UNLABELLED.name in a.judgement.slips
        ]
        return sorted(found, key=lambda attempt: -attempt.judgement.credit)[:1]

    def _is_left_over(self, attempt: JudgedTry) -> bool:
        """The 0 or [] from before a loop that failed is no answer, and gets no hint."""
        name, judgement = attempt.question.name, attempt.judgement
        if not self._answers[name].failure or judgement.credit or judgement.value is None:
            return False
        return attempt.question.kind.degenerate(judgement.value, self._key.right[name])

    def _put_right(self, held: JudgedTry, spot: Spot) -> None:
        question, judgement = held.question, held.judgement
        if question.is_plot or not question.kind.computed or judgement.reordered:
            return  # later code may rely on the student's own order of rows
        if not (question.kind.is_object and judgement.verdict == "correct"):
            self._puts[spot] = held

    def _replay_on_hidden_data(self) -> None:
        wanted = [a for a in self._all if a.trace.statements and self._shortcuts.worth_replaying(a)]
        found = self._replays.in_order(self._hidden_key, [a.spot for a in wanted], self._puts)
        for attempt in wanted:
            attempt.hidden = found.get(attempt.spot)

    def _replay_what_is_open(self) -> None:
        for attempt in self._all:
            fits_a_formula = attempt.judgement.verdict == "follow_through"
            if fits_a_formula and attempt.question.must_move and not self._follows(attempt):
                # It fits a formula on answers that its code never reads, so perhaps by luck.
                alone = self._afresh.judge(attempt.question, attempt.own)
                # A flaw only describes the value, which an exact fit to the formula explains.
                is_named = any(alone.mistake == m.name for m in attempt.question.mistakes)
                is_likelier = alone.exact and (is_named or not attempt.judgement.exact)
                if alone.verdict == "mistake" and is_likelier and self._replays.has_code:
                    attempt.judgement = alone
        unsettled = [
            attempt
            for attempts in self._attempts.values()
            if not any(map(self._is_settled, attempts))
            for attempt in attempts
            if attempt.trace.statements
            and (attempt.question.kind.computed or attempt.trace.reads_data)
        ]
        slips = {attempt.judgement.slips[:1] for attempt in unsettled}
        if len(slips) == 1 and all(map(self._is_plain_mistake, unsettled)):
            return
        parts = {attempt.spot: self._suspects(attempt, unsettled) for attempt in unsettled}
        found = self._replays.with_trials(self._key, parts, self._puts)
        for attempt in unsettled:
            attempt.replayed = replayed = found.get(attempt.spot)
            if replayed and replayed.recast:
                attempt.replayed = self._in_the_better_form(attempt.question, replayed)

    def _in_the_better_form(self, question: Question, replayed: Replayed) -> Replayed:
        """Code that reads a model is judged on the form of the right model that suits it."""
        judged = self._afresh.judge(question, replayed.reading)
        recast = self._afresh.judge(question, replayed.recast)
        is_better = recast.verdict == "correct" or judged.verdict not in ("correct", "mistake")
        return replace(replayed, reading=replayed.recast) if is_better else replayed

    def _is_settled(self, attempt: JudgedTry) -> bool:
        judgement = attempt.judgement
        if judgement.verdict == "follow_through" and self._follows(attempt):
            # Beside a wild earlier value, a second slip can hide within the tolerance.
            fits_closely = judgement.exact or _is_rounded(judgement.value)
            return fits_closely or self._shortcuts.holds(attempt)
        return judgement.right_method

    def _is_plain_mistake(self, attempt: JudgedTry) -> bool:
        judgement = attempt.judgement
        # What looks rounded too far may come of a variable that was rounded fairly.
        named = bool(judgement.slips) and judgement.exact and judgement.mistake != ROUNDED_TOO_FAR
        return named and not (self._follows(attempt) or attempt.trace.overwritten)

    def _suspects(self, attempt: JudgedTry, unsettled: list[JudgedTry]) -> list[str]:
        """The student's own variables, and the expressions that it shares with a wrong answer."""
        trace = attempt.trace
        others = [other.trace for other in unsettled if other.question is not attempt.question]
        if attempt.judgement.mistake == UNLABELLED.name:
            return []
        if self._follows(attempt) and self._shortcuts.holds(attempt):
            if attempt.hidden:
                return []
            if not attempt.question.is_plot:  # a simulation, which is slow to try
                common = {
                    name for o in others for name, _ in o.helpers.items() & trace.helpers.items()
                }
                return sorted({*common, *trace.overwritten})
        shared = {part for other in others for part in other.parts}
        helpers = {name for other in others for name in other.helpers if name in trace.helpers}
        return [
            part
            for part in dict.fromkeys([*trace.parts, *sorted(trace.functions)])
            if part in trace.helpers or part in shared or root_name(part) in helpers
        ]

    def _follows(self, attempt: JudgedTry) -> set[str]:
        """The wrong answers that its code builds on."""
        return _at_fault(self._puts[spot] for spot in attempt.trace.uses)

    def _settle(self) -> None:
        right = [
            attempt.trace
            for attempt in self._all
            if not attempt.question.is_plot and attempt.question.kind.computed
            if attempt.judgement.verdict == "correct" or self._is_right_on_replay(attempt)
        ]
        for attempts in sorted(self._attempts.values(), key=lambda a: a[-1].trace.position):
            signs = {attempt.spot: self._reconsider(attempt) for attempt in attempts}
            best = max(attempts, key=self._rank)
            self._final[best.question.name] = best
            if best.judgement.right_method:
                continue
            spared = self._slips.repeat(best, signs[best.spot])
            if spared is None and best.replayed and best.question.kind.computed:
                spared = self._slips.in_shared_code(best, right)
            if spared:
                best.judgement = spared
            else:
                self._slips.charge(best, signs[best.spot])
        for charge in self._slips.charges.values():
            charge.attempt.judgement = self._slips.explained(charge, self._numbers)

    def _rank(self, attempt: JudgedTry) -> tuple[float, bool]:
        honest = not (self._shortcuts.is_typed(attempt) or self._shortcuts.is_from_library(attempt))
        return attempt.judgement.credit, honest

    def _is_right_on_replay(self, attempt: JudgedTry) -> bool:
        again = self._afresh.judge(attempt.question, (attempt.replayed or Replayed()).reading)
        return again.verdict == "correct" and (again.exact or self._shortcuts.holds(attempt))

    def _reconsider(self, attempt: JudgedTry) -> list[Hashable]:
        """Judge it by its replay. What comes back would show a later slip to be the same one."""
        question, own, replayed = attempt.question, attempt.judgement, attempt.replayed
        failed: list[Hashable] = list(attempt.trace.failed)
        if replayed is None:
            if own.verdict == "follow_through":  # what it follows may have been cleared since
                used = (self._final.get(name) or self._attempts[name][0] for name in own.follows)
                attempt.judgement = right_method(question, own.value, _at_fault(used))
            return list(own.slips)
        follows = self._follows(attempt)
        if self._is_right_on_replay(attempt):
            spoiled = any(self._puts[spot].replayed for spot in attempt.trace.uses)
            rounded = not (spoiled or failed) and (
                replayed.unrounded or self._uses_inexact(attempt)
            )
            if follows or spoiled or rounded:
                attempt.judgement = right_method(question, own.value, follows)
            elif not failed:  # so the cause lies in a statement that the replay left out
                attempt.judgement = Judgement("wrong", 0, _SIDE_EFFECT_HINT, own.value)
            return failed or [_SIDE_EFFECT]
        if self._slips.is_name_clash(attempt):
            attempt.judgement = right_method(question, own.value, follows)
            return []
        again = self._afresh.judge(question, replayed.reading)
        if again.verdict != "mistake":
            again = self._slips.once_mended(attempt) or again
        if again.verdict == "mistake" and (own.verdict != "mistake" or follows):
            attempt.judgement = replace(again, value=own.value, follows=frozenset(follows))
        elif own.verdict == "follow_through" or (
            own.verdict in ("unanswered", "malformed") and follows and again.verdict == "wrong"
        ):
            attempt.judgement = Judgement("wrong", value=own.value)
        return list(attempt.judgement.slips)

    def _uses_inexact(self, attempt: JudgedTry) -> bool:
        """Whether it builds on an accepted answer that is rounded, or is a random sample."""
        return any(
            not held.question.kind.resembles(
                held.judgement.value,
                self._key.right[held.question.name],
                held.question.tolerance,
                ALGEBRAICALLY_EQUAL,
            )
            for held in map(self._puts.__getitem__, attempt.trace.uses)
        )

    def _withdraw_for_shortcuts(self) -> None:
        shortcuts, final = self._shortcuts, list(self._final.values())
        typed = [attempt for attempt in final if shortcuts.is_typed(attempt)]
        for attempt in final:
            judgement, name = attempt.judgement, attempt.question.name
            if attempt in typed:
                if not judgement.right_method and isinstance(judgement.value, float):
                    self._strays[name] = float(judgement.value)
            elif judgement.credit and shortcuts.is_from_library(attempt):
                attempt.judgement = withdrawn(judgement, verdict="not_by_hand", message=NOT_BY_HAND)
        unconfirmed = [
            attempt.question.name
            for attempt in final
            if attempt.is_right_as_it_stands and attempt not in typed
            if shortcuts.is_unexplained(attempt) and not self._follows(attempt)
        ]
        if unconfirmed:
            self._flags.append(
                "Right on the student's own data but not on the hidden data (marks kept): "
                f"{', '.join(unconfirmed)}."
            )
        self._charge_for_typing([attempt for attempt in typed if attempt.judgement.credit])

    def _charge_for_typing(self, typed: list[JudgedTry]) -> None:
        """A number that was typed into one variable costs once, however many answers use it."""
        parts = {a.spot: sorted(a.trace.helpers) for a in typed if a.trace.helpers}
        found = self._replays.with_trials(self._hidden_key, parts, self._puts) if typed[1:] else {}
        slips = Slips(self._hidden_key)
        for attempt in typed:
            attempt.replayed = found.get(attempt.spot)
            if not slips.repeat(attempt):
                slips.charge(attempt)
                attempt.judgement = withdrawn(attempt.judgement, verdict="typed", message=TYPED)

    def _result(self, question: Question) -> QuestionResult:
        answer, kind = self._answers[question.name], question.kind
        if question.written:
            judgement = Judgement("manual" if answer.written else "unanswered")
        else:
            judgement = self._final[question.name].judgement
        verdict = "void" if question.void else judgement.verdict
        failed = verdict == "unanswered" and answer.failure
        score = round(judgement.credit * question.max_score, 6)
        return QuestionResult(
            name=question.name,
            verdict=verdict,
            sub_verdict="cell_failed" if failed else judgement.sub_verdict,
            mistake=None if question.void else judgement.mistake,
            score=None if verdict == "manual" else score,
            max_score=question.max_score,
            message=_message(question, answer, judgement),
            follows=sorted(judgement.follows),
            value=None if judgement.value is None else kind.show(judgement.value),
            expected=None if question.written else kind.show(self._key.right[question.name]),
            cells=answer.cells,
        )


def _attempt(marker: Marker, question: Question, observation: Observation) -> JudgedTry:
    own: Reading = observation.own
    return JudgedTry(question, (question.name, observation.cell), own, marker.judge(question, own))


def _at_fault(used: Iterable[JudgedTry]) -> set[str]:
    """Those of the answers that are wrong, and the wrong ones that the others follow from."""
    found: set[str] = set()
    for attempt in used:
        judgement = attempt.judgement
        found |= judgement.follows if judgement.right_method else {attempt.question.name}
    return found


def _is_rounded(value: object) -> bool:
    return isinstance(value, float | np.ndarray) and bool(np.all(np.round(value, 6) == value))


def _message(question: Question, answer: Answer, judgement: Judgement) -> str:
    if question.void:
        return "This question was withdrawn and does not count."
    failure = f"The cell {answer.failure}." if answer.failure else ""
    if re.search(r"bitwise_xor|for \^:", failure):
        failure += " In Python a power is written `**`, not `^`."
    if judgement.verdict == "unanswered":
        unset = f"`{question.name}` was never set. An answer counts once it is given that name."
        cause = failure or (unset if question.sets_variable else "No answer.")
        return f"{cause} {judgement.message}".strip()
    message = judgement.message or (WRONG if judgement.verdict == "wrong" else "")
    return message if judgement.credit == 1 else f"{message} {failure}".strip()
