"""Builds what release/ should hold. `make release` runs this to write it."""

import shutil
import tempfile
from pathlib import Path

from betahat.course.course import Course
from betahat.course.lesson import Lesson
from betahat.files.writing import write_files
from betahat.workflow.init import create_course
from betahat.workflow.release import common_files

RELEASE = Path(__file__).parents[1] / "release"


def released_files(root):
    with Course(root) as course:
        return {
            f"{name}/{path}": content
            for name in course.own_data_assignments()
            for path, content in common_files(Lesson(course, name)).items()
        }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        create_course(Path(scratch))
        files = released_files(Path(scratch))
    shutil.rmtree(RELEASE, ignore_errors=True)
    write_files(RELEASE, files)
