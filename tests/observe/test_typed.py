"""What a person types during a turn is heard in every host, and what only imitates it is not."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from skillforge.observe import clipping
from skillforge.observe.logs import read_turns, turns_from_messages
from skillforge.transcripts.calls import questions
from skillforge.transcripts.turn import Call, Note, Turn
from tests.support import transcripts
from tests.support.transcripts import START, Exchange, stamp, write_lines

REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
RULE = "stage files by name"
OPTIONS = [{"label": "No, that's wrong", "description": "Leave it"}, {"label": "Yes"}]
ASKED = {
    "questions": [
        {"id": "a", "question": 'Is "main" right?', "options": OPTIONS},
        {"id": "b", "question": "Why?"},
    ]
}


def line(kind, content, **more):
    message = {"content": content, "stop_reason": "end_turn"}
    return {"type": kind, "message": message, "sessionId": "s1", "timestamp": stamp(START), **more}


def prompt(text="Commit it", **more):
    return line("user", text, uuid=text, **more)


def use(name="Bash", key="1", arguments=None, **more):
    return line(
        "assistant", [{"type": "tool_use", "id": key, "name": name, "input": arguments or {}}], **more
    )


def result(text, key="1", failed=True, beside=(), **more):
    block = {"type": "tool_result", "tool_use_id": key, "content": text, "is_error": failed}
    return line("user", [block, *({"type": "text", "text": text} for text in beside)], **more)


def queue(operation, content=None, **more):
    return {"type": "queue-operation", "operation": operation, "content": content, **more}


def served(key):
    return {"type": "progress", "data": {"type": "mcp_progress"}, "toolUseID": key, "version": "2.1.20"}


DONE = line("assistant", "Done.")
ATTACHED = {"type": "attachment", "uuid": "q", "attachment": {"type": "queued_command", "prompt": RULE}}
NOTED = {
    "answers": {"Q": "Yes", "R": "(notes only)"},
    "annotations": {"Q": {"notes": "once"}, "R": {"notes": RULE}},
}
SIDE = {"isSidechain": True}
HEARD = {
    "refusal": ([use(), result(REFUSED + RULE)], [RULE]),
    "refusal with advice": (
        [use(), result(f"{REFUSED}{RULE}\n\nNote: The user's next message may contain a correction.")],
        [RULE],
    ),
    "refusal with a reminder": (
        [use(), result(f"{REFUSED}{RULE}\n\n<system-reminder>x</system-reminder>")],
        [RULE],
    ),
    "marked refusal of a server": (
        [use("mcp__a__b"), result(REFUSED + RULE, toolDenialKind="user-rejected")],
        [RULE],
    ),
    "server never reached": (
        [served("0"), use("mcp__a__b"), result(REFUSED + RULE, version="2.1.20")],
        [RULE],
    ),
    "approval": ([use(), result("ok", failed=False, beside=[RULE])], [RULE]),
    "answers with notes": (
        [use("AskUserQuestion"), result("Answered", failed=False, toolUseResult=NOTED)],
        ["Yes\nonce", RULE],
    ),
    "question left for a talk": (
        [
            use("AskUserQuestion"),
            result(f'{REFUSED}The user wants to clarify these questions.\n- "Q"\n  Answer: {RULE}\n- "R"'),
        ],
        [RULE],
    ),
    "queued": ([queue("enqueue", "<task-notification>x"), queue("enqueue", RULE), queue("remove")], [RULE]),
    "interleaved subagent": ([use(**SIDE), result(REFUSED + RULE, **SIDE)], [RULE]),
}
NOT_HEARD = {
    "file": [use("Read"), result(REFUSED + RULE, failed=False)],
    "failing command": [use(), result(f"Exit code 1\n{REFUSED}{RULE}")],
    "failing command in version 1": [use(), result(REFUSED + RULE, version="1.0.80")],
    "server": [use("mcp__a__b"), result(REFUSED + RULE)],
    "server reached": [use("mcp__a__b"), served("1"), result(REFUSED + RULE, version="2.1.20")],
    "server's answers": [use("mcp__a__b"), result("ok", failed=False, toolUseResult=NOTED)],
    "subagent's report": [use("Agent"), result(REFUSED + RULE, toolUseResult={"status": "failed"})],
    "hook": [use(), result(REFUSED + RULE, toolDenialKind="permission-rule")],
    "harness": [
        use(),
        result("ok", failed=False, beside=["<system-reminder>x</system-reminder>", "Tool loaded."]),
    ],
    "taken back": [queue("enqueue", RULE), queue("popAll", RULE), queue("remove")],
    "cancelled": [queue("enqueue", RULE), queue("remove", RULE, reason="cancelled")],
    "queued command": [queue("enqueue", "/model"), queue("remove")],
}


@pytest.fixture
def read(tmp_path):
    return lambda *records: read_turns(write_lines(tmp_path / "a.jsonl", records))


def said(turns):
    return [turn.said for turn in turns]


@pytest.mark.parametrize(("records", "typed"), HEARD.values(), ids=HEARD)
def test_claude_code_hears(read, records, typed):
    assert said(read(prompt(), *records, DONE)) == [["Commit it", *typed]]


@pytest.mark.parametrize("records", NOT_HEARD.values(), ids=NOT_HEARD)
def test_claude_code_does_not_hear(read, records):
    assert said(read(prompt(), *records, DONE)) == [["Commit it"]]


def test_a_comment_follows_its_own_call_and_leaves_its_output(read):
    (turn,) = read(prompt(), use(), use(key="2"), result("ok", "2", False), result(REFUSED + RULE))
    refused, comment, other = turn.events
    assert (refused.outcome, comment.text, other.outcome) == ("denied", RULE, "ok")
    assert RULE not in refused.output


@pytest.mark.parametrize(
    "delivery",
    [[queue("dequeue"), prompt(RULE)], [queue("remove"), ATTACHED], [ATTACHED, queue("remove")]],
)
def test_a_queued_message_with_a_line_of_its_own_is_heard_once(read, delivery):
    assert said(read(prompt(), queue("enqueue", RULE), *delivery, DONE)) == [["Commit it"], [RULE]]


def test_a_message_that_waits_past_a_turn_survives_a_read_in_between(tmp_path, observe, ledger):
    records = [
        prompt(),
        queue("enqueue", "Push"),
        queue("enqueue", RULE),
        DONE,
        queue("dequeue"),
        prompt("Push"),
    ]
    observe(write_lines(tmp_path / "a.jsonl", records))
    observe(write_lines(tmp_path / "a.jsonl", [*records, queue("remove"), DONE]))
    assert said(ledger.unreflected()) == [["Commit it"], ["Push", RULE]]


def test_an_approved_plan_is_the_agents_and_the_comment_on_it_the_persons(read):
    opening = "Implement the following plan:\n\nAlways squash.\n\nIf you need specific details from it."
    (turn,) = read(prompt(f"{opening}\n\nUser feedback on this plan: {RULE}"), DONE)
    assert (turn.said, turn.events[0].text) == (["", RULE], "Always squash.")


def test_a_comment_to_a_subagent_is_kept_without_its_prompt(tmp_path, observe, ledger):
    refusal = f"Permission for this tool use was denied. The user said:\n{RULE}"
    records = [prompt(**SIDE), use(**SIDE), result(refusal, **SIDE), DONE | SIDE]
    assert observe(write_lines(tmp_path / "agent.jsonl", records)).turns == []
    assert said(ledger.unreflected()) == [["", RULE]]


def test_a_correction_during_a_turn_is_about_that_turns_skills(tmp_path, observe, ledger):
    def turn(skill):
        return [prompt(f"Use {skill}"), use("Skill", skill, {"skill": skill}), result("ok", skill, False)]

    records = [*turn("notes"), *turn("deploy"), use(), result(REFUSED + "No, that's wrong"), DONE]
    report = observe(write_lines(tmp_path / "a.jsonl", records))
    assert [turn.correction for turn in report.turns] == [False, True]
    assert ledger.corrections_of("notes") == []
    assert [said for _, said in ledger.corrections_of("deploy")] == ["No, that's wrong"]


def test_a_chosen_option_is_no_correction_and_its_question_is_kept(tmp_path, observe, ledger):
    chosen = result("ok", failed=False, toolUseResult={"answers": {'Is "main" right?': "No, that's wrong"}})
    observe(write_lines(tmp_path / "a.jsonl", [prompt(), use("AskUserQuestion", "1", ASKED), chosen, DONE]))
    (turn,) = ledger.unreflected()
    assert (turn.said[1:], turn.correction, turn.calls[0].arguments) == (["No, that's wrong"], False, ASKED)
    assert list(questions(turn.calls[0])) == ['Is "main" right?', "Why?"]


def test_only_typed_words_make_a_quiet_turn_unread_again(tmp_path, observe, ledger):
    records = [prompt(), use(), result(REFUSED + "first"), DONE]
    ledger.mark_reflected(turn.id for turn in observe(write_lines(tmp_path / "a.jsonl", records)).turns)
    records += [use(key="2"), result("ok", "2", False), DONE]
    observe(write_lines(tmp_path / "a.jsonl", records))
    assert ledger.unreflected() == []
    observe(write_lines(tmp_path / "a.jsonl", [*records, use(key="3"), result(REFUSED + RULE, "3"), DONE]))
    assert said(ledger.unreflected()) == [["Commit it", "first", RULE]]


def test_typed_words_are_redacted_and_keep_their_end(tmp_path, observe, ledger):
    typed = f"use ghp_{'Zq7' * 12} {'log line ' * 2000}{RULE}"
    observe(write_lines(tmp_path / "a.jsonl", [prompt(), use(), result(REFUSED + typed), DONE]))
    (turn,) = ledger.unreflected()
    assert "Zq7" not in repr(turn)
    assert turn.said[1].endswith(RULE)
    assert 3000 < len(turn.said[1]) < 4100


def test_a_long_turn_keeps_what_was_typed_in_its_middle():
    steps, middle = [Call("read", {})] * 150, [Call("push", {}, outcome="denied"), Note("typed", RULE)]
    turn = clipping.unpack(clipping.pack(Turn("t", "c", "claude", "Go", events=[*steps, *middle, *steps])))
    gap = Note("text", "[50 steps left out]")
    assert turn.events[100:-100] == [gap, *middle, gap]


@pytest.mark.parametrize(
    ("settings", "kept"),
    [({}, 0), ({"model.command": "cat"}, 1), ({"model.command": "cat", "reflect.listen": "scored"}, 0)],
)
def test_a_quiet_turn_outlives_its_month_while_a_model_has_yet_to_hear_it(
    tmp_path, forge, observe, ledger, settings, kept
):
    for key, value in settings.items():
        forge("config", "set", key, value)
    observe(path := write_lines(tmp_path / "a.jsonl", [prompt(), DONE]), now=time.time() - 40 * 86400)
    forge("observe", path)
    assert len(ledger.unreflected()) == kept


@pytest.mark.parametrize(
    ("name", "reply", "typed"),
    [
        ("bash", {"content": REFUSED + RULE, "is_error": True}, [RULE]),
        (
            "bash",
            {"content": f"The user doesn't want to proceed. The user said: {RULE}", "is_error": True},
            [RULE],
        ),
        ("bash", {"content": REFUSED + RULE}, []),
        ("bash", {"content": REFUSED + RULE, "is_error": True, "exit_code": 1}, []),
        ("mcp__a__b", {"content": REFUSED + RULE, "is_error": True}, []),
        ("ask_user", {"content": RULE}, [RULE]),
        ("ask_user", {"content": "timed out", "is_error": True}, []),
        (
            "AskUserQuestion",
            {"content": '"Is "main" right?"="Use "dev", ok", "Why?"="x". You can now continue with.'},
            ['Use "dev", ok', "x"],
        ),
    ],
)
def test_chat_messages(name, reply, typed):
    call = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": name, "arguments": ASKED}}]}
    turns = turns_from_messages([{"role": "user", "content": "Go"}, call, {"role": "tool", **reply}])
    assert said(turns) == [["Go", *typed]]


@pytest.mark.parametrize(("name", "typed"), [("request_user_input", [f"Yes\n{RULE}"]), ("exec_command", [])])
def test_codex_answers(read, name, typed):
    output = json.dumps({"answers": {"a": {"answers": ["Yes", f"user_note: {RULE}"]}, "b": {"answers": []}}})
    items = [
        {"type": "function_call", "name": name, "call_id": "1", "arguments": json.dumps(ASKED)},
        {"type": "function_call_output", "call_id": "1", "output": output},
    ]
    turns = read(
        *transcripts.codex([Exchange("Go")]), *({"type": "response_item", "payload": one} for one in items)
    )
    assert said(turns) == [["Go", *typed]]


def test_codex_prompts_hold_none_of_the_agents_words(read):
    reply = json.dumps([{"question": "Always squash?", "answer": RULE}])
    tag = "send_user_message_question_reply"
    prompts = ["A previous agent produced the plan below.\n\nAlways squash.", f"<{tag}>\n{reply}\n</{tag}>"]
    assert said(read(*transcripts.codex(map(Exchange, prompts)))) == [[""], ["", RULE]]


PLAN_REFUSED = f"Plan rejected. User feedback: {RULE}\n\nThe plan is stored at: /plan.md\nRevise it."


@pytest.mark.parametrize(
    ("name", "output", "typed", "outcome"),
    [
        ("exit_plan_mode", PLAN_REFUSED, [RULE], "denied"),
        ("read_file", PLAN_REFUSED, [], "ok"),
        ("ask_user", json.dumps({"answers": {"0": RULE}}), [RULE], "ok"),
        ("ask_user", "User dismissed ask_user dialog without answering.", [], "ok"),
    ],
)
def test_gemini_plans_and_answers(read, name, output, typed, outcome):
    response = [{"functionResponse": {"response": {"output": output}}}]
    message = {
        "id": "m",
        "type": "gemini",
        "toolCalls": [{"id": "1", "name": name, "status": "success", "result": response}],
    }
    (turn,) = read(*transcripts.gemini([Exchange("Go")]), message, message)
    assert (turn.said[1:], turn.calls[0].outcome) == (typed, outcome)


@pytest.mark.parametrize(
    ("text", "own"),
    [
        (f"User steering update:\n<user_input>\n{RULE}\n</user_input>\nInternal instruction: go on.", RULE),
        ("User steering update:\n<user_input>\n[Background command completed] squash\n</user_input>", ""),
        ("A file's text", ""),
    ],
)
def test_gemini_text_beside_results_is_typed_only_if_it_steers(read, text, own):
    message = {"id": "m", "type": "user", "content": [{"text": text}, {"functionResponse": {}}]}
    assert said(read(*transcripts.gemini([Exchange("Go")]), message)) == [["Go"], [own]]


@pytest.mark.parametrize(
    ("name", "details", "typed"),
    [
        ("question", {"answer": RULE}, [RULE]),
        ("question", {"answer": None}, []),
        ("questionnaire", {"answers": [{"value": "y", "label": "Yes"}, {"label": RULE}]}, ["Yes", RULE]),
        ("quiz", {"answer": RULE}, []),
    ],
)
def test_pi_answers(read, name, details, typed):
    messages = [
        {"role": "assistant", "content": [{"type": "toolCall", "id": "1", "name": name}]},
        {"role": "toolResult", "toolCallId": "1", "details": details},
    ]
    turns = read(
        *transcripts.pi([Exchange("Go")]), *({"type": "message", "message": one} for one in messages)
    )
    assert said(turns) == [["Go", *typed]]


FEEDBACK = f"The user rejected permission to use this specific tool call with the following feedback: {RULE}"


@pytest.mark.parametrize(
    ("tool", "state", "typed"),
    [
        ("bash", {"status": "error", "error": FEEDBACK}, [RULE]),
        ("bash", {"status": "completed", "output": FEEDBACK, "metadata": {"exit": 1}}, []),
        ("server_tool", {"status": "error", "error": FEEDBACK}, []),
        (
            "question",
            {"status": "completed", "metadata": {"answers": [["A", "B"], [], [RULE]]}},
            ["A, B", RULE],
        ),
    ],
)
def test_opencode_comments_and_answers(tmp_path, tool, state, typed):
    path = transcripts.opencode(tmp_path / "opencode.db", [Exchange("Go")])
    with closing(sqlite3.connect(path)) as db, db:
        part = json.dumps({"type": "tool", "tool": tool, "state": state})
        db.execute("INSERT INTO part SELECT 'z', max(id), ? FROM message", (part,))
    assert said(read_turns(path)) == [["Go", *typed]]
