"""The real clients, each run headless against a scripted server that speaks its API."""

import json
import os
import re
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

    can_be_stopped = True
    programs = ()  # more folders for its PATH
    session_id = r'"(?:session_?id|thread_id|sessionI[dD])": ?"([^"]+)"'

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
        return min(self.modules.glob(self.binary), key=lambda path: len(str(path)))  # the plain build

    def environment(self, variables):
        ripgrep = self.modules.glob("@vscode/ripgrep-*/bin")  # which OpenCode 1 would download
        folders = [*self.programs, Path(shutil.which("node")).parent, *ripgrep, os.defpath]
        path = os.pathsep.join(map(str, folders))
        return {"HOME": str(self.user), "TMPDIR": str(self.scratch), "PATH": path, **variables}

    def say(self, prompt, *steps, resume=False, statuses=(0,)):
        """Returns the last request to the model, as text."""
        self.steps, self.sent = deque(steps), []
        command, variables = self.command(prompt, self.session if resume else None)
        env = self.environment(variables)
        done = subprocess.run(
            command, cwd=self.project, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=240
        )
        self.output, self.errors = done.stdout.decode(), done.stderr.decode()
        assert done.returncode in statuses and self.sent, self.output[-2000:] + self.errors
        self.session = re.search(self.session_id, self.output)[1]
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
        command = [
            self.program,
            "-p",
            prompt,
            *options,
            "--allowedTools",
            "Bash,Read,Skill,mcp__plugin_skillforge_skillforge",
        ]
        return command, variables | dict.fromkeys(quiet, "1")

    def shell(self, command):
        return "Bash", {"command": command}

    def load(self, skill):
        return "Skill", {"skill": skill}

    def read(self, path, line, length):
        return "Read", {"file_path": str(path), "offset": line, "limit": length}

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
            if step[0].startswith("mcp__"):
                item["namespace"], _, item["name"] = step[0].rpartition("__")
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


class Copilot(Claude):
    """This and the rest speak Claude Code's API."""

    name = "copilot"
    binary = "@github/copilot-linux*/copilot"
    can_be_stopped = False

    def command(self, prompt, session):
        variables = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": self.server.address,
            "COPILOT_PROVIDER_API_KEY": "unused",
            "COPILOT_MODEL": "scripted",
            "COPILOT_ALLOW_ALL": "true",
        }
        options = ["--output-format", "json", *([f"--resume={session}"] if session else [])]
        return [self.program, *options, "-p", prompt], variables

    def shell(self, command):
        return "bash", {"command": command, "description": "Run it"}

    def load(self, skill):
        return "skill", {"skill": skill}

    def read(self, path, line, length):
        return "view", {"path": str(path), "view_range": [line, line + length - 1]}


class Qwen(Claude):
    name = "qwen"
    binary = "@qwen-code/qwen-code/cli-entry.js"
    can_be_stopped = False

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "anthropic"}},
            "privacy": {"usageStatisticsEnabled": False},
            "memory": {"enableManagedAutoMemory": False},
        }
        write_files(self.user, {".qwen/settings.json": json.dumps(settings)})

    def command(self, prompt, session):
        variables = {
            "ANTHROPIC_BASE_URL": self.server.address,
            "ANTHROPIC_API_KEY": "unused",
            "ANTHROPIC_MODEL": "scripted",
        }
        options = [
            "--approval-mode",
            "yolo",
            "-o",
            "stream-json",
            *(["--resume", session] if session else []),
        ]
        return ["node", self.program, *options, "-p", prompt], variables

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def load(self, skill):
        return "skill", {"skill": skill}

    def read(self, path, line, length):
        return "read_file", {"file_path": str(path), "offset": line, "limit": length}


class OpenCode(Claude):
    name = "opencode"
    binary = "@opencode/cli-linux-*/bin/opencode"
    options = ("--standalone", "--auto")

    def configure(self):
        provider = {
            "npm": "@ai-sdk/anthropic",
            "options": {"baseURL": self.server.base_url, "apiKey": "unused"},
            "models": {"scripted": {}},
        }
        settings = {"model": "scripted/scripted", "provider": {"scripted": provider}, "autoupdate": False}
        write_files(self.user, {".config/opencode/opencode.json": json.dumps(settings)})

    def command(self, prompt, session):
        options = [*self.options, "--format", "json", *(["--session", session] if session else [])]
        variables = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
        # It would put quotation marks around an argument that holds a space.
        return [self.program, "run", *options, *prompt.split()], variables

    def shell(self, command):
        return "shell", {"command": command}

    def load(self, skill):
        return "skill", {"id": skill}

    def read(self, path, line, length):
        return "read", {"path": str(path), "offset": line, "limit": length}


class OpenCode1(OpenCode):
    binary = "opencode-linux-*/bin/opencode"
    options = ()

    def shell(self, command):
        return "bash", {"command": command, "description": "Run it"}

    def load(self, skill):
        return "skill", {"name": skill}

    def read(self, path, line, length):
        return "read", {"filePath": str(path), "offset": line, "limit": length}


class Pi(Claude):
    name = "pi"
    binary = "@earendil-works/pi-coding-agent/dist/bundle/cli.js"
    session_id = r'"id": ?"([^"]+)"'

    def configure(self):
        provider = {"baseUrl": self.server.address, "api": "anthropic-messages", "apiKey": "unused"}
        models = {"providers": {"scripted": provider | {"models": [{"id": "scripted"}]}}}
        write_files(self.user, {".pi/agent/models.json": json.dumps(models)})

    def command(self, prompt, session):
        options = ["--model", "scripted/scripted", "--approve", "--mode", "json"]
        options += ["--session", session] if session else []
        return ["node", self.program, *options, "-p", prompt], {"PI_OFFLINE": "1"}

    def shell(self, command):
        return "bash", {"command": command}

    def load(self, skill):
        return "read", {"path": f"{self.user}/.agents/skills/{skill}/SKILL.md"}

    def read(self, path, line, length):
        return "read", {"path": str(path), "offset": line, "limit": length}


CLIENTS = {client.name: client for client in (Claude, Codex, Gemini, Copilot, Qwen, OpenCode, Pi)}
CLIENTS |= {"codex-oldest": Codex, "opencode-1": OpenCode1}
