"""Claude Code: one content block a line, where a `user` line is more often the harness than a person."""

import re

from skillforge.hosts.claude.queue import Queue
from skillforge.transcripts.calls import is_mcp
from skillforge.transcripts.reader import Reader, Record, Shorten, arguments_of, seconds, text_of
from skillforge.transcripts.turn import Call
from skillforge.transcripts.typed import quoted_answers, split_refusal

_CONTEXT = re.compile(r"<(system-reminder|ide_opened_file|ide_selection)>(?:(?!<\1>).)*?</\1>", re.DOTALL)
_COMMAND = re.compile(r"<command-(name|args)>(.*?)</command-\1>", re.DOTALL)
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d+)\n?")
_HARNESS = (
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<user-prompt-submit-hook>",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
)
_AUTOMATIC_PROMPTS = ("<scheduled-task", "<task-notification", "<teammate-message")
_NOT_A_COMMENT = re.compile(r"<\w+[-_][\w-]+[ >]|\[Request interrupted by user|Tool loaded\.$")
# These begin a turn, and nothing but their wording tells them from a person's prompt.
_NOTICES = (
    "Operation stopped by hook:",
    "<agent-notification",
    "<bash-notification",
    "<cross-session-message",
)
_PLAN = re.compile(r"Implement the following plan:\n\n(.*)\n\nIf you need specific details from", re.DOTALL)
_PLAN_COMMENT = "\n\nUser feedback on this plan: "


def _words(content: object) -> str:
    return _CONTEXT.sub("", text_of(content)).strip()


def _answers(record: Record, call: Call, output: str) -> list[str]:
    """What the person chose or typed for each question, with any notes on it."""
    result = record.get("toolUseResult")
    if not isinstance(result, dict):
        return quoted_answers(call, output)
    answers, notes = result.get("answers") or {}, result.get("annotations") or {}
    said = [
        text_of(answers.get(question)).removeprefix("(notes only)")
        + f"\n{text_of(notes.get(question, {}).get('notes'))}"
        for question in answers | notes
    ]
    return [*said, text_of(result.get("response"))]


def _comments(record: Record) -> list[str]:
    """What was typed in approving a call, which follows its result in the same line."""
    if record.get("isMeta") or record.get("rowSource") in ("harness", "hook"):
        return []
    blocks = [block for block in record["message"]["content"] if block.get("type") == "text"]
    texts = [_words(block["text"]) for block in blocks]
    return [text for text in texts if not (text.startswith(_HARNESS) or _NOT_A_COMMENT.match(text))]


