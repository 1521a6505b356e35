import subprocess
import sys

import pytest

from skillforge.core.config import set_value
from skillforge.core.errors import SkillforgeError
from skillforge.model import Budget, BudgetError
from skillforge.model.backend import Usage

DAY = 86_400


def test_each_agent_has_its_own_cap_each_day(home):
    set_value(home, "budget.daily_tokens", 100, agent="thrifty")
    now = DAY - 1
    budget = Budget(home, "thrifty", lambda: now)
    late = budget.reserve("m", Usage(60, 40))
    with pytest.raises(BudgetError):
        budget.reserve("m", Usage(1, 0))
    assert str(Budget(home, "other", lambda: now).spending()) == "0 of 200,000 tokens in 0 calls"
    now = DAY
    budget.settle(late, Usage(60, 10))
    budget.reserve("m", Usage(50, 40))
    assert budget.spending() == ("1970-01-02", 1, 90, 100, 0, None)


def test_money_is_capped(home):
    for key, value in {"budget.daily_cost": 0.5, "model.input_price": 2, "model.output_price": 10}.items():
        set_value(home, key, value)
    budget = Budget(home, "default", lambda: 0)
    call = budget.reserve("m", Usage(50_000, 30_000))
    with pytest.raises(BudgetError, match=r"may cost 0\.2 "):
        budget.reserve("m", Usage(50_000, 10_000))
    budget.settle(call, Usage(50_000, 10_000))
    budget.reserve("m", Usage(50_000, 10_000))
    assert str(budget.spending()) == "120,000 of 200,000 tokens in 2 calls, costing 0.40 of 0.50"


def test_a_money_cap_needs_prices(home):
    set_value(home, "budget.daily_cost", 1)
    with pytest.raises(SkillforgeError, match="no prices"):
        Budget(home, "default").reserve("m", Usage(1, 1))


RACER = """
import contextlib, sys
from skillforge.core.home import Home
from skillforge.model import Budget, BudgetError
from skillforge.model.backend import Usage
print(flush=True)
sys.stdin.read()
for day in range(20):
    with contextlib.suppress(BudgetError):
        Budget(Home(), "default", lambda: day * 86_400).reserve("m", Usage(150_000, 0))
"""


def test_racing_processes_cannot_pass_the_cap(home):
    command = [sys.executable, "-c", RACER]
    racers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(4)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    assert [racer.wait() for racer in racers] == [0] * 4
    spent = [Budget(home, "default", lambda day=day: day * DAY).spending().tokens for day in range(20)]
    assert spent == [150_000] * 20
