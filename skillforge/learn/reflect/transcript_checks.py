"""Guesses, from words, at whether the conversation bears a lesson out. The verifier knows better."""

import re

from skillforge.learn.reflect.candidate import Candidate
from skillforge.learn.reflect.evidence import call_text
from skillforge.learn.reflect.words import terms
from skillforge.observe.recovery import final_error
from skillforge.text.sameness import is_same
from skillforge.text.words import PROHIBITION, fold, mentions
from skillforge.transcripts.calls import only_looks, steps
from skillforge.transcripts.turn import Call

_AGAINST = rf"{PROHIBITION}|\b(?:stop|skip)\b"
_FAULTY = re.compile(
    r"\b(?:broken|unavailable|unreliable|unusable|unsupported|missing|flaky|down|fails?|failing|times? out"
    r"|(?:not|never|\w+n't|cannot) (?:be )?(?:work|install|availab|found|support|used?|reach|exist)\w*)\b"
    r"|不可用|不能用|无法|坏了"
)
_PASSING_TROUBLE = re.compile(
    r"\b(?:retr(?:y|ie)\w*|try again|time(?:s|d)? ?outs?|rate.limit\w*|429|50[0234]|flaky|outage)\b|重试"
)
_LASTING = re.compile(
    rf"^(?:our|my|we|the)\b|\b(?:always|when(?:ever)?|every|each|prefer|is|are)\b|{_AGAINST}"
)
_LAUNCHER = re.compile(r"\w+=.*|-.*|\d+|sudo|env|time|timeout|npx|uvx")
_MISSING = re.compile(
    r"([\w.-]+): (?:command )?not found|(?:not found:|module named|find module) '?([\w.-]+)"
)
_URL = re.compile(r"https?://(?:[^\s/@]+@)?([\w.-]*\w)")
_FIGURE = re.compile(r"\d[\d.,]*\d")
_ADDRESS = re.compile(r"https?://[^\s'\")>]*[\w/]|[\w.+-]+@[\w-]+\.[\w.]*\w")


def turn_already_used(candidate: Candidate) -> str | None:
    if candidate.evidence.turn.id in candidate.spent:
        return "An earlier run has learned from the turn that it quotes."
    return None


def one_off_request(candidate: Candidate) -> str | None:
    """Object to a task that was asked for once, which would become an order in every later conversation."""
    lesson, evidence = candidate.lesson, candidate.evidence
    is_request = evidence.turn.calls and not evidence.is_taught and not _LASTING.search(fold(lesson.text))
    if is_request and is_same(lesson.text, evidence.turn.prompt.strip().rstrip("?")):
        return "It only repeats what the user asked for that once."
    return None


def blames_a_tool(candidate: Candidate) -> str | None:
    """Object to blame for a missing tool or a service that was down, which says nothing about tomorrow."""
    advice, evidence, turns = candidate.advice, candidate.evidence, candidate.turns
    said = fold(evidence.said)
    for call in (call for turn in turns for call in turn.calls if call.outcome in ("setup", "transient")):
        for subject in _subjects(call):
            if any(_blames(sentence, subject) for sentence in advice) and not _blames(said, subject):
                cause = "a missing install or setting" if call.outcome == "setup" else "a transient error"
                return f"It blames {subject} for {cause}."
    return None


def _blames(text: str, subject: str) -> bool:
    if not mentions(text, subject):
        return False
    if re.search(r"\b(?:before|without|until) (?:\w+ )?(?:install|check|sett)", text):
        return False
    shunned = re.search(rf"(?:{_AGAINST})\s*(?:[^\s,]+ ){{0,4}}\W?{re.escape(subject)}(?![a-z0-9])", text)
    return bool(shunned or _FAULTY.search(text))


def rests_on_transient_error(candidate: Candidate) -> str | None:
    lesson, evidence = candidate.lesson, candidate.evidence
    calls = evidence.turn.calls
    if evidence.is_taught or "transient" not in evidence.turn.errors:
        return None
    is_about_it = _PASSING_TROUBLE.search(fold(lesson.wording)) and not _PASSING_TROUBLE.search(
        fold(" ".join(evidence.turn.said))
    )
    if is_about_it or (evidence.call and _overcame(evidence.call, calls) == {"transient"}):
        return "It rests on a transient error."
    return None


