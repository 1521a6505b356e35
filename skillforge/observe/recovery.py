"""Whether an error was overcome: a later call that had the same aim succeeded."""

import re
from collections.abc import Iterator

from skillforge.transcripts.calls import only_looks, paths, steps
from skillforge.transcripts.turn import Call, Turn, is_typed

# Words before a command's real program.
_LAUNCHER = re.compile(
    r"\w+=.*|-.*|sudo|env|time|timeout|\d+|python[\d.]*|node|bash|sh|npx|uvx?|poetry|run|exec"
)
_HAS_SUBCOMMANDS = {"git", "gh", "npm", "pnpm", "yarn", "cargo", "go", "docker", "kubectl", "pip", "make"}
_PURPOSES = {
    "test": re.compile(r"\b(?:pytest|unittest|jest|vitest|mocha|rspec|tox|nox|runtests|test)\b"),
    "install": re.compile(r"\b(?:install|add)\b"),
    "build": re.compile(r"\b(?:build|compile|tsc)\b"),
}
_OPERAND = re.compile(r"https?://[^\s'\"]+|(?<![\w.-])[\w-]+\.[A-Za-z]\w{0,4}(?![\w./(])")


def _aims(call: Call) -> set[str]:
    """What a call is after. Two calls with any aim in common are attempts at one thing."""
    looks = only_looks(call)
    if files := paths(call):
        return {f"{looks} {file.rpartition('/')[2]}" for file in files}
    if not call.command:
        return {call.name}
    aims = {call.command}
    for step in steps(call.command):
        if looks or not only_looks(Call("", {"command": step})):
            words = [word.rpartition("/")[2] for word in step.split()]
            program, *rest = [word for word in words if not _LAUNCHER.fullmatch(word)] or [step]
            action = " ".join([program, *rest[:1]]) if program in _HAS_SUBCOMMANDS else program
            purposes = {name for name, pattern in _PURPOSES.items() if pattern.search(action)}
            if "install" not in purposes:  # installing one thing, or staging it, says nothing of another
                aims |= purposes | (set() if looks else {action})
                aims |= {f"{looks} {operand}" for operand in _OPERAND.findall(step)}
            else:
                aims |= {f"install {package}" for package in rest[1:] or [""]}
    return aims


def mended(turn: Turn) -> Iterator[tuple[Call, Call]]:
    """Yield each last failure at an aim with the call that achieved it. Transient errors teach nothing."""
    missed: dict[str, Call] = {}
    for call in turn.calls:
        if call.outcome in ("real", "setup"):
            missed |= dict.fromkeys(_aims(call), call)
        elif missed and call.ok and (met := sorted(missed.keys() & _aims(call))):
            yield missed[met[0]], call
            missed = {aim: failure for aim, failure in missed.items() if failure is not missed[met[0]]}


def recovered(turn: Turn) -> bool:
    return any(mended(turn))


def workarounds(turn: Turn) -> Iterator[list[Call]]:
    """Yield each failure that another approach overcame: it, the last commands between, and the success.

    A check that passes once the code is fixed is left out, as is an edit that only had to be tried again.
    """
    calls = turn.calls
    places = {id(call): place for place, call in enumerate(calls)}
    for failure, success in mended(turn):
        between = calls[places[id(failure)] + 1 : places[id(success)]]
        commands = [call for call in between if call.ok and call.command and not only_looks(call)]
        is_same_call = (failure.command or failure.arguments) == (success.command or success.arguments)
        if not paths(failure) and (commands or not is_same_call):
            yield [failure, *commands[-2:], success]


def final_error(turn: Turn) -> Call | None:
    """The failure that the turn ended in. Looking around afterwards does not mend failed work."""
    looked = False
    for call in reversed(turn.calls):
        if call.error and not (looked and only_looks(call)):
            return call
        if call.ok:
            if not only_looks(call):
                return None
            looked = True
    return None


def went_wrong(turn: Turn) -> bool | None:
    """Whether the turn ended in a real error. None when it was cut short, so that nobody can tell."""
    error = final_error(turn)
    last = next((event for event in reversed(turn.events) if not is_typed(event)), None)
    cut_short = last is None or (
        last.outcome == "unfinished" if isinstance(last, Call) else last.kind == "model_error"
    )
    if turn.interrupted or cut_short or (error and error.outcome != "real"):
        return None
    return error is not None
