"""Ask the verifier whether rewrites keep the meaning and reach of every statement that they replace."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import BaseModel

from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import redact
from skillforge.core.text import one_line
from skillforge.learn.consolidate.answers import valid_items
from skillforge.learn.prompts import prompt
from skillforge.learn.verifier import Verifier
from skillforge.model import Model

_MOST_IN_A_CALL = 12  # so that each gets attention, and the answer is not cut off
_BEST_FIRST = ("", "follows", "doubtful", "unanswered", "wrong")


class Passage(NamedTuple):
    where: str  # its file and headings
    text: str


class Rewrite(NamedTuple):
    before: tuple[Passage, ...]
    after: Passage
    doubt: str = ""  # what code could not account for, so that the verifier's word is not enough


class Verdict(NamedTuple):
    word: str  # for the `Verified` trailer; empty where no verifier was needed
    reason: str = ""

    @property
    def needs_a_person(self) -> bool:
        return self.word in ("doubtful", "unanswered")


NOT_NEEDED = Verdict("")
UNANSWERED = Verdict("unanswered", "the verifier gave no answer")
UNTRUSTED = Verdict("doubtful", "the verifier failed its built-in cases")


class Judgement(BaseModel):
    rewrite: int
    reason: str
    verdict: Literal["follows", "doubtful", "wrong"]


class Judgements(BaseModel):
    verdicts: list[Judgement]


@dataclass
class Verification:
    verdicts: dict[Rewrite, Verdict] = field(default_factory=dict)
    calls: int = 0
    failure: SkillforgeError | None = None  # it ended the calls


def verify_rewrites(verifier: Verifier | None, rewrites: Iterable[Rewrite]) -> Verification:
    """Give each rewrite a verdict. The verifier sees the texts alone, and nothing of why they were made."""
    done = Verification(dict.fromkeys(rewrites, UNANSWERED))
    if verifier is None:
        return done
    for batch in _batches(verifier.model, list(done.verdicts)):
        try:
            answer = verifier.model.ask_json(prompt("consolidate/verify"), _listing(batch), Judgements)
        except SkillforgeError as error:
            done.failure = error
            break
        done.calls += 1
        judgements = list(valid_items(answer.get("verdicts"), Judgement))
        for number, rewrite in enumerate(batch, 1):
            given = [_verdict(one, rewrite, verifier) for one in judgements if one.rewrite == number]
            done.verdicts[rewrite] = worst(given) if given else UNANSWERED
    return done


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: _BEST_FIRST.index(verdict.word), default=NOT_NEEDED)


def _verdict(judgement: Judgement, rewrite: Rewrite, verifier: Verifier) -> Verdict:
    if judgement.verdict != "follows":
        reason = one_line(judgement.reason, 300).rstrip(".")
        return Verdict(judgement.verdict, f"the verifier finds it {judgement.verdict} ({reason})")
    if not verifier.is_trusted:
        return UNTRUSTED
    return Verdict("doubtful", rewrite.doubt) if rewrite.doubt else Verdict("follows")


def _batches(model: Model, rewrites: Sequence[Rewrite]) -> Iterator[list[Rewrite]]:
    """Group the rewrites into calls. One that fits in no call is left out: a part of it proves nothing."""
    room, batch = model.room(prompt("consolidate/verify"), Judgements), list[Rewrite]()
    for rewrite in rewrites:
        if model.count_tokens(_listing([rewrite])) > room:
            continue
        if len(batch) == _MOST_IN_A_CALL or model.count_tokens(_listing([*batch, rewrite])) > room:
            yield batch
            batch = []
        batch.append(rewrite)
    if batch:
        yield batch


def _listing(rewrites: Sequence[Rewrite]) -> str:
    """Write JSON, in which no text can pose as another rewrite."""

    def shown(passage: Passage) -> dict[str, str]:
        return {"where": passage.where, "text": redact(passage.text)}  # escaping could hide a secret

    listed = [
        {"rewrite": number, "before": list(map(shown, rewrite.before)), "after": shown(rewrite.after)}
        for number, rewrite in enumerate(rewrites, 1)
    ]
    return json.dumps(listed, ensure_ascii=False, indent=1)
