"""A month of cycles for seven agents, on a fake clock. The model is eager, and sometimes down."""

import json
import re
from collections import Counter, defaultdict
from itertools import pairwise

from skillforge import Library
from skillforge.model import Budget
from tests.support.cycles import DAY, HOUR, QUIET, World
from tests.support.library import Forge
from tests.support.model import BAD_ANSWERS, Reply, ScriptedModel, picking

TOKENS_A_CALL = 3000  # of the scout, which is asked twice, since it invents a quotation
POOR_TOKENS = 18_000  # two reflections and a part of a third
SETTINGS = {
    "default": {"learn.consolidate_memory": True},
    "frugal": {"schedule.preset": "frugal"},
    "eager": {"schedule.preset": "aggressive", "learn.skills": False},
    "poor": {"budget.daily_tokens": POOR_TOKENS, "model.answer_tokens": 1000},
    "reviewed": {"autonomy": "review", "proposals.expire_days": 10},
    "unlucky": {},
    "chatty": {},
}
BUSY_DAY, OUTAGE, RELAPSE = 1, range(3, 9), 20
RULE = re.compile(r"From now on, (always file invoices of kind \d+ under their own ledger\.)")
LESSON = "Always put the decisions first in meeting notes."
INVENTED = "The user prefers tabs."


