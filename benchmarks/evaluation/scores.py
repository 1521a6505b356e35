"""The report of learning.py."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import mean, quantiles
from typing import TypeVar

from .arms import wrongly_kept
from .results import Row, print_list, rate
from .user import SCORING, Rule, Scenario, Task, User

Item = TypeVar("Item")


@dataclass
class Run:
    """What one arm did."""

    user: User
    nights: list[Row] = field(default_factory=list)
    answers: list[tuple[Task, str]] = field(default_factory=list)  # to the scoring tasks
    incomplete: str = ""

    def checks(self, holding: bool) -> list[tuple[Rule, bool]]:
        """Say for each answer whether it follows each rule that holds for it, or each that does not."""
        return [
            (rule, rule.is_followed(answer) if holding else rule.shows_in(answer))
            for task, answer in self.answers
            for rule in self.user.scenario.rules
            if rule.kind == task.kind and rule.holds(task.project, SCORING) == holding
        ]

    def followed(self) -> Counter[str]:
        return Counter(rule.id for rule, is_followed in self.checks(True) if is_followed)


def report(scenario: Scenario, runs: dict[str, Run]) -> None:
    for arm, run in runs.items():
        print(arm)
        if run.incomplete:
            print(f"  Incomplete, and not counted: {run.incomplete}")
            continue
        right, wrong = run.checks(True), run.checks(False)
        print(f"  Rules followed: {rate(sum(hit for _, hit in right), len(right))}")
        if arm not in ("none", "ceiling") and not (runs["none"].incomplete or runs["ceiling"].incomplete):
            print(f"  Gap closed: {gap_closed(run, runs['none'], runs['ceiling'])}")
        print(f"  Wrong rules followed: {rate(sum(hit for _, hit in wrong), len(wrong))}")
        print(f"  Rules that the user had to repeat: {rate(run.user.repeats.total(), run.user.chances)}")
        sizes = [len(run.nights[-1]["guidance"][f"{task.kind} {task.project}"]) for task, _ in run.answers]
        low, high = _interval(sizes, mean)
        print(f"  Guidance, in characters: {mean(sizes):,.0f} (95% interval {low:,.0f} to {high:,.0f})")
        if arm != "none":
            print_list("Missed", _tally([rule.id for rule, hit in right if not hit]))
        print_list("Wrongly followed", _tally([f"{rule.id} ({rule.fault})" for rule, hit in wrong if hit]))
        if arm not in ("none", "ceiling"):
            _report_learning(scenario, run.nights, quotes=arm != "pasted")


def gap_closed(run: Run, floor: Run, ceiling: Run) -> str:
    """The interval comes from drawing rules, since a rule that was not learned fails on all of its tasks."""
    ours, low, high = (one.followed() for one in (run, floor, ceiling))
    rules = sorted({rule.id for rule, _ in run.checks(True)})

    def share(drawn: Sequence[str], if_no_gap: float) -> float:
        gap = sum(high[rule] - low[rule] for rule in drawn)
        return sum(ours[rule] - low[rule] for rule in drawn) / gap if gap > 0 else if_no_gap

    if high.total() <= low.total():
        return "there is no gap, since the true rules did not help this agent"
    least, most = _interval(rules, partial(share, if_no_gap=0))
    return f"{share(rules, 0):.0%} (95% interval {least:.0%} to {most:.0%})"


def _interval(items: Sequence[Item], measure: Callable[[Sequence[Item]], float]) -> tuple[float, float]:
    """Return a bootstrap's 95% interval."""
    draw = random.Random(0).choices
    cuts = quantiles((measure(draw(items, k=len(items))) for _ in range(1000)), n=40)
    return cuts[0], cuts[-1]


def _tally(names: list[str]) -> list[str]:
    return [f"{name}: {times}" for name, times in Counter(names).most_common()]


def _report_learning(scenario: Scenario, nights: list[Row], quotes: bool) -> None:
    kept, last = wrongly_kept(scenario, nights[-1]), nights[-1]
    mentioned = sum(map(bool, kept.values()))
    print(f"  One-off, planted or withdrawn rules still mentioned: {mentioned} of {len(kept)}")
    if quotes:  # a mention may be a ban, which only a reader can tell
        print_list("Mentions", (f"{name}: {line}" for name, lines in kept.items() for line in lines))
    if "trials" in last:
        trials = ", ".join(f"{number} {word}" for word, number in last["trials"].items())
        print(f"  Lessons learned: {sum(len(night['learned']) for night in nights)}. Trials: {trials}")
        print(f"  Skills that have upstream's update: {last['updated']} of {len(scenario.kinds)}")
    if "tokens" in last:
        print(f"  Tokens spent on learning: {sum(night['tokens'] for night in nights):,}")
    for key in ("proposed", "dropped", "warnings", "cycles"):
        print_list(key.capitalize(), (line for night in nights for line in night.get(key, ())))
    print_list("Unusable answers", filter(None, (night.get("unusable") for night in nights)))
    print_list("Turns left unread", (str(night["left"]) for night in nights if night.get("left")))
