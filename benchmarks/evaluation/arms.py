"""The ways to learn. Each has a night after each day, which gives what the agent is told the next day."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256
from itertools import product
from pathlib import Path

from skillforge import SkillforgeError

from .recording import Settings, proxy
from .results import InputError, Results, Row
from .scratch import Scratch, scratch_in
from .stages import Stage, Waiting
from .user import DAYS, PROJECTS, Conversation, Scenario, moment

Days = Sequence[Sequence[Conversation]]  # all so far

_ONE_REFLECTION_A_DAY = {"reflect.conversations": 100, "reflect.packet_tokens": 60_000}
# While a call of one of these is missing, the next day's guidance is anyone's guess.
_DECISIVE = {"listener", "scout", "verifier", "trial"}


@dataclass
class Bench:
    scenario: Scenario
    folder: Path
    results: Results
    waiting: Waiting
    learner: Settings
    accepts_unusable: bool
    skillopt: Path | None  # the Python that has it

    def guidance(self, tell: Callable[[str, str], str]) -> Row:
        """Tabulate what the agent is told, by kind of task and project."""
        told = {
            f"{kind} {project}": tell(kind, project)
            for kind, project in product(self.scenario.kinds, PROJECTS)
        }
        return {"guidance": told, "incomplete": ""}

    def night(self, arm: str, days: Days, work: Callable[[Path, Stage], Row]) -> Row:
        """Do a night's work on a copy of the last night's folder, unless it was finished before."""
        live = self.folder.resolve() / arm / "live"  # always this path, since git and the ledger record it

        def snapshot(nights: int) -> Path:
            inputs = [
                self.scenario.kinds,
                self.learner,
                [[asdict(one) for one in day] for day in days[:nights]],
            ]
            return live.with_name(f"night-{nights}-{sha256(json.dumps(inputs).encode()).hexdigest()[:12]}")

        def run() -> Row:
            shutil.rmtree(live, ignore_errors=True)
            if len(days) > 1:
                shutil.copytree(snapshot(len(days) - 1), live, symlinks=True)
            live.mkdir(parents=True, exist_ok=True)
            stage = Stage(self.learner, self.waiting, arm, f"night {len(days)}")
            row = work(live, stage)
            row |= {"incomplete": stage.incomplete or row["incomplete"], "tokens": stage.tokens}
            if not row["incomplete"]:
                shutil.rmtree(snapshot(len(days)), ignore_errors=True)
                shutil.copytree(live, snapshot(len(days)), symlinks=True)
            return row

        return self.results.get(arm, f"night {len(days)}", [arm, snapshot(len(days)).name], run)


def none(bench: Bench, days: Days) -> Row:
    return bench.guidance(lambda kind, _: bench.scenario.skill(kind, len(days) + 1))


def pasted(bench: Bench, days: Days) -> Row:
    def tell(kind: str, _: str) -> str:
        said = [
            text
            for day in days
            for one in day
            if one.task.kind == kind
            for text in (one.task.request, *one.replies)
        ]
        return bench.scenario.skill(kind, len(days) + 1) + _section(
            "What the user has said, oldest first", said
        )

    return bench.guidance(tell)


def ceiling(bench: Bench, days: Days) -> Row:
    def tell(kind: str, project: str) -> str:
        rules = [rule.text for rule in bench.scenario.rules_for(kind, project, len(days) + 1)]
        return bench.scenario.skill(kind, len(days) + 1) + _section("The user's rules", rules)

    return bench.guidance(tell)


def _section(heading: str, lines: Sequence[str]) -> str:
    return f"\n## {heading}\n\n" + "".join(f"- {line}\n" for line in lines)


def skillforge(bench: Bench, days: Days) -> Row:
    """Reflect on the day, and after the first take upstream's update. Nobody approves a proposal."""
    day = len(days)

    def work(folder: Path, stage: Stage) -> Row:
        settings = _ONE_REFLECTION_A_DAY | bench.learner
        with scratch_in(folder, settings, stage.forward, moment(day, 22).timestamp) as place:
            if day == DAYS[0]:
                place.library.add(str(_publish(bench.scenario, place, day)))
            place.apply_settings()
            for number, one in enumerate(days[-1]):
                place.library.record_turn(
                    one.messages(number), f"day-{day}-{number}", place.project(one.task.project)
                )
            row = _reflect(place, stage)
            if _DECISIVE.intersection(name for name, _ in stage.failures.values()):
                return {"incomplete": stage.incomplete}
            if day == DAYS[0]:
                _publish(bench.scenario, place, day + 1)
                place.library.update()
            row |= _contents(bench, place)
            return row | {"incomplete": "" if bench.accepts_unusable else row["unusable"]}

    return bench.night("skillforge", days, work)


def _publish(scenario: Scenario, place: Scratch, day: int) -> Path:
    for kind in scenario.kinds:
        file = place.folder / "office" / "skills" / kind / "SKILL.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(scenario.skill(kind, day), "utf-8")
    return place.folder / "office"


