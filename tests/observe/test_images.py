"""Results that are pictures, in the shape in which each host stores them."""

import json
import sqlite3
from contextlib import closing

import pytest

from skillforge.core.settings import Settings
from skillforge.observe.guard import Guard
from skillforge.observe.logs import Log
from skillforge.observe.stalling import diagnose
from tests.support import transcripts
from tests.support.transcripts import Exchange, write_lines

PLOT = {"file_path": "plot.png"}


def claude(key, data):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    use = {"type": "tool_use", "id": key, "name": "Read", "input": PLOT}
    result = {"type": "tool_result", "tool_use_id": key, "content": [image]}
    return [
        {"type": "assistant", "message": {"content": [use]}},
        {"type": "user", "message": {"content": [result]}},
    ]


def codex(key, data, as_message=False):
    image = [{"type": "input_image", "image_url": f"data:image/png;base64,{data}"}]
    items = [
        {"type": "function_call", "call_id": key, "name": "view_image", "arguments": json.dumps(PLOT)},
        {"type": "function_call_output", "call_id": key, "output": "attached" if as_message else image},
        *[{"type": "message", "role": "user", "content": image}] * as_message,
    ]
    return [{"type": "response_item", "payload": item} for item in items]


def codex_classic(key, data):
    return codex(key, data, as_message=True)


def gemini(key, data):
    image = [{"inlineData": {"mimeType": "image/png", "data": data}}]
    response = {"id": key, "response": {"output": "Binary content provided."}}
    # Newer models take the image inside the response, and older ones beside it.
    inside = data.startswith("A")
    result = [{"functionResponse": response | {"parts": image * inside}}, *image * (not inside)]
    call = {"id": key, "name": "read_file", "args": PLOT, "status": "success", "result": result}
    return [{"id": key, "type": "gemini", "content": "", "toolCalls": [call]}]


def pi(key, data):
    call = {"type": "toolCall", "id": key, "name": "read", "arguments": PLOT}
    content = [{"type": "text", "text": "Read image file"}, {"type": "image", "data": data}]
    messages = [
        {"role": "assistant", "content": [call]},
        {"role": "toolResult", "toolCallId": key, "content": content},
    ]
    return [{"type": "message", "message": message} for message in messages]


def qwen(key, data):
    image = {"inlineData": {"mimeType": "image/png", "data": data}}
    parts = {
        "assistant": {"functionCall": {"id": key, "name": "read_file", "args": PLOT}},
        "tool_result": {"functionResponse": {"id": key, "response": {"output": ""}, "parts": [image]}},
    }
    return [{"type": kind, "message": {"parts": [part]}} for kind, part in parts.items()]


def copilot(key, data):
    result = {
        "content": "Viewed it.",
        "binaryResultsForLlm": [{"type": "image", "assetId": f"sha256:{data}"}],
    }
    return [
        {"type": "tool.execution_start", "data": {"toolCallId": key, "toolName": "view", "arguments": PLOT}},
        {"type": "tool.execution_complete", "data": {"toolCallId": key, "success": True, "result": result}},
    ]


def neutral(key, data):
    call = {"id": key, "function": {"name": "mcp__browser__screenshot", "arguments": "{}"}}
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": key, "content": [image]},
    ]


def opencode(key, data):
    file = {"id": key, "type": "file", "mime": "image/png", "url": f"data:image/png;base64,{data}"}
    state = {"status": "completed", "input": PLOT, "output": "Image read", "attachments": [file]}
    return [{"type": "tool", "tool": "read", "state": state}]


def write(path, host, pictures):
    records = [record for number, data in enumerate(pictures) for record in host(f"call-{number}", data)]
    writer, script = getattr(transcripts, host.__name__), [Exchange("Draw the plot")]
    if host is not opencode:
        return write_lines(path.with_suffix(".jsonl"), [*writer(script), *records])
    with closing(sqlite3.connect(path := writer(path.with_suffix(".db"), script))) as db, db:
        rows = [(f"tool-{number}", json.dumps(record)) for number, record in enumerate(records)]
        db.executemany("INSERT INTO part VALUES (?, (SELECT max(id) FROM message), ?)", rows)
    return path


@pytest.mark.parametrize("host", [claude, codex, codex_classic, gemini, pi, qwen, copilot, neutral, opencode])
def test_different_images_are_progress_and_equal_ones_a_loop(tmp_path, host):
    def judged(name, pictures):
        [found] = diagnose(Log(write(tmp_path / name, host, pictures)).turns(), Settings().stalls.limits())
        return found.steps, found.level

    assert judged("changing", [f"{letter}AA{number}" for letter in "AB" for number in range(8)]) == (
        16,
        "none",
    )
    assert judged("still", ["AAAA"] * 8) == (8, "abort")


def test_a_log_without_results_shows_no_loop(tmp_path):
    asked = {"role": "user", "message": {"content": [{"type": "text", "text": "Draw the plot"}]}}
    read = {
        "role": "assistant",
        "message": {"content": [{"type": "tool_use", "name": "Read", "input": PLOT}]},
    }
    log = Log(write_lines(tmp_path / "cursor.jsonl", [asked, *[read] * 8]))
    [found] = diagnose(log.turns(), Settings().stalls.limits())
    assert (found.steps, found.level) == (8, "none")


def test_the_live_guard_looks_at_an_image_that_its_host_leaves_out(home, tmp_path):
    def reply(content):
        (tmp_path / "plot.png").write_bytes(content)
        return Guard(str(home.root), "default", "s1", cwd=str(tmp_path)).after("view", PLOT, "Viewed it.")

    assert not any(reply(b"PNG %d" % number).message for number in range(8))
    assert "abort" in [reply(b"PNG") for _ in range(5)][-1].message
