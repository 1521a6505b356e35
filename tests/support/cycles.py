"""Agents that hold conversations, and a clock that moves from one cycle to the next."""

import os
import time
from itertools import count

from skillforge import Library
from skillforge.core.home import Home
from skillforge.observe.ledger import open_ledger
from tests.support.proposals import Clock
from tests.support.transcripts import Exchange, claude, write_lines

HOUR = 3600
DAY = 24 * HOUR
QUIET = ("What is in this folder?", "Show me the readme.", "How big is the log?", "Which branch is this?")


class World:
    def __init__(self, logs, server, *agents):
        self.clock = Clock(time.time() // DAY * DAY + 60)  # just after midnight, in the tests' UTC
        self.server, self.library = server, Library(clock=self.clock)
        self._logs, self._numbers = logs, count(1)
        for agent in agents:
            self.add(agent)

    def add(self, agent):
        library = Library(agent=agent, clock=self.clock)
        if agent != "default":
            library.new_agent(agent)
        (self._logs / agent).mkdir(parents=True)
        library.config_set("observe.paths", [str(self._logs / agent)], this_agent=True)
        return library

    def rule(self):
        """A prompt that scores, unlike any other."""
        return f"From now on, always file invoices of kind {next(self._numbers)} under their own ledger."

    def talk(self, agent, *prompts, folder="/work/app"):
        """One conversation that has just ended."""
        number = next(self._numbers)
        exchanges = [Exchange(prompt) for prompt in prompts]
        records = claude(exchanges, f"s{number}", int(self.clock.now) - 60 * len(prompts))
        own = [
            record | {"cwd": str(folder), "uuid": f"{number}-{line}"} for line, record in enumerate(records)
        ]
        path = write_lines(self._logs / agent / f"{number}.jsonl", own)
        os.utime(path, (self.clock.now, self.clock.now))
        return path

    def busy(self, agent, **options):
        """Enough turns for a reflection. Returns the one that scores."""
        rule = self.rule()
        self.talk(agent, *QUIET[:3], rule, **options)
        return rule

    def cycle(self, after=0):
        self.clock.now += after
        return {(step.agent, step.name): step for step in self.library.run()}

    def reflection(self, agent, after=0):
        return self.cycle(after)[agent, "reflect"]

    def unread(self, agent):
        with open_ledger(Home(), agent) as ledger:
            return [turn.prompt for turn in ledger.unreflected()]