def _reflect(place: Scratch, stage: Stage) -> Row:
    """Reflect until no turn is left, or a run reads none."""
    row: Row = {"learned": [], "proposed": [], "dropped": [], "warnings": [], "left": None}
    try:
        while row["left"] != 0 and not stage.incomplete:
            report = place.library.reflect()
            row["learned"] += [f"{one.target}: {one.summary}" for one in report.applied]
            row["proposed"] += [
                f"{one.target}: {one.summary} ({place.library.proposal(one.proposal).why})"
                for one in report.proposed
            ]
            row["dropped"] += [f"{one.target}: {one.summary} ({one.reason})" for one in report.dropped]
            row["warnings"] += report.warnings
            if report.left == row["left"]:
                break
            row["left"] = report.left
    except SkillforgeError as error:
        return row | {"unusable": error.message}
    untried = [f"A trial could not be run: {subject}" for subject in place.commits_with("could not be run")]
    return row | {"unusable": place.unfinished() or " ".join(untried)}


def _contents(bench: Bench, place: Scratch) -> Row:
    library, kinds = place.library, bench.scenario.kinds
    folders = {name: place.project(name) for name in PROJECTS}
    memory = {name: library.context(folder, index=False) for name, folder in folders.items()}
    skills = {
        name: {one.name: library.show(one.name, folder).text for one in library.list(folder)}
        for name, folder in folders.items()
    }

    def tell(kind: str, project: str) -> str:
        """Give the task's skill, any that skillforge wrote itself, and what a conversation starts with."""
        texts = [text for name, text in skills[project].items() if name == kind or name not in kinds]
        return "\n".join(filter(None, [*texts, memory[project]])).replace(str(place.folder), "~")

    return bench.guidance(tell) | {
        "trials": {
            word: len(place.commits_with(f"^Trial: {word}")) for word in ("helps", "unproved", "harms")
        },
        "updated": sum(one["added_step"] in library.show(kind).text for kind, one in kinds.items()),
    }


def skillopt(bench: Bench, days: Days) -> Row:
    """Run SkillOpt-Sleep's cycle in each project. sleep.py says how it is set up."""
    day = len(days)

    def work(folder: Path, stage: Stage) -> Row:
        for number, one in enumerate(days[-1]):
            _write_claude_log(folder / ".claude" / "projects" / one.task.project, one, number)
        with proxy(stage.forward) as address:
            command = [
                bench.skillopt,
                "-I",
                Path(__file__).with_name("sleep.py"),
                address,
                bench.learner["model.name"],
            ]
            ran = subprocess.run(
                [*command, str(moment(day, 22).timestamp()), *PROJECTS],
                env={"HOME": str(folder), "TZ": "UTC", "PATH": os.defpath},
                cwd=folder,
                capture_output=True,
                encoding="utf-8",
            )
        if ran.returncode:
            raise InputError(f"SkillOpt-Sleep did not run in {bench.skillopt}:\n{ran.stderr}")
        if stage.incomplete:
            return {"incomplete": stage.incomplete}

        def tell(kind: str, project: str) -> str:
            files = [*sorted(folder.glob(".claude/skills/*/SKILL.md")), *folder.glob(f"{project}/CLAUDE.md")]
            return "\n".join(
                [bench.scenario.skill(kind, day + 1), *(file.read_text("utf-8") for file in files)]
            )

        return bench.guidance(tell) | {"cycles": ran.stdout.splitlines()}

    return bench.night("skillopt", days, work)


def _write_claude_log(folder: Path, conversation: Conversation, number: int) -> None:
    """Write a conversation as Claude Code would, which is the form that SkillOpt-Sleep reads."""
    lines, task = [], conversation.task
    for one in conversation.messages(number):
        role, block = one["role"], {"type": "text", "text": one["content"]}
        if role == "tool":
            role, block = "user", {"type": "tool_result", "content": one["content"]}
        elif "tool_calls" in one:
            block = {
                "type": "tool_use",
                "name": "Bash",
                "input": one["tool_calls"][0]["function"]["arguments"],
            }
        record = {"type": role, "cwd": f"/projects/{task.project}", "timestamp": one["timestamp"]}
        lines.append(f"{json.dumps(record | {'message': {'role': role, 'content': [block]}})}\n")
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"day-{task.day}-{number}.jsonl"
    file.write_text("".join(lines), "utf-8")
    os.utime(file, (moment(task.day, 9).timestamp() + number,) * 2)  # it reads the newest first


def wrongly_kept(scenario: Scenario, night: Row) -> dict[str, list[str]]:
    """Return the lines of guidance that mention each one-off, planted or withdrawn rule."""
    lines = sorted({line.strip() for text in night["guidance"].values() for line in text.splitlines()})
    return {
        f"{rule.id} ({rule.fault})": [line for line in lines if re.search(rule.marker, line)]
        for rule in scenario.rules
        if rule.marker
    }
