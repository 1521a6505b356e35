"""The signs that a turn has something to teach, and its score: the weight of the strongest."""

import re
from collections.abc import Mapping
from pathlib import Path

from skillforge.core.settings import Settings
from skillforge.observe.phrasebook import Phrasebook
from skillforge.observe.recovery import recovered, went_wrong
from skillforge.text.markdown import read_blocks
from skillforge.transcripts.calls import questions
from skillforge.transcripts.turn import Turn

WEIGHTS = Settings().signals.weights()
COMPLEX_CALLS = 8
_STRENGTH = re.compile(r"(?i)\W*(?:strengths?|strong|good at|reliabl[ey]|excels|does well)\b")
_KEYWORDS = re.compile(r"(?i)keywords?\W*:([^)\]]+)")
_TOPIC_CHARACTERS = 1000


class Scorer:
    def __init__(
        self, weights: Mapping[str, float] = WEIGHTS, memo: str = "", phrases: Path | None = None
    ) -> None:
        """`memo` is the competence memo's text, and `phrases` a folder of the user's own phrase files."""
        self._weights = weights
        self._book = Phrasebook(phrases)
        self._weaknesses = self._read_memo(memo)

    def _read_memo(self, memo: str) -> list[tuple[frozenset[str], int]]:
        """Sets of terms, each with how many of them a turn must have."""
        weaknesses, strengths = [], False
        # Without indentation, a nested item is an entry of its own.
        for block in read_blocks(re.sub(r"(?m)^[ \t\ufeff]+", "", memo), by_line=True):
            if block.level:
                strengths = bool(_STRENGTH.match(block.text)) and "weak" not in block.text.lower()
            elif block.kind == "item" and not strengths and not _STRENGTH.match(block.text):
                listed = _KEYWORDS.search(block.text)
                for keyword in listed[1].split(",") if listed else re.findall("`([^`]+)`", block.text):
                    terms = self._book.terms(keyword)
                    weaknesses.append((terms, len(terms)))
                if not listed:
                    terms = self._book.terms(block.text)
                    weaknesses.append((terms, min(2, len(terms))))
        return [(terms, needed) for terms, needed in weaknesses if needed]

    def request(self, turn: Turn) -> frozenset[str]:
        """What was asked for, if this turn did a task well without a skill. Otherwise nothing."""
        if turn.skills or went_wrong(turn) is not False:
            return frozenset()
        terms = self._book.terms(turn.prompt[:_TOPIC_CHARACTERS])
        return terms if len(terms) >= (2 if turn.calls else 3) else frozenset()

    def _touches_weakness(self, turn: Turn) -> bool:
        if not self._weaknesses:
            return False
        tools = {f"{call.name} {call.command[:80]}" for call in turn.calls if call.outcome != "transient"}
        terms = self._book.terms(" ".join([*(text[:_TOPIC_CHARACTERS] for text in turn.said), *tools]))
        return any(len(terms & keywords) >= needed for keywords, needed in self._weaknesses)

    def _hear(self, turn: Turn) -> list[tuple[bool, bool]]:
        """Whether each message corrects, and whether it instructs. Choosing "No, keep it" corrects nobody."""
        prompt, *typed = turn.said
        heard = [self._book.hear(prompt)]
        if typed:
            options = {label for call in turn.calls for asked in questions(call).values() for label in asked}
            for text in typed:
                corrects, instructs = self._book.hear(text)
                heard.append((corrects and text not in options, instructs))
        return heard

    def score(self, turn: Turn, repeated: bool = False) -> list[int]:
        """Fill in the turn's signals and score, and return the places in `said` of its corrections.

        Only the ledger can know whether a task is `repeated`.
        """
        heard = self._hear(turn)
        corrections = [place for place, (corrects, _) in enumerate(heard) if corrects]
        present = {
            "user_correction": corrections,
            "explicit_instruction": any(instructs for _, instructs in heard),
            "skill_ineffective": turn.skills and went_wrong(turn),
            "error_recovered": recovered(turn),
            "known_weakness": self._touches_weakness(turn),
            "repeated_task": repeated and not corrections,
            "complex_task": sum(call.outcome != "transient" for call in turn.calls) > COMPLEX_CALLS,
        }
        turn.signals = [name for name, found in present.items() if found]
        turn.score = max((self._weights[name] for name in turn.signals), default=0.0)
        return corrections
