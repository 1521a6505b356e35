"""Play a host: run the hook command that `connect` installed, through a shell, as the host would."""

import json
import subprocess
from pathlib import Path

from skillforge.text.jsonc import Document

SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}


def installed_command(host):
    settings = Document((Path.home() / SETTINGS[host]).read_text()).value
    return settings["hooks"]["SessionStart"][-1]["hooks"][-1]["command"]


class Host:
    def __init__(self, name="claude", session="s1", cwd=None):
        self.name, self.session, self.cwd = name, session, str(cwd or Path.cwd())

    def fire(self, event, **fields):
        payload = {"hook_event_name": event, "session_id": self.session, "cwd": self.cwd, **fields}
        done = subprocess.run(
            installed_command(self.name), shell=True, input=json.dumps(payload).encode(), capture_output=True
        )
        assert done.returncode == 0
        return json.loads(done.stdout or "{}")

    def start(self, source="startup"):
        return self.fire("SessionStart", source=source)

    def call(self, tool, arguments, doing=lambda: None, result=""):
        """Returns the answers before and after. A refused call does not run."""
        events = ("BeforeTool", "AfterTool") if self.name == "gemini" else ("PreToolUse", "PostToolUse")
        if before := self.fire(events[0], tool_name=tool, tool_input=arguments):
            return before, None
        doing()
        return before, self.fire(events[1], tool_name=tool, tool_input=arguments, tool_response=result)


def context(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def claude_log(name, cwd, prompt, when, *calls):
    """Write one finished turn where Claude Code would. A call is a tool's name and arguments."""
    messages = [("user", prompt)]
    for number, (tool, arguments) in enumerate(calls):
        messages += [
            ("assistant", [{"type": "tool_use", "id": f"t{number}", "name": tool, "input": arguments}]),
            ("user", [{"type": "tool_result", "tool_use_id": f"t{number}", "content": "ok"}]),
        ]
    messages.append(("assistant", [{"type": "text", "text": "Done."}]))
    lines = [
        {"type": role, "uuid": f"{name}-{number}", "sessionId": name, "cwd": str(cwd), "timestamp": when}
        | {"message": {"role": role, "content": content}}
        for number, (role, content) in enumerate(messages)
    ]
    lines[-1]["message"]["stop_reason"] = "end_turn"
    path = Path.home() / ".claude/projects/project" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path
