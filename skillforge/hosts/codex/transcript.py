"""Codex: `response_item` lines are what the model saw, and `event_msg` lines what really happened.

In code mode the model's one tool runs a script, which "completes" even when its command fails. The calls
given here are those that the script made.
"""

import json
import re

from skillforge.transcripts.reader import Reader, Record, arguments_of, seconds, text_of
from skillforge.transcripts.turn import Call

_HARNESS = re.compile(r"\s*(?:<[a-z_]+[ >]|# AGENTS\.md instructions|Warning: |Another language model)")
_SKILL = re.compile(r"\s*<skill>\s*<name>([^<]+)</name>")
_LISTED = re.compile(r"^- (\S+?): .*SKILL\.md\)?$", re.MULTILINE)
_SCRIPT_CALL = re.compile(r"\btools\.(\w+)\(\s*")
_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Process|Exit code|Original token|Total output|Script)\b.*\n)+Output:\n*"
)
_EXIT_CODE = re.compile(r"(?:Process exited with code|Exit code:) (-?\d+)")
_FAILURE = re.compile(
    r"Script failed|apply_patch verification failed|(?:Command|Tool call) blocked by|aborted"
    r"|(?:\w+ )?failed\b|(?:exec command|patch) rejected|execution error|unsupported call|error[: ]"
)
_IDE_REQUEST = "## My request for Codex:"
_FRESH_PLAN = "A previous agent produced the plan below"
_REPLY = re.compile(r"<(send_user_message_question_reply)>(.*)</\1>", re.DOTALL)


def _first_call(script: str) -> tuple[str, object]:
    if not (found := _SCRIPT_CALL.search(script)):
        return "exec", script
    try:
        return found[1], json.JSONDecoder().raw_decode(script, found.end())[0]
    except ValueError:  # JavaScript that is not also JSON
        return found[1], script


def _unwrap(output: str) -> tuple[str, object]:
    """A result's own text and exit code, without the timings that make equal results differ."""
    code = None
    if header := _HEADER.match(output):
        exited = _EXIT_CODE.search(header[0])
        output, code = output[header.end() :], int(exited[1]) if exited else None
    if code is None and output.startswith("{") and '"exit_code"' in output:
        result = arguments_of(output)
        if isinstance(result.get("output"), str):
            return result["output"], (result.get("metadata") or result).get("exit_code")
    return output.removeprefix("Script error:\n"), code


def _answers(call: Call, output: str) -> list[str]:
    """What the person chose and noted for each question, unless it asked for a secret."""
    given = arguments_of(output).get("answers") or {}
    asked = [question["id"] for question in call.arguments["questions"] if not question.get("isSecret")]
    return [
        "\n".join(answer.removeprefix("user_note: ") for answer in given[key]["answers"])
        for key in asked
        if key in given
    ]


def _replies(prompt: str) -> list[Record]:
    """The questions and answers in a prompt that replies to questions which the agent did not wait for."""
    try:
        replies = json.loads(found[2]) if (found := _REPLY.fullmatch(prompt)) else []
    except ValueError:
        return []
    return [reply for reply in (replies if isinstance(replies, list) else [replies]) if "answer" in reply]


