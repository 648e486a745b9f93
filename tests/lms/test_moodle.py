from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from babel.dates import format_datetime

from betahat.errors import BetahatError
from betahat.lms.moodle import LANGUAGES, submission_times
from tests.lms.samples import PEOPLE, WORKSHEET, saved

ZONE = ZoneInfo("Europe/Berlin")
GERMAN = (
    "ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,Bewertung kann geändert "
    "werden,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)\n"
    'Teilnehmer/in71,Jane Doe,jdoe@uni.example,,,"10,00",Ja,"Montag, 4. Januar 2027, 21:15",'
    '"Dienstag, 5. Januar 2027, 10:00"\n'
)
EVENING = datetime(2027, 1, 4, 21, 15, tzinfo=ZONE)


def read(tmp_path, text):
    sheet = saved(tmp_path, WORKSHEET.replace("Monday, 4 January 2027", text))
    times, unread = submission_times(sheet, PEOPLE, ZONE)
    return times.get("s01") or unread["s01"]


@pytest.mark.parametrize(
    "text",
    [
        "Monday, 4 January 2027, 9:15 PM",
        "Monday, January 4, 2027, 9:15\u202fpm",
        "lundi 4 janvier 2027, 21:15",
        "lunes, 4 de enero de 2027, 21:15",
        "segunda, 4 janeiro 2027, 21:15",
        "maanantai, 4. tammikuuta 2027, 21.15",
        "понедельник, 4 января 2027, 21:15",
        "2027年 01月 4日(月曜日) 21:15",
        "2027年01月4日 星期一 下午9:15",
        "2027-01-04 21:15:00",
    ],
)
def test_one_time_in_many_languages(tmp_path, text):
    assert read(tmp_path, text) == EVENING


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_language_is_taken_for_another(tmp_path, language):
    # October and November share a name across Croatian, Czech and Polish.
    for days in (59, 275, 310):
        moment = EVENING + timedelta(days=days)
        text = format_datetime(moment, "EEEE, d MMMM y, HH:mm", locale=language)
        assert read(tmp_path, text) == moment


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("04/01/2027 21:15", "day or the month"),
        ("Monday, 4 January 2027", "no time of day"),
        ("Dienstag, 4. Januar 2027, 21:15", "not a date"),
        ("-", "no submission"),
    ],
)
def test_a_time_is_never_guessed(tmp_path, text, cause):
    assert cause in read(tmp_path, text)


def test_the_column_is_found_in_another_language(tmp_path):
    assert submission_times(saved(tmp_path, GERMAN), PEOPLE, ZONE)[0] == {"s01": EVENING}


def test_a_worksheet_without_the_column_is_refused(tmp_path):
    sheet = saved(tmp_path, WORKSHEET.replace("Last modified (submission)", "Notes"))
    with pytest.raises(BetahatError, match="has no column"):
        submission_times(sheet, PEOPLE, ZONE)
