"""The real page on loopback, and a library with something to show in every view."""

import threading
import time
from contextlib import contextmanager

from skillforge import Library
from skillforge.features import open_context
from skillforge.library.proposals import submit
from skillforge.model import Budget
from skillforge.model.backend import Usage
from skillforge.observe.guard import Guard
from skillforge.web.server import Server
from tests.support.library import write_files
from tests.support.proposals import lesson, propose
from tests.support.transcripts import Exchange, Shell, claude, write_lines

MARKUP = "<script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\">{{ 6*7 }}"
VIEWS = ("/", "/proposals", "/skills", "/attention", "/stalls", "/spending")


@contextmanager
def serving():
    server = Server("default")
    thread = threading.Thread(target=server.serve)
    thread.start()
    try:
        yield server.url
    finally:
        server.stop()
        thread.join()


def hold(forge, upstream, name, ours="45 seconds"):
    forge("edit", name, "--replace", "30 seconds", ours)
    upstream.edit(name, "30 seconds", "60 seconds")
    forge("update", status=3)


def hold_twice(forge, upstream):
    """Hold `notes` with a conflict in its steps and one in its notes. Upstream also changes step 8."""
    forge("edit", "notes", "--replace", "Do step 2", "Skip step 2")
    upstream.edit("notes", "Do step 2", "Repeat step 2")
    upstream.edit("notes", "step 8", "the last step")
    hold(forge, upstream, "notes")


def quarantine(forge, name, text="Gone."):
    write_files(forge.file(name).parent, {"SKILL.md": f"{text}\n"})
    forge.automatic_commit()
    forge("check", status=3)


def stall(home, command="pytest", folder="/work/app"):
    guard = Guard(str(home.root), "default", "chat-1", cwd=folder)
    for _ in range(12):
        guard.after("Bash", {"command": command}, "AssertionError: totals differ", failed=True, exit_code=1)


def spend(home, tokens, days_ago=0):
    Budget(home, "default", lambda: time.time() - 86400 * days_ago).reserve("scripted", Usage(tokens, 0))


def use(library, folder, name, start, failures, successes):
    """One conversation each, a minute apart."""
    for number in range(failures + successes):
        shell = (
            Shell("make report", "Error: no such column", 1) if number < failures else Shell("make report")
        )
        moment = int(start) + 60 * number
        records = claude([Exchange(f"Report {moment}", (shell,), name)], f"s{moment}", moment)
        write_lines(folder / f"{moment}.jsonl", records)
    library.observe(folder)


def fill_with_markup(forge, upstream, home):
    """Put MARKUP wherever a view shows someone's text."""
    forge("new", "risky", "--description", MARKUP, "--body", MARKUP)
    submit(open_context(), lesson("risky", f"Learned {MARKUP}", quote=MARKUP))
    propose(Library(), lesson("risky", f"Proposed {MARKUP}", quote=MARKUP))
    hold(forge, upstream, "notes", MARKUP)
    quarantine(forge, "review", MARKUP)
    stall(home, MARKUP, MARKUP)
