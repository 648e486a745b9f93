from itertools import permutations

import pytest

from betahat.errors import BetahatError
from betahat.lms.roster import Person, check_id, merge, read_roster
from tests.lms import samples
from tests.lms.samples import PEOPLE, saved


def read(tmp_path, content):
    return read_roster(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "format", "skipped"),
    [
        (samples.CANVAS, "canvas", 3),
        (samples.WORKSHEET, "moodle_worksheet", 0),
        (samples.MOODLE, "moodle", 0),
        (samples.BLACKBOARD, "blackboard", 1),
        (samples.BRIGHTSPACE, "brightspace", 0),
    ],
)
def test_every_download_gives_the_logins(tmp_path, content, format, skipped):
    roster = read(tmp_path, content)
    assert [person.id for person in roster.people] == ["jdoe", "jn", "lw"]
    assert (roster.format, len(roster.skipped)) == (format, skipped)
    assert "Núñez" in roster.people[1].name


def test_canvas_ids_are_kept_for_matching(tmp_path):
    jane = read(tmp_path, samples.CANVAS).people[0]
    assert jane.lms_ids == {"canvas": "1001", "login": "JDoe", "student_number": "00123"}
    assert (jane.first_name, jane.last_name) == ("Jane", "Doe")


def test_a_real_student_named_test_stays(tmp_path):
    content = samples.CANVAS.replace('"Wei, Li"', '"Student, Test"')
    assert len(read(tmp_path, content).people) == 3


@pytest.mark.parametrize(
    "content",
    [
        "id,name,email\n007,Jane Doe,j@uni.example\n",
        "Students\n\nE-Mail;Student ID;Full Name\nj@uni.example;'007;Jane  Doe\n",
        "id,first_name,last_name,email,lms_user_id\n007,Jane,Doe,j@uni.example,\n",
        "ID,Name,Surname,Email\n007,Jane,Doe,j@uni.example\n",
    ],
)
def test_plain_lists(tmp_path, content):
    (jane,) = read(tmp_path, content).people
    assert (jane.id, jane.name, jane.email) == ("007", "Jane Doe", "j@uni.example")


def test_two_addresses_with_one_mailbox_name_stay_apart(tmp_path):
    roster = read(tmp_path, "email\nann@a.example\nann@b.example\nbo@a.example\n")
    assert [person.id for person in roster.people] == ["ann@a.example", "ann@b.example", "bo"]


def test_all_faults_are_named_at_once(tmp_path):
    with pytest.raises(BetahatError) as error:
        read(tmp_path, "id,name\nAnn,A\n../x,B\nann,C\n,Dee\n1.23457E+11,E\n")
    for part in ("'Ann' on line 2 and 'ann' on line 4", "line 3", "Dee has no id", "rounded"):
        assert part in str(error.value)


def test_a_list_without_ids_says_what_it_has(tmp_path):
    with pytest.raises(BetahatError, match='columns are "name", "year"'):
        read(tmp_path, "name,year\nAnn,1\n")


@pytest.mark.parametrize(
    "id", ["", ".", "..", "a/b", "a\\b", "a+b", "a*", "a b", "-a", "a.", "a\n", "NUL", "a" * 101]
)
def test_unsafe_ids(id):
    with pytest.raises(BetahatError):
        check_id(id)


@pytest.mark.parametrize("id", ["007", "j.o'neil@uni.example", "josé", "a-b_c"])
def test_safe_ids(id):
    assert check_id(id) == id


def test_any_two_downloads_in_either_order_never_double_anyone(tmp_path):
    rosters = [PEOPLE, *(read(tmp_path, content).people for content in samples.DOWNLOADS)]
    for first, second in permutations(rosters, 2):
        merged = merge(first, second)
        assert [p.id for p in merged.people] == [p.id for p in first]
        assert merge(merged.people, second).updated == []


def test_merge_adds_and_updates_but_drops_and_blanks_nothing():
    merged = merge(PEOPLE, [Person(id="s01", name="Jane Roe"), Person(id="s04", name="Li Wei")])
    assert (merged.added, merged.updated) == (["s04"], ["s01"])
    jane = Person(id="s01", name="Jane Roe", email="jdoe@uni.example")
    assert merged.people == [jane, *PEOPLE[1:], Person(id="s04", name="Li Wei")]


