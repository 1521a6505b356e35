"""The neutral format: OpenAI chat messages, optionally with `timestamp`, `is_error` and `exit_code`."""

import zlib

from skillforge.transcripts.calls import is_mcp
from skillforge.transcripts.reader import Reader, Record, listed_skills, seconds, text_of
from skillforge.transcripts.turn import MODEL_CALL_MARKER, Outcome
from skillforge.transcripts.typed import quoted_answers, split_refusal

# Without times, conversations that open alike may be a coincidence. Past this many turns, one is a copy.
COINCIDENCE = 2
_ROLES = ("system", "developer", "user", "assistant", "tool")


class NeutralReader(Reader):
    host = "neutral"

    @staticmethod
    def recognises(record: Record) -> bool:
        return record.get("role") in _ROLES and ("content" in record or "tool_calls" in record)

    def feed(self, record: Record) -> None:
        role, text = record.get("role"), text_of(record.get("content"))
        time, context = seconds(record.get("timestamp")), self.context
        if role == "user":
            own = time is None and context.get("count", 0) < COINCIDENCE
            self.begin((time, context.get("history"), context["conversation"] if own else ""), text, time)
            self._remember(text)
        elif role == "assistant":
            self.note("text", time, text)
            self.answered = True
            self._remember(text)
            for entry in record.get("tool_calls") or ():
                function, key = entry.get("function", entry), entry.get("id") or len(self.calls)
                self.call(key, function["name"], function.get("arguments"), time)
                self._remember(str(key))
        elif role == "tool":
            self._result(record, text, time)
        elif role in ("system", "developer"):
            self.offer(listed_skills(text))
            if MODEL_CALL_MARKER in text:
                context["muted"] = True
        elif role is not None:
            raise ValueError(f"unknown role {role!r}")

    def _remember(self, text: str) -> None:
        """Add to the digest of all that was said, by which a turn is known, since messages have no ids."""
        self.context["history"] = zlib.crc32(text.encode(errors="replace"), self.context.get("history", 0))

    def _result(self, record: Record, text: str, time: float | None) -> None:
        waiting = (call for call in self.calls.values() if call.outcome == "unfinished")
        call = self.calls.get(str(record.get("tool_call_id"))) or next(waiting, None)
        call = call or self.call(record.get("tool_call_id"), record.get("name", "tool"), None, time)
        # A logger may well write these as text.
        failed, code = str(record.get("is_error")).lower() in ("true", "1"), str(record.get("exit_code", ""))
        exit_code = None if code in ("", "None") else int(float(code))
        said: list[str] = []
        if exit_code is None and failed and not is_mcp(call):
            text, said = split_refusal(text)
        elif not (failed or exit_code) and call.name in ("ask_user", "AskUserQuestion", "question"):
            said = [text] if call.name == "ask_user" else quoted_answers(call, text)
        outcome: Outcome | None = "denied" if failed and said else None
        self.settle(call, text, time, failed=failed, exit_code=exit_code, outcome=outcome)
        self.attach(call, record.get("content"))
        self.typed(said, time, call)
