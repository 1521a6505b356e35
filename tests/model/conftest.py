import pytest

from skillforge.core.config import Config, set_value
from skillforge.model import Budget, require_model
from tests.support.model import ScriptedModel


@pytest.fixture
def server(home):
    with ScriptedModel() as scripted:
        scripted.configure(home)
        yield scripted


@pytest.fixture
def model(home):
    """Makes the configured model, after setting the `model.*` keys given."""

    def make(**settings):
        for key, value in settings.items():
            set_value(home, f"model.{key}", value)
        return require_model(Config(home, "default"), Budget(home, "default"))

    return make
