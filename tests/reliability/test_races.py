import json
import subprocess
import sys

from tests.support.effort import IS_EXHAUSTIVE
from tests.support.library import git, write_files

WRITERS = 8 if IS_EXHAUSTIVE else 4
CHANGES = 50 if IS_EXHAUSTIVE else 4
WRITER = """
import sys
from skillforge import Library
library = Library()
for change in range(int(sys.argv[2])):
    library.teach("notes" if change % 2 else "review", f"Check item {sys.argv[1]}-{change} twice.")
"""


def test_writers_hooks_and_a_person_at_once_lose_no_change(stocked, tmp_path):
    stocked("connect", "claude")
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, str(number), str(CHANGES)])
        for number in range(WRITERS)
    ]
    facts, commits = [], 0
    while any(writer.poll() is None for writer in writers):
        facts.append(f"- Fact number {len(facts)}.\n")
        write_files(tmp_path, {"MEMORY.md": "".join(facts)})
        (stocked.worktree / "memory").mkdir(exist_ok=True)
        (tmp_path / "MEMORY.md").replace(stocked.worktree / "memory/MEMORY.md")
        # Git does not wait for a lock, and a snapshot may get there first: either way the edit is kept.
        git(stocked.worktree, "add", "memory", check=False)
        commits += git(stocked.worktree, "commit", "-qm", "Note a fact", check=False).returncode == 0
        for event in ("SessionStart", "PostToolUse"):
            payload = {"hook_event_name": event, "session_id": "s", "cwd": str(tmp_path), "tool_name": "Bash"}
            hook = subprocess.run(
                ["skillforge-hook", "claude"], input=json.dumps(payload).encode(), capture_output=True
            )
            assert hook.returncode == 0

    assert [writer.returncode for writer in writers] == [0] * WRITERS
    stocked("check")
    text = stocked.text("notes") + stocked.text("review")
    rules = [f"Check item {number}-{change} twice." for number in range(WRITERS) for change in range(CHANGES)]
    assert [text.count(rule) for rule in rules] == [1] * len(rules)
    assert stocked.git("show", "HEAD:memory/MEMORY.md") == "".join(facts).strip()
    assert stocked.git("log", "--format=%s").count("Note a fact") == commits
    # No commit took back a rule, as one made from a stale index or half-written files would.
    assert "\n-- Check item" not in stocked.git("log", "-p")
    stocked.assert_sound()
