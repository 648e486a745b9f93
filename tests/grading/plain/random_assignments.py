"""Random plain assignments with simulated work, for property tests.

Names are reused, tests stand before and after their answers, and later cells give answers away.
"""

import copy

from nbformat.v4 import new_markdown_cell

from tests.grading.plain.plain_course import answer, checks, code, grade_id, locked, notebook, task

NAMES = ["result", "total", "values", "best", "count"]


def random_assignment(rng):
    """A source notebook, and a right answer for each of its answer cells."""
    known = {"start": rng.randrange(2, 9)}
    cells = [
        new_markdown_cell("# A problem set\n\nWork from the top to the bottom."),
        locked("setup", f"start = {known['start']}"),
    ]
    answers = {}
    for number in range(rng.randrange(2, 6)):
        prompt = f"Question {number} asks for one more number."
        cells.append(rng.choice([new_markdown_cell(prompt), task(f"ask{number}", 0, prompt)]))
        if rng.random() < 0.4:
            name = rng.choice(NAMES)
            known[name] = 100 + number
            given = f"{name} = {known[name]}"
            cells.append(rng.choice([code(given), locked(f"given{number}", given)]))
        asked = rng.sample(NAMES, rng.choice([1, 1, 2]))
        if rng.random() < 0.2:
            cells.append(checks(f"early{number}", 1, f"assert {asked[0]} != -{number + 1}"))
        for part, name in enumerate(asked):
            read, step = rng.choice(sorted(known.keys() - {name})), 10 * number + part + 1
            known[name] = known[read] + step
            solution = f"{name} = {read} + {step}"
            if rng.random() < 0.3:
                solution = (
                    f"def add{step}(v):\n    result = v + {step}\n    return result\n"
                    f"{name} = add{step}({read})"
                )
            answers[f"q{number}_{part}"] = solution
            cells.append(answer(f"q{number}_{part}", solution))
        exact = " and ".join(f"{name} == {known[name]}" for name in asked)
        cells.append(checks(f"t{number}", 2, f"assert {asked[0]} > 0, {number}", f"assert {exact}"))
        if rng.random() < 0.4:
            given = f"# The answer to question {number}\n{asked[0]} = {known[asked[0]]}"
            cells.append(rng.choice([code(given), locked(f"shown{number}", given)]))
    for index, cell in enumerate(cells):
        cell.id = f"id{index}"
    return notebook(*cells), answers


def random_work(released, answers, rng):
    """The release with some answers right, some wrong and some blank, and helper cells."""
    work = copy.deepcopy(released)
    for cell in list(work["cells"]):
        if (right := answers.get(grade_id(cell))) is None or rng.random() < 0.35:
            continue
        cell["source"] = right if rng.random() < 0.8 else f"{right} + 1000"
        if rng.random() < 0.2:
            name = f"helper_{grade_id(cell)}"
            cell["source"] += f" + {name}"
            helper = dict(code(f"{name} = 0")) | {"id": name}
            work["cells"].insert(work["cells"].index(cell), helper)
    return work