class ClaudeReader(Reader):
    host = "claude"
    bookkeeping = frozenset(
        {"attachment", "file-history-snapshot", "permission-mode", "queue-operation", "summary", "system"}
    )
    # A slash command is a turn only if the model is then asked: `/compact` and `/model` are not.
    _command: tuple[int, Record, str] | None = None

    def __init__(self, context: Record, offset: int = 0, shorten: Shorten | None = None) -> None:
        super().__init__(context, offset, shorten)
        self._queue = Queue()
        self._subagent_calls: dict[str, Call] = {}
        self._served: set[object] = set()  # the ids of calls that reached an MCP server

    @staticmethod
    def recognises(record: Record) -> bool:
        message = record.get("message")
        return (
            record.get("type") in ("user", "assistant") and isinstance(message, dict) and "content" in message
        )

    def feed(self, record: Record) -> None:
        kind = record.get("type")
        if kind == "attachment":
            self._attachment(record, record["attachment"])
        elif kind == "user" or kind == "assistant":
            sidechain = bool(record.get("isSidechain"))
            # Old versions interleave subagents' lines with the conversation's own.
            if self.context.setdefault("subagent", sidechain) == sidechain:
                (self._user if kind == "user" else self._assistant)(record, seconds(record.get("timestamp")))
            elif sidechain:
                self._subagent(record, seconds(record.get("timestamp")))
        elif kind == "queue-operation":
            self._queue.feed(record.get("operation"), _words(record.get("content")), record.get("reason"))
        elif kind == "progress" and (record.get("data") or {}).get("type") == "mcp_progress":
            self._served.add(record.get("toolUseID"))
            self.context["logs_servers"] = record.get("version")
        elif kind == "system" and record.get("subtype") == "compact_boundary":
            self._place(record)
            self.note("compaction", seconds(record.get("timestamp")))

    def _place(self, record: Record) -> None:
        self.context["conversation"] = record.get("sessionId") or self.context["conversation"]
        self.context["cwd"] = record.get("cwd") or self.context.get("cwd")

    def _prompt(self, record: Record, text: str) -> None:
        self._place(record)
        self._command = None
        origin = (record.get("origin") or {}).get("kind", "human")
        human = origin == "human" and not text.startswith(_AUTOMATIC_PROMPTS)
        key = record.get("uuid") or (self.context["conversation"], self.offset)
        time, checkpoint = seconds(record.get("timestamp")), self.checkpoint
        self.typed(self._queue.take_delivered(), time)
        # Approving a plan can start afresh, with the agent's own plan in the place of a prompt.
        plan = record.get("planContent") or (found[1] if (found := _PLAN.match(text)) else "")
        turn = self.begin(key, text, time, human, "" if plan or text.startswith(_NOTICES) else None)
        if self._queue:
            self.checkpoint = checkpoint  # or the next read would miss what still waits
        if plan and turn.human:
            self.note("text", time, plan)
            self.typed([text.replace(plan, "").partition(_PLAN_COMMENT)[2]], time)

    def _attachment(self, record: Record, attachment: Record) -> None:
        kind = attachment.get("type")
        if kind == "skill_listing":
            listing = attachment.get("content", "")
            self.offer(attachment.get("names") or re.findall(r"^- (\S+?):?(?: |$)", listing, re.MULTILINE))
        elif kind == "hook_stopped_continuation":
            self.answered = True
        elif kind == "queued_command":
            # Typed while the agent was working.
            text = text_of(attachment.get("prompt")).strip()
            self._queue.discard(_words(text))
            is_prompt = attachment.get("commandMode", "prompt") == "prompt" and not attachment.get("isMeta")
            if text and is_prompt and not text.startswith(_AUTOMATIC_PROMPTS):
                self._prompt({**record, "origin": attachment.get("origin")}, text)

    def _user(self, record: Record, time: float | None) -> None:
        content = record["message"]["content"]
        blocks = content if isinstance(content, list) else []
        if results := [block for block in blocks if block.get("type") == "tool_result"]:
            for block in results:
                if call := self.calls.get(block.get("tool_use_id", "")):
                    self._result(record, block, call, time)
            if call and len(blocks) > len(results):
                self.typed(_comments(record), time, call)
            return
        text = _words(content)
        if text.startswith("[Request interrupted by user"):
            self.note("interrupt", time)
        elif text.startswith(_HARNESS) or record.get("isCompactSummary"):
            self._command = None
        elif record.get("isMeta") or record.get("rowSource") in ("harness", "hook"):
            name = self._begin_command()
            if name and text.startswith("Base directory for this skill:"):
                self.use(name)
        elif text.startswith("<command-"):
            parts = dict(_COMMAND.findall(text))
            self._command = (self.offset, record, f"{parts['name']} {parts.get('args', '')}".strip())
        elif text or any(block.get("type") == "image" for block in blocks):
            if not text.startswith(_AUTOMATIC_PROMPTS + _NOTICES):
                self._queue.prompted(text)
            self._prompt(record, text)

    def _begin_command(self) -> str:
        if not self._command:
            return ""
        self.offset, record, text = self._command
        self._prompt(record, text)
        return text.split()[0].lstrip("/")

    def _result(self, record: Record, block: Record, call: Call, time: float | None) -> None:
        output, failed = text_of(block.get("content")), bool(block.get("is_error"))
        said: list[str] = []
        exited = _EXIT_CODE.match(output) if failed else None
        if self._may_be_refusal(record, block, call):
            output, said = split_refusal(output)
        elif not failed and call.name == "AskUserQuestion":
            said = _answers(record, call, output)
        self.settle(
            call,
            output[exited.end() :] if exited else output,
            time,
            failed=failed,
            exit_code=int(exited[1]) if exited else None,
            outcome="denied" if record.get("toolDenialKind") or (failed and said) else None,
        )
        self.attach(call, block.get("content"))
        self.typed(said, time, call)

    def _may_be_refusal(self, record: Record, block: Record, call: Call) -> bool:
        """Whether a person could have refused this call, so that its result is not the tool's own."""
        if not block.get("is_error") or isinstance(record.get("toolUseResult"), dict):
            return False
        if kind := record.get("toolDenialKind"):
            return bool(kind == "user-rejected")
        version = str(record.get("version"))
        if is_mcp(call):  # a server's error looks just the same, but some versions log each call to a server
            return self.context.get("logs_servers") == version and block["tool_use_id"] not in self._served
        return not version.startswith("1.")  # which puts no exit code before a failed command's output

    def _subagent(self, record: Record, time: float | None) -> None:
        """Of a subagent's line among the conversation's own, keep what was typed at a permission prompt."""
        content = record["message"]["content"]
        for block in content if isinstance(content, list) else ():
            if block.get("type") == "tool_use":
                self._subagent_calls[block["id"]] = Call(block["name"], arguments_of(block.get("input")))
            elif call := self._subagent_calls.pop(block.get("tool_use_id"), None):
                is_refused = self._may_be_refusal(record, block, call)
                said = split_refusal(text_of(block.get("content")))[1] if is_refused else []
                self.typed([*said, *_comments(record)], time)

    def _assistant(self, record: Record, time: float | None) -> None:
        message = record["message"]
        content = message["content"]
        if record.get("isApiErrorMessage"):
            self.note("model_error", time, text_of(content))
        elif message.get("model") != "<synthetic>":
            self._begin_command()
            if not self.turn:
                self._place(record)
            self.typed(self._queue.take_delivered(), time)
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                if block.get("type") == "tool_use":
                    self.call(block.get("id"), block["name"], block.get("input"), time)
                elif block.get("type") == "text":
                    self.note("text", time, block["text"])
                    self.answered = message.get("stop_reason") not in ("tool_use", "pause_turn")
