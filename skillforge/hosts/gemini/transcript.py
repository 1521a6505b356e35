"""Gemini CLI: a log of updates, in which a message is written again each time that it changes.

The older format is one document, whose `messages` are the same records.
"""

import re

from skillforge.transcripts.reader import Reader, Record, arguments_of, seconds, text_of
from skillforge.transcripts.turn import Call

_HOOK_CONTEXT = re.compile(r"<hook_context>(?:(?!<hook_context>).)*?</hook_context>", re.DOTALL)
_WORKSPACE = re.compile(r"Workspace Directories:\*\*\s+- (.+)|working in the directory: (.+)")
_HARNESS = ("<session_context>", "This is the Gemini CLI.", "System: ")
_CUT_SHORT = "[The previous response was interrupted"
_TRAILER = re.compile(
    r"(?:(?:\n|\\n)Exit Code: (?:(-?\d+)|\(none\)))?"
    r"(?:(?:\n|\\n)(?:Signal|Background PIDs|Process Group PGID): [\w(), ]*)*\s*$"
)
_STEERING = re.compile(r"User steering update:\n<user_input>\n(.*)\n</user_input>")
_PLAN_REFUSED = re.compile(
    r"Plan rejected\. (?:User feedback: (.*)|No feedback provided\.)\n\nThe plan is stored at: ", re.DOTALL
)
_REPLAY_SECONDS = 2  # a compaction writes its copies in one burst


def _words(content: object) -> str:
    if isinstance(content, list):
        content = [part for part in content if not (isinstance(part, dict) and part.get("thought"))]
    return _HOOK_CONTEXT.sub("", text_of(content)).partition("--- Content from referenced files")[0].strip()


def _own_words(content: object, text: str) -> str | None:
    """What the person typed of a message that steers the agent or carries tools' results, or else None."""
    if steering := _STEERING.match(text):
        return steering[1].partition("[Background command")[0]  # whose output can come in the same wrapping
    parts = content if isinstance(content, list) else []
    return "" if any(isinstance(part, dict) and "functionResponse" in part for part in parts) else None


def _shell_result(output: str) -> tuple[str, int | None]:
    output = _HOOK_CONTEXT.sub("", output).rstrip()
    output = output.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    trailer = _TRAILER.search(output, max(0, len(output) - 150))
    assert trailer  # every part of it is optional
    body = output[: trailer.start()].removeprefix("Output: ")
    return "" if body == "(empty)" else body, int(trailer[1]) if trailer[1] else None


class GeminiReader(Reader):
    host = "gemini"
    _said: object = None  # the id of the last message whose text was taken

    @staticmethod
    def recognises(record: Record) -> bool:
        return "sessionId" in record and ("projectHash" in record or "startTime" in record)

    def feed(self, record: Record) -> None:
        kind, context = record.get("type"), self.context
        if kind is None:
            self._update(record)
            return
        time = seconds(record.get("timestamp"))
        if "replay_until" in context:
            if (time or 0) <= context["replay_until"]:
                return
            del context["replay_until"]
        if kind == "user":
            self._user(record, time)
        elif kind in ("gemini", "model"):
            self._model(record, time)
        elif kind == "error":
            self.note("model_error", time, _words(record.get("content")))
        elif kind == "info" and _words(record.get("content")).startswith("Request cancelled"):
            self.note("interrupt", time)

    def _update(self, record: Record) -> None:
        if "sessionId" in record:
            self.context.update(conversation=record["sessionId"], subagent=record.get("kind") == "subagent")
            self.context.setdefault("cwd", next(iter(record.get("directories") or ()), None))
        elif "$rewindTo" in record:
            self.answered = True
        elif "removeIds" in record.get("$patch", ()):
            self.context.pop("replay_until", None)

    def _user(self, record: Record, time: float | None) -> None:
        text, shown = _words(record.get("content")), _words(record.get("displayContent"))
        if text.startswith("<state_snapshot>"):
            self.note("compaction", time)
            self.context["replay_until"] = (time or 0) + _REPLAY_SECONDS
        elif text.startswith(_HARNESS):
            if workspace := _WORKSPACE.search(text):
                self.context["cwd"] = (workspace[1] or workspace[2]).strip()
        elif self.turn and shown and shown == self.turn.prompt and shown not in text:
            self.answered = False  # a hook sent the agent back to work, under the user's words
        elif text:
            self._notice_interrupt()
            self.begin((record.get("id"), time), shown or text, time, own=_own_words(record["content"], text))

    def _notice_interrupt(self) -> None:
        """Note an interruption if a call never got its result, which is the only trace of one."""
        turn = self.turn
        if turn and not turn.interrupted and any(call.outcome == "unfinished" for call in turn.calls):
            self.note("interrupt", None)

    def _model(self, record: Record, time: float | None) -> None:
        text = _words(record.get("content") or record.get("parts"))
        if text.startswith(_CUT_SHORT):
            self._notice_interrupt()
            return
        if text and (self._said is None or record.get("id") != self._said):
            self._said = record.get("id")
            self.note("text", time, text)
            self.answered = True
        for entry in record.get("toolCalls") or ():
            key = str(entry.get("id"))
            call = self.calls.get(key) or self.call(key, entry["name"], entry.get("args"), time)
            if call.outcome == "unfinished" and entry.get("status") in ("success", "error", "cancelled"):
                self._result(call, entry, seconds(entry.get("timestamp")) or time)

    def _result(self, call: Call, entry: Record, time: float | None) -> None:
        parts = [part["functionResponse"] for part in entry.get("result") or () if "functionResponse" in part]
        response = parts[0].get("response", {}) if parts else {}
        output, code = text_of(response.get("error") or response.get("output")), None
        shell, failed = call.name == "run_shell_command", entry["status"] == "error"
        if shell:
            output, code = _shell_result(output)
        is_denied, said = entry["status"] == "cancelled", []
        if call.name == "exit_plan_mode" and (refusal := _PLAN_REFUSED.match(output)):
            is_denied, said, output = True, [refusal[1] or ""], "Plan rejected."
        elif call.name == "ask_user" and entry["status"] == "success":
            answers = arguments_of(_HOOK_CONTEXT.sub("", output)).get("answers") or {}
            said = [text_of(answer) for answer in answers.values()]
        self.settle(
            call,
            output,
            time,
            failed=failed,
            exit_code=code,
            ran=not (shell and failed and code is None),
            outcome="denied" if is_denied else None,
        )
        beside = [part for part in entry.get("result") or () if "functionResponse" not in part]
        self.attach(call, [*beside, *(inner for part in parts for inner in part.get("parts") or ())])
        self.typed(said, time, call)
