"""Daily caps on what one agent spends. A call's worst case is reserved first, and corrected after."""

import sqlite3
import time
from collections.abc import Callable
from datetime import date
from typing import Literal, NamedTuple

from skillforge.core.config import Config
from skillforge.core.errors import SkillforgeError
from skillforge.core.home import Home
from skillforge.core.state import open_state, read_state
from skillforge.core.text import count
from skillforge.library.context import Context
from skillforge.model.backend import ModelError, Usage

_SCHEMA = """
CREATE TABLE IF NOT EXISTS spending (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL,
    day TEXT NOT NULL,
    model TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    cost REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS spending_by_day ON spending (agent, day);
CREATE TABLE IF NOT EXISTS purposes (call INTEGER PRIMARY KEY, purpose TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS reasoning_models (model TEXT PRIMARY KEY);
"""

# What a call is for. One that an older program made has none.
Purpose = Literal["learning", "verifying", "testing", "watching", "tidying", "merging", "setup", ""]


class BudgetError(ModelError):
    """The call would pass one of today's caps, so it was not made."""


class Spending(NamedTuple):
    day: str
    calls: int
    tokens: int
    token_cap: int
    cost: float
    cost_cap: float | None

    def __str__(self) -> str:
        line = f"{self.tokens:,} of {self.token_cap:,} tokens in {count(self.calls, 'call')}"
        if self.cost_cap:
            return f"{line}, costing {self.cost:.2f} of {self.cost_cap:.2f}"
        return f"{line}, costing {self.cost:.2f}" if self.cost else line


class Share(NamedTuple):
    """What one model spent on one purpose, in a month such as "2026-05"."""

    month: str
    purpose: Purpose
    model: str
    calls: int
    tokens: int
    cost: float


class Budget:
    """`clock` gives seconds since the epoch. A day ends at local midnight."""

    def __init__(
        self, home: Home, agent: str, clock: Callable[[], float] = time.time, purpose: Purpose = ""
    ) -> None:
        config = Config(home, agent)
        self._home = home
        self._agent = agent
        self._clock = clock
        self._purpose = purpose
        self.token_cap: int = config.budget.daily_tokens
        self._cost_cap: float = config.budget.daily_cost
        self._input_price: float = config.model.input_price
        self._output_price: float = config.model.output_price

    @classmethod
    def of(cls, context: Context, purpose: Purpose = "") -> "Budget":
        return cls(context.home, context.agent, context.clock, purpose)

    def spending(self) -> Spending:
        """Today's, with calls under way at their worst case."""
        with open_state(self._home, _SCHEMA) as state:
            return self._today(state)

    def shares(self) -> list[Share]:
        """All that was ever spent: the latest month first, and in it the most tokens."""
        query = """
            SELECT substr(day, 1, 7), ifnull(purpose, ''), model, count(*), sum(tokens), total(cost)
            FROM spending LEFT JOIN purposes ON call = id WHERE agent = ?
            GROUP BY 1, 2, 3 ORDER BY 1 DESC, 5 DESC"""
        return [Share(*row) for row in read_state(self._home, _SCHEMA, query, self._agent)]

    def reserve(self, model: str, most: Usage) -> int:
        """Reserve a call's worst case, and return the id. Unsettled, it stands: it may have been charged."""
        if self._cost_cap and not (self._input_price or self._output_price):
            raise SkillforgeError(
                "budget.daily_cost is set, but the model has no prices to count it by.",
                "Set model.input_price and model.output_price, for a million tokens.",
            )
        tokens, cost = sum(most), self._cost(most)
        with open_state(self._home, _SCHEMA) as state:
            state.execute("BEGIN IMMEDIATE")  # or two processes could both see the same room
            spent = self._today(state)
            if spent.tokens + tokens > self.token_cap:
                raise _exceeded(spent, f"use {tokens:,} tokens", "budget.daily_tokens")
            if self._cost_cap and spent.cost + cost > self._cost_cap:
                raise _exceeded(spent, f"cost {cost:.2g}", "budget.daily_cost")
            row = state.execute(
                "INSERT INTO spending (agent, day, model, tokens, cost) VALUES (?, ?, ?, ?, ?)",
                (self._agent, spent.day, model, tokens, cost),
            )
            assert row.lastrowid is not None
            state.execute("INSERT OR REPLACE INTO purposes VALUES (?, ?)", (row.lastrowid, self._purpose))
            return row.lastrowid

    def extend(self, reservation: int, written: int) -> int:
        """Add up to so many written tokens to a reservation, and return how many today's caps allowed."""
        with open_state(self._home, _SCHEMA) as state:
            state.execute("BEGIN IMMEDIATE")
            spent = self._today(state)
            written = min(written, self.token_cap - spent.tokens)
            if self._cost_cap and self._output_price:
                written = min(written, int((self._cost_cap - spent.cost) / self._cost(Usage(0, 1))))
            written = max(written, 0)
            state.execute(
                "UPDATE spending SET tokens = tokens + ?, cost = cost + ? WHERE id = ?",
                (written, self._cost(Usage(0, written)), reservation),
            )
            return written

    def settle(self, reservation: int, used: Usage, reasoned: bool = False) -> None:
        with open_state(self._home, _SCHEMA) as state:
            state.execute(
                "UPDATE spending SET tokens = ?, cost = ? WHERE id = ?",
                (sum(used), self._cost(used), reservation),
            )
            if reasoned:
                state.execute(
                    "INSERT OR IGNORE INTO reasoning_models SELECT model FROM spending WHERE id = ?",
                    (reservation,),
                )

    def has_reasoned(self, model: str) -> bool:
        """Whether this model has ever been charged for reasoning."""
        return bool(read_state(self._home, _SCHEMA, "SELECT 1 FROM reasoning_models WHERE model = ?", model))

    def _cost(self, usage: Usage) -> float:
        return (usage.read * self._input_price + usage.written * self._output_price) / 1_000_000

    def _today(self, state: sqlite3.Connection) -> Spending:
        day = date.fromtimestamp(self._clock()).isoformat()
        calls, tokens, cost = state.execute(
            "SELECT count(*), total(tokens), total(cost) FROM spending WHERE agent = ? AND day = ?",
            (self._agent, day),
        ).fetchone()
        return Spending(day, calls, int(tokens), self.token_cap, cost, self._cost_cap or None)


def _exceeded(spent: Spending, need: str, setting: str) -> BudgetError:
    return BudgetError(
        f"Today's budget has no room for a call that may {need} (spent: {spent}).",
        f"Wait until tomorrow, or raise {setting}.",
    )
