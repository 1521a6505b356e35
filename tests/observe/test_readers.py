import json

import pytest

from skillforge.core.errors import SkillforgeError
from skillforge.observe.logs import read_turns, turns_from_messages
from skillforge.transcripts.turn import MODEL_CALL_MARKER, Note
from tests.support.transcripts import (
    START,
    WRITERS,
    Exchange,
    Shell,
    claude,
    codex,
    copilot,
    gemini,
    neutral,
    openclaw,
    opencode,
    opencode_2,
    pi,
    qwen,
    stamp,
    write_lines,
)

SCRIPT = [
    Exchange("Build it — ça va? 日本語", (Shell("make", "main.c:3: missing semicolon", 2), Shell("make"))),
    Exchange("Publish", (Shell("curl -f $URL", "The requested URL returned error: 503", 22),), "release"),
]
TASK = [Exchange("Do it", (Shell("make"),))]


@pytest.fixture
def read(tmp_path):
    return lambda *parts: read_turns(write_lines(tmp_path / "log.jsonl", [r for part in parts for r in part]))


def prompts(turns):
    return [turn.prompt for turn in turns if turn.human]


def kinds(turn):
    return [event.kind if isinstance(event, Note) else event.outcome for event in turn.events]


def assert_is_the_script(turns):
    assert prompts(turns) == [exchange.prompt for exchange in SCRIPT]
    assert [kinds(turn) for turn in turns] == [["real", "ok", "text"], ["ok", "transient", "text"]]
    failed = turns[0].calls[0]
    assert (failed.command, failed.output, failed.exit_code) == ("make", "main.c:3: missing semicolon", 2)
    assert [turn.skills for turn in turns] == [[], ["release"]]
    assert turns[1].previous == turns[0].id


@pytest.mark.parametrize("writer", WRITERS)
def test_every_host_gives_the_same_turns(read, writer):
    assert_is_the_script(read(writer(SCRIPT)))


@pytest.mark.parametrize("writer", [claude, codex, gemini, pi, copilot, qwen])
def test_a_turn_knows_its_conversation_folder_and_time(read, writer):
    turn = read(writer(SCRIPT, "abc"))[1]
    assert (turn.conversation, turn.cwd, turn.started, turn.time) == ("abc", "/work/app", START, START + 60)


def test_openclaws_rows_are_read_whether_compressed_or_not(tmp_path):
    assert_is_the_script(read_turns(openclaw(tmp_path / "agent.sqlite", SCRIPT)))


@pytest.mark.parametrize("writer", [opencode, opencode_2])
def test_opencode_is_read_without_being_changed(tmp_path, writer):
    path = writer(tmp_path / "open code?.db", SCRIPT)
    writer(path, [Exchange("Count the lines")], "sub", START + 500, parent="s1")
    before = path.read_bytes()
    *turns, subagent = read_turns(path)
    assert_is_the_script(turns)
    assert not subagent.human
    assert path.read_bytes() == before


@pytest.mark.parametrize("indent", [None, 2])
def test_whole_documents(tmp_path, indent):
    header, *messages = gemini(SCRIPT)
    for document in (list(neutral(SCRIPT)), header | {"messages": messages}):
        (path := tmp_path / "chat.json").write_text(json.dumps(document, indent=indent))
        assert_is_the_script(read_turns(path))


def test_messages_in_memory():
    assert_is_the_script(turns_from_messages(neutral(SCRIPT)))
    with pytest.raises(SkillforgeError, match="Message 2"):
        turns_from_messages([{"role": "user", "content": "Hi"}, "Hello"])


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ({"exit_code": "2"}, "real"),
        ({"exit_code": 2.0}, "real"),
        ({"is_error": "false", "exit_code": None}, "ok"),
    ],
)
def test_a_result_written_as_text(result, outcome):
    (turn,) = turns_from_messages([{"role": "tool", "content": "", **result}])
    assert kinds(turn) == [outcome]


@pytest.mark.parametrize("writer", WRITERS)
def test_our_own_model_call_has_no_turns(read, writer):
    assert read(writer([Exchange(f"{MODEL_CALL_MARKER}\nReview these turns"), *SCRIPT])) == []


def claude_user(content, **more):
    return {"type": "user", "message": {"role": "user", "content": content}, **more}


@pytest.mark.parametrize(
    "line",
    [
        claude_user("No, run the tests first", isMeta=True),
        claude_user("No, run the tests first", rowSource="hook"),
        claude_user("The user said that's wrong", isCompactSummary=True),
        claude_user("Count the lines", isSidechain=True),
        claude_user("<command-name>/model</command-name><command-args>fast</command-args>"),
        claude_user("<local-command-stdout>Done</local-command-stdout>"),
        claude_user("<system-reminder>Always be brief</system-reminder>"),
        claude_user('<scheduled-task name="nightly">Always check</scheduled-task>'),
        claude_user("<task-notification>finished</task-notification>"),
    ],
)
def test_claudes_harness_is_not_a_human(read, line):
    assert prompts(read(claude(TASK), [line])) == ["Do it"]


def test_claudes_slash_command_loads_a_skill(read):
    command = claude_user("<command-name>/notes</command-name>\n<command-args>for v2</command-args>")
    (turn,) = read([command, claude_user("Base directory for this skill: /skills/notes", isMeta=True)])
    assert (turn.prompt, turn.skills) == ("/notes for v2", ["notes"])


