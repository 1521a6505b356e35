"""Claude Code, Codex and Gemini CLI, each run headless against a scripted server that speaks its API."""

import json
import os
import shutil
import subprocess
import uuid
from collections import deque
from pathlib import Path

from tests.support.library import git, write_files
from tests.support.model import Reply, ScriptedModel


def _stream(*events):
    text = "".join(
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    )
    return Reply(raw=text, content_type="text/event-stream")


class _Server(ScriptedModel):
    def _answer(self, request):
        self.requests.append(request)
        return self.always(request)


class Client:
    """`say(prompt, *steps)` is one turn. A step is a shell command, or a tool's name and arguments."""

    def __init__(self, modules, folder):
        self.modules, self.user, self.project = modules, Path.home(), folder / "project"
        self.scratch = folder / "scratch"
        self.project.mkdir()
        self.scratch.mkdir()
        git(self.project, "init", "-q")
        self.server = _Server(always=self._reply)
        self.steps, self.sent, self.session, self.output = deque(), [], None, ""

    def __enter__(self):
        self.server.__enter__()
        self.configure()
        return self

    def __exit__(self, *error):
        self.server.__exit__(*error)

    @property
    def program(self):
        return next(self.modules.glob(self.binary))

    def say(self, prompt, *steps, resume=False):
        """Returns the last request to the model, as text."""
        self.steps, self.sent = deque(steps), []
        command, variables = self.command(prompt, self.session if resume else None)
        path = os.pathsep.join([str(Path(shutil.which("node")).parent), os.defpath])
        env = {"HOME": str(self.user), "TMPDIR": str(self.scratch), "PATH": path, **variables}
        done = subprocess.run(
            command, cwd=self.project, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=240
        )
        self.output = done.stdout.decode()
        assert done.returncode == 0 and self.sent, self.output + done.stderr.decode()
        first = json.loads(self.output.splitlines()[0])
        self.session = first.get("session_id") or first["thread_id"]
        return self.sent[-1]

    def _reply(self, request):
        if not self.is_main(request):
            return self.aside(request)
        self.sent.append(json.dumps(request.body, ensure_ascii=False))
        step = self.steps.popleft() if self.steps else None
        return self.answer(self.shell(step) if isinstance(step, str) else step)

    def is_main(self, request):
        return bool(request.body.get("tools"))

    def aside(self, request):
        return self.answer(None)

    def configure(self):
        """Write the settings that a user would have had before connecting."""


class Claude(Client):
    name = "claude"
    binary = "@anthropic-ai/claude-code-*/claude"

    def command(self, prompt, session):
        options = ["--output-format", "json", "--permission-mode", "acceptEdits"]
        options += ["--resume", session] if session else []
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        variables = {"ANTHROPIC_BASE_URL": self.server.address, "ANTHROPIC_API_KEY": "unused"}
        command = [self.program, "-p", prompt, *options, "--allowedTools", "Bash,Read,Skill"]
        return command, variables | dict.fromkeys(quiet, "1")

    def shell(self, command):
        return "Bash", {"command": command}

    def load(self, skill):
        return "Skill", {"skill": skill}

    def answer(self, step):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        if step:
            block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": step[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
        usage = {"input_tokens": 10, "output_tokens": 1}
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "usage": usage}
        return _stream(
            {"type": "message_start", "message": message | {"model": "scripted", "content": []}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {
                "type": "message_delta",
                "delta": {"stop_reason": "tool_use" if step else "end_turn"},
                "usage": usage,
            },
            {"type": "message_stop"},
        )


class Codex(Client):
    name = "codex"
    binary = "@openai/codex-*/vendor/*/bin/codex"

    def configure(self):
        config = f"""\
model = "gpt-5.5"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "workspace-write"
analytics.enabled = false
features = {{ plugins = false, apps = false, omit_skill_descriptions = false }}
sandbox_workspace_write.network_access = true

[model_providers.scripted]
name = "scripted"
base_url = "{self.server.base_url}"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
"""
        write_files(self.user, {".codex/config.toml": config})

    def command(self, prompt, session):
        # Codex's flag for automation: a person would trust the hooks with /hooks.
        options = ["--json", "--dangerously-bypass-hook-trust", *(["resume", session] if session else [])]
        return [self.program, "exec", *options, prompt], {"SCRIPTED_KEY": "unused"}

    def shell(self, command):
        return "exec_command", {"cmd": command, "login": False}

    def load(self, skill):
        return f"cat {self.user}/.agents/skills/{skill}/SKILL.md"

    def answer(self, step):
        name = uuid.uuid4().hex
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
        if step:
            item = {
                "type": "function_call",
                "call_id": name,
                "name": step[0],
                "arguments": json.dumps(step[1]),
            }
        return _stream(
            {"type": "response.created", "response": {"id": name}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": name}},
        )


class Gemini(Client):
    name = "gemini"
    binary = "@google/gemini-cli/bundle/gemini.js"

    def configure(self):
        settings = """\
{
  // Written by hand.
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false}
}
"""
        write_files(self.user, {".gemini/settings.json": settings})

    def command(self, prompt, session):
        options = ["-m", "gemini-2.5-pro", "--approval-mode", "yolo", "-o", "stream-json"]
        variables = {
            "GEMINI_API_KEY": "unused",
            "GOOGLE_GEMINI_BASE_URL": self.server.address,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        return [
            "node",
            self.program,
            *options,
            *(["--resume", session] if session else []),
            "-p",
            prompt,
        ], variables

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def load(self, skill):
        return "activate_skill", {"name": skill}

    def aside(self, request):
        return Reply(raw=json.dumps(self._candidate(None) | {"totalTokens": 10}))

    def answer(self, step):
        return _stream(self._candidate(step))

    def _candidate(self, step):
        part = {"functionCall": {"name": step[0], "args": step[1]}} if step else {"text": "Done."}
        return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


CLIENTS = {client.name: client for client in (Claude, Codex, Gemini)} | {"codex-oldest": Codex}