class CodexReader(Reader):
    host = "codex"
    _new_task = False  # a task has started, and no prompt has come for it yet
    _echo = ""  # the kind of line that gave the latest prompt, which the other kind then repeats
    _latest = ("", 0)  # that prompt, and how many events its turn began with
    _question: Call | None = None  # the latest call of Codex's own tool for asking

    @staticmethod
    def recognises(record: Record) -> bool:
        kinds = ("session_meta", "response_item", "event_msg")
        return record.get("type") in kinds or "record_type" in record

    def feed(self, record: Record) -> None:
        kind, context = record.get("type"), self.context
        payload = record.get("payload", record)  # the oldest files have no envelope
        if record.get("ordinal", 0) < context.get("own_from", 0):
            return
        if kind == "event_msg":
            self._event(payload, record)
        elif kind == "response_item" or payload is record:
            self._item(payload, record)
        elif kind == "turn_context":
            context["cwd"] = payload.get("cwd") or context.get("cwd")
        elif kind == "compacted":
            self.note("compaction", seconds(record.get("timestamp")))
        elif kind == "session_meta":
            self._session(payload)

    def _session(self, meta: Record) -> None:
        if "origin" not in self.context:
            source = meta.get("source")
            subagent = meta.get("thread_source") == "subagent" or (
                isinstance(source, dict) and "subagent" in source
            )
            self.context.update(
                conversation=meta.get("session_id") or meta["id"],
                cwd=meta.get("cwd"),
                subagent=subagent,
                own_from=int(meta.get("subagent_history_start_ordinal") or 0),
            )
        # A fork that copies its parent's history copies the parent's header with it.
        self.context["origin"] = meta["id"]

    def _prompt(self, source: str, text: str, time: float | None, key: object = None) -> None:
        text = text.rpartition(_IDE_REQUEST)[2].strip()
        repeated = self.turn and self.turn.human and self._latest == (text, len(self.turn.events))
        if repeated and self._echo not in ("", source):
            self._echo = ""
            return
        context = self.context
        key = key or (context.get("origin", context["conversation"]), context.get("count"))
        replies, is_plan = _replies(text), text.startswith(_FRESH_PLAN)
        turn = self.begin(key, text, time, own="" if replies or is_plan else None)
        if is_plan:
            self.note("text", time, text.partition("\n\n")[2])
        for reply in replies if turn.human else ():
            self.note("text", time, text_of(reply.get("question")))
            self.typed([text_of(reply["answer"])], time)
        self._new_task, self._echo, self._latest = False, source, (text, len(turn.events))

    def _work(self, record: Record) -> float | None:
        """The record's time. Work in a task that no person asked for gets a turn of its own."""
        if self._new_task:
            self._new_task = False
            self.close()
        return seconds(record.get("timestamp"))

    def _event(self, event: Record, record: Record) -> None:
        kind = event.get("type")
        if kind == "item_completed":
            self._completed(event["item"], record)
        elif kind == "user_message":
            self._prompt("event", event["message"], seconds(record.get("timestamp")))
        elif kind == "task_started":
            self.context["has_tasks"] = self._new_task = True
        elif kind == "turn_aborted":
            self.note("interrupt", self._work(record))
        elif kind == "task_complete":
            if error := event.get("error"):
                self.note("model_error", self._work(record), text_of(arguments_of(error).get("message")))
            self.answered = True

    def _completed(self, item: Record, record: Record) -> None:
        kind = item.get("type")
        if kind == "UserMessage":
            self._prompt("event", text_of(item["content"]), seconds(record.get("timestamp")), item.get("id"))
        elif kind in ("CommandExecution", "FileChange") and not self.answered:
            time = self._work(record)
            self.settle(
                self._call_behind(item, time),
                text_of(item.get("aggregated_output") or item.get("stderr")),
                time,
                failed=item.get("status") == "failed",
                exit_code=item.get("exit_code"),
                outcome="denied" if item.get("status") == "declined" else None,
            )

    def _call_behind(self, item: Record, time: float | None) -> Call:
        if known := self.calls.get(item.get("id", "")):
            return known
        command = Call("", item).command
        name, arguments = ("exec_command", {"cmd": command}) if command else ("apply_patch", item["changes"])
        waiting = [call for call in self.calls.values() if call.outcome == "unfinished" and call.name == name]
        for call in waiting:
            if call.command == command:
                return call
        if unparsed := [call for call in waiting if not call.command]:
            unparsed[0].arguments = arguments
            return unparsed[0]
        return self.call(item.get("id"), name, arguments if command else {"changes": arguments}, time)

    def _item(self, item: Record, record: Record) -> None:
        kind = item.get("type")
        if kind == "message":
            self._message(item.get("role"), text_of(item.get("content")), record)
            latest = next(reversed(self.calls.values()), None)
            if latest and latest.name == "view_image" and not self.answered:
                self.attach(latest, item.get("content"))  # older versions show the image as a message
        elif kind == "custom_tool_call" and item.get("name") == "exec":
            time = self._work(record)
            self.call(item.get("call_id"), *_first_call(item["input"]), time)
        elif kind in ("function_call", "custom_tool_call", "local_shell_call", "tool_call"):
            name = item.get("name") or item.get("function", {}).get("name") or "shell"
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            call = self.call(item.get("call_id"), name, arguments, self._work(record))
            if name == "request_user_input" and not str(item.get("namespace")).startswith("mcp"):
                self._question = call
        elif kind in ("function_call_output", "custom_tool_call_output", "tool_result"):
            self._output(item, seconds(record.get("timestamp")))
            if answered := self.calls.get(str(item.get("call_id"))):
                self.attach(answered, item.get("output"))

    def _message(self, role: object, text: str, record: Record) -> None:
        if role == "assistant":
            self.note("text", self._work(record), text)
            self.answered = not self.context.get("has_tasks")
        elif skill := _SKILL.match(text):
            self.use(skill[1])
        elif role == "user" and not self.context.get("has_tasks") and not _HARNESS.match(text):
            self._prompt("item", text, seconds(record.get("timestamp")))
        elif "SKILL.md" in text and ("<skills_instructions>" in text or "## Skills" in text):
            self.offer(_LISTED.findall(text))

    def _output(self, item: Record, time: float | None) -> None:
        if not (call := self.calls.get(str(item.get("call_id")))):
            return
        if isinstance(result := item.get("result"), dict):
            output = text_of(result.get("stdout")) + text_of(result.get("stderr"))
            self.settle(call, output, time, exit_code=result.get("exitCode"))
            return
        raw = text_of(item.get("output"))
        if call.outcome != "unfinished":
            if not (call.ok and raw.startswith("Script failed")):
                return
            call = self.call(item["call_id"], "exec", {}, time)  # the script failed after that call
        output, code = _unwrap(raw)
        if code is None and call.name == "exec_command" and re.search(r'session ID|"session_id"', raw[:300]):
            call.output = output  # still running: its end comes as an event
        else:
            self.settle(call, output, time, failed=code is None and bool(_FAILURE.match(raw)), exit_code=code)
            if call is self._question and raw.startswith("{"):
                self.typed(_answers(call, raw), time, call)
