"""After an edit to the solutions, `grade` gives what `grade --force` gives."""

from tests.classroom import A, lost

LINE, VARIATION = "solutions/common/line.py", "solutions/common/variation.py"
ANSWERS = {
    "s1": {},
    "s2": {"s_e": "s_e = s2_e"},
    "s3": {"predict": "predict = lambda at: 7 * (beta0_hat + beta1_hat * at)"},
}


def marks(room, *options):
    room.run("grade", A, *options)
    return room.results()


def test_grade_agrees_with_force_after_an_edit_to_a_formula_and_to_a_mistake(room):
    for student, answers in ANSWERS.items():
        room.hand_in(student, room.notebook(**answers))
    before = marks(room)
    assert [lost(r) for r in before.values()] == [{}, {"s_e": "mistake"}, {"predict": "wrong"}]
    # The right function becomes that of s3, and the mistake of s2 is no longer the named one.
    room.edit(LINE, "    return line\n", "    return lambda at: 7 * line(at)\n")
    room.edit(VARIATION, 'units of y."""\n    return s2_e\n', 'units of y."""\n    return -s2_e\n')
    after, forced = marks(room), marks(room, "--force")
    assert lost(after["s1"]).keys() == {"predict"}
    assert lost(after["s2"])["s_e"] == "wrong"
    assert lost(after["s3"]) == {}
    assert [r.questions for r in after.values()] == [r.questions for r in forced.values()]
