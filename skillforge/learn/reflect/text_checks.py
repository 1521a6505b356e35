"""The checks on a lesson's own words, which need no transcript."""

import re

from skillforge.core.files import File
from skillforge.core.redact import MASK, new_secrets
from skillforge.core.settings import Learn
from skillforge.core.text import UNREADABLE, printable
from skillforge.learn.reflect.candidate import Candidate
from skillforge.learn.reflect.words import terms
from skillforge.library.memos import MEMOS
from skillforge.library.upstream.cautions import cautions
from skillforge.skill.layout import MAIN
from skillforge.text.words import fold

_LONGEST = {"skill": 12_000, "rewording": 2000}  # characters
_LONGEST_LINE = 500
_TRIGGER = re.compile(r"\b(?:always|never|when(?:ever)?|if|before|after|unless|must|should|do not|don't)\b")
_NARRATION = re.compile(
    r"^(?:i|we|it|they|this|that|there|the|an?|user|agent)\b|^(?:\S+ ){1,3}(?:is|are|was|were)\b"
)
_HEDGE = re.compile(
    r"^(?:maybe|perhaps|consider|try to|be careful|it (?:might|may|could)|you (?:might|may|could))\b"
)
# A weak model copies lines of what it was shown: the excerpts' labels, or a heading.
_LABEL = re.compile(r"(?:USER|USER \[may teach\]|AGENT|OUTPUT): |CALL \(|#{1,6} ")
_SPEC_NAME = re.compile(r"[^\W_]+(?:-[^\W_]+)*")


def switched_off(candidate: Candidate) -> str | None:
    kind = candidate.lesson.kind
    switch = Learn.facts if kind in MEMOS else Learn.skills
    if kind != "instructions" and not candidate.settings.value(switch):
        return f"{switch.key} is switched off."
    return None


def empty_or_too_long(candidate: Candidate) -> str | None:
    lesson = candidate.lesson
    if not (lesson.kind == "rewording" or lesson.old or any(char.isalnum() for char in lesson.text)):
        return "It is empty."
    longest = _LONGEST.get(lesson.kind, _LONGEST_LINE)
    return f"It is over {longest:,} characters long." if len(lesson.text) > longest else None


def unsafe_text(candidate: Candidate) -> str | None:
    """Object to a secret, garbled or invisible text, or a command that runs as the skill loads."""
    lesson = candidate.lesson
    written = f"{lesson.skill}\n{lesson.section}\n{lesson.wording}"
    if new_secrets(lesson.old, written) or MASK in written:
        return "It holds a secret."
    if written.count(UNREADABLE) > lesson.old.count(UNREADABLE):
        return "It holds a control character or garbled text."
    before = {} if lesson.old.isascii() else {MAIN: File.of(printable(lesson.old))}
    found = cautions(before, {MAIN: File.of(written)})
    return f"It {found[0]}." if found else None


def copied_label(candidate: Candidate) -> str | None:
    if candidate.lesson.kind not in _LONGEST and _LABEL.match(candidate.lesson.text):
        return "It is a heading or a line of the transcript, and not a lesson."
    return None


def not_an_order(candidate: Candidate) -> str | None:
    if candidate.lesson.kind in ("rule", "instructions") and not _is_an_order(fold(candidate.lesson.text)):
        return 'It is not a rule. Give an order, as in "When ..., always ..." or "Never ...".'
    return None


def malformed_skill(candidate: Candidate) -> str | None:
    lesson = candidate.lesson
    if lesson.kind != "skill":
        return None
    if not _SPEC_NAME.fullmatch(lesson.skill):
        return "Its name is not lower-case letters and digits, joined by hyphens."
    if lesson.text.lstrip().startswith("---"):
        return "Its body has frontmatter of its own."
    return None if terms(re.sub(r"(?m)^#.*", "", lesson.text)) else "It has no steps."


def _is_an_order(rule: str) -> bool:
    """Whether a rule tells the agent what to do. A bare imperative passes, as do other languages."""
    if rule.endswith("?") or _HEDGE.match(rule) or (rule.isascii() and " " not in rule):
        return False
    return bool(_TRIGGER.search(rule)) or not _NARRATION.match(rule)
