"""Time the commands beside the npm package `skills`, and on a library ten times as large.

    python benchmarks/speed.py PATH/TO/node_modules/skills/bin/cli.mjs

Both tools get the same generated bundle from a local repository, in scratch homes. Runs alternate, and
each figure is a median of elapsed time, or with --cpu of CPU time, which a busy machine disturbs less.
The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import islice
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import pygit2

from skillforge import Library
from skillforge.learn.prove.cases import Case
from skillforge.library import skills
from skillforge.library.forks import new_record
from skillforge.library.layout import fork_path, skill_path
from skillforge.library.records import encode
from skillforge.store.message import COMMITTER, Message
from skillforge.store.objects import ADDRESS

SKILLFORGE = str(Path(sys.executable).with_name("skillforge"))
WORDS = [
    f"{a}{b}{c}"
    for a in ("ba", "ke", "mi", "so", "tu", "ra")
    for b in "lnrstv"
    for c in ("a", "en", "ish", "or")
]
MEGABYTE = 1 << 20
LESSONS_PER_TEST = 40
# What ten times the library may cost, if the job stays the same and if it grows with the library.
SAME_JOB, TEN_TIMES_THE_JOB = 4, 10
# `skills` does not track a file:// source for updates, so git rewrites this address into one.
HOST = "git@localhost:bench"


def sentences(dice, number):
    return [" ".join(dice.choices(WORDS, k=dice.randint(8, 16))).capitalize() + "." for _ in range(number)]


def skill_files(name, version):
    """About 7 KB in SKILL.md, the median of real skills, with a reference and a script."""
    dice = random.Random(name)
    text = f"---\nname: {name}\ndescription: {' '.join(sentences(dice, 2))}\n---\n\n# {name}\n"
    for section in range(8):
        text += f"\n## Part {section}\n\n" + "".join(f"- {line}\n" for line in sentences(dice, 10))
        if section == 3:
            text += f"- This is release {version}.\n"
    guide = "\n\n".join(sentences(dice, 30))
    return {"SKILL.md": text, "references/guide.md": guide + "\n", "scripts/run.sh": f"echo {name}\n"}


class Bundle:
    def __init__(self, folder, size):
        self.folder, self.version = folder, 0
        self.names = [f"skill-{number:04}" for number in range(size)]
        self.url = f"{HOST}{folder}"
        folder.mkdir()
        self.git("init", "-q", "-b", "main")
        self.release()

    def git(self, *arguments):
        identity = ("-c", "gc.auto=0", "-c", "user.name=bench", "-c", "user.email=bench@localhost")
        subprocess.run(["git", *identity, "-C", self.folder, *arguments], check=True)

    def release(self, changed=None):
        self.version += 1
        for name in self.names[:changed]:
            for path, text in skill_files(name, self.version).items():
                target = self.folder / "skills" / name / path
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", f"Release {self.version}")
        self.git("gc", "-q")


class Cost(NamedTuple):
    elapsed: float
    cpu: float  # with that of its children
    megabytes: float  # at the peak


def run(home, *command):
    home.mkdir(exist_ok=True)
    (home / ".gitconfig").write_text(f'[url "file://"]\n\tinsteadOf = {HOST}\n')
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, env=env, cwd=home, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{command} failed:\n{output.read().decode()[-2000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


class Table:
    def __init__(self, repeats, clock):
        self.repeats, self.clock, self.missed = repeats, clock, False

    def compare(self, label, ours, other, most, before=lambda: None):
        pairs = []
        for _ in range(self.repeats + 1):  # the first pair warms the caches
            before()
            pairs.append((ours(), other()))
        self.ratio(label, pairs[1:], most)
        return max(pair[0].megabytes for pair in pairs)

    def ratio(self, label, pairs, most):
        mine, theirs = (
            statistics.median(getattr(pair[side], self.clock) for pair in pairs) for side in (0, 1)
        )
        self.check(f"{label}: {mine:.3f} s against {theirs:.3f} s, ratio", mine / theirs, most)

    def check(self, label, value, most):
        self.missed |= value > most
        print(f"{label} {value:.2f} (at most {most}){' MISSED' * (value > most)}", flush=True)


def beside_skills(scratch, table, rival):
    bundle, ours, theirs = Bundle(scratch / "kit.git", 200), scratch / "ours", scratch / "theirs"

    def pair(mine, other):
        return lambda: run(ours, SKILLFORGE, *mine), lambda: run(theirs, "node", rival, *other)

    def clear():
        for home in (ours, theirs):
            shutil.rmtree(home, ignore_errors=True)

    add = ["add", bundle.url, "--global", "--yes", "--skill", "*", "--agent", "claude-code"]
    table.compare("add, 200 skills", *pair(["add", bundle.url], add), 0.4, clear)
    table.compare("list, 200 skills", *pair(["list"], ["list", "--global"]), 0.25)
    update = pair(["update"], ["update", "--global", "--yes"])
    table.compare("update, nothing changed", *update, 0.3)
    library = Library(ours / ".skillforge")
    for name in bundle.names[:5]:
        library.teach(name, "Always check the result twice.", "Part 3")
    bundle.release(changed=20)
    # Once, and not with all 200, since `skills` takes about a second for each.
    table.ratio("update, 20 of 200 changed, 5 of them forks", [(update[0](), update[1]())], 1)
    for home in (ours, theirs):
        installed = next(home.rglob(f"{bundle.names[0]}/SKILL.md")).read_text()
        assert f"This is release {bundle.version}." in installed, f"{home.name} did not update"
    table.compare(
        "--help, against python -c pass",
        lambda: run(ours, SKILLFORGE, "--help"),
        lambda: run(ours, sys.executable, "-c", "pass"),
        6,
    )


class Grown(NamedTuple):
    home: Path
    bundle: Bundle
    lessons: list[tuple[str, str, str]]  # skill, rule and commit, oldest first


def added(scratch, size):
    home, bundle = scratch / f"home-{size}", Bundle(scratch / f"kit-{size}.git", size)
    library = Library(home / ".skillforge")
    library.add(str(bundle.folder))
    return home, bundle, library


def lessons_for(bundle, commits):
    """Yield skills, rules and messages, until they and each skill's fork make so many commits."""
    dice, forked = random.Random(commits), set()
    while commits > len(forked):
        name, rule = dice.choice(bundle.names), sentences(dice, 1)[0]
        commits -= 1
        forked.add(name)
        subject = skills.lesson_subject(name, rule)
        yield name, rule, Message(subject, "reflect", (name,), actor="reflection", quote=rule)


