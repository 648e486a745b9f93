"""`make hub-demo`: a Hub on loopback, with everybody's server under the present account."""

import contextlib
import shutil
import signal
import sys
from pathlib import Path

from betahat.workflow.init import create_course
from tests.hub.deployment import REPOSITORY, running_hub

STUDENTS = ["student1", "student2"]
ONE_ACCOUNT = """
c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = {homes!r} + "/{{username}}"
c.Spawner.args.append("--allow-root")
c.Spawner.environment.update(
    {{"PYTHONPATH": {exchange!r}, "JUPYTER_CONFIG_PATH": {exchange!r} + "/etc",
     "JUPYTER_PATH": {exchange!r} + "/share"}}
)
"""


def demo_hub(folder):
    home = folder / "home" / "instructor"
    create_course(home / "course")
    (home / "course").chmod(0o700)
    (home / ".jupyter").mkdir(exist_ok=True)
    setting = f"c.CourseDirectory.root = {str(home / 'course')!r}\n"
    (home / ".jupyter" / "nbgrader_config.py").write_text(setting)
    # Used in place: installed here, it would take over the exchange for the other tests.
    more = ONE_ACCOUNT.format(homes=str(home.parent), exchange=str(REPOSITORY / "exchange"))
    return running_hub(
        folder / "hub", home / "course", ["instructor"], STUDENTS, markers=["marker"], more=more
    )


def main(folder):
    if not shutil.which("configurable-http-proxy"):
        sys.exit("configurable-http-proxy is not on PATH. `make hub-demo` installs it.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), demo_hub(folder) as hub:
        print(
            f"The Hub is at {hub.url}\n"
            f"Log in as instructor, marker, {' or '.join(STUDENTS)}, "
            f"with the password {hub.password}\n\n"
            f"1. As instructor, open {hub.url}/user/instructor/formgrader\n"
            "   and press Generate, then Release, on least_squares.\n"
            "2. As a student, in a private window, open Nbgrader > Assignment List.\n"
            "   Press Fetch, answer some questions, then press Submit.\n"
            f"3. Open {hub.service_url}/ as the student, the marker or the instructor.\n\n"
            f"The log is {folder / 'hub' / 'hub.log'}. Stop with Ctrl-C.",
            flush=True,
        )
        hub.process.wait()


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
