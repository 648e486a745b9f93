"""Times whole commands, start-up included, and builds the simulated classes that they run on."""

import compileall
import json
import os
import random
import select
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

import betahat
from betahat.course.template import template_root
from betahat.workflow.demo import answered
from betahat.workflow.release import handout_files

SAMPLE_SECONDS = 0.25
BIN = Path(sys.executable).parent


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float  # resident memory, summed over the command's processes


def compile_bytecode():
    """Without it, every start would pay for compiling, and nbgrader would pay the most."""
    compileall.compile_dir(Path(betahat.__file__).parent, quiet=1)
    compileall.compile_dir(Path(psutil.__file__).parents[1], quiet=2, workers=0)


def timed(program, *arguments, cwd):
    command = [BIN / program, *map(str, arguments)]
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryFile("w+") as said:
        start = time.perf_counter()
        process = psutil.Popen(
            command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, stdout=said, stderr=said
        )
        ended, peak = os.pidfd_open(process.pid), 0
        while not _has_ended(ended):
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
        seconds = time.perf_counter() - start
        os.close(ended)
        if code := process.wait():
            said.seek(0)
            raise subprocess.SubprocessError(f"{command} gave {code}:\n{said.read()[-3000:]}")
    return Timing(seconds, peak / 2**20)


def _has_ended(descriptor):
    return bool(select.select([descriptor], [], [], SAMPLE_SECONDS)[0])


def write_roster(path, students):
    rows = (f"s{n:04d},Simulated student {n},s{n:04d}@example.org\n" for n in range(students))
    path.write_text("id,name,email\n" + "".join(rows))


def simulated_work(lesson, student):
    """A worked handout. No two are the same text, and in least_squares half have slips."""
    rng = random.Random(student)
    written = [q.name for q in lesson.assignment.questions.values() if q.written]
    answers = dict.fromkeys(written, f"The simulated answer of {student}.")
    if lesson.name == "least_squares" and rng.random() < 0.5:
        script = tomllib.loads((template_root() / "data/demo_class.toml").read_text("utf-8"))
        answers |= {slip["question"]: slip["code"] for slip in rng.sample(script["slips"], 2)}
    notebook = answered(lesson, answers)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code" and cell["metadata"]["nbgrader"]["solution"]:
            cell["source"] += f"\n# {student}"
    return handout_files(lesson, student) | {f"{lesson.name}.ipynb": json.dumps(notebook).encode()}


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*titles):
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")
