import pytest

from tests.browser import chromium
from tests.web.serving import Client, served


@pytest.fixture
def server(room):
    with served(room.root) as server:
        yield server


@pytest.fixture
def instructor(server):
    return Client(server, server.address)


@pytest.fixture(scope="module")
def browser(program):
    with chromium(program) as browser:
        yield browser
