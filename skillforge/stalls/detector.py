"""The four tiers and the ladder: from one agent's steps, in order, to how stuck it is."""

from skillforge.stalls import milestones
from skillforge.stalls.memory import Memory
from skillforge.stalls.step import Step, digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LEVELS = ("none", "notice", "replan", "ask", "abort")
KINDS = ("amnesia", "loop", "no-gradient")
_MILESTONES_KEPT = 20
_REMINDER_STEPS = 20
_ADVICE = {
    "notice": "Check that your next step can show something that you have not seen.",
    "replan": "Stop and replan: write down what you know and what is ruled out, then try another approach.",
    "ask": "Call no more tools. Tell the user what you tried and where you are stuck, and ask how to go on.",
    "abort": "Stop now. Tell the user what is done, what is not, and what blocks you.",
}
_DIAGNOSES = {
    "amnesia": "You are rereading what a compaction dropped: keep your findings in a file.",
    "loop": "The same calls will give the same results.",
    "no-gradient": "The calls differ, but they are not getting you further.",
}


class Detector:
    """Its state is plain values of bounded size, so a step costs the same however long the run is.

    After each step, `level` says how stuck the agent is, and `stall` describes the latest stall.
    """

    def __init__(self, limits: dict[str, int], saved: "dict[str, Any] | None" = None) -> None:
        self.limits = limits
        self.memory = Memory()
        self.steps = 0
        self.stall: dict[str, Any] = {}
        self.known: dict[int, int] = {}
        self.milestones: list[str] = []
        self.milestone = ""  # the one that the latest step reached
        self.segment = 0  # steps since the last milestone or prompt
        self.time: float | None = None
        self.waited = False
        self.prompt()
        if saved:
            vars(self.memory).update(saved["memory"])
            vars(self).update(saved, limits=limits, memory=self.memory)

    def save(self) -> "dict[str, Any]":
        return vars(self) | {"memory": vars(self.memory)}

    def prompt(self) -> None:
        """A person spoke."""
        self.memory.prompted = self.steps
        self.compactions = self.segment = self.reminded = 0
        self.empties: list[tuple[int, str]] = []  # the latest empty steps, each with its kind
        self.runs = {"repeat": (0, 0), "near": (0, 0)}  # the latest call and result, and how many in a row
        self.polls, self.polling_since = 0, self.time
        self._relax()

    def compact(self) -> None:
        self.memory.compacted = self.steps
        self.compactions += 1

    def take(self, step: Step, time: float | None = None) -> str:
        """Judge a finished call. Returns the level."""
        self.steps += 1
        self.segment = 1 if self.milestone else self.segment + 1
        kind, rerun = self.memory.take(step, self.steps)
        milestone = milestones.reached(step, self.known)
        self.milestone = "" if kind else milestone  # a flaky check passes again and again
        if polling := self._is_polling(step, kind, time):
            self.runs = dict.fromkeys(self.runs, (0, 0))
        for tier, call in (("repeat", step.call), ("near", step.near_call)):
            key, (last, length) = digest(call, step.result), self.runs[tier]
            self.runs[tier] = (key, length + 1 if kind and key == last else 1)
        if kind and not polling:
            self._climb(step, kind, rerun)
        elif step.action == "plan" and self.streak:
            return "none"  # rewriting a to-do list is neither progress nor a stall
        else:
            self._relax()
        if self.milestone:
            self.milestones = [*self.milestones, self.milestone][-_MILESTONES_KEPT:]
            self.empties, self.reminded = [], 0
        elif self.level == "none" and not polling:
            self._mind_milestones()
        return self.level

    def message(self, usual: int | None = None) -> str:
        """What to tell the agent. `usual` is the length of this agent's usual segment."""
        against = f" (usually {usual})" if usual else ""
        return (
            f"skillforge stall guard, {self.level}: {self.stall['reason']}. "
            f"Steps since the last milestone or prompt: {self.segment}{against}. "
            f"{_DIAGNOSES[self.stall['kind']]} {_ADVICE[self.level]}"
        )

    def handover(self) -> str:
        reached = [f"- {text}" for text in self.milestones] or ["- none"]
        stalled = f"stalled at step {self.stall['last']}: {self.stall['reason']}" if self.stall else "ended"
        return "\n".join([f"An earlier run here {stalled}. Its verified milestones:", *reached])

    def _relax(self) -> None:
        self.level = "none"
        self.streak = self.reruns = 0

    def _is_polling(self, step: Step, kind: str, time: float | None) -> bool:
        """Whether this is a repeat after a pause, and the allowance for those is not yet spent."""
        limits = self.limits
        pause = 0 if time is None or self.time is None else time - self.time
        spaced = step.waits or self.waited or pause >= limits["poll_seconds"]
        self.time, self.waited = time, step.waits
        if not kind or self.polling_since is None:
            self.polling_since = time
        if not kind:
            self.polls = 0
        if step.action == "write" or not (spaced and (kind == "loop" or (kind and step.waits))):
            return False
        self.polls += 1
        spent = (time or 0) - (self.polling_since or 0)
        return self.polls <= limits["poll_count"] and spent <= 60 * limits["poll_minutes"]

    def _climb(self, step: Step, kind: str, rerun: bool) -> None:
        limits, window = self.limits, self.limits["replan_window"]
        self.streak += 1
        self.reruns = self.reruns + 1 if rerun else 0
        self.empties = [*self.empties, (self.steps, kind)][-max(window, limits["notice_steps"]) :]
        lately = [number for number, _ in self.empties if number > self.steps - window]
        name, repeats, near = milestones.label(step.name), self.runs["repeat"][1], self.runs["near"][1]
        same = f"the same {name} call gave the same result {repeats} times in a row"
        alike = f"{near} {name} calls in a row differed only in ids or times, and gave the same result"
        empty = f"{self.streak} steps in a row showed nothing new"
        cycle = f"{self.reruns} steps in a row repeated an earlier call and its result"
        mostly = f"{len(lately)} of the last {window} steps showed nothing new"
        rungs = (
            ("abort", repeats, "repeat_stop", same),
            ("abort", near, "near_stop", alike),
            ("abort", self.reruns, "abort_steps", cycle),
            ("ask", self.streak, "ask_steps", empty),
            ("replan", len(lately), "replan_steps", mostly),
            ("notice", repeats, "repeat_warn", same),
            ("notice", near, "near_warn", alike),
            ("notice", self.streak, "notice_steps", empty),
        )
        level, reason = next(((a, why) for a, n, limit, why in rungs if n >= limits[limit]), ("none", ""))
        # Only progress lowers the level; a reminder about milestones is no rung to hold on to.
        self.level = max(level, self.level if self.streak > 1 else "none", key=LEVELS.index)
        if self.level != "none":
            first = self.steps - max(self.streak, near) + 1
            first = min(first, lately[0]) if level == "replan" else first
            self._record(first, level, reason, [one for one in self.empties if one[0] >= first], slow=False)

    def _mind_milestones(self) -> None:
        limits, steps = self.limits, self.steps - self.memory.prompted
        overdue = self.segment >= limits["milestone_steps"]
        spinning = (
            self.compactions >= limits["spin_compactions"]
            and 100 * steps >= limits["spin_percent"] * limits["step_budget"]
            and (overdue or self.segment == steps)
        )
        if (overdue or spinning) and (not self.reminded or self.steps - self.reminded >= _REMINDER_STEPS):
            self.level, self.reminded = "notice", self.steps
            compactions = f" and {self.compactions} compactions" if spinning else ""
            reason = f"{self.segment} steps{compactions} brought no milestone"
            kinds = [(self.steps, "amnesia" if spinning else "no-gradient")]
            self._record(self.steps - self.segment + 1, "notice", reason, kinds, slow=True)

    def _record(self, first: int, level: str, reason: str, kinds: list[tuple[int, str]], slow: bool) -> None:
        """Extend the latest stall if this touches it, or else begin one. A slow one lacks only milestones."""
        stall = self.stall
        if not stall or stall["slow"] != slow or not self.memory.prompted < stall["last"] >= first - 1:
            stall = self.stall = {
                "number": stall.get("number", 0) + 1,
                "first": first,
                "last": 0,
                "slow": slow,
            }
            stall |= {"level": level, "counts": dict.fromkeys(KINDS, 0)}
        for number, kind in kinds:
            stall["counts"][kind] += number > stall["last"]
        if LEVELS.index(level) >= LEVELS.index(stall["level"]):
            stall["level"], stall["worst"] = level, reason
        stall["reason"] = reason or stall["reason"]
        stall["last"], stall["kind"] = self.steps, max(KINDS, key=stall["counts"].get)