class Month(World):
    def __init__(self, logs, server):
        super().__init__(logs, server)
        self.start, self.agents = self.clock.now, {}
        self.calls, self.failures, self.said = defaultdict(list), [], defaultdict(list)
        self.reasons, self.served = set(), []
        self.tidied, self.heard = [], defaultdict(list)
        for switch in ("learn.consolidate_memory", "learn.consolidate_workspace", "learn.curate"):
            self.library.config_set(switch, False)
        for agent, settings in SETTINGS.items():
            self.agents[agent] = self.add(agent)
            for key, value in (settings | {"model.name": agent}).items():
                self.agents[agent].config_set(key, value, this_agent=True)

    @property
    def day(self):
        return int((self.clock.now - self.start) // DAY)

    def outage(self, request):
        if request.body["model"] != "unlucky" or self.day not in OUTAGE:
            return None
        self.failures.append(self.clock.now)
        return BAD_ANSWERS[("500", "429", "html", "prose")[len(self.failures) % 4]]

    def listen(self, request):
        self.heard[request.body["model"]].append(self.clock.now)
        return self.outage(request) or picking("From now on", LESSON)(request)

    def answer(self, request):
        agent = request.body["model"]
        if failure := self.outage(request):
            return failure
        if "`merges`" in request.system:
            return {}  # a consolidation, which finds nothing to tidy
        if self.clock.now not in self.calls[agent]:
            self.calls[agent].append(self.clock.now)
        facts = [{"text": rule.capitalize(), "evidence": rule} for rule in set(RULE.findall(request.user))]
        plan = {"facts": [*facts, {"text": INVENTED, "evidence": "I always prefer tabs to spaces"}]}
        if LESSON in request.user:
            plan["skills"] = [{"action": "update", "skill": "notes", "add": [LESSON], "evidence": LESSON}]
        return Reply(json.dumps(plan), usage=(TOKENS_A_CALL, 0))

    def work(self, *agents):
        for agent in agents:
            self.said[agent].append(RULE.match(self.busy(agent))[1].capitalize())

    def cycle_at(self, day, hour):
        self.clock.now = self.start + day * DAY + hour * HOUR
        cycle = self.cycle().values()
        self.tidied += [
            (step.agent, day) for step in cycle if (step.name, step.outcome) == ("memory", "done")
        ]
        steps = [step for step in cycle if step.name == "reflect"]
        self.reasons |= {
            re.sub(r"\d[\d,:-]*", "N", step.detail) for step in steps if step.outcome == "skipped"
        }
        self.served.append([step.agent for step in steps if step.outcome == "done"])

    def live(self, day):
        self.clock.now = self.start + day * DAY
        if day % 3 == 0:
            self.talk("chatty", *QUIET)
        if day in (0, RELAPSE):
            for agent in SETTINGS.keys() - {"chatty"}:
                self.talk(agent, LESSON)
                self.work(agent)
        if day == OUTAGE[0]:
            self.work("unlucky")
        if day == 12:
            self.talk("default", *QUIET[:2])
        hours = {0: (0, 1), BUSY_DAY: range(9), OUTAGE[0]: range(0, 16, 2), RELAPSE: (0, 1)}.get(day, (0,))
        for hour in hours:
            if day == BUSY_DAY:
                self.work("default", "frugal", "eager", "poor")
            self.cycle_at(day, hour)

    def hours_of(self, times, day):
        return [hour for time in times if 0 <= (hour := (time - self.start) / HOUR - 24 * day) < 24]


def test_a_month_of_cycles_keeps_every_rule(stocked, home, tmp_path):
    with ScriptedModel() as server:
        server.configure(home)
        month = Month(tmp_path / "logs", server)
        server.listens, server.always = month.listen, month.answer
        default, reviewed = month.agents["default"], month.agents["reviewed"]
        for day in range(30):
            month.live(day)
            assert Budget(home, "poor", month.clock).spending().tokens <= POOR_TOKENS
            if day == 0:
                default.revert(default.why("notes", LESSON)[0].commit)
                reviewed.reject(next(one.id for one in reviewed.proposals() if one.skills))
    calls, hours_of = month.calls, month.hours_of

    # At most five agents a cycle, and whoever was left out goes first in the next.
    assert max(map(len, month.served)) == 5
    assert month.served[1] == [agent for agent in sorted(SETTINGS) if agent not in month.served[0]]

    # Cooldowns and the day's caps, with new work every hour.
    assert hours_of(calls["eager"], BUSY_DAY) == list(range(9))
    assert hours_of(calls["default"], BUSY_DAY) == [0, 2, 4, 6, 8]
    assert hours_of(calls["frugal"], BUSY_DAY) == [0, 4]
    assert hours_of(calls["poor"], BUSY_DAY) == [0, 2]

    # Failures back off, up to a day. Quiet talk costs one listening, and no talk costs nothing.
    assert hours_of(month.failures, OUTAGE[0]) == [0, 2, 6, 14]
    assert max(later - earlier for earlier, later in pairwise(month.failures[-3:])) == DAY
    assert [(time - month.start) / DAY for time in month.heard["chatty"]] == list(range(0, 30, 3))
    assert calls["chatty"] == []
    assert all(hours_of(calls["default"], day) == [] for day in range(3, RELAPSE))
    # The two turns of day 12 are too few to be heard at once.
    assert [day for day in range(3, RELAPSE) if hours_of(month.heard["default"], day)] == [13]

    # Memory is consolidated daily, for the one agent that overrides the switch.
    # Crowded out for an hour on the day of the relapse, it is not yet due at the next midnight.
    assert month.tidied == [("default", day) for day in range(1, 30) if day != RELAPSE + 1]

    # Through all that, each real lesson was learned once, and the invented one never.
    for agent in SETTINGS.keys() - {"reviewed", "chatty"}:
        forge = Forge(home.root, agent)
        memory = (forge.worktree / "memory/MEMORY.md").read_text()
        assert [memory.count(rule) for rule in month.said[agent]] == [1] * len(month.said[agent])
        assert INVENTED not in memory and month.unread(agent) == []
        # Said twice: `default` reverted it in between, and `eager` learns no skills.
        assert forge.text("notes").count(LESSON) == (agent not in ("default", "eager"))
        forge.assert_sound()

    # Under review nothing applied; the rejected lesson did not return, and the ignored one expired.
    assert Forge(home.root, "reviewed").git("diff", "vendor", "HEAD") == ""
    assert Counter(one.state for one in reviewed.proposals(closed=True)) == {
        "rejected": 1,
        "expired": 1,
        "open": 1,
    }

    for reason in ("nothing is new", "cooling down", "only N new", "no room", "backing off", "waited longer"):
        assert any(reason in seen for seen in month.reasons), reason
    notes = {note.topic: note.text for note in Library(agent="unlucky", clock=month.clock).status().notes}
    assert "last succeeded" in notes["reflect"] and "failure" not in notes["reflect"]
