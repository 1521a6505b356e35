"""Time the hook against `python -c pass`, in pairs, with a 50 MB transcript and the library locked.

    python benchmarks/hooks.py [--pairs 40] [--skills 200]

The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

from filelock import FileLock

from skillforge import Library

TOOL_CALL_TARGET, START_TARGET = 2.5, 12
PROGRAM = Path(sys.executable).with_name("skillforge-hook")


def build(user, skills):
    for number in range(skills):
        folder = user / f"bundle/skills/task-{number}"
        folder.mkdir(parents=True)
        steps = "".join(f"{step}. Do step {step} of task {number} with care.\n" for step in range(1, 150))
        header = f"---\nname: task-{number}\ndescription: Use when asked for task {number}.\n---\n"
        (folder / "SKILL.md").write_text(f"{header}\n## Steps\n\n{steps}")
        (folder / "reference.md").write_text(steps)
    library = Library()
    library.add(str(user / "bundle"))
    (library.path() / "memory").mkdir()
    facts = "".join(f"- Service {number} listens on port {4000 + number}.\n" for number in range(100))
    (library.path() / "memory/MEMORY.md").write_text(facts)
    library.config_set("hosts.run_after_turn", False)
    library.connect("claude")
    transcript = user / ".claude/projects/project/session.jsonl"
    transcript.parent.mkdir(parents=True)
    transcript.write_text((json.dumps({"type": "user", "message": {"content": "x" * 1000}}) + "\n") * 50_000)
    return library, transcript


def seconds(command, payload=b""):
    start = time.perf_counter()
    subprocess.run(command, input=payload, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def measure(command, payload, pairs):
    """The median ratio and time. The first pair is left out, as it may compile modules."""
    times = [
        (seconds(command, payload()), seconds([sys.executable, "-c", "pass"])) for _ in range(pairs + 1)
    ][1:]
    return statistics.median(hook / bare for hook, bare in times), statistics.median(
        hook for hook, _ in times
    )


def run(user, options):
    library, transcript = build(user, options.skills)
    settings = json.loads((user / ".claude/settings.json").read_text())
    installed = ["sh", "-c", settings["hooks"]["Stop"][0]["hooks"][0]["command"]]
    numbers = count()

    def event(name, session="s", **fields):
        common = {"session_id": session, "transcript_path": str(transcript), "cwd": str(user)}
        return json.dumps({"hook_event_name": name, **common, **fields}).encode()

    def shell(name, command="grep -rn item src"):
        number = next(numbers)
        output = "".join(f"src/file{number}.py:{line}: item = find({line})\n" for line in range(100))
        call = {"tool_name": "Bash", "tool_input": {"command": f"{command}/part{number}"}}
        return event(name, **call, tool_response={"stdout": output, "stderr": ""})

    def start():
        return event("SessionStart", f"s{next(numbers)}", source="startup")

    def start_after_a_lesson():
        library.record_lesson(
            f"task-{next(numbers) % options.skills}", "Always name the owner of each action."
        )
        return start()

    def start_after_an_edit():
        with (library.path("task-0") / "SKILL.md").open("a") as stream:
            stream.write(f"- Note {next(numbers)}.\n")
        return start()

    def report(label, command, payload, target, pairs=options.pairs):
        ratio, took = measure(command, payload, pairs)
        print(
            f"{label:44}{took * 1000:6.0f} ms {ratio:5.1f}x  (at most {target}){' MISSED' * (ratio > target)}"
        )
        return ratio <= target

    with FileLock(user / ".skillforge/library.lock"):
        met = [
            report("before a tool call", installed, lambda: shell("PreToolUse"), TOOL_CALL_TARGET),
            report("after a tool call", installed, lambda: shell("PostToolUse"), TOOL_CALL_TARGET),
            report(
                "the same, bare program", [PROGRAM, "claude"], lambda: shell("PostToolUse"), TOOL_CALL_TARGET
            ),
            report(
                "after a command that names a skill",
                installed,
                lambda: shell("PostToolUse", "cat .claude/skills/task-1"),
                TOOL_CALL_TARGET,
            ),
            report(f"start, {options.skills} skills", installed, start, START_TARGET),
        ]
    library.check()
    os.utime(transcript, (0, 0))  # or each `record_lesson`, which is not timed, would read all of it
    met.append(report("start, with a new lesson to tell", installed, start_after_a_lesson, START_TARGET, 10))
    met.append(
        report("start, with an edit to commit and gate", installed, start_after_an_edit, START_TARGET, 10)
    )
    faults = user / ".skillforge/hook-faults.log"
    if faults.exists():
        sys.exit(f"The hook failed, so the times mean nothing:\n{faults.read_text()}")
    return all(met)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", type=int, default=40)
    parser.add_argument("--skills", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as user:
        for name in ("SKILLFORGE_HOME", "SKILLFORGE_AGENT", "CLAUDE_CONFIG_DIR"):
            os.environ.pop(name, None)
        os.environ["HOME"] = user
        sys.exit(not run(Path(user), options))


if __name__ == "__main__":
    main()
