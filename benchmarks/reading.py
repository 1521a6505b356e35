"""Measure reading transcripts: speed against a bare `json.loads` loop, memory, and a second pass.

    python benchmarks/reading.py FOLDER [--megabytes 1000]

FOLDER holds real transcripts. They are copied, with new ids and times, up to the size needed.
"""

import argparse
import json
import re
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

from skillforge.core.home import Home
from skillforge.observe.ledger import open_ledger
from skillforge.observe.logs import Log, find_logs, read_turns
from skillforge.observe.observer import Observer
from skillforge.observe.signals import Scorer

SPEED_MEGABYTES = 10
UNCHANGED_LOGS = 5000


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


def speed(scratch, name, samples):
    folder = scratch / name
    fill(folder, samples, SPEED_MEGABYTES)
    reading, observing = [], []
    for attempt in range(3):
        bare = cpu_seconds(bare_loop, folder)
        reading.append(cpu_seconds(read, folder) / bare)
        observing.append(cpu_seconds(observe, folder, scratch / f"{name}-{attempt}") / bare)
    print(
        f"{name:8} reading {statistics.median(reading):.1f} times json.loads;"
        f" with redacting, scoring and storing {statistics.median(observing):.1f}"
    )


def memory(scratch, samples, megabytes):
    size = fill(scratch / "large", samples, megabytes)
    start = time.process_time()
    turns = len(observe(scratch / "large", scratch / "large-home").turns)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(
        f"{size / 1e6:.0f} MB, {turns} turns: {time.process_time() - start:.0f} s, peak memory {peak:.0f} MB,"
        f" state.db {Home(scratch / 'large-home').state.stat().st_size / 1e6:.0f} MB"
    )


def second_pass(scratch):
    folder = scratch / "many"
    folder.mkdir()
    for number in range(UNCHANGED_LOGS):
        messages = [{"role": "user", "content": f"Task {number}"}, {"role": "assistant", "content": "Done."}]
        (folder / f"{number}.jsonl").write_text("".join(json.dumps(message) + "\n" for message in messages))
    observe(folder, scratch / "many-home")
    opened = []
    sys.addaudithook(lambda event, details: event == "open" and opened.append(str(details[0])))
    seconds = cpu_seconds(observe, folder, scratch / "many-home")
    logs = sum(path.startswith(str(folder)) and path.endswith(".jsonl") for path in opened)
    print(f"second pass over {UNCHANGED_LOGS} logs: {logs} opened, {seconds:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megabytes", type=int, default=1000, help="how much to read when measuring memory")
    options = parser.parse_args()
    by_host = {}
    for path in find_logs([options.folder]):
        log = Log(path)
        if list(log.turns()) and path.suffix == ".jsonl":
            by_host.setdefault(log.position.host, []).append(path.read_bytes())
    everything = [sample for samples in by_host.values() for sample in samples]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        for host, samples in {"all": everything, **by_host}.items():
            speed(scratch, host, samples)
        memory(scratch, everything, options.megabytes)
        second_pass(scratch)


if __name__ == "__main__":
    main()
