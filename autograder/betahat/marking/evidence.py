"""What marking rests on: the student's own run, and replays of parts of their code."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel

from betahat.answers.capture import Reading
from betahat.questions.key import Key

Spot = tuple[str, int]  # a question's name, and the cell after which it is read
Mend = tuple[tuple[str, str], ...]  # parts of the student's code, each with a quantity for it


class Observation(BaseModel):
    """One answer, read after one cell of the student's own run."""

    own: Reading
    cell: int = 0


class Answer(BaseModel):
    attempts: list[Observation] = []  # the answer cell first, then a later cell that changed it
    reuses: list[Observation] = []  # cells further on that set its name again
    failure: str = ""  # completes "The cell ...", if it did not finish
    written: bool = False  # a written answer has some text
    cells: list[int] = []


class Evidence(BaseModel):
    answers: dict[str, Answer]
    numbers: dict[int, dict[str, float]] = {}  # the student's own variables, after each cell


@dataclass(frozen=True)
class Trace:
    """What an answer's code rests on, followed back as far as the earlier answers."""

    position: int = 0  # in the order in which the notebook runs
    uses: Collection[Spot] = ()  # those earlier answers
    statements: Mapping[int, Collection[str]] = field(default_factory=dict)  # and what each sets
    functions: Collection[str] = ()  # of the student's own
    helpers: Mapping[str, int] = field(default_factory=dict)  # variables, by the cell that set them
    overwritten: Collection[str] = ()  # the helpers that took a name from the setup cell
    examples: Collection[str] = ()  # the helpers that a worked example set
    unset: Collection[str] = ()  # names that nothing sets
    parts: Collection[str] = ()  # every expression in the statements
    spellings: Collection[str] = ()  # the names and expressions that hold this answer
    numbers: Collection[float] = ()  # typed into the statements
    failed: Collection[int] = ()  # cells that stopped before they reached one of the statements
    reads_data: bool = True  # a variable that it was given, an earlier answer or a file
    reads_files: bool = False


@dataclass(frozen=True)
class Replayed:
    """An answer as its code gives it on right inputs. None of this may reach a student."""

    reading: Reading = None
    recast: Reading = None  # with the right model in the form of the student's own, if it uses one
    shifted: Reading = None  # with library functions given other data, if it calls any
    cut_short: bool = False  # by a limit of the runner's, so it shows nothing
    unrounded: bool = False  # some rounding on the way was undone
    trials: Mapping[Mend, Reading] = field(default_factory=dict)
    sound: Collection[str] = ()  # helpers that held a quantity which the assignment knows
    unknown: Collection[str] = ()  # parts that held numbers, but no such quantity
    idle: Collection[str] = ()  # functions without which a plot draws the same
    resized: Collection[str] = ()  # helpers named after a quantity, but not of its size
    grids: Collection[str] = ()  # those of them that held one number, or evenly spaced ones


class Replays:
    """Runs parts of the student's code again, with the right values put in at `puts`.

    This base class has no code to run, which leaves the values alone to be marked.
    """

    has_code = False

    def trace(self, spot: Spot, puts: Collection[Spot]) -> Trace:
        return Trace()

    def in_order(
        self, key: Key, spots: Collection[Spot], puts: Collection[Spot]
    ) -> dict[Spot, Replayed]:
        """Replay the answers in one pass, on this key's data."""
        return {}

    def with_trials(
        self, key: Key, parts: Mapping[Spot, Collection[str]], puts: Collection[Spot]
    ) -> dict[Spot, Replayed]:
        """Replay each answer by itself, then with each of its `parts` as each known quantity."""
        return {}
