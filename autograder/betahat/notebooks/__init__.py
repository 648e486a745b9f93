"""From what a student handed in to a notebook that is ready to run and safe to show.

Student code is only parsed here, never run.
"""

from betahat.notebooks.find import Found, find_notebooks
from betahat.notebooks.folder import Folder, read_folder
from betahat.notebooks.inert import clean_html, make_inert
from betahat.notebooks.leftovers import DATA_FILE
from betahat.notebooks.parse import Notebook, parse_notebook
from betahat.notebooks.reference import Reference
from betahat.notebooks.repair import Place, Repaired, repair

__all__ = [
    "DATA_FILE",
    "Folder",
    "Found",
    "Notebook",
    "Place",
    "Reference",
    "Repaired",
    "clean_html",
    "find_notebooks",
    "make_inert",
    "parse_notebook",
    "read_folder",
    "repair",
]
