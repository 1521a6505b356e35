"""Qwen Code: one message a line, in Gemini's parts, inside an envelope like Claude Code's."""

import re

from skillforge.hosts.qwen import unwrapped
from skillforge.transcripts.reader import Reader, Record, seconds, text_of
from skillforge.transcripts.turn import Call, Outcome

_ADDED = ("<qwen:user-prompt-submit-context>", "<system-reminder>")
_SKILL = re.compile(r"Base directory for this skill: [^\n]*/([^/\n]+)\n")
_CANCELLED = "[Operation Cancelled]"


def _words(parts: list[Record]) -> str:
    own = [
        part
        for part in parts
        if not (part.get("thought") or part.get("text", "").lstrip().startswith(_ADDED))
    ]
    return text_of(own).partition("--- Content from referenced files")[0].strip()


class QwenReader(Reader):
    host = "qwen"

    @staticmethod
    def recognises(record: Record) -> bool:
        message = record.get("message")
        return "sessionId" in record and isinstance(message, dict) and "parts" in message

    def feed(self, record: Record) -> None:
        kind, time = record.get("type"), seconds(record.get("timestamp"))
        parts = (record.get("message") or {}).get("parts") or []
        if "sessionId" in record:
            subagent = bool(record.get("isSidechain"))
            self.context.update(conversation=record["sessionId"], cwd=record.get("cwd"), subagent=subagent)
        if kind == "user":
            self._user(record, _words(parts), time)
        elif kind == "assistant":
            self.note("text", time, _words(parts))
            self.answered = True
            for call in (part["functionCall"] for part in parts if "functionCall" in part):
                self.call(call.get("id"), call["name"], call.get("args"), time)
        elif kind == "tool_result":
            for response in (part["functionResponse"] for part in parts if "functionResponse" in part):
                if known := self.calls.get(str(response.get("id"))):
                    self._result(
                        known, response.get("response", {}), record.get("toolCallResult") or {}, time
                    )
                    beside = [part for part in parts if "functionResponse" not in part]
                    self.attach(known, [*beside, *(response.get("parts") or ())])
        elif record.get("subtype") == "chat_compression":
            self.note("compaction", time)

    def _user(self, record: Record, text: str, time: float | None) -> None:
        shown = (record.get("systemPayload") or {}).get("displayText") or text  # before any expansion
        subtype = record.get("subtype")
        if subtype == "mid_turn_user_message":
            self.typed([shown], time)
            return
        is_human = record.get("provenance", "system" if subtype else "real_user") == "real_user"
        self.begin(record.get("uuid") or time, text, time, is_human, own=shown)
        if skill := _SKILL.match(text):
            self.use(skill[1])

    def _result(self, call: Call, response: Record, facts: Record, time: float | None) -> None:
        output, code = unwrapped(call.name, text_of(response.get("error") or response.get("output")))
        shown, failed = facts.get("resultDisplay"), facts.get("status") == "error" or "error" in response
        if failed and code is None and isinstance(shown, str) and shown:
            output = shown  # without what a hook added
        outcome: Outcome | None = None
        if facts.get("errorType") == "execution_denied":
            outcome = "denied"
        elif facts.get("status") == "cancelled" or (failed and output.startswith(_CANCELLED)):
            outcome = (
                "denied" if facts.get("executionStatus", "not_started") == "not_started" else "unfinished"
            )
        self.settle(call, output, time, failed=failed, exit_code=code, outcome=outcome)
        if outcome == "unfinished":
            self.note("interrupt", time)
        if call.name == "ask_user_question" and isinstance(shown, dict):
            self.typed([text_of(one["answer"]) for one in shown.get("answers") or ()], time, call)
