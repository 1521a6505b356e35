"""Progress that a tool showed: a failing check that now passes, a commit, a new file.

A milestone's text names a program, a path or a commit, and never quotes a command, which may hold a secret.
"""

from skillforge.stalls.memory import remember
from skillforge.stalls.step import Step, digest

_MOST = 300
# A pipe hides the exit code, and Codex's hooks give none, so the output is read too.
_FAILURES = (
    "Traceback (most",
    "FAILED",
    "FAIL:",
    "FAIL\t",
    "FAIL ",
    "Error:",
    "error:",
    "error[",
    "error TS",
)
_CREATED = ("file created", "successfully created", "created file", "created new file")
_FAILING, _KNOWN = 1, 2


def reached(step: Step, known: dict[int, int]) -> str:
    """The milestone that this step shows, if any. `known` keeps the failing checks and the files met."""
    command, failed = step.command, step.failed or _shows_failure(step.output[-2000:])
    found = ""
    if step.action == "run" or (command and not command.looks):
        check = digest("check", command.main if command else step.near_call)
        if failed:
            remember(known, [check], _FAILING, _MOST)
        elif known.pop(check, None) and step.action == "run":
            found = f"A failing {label(step.name)} run now passes"
    paths = [step.path, *(command.targets if command else ())]
    files = {digest("file", path.rpartition("/")[2]): path for path in paths if path}
    if step.action == "write" and not step.failed:
        # The shell does not say that a file is new, so there it is one that the agent has not met.
        unmet = [path for key, path in files.items() if key not in known] if command else []
        if created := _created(step) or next(iter(unmet), ""):
            found = f"Created {label(created)}"
    if not step.failed:
        remember(known, list(files), _KNOWN, _MOST)
    return _commit(step) or found


def usual_length(segments: list[int]) -> int | None:
    """The median of the steps between milestones, once there are enough to speak of a habit."""
    return sorted(segments)[(len(segments) - 1) // 2] if len(segments) >= 5 else None


def label(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text[-120:])


def _shows_failure(output: str) -> bool:
    counted = any(
        part.rpartition(" ")[2].strip("0").isdigit()
        for word in (" failed", " failing", " error")
        for part in output.replace("\n", " ").split(word)[:-1]
    )
    return counted or any(sign in output for sign in _FAILURES)


def _created(step: Step) -> str:
    opening = step.output[:400]
    if any(sign in opening.lower() for sign in _CREATED):
        return step.path
    added = [row[2:] for row in opening.splitlines() if row.startswith("A ")]  # a patch's summary
    return added[0] if added and "Updated the following files" in opening else ""


def _commit(step: Step) -> str:
    if not (step.command and step.command.commits) or step.failed:
        return ""
    for row in step.output[-4000:].splitlines():
        name = row.partition("]")[0].rpartition(" ")[2]  # git prints [main 1a2b3c4] Subject
        if "[" in row and 7 <= len(name) <= 64 and not name.strip("0123456789abcdef"):
            return f"Committed {name}"
    return "Made a commit" if step.silent else ""
