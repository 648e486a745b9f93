"""What the runs of one notebook showed. It is stored, so that marking again needs no run."""

from pydantic import BaseModel

from betahat.answers.capture import Reading


class Observation(BaseModel):
    """One answer, read at one place in the notebook, in each run."""

    own: Reading
    hidden: Reading = None  # on the hidden data
    shifted: Reading = None  # with library fits shifted; None where that shows nothing
    plainly_drawn: bool = False  # a plot of variables alone, so not run on the hidden data
    afresh: bool = False  # a later attempt that does not build on the first


class Answer(BaseModel):
    attempts: list[Observation] = []  # the answer cell first, then a later cell that changed it
    failure: str = ""  # completes "The cell ...", if it did not finish
    stand_in: Reading = None  # what later cells were given because this one was unusable
    written: bool = False  # a written answer has some text
    cells: list[int] = []


class Evidence(BaseModel):
    answers: dict[str, Answer]
