"""Measure reading transcripts: speed against a bare `json.loads` loop, memory, and ten times as much.

    python benchmarks/reading.py FOLDER [--megabytes 300]

FOLDER holds real transcripts. They are copied, with new ids and times, up to the size needed.
The exit status is 1 if a target is missed.
"""

import argparse
import json
import re
import resource
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from skillforge.core.home import Home
from skillforge.observe.ledger import open_ledger
from skillforge.observe.logs import Log, find_logs, read_turns
from skillforge.observe.observer import Observer
from skillforge.observe.signals import Scorer

SPEED_MEGABYTES = 10
UNCHANGED_LOGS = 5000
LONG_LOG_TURNS = 20_000
OBSERVE_TARGET = 3
# What ten times the transcripts may cost, if the job stays the same and if it grows. Each allows for noise.
SAME_JOB, TEN_TIMES_THE_JOB = 2, 15


def distinct_copy(sample, number):
    """A copy whose turns are new to the ledger, which would otherwise skip them as repeats."""
    sample = re.sub(rb"[0-9a-f]{8}(?=-[0-9a-f]{4}-[0-9a-f]{4}-)", b"%08x" % number, sample)
    return re.sub(rb'(?<="timestamp":")\d{4}', b"%d" % (2000 + number % 7000), sample)


def fill(folder, samples, megabytes):
    folder.mkdir()
    size = number = 0
    while size < megabytes * 1e6:
        number += 1
        size += (folder / f"{number}.jsonl").write_bytes(
            distinct_copy(samples[number % len(samples)], number)
        )
    return size


def bare_loop(folder):
    for path in folder.iterdir():
        with path.open("rb") as lines:
            for line in lines:
                json.loads(line)


def read(folder):
    for path in folder.iterdir():
        read_turns(path)


def observe(folder, home):
    with open_ledger(Home(home), "default") as ledger:
        return Observer(ledger, Scorer(), time.time(), idle=0).observe([folder])


def cpu_seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def check(label, value, most):
    print(f"{label} {value:.1f} (at most {most}){' MISSED' * (value > most)}", flush=True)
    return value <= most


def speed(scratch, name, samples):
    folder = scratch / name
    fill(folder, samples, SPEED_MEGABYTES)
    reading, observing = [], []
    for attempt in range(3):
        bare = cpu_seconds(bare_loop, folder)
        reading.append(cpu_seconds(read, folder) / bare)
        observing.append(cpu_seconds(observe, folder, scratch / f"{name}-{attempt}") / bare)
    label = f"{name:8} reading {statistics.median(reading):.1f} times json.loads;"
    return check(f"{label} with redacting, scoring and storing", statistics.median(observing), OBSERVE_TARGET)


def first_pass(scratch, samples, megabytes):
    folder, home = scratch / f"first-{megabytes}", scratch / f"first-{megabytes}-home"
    size = fill(folder, samples, megabytes)
    start = time.process_time()
    turns = len(observe(folder, home).turns)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(
        f"{size / 1e6:.0f} MB, {turns} turns: {seconds:.1f} s, peak memory {peak:.0f} MB,"
        f" state.db {Home(home).state.stat().st_size / 1e6:.0f} MB"
    )
    return seconds


def exchange(number):
    messages = [{"role": "user", "content": f"Task {number}"}, {"role": "assistant", "content": "Done."}]
    return "".join(json.dumps(message) + "\n" for message in messages)


def second_pass(scratch, logs):
    folder, home = scratch / f"many-{logs}", scratch / f"many-{logs}-home"
    folder.mkdir()
    for number in range(logs):
        (folder / f"{number}.jsonl").write_text(exchange(number))
    observe(folder, home)
    opened = []
    sys.addaudithook(lambda event, details: event == "open" and opened.append(str(details[0])))
    seconds = statistics.median(cpu_seconds(observe, folder, home) for _ in range(5))
    reopened = sum(path.startswith(f"{folder}/") for path in opened)
    print(f"second pass over {logs} logs: {reopened} opened, {seconds:.2f} s")
    return seconds


def one_more_turn(scratch, turns):
    folder, home = scratch / f"long-{turns}", scratch / f"long-{turns}-home"
    folder.mkdir()
    (folder / "log.jsonl").write_text("".join(map(exchange, range(turns))))
    observe(folder, home)
    times = []
    for number in range(turns, turns + 5):
        with (folder / "log.jsonl").open("a") as log:
            log.write(exchange(number))
        times.append(cpu_seconds(observe, folder, home))
    print(f"one more turn in a log of {turns}: {statistics.median(times):.3f} s")
    return statistics.median(times)


def ten_times(measure, size, most):
    small = measure(size // 10)
    return check("  ratio", measure(size) / small, most)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megabytes", type=int, default=300, help="how much to read when measuring memory")
    options = parser.parse_args()
    by_host = {}
    for path in find_logs([options.folder]):
        log = Log(path)
        if list(log.turns()) and path.suffix == ".jsonl":
            by_host.setdefault(log.position.host, []).append(path.read_bytes())
    everything = [sample for samples in by_host.values() for sample in samples]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        met = [speed(scratch, host, samples) for host, samples in {"all": everything, **by_host}.items()]
        met += [
            ten_times(partial(first_pass, scratch, everything), options.megabytes, TEN_TIMES_THE_JOB),
            ten_times(partial(one_more_turn, scratch), LONG_LOG_TURNS, SAME_JOB),
            ten_times(partial(second_pass, scratch), UNCHANGED_LOGS, TEN_TIMES_THE_JOB),
        ]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
