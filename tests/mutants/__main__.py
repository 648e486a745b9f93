"""Grades mutants of right solutions, and prints each that was marked wrongly.

python -m tests.mutants --count 250             for each assignment
python -m tests.mutants inference --kind two    only pairs of slips, on one assignment
python -m tests.mutants exam/one/17             one trial again, with its code and verdicts
"""

import argparse
import math
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from rich.console import Console
from rich.table import Table

from tests.mutants.styles import STYLES
from tests.mutants.trials import KINDS, benches

MIX = ("one", "two", "one", "rounded", "one")


def main():
    parser = argparse.ArgumentParser(
        "python -m tests.mutants",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("what", nargs="*", default=list(STYLES), help="assignments, or trials")
    parser.add_argument("--count", type=int, default=20, help="trials for each assignment")
    parser.add_argument("--kind", choices=KINDS, help="in place of a mix of slips and roundings")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop early after so long")
    options = parser.parse_args()
    assignments = dict.fromkeys(what.partition("/")[0] for what in options.what)
    if unknown := assignments.keys() - STYLES.keys():
        parser.error(f"there are no solutions for {', '.join(sorted(unknown))}")
    totals = defaultdict(Counter)
    with (
        tempfile.TemporaryDirectory() as folder,
        benches(Path(folder) / "course", assignments) as (bench, runner),
    ):
        for assignment, kind, number, named in wanted(options):
            trial = bench[assignment].trial(kind, number, options.seed)
            finding = bench[assignment].grade(trial, runner)
            if named and len(options.what) == 1:
                print(*trial.answers.values(), sep="\n", end="\n\n")
            if finding.wrong or finding.left_to_a_person or named:
                print(finding, end="\n\n", flush=True)
            for row in (assignment, f"all: {kind}", "all"):
                totals[row].update(figures(finding))
    table = Table("", *totals["all"], box=None)
    for row in sorted(totals, key=lambda row: (row.startswith("all"), row == "all", row)):
        table.add_row(row, *map(str, totals[row].values()))
    Console(width=120).print(table)
    return totals["all"]["trials"] != totals["all"]["marked rightly"]


def wanted(options):
    """The assignments take turns, so that a run that is cut short has a share of each."""
    for what in options.what:
        if "/" in what:
            assignment, kind, number = what.split("/")
            yield assignment, kind, int(number), True
    made, end = Counter(), time.monotonic() + 60 * options.minutes
    for at in range(options.count):
        if time.monotonic() > end:
            return
        kind = options.kind or MIX[at % len(MIX)]
        yield from ((what, kind, made[kind], False) for what in options.what if "/" not in what)
        made[kind] += 1


def figures(finding):
    return {
        "trials": 1,
        "marked rightly": int(not finding.wrong),
        "marks": len(finding.results),
        "too low": finding.too_low,
        "too high": finding.too_high,
        "left to a person": len(finding.left_to_a_person),
    }


if __name__ == "__main__":
    sys.exit(main())
