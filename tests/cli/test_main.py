"""What holds for every command, from the moment that it starts."""

import os
import subprocess
import sys

from betahat.cli import INTERRUPTED


def python(code, **environment):
    command = [sys.executable, "-c", f"{code}\nfrom betahat.cli import main\nmain()"]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_ctrl_c_while_a_command_loads_is_no_traceback():
    done = python(
        "import signal, sys\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "sys.addaudithook(lambda event, details: event == 'import' and details[0] == 'typer'"
        " and signal.raise_signal(signal.SIGINT))"
    )
    assert (done.returncode, done.stderr.split()[0]) == (INTERRUPTED, "Stopped.")


def test_a_name_that_the_terminal_cannot_show_is_escaped():
    done = python(
        "import betahat.cli.app as module\nfrom betahat.cli.terminal import print_table\n"
        "module.app = lambda **_: print_table(['Name'], [['\\u674e Li']]) or exit()",
        PYTHONIOENCODING="cp1252",
    )
    assert (done.returncode, done.stdout.split()) == (0, ["Name", "\\u674e", "Li"])
