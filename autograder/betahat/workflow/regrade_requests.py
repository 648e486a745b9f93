"""A student's request to have a question looked at again, and the reply.

The reply is part of a mark, so the two are saved together, clash together and are undone together.
"""

from dataclasses import dataclass
from http import HTTPStatus

from betahat.course.course import Course
from betahat.course.final_scores import final_score
from betahat.course.mirror import mirror_gradebook
from betahat.course.records import Entry, Mark
from betahat.course.store import Log
from betahat.errors import Refusal
from betahat.workflow.review import add_mark, not_undone, plain_score

LONGEST_TEXT = 5_000  # characters of a request, a reply or a comment
MOST_REQUESTS = 3  # from one student about one question


class RegradeRequest(Entry):
    number: int  # from 1, among the student's requests about the assignment
    notebook: str
    question: str
    attempt: int
    score: float  # when they asked
    text: str


@dataclass(frozen=True)
class RequestAndReply:
    request: RegradeRequest
    reply: Mark | None  # its `reply` is the text; None while the request waits


def ask_for_regrade(
    course: Course, assignment: str, student: str, notebook: str, question: str, text: str
) -> RegradeRequest:
    """About the attempt that counts. The caller checks that the student may see its marks."""
    text = typed_text(text, "request")
    if not text:
        raise Refusal(HTTPStatus.BAD_REQUEST, "Say what you think the marking overlooked.")
    result = final_score(course, assignment, student)
    asked = next(
        (q for q in result.questions if (q.notebook, q.name) == (notebook, question)), None
    )
    if asked is None or asked.verdict == "void" or result.status != "graded":
        raise Refusal(HTTPStatus.NOT_FOUND, "You have no mark for that question.")
    if asked.score is None:
        raise Refusal(HTTPStatus.CONFLICT, "That question has still to be marked.")
    with course.store.transaction():
        known = regrade_requests(course, assignment, student)
        same = [
            k for k in known if (k.request.notebook, k.request.question) == (notebook, question)
        ]
        if same and same[-1].reply is None:
            if same[-1].request.text == text:  # sent twice
                return same[-1].request
            raise Refusal(HTTPStatus.CONFLICT, "Your request about that question is still waiting.")
        if len(same) >= MOST_REQUESTS:
            message = (
                f"You have asked about that question {MOST_REQUESTS} times. See your instructor."
            )
            raise Refusal(HTTPStatus.CONFLICT, message)
        request = RegradeRequest(
            by=student,
            number=len(known) + 1,
            notebook=notebook,
            question=question,
            attempt=result.attempt or 0,
            score=asked.score,
            text=text,
        )
        _log(course).add(assignment, student, request)
    return request


def regrade_requests(course: Course, assignment: str, student: str) -> list[RequestAndReply]:
    """One student's, oldest first."""
    requests = _log(course).of(assignment, student)
    marks = not_undone(course.store.marks.of(assignment, student)) if requests else []
    replies = {mark.request: mark for mark in marks}
    return [RequestAndReply(request, replies.get(request.number)) for request in requests]


def reply_to_request(
    course: Course,
    assignment: str,
    student: str,
    number: int,
    text: str,
    score: float | None = None,
    *,
    by: str = "",
) -> Mark:
    """Without a score, the mark stays as it is."""
    result = final_score(course, assignment, student)
    known = regrade_requests(course, assignment, student)
    waiting = [k.request for k in known if k.request.number == number and k.reply is None]
    cells = [(request.notebook, request.question) for request in waiting]
    question = next((q for q in result.questions if (q.notebook, q.name) in cells), None)
    if question is None:
        raise Refusal(HTTPStatus.CONFLICT, "That request is not waiting for a reply.")
    changes = reply_fields(number, text) | ({} if score is None else plain_score(question, score))
    mark = add_mark(course, assignment, result, question, changes, by)
    mirror_gradebook(course, assignment, [student])
    return mark


def reply_fields(number: int, text: str) -> dict[str, object]:
    """The fields of a mark that answers this request."""
    if not (text := typed_text(text, "reply")):
        raise Refusal(HTTPStatus.BAD_REQUEST, "Write a reply to the student's request.")
    return {"request": number, "reply": text}


def typed_text(text: str, what: str) -> str:
    """With plain line ends, and no longer than the limit."""
    text = text.replace("\r\n", "\n").strip()
    if len(text) > LONGEST_TEXT:
        message = f"A {what} may have {LONGEST_TEXT:,} characters, and this has {len(text):,}."
        raise Refusal(HTTPStatus.BAD_REQUEST, message)
    return text


def _log(course: Course) -> Log[RegradeRequest]:
    return Log(course.store, "regrade_requests", RegradeRequest)
