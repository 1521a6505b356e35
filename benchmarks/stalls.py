"""Measure the stall detector: each level's rate on real runs, the cost of a step, and the live guard's time.

    python benchmarks/stalls.py TRAJECTORIES.jsonl.gz [--strong]

Each line has an `outcome` (`success` or `failure`) and `messages` in the neutral format. With --strong, the
runs are a strong model's, and are held to the limits on false alarms. Exits 1 if a target is missed.
"""

import argparse
import gzip
import json
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import groupby

from skillforge import StallDetector
from skillforge.core.settings import Settings
from skillforge.observe.guard import Guard
from skillforge.observe.logs import turns_from_messages
from skillforge.observe.stalling import diagnose
from skillforge.stalls.detector import LEVELS

CAUGHT = 25 / 60
FALSE_ALARMS = {"notice": 0.02, "replan": 0.02, "ask": 0.01, "abort": 0}
GROWTH, START_UP = 1.5, 3


def exact_repeat_level(turns):
    """What a loop detector that looks only at inputs would say."""
    calls = [(call.name, call.arguments) for turn in turns for call in turn.calls]
    longest = max((len(list(run)) for _, run in groupby(calls)), default=0)
    usual = Settings().stalls.limits()
    return (
        "abort"
        if longest >= usual["repeat_stop"]
        else "notice"
        if longest >= usual["repeat_warn"]
        else "none"
    )


def share(levels, level):
    return sum(LEVELS.index(one) >= LEVELS.index(level) for one in levels) / max(len(levels), 1)


def rates(path, strong):
    ours, exact = {"success": [], "failure": []}, {"success": [], "failure": []}
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for run in map(json.loads, lines):
            if run["outcome"] in ours:
                turns = turns_from_messages(run["messages"])
                ours[run["outcome"]].append(diagnose(turns, Settings().stalls.limits())[0].level)
                exact[run["outcome"]].append(exact_repeat_level(turns))
    print(f"{'Runs that reach':32}", *(f"{level:>12}" for level in LEVELS[1:]))
    for name, table in (("all tiers", ours), ("exact repeat", exact)):
        for outcome, levels in table.items():
            shares = [share(levels, level) for level in LEVELS[1:]]
            cells = [f"{round(one * len(levels))} ({one:.1%})".rjust(12) for one in shares]
            print(f"{f'{name}, {outcome} ({len(levels)})':32}", *cells)
    if strong:
        return {
            f"{level} on at most {most:.0%} of successes": share(ours["success"], level) <= most
            for level, most in FALSE_ALARMS.items()
        }
    return {
        "replan on 25 of 60 failures": share(ours["failure"], "replan") >= CAUGHT,
        "abort on no success": share(ours["success"], "abort") == 0,
    }


def new_read(number):
    text = "\n".join(f"{row:6}\tvalue_{number}_{row} = compute({row})" for row in range(1, 61))
    return "Read", {"file_path": f"src/module_{number}.py"}, text


def growth():
    detector, costs = StallDetector(), []
    for thousand in range(10):
        reads = [new_read(1000 * thousand + number) for number in range(1000)]
        start = time.process_time()
        for read in reads:
            detector.step(*read)
        costs.append(time.process_time() - start)
    print(f"\nA step takes {costs[0]:.2f} ms in the first thousand, and {costs[-1]:.2f} ms in the tenth.")
    return {"the cost of a step does not grow": costs[-1] <= GROWTH * costs[0]}


def seconds(code):
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True)
    return time.perf_counter() - start


def start_up():
    """A new process for one step, with the state at its full size, paired with one that does nothing."""
    with tempfile.TemporaryDirectory() as home:
        for number in range(600):
            Guard(home, "default", "session").after(*new_read(number))
        code = f"from skillforge.observe.guard import Guard; Guard({home!r}, 'default', 'session').after"
        ratio = statistics.median(seconds(f"{code}{new_read(-n)!r}") / seconds("pass") for n in range(60))
    print(f"The guard's process takes {ratio:.2f} times `python -c pass`.")
    return {f"the guard within {START_UP} times `python -c pass`": ratio <= START_UP}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trajectories")
    parser.add_argument("--strong", action="store_true")
    options = parser.parse_args()
    targets = rates(options.trajectories, options.strong) | growth() | start_up()
    print()
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    return not all(targets.values())


if __name__ == "__main__":
    sys.exit(main())
