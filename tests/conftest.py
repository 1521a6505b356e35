"""One fixture seals every test off from the machine: HOME, git's settings and credentials."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

pytest.register_assert_rewrite("tests.support")

KEPT = ("PATH", "TMPDIR", "PYTEST_")


@pytest.fixture(autouse=True)
def sealed(tmp_path, monkeypatch):
    for name in list(os.environ):
        if not name.startswith(KEPT):
            monkeypatch.delenv(name)
    user = tmp_path / "user"
    user.mkdir()
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("SKILLFORGE_HOME", str(user / ".skillforge"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def home(sealed):
    from skillforge.core.home import Home

    return Home()


@pytest.fixture
def forge(home):
    from tests.support.library import Forge

    return Forge(home.root)


@pytest.fixture
def upstream(tmp_path):
    """A bundle named `office`, with the skills `notes` and `review`."""
    from tests.support.library import Upstream

    return Upstream(tmp_path / "office", "notes", "review")


@pytest.fixture
def stocked(forge, upstream):
    """A library with that bundle added."""
    forge("add", upstream)
    return forge
