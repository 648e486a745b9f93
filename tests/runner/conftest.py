import pytest

from betahat.runner import Runner
from tests.runner.running import LIMITS, PRELOAD


@pytest.fixture(scope="session")
def shared_runner():
    with Runner(limits=LIMITS, jobs=2, preload=PRELOAD) as runner:
        yield runner
