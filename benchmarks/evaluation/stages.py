"""The model calls of one stage of work, and the list of requests that still have no answer.

A stage in which a call fails is thrown away and made again by the next run. An endpoint that answers in
batches would then need one run for each call. So when looking ahead, a stage goes on with a guess in place
of the missing answer, only to find its later requests. No result ever rests on a guess.
"""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .calls import Call
from .recording import Settings, error_body, post, read_reply
from .results import Row

AGREES = json.dumps({"reason": "Scripted to agree.", "verdict": "follows"})
_NO_ANSWER = "(unanswered-so-far)"


class Waiting:
    """The requests that failed in this run. Only those of one arm and stage may share an answerer."""

    def __init__(self, looks_ahead: bool) -> None:
        self.looks_ahead = looks_ahead
        self.requests: dict[str, Row] = {}  # by prompt
        self._versions: dict[tuple[str, str], list[str]] = defaultdict(list)

    def add(self, arm: str, case: str, stage: str, call: Call) -> None:
        named = re.search(r"\b[0-9a-f]{12,}\b", call.error)  # as an endpoint that answers later names it
        row = {"id": named[0] if named else "", "arm": arm, "case": case, "stage": stage, "error": call.error}
        self.requests.setdefault(call.prompt, row)

    def version(self, arm: str, guidance: str) -> int:
        """Number the versions of a skill, since whoever has read one cannot fairly answer without it."""
        skill = re.search(r"(?m)^name: (.*)", guidance)
        seen = self._versions[arm, skill[1] if skill else ""]
        seen += [guidance] * (guidance not in seen)
        return seen.index(guidance) + 1

    def save(self, folder: Path) -> None:
        file = folder / "waiting.jsonl"
        file.write_text("".join(f"{json.dumps(row)}\n" for row in self.requests.values()), "utf-8")
        if self.requests:
            print(f"Requests with no answer: {len(self.requests)}, listed in {file}. Run this again.")


@dataclass
class Stage:
    settings: Settings
    waiting: Waiting
    arm: str
    case: str
    scripted: Mapping[str, str] = field(default_factory=dict)  # answers given in the model's place, by stage
    is_predictable: bool = True  # if not, a guess would only lead to requests that are never needed
    tokens: int = 0
    failures: dict[str, tuple[str, Call]] = field(default_factory=dict)  # each with its stage, by prompt
    _first_answers: dict[str, str] = field(default_factory=dict)  # by the last message of the request

    @property
    def incomplete(self) -> str:
        return next((f"{stage}: {call.error}" for stage, call in self.failures.values()), "")

    def ask(self, stage: str, messages: list[Row]) -> str:
        """Return the model's answer, or nothing if the call fails."""
        request = {"model": self.settings["model.name"], "messages": messages, "stage": stage}
        return read_reply(Call(""), *self.forward(json.dumps(request).encode()))

    def forward(self, body: bytes) -> tuple[int, bytes]:
        """Pass a request on. One that is not skillforge's own says what its `stage` is."""
        request = json.loads(body)
        texts = [message["content"] for message in request["messages"]]
        call = Call("\n\n".join(texts))
        stage = request.pop("stage", "") or call.stage
        if stage in self.scripted:
            return _completion(self.scripted[stage])
        looks_ahead = self.waiting.looks_ahead and self.is_predictable
        if self.failures and not looks_ahead:
            return 503, error_body("An earlier call failed.")
        if call.prompt not in self.failures and _NO_ANSWER not in call.prompt:
            status, reply = post(self.settings, json.dumps(request).encode())
            answer = read_reply(call, status, reply)
            if not call.error:
                self.tokens += call.tokens
                self._first_answers.setdefault(texts[-1], answer)
                return status, reply
            if status == 400 and re.search("max_completion_tokens|response_format|schema", call.error):
                return status, reply  # skillforge asks again in the form that this endpoint takes
            self.failures[call.prompt] = stage, call
            version = f" {self.waiting.version(self.arm, texts[0])}" if stage == "trial" else ""
            self.waiting.add(self.arm, self.case, stage + version, call)
        guess = looks_ahead and self._guess(stage, texts[-1])
        return _completion(guess) if guess else (503, error_body("It has no answer."))

    def _guess(self, stage: str, question: str) -> str:
        """Return the answer after which the stage is likeliest to ask what it will really need."""
        if stage == "judge":
            expectations = re.findall(r"(?m)^\d+\. ", question)
            return json.dumps(
                {"marks": [{"reason": "", "met": _NO_ANSWER not in question}] * len(expectations)}
            )
        trial = self._first_answers.get(question, _NO_ANSWER)
        return {"scout": "{}", "verifier": AGREES, "trial": trial}.get(stage, "")


def _completion(text: str) -> tuple[int, bytes]:
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    return 200, json.dumps({"choices": [choice]}).encode()
