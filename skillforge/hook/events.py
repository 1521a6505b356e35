"""Answer one event from a host. A tool call's events have a few milliseconds, so imports are spared."""

import json
import os
import time
from zlib import crc32

from skillforge.connect import live
from skillforge.hosts import NAMES, Hooks, load_host
from skillforge.hosts.routing import deepest, is_within, routes
from skillforge.observe.guard import Guard, Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Fields = dict[str, Any]

# The arguments that say what a tool call acts on.
_TARGET_KEYS = (
    "command",
    "skill",
    "name",
    "id",
    "file_path",
    "filePath",
    "path",
    "absolute_path",
    "notebook_path",
)


def respond(host: str, home: str, payload: bytes) -> bytes:
    """Handle the event in `payload`, and return what to print."""
    hooks = load_host(host).hooks if host in NAMES else None
    if hooks is None:
        raise ValueError(f"no hooks are known for '{host}'")
    given = json.loads(payload.decode("utf-8-sig", "replace"))
    moment = hooks.moments.get(given["hook_event_name"])
    if (
        moment is None
        or (fields := hooks.translated(given)) is None
        or not os.path.isdir(f"{home}/library.git")
    ):
        return b""
    event = Event(host, hooks, home, fields)
    answer = getattr(event, moment)() if event.agent else {}
    return b"".join(json.dumps(one).encode() + b"\n" for one in hooks.messages(answer)) if answer else b""


class Event:
    """One event of one conversation. Each public method handles a moment, and returns the answer."""

    def __init__(self, host: str, hooks: Hooks, home: str, fields: "Fields") -> None:
        self._host, self._hooks, self._home, self._fields = host, hooks, home, fields
        self._now, self._live, self._name = time.time(), live.Live(home), fields["hook_event_name"]
        self._conversation, self._cwd = str(fields.get("session_id") or ""), str(fields.get("cwd") or "")
        self._tool = str(fields.get("tool_name") or "")
        given = fields.get("tool_input")
        self._input: Fields = given if isinstance(given, dict) else {"input": given}
        # A conversation keeps its agent, wherever its shell goes later.
        self._known = live.read(self._live.of_conversation(self._conversation))
        is_bound = self._known and (hooks.moments[self._name] != "start" or fields.get("source") == "compact")
        self.agent: str = self._known["agent"] if is_bound else self._route()
        subagent = str(fields.get("agent_id") or "")
        cwd, log = self._known.get("cwd", self._cwd), str(fields.get("transcript_path") or "")
        self._guard = Guard(home, self.agent, self._conversation, subagent, cwd, log)
        self._live.mark_fired(host, self._name)

    def _route(self) -> str:
        connected = routes(self._home, self._host)
        by_hand = os.environ.get("SKILLFORGE_AGENT") or "default"
        return (deepest(connected, self._cwd) or "") if connected else by_hand

    def start(self) -> "Fields":
        from skillforge.hook.conversation import begin

        if self._fields.get("source") == "compact":
            self._guard.compact()
            return self._context(self._briefing(with_note=False))
        is_seen = not self._fields.get("is_unseen")
        announcement, relinked = begin(
            self._home, self._host, self.agent, self._conversation, self._cwd, is_seen
        )
        self._bind(briefed=self._hooks.takes_context_at_start)
        answer = self._context(self._briefing()) if self._hooks.takes_context_at_start else {}
        if relinked:
            answer = self._hooks.reloading_skills(self._name, answer)
        told = "\n".join(filter(None, [announcement, self._plugin_notice()]))
        return answer | ({"systemMessage": told} if told else {})

    def prompt(self) -> "Fields":
        self._guard.prompt()
        if self._hooks.takes_context_at_start or self._known.get("briefed"):
            return {}
        self._bind(briefed=True)
        return self._context(self._briefing())

    def before(self) -> "Fields":
        reply = self._guard.before(self._tool)
        if reply.deny:
            return self._hooks.refusal(self._name, reply.message) | self._stop(reply)
        if entry := self._entry():
            live.write(self._pending(), entry | {"start": self._now})
        return {}

    def after(self) -> "Fields":
        fields = self._fields
        result = fields.get("tool_response", fields.get("error"))
        failed = self._name.endswith("Failure") or bool(isinstance(result, dict) and result.get("error"))
        if entry := self._entry():
            pending = self._pending()
            times = {"start": live.read(pending).get("start", 0), "end": self._now, "failed": failed}
            if times["start"] or entry["input"]:
                live.write(f"{pending}-{self._now}", entry | times)
                live.discard(pending)
        if fields.get("is_interrupt"):
            return {}
        reply = self._guard.after(self._tool, self._input, result, failed, fields.get("exit_code"))
        return self._context(reply.message) | self._stop(reply)

    def end(self) -> "Fields":
        from skillforge.hook.conversation import end_turn

        end_turn(self._home, self.agent)
        return {}

    def _plugin_notice(self) -> str:
        """Say, once, what a host lacks when it has the plugin and no connection."""
        told = self._live.fired(self._host, "plugin")
        if not os.environ.get("SKILLFORGE_PLUGIN") or routes(self._home, self._host) or os.path.exists(told):
            return ""
        live.write(told, {})
        return f"To link your skills and learn from conversations too, run: skillforge connect {self._host}"

    def _bind(self, briefed: bool) -> None:
        known = {"agent": self.agent, "cwd": self._cwd, "briefed": briefed}
        if self._conversation:
            live.write(self._live.of_conversation(self._conversation), known)

    def _briefing(self, with_note: bool = True) -> str:
        from skillforge.hook.conversation import briefing

        return briefing(
            self._home, self._host, self.agent, self._cwd, self._guard.start() if with_note else ""
        )

    def _pending(self) -> str:
        """Return the call's file in the spool, the same before and after it even if the call has no id."""
        call = self._fields.get("tool_use_id") or (self._tool, [self._input.get(key) for key in _TARGET_KEYS])
        return f"{self._live.spool(self.agent)}/{crc32(ascii((self._conversation, call)).encode()):x}"

    def _entry(self) -> "Fields":
        """Return what is needed to tell later whether the call used a skill or wrote to the library."""
        target = {key: value for key in _TARGET_KEYS if isinstance(value := self._input.get(key), str)}
        is_shell = "command" in target
        if not (target and self._is_about_skills(target)):
            target = {}
        elif is_shell:
            from skillforge.core.redact import redact

            target["command"] = redact(target["command"])
        entry = {"conversation": self._conversation, "cwd": self._cwd, "tool": self._tool, "input": target}
        return entry | {"is_shell": is_shell} if target or is_shell else {}

    def _is_about_skills(self, target: dict[str, str]) -> bool:
        text = " ".join([self._tool, self._cwd, *target.values()])
        if "skill" in text.lower() or self._home in text:
            return True
        paths = [value for key, value in target.items() if key.lower().endswith("path") and "\0" not in value]
        places = [os.path.realpath(os.path.join(self._cwd, path)) for path in paths]
        return any(is_within(place, os.path.realpath(self._home)) for place in places)

    def _context(self, text: str) -> "Fields":
        return self._hooks.context(self._name, text)

    def _stop(self, reply: Reply) -> "Fields":
        return self._hooks.stop(reply.message) if reply.stop else {}
