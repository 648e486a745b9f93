"""Both of the runner's engines against nbclient, on the same cells."""

import base64
import io
import re

import nbformat
import pytest
from nbclient import NotebookClient
from PIL import Image

from betahat.runner import Runner, pool
from tests.runner.running import LIMITS, run

FILES = {"helper.py": b"ANSWER = 42\n", "data/table.csv": b"a,b\n1,2\n"}
CASES = {
    "results": ["a = 2\na + 1", "a;", "None", "_", "Out[1], _1", "", "'text'", "  a", ">>> a"],
    "streams": ["import sys\nprint('é', flush=True)\nprint('no', file=sys.stderr)", "print(1)\n2"],
    "line magics": [
        "%env COLOUR=red",
        "colour = %env COLOUR\ncolour",
        "%precision 2\n1 / 3",
        "%precision",
        "%run helper.py\nANSWER",
        "# is this a magic?\n%who_ls int",
        "len?",
    ],
    "cell magics": [
        "%%capture caught\nprint('quiet')\ndisplay(1)",
        "caught.stdout, caught.outputs[0].data",
        "%%capture\n%%time\ntimed = 3",
        "timed",
        "%%writefile note.txt\nhello",
        "%%html\n<b>bold</b>",
        "%%bash\ncat note.txt",
    ],
    "shell escapes": [
        "word = 'hi'\n!echo {word} $word",
        "found = !ls data\nfound",
        "!echo a | tr a b; exit 3",
        "_exit_code",
    ],
    "rich display": [
        "from IPython.display import *\ndisplay(HTML('<i>x</i>'), Markdown('*y*'), JSON({'a': 1}))",
        "import pandas as pd\npd.read_csv('data/table.csv')",
        "pd.DataFrame([range(10**6, 10**6 + 25)] * 70)",
        "handle = display('old', display_id=True)",
        "handle.update('new')",
        "print('gone')\nclear_output()\nprint('stays')\nclear_output(wait=True)",
        "html = get_ipython().display_formatter.formatters['text/html']\n"
        "html.for_type(bool, lambda b: '<b>yes</b>')\nTrue",
    ],
    "figures": [
        "%matplotlib inline\nimport matplotlib.pyplot as plt",
        "plt.scatter([1, 2], [3, 4])\nplt.xlabel('x')\nplt.title('t');",
        "plt.plot([1, 2])\nplt.show()\nprint('between')\nplt.hist([1, 2, 2]);",
        "plt.get_fignums()",
        "%config InlineBackend.figure_format = 'retina'\nplt.plot([1, 2]);",
        "%config InlineBackend.figure_format = 'png'\nplt.ioff()\nplt.ion()\nplt.plot([2]);",
        "figure, axes = plt.subplots(layout='constrained')\nfigure",
    ],
    "await": [
        "import asyncio\nawait asyncio.sleep(0, 5)",
        "task = asyncio.get_running_loop().create_task(asyncio.sleep(0, 6))",
        "await task",
    ],
    "warnings": ["import warnings\nwarnings.warn('careful')", "warnings.warn('x', FutureWarning)"],
    "tracebacks": [
        "def f():\n    return 1 / 0\nbefore = 1\nf()\nafter = 1",
        "before, 'after' in dir()",
        "assert 1 == 2, 'why'",
        "1 +",
        "input('name?')",
    ],
    "main and pickling": [
        "import pickle\nclass Point:\n    x = 1\n__name__, Point.__module__",
        "pickle.loads(pickle.dumps(Point())).x",
        "import inspect\ndef g(): return 1\ninspect.getsource(g)",
    ],
    "threads": [
        "import threading\nseen = []\nt = threading.Thread(target=seen.append, args=[1])\n"
        "t.start()\nt.join()\nseen",
        "from concurrent.futures import ThreadPoolExecutor as T\nlist(T(3).map(abs, [-1, -2]))",
    ],
    "random state": [
        "import random, numpy as np\nrandom.seed(1)\nnp.random.seed(1)",
        "random.random(), np.random.normal(), np.random.default_rng(2).integers(9)",
    ],
    "own modules": ["import helper\nhelper.ANSWER"],
}
CELLS = [(name, source) for name, sources in CASES.items() for source in sources]
SOURCES = [source for _, source in CELLS]


def comparable(outputs, roughly=False):
    """Without what differs between two kernels too: file names, and where text is split.

    We trim a figure to its ink, and a kernel to the boxes of its text, so sizes agree roughly.
    """
    plain = []
    for output in map(dict, outputs):
        if output["output_type"] == "stream":
            output["text"] = re.sub(r"\S+:(\d+: \w+Warning)", r"\1", output["text"])
            if plain and plain[-1].get("name") == output["name"]:
                plain[-1]["text"] += output["text"]
                continue
        elif output["output_type"] == "error":
            output["evalue"] = re.sub(r"\(\S+, line", "(line", output["evalue"])
            assert output["ename"] in "".join(output.pop("traceback"))
        elif png := output["data"].get("image/png"):
            size = Image.open(io.BytesIO(base64.b64decode(png))).size
            output["data"] = {
                **output["data"],
                "image/png": pytest.approx(size, abs=12) if roughly else size,
            }
        plain.append(output)
    return plain


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    for name, content in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, SOURCES)))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MPLBACKEND", raising=False)
        NotebookClient(notebook, allow_errors=True).execute(cwd=folder)
    return [cell.outputs for cell in notebook.cells]


@pytest.fixture(scope="module", params=["fork", "kernel"])
def results(request, shared_runner):
    if request.param == "fork":
        return run(shared_runner, *SOURCES, files=FILES)
    with pytest.MonkeyPatch.context() as patch, Runner(limits=LIMITS, sandbox=False) as runner:
        patch.setattr(pool, "FORK_IS_SAFE", False)
        return run(runner, *SOURCES, files=FILES)


@pytest.mark.parametrize("case", CASES)
def test_outputs_are_a_kernels(case, truth, results):
    for (name, source), expected, result in zip(CELLS, truth, results, strict=True):
        if name == case:
            assert comparable(result.outputs) == comparable(expected, roughly=True), source
            assert result.fault is None
