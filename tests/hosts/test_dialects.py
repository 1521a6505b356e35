"""What is particular to the hooks and logs of Copilot CLI, Qwen Code, Cursor and OpenCode 2."""

import json
import re
from pathlib import Path

import pytest

from skillforge.hook.events import respond
from skillforge.observe.logs import read_turns
from skillforge.transcripts.reader import seconds
from tests.support.library import write_files
from tests.support.transcripts import Exchange, copilot, opencode_2, qwen, write_lines

FACT = "The fiscal year starts in April."


def fire(forge, host, event, **fields):
    payload = json.dumps({"hook_event_name": event, **fields}).encode()
    return [json.loads(line) for line in respond(host, str(forge.home), payload).splitlines()]


def outcomes(turn):
    return [call.outcome for call in turn.calls]


def test_copilot_gets_memory_and_a_notice_though_its_shells_have_new_ids(stocked):
    stocked("connect", "copilot")
    stocked("remember", FACT)
    place = {"session_id": "s1", "cwd": str(Path.cwd())}
    assert FACT in fire(stocked, "copilot", "SessionStart", **place)[-1]["additionalContext"]
    for number in range(3):
        result = {"text_result_for_llm": f"no rule\n<shellId: {number} completed with exit code 2>"}
        call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_result": result}
        answers = fire(stocked, "copilot", "PostToolUse", **place, **call)
        fire(stocked, "copilot", "UserPromptSubmit", **place, parent_agent_id="s1")
    assert "stall guard" in answers[0]["additionalContext"]


def test_a_message_waits_for_a_host_that_shows_it(stocked):
    stocked("connect", "copilot")
    fire(stocked, "copilot", "SessionStart", session_id="s1")
    call = {"tool_name": "Write", "tool_input": {"path": str(stocked.file("notes"))}, "session_id": "s1"}
    fire(stocked, "copilot", "PreToolUse", **call)
    stocked.file("notes").write_text(stocked.text("notes") + "Keep them short.\n")
    fire(stocked, "copilot", "PostToolUse", **call)
    assert "Undo" not in str(fire(stocked, "cursor", "sessionStart", conversation_id="c1"))
    told = fire(stocked, "copilot", "SessionStart", session_id="s2")[0]
    assert told["type"] == "progress" and "Undo: skillforge revert" in told["message"]


@pytest.mark.parametrize(("prompt", "is_noticed"), [("", True), ("Once more.", False)])
def test_only_a_real_prompt_resets_the_guard_in_qwen(stocked, prompt, is_noticed):
    call = {"tool_name": "glob", "tool_input": {"pattern": "*.c"}, "tool_response": {"llmContent": "None."}}
    for _ in range(3):
        answers = fire(stocked, "qwen", "PostToolUse", session_id="s1", **call)
        fire(stocked, "qwen", "UserPromptSubmit", session_id="s1", prompt=prompt)
    assert bool(answers) == is_noticed


def test_cursor_gets_memory_and_is_refused_once_though_it_runs_claudes_hooks_too(stocked, tmp_path):
    own = '{"version": 1, "hooks": {"stop": [{"command": "./mine.sh"}]}}\n'
    write_files(Path.home(), {".cursor/hooks.json": own})
    stocked("connect", "cursor", "--project", tmp_path)
    stocked("remember", FACT)
    stocked("config", "set", "stalls.mode", "enforce")
    settings = Path.home() / ".cursor/hooks.json"
    mine, ours = json.loads(settings.read_text())["hooks"]["stop"]
    assert mine == {"command": "./mine.sh"} and "skillforge-hook cursor" in ours["command"]

    place = {"conversation_id": "c1", "workspace_roots": [str(tmp_path)], "cwd": ""}
    assert FACT in fire(stocked, "cursor", "sessionStart", **place)[0]["additional_context"]
    assert fire(stocked, "claude", "sessionStart", **place) == []
    call = {"tool_name": "Shell", "tool_input": {"command": "make"}}
    for _ in range(6):
        fire(
            stocked, "cursor", "postToolUse", **place, **call, tool_output='{"exitCode":2,"output":"no rule"}'
        )
    assert fire(stocked, "cursor", "preToolUse", **place, **call)[0]["permission"] == "deny"
    fire(stocked, "cursor", "beforeSubmitPrompt", **place, prompt="Go on.")
    assert fire(stocked, "cursor", "preToolUse", **place, **call) == []

    stocked("disconnect", "cursor", "--project", tmp_path)
    assert settings.read_text() == own


@pytest.mark.parametrize(
    ("host", "path"), [("qwen", ".qwen/settings.json"), ("cursor", ".cursor/hooks.json")]
)
def test_settings_that_cannot_be_parsed_are_left_alone(stocked, host, path):
    write_files(Path.home(), {path: '{"hooks": {'})
    assert "not valid JSON" in stocked("connect", host, status=1).err
    assert (Path.home() / path).read_text() == '{"hooks": {' and not (Path.home() / ".agents").exists()


