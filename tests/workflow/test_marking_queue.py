"""The queue, rubrics, undo and regrade requests, without any page."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from betahat.course.course import Course
from betahat.course.final_scores import final_score
from betahat.course.mirror import mirror_gradebook
from betahat.course.rubrics import RubricItem
from betahat.errors import Refusal
from betahat.workflow import marking_queue, regrade_requests, roster
from betahat.workflow.collect import hand_in
from betahat.workflow.feedback import FeedbackWriter
from betahat.workflow.grade import grade_class
from betahat.workflow.marking_material import material
from betahat.workflow.marking_queue import AsRead, Decision, MarkingOptions, MarkingQueue
from betahat.workflow.rubrics import rubric_digest
from tests.classroom import AUTOMATIC_POINTS, A, question
from tests.cli.in_process import attempt
from tests.grading.plain import plain_course as plain
from tests.to_mark import CLASS, Q, to_mark, write, written
from tests.workflow.test_records import in_formgrader

ONE, TWO = CLASS[:2]


@pytest.fixture
def room(released, tmp_path):
    with to_mark(released, tmp_path) as room:
        yield room


@pytest.fixture
def queue(room):
    return MarkingQueue(room.course, A)


def read(queue, student, key=Q):
    (answer,) = [answer for answer in queue.answers(key) if answer.student == student]
    return AsRead.of(queue.look(answer), queue.rubric(answer.question).current())


def give(queue, student, by="A", key=Q, **decision):
    queue.save(key, read(queue, student, key), Decision(**decision), by)


def edit(queue, *items, from_full=False, key=Q):
    rubric = queue.rubric(queue.answers(key)[0].question)
    items = [RubricItem(id=id, points=points, sentence=text) for id, points, text in items]
    return rubric.edit(items, from_full, rubric_digest(rubric.current()), by="A")


def undo(queue, by="A"):
    last = marking_queue.last_marked(queue.answers(Q), by)
    queue.undo(Q, last.code, last.mark.number, by)
    return last


def ask(room, name=Q, text="Look again, please."):
    return regrade_requests.ask_for_regrade(room.course, A, ONE, A, name, text)


def replies(room):
    known = regrade_requests.regrade_requests(room.course, A, ONE)
    return [each.reply and each.reply.reply for each in known]


def test_markers_with_their_own_connections_each_get_different_answers(room):
    def mark_all(name):
        seen = []
        with Course(room.root) as course:
            queue = MarkingQueue(course, A)
            while found := queue.next(Q, name):
                seen.append(found.answer.student)
                give(queue, seen[-1], name, score=2)
        return seen

    with ThreadPoolExecutor() as pool:
        seen = [student for each in pool.map(mark_all, "ABC") for student in each]
    assert sorted(seen) == CLASS


def test_an_answer_stays_with_its_marker_until_it_is_abandoned(queue, monkeypatch):
    queue.set_options(MarkingOptions(shuffled=False))
    first = queue.next(Q, "A").answer
    assert [queue.next(Q, name).answer.student for name in "ABA"] == [ONE, TWO, ONE]
    with pytest.raises(Refusal, match="A has that answer open"):
        queue.open(Q, first.code, "B")
    assert queue.next(Q, "A", after=first.code).answer.student == CLASS[2]
    assert [queue.next(Q, name).answer.student for name in "CDE"] == [ONE, *CLASS[3:]]
    assert queue.next(Q, "F") is None
    monkeypatch.setattr(marking_queue, "CLAIM_TIME", timedelta(0))
    assert queue.next(Q, "F").answer.student == ONE


def test_the_order_is_shuffled_by_the_course_s_secret(room):
    def order(id):
        identity = room.course.store.identity.get("").model_copy(update={"id": id})
        room.course.store.identity.put("", {"": identity})
        queue = MarkingQueue(room.course, A)
        students = [queue.next(Q, name).answer.student for name in "ABCDE"]
        for name in "ABCDE":
            queue.release(name)
        return students

    room.course.gradebook  # noqa: B018 - opened while its id is still the store's
    assert CLASS != order("one") != order("two") != CLASS


def test_a_clash_shows_the_other_mark_and_a_repeat_is_saved_once(queue, room):
    seen = read(queue, ONE)
    for _ in range(2):
        queue.save(Q, seen, Decision(items=[1, 2], comment="Units?"), "A")
    for by, decision in (("B", Decision(items=[1, 2], comment="Units?")), ("A", Decision(score=1))):
        with pytest.raises(Refusal, match=r"not saved.*2 of 3, from A .*Units\?") as refusal:
            queue.save(Q, seen, decision, by)
        assert ONE not in str(refusal.value)
    assert [mark.by for mark in room.course.store.marks.of(A, ONE)] == ["A"]


def test_an_edit_of_the_rubric_rescores_all_but_plain_numbers(queue, room):
    give(queue, ONE, items=[1, 3], comment="Nearly.")
    give(queue, TWO, "B", score=2)
    give(queue, CLASS[2], items=[])
    stale = read(queue, CLASS[3])
    rubric = edit(queue, (1, 2.5, "The slope."), (2, 0.5, "The scatter."), (0, -1, "A cause."))
    assert [item.id for item in rubric.items] == [1, 2, 4]  # the removed 3 is not used again
    assert [written(room, id).score for id in CLASS[:3]] == [2.5, 2, 0]
    assert final_score(room.course, A, ONE).score == AUTOMATIC_POINTS + 2.5
    assert queue.progress()[0].means == {"A": (2, 1.25), "B": (1, 2)}
    assert written(room, ONE).comment == (
        "- The slope. **+2.5**\n\nNot found in your answer:\n\n"
        "- The scatter. **0 of 0.5**\n\nNearly."
    )
    assert "The scatter." in FeedbackWriter(room.course, A).page(final_score(room.course, A, ONE))
    with pytest.raises(Refusal, match="rubric has just been changed"):
        queue.save(Q, stale, Decision(items=[1]), "A")
    give(queue, CLASS[3], items=[4])
    assert written(room, CLASS[3]).score == 0
    assert [mark.score for mark in room.course.store.marks.of(A, ONE)] == [2]


def test_formgrader_follows_the_rubric_until_a_number_is_typed_there(queue, room):
    give(queue, ONE, items=[1])
    edit(queue, (1, 1.5, "The slope."), (2, 1.5, "The rest."))
    mirror_gradebook(room.course, A, [ONE])
    assert in_formgrader(room, student=ONE)[0] == 1.5
    in_formgrader(room, student=ONE, manual_score=3)
    assert (written(room, ONE).score, written(room, ONE).comment) == (3, "")
    edit(queue, (1, 1, "The slope."), (2, 2, "The rest."))
    assert written(room, ONE).score == 3


def test_the_author_s_later_edit_moves_no_tick_and_new_points_keep_the_share(queue, room):
    give(queue, ONE, items=[1])
    rubric = '[(5, "Something else."), (1, "More.")]'
    room.edit(f"solutions/{A}.py", "points=3, rubric=RUBRIC", f"points=6, rubric={rubric}")
    room.grade()
    marked = written(room, ONE)
    assert (marked.score, "Something else" in marked.comment) == (2, False)
    assert queue.rubric(marked).is_redeclared()
    give(queue, TWO, items=[1, 2, 3])
    assert written(room, TWO).score == 6


def test_changing_the_points_alone_scales_the_rubric(queue, room):
    give(queue, ONE, items=[1, 2])
    room.edit(f"solutions/{A}.py", "points=3, rubric", "points=4, rubric")
    room.grade()
    give(queue, TWO, items=[1, 2, 3])
    assert [written(room, id).score for id in (ONE, TWO)] == [pytest.approx(8 / 3), 4]
    assert not queue.rubric(written(room, ONE)).is_redeclared()


def test_a_rubric_that_makes_no_sense_is_refused(queue):
    for items, cause in (
        ([], "from 1 to"),
        ([(1, 1, " ")], "needs a sentence"),
        ([(1, 4, "Too much.")], "from -3 to 3"),
        ([(1, 1, "One."), (1, 2, "Two.")], "no such item"),
        ([(1, -1, "Off.")], "everyone would get 0"),
    ):
        with pytest.raises(Refusal, match=cause):
            edit(queue, *items)


def test_undo_walks_back_through_one_s_own_marks_and_deletes_none(queue, room):
    give(queue, ONE, "B", score=1, comment="Thin.")
    give(queue, TWO, items=[1])
    give(queue, ONE, items=[1, 2, 3], comment="")
    last = undo(queue)
    queue.undo(Q, last.code, last.mark.number, "A")
    assert (written(room, ONE).score, written(room, ONE).comment) == (1, "Thin.")
    assert queue.progress()[0].means == {"A": (1, 1), "B": (1, 1)}
    with pytest.raises(Refusal, match="not yours"):
        queue.undo(Q, last.code, 1, "A")
    undo(queue)
    assert (written(room, TWO).score, queue.progress()[0].waiting) == (None, 4)
    assert len(room.course.store.marks.of(A, ONE)) == 3
    give(queue, ONE, "C", score=2)
    with pytest.raises(Refusal, match="since been given 2 of 3, from C"):
        queue.undo(Q, last.code, 1, "B")


def test_the_queue_follows_new_work_formgrader_and_the_roster(queue, room):
    give(queue, ONE, score=1, comment="Thin.")
    seen = read(queue, TWO)
    for id in (ONE, TWO):
        write(room, id, "A better answer.")
    room.grade()
    queue.save(Q, seen, Decision(score=3), "A")  # for what the marker read
    in_formgrader(room, student=CLASS[2], manual_score=2)
    roster.remove_student(room.course, CLASS[3])
    opened = {f.answer.student: f for name in "ABCDE" if (f := queue.next(Q, name))}
    assert sorted(opened) == [ONE, TWO, CLASS[4]]
    assert [opened[id].answer.earlier.score for id in (ONE, TWO)] == [1, 3]
    shown = material(room.course, A, opened[ONE], anonymous=True)
    assert shown.work == [("markdown", "A better answer.")]
    assert shown.earlier_work[0].content.endswith("[name] ([name])")


def test_an_answer_that_the_grader_could_not_decide_comes_with_the_notebook(queue, room):
    helper = "def spread(v):\n    return np.sum(np.abs(v))\nSxx = spread(x - x_bar)"
    write(
        room, ONE, "Up.", Sxx=helper, sse="sse = spread(residuals)", sst="sst = spread(y - y_bar)"
    )
    room.grade()
    found = queue.next("sse", "A")
    shown = material(room.course, A, found, anonymous=True)
    assert "may have the same slip" in shown.message
    assert any("def spread" in block.content for block in shown.notebook)
    give(queue, ONE, key="sse", score=1)
    assert question(final_score(room.course, A, ONE), "sse").score == 1


def test_a_request_joins_the_queue_and_its_reply_is_undone_with_the_mark(queue, room):
    with pytest.raises(Refusal, match="still to be marked"):
        ask(room)
    give(queue, ONE, items=[1])
    assert ask(room) == ask(room)
    with pytest.raises(Refusal, match="still waiting"):
        ask(room, text="And another thing.")
    assert (queue.progress()[0].waiting, replies(room)) == (5, [None])
    with pytest.raises(Refusal, match="Write a reply"):
        give(queue, ONE, items=[1, 2])
    give(queue, ONE, items=[1, 2], reply="You are right.")
    assert (written(room, ONE).score, replies(room)) == (2, ["You are right."])
    undo(queue)
    assert (written(room, ONE).score, replies(room)) == (1, [None])


def test_a_reply_without_a_score_overrides_nothing_and_requests_are_limited(queue, room):
    for number in (1, 2, 3):
        ask(room, "r2")
        assert queue.next("r2", "A").answer.request.number == number
        regrade_requests.reply_to_request(room.course, A, ONE, number, "It stands.")
        assert queue.next("r2", "A") is None
    marked = question(final_score(room.course, A, ONE), "r2")
    assert (marked.score, marked.auto_score, replies(room)) == (2, None, ["It stands."] * 3)
    for name, text, cause in (
        ("r2", "Again.", "3 times"),
        ("nothing", "Why?", "no mark for that"),
        ("sse", " ", "Say what"),
        ("sse", "x" * 5001, "5,000 characters"),
    ):
        with pytest.raises(Refusal, match=cause):
            ask(room, name, text)


def test_review_ticks_items_replies_and_keeps_off_another_marker_s_answer(queue, room, monkeypatch):
    monkeypatch.chdir(room.root)
    give(queue, ONE, score=1)
    ask(room)
    queue.open(Q, read(queue, CLASS[2]).code, "B")
    code, _, shown = attempt("review", A, typed="= It stands.\n+ac Units?\n3\n")
    assert (code, "their slope" in shown, "Another marker has taken" in shown) == (1, True, True)
    assert [written(room, id).score for id in CLASS] == [1, 2, None, None, None]
    assert (replies(room), list(queue.claims())) == (["It stands."], ["B"])


def test_review_refuses_a_clash_and_shows_the_other_mark(queue, room, monkeypatch):
    def slow_to_type(prompt):
        if written(room, ONE).score is not None:
            return "q"
        give(queue, ONE, "B", score=0.5)
        return "3"

    monkeypatch.chdir(room.root)
    monkeypatch.setattr("betahat.cli.review.ask", slow_to_type)
    assert "0.5 of 3, from B" in " ".join(attempt("review", A)[2].split())
    assert written(room, ONE).score == 0.5


def test_a_plain_nbgrader_question_can_be_given_a_rubric_and_hides_its_tests(tmp_path):
    solution = "### BEGIN SOLUTION\na = 41 + 1\n### END SOLUTION"
    cells = [plain.answer("a", solution), plain.checks("ta", 1, hidden="assert a == 6 * 7")]
    source = plain.notebook(*cells, plain.written("why", 2), plain.task("talk", 1))
    plain.PlainCourse(tmp_path).generate("hw", {"one": source})
    work = (tmp_path / "release/hw/one.ipynb").read_bytes().replace(b"YOUR ANSWER HERE", b"So.")
    with Course(tmp_path) as course:
        hand_in(course, "hw", "kim", {"one.ipynb": work.replace(b"raise NotImpl", b"a = 3 #")})
        grade_class(course, "hw")
        queue = MarkingQueue(course, "hw")
        assert [each.key for each in queue.progress()] == ["one.why", "one.talk"]
        edit(queue, (0, -0.5, "Too short."), from_full=True, key="one.why")
        give(queue, "kim", key="one.why", items=[1])
        marked = question(final_score(course, "hw", "kim"), "why")
        assert (marked.score, marked.comment) == (1.5, "- Too short. **-0.5**")
        task = repr(material(course, "hw", queue.next("one.talk", "A"), anonymous=True))
        assert "a = 3" in task
        assert "6 * 7" not in task
        assert "41 + 1" not in task