def test_a_changed_login_and_name_keep_the_id(tmp_path):
    later = samples.CANVAS.replace("JDoe", "jroe").replace("Doe, Jane", "Roe, Jane")
    merged = merge(read(tmp_path, samples.CANVAS).people, read(tmp_path, later).people)
    assert (merged.added, merged.recognised) == ([], {"jroe": "jdoe"})


def test_a_namesake_who_joins_later_is_added(tmp_path):
    later = samples.CANVAS + '"Wei, Li",1004,00126,lw2,Section 1,,,\n'
    merged = merge(read(tmp_path, samples.CANVAS).people, read(tmp_path, later).people)
    assert merged.added == ["lw2"]


def test_namesakes_are_not_guessed_and_the_advice_works(tmp_path):
    twins = [Person(id="s03", name="Li Wei"), Person(id="s04", name="Li Wei")]
    canvas = read(tmp_path, samples.CANVAS).people
    with pytest.raises(BetahatError, match="could be s03 or s04"):
        merge(twins, canvas)
    told = merge(twins, read(tmp_path, "id,username\ns03,lw2\ns04,lw\n").people)
    assert merge(told.people, canvas).recognised == {"lw": "s04"}


def test_another_person_cannot_take_over_an_id(tmp_path):
    other = samples.MOODLE.replace("Jane,Doe,00123", "John,Doe,00999")
    with pytest.raises(BetahatError, match=r"John Doe .* has the id of Jane Doe"):
        merge(read(tmp_path, samples.MOODLE).people, read(tmp_path, other).people)


def test_a_shared_address_does_not_make_two_people_one():
    merged = merge(PEOPLE, [Person(id="s04", name="John Doe", email="jdoe@uni.example")])
    assert (merged.added, merged.updated) == (["s04"], [])


def test_a_total_row_is_no_student(tmp_path):
    roster = read(tmp_path, samples.BRIGHTSPACE + "Total,,,,,2.5,\n")
    assert (len(roster.people), roster.skipped) == (3, ["line 5: a summary row"])


@pytest.mark.parametrize(
    "content",
    [
        "id,name,email\ns02,Jane Doe,jdoe@uni.example\ns01,José Núñez,jn@uni.example\n",
        'id,name\ns02,"Doe, Jane"\ns01,Jose Nunez\n',
        "id,email\ns02,JDoe@uni.example\ns01,jn@uni.example\n",
        "id,name\ns02,Jane Doe\n",
    ],
)
def test_swapped_ids_are_refused(tmp_path, content):
    with pytest.raises(BetahatError, match=r"s02 is José Núñez, but .* of Jane Doe \(s01\)"):
        merge(PEOPLE, read(tmp_path, content).people)


def test_becoming_a_namesake_is_no_swap():
    rows = [Person(id="s01", name="Li Wei"), Person(id="s03", name="Li Wei")]
    assert merge(PEOPLE, rows).updated == ["s01"]


@pytest.mark.parametrize("row", [Person(id="S01"), Person(id="S01", name="Rita Roe")])
def test_an_id_in_another_letter_case_is_refused(row):
    with pytest.raises(BetahatError, match="'S01' differs only in letter case"):
        merge(PEOPLE, [row])


def test_the_same_student_in_another_letter_case_keeps_their_id():
    merged = merge(PEOPLE, [Person(id="S01", name="Jane Doe")])
    assert (merged.people, merged.recognised) == (PEOPLE, {"S01": "s01"})


def test_staff_are_not_students(tmp_path):
    staff = ["Teacher", "Non-editing teacher", "TaEnrollment", "Course Builder", "Manager, Tutor"]
    students = ["Student", "Learner", "", "Tutor, Student"]
    rows = [f'p{number},"{role}"' for number, role in enumerate(staff + students)]
    roster = read(tmp_path, "\n".join(["id,Roles", *rows]))
    assert [person.id for person in roster.people] == ["p5", "p6", "p7", "p8"]


def test_numbers_that_passed_through_pandas_are_whole_again(tmp_path):
    jane = read(tmp_path, samples.CANVAS.replace("1001,00123", "1001.0,123.0")).people[0]
    assert (jane.lms_ids["canvas"], jane.lms_ids["student_number"]) == ("1001", "123")