def grown(scratch, size, commits):
    """A home whose library has so many skills and commits. Some lessons come with a test.

    Git imports the history at once. Teaching it lesson by lesson, as `on_disk` does, takes many minutes.
    """
    home, bundle, library = added(scratch, size)
    revision, texts, lessons, stream = library._context.revision(), {}, [], []

    def commit(message, files):
        who = f"{COMMITTER} <{ADDRESS}> {int(time.time())} +0000"
        stream.append(f"commit refs/heads/agent/default\nmark :{len(stream) + 1}\ncommitter {who}\n")
        stream[-1] += data(str(message)) + f"from {revision.commit}\n" * (len(stream) == 1)
        stream[-1] += "".join(f"M 100644 inline {path}\n{data(text)}" for path, text in files.items())

    def data(text):
        return f"data {len(text.encode())}\n{text}\n"

    def git(*arguments, stdin=""):
        subprocess.run(["git", "-C", library.path(), *arguments], input=stdin.encode(), check=True)

    for name, rule, message in lessons_for(bundle, commits):
        if name not in texts:
            texts[name], record = revision.text(name), encode(new_record(revision.base(name)))
            commit(
                Message(f"Fork {name}", "fork", (name,), actor="reflection"), {fork_path(name): record.text}
            )
        texts[name] += f"- {rule}\n"
        case = Case(name, f"test-{len(lessons)}", f"Do task {len(lessons)}.", contains=("Done",), lesson=rule)
        test = {} if len(lessons) % LESSONS_PER_TEST else {case.path: case.as_file().text}
        commit(message, {f"{skill_path(name)}/SKILL.md": texts[name], **test})
        lessons.append((name, rule, f":{len(stream)}"))
    git(
        "-c",
        "pack.compression=1",
        "fast-import",
        "--quiet",
        f"--export-marks={home}/marks",
        stdin="".join(stream),
    )
    git("read-tree", "--reset", "-u", "HEAD")
    git("commit-graph", "write", "--reachable", "--changed-paths", "--no-progress")  # as packing does
    # A real library has passed the gate at each commit, so none is left for it to judge.
    (home / ".skillforge/cache/default.passed").write_text(library._context.revision().commit)
    ids = dict(map(str.split, (home / "marks").read_text().splitlines()))
    return Grown(home, bundle, [(name, rule, ids[mark]) for name, rule, mark in lessons])


