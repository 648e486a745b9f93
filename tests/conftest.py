import os
import shutil

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def program():
    """Find a program on PATH. A missing one skips the test, except in CI."""

    def find(name):
        if path := shutil.which(name):
            return path
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        return stop(f"{name} is not installed")

    return find
