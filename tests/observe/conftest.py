import time

import pytest

from skillforge.observe.ledger import open_ledger
from skillforge.observe.observer import Observer
from skillforge.observe.signals import Scorer


@pytest.fixture
def ledger(home):
    with open_ledger(home, "default") as ledger:
        yield ledger


@pytest.fixture
def observe(ledger):
    def observe(*paths, now=None, **options):
        return Observer(ledger, Scorer(), now or time.time(), **options).observe(paths)

    return observe