def on_disk(scratch, table):
    home, bundle, library = added(scratch, 2000)
    pygit2.option(pygit2.enums.Option.ENABLE_FSYNC_GITDIR, False)
    lessons = lessons_for(bundle, 10_000)
    while ten := list(islice(lessons, 10)):
        library._context.write(
            lambda tx, ten=ten: [skills.teach(tx, name, rule, None, message) for name, rule, message in ten]
        )
    size = sum(path.stat().st_blocks * 512 for path in (home / ".skillforge/library.git").rglob("*"))
    table.check("library.git with 2,000 skills and 10,000 commits, MB:", size / MEGABYTE, 50)


class InstantModel(BaseHTTPRequestHandler):
    """Answers at once, so that only skillforge's own work is timed."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"message": {"role": "assistant", "content": "Done."}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *arguments):
        pass


def with_model(libraries):
    server = HTTPServer(("127.0.0.1", 0), InstantModel)
    Thread(target=server.serve_forever, daemon=True).start()
    for one in libraries:
        library = Library(one.home / ".skillforge")
        library.config_set("model.base_url", f"http://127.0.0.1:{server.server_port}/v1")
        library.config_set("model.name", "instant")
        library.config_set("budget.daily_tokens", 10**9)


def at_scale(scratch, table):
    # Elsewhere, because Linux counts a parent's peak memory towards each child that it starts.
    with ProcessPoolExecutor() as pool:
        small, large = pool.map(grown, [scratch] * 2, (200, 2000), (1000, 10_000))
    tests = [len(one.lessons[::LESSONS_PER_TEST]) for one in (large, small)]
    print(f"2,000 skills, 10,000 commits and {tests[0]} tests, against 200, 1,000 and {tests[1]}:")
    with_model([large, small])
    commands = {
        "teach": lambda name, rule, commit: ["teach", name, f"Also: {rule}"],
        "list": lambda name, rule, commit: ["list"],
        "status": lambda name, rule, commit: ["status"],
        "show": lambda name, rule, commit: ["show", name],
        "log": lambda name, rule, commit: ["log"],
        "why": lambda name, rule, commit: ["why", name, rule],
        "update, nothing changed": lambda name, rule, commit: ["update"],
        "test, of one skill": lambda name, rule, commit: ["test", name, "--no-cache"],
        "revert": lambda name, rule, commit: ["revert", commit],
    }
    peak = 0
    for label, arguments in commands.items():

        def timed(home, bundle, lessons, arguments=arguments):
            oldest = iter(lessons[::LESSONS_PER_TEST])
            return lambda: run(home, SKILLFORGE, *arguments(*next(oldest)))

        peak = max(peak, table.compare(label, timed(*large), timed(*small), SAME_JOB))
    table.check("peak memory of those, MB:", peak, 200)

    def once(label, command, most):
        table.ratio(label, [[run(one.home, SKILLFORGE, command) for one in (large, small)]], most)

    once("test, of all", "test", TEN_TIMES_THE_JOB)
    once("test, of all, cached", "test", TEN_TIMES_THE_JOB)
    for one in (large, small):
        one.bundle.release(changed=20)
    once("update, 20 changed", "update", TEN_TIMES_THE_JOB)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("rival", type=Path, help="the cli.mjs of the npm package skills")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", choices=["beside", "scale", "disk"], help="disk is slow, and runs only so")
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    table = Table(options.repeats, "cpu" if options.cpu else "elapsed")
    with tempfile.TemporaryDirectory(prefix="skillforge-bench-") as scratch:
        os.environ["HOME"] = scratch
        if options.only in (None, "beside"):
            beside_skills(Path(scratch), table, str(options.rival.resolve()))
        if options.only in (None, "scale"):
            at_scale(Path(scratch), table)
        if options.only == "disk":
            on_disk(Path(scratch), table)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
