import sqlite3
from contextlib import closing

import pytest


@pytest.mark.parametrize(
    "damage", [lambda data: b"not a database" * 99, lambda data: data[:4096] + b"\xff" * (len(data) - 4096)]
)
def test_a_damaged_database_is_set_aside_and_rebuilt(stocked, damage):
    stocked("read", "notes")
    path = stocked.home / "state.db"
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    assert stocked("read", "notes").out == stocked.text("notes")
    assert [aside.read_bytes() for aside in stocked.home.glob("state.db.damaged-*")] == [damaged]
    assert stocked("show", "notes", "--json").json["lastUsedAt"]


def test_a_newer_database_is_refused_untouched(stocked):
    with closing(sqlite3.connect(stocked.home / "state.db")) as database:
        database.execute("PRAGMA user_version = 2")
    before = (stocked.home / "state.db").read_bytes()
    assert "format 2" in stocked.refuses("show", "notes")
    assert (stocked.home / "state.db").read_bytes() == before
