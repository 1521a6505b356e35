"""Why a tool call failed: the world's fault (transient), the machine's (setup), or the work's own (real)."""

import re
import tomllib
from functools import cache
from pathlib import Path

from skillforge.transcripts.calls import steps
from skillforge.transcripts.turn import Call, ErrorClass, Outcome

_DENIED = re.compile(
    r"\W*(?:tool_use_error>|error: )?(?:the user (?:doesn't want to|rejected|has specified a rule|denied)"
    r"|user (?:rejected|denied|declined|cancell?ed|did not allow)"
    r"|permission (?:to use .* has been|for this .* was) denied|permission denied by (?:the )?user"
    r"|claude requested permissions|(?:this )?command requires approval"
    r"|.{0,40}\b(?:blocked|denied|stopped|rejected) by (?:\w+ ){0,2}(?:hook|user|policy)|pretooluse:\S+ hook"
    r"|tool execution (?:was )?(?:blocked|denied))"
)
_INTERRUPTED = re.compile(
    r"(?:^|\n)\W*(?:request interrupted by user.*|(?:command|operation|tool execution) (?:was )?aborted"
    r"|(?:aborted|interrupted|cancell?ed) by (?:the )?user.*|aborted|keyboardinterrupt|operation cancell?ed.*"
    r"|skipped due to queued user message|tool_use_error>sibling tool call errored</tool_use_error)\W*$"
)
_MISUSED = re.compile(
    r"invalid|validation|required|param|not found|not exist|enoent|timed out|timeout|failed"
)
_SEARCH = re.compile(r"(?:git )?(?:[ef]?grep|rg|pgrep)\b")
_SIGINT, _NOT_FOUND = 130, 127

_TAIL_CHARACTERS, _TAIL_LINES, _LINE_CHARACTERS = 3000, 12, 600
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_")
# Names of tests, files and settings are the author's words and not the error's.
_NAME = re.compile(
    r"\b[Tt]est[_A-Z]\w*|(?<![\w/.-])[\w/.-]+\.(?:py|[jt]sx?|go|rs|rb|java|md|ya?ml|json)\b"
    r"|\b\w+_\w+ ?=|^[a-z]+_[a-z_]+$|(?:(?<=[a-zA-Z] )|(?<=env: ))['\"`‘](?![A-Z_]+['\"])[\w./@-]+['\"`’]"
)
# Warnings, stack frames, quoted source, and attempts that were not the last.
_ASIDE = re.compile(
    r"(?i)\W*(?:npm )?(?:warn|info\b|debug\b|note:|hint:|at \S|file \"|raise |\d+ ?[|:] |.*\bretrying\b)"
)
_TEST_TITLE = re.compile(r"[●✕✗×✓✔]|(?:Expected|Received):|not ok \d|\d+\) ")
_NAMES_AN_ERROR = re.compile(r"(?:[\w. ]*(?:error|exception)|fatal|panic) ?[:\[]|\W*fail(?:ed)?:? name")
# "error: command failed" leaves the cause to an earlier line.
_WRAPS_AN_ERROR = re.compile(r"\w.*(?:fail|exit|unable|could not|abort|error in|fetch-pack|giving up)")


@cache
def _causes() -> list[tuple[re.Pattern[str], ErrorClass]]:
    lists = tomllib.loads(Path(__file__).with_name("causes.toml").read_text(encoding="utf-8"))
    classes: dict[str, ErrorClass] = {"account": "setup", "setup": "setup", "transient": "transient"}
    return [(re.compile(rf"\b(?:{'|'.join(lists[name])})"), classes.get(name, "real")) for name in lists]


def judge(call: Call, ran: bool = True) -> Outcome:
    """The outcome of a call that its host, or its exit code, reports as failed."""
    head, tail = call.output[:300].lower(), call.output[-200:].lower()
    if call.exit_code is None and _DENIED.match(head):
        return "denied"
    if call.exit_code == _SIGINT or (not (call.exit_code or 0) > 0 and _INTERRUPTED.search(tail)):
        return "unfinished"
    if not ran and not _MISUSED.search(head):
        return "denied"  # a hook's refusal, in the hook's own words
    if call.exit_code == 1 and not tail.strip() and _SEARCH.match("".join(steps(call.command)[-1:])):
        return "ok"  # "no match" is an answer
    return "setup" if call.exit_code == _NOT_FOUND else classify(call.output)


def classify(output: str) -> ErrorClass:
    """Judge the error that ended the command: the last line that names a cause decides."""
    lines = [line.strip() for line in _COLOUR.sub("", output[-_TAIL_CHARACTERS:]).splitlines()]
    if "(from versions: none)" in output[-300:]:
        lines = [line for line in lines if "Retrying" in line]  # pip gives the reason only as a warning
    lines = [line for line in lines if line and not _ASIDE.match(line)] or lines
    for line in reversed(lines[-_TAIL_LINES:]):
        if _TEST_TITLE.match(line):
            return "real"
        words = _WORD_BREAK.sub(" ", _NAME.sub("name", line[:_LINE_CHARACTERS])).lower()
        for pattern, error in _causes():
            if pattern.search(words):
                return error
        if _NAMES_AN_ERROR.match(words) and not _WRAPS_AN_ERROR.match(words):
            return "real"
    return "real"
