"""The real clients, against scripted models. Only `make test-clients` runs these."""

import fcntl
import os
import socket
import struct
from pathlib import Path

import pytest

INSTALLED = os.environ.get("SKILLFORGE_TEST_CLIENTS", "").split()
collect_ignore_glob = [] if INSTALLED else ["test_*.py"]

_GET_FLAGS, _SET_FLAGS, _UP = 0x8913, 0x8914, 1


@pytest.fixture(scope="session")
def only_loopback():
    with socket.socket() as control:
        for _, name in socket.if_nameindex():
            answer = fcntl.ioctl(control, _GET_FLAGS, struct.pack("16sH22x", name.encode(), 0))
            is_up = struct.unpack("16sH22x", answer)[1] & _UP
            assert name == "lo" or not is_up, "Run this in a network namespace: `make test-clients`."
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))


@pytest.fixture
def client(request, only_loopback, tmp_path):
    from tests.support.clients import CLIENTS

    if request.param not in INSTALLED:
        pytest.skip("not among CLIENTS")
    modules = Path(__file__).parents[2] / ".clients" / request.param / "node_modules"
    with CLIENTS[request.param](modules, tmp_path) as running:
        yield running
