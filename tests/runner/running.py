import psutil

from betahat.runner import Cell, Job, Limits

LIMITS = Limits(cell_seconds=10, memory_mb=300, output_kb=256, disk_mb=8, files=200, processes=8)
PRELOAD = ["pandas", "matplotlib.pyplot", "no_such_package"]


def run(runner, *cells, **options):
    return runner.run(Job([Cell(c) if isinstance(c, str) else c for c in cells], **options))


def value(runner, source, expression, **options):
    (result,) = run(runner, Cell(source, {"value": expression}), **options)
    assert result.error is None
    return result.values["value"]


def printed(result):
    return "".join(output.get("text", "") for output in result.outputs)


def is_dead(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
