import pytest

from tests.selfcheck.sitting import running_kernel


@pytest.fixture(scope="module")
def kernel():
    with running_kernel() as client:
        yield client
