"""Marking as Formgrader does it."""

from nbgrader.api import Gradebook


def mark_by_hand(config, assignment, student, notebook, cell, score, comment=None):
    with Gradebook(config.db_url, config.course_id) as book:
        grade = book.find_grade(cell, notebook, assignment, student)
        grade.manual_score = score
        grade.needs_manual_grade = score is None and grade.auto_score is None
        if comment is not None:
            book.find_comment(cell, notebook, assignment, student).manual_comment = comment
        book.db.commit()
