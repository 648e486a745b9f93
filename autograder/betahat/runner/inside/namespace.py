"""Sets up a student's namespace, and reads from it whatever they have done to it."""

import builtins
import keyword
import os
import random
import re
import secrets
import sys
import warnings
from json import JSONEncoder
from typing import Any

import numpy.random

from betahat.runner.steps import MAX_ERROR_CHARACTERS, MAX_VALUE_BYTES

BUILTINS = {
    name: value
    for name, value in vars(builtins).items()
    if callable(value) and not keyword.iskeyword(name)
}
WORD = re.compile(r"\w+")
to_json = JSONEncoder().encode


def evaluate(expression: str, namespace: dict[str, Any]) -> str | None:
    """The value as JSON, unless too large. A builtin's name means the builtin, even if rebound."""
    used = {name: BUILTINS[name] for name in WORD.findall(expression) if name in BUILTINS}
    function = BUILTINS["eval"](f"lambda {', '.join(used)}: ({expression}\n)", namespace)
    text = to_json(function(**used))
    return text if len(text) <= MAX_VALUE_BYTES else None


def describe(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    name = type(error).__name__
    if name == "_IncompleteInputError":  # Python 3.13's private word for an unclosed bracket
        name = "SyntaxError"
    return (f"{name}: {text}" if text else name)[:MAX_ERROR_CHARACTERS]


def seed_generators(seed: int) -> None:
    random.seed(seed)
    numpy.random.seed(seed % 2**32)
    # Where an unseeded `default_rng()` gets its entropy. Forks must still differ from each other.
    repeatable, pid = random.Random(seed), os.getpid()
    vars(numpy.random.bit_generator)["randbits"] = lambda bits: (
        repeatable.getrandbits(bits) if os.getpid() == pid else secrets.randbits(bits)
    )


def make_unattended(shell: Any) -> None:
    """Have exit() stop its cell and not the shell, and have %pip install nothing."""
    shell.ask_exit = sys.exit
    warnings.filterwarnings("ignore", "To exit: use")
    for installer in ("pip", "conda", "mamba", "micromamba", "uv"):
        shell.register_magic_function(_install_nothing, "line", installer)


def _install_nothing(line: str) -> None:
    print("Packages cannot be installed during grading.")
