"""pi, and OpenClaw, which is built on it: one whole message a line."""

import re

from skillforge.hosts.pi import lines_read
from skillforge.transcripts.reader import Reader, Record, listed_skills, seconds, text_of

_SKILL = re.compile(r'<skill name="([^"]+)".*</skill>\s*', re.DOTALL)
_EXIT_CODE = re.compile(r"\s*\(?Command exited with code (-?\d+)\)?\s*$")
# What OpenClaw sends in the user's place, and what it puts before a user's words.
_SCHEDULED = re.compile(
    r"\[cron:|\[Subagent |\[OpenClaw heartbeat|Read HEARTBEAT\.md|Pre-compaction memory flush"
    r"|A new session was started via|A scheduled reminder has been triggered"
)
_ENVELOPE = re.compile(r"(?:System: \[.*\n+|.* \(untrusted[^)\n]*\):\n```json\n(?s:.*?)\n```\s*)+")
# pi has no tool for asking. These are the names that extensions give theirs.
_QUESTION_TOOLS = ("question", "questionnaire", "ask_user_question")


def _answers(details: Record) -> list[str]:
    given = details.get("answers") or [details]
    answers = given.values() if isinstance(given, dict) else given
    return [text_of(one.get("answer", one.get("label")) if isinstance(one, dict) else one) for one in answers]


class PiReader(Reader):
    host = "pi"
    _timed = False  # whether this version times whatever it runs

    @staticmethod
    def recognises(record: Record) -> bool:
        kind = record.get("type")
        return (kind == "session" and "id" in record) or (
            kind == "message" and isinstance(record.get("message"), dict)
        )

    def feed(self, record: Record) -> None:
        kind = record.get("type")
        if kind == "message":
            message, time = record["message"], seconds(record.get("timestamp"))
            role = message.get("role")
            if role == "assistant":
                self._assistant(message, time)
            elif role == "toolResult":
                self._result(message, time)
            elif role == "user":
                self._user(message, time)
            elif role == "system":
                self.offer(listed_skills(text_of(message.get("sections", {}).get("skills"))))
        elif kind == "session":
            self.context.update(conversation=record["id"], cwd=record.get("cwd"))
        elif kind == "compaction":
            self.note("compaction", seconds(record.get("timestamp")))

    def _user(self, message: Record, time: float | None) -> None:
        text = text_of(message.get("content")).strip()
        if envelope := _ENVELOPE.match(text):
            text = text[envelope.end() :]
        if skill := _SKILL.match(text):
            text = f"/skill:{skill[1]} {text[skill.end() :]}"
        sender = (message.get("provenance") or {}).get("kind", "external_user")
        is_guest = (message.get("__openclaw") or {}).get("senderIsOwner") is False
        # Entries get new ids when pi migrates a file, but keep their times.
        key = time or (self.context["conversation"], self.offset)
        self.begin(key, text, time, sender == "external_user" and not (is_guest or _SCHEDULED.match(text)))
        if skill:
            self.use(skill[1])

    def _assistant(self, message: Record, time: float | None) -> None:
        self._timed = "durationMs" in message
        content = message.get("content") or []
        self.note("text", time, text_of(content))
        self.answered = message.get("stopReason") != "toolUse"
        for block in content if isinstance(content, list) else ():
            if block.get("type") == "toolCall":
                self.call(block.get("id"), block["name"], block.get("arguments"), time)
        if message.get("stopReason") == "aborted":
            self.note("interrupt", time)
        elif message.get("stopReason") == "error":
            self.note("model_error", time, text_of(message.get("errorMessage")))

    def _result(self, message: Record, time: float | None) -> None:
        if not (call := self.calls.get(message.get("toolCallId", ""))):
            return
        output, failed = text_of(message.get("content")), bool(message.get("isError"))
        details = message["details"] if isinstance(message.get("details"), dict) else {}
        code = details.get("exitCode")
        if (failed or code) and (exited := _EXIT_CODE.search(output, max(0, len(output) - 50))):
            output, code = output[: exited.start()], int(exited[1])
        failed = failed or details.get("status") == "error"
        ran = code is not None or not self._timed or "durationMs" in message
        output = lines_read(output) if call.name == "read" else output
        self.settle(call, output, time, failed=failed, exit_code=code, ran=ran)
        self.attach(call, message.get("content"))
        if call.name in _QUESTION_TOOLS and not failed:
            self.typed(_answers(details), time, call)