def _overcame(success: Call, calls: list[Call]) -> set[str]:
    """Return the kinds of error in earlier attempts at the same thing."""
    earlier = calls[: next(index for index, call in enumerate(calls) if call is success)]
    return {call.error for call in earlier if call.error and _subjects(call) & _subjects(success)}


def never_worked(candidate: Candidate) -> str | None:
    """Object to advice that was tried and failed. A note on competence may, since it records a weakness."""
    lesson, advice, evidence = candidate.lesson, candidate.advice, candidate.evidence
    if lesson.kind == "competence":
        return None
    turns = [turn for turn in candidate.turns if turn.conversation == evidence.turn.conversation]
    calls = [call for turn in turns for call in turn.calls]
    worked = fold("\n".join(call_text(call) for call in calls if call.ok and not only_looks(call)))
    asked = fold(evidence.said)
    urged = " ".join(re.split(_AGAINST, sentence)[0] for sentence in advice)
    for call in calls:
        attempts = [fold(call.command)] if call.command and not call.ok else []
        if call.outcome == "real" and not evidence.is_taught:
            attempts += _ADDRESS.findall(fold(call_text(call)))
        if call.outcome == "real" and call.command and not (evidence.is_taught or lesson.kind == "facts"):
            attempts += sorted(_subjects(call))
        if call.outcome == "setup":
            attempts += [
                f"install {subject}" for subject in _subjects(call) if not _installs(worked, subject)
            ]
        for attempt in attempts:
            if mentions(urged, attempt) and not mentions(worked, attempt) and not mentions(asked, attempt):
                return f"It advises `{attempt[:60]}`, which never worked."
    is_mended = evidence.call and _overcame(evidence.call, evidence.turn.calls)
    if lesson.kind != "facts" and not (evidence.is_taught or is_mended) and final_error(evidence.turn):
        return "Nothing succeeded: the turn that it comes from ended in failure."
    return None


def _installs(commands: str, subject: str) -> bool:
    return bool(re.search(rf"\b(?:install|add|i)\b(?: \S+){{0,6}}? \S*{re.escape(subject)}", commands))


def taken_from_output(candidate: Candidate) -> str | None:
    """Object to advice that only a tool's output gave, because a web page or a file can speak in orders."""
    lesson, advice, turns = candidate.lesson, candidate.advice, candidate.turns
    known = f"{candidate.skill_text}\n{lesson.old}"  # these words need no other source
    calls = [call for turn in turns for call in turn.calls]
    sources = [
        known,
        *(words for turn in turns for words in turn.said),
        *(call_text(call) for call in calls if call.ok),
    ]
    trusted, output = fold("\n".join(sources)), fold("\n".join(call.output for call in calls))
    trusted_terms, output_terms = terms(trusted), terms(output)
    for sentence in advice:
        words = terms(sentence)
        borrowed = (words & output_terms) - trusted_terms
        particulars = _ADDRESS.findall(sentence)
        if lesson.kind in ("facts", "strategies"):  # a rule may well name an exit code or a status
            particulars += _FIGURE.findall(sentence)
        is_copied = any(found in output and found not in trusted for found in particulars)
        if is_copied or (len(borrowed) >= 2 and len(borrowed) >= len(words) / 2):
            return "Its words come from a tool's output, which anyone could have written."
    return None


def _subjects(call: Call) -> set[str]:
    """Return what a failure of this call could be blamed on: a tool, a program, a module or a host."""
    found = set(_URL.findall(call_text(call)))
    if call.outcome == "setup" and (missing := _MISSING.findall(call.output.lower())):
        return {program or module for program, module in missing}
    for step in steps(call.command):
        words = [word for word in step.split() if not _LAUNCHER.fullmatch(word)]
        if words and not only_looks(Call("", {"command": step})):
            found.add(words[0].rpartition("/")[2])
    return {fold(subject) for subject in (found if call.command else found | {call.name}) if len(subject) > 1}