def test_a_message_typed_while_claude_works_is_a_turn(read):
    queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Not that file"}}
    assert prompts(read(list(claude(TASK))[:-1], [queued])) == ["Do it", "Not that file"]


def test_claudes_refusal_and_interrupt_are_not_errors(read):
    *asked, result, _ = claude([Exchange("Do it", (Shell("rm -r build", "Not now", 1),))])
    stop = claude_user([{"type": "text", "text": "[Request interrupted by user for tool use]"}])
    (turn,) = read(asked, [result | {"toolDenialKind": "user-rejected"}, stop])
    assert kinds(turn) == ["denied", "interrupt"]


def codex_item(kind, **payload):
    return {"type": "response_item", "payload": {"type": kind, **payload}}


def test_codex_failures_that_leave_no_event(read):
    def script(call, output):
        yield codex_item("custom_tool_call", name="exec", call_id=call, input=f"await tools.{call};")
        failure = f"Script failed\nWall time 0.1 seconds\nOutput:\n\nScript error:\n{output}"
        yield codex_item("custom_tool_call_output", call_id=call, output=failure)

    (turn,) = read(
        list(codex([Exchange("Do it")]))[:-2],
        script('apply_patch("*** Update File: a.py")', "apply_patch verification failed: no such line"),
        script("exec_command({cmd: 'rm x'})", "Command blocked by PreToolUse hook: no"),
    )
    assert [(call.name, call.outcome) for call in turn.calls] == [
        ("apply_patch", "real"),
        ("exec_command", "denied"),
    ]


def test_a_codex_script_can_run_several_commands(read):
    *before, first, output, answer, end = codex(TASK)
    second = json.loads(json.dumps(first))
    second["payload"]["item"] |= {"id": "other", "command": ["bash", "-lc", "make check"], "exit_code": 2}
    (turn,) = read(before, [first, second, output, answer, end])
    assert [(call.command, call.outcome) for call in turn.calls] == [("make", "ok"), ("make check", "real")]


def test_a_codex_subagent_leaves_out_the_history_that_it_copied(read):
    copied, own = list(codex(SCRIPT, "parent")), list(codex(TASK, start=START + 500))[1:]
    meta = {"id": "sub", "thread_source": "subagent", "subagent_history_start_ordinal": len(copied) + 1}
    lines = [{"type": "session_meta", "payload": meta}, *copied, *own]
    (turn,) = read(line | {"ordinal": number} for number, line in enumerate(lines))
    assert (turn.human, [call.command for call in turn.calls]) == (False, ["make"])


def test_older_codex_gives_each_prompt_twice(read):
    def asked(text):
        yield codex_item("message", role="user", content=[{"text": text}])
        yield {"type": "event_msg", "payload": {"type": "user_message", "message": text}}

    result = json.dumps({"output": "no such target", "metadata": {"exit_code": 2}})
    turns = read(
        [
            codex_item(
                "message", role="user", content=[{"text": "<environment_context>x</environment_context>"}]
            )
        ],
        asked("Again"),
        [codex_item("function_call", name="shell", call_id="1", arguments='{"command": ["make", "all"]}')],
        [codex_item("function_call_output", call_id="1", output=result)],
        asked("Again"),
    )
    assert [(turn.prompt, turn.errors) for turn in turns] == [("Again", ["real"]), ("Again", [])]
    assert turns[0].id != turns[1].id


def gemini_user(text, time=START + 200, **more):
    return {"id": text, "timestamp": stamp(time), "type": "user", "content": [{"text": text}], **more}


def test_geminis_compaction_repeats_no_turn(read):
    copies = [gemini_user("<state_snapshot>So far</state_snapshot>"), gemini_user("Do it")]
    turns = read(gemini(TASK), copies, [{"$patch": {"removeIds": ["old"]}}, gemini_user("Next")])
    assert prompts(turns) == ["Do it", "Next"]
    assert kinds(turns[0])[-1] == "compaction"


def test_geminis_hooks_are_not_a_human(read):
    retry = gemini_user("Run the tests first", displayContent=[{"text": "Do it"}])
    added = gemini_user("<hook_context>Always be brief</hook_context>\n\nNext")
    assert prompts(read(gemini(TASK), [retry, added])) == ["Do it", "Next"]


def test_a_gemini_call_left_scheduled_was_interrupted(read):
    assert kinds(read(list(gemini(TASK))[:4], [gemini_user("Stop")])[0]) == ["unfinished", "interrupt"]


def test_openclaws_scheduled_and_relayed_prompts_are_not_a_humans(read):
    envelope = 'Conversation info (untrusted metadata):\n```json\n{"id": 1}\n```\n\nBook a table'
    lines = list(pi([Exchange("From a peer"), Exchange("[cron:1 daily] Always report"), Exchange(envelope)]))
    lines[1]["message"]["provenance"] = {"kind": "inter_session"}
    assert prompts(read(lines)) == ["Book a table"]


def test_pis_skill_text_is_not_the_users_words(read):
    (turn,) = read(pi([Exchange('<skill name="notes" location="/s">\nNever guess.\n</skill>\n\nfor v2')]))
    assert (turn.prompt, turn.skills) == ("/skill:notes for v2", ["notes"])