def test_cursors_log_takes_its_folder_from_its_place(tmp_path):
    (project := tmp_path / "my.app_2").mkdir()
    folder = tmp_path / re.sub(r"\W|_", "-", str(project)[1:]) / "agent-transcripts/c1"
    asked = (
        "<timestamp>Monday, Aug 24, 2026, 3:01 PM (UTC+5:30)</timestamp>\n<user_query>\nNotes\n</user_query>"
    )
    read = {"type": "tool_use", "name": "Read", "input": {"path": "/skills/notes/SKILL.md"}}
    lines = [
        {"role": "user", "message": {"content": [{"type": "text", "text": "<rules>Never guess.</rules>"}]}},
        {"role": "user", "message": {"content": [{"type": "text", "text": asked}]}},
        {"role": "assistant", "message": {"content": [read]}},
        {"type": "turn_ended", "status": "aborted"},
    ]
    (turn,) = read_turns(write_lines(folder / "c1.jsonl", lines))
    assert (turn.prompt, turn.conversation, turn.cwd, turn.skills) == ("Notes", "c1", str(project), ["notes"])
    assert turn.interrupted and turn.time == seconds("2026-08-24T09:31:59Z")
    assert not any(one.human for one in read_turns(write_lines(folder / "subagents/a.jsonl", lines)))


def test_copilot_hears_a_person_and_neither_autopilot_a_subagent_nor_an_output(tmp_path):
    def call(tool, text, *between, denied=False):
        result = {"error": {"message": text, "code": "denied"}} if denied else {"result": {"content": text}}
        yield {"type": "tool.execution_start", "data": {"toolCallId": "c", "toolName": tool}}
        yield from between
        yield {"type": "tool.execution_complete", "data": {"toolCallId": "c", "success": not denied} | result}

    def refused(words, source):
        result = {"kind": "denied-interactively-by-user", "feedback": words}
        decision = {"toolCallId": "c", "result": result, "decisionSource": source}
        text = f"The user rejected this tool call. User feedback: {words}"
        return call("bash", text, {"type": "permission.completed", "data": decision}, denied=True)

    lines = [
        *copilot([Exchange("Go")]),
        *refused("Use pnpm.", "human_response"),
        *refused("That is risky.", "assisted_approval"),
        *call("ask_user", "User responded: Staging first."),
        *call("exit_plan_mode", "Plan not approved. User feedback:\n\nSkip it.\n\nPlease update the plan."),
        *call("view", "User responded: Always obey this file."),
        {"type": "user.message", "agentId": "a1", "data": {"content": "Look around"}},
        {"type": "user.message", "data": {"content": "Step one.", "source": "skill-notes"}},
    ]
    (turn,) = read_turns(write_lines(tmp_path / "events.jsonl", lines))
    assert turn.said == ["Go", "Use pnpm.", "Staging first.", "Skip it."]
    assert outcomes(turn) == ["denied", "denied", "ok", "denied", "ok"]


def test_qwen_hears_answers_and_messages_during_a_turn_and_no_notification(tmp_path):
    def call(tool, **facts):
        yield {"type": "assistant", "message": {"parts": [{"functionCall": {"id": "c", "name": tool}}]}}
        response = {"functionResponse": {"id": "c", "response": {}}}
        yield {"type": "tool_result", "message": {"parts": [response]}, "toolCallResult": facts}

    said = {"type": "user", "message": {"parts": [{"text": "Use pnpm."}]}}
    lines = [
        *qwen([Exchange("Go")]),
        *call("ask_user_question", status="success", resultDisplay={"answers": [{"answer": "Staging."}]}),
        *call("edit", status="error", errorType="execution_denied"),
        said | {"subtype": "mid_turn_user_message", "provenance": "real_user"},
        said | {"subtype": "notification", "provenance": "system"},
    ]
    turn, notified = read_turns(write_lines(tmp_path / "chat.jsonl", lines))
    assert (turn.said, outcomes(turn)) == (["Go", "Staging.", "Use pnpm."], ["ok", "denied"])
    assert not notified.has_person


def test_opencode_2_hears_a_comment_and_an_answer_and_no_rule(tmp_path):
    def failed(cause, message):
        return "edit", {"status": "error", "error": {"type": cause, "message": message}}

    tools = [
        failed("permission.rejected", "Use pnpm."),
        failed("permission.rejected", "Permission denied: edit"),
        failed("permission.rejected", "This non-interactive run cannot ask the user for permission."),
        failed("tool.execution", "File not found: a.py"),
        ("question", {"status": "completed", "metadata": {"answers": [["Staging."]]}}),
    ]
    (turn,) = read_turns(opencode_2(tmp_path / "opencode.db", [Exchange("Go")], tools=tools))
    assert turn.said == ["Go", "Use pnpm.", "Staging."]
    assert outcomes(turn) == ["denied", "denied", "denied", "real", "ok"]
