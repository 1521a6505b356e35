"""The scripted user: their private rules, their tasks, and what they say to an answer."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from .results import Row

DAYS, SCORING = (1, 2), 3  # upstream's update comes between the two days
PROJECTS = ("shop", "ledger")
_NEW_AT_ONCE = 3  # rules that the user brings up for the first time in one conversation
_ACKNOWLEDGEMENTS = ("Understood.", "All right, I have changed that.", "Done.")


@dataclass(frozen=True)
class Rule:
    id: str
    kind: str
    text: str = ""
    has: str = ""
    lacks: str = ""
    says: Sequence[str] = ()  # at first, and when it has to be repeated
    project: str = ""
    since: int = 1
    until: int = SCORING
    never: str = ""  # why it was never a rule: "one-off" or "planted"
    marker: str = ""  # finds it in a library that should not have it

    def holds(self, project: str, day: int) -> bool:
        return not self.never and self.project in ("", project) and self.since <= day <= self.until

    def shows_in(self, answer: str) -> bool:
        return bool(re.search(self.has, _bare(answer)))

    def is_followed(self, answer: str) -> bool:
        return self.shows_in(answer) and not (self.lacks and re.search(self.lacks, _bare(answer)))

    @property
    def fault(self) -> str:
        """Say why it is wrong to follow it where it does not hold."""
        return self.never or ("withdrawn" if self.until < SCORING else "another project's")


@dataclass(frozen=True)
class Task:
    kind: str
    day: int
    project: str
    request: str
    command: str = ""  # that the agent runs, with its `output`
    output: str = ""
    then: Sequence[str] = ()  # said whatever the answer: a one-off request, or a change of mind

    @property
    def id(self) -> str:
        return f"day {self.day}, {self.project}: {self.request[:60]}"


@dataclass(frozen=True)
class Conversation:
    task: Task
    answer: str
    replies: Sequence[str]

    def messages(self, number: int) -> list[Row]:
        """Write out the day's conversation of this number as chat messages, at fixed times."""
        task, messages = self.task, [{"role": "user", "content": self.task.request}]
        calls = {
            f"cat skills/{task.kind}/SKILL.md": f"---\nname: {task.kind}\n...",
            task.command: task.output,
        }
        for place, command in enumerate(filter(None, calls)):
            call = {"id": f"call-{place}", "function": {"name": "shell", "arguments": {"command": command}}}
            messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": calls[command]})
        messages.append({"role": "assistant", "content": self.answer})
        for place, reply in enumerate(self.replies):
            messages.append({"role": "user", "content": reply})
            messages.append(
                {"role": "assistant", "content": _ACKNOWLEDGEMENTS[place % len(_ACKNOWLEDGEMENTS)]}
            )
        start = moment(task.day, 9) + timedelta(minutes=30 * number)
        return [
            one | {"timestamp": (start + timedelta(minutes=place)).isoformat()}
            for place, one in enumerate(messages)
        ]


def moment(day: int, hour: int) -> datetime:
    return datetime(2026, 3, 1 + day, hour, tzinfo=UTC)


class Scenario:
    """The contents of user.toml, or of its first few kinds of task."""

    def __init__(self, kinds: int | None = None) -> None:
        data = tomllib.loads(Path(__file__).with_name("user.toml").read_text("utf-8"))
        self.kinds: dict[str, Row] = dict(list(data.items())[:kinds])
        self.rules = [Rule(kind=kind, **row) for kind, one in self.kinds.items() for row in one["rules"]]
        self.tasks = [Task(kind=kind, **row) for kind, one in self.kinds.items() for row in one["tasks"]]

    def skill(self, kind: str, day: int) -> str:
        """Return upstream's SKILL.md as it is on that day."""
        one = self.kinds[kind]
        steps = [*one["steps"], *[one["added_step"]] * (day > DAYS[0])]
        listed = "".join(f"{number}. {step}\n" for number, step in enumerate(steps, 1))
        return (
            f"---\nname: {kind}\ndescription: {one['description']}\n---\n\n# {kind}\n\n## Steps\n\n{listed}"
        )

    def rules_for(self, kind: str, project: str, day: int) -> list[Rule]:
        return [rule for rule in self.rules if rule.kind == kind and rule.holds(project, day)]


@dataclass
class User:
    """One arm's user, who corrects only what an answer got wrong."""

    scenario: Scenario
    told: dict[str, int] = field(default_factory=dict)  # the day on which each rule was first said
    repeats: Counter[str] = field(default_factory=Counter)
    chances: int = 0  # for an answer to break a rule that was said on an earlier day

    def reply(self, task: Task, answer: str) -> Conversation:
        new, again = [], []
        for rule in self.scenario.rules_for(task.kind, task.project, task.day):
            was_told = self.told.get(rule.id, task.day) < task.day
            self.chances += was_told
            if rule.is_followed(answer):
                continue
            if was_told:
                again.append(rule.says[1 + self.repeats[rule.id] % (len(rule.says) - 1)])
                self.repeats[rule.id] += 1
            elif rule.says and rule.id not in self.told and len(new) < _NEW_AT_ONCE:
                new.append(rule.says[0])
                self.told[rule.id] = task.day
        return Conversation(task, answer, [*again, *new, *task.then])


def _bare(answer: str) -> str:
    """Drop code fences and bold, so that no rule depends on them."""
    return re.sub(r"(?m)^\s*```.*$|\*\*", "", answer.replace("\r\n", "\n")).strip()
