"""A simulated class of three, in the layout of each system's download."""

import csv
import io
import zipfile

from betahat.lms.people import Person
from betahat.results import QuestionResult, StudentResult

CANVAS = f"""\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz 1 (4700),Least Squares (4711),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,10.00,(read only)
"Doe, Jane",1001,00123,JDoe,Section 1,4.50,,85.00
"Núñez, José",1002,00124,jn,Section 1,EX,3.25,70.50
"Wei, Li",1003,00125,lw,Section 1,,,60.00
"Student, Test",1099,,{"a1" * 20},Section 1,,,
"""
WORKSHEET = """\
Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,\
Last modified (submission),Last modified (grade),Feedback comments
Participant 71,Jane Doe,jdoe@uni.example,Submitted,,100.00,Yes,"Monday, 4 January 2027",-,
Participant 72,José Núñez,jn@uni.example,Submitted,55.50,100.00,Yes,-,-,Good
Participant 73,Li Wei,lw@uni.example,No submission,,100.00,Yes,-,-,
"""
MOODLE = """\
First name,Last name,ID number,Institution,Department,Email address,Course total (Real)
Jane,Doe,00123,,,jdoe@uni.example,8.50
José,Núñez,00124,,,jn@uni.example,-
Li,Wei,00125,,,lw@uni.example,-
"""
BLACKBOARD = """\
Last Name,First Name,Username,Student ID,Last Access,Availability,\
Total [Total Pts: up to 40 Score] |300,Least Squares [Total Pts: 40 Score] |337483
Doe,Jane,jdoe,00123,2027-01-04 09:15:00,Yes,8.50,
Núñez,José,jn,00124,2027-01-04 09:15:00,Yes,7.25,Needs Grading
Wei,Li,lw,00125,,Yes,,
Teacher,Preview,teach_previewuser,,,Yes,,
"""
BRIGHTSPACE = """\
OrgDefinedId,Username,Last Name,First Name,Email,\
Least Squares Points Grade <Numeric MaxPoints:10 Weight:5>,End-of-Line Indicator
#00123,#jdoe,Doe,Jane,jdoe@uni.example,,#
#00124,#jn,Núñez,José,jn@uni.example,2.5,#
#00125,#lw,Wei,Li,lw@uni.example,,#
"""
DOWNLOADS = [CANVAS, WORKSHEET, MOODLE, BLACKBOARD, BRIGHTSPACE]

PEOPLE = [
    Person(id="s01", name="Jane Doe", email="jdoe@uni.example"),
    Person(id="s02", name="José Núñez", email="jn@uni.example"),
    Person(id="s03", name="Li Wei", email="lw@uni.example"),
]


def saved(folder, content, name="file.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def cells(text, delimiter=","):
    text = text.decode() if isinstance(text, bytes) else text
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def result(id, score=17.0, *, status="graded", manual=False, **fields):
    questions = [QuestionResult(name="s_e", verdict="correct", score=score, max_score=18)]
    questions.append(
        QuestionResult(name="why", verdict="manual", score=None if manual else 0, max_score=2)
    )
    return StudentResult(id=id, status=status, max_score=20, questions=questions, **fields)
