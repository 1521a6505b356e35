"""Copilot CLI: one event a line. A subagent's events are in its parent's log, with an `agentId`."""

import re

from skillforge.hosts.copilot import shell_result
from skillforge.transcripts.reader import Reader, Record, listed_skills, seconds, text_of

_HOOK_CONTEXT = re.compile(r'\n\nTool "[^"\n]+" \w+\. Additional guidance from .*', re.DOTALL)
_REFUSAL = "The user rejected this tool call."
_ANSWER = re.compile(r"User (?:responded|selected): (.*)", re.DOTALL)
_PLAN_REFUSED = re.compile(r"Plan not approved\.(?: User feedback:\n\n(.*)\n\nPlease update the)?", re.DOTALL)


def _comment(decision: Record) -> str:
    """Return what a person typed on refusing a call. Autopilot refuses alike, in words of its own."""
    result, source = decision["result"], decision.get("decisionSource", "human_response")
    is_theirs = result.get("kind") == "denied-interactively-by-user" and source == "human_response"
    return text_of(result.get("feedback")) if is_theirs else ""


class CopilotReader(Reader):
    host = "copilot"

    @staticmethod
    def recognises(record: Record) -> bool:
        return record.get("type") in ("session.start", "user.message") and isinstance(
            record.get("data"), dict
        )

    def feed(self, record: Record) -> None:
        kind, data, time = record["type"], record.get("data", {}), seconds(record.get("timestamp"))
        if kind == "permission.completed":
            self.typed([_comment(data)], time, self.calls.get(data.get("toolCallId")))
        elif record.get("agentId") or data.get("parentToolCallId"):
            return
        elif kind.startswith("session."):
            self._session(kind, data, time)
        elif kind == "user.message":
            if data.get("source", "user") == "user" and not data.get("isAutopilotContinuation"):
                self.begin(data.get("messageId") or record.get("id") or time, text_of(data["content"]), time)
        else:
            self._work(kind, data, time)

    def _session(self, kind: str, data: Record, time: float | None) -> None:
        if kind == "session.start":
            self.context["conversation"] = data["sessionId"]
        if kind in ("session.start", "session.resume", "session.context_changed"):
            self.context["cwd"] = (data.get("context") or data).get("cwd") or self.context.get("cwd")
        elif kind == "session.compaction_complete" and data.get("success"):
            self.note("compaction", time)
        elif kind == "session.error":
            self.note("model_error", time, text_of(data.get("message")))
        elif kind == "session.shutdown":
            self.answered = True

    def _work(self, kind: str, data: Record, time: float | None) -> None:
        if kind == "assistant.message":
            self.note("text", time, text_of(data.get("content")))
            self.answered = not data.get("toolRequests")
        elif kind == "tool.execution_start":
            self.call(data["toolCallId"], data["toolName"], data.get("arguments"), time)
        elif kind == "tool.execution_complete":
            self._result(data, time)
        elif kind in ("skill.invoked", "skill.invoked_ref"):
            self.use(data["name"])
        elif kind == "system.message":
            self.offer(listed_skills(text_of(data.get("content"))))
        elif kind == "abort":
            self.note("interrupt", time)

    def _result(self, data: Record, time: float | None) -> None:
        if not (call := self.calls.get(data["toolCallId"])):
            return
        error, failed = data.get("error") or {}, not data["success"]
        output = text_of(error.get("message") or (data.get("result") or {}).get("content"))
        output, code = _HOOK_CONTEXT.sub("", output), (data.get("shellExecution") or {}).get("exitCode")
        if call.command:
            output, stated = shell_result(output)
            code = stated if code is None else code
        is_denied, said = error.get("code") in ("denied", "rejected"), ""
        if is_denied and output.startswith(_REFUSAL):
            output = _REFUSAL  # the comment came with the permission's own event
        elif call.name == "exit_plan_mode" and (refusal := _PLAN_REFUSED.match(output)):
            is_denied, said, output = True, refusal[1] or "", "Plan not approved."
        elif call.name == "ask_user" and not failed and (answer := _ANSWER.match(output)):
            said = answer[1]
        self.settle(
            call, output, time, failed=failed, exit_code=code, outcome="denied" if is_denied else None
        )
        self.attach(call, (data.get("result") or {}).get("binaryResultsForLlm"))
        self.typed([said], time, call)
