"""Draws one student's own data and the hidden data that shows whether answers move with it."""

import hmac
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from betahat.errors import AuthorError, BetahatError
from betahat.questions.assignment import Assignment
from betahat.questions.dataset import Dataset
from betahat.questions.key import Key
from betahat.questions.screening import equal, near, objection

MAX_STORIES = 5
MAX_DRAWS = 300
MAX_REAL_DRAWS = 20
DRAWS_TO_SPOT_A_CONSTANT = 3


@dataclass(frozen=True)
class Variant:
    own: Dataset
    hidden: Dataset


def draw_variant(assignment: Assignment, course_key: bytes, *labels: str | int) -> Variant:
    """The same key and labels give the same variant, whoever else is in the class."""
    objections: Counter[str] = Counter()
    # One story in thousands may leave no room to pass screening; that must not stop a release.
    for story in range(MAX_STORIES):
        seeds = (*labels, story)
        if own := _screened(_draws(assignment, course_key, seeds, "own"), objections):
            hidden = _unlike(own, _draws(assignment, course_key, seeds, "hidden"))
            return Variant(own.dataset, hidden.dataset)
    reason, count = objections.most_common(1)[0]
    raise AuthorError(
        f"{reason} in {count} of {objections.total()} draws, and none passed screening. Draw fewer "
        "rows or more scatter, tighten the tolerance, or drop the mistake."
    )


def _draws(
    assignment: Assignment, course_key: bytes, labels: tuple[str | int, ...], purpose: str
) -> Iterator[Key]:
    draw = assignment.draw
    if draw is None:
        raise AuthorError("The assignment has no function decorated with its `.data`.")
    rng = stream(course_key, *labels, purpose)
    for _ in range(MAX_DRAWS):
        streams = {"rng": rng, "story_rng": stream(course_key, *labels, "story")}
        try:
            dataset = draw.function(*(streams[name] for name in draw.parameters))
            dataset.inputs()
        except BetahatError:
            raise
        except Exception as error:
            raise AuthorError(
                f"{draw.place}: drawing data failed with {type(error).__name__}: {error}. It takes "
                "`rng`, `story_rng` or both, and returns a Dataset with x and y columns first."
            ) from error
        if dataset.real and purpose == "hidden":
            dataset = _disturbed(dataset, rng)
        yield Key(assignment, dataset)


def _screened(draws: Iterator[Key], objections: Counter[str]) -> Key | None:
    for count, key in enumerate(draws, start=1):
        reason = objection(key)
        if reason is None or (key.dataset.real and count == MAX_REAL_DRAWS):
            return key
        objections[reason] += 1
    return None


def _unlike(own: Key, draws: Iterator[Key]) -> Key:
    """The first draw on which every answer that can move has clearly moved."""
    standing_still = [q for q in own.assignment.automatic if q.must_move]
    can_move = []
    for count, hidden in enumerate(draws, start=1):
        _require_same_frame(own, hidden.dataset)
        moved = [q for q in standing_still if not equal(q, own.right[q.name], hidden.right[q.name])]
        can_move += moved
        standing_still = [q for q in standing_still if q not in moved]
        too_near = [q for q in can_move if near(q, own.right[q.name], hidden.right[q.name])]
        if not too_near and (count >= DRAWS_TO_SPOT_A_CONSTANT or not standing_still):
            return hidden
    # Some answer barely moves, such as a mean of large numbers. Marking sees that, and does not
    # call it typed.
    return hidden


def _require_same_frame(own: Key, hidden: Dataset) -> None:
    def frame(dataset: Dataset) -> object:
        return list(dataset.data.columns), len(dataset.data), dict(dataset.given)

    if frame(own.dataset) != frame(hidden):
        place = own.assignment.draw.place if own.assignment.draw else ""
        raise AuthorError(
            f"{place}: the columns, the number of rows and the given values must be drawn from "
            "`story_rng`, not `rng`, so that a student's hidden data shares them."
        )


def _disturbed(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    """Real data cannot be drawn again, so its hidden twin is itself, stretched and shaken."""
    data = dataset.data.copy()
    for column in data.select_dtypes("number"):
        values = data[column].to_numpy(dtype=float)
        if len(np.unique(values)) > 2 or column in data.columns[:2]:  # leave indicators alone
            shake = rng.uniform(0, values.std(), len(values))
            data[column] = values * rng.uniform(1.1, 1.6) + shake
    return replace(dataset, data=data)


def seed(course_key: bytes, *labels: str | int) -> int:
    # JSON keeps ("ab", "c") apart from ("a", "bc").
    return int.from_bytes(hmac.digest(course_key, json.dumps(labels).encode(), "sha256"))


def stream(course_key: bytes, *labels: str | int) -> np.random.Generator:
    return np.random.default_rng(seed(course_key, *labels))
