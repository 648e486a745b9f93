"""The worksheet.py of a handout: the student's story, given values and self-check."""

from betahat.selfcheck.files import grading_worksheet_file, worksheet_file
from betahat.selfcheck.validation import validatable

__all__ = ["grading_worksheet_file", "validatable", "worksheet_file"]
