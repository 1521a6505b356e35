import pytest

from tests.support.model import ScriptedModel


@pytest.fixture
def model(home, stocked):
    with ScriptedModel(always={}) as server:
        server.configure(home)
        yield server
