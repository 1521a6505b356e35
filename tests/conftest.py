"""What all tests share: a seal against the machine's HOME, git settings and credentials, and a library."""

import gc
import os
import shutil
import sqlite3
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

pytest.register_assert_rewrite("tests.support")

KEPT = ("PATH", "TMPDIR", "PYTEST_")


def pytest_collection_finish():
    """Keep the collector from searching the imported modules again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def without_fsync():
    """Only a loss of power could show the difference. Programs that the tests start still sync, git aside."""
    import pygit2

    import skillforge.store.objects  # noqa: F401 (it switches libgit2's syncing on)

    def connect(*arguments, real=sqlite3.connect, **options):
        connection = real(*arguments, **options)
        with suppress(sqlite3.DatabaseError):  # a damaged or locked file is for the caller to meet
            connection.execute("PRAGMA synchronous = OFF")
        return connection

    pygit2.option(pygit2.enums.Option.ENABLE_FSYNC_GITDIR, False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        patch.setattr(sqlite3, "connect", connect)
        yield


@pytest.fixture(autouse=True)
def sealed(tmp_path, monkeypatch):
    seal(tmp_path, monkeypatch)


def seal(folder, monkeypatch):
    for name in list(os.environ):
        if not name.startswith(KEPT):
            monkeypatch.delenv(name)
    user = folder / "user"
    user.mkdir()
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("SKILLFORGE_HOME", str(user / ".skillforge"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_TEST_FSYNC", "0")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(folder)


@pytest.fixture
def home(sealed):
    from skillforge.core.home import Home

    return Home()


@pytest.fixture
def forge(home):
    from tests.support.library import Forge

    return Forge(home.root)


@pytest.fixture(scope="session")
def copies_of(tmp_path_factory):
    """Make `Copies` for a fixture that outlives a test, and so has no seal of its own."""
    from tests.support.copies import Copies

    def make(build):
        folder = tmp_path_factory.mktemp("copies")
        with pytest.MonkeyPatch.context() as patch:
            seal(folder, patch)
            return Copies(folder, build)

    return make


@pytest.fixture(scope="session")
def originals(copies_of, tmp_path_factory):
    """The copies of `upstream`, and the home that `stocked` copies."""
    from tests.support.library import Forge, Upstream

    home = tmp_path_factory.mktemp("stocked") / "home"

    def build(place):
        upstream = Upstream(place / "office", "notes", "review")
        Forge(home)("add", upstream)
        return upstream

    return copies_of(build), home


@pytest.fixture
def upstream(originals):
    """A bundle named `office`, with the skills `notes` and `review`. It lies outside `tmp_path`."""
    return originals[0].fresh()


@pytest.fixture
def stocked(originals, upstream, home):
    """A library with that bundle added."""
    from skillforge.store.setup import configure
    from skillforge.store.worktree import Worktree
    from tests.support.library import Forge

    shutil.copytree(originals[1], home.root, dirs_exist_ok=True)
    # Git's files name the home by its full path.
    configure(home.repository)
    Worktree(home, "default").record_path()
    return Forge(home.root)
