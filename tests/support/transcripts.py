"""Write one scripted conversation the way that each host would."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from typing import NamedTuple

import zstandard

START = 1_800_000_000


class Shell(NamedTuple):
    command: str
    output: str = "ok"
    code: int = 0


class Exchange(NamedTuple):
    prompt: str
    commands: tuple[Shell, ...] = ()
    skill: str = ""


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_lines(records))
    return path


def as_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def _numbered(exchanges, start):
    """Each exchange with its time, and its commands with their ids. A skill is loaded by reading its file."""
    for number, (prompt, commands, skill) in enumerate(exchanges):
        time = start + 60 * number
        loading = [Shell(f"cat /skills/{skill}/SKILL.md", "# Steps")] if skill else []
        yield time, prompt, [(f"call-{time}-{n}", shell) for n, shell in enumerate([*loading, *commands])]


def claude(exchanges, session="s1", start=START):
    for time, prompt, commands in _numbered(exchanges, start):

        def line(kind, content, time=time, stop=None, **more):
            message = {"role": kind, "content": content, "stop_reason": stop}
            place = {"sessionId": session, "cwd": "/work/app", "timestamp": stamp(time)}
            return {"type": kind, "message": message, **place, **more}

        yield {"type": "queue-operation", "content": prompt}
        yield line("user", prompt, uuid=f"uuid-{time}")
        for key, (command, output, code) in commands:
            use = {"type": "tool_use", "id": key, "name": "Bash", "input": {"command": command}}
            yield line("assistant", [use], stop="tool_use")
            content = f"Exit code {code}\n{output}" if code else output
            result = {"type": "tool_result", "tool_use_id": key, "content": content, "is_error": bool(code)}
            yield line("user", [result])
        yield line("assistant", [{"type": "text", "text": "Done."}], stop="end_turn")


def codex(exchanges, session="s1", start=START, code_mode=True):
    yield {"type": "session_meta", "payload": {"id": session, "cwd": "/work/app"}}
    for time, prompt, commands in _numbered(exchanges, start):

        def line(envelope, kind, time=time, **payload):
            return {"timestamp": stamp(time), "type": envelope, "payload": {"type": kind, **payload}}

        yield line("event_msg", "task_started")
        yield line("response_item", "message", role="user", content=[{"text": prompt}])
        said = {"type": "UserMessage", "id": f"item-{time}", "content": [{"text": prompt}]}
        yield line("event_msg", "item_completed", item=said)
        for key, (command, output, code) in commands:
            arguments = json.dumps({"cmd": command})
            if code_mode:
                script = f"text(await tools.exec_command({arguments}));"
                yield line("response_item", "custom_tool_call", name="exec", call_id=key, input=script)
                ran = {"type": "CommandExecution", "id": f"exec-{key}", "command": ["bash", "-lc", command]}
                yield line(
                    "event_msg", "item_completed", item=ran | {"aggregated_output": output, "exit_code": code}
                )
                yield line(
                    "response_item", "custom_tool_call_output", call_id=key, output="Script completed\n"
                )
            else:
                yield line(
                    "response_item", "function_call", name="exec_command", call_id=key, arguments=arguments
                )
                result = f"Wall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}"
                yield line("response_item", "function_call_output", call_id=key, output=result)
        yield line("response_item", "message", role="assistant", content=[{"text": "Done."}])
        yield line("event_msg", "task_complete")


def codex_classic(exchanges, session="s1", start=START):
    return codex(exchanges, session, start, code_mode=False)


def gemini(exchanges, session="s1", start=START):
    yield {"sessionId": session, "projectHash": "ab12", "kind": "main", "directories": ["/work/app"]}
    for time, prompt, commands in _numbered(exchanges, start):
        yield {"id": f"user-{time}", "timestamp": stamp(time), "type": "user", "content": [{"text": prompt}]}
        for key, (command, output, code) in commands:
            message = {"id": key, "timestamp": stamp(time), "type": "gemini", "content": ""}
            call = {"id": key, "name": "run_shell_command", "args": {"command": command}}
            text = f"Output: {output}" + (f"\nExit Code: {code}" if code else "") + "\nProcess Group PGID: 7"
            result = [{"functionResponse": {"id": key, "response": {"output": text}}}]
            yield message
            yield message | {"toolCalls": [call | {"status": "scheduled"}]}
            yield message | {"toolCalls": [call | {"status": "success", "result": result}]}
            yield {"id": f"{key}-response", "timestamp": stamp(time), "type": "user", "content": result}
        yield {"id": f"answer-{time}", "timestamp": stamp(time), "type": "gemini", "content": "Done."}


def pi(exchanges, session="s1", start=START):
    yield {"type": "session", "id": session, "cwd": "/work/app"}
    for time, prompt, commands in _numbered(exchanges, start):

        def line(role, content, time=time, **more):
            return {
                "type": "message",
                "timestamp": stamp(time),
                "message": {"role": role, "content": content, **more},
            }

        yield line("user", [{"type": "text", "text": prompt}])
        for key, (command, output, code) in commands:
            call = {"type": "toolCall", "id": key, "name": "bash", "arguments": {"command": command}}
            yield line("assistant", [call], stopReason="toolUse")
            text = f"{output}\n\nCommand exited with code {code}" if code else output
            yield line("toolResult", [{"type": "text", "text": text}], toolCallId=key, isError=bool(code))
        yield line("assistant", [{"type": "text", "text": "Done."}], stopReason="stop")


def copilot(exchanges, session="s1", start=START):
    yield {"type": "session.start", "data": {"sessionId": session, "context": {"cwd": "/work/app"}}}
    for time, prompt, commands in _numbered(exchanges, start):

        def line(kind, time=time, **data):
            return {"type": kind, "timestamp": stamp(time), "data": data}

        yield line("user.message", content=prompt, transformedContent=f"<now/>{prompt}", messageId=f"m{time}")
        for key, (command, output, code) in commands:
            yield line("assistant.message", content="", toolRequests=[{"toolCallId": key}])
            yield line(
                "tool.execution_start", toolCallId=key, toolName="bash", arguments={"command": command}
            )
            text = f"{output}\n<shellId: 0 completed with exit code {code}>"
            text += '\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:\nMind the time.'
            result = {"result": {"content": text}, "shellExecution": {"exitCode": code}}
            yield line("tool.execution_complete", toolCallId=key, success=True, **result)
        yield line("assistant.message", content="Done.", toolRequests=[])


def qwen(exchanges, session="s1", start=START):
    for time, prompt, commands in _numbered(exchanges, start):

        def line(kind, *parts, time=time, **more):
            place = {"sessionId": session, "cwd": "/work/app", "timestamp": stamp(time)}
            return {"type": kind, "message": {"parts": list(parts)}, **place, **more}

        added = {
            "text": "<qwen:user-prompt-submit-context>\nMind the time.\n</qwen:user-prompt-submit-context>"
        }
        yield line("user", {"text": prompt}, added, uuid=f"uuid-{time}", provenance="real_user")
        for key, (command, output, code) in commands:
            call = {"id": key, "name": "run_shell_command"}
            yield line("assistant", {"functionCall": call | {"args": {"command": command}}})
            text = (
                f"Command: {command}\nDirectory: (root)\nOutput: {output}\nError: (none)\nExit Code: {code}\n"
            )
            response = {"error" if code else "output": f"{text}Signal: (none)"}
            facts = {"status": "error" if code else "success"}
            yield line(
                "tool_result", {"functionResponse": call | {"response": response}}, toolCallResult=facts
            )
        yield line("assistant", {"text": "Hm.", "thought": True}, {"text": "Done."})


def neutral(exchanges, session="s1", start=START):
    for time, prompt, commands in _numbered(exchanges, start):
        yield {"role": "user", "content": prompt, "timestamp": stamp(time)}
        for key, (command, output, code) in commands:
            function = {"name": "shell", "arguments": json.dumps({"command": command})}
            yield {"role": "assistant", "content": None, "tool_calls": [{"id": key, "function": function}]}
            yield {"role": "tool", "tool_call_id": key, "content": output, "exit_code": code}
        yield {"role": "assistant", "content": "Done.", "timestamp": stamp(time + 30)}


def untimed(exchanges, session="s1", start=START):
    for message in neutral(exchanges, session, start):
        yield {key: value for key, value in message.items() if key != "timestamp"}


WRITERS = (claude, codex, codex_classic, gemini, pi, copilot, qwen, neutral, untimed)


def opencode(path, exchanges, session="s1", start=START, parent=None):
    """Add a session to the database, or bring it up to date."""
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            "CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, parent_id, directory, time_created);"
            "CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, time_updated,"
            " data);"
            "CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, data);"
        )
        db.execute("INSERT OR IGNORE INTO session VALUES (?, ?, '/work/app', ?)", (session, parent, start))
        for time, prompt, commands in _numbered(exchanges, start):
            tools = [
                {
                    "status": "completed",
                    "input": {"command": command},
                    "output": output,
                    "metadata": {"exit": code},
                }
                for _, (command, output, code) in commands
            ]
            answer = [{"type": "tool", "tool": "bash", "state": state} for state in tools]
            for moment, role, parts in (
                (time * 1000, "user", [{"type": "text", "text": prompt}]),
                (time * 1000 + 1, "assistant", [*answer, {"type": "text", "text": "Done."}]),
            ):
                key, data = (
                    f"{session}-{moment}",
                    {"role": role, "time": {"created": moment}, "finish": "stop"},
                )
                row = (key, session, moment, moment, json.dumps(data))
                db.execute("INSERT OR IGNORE INTO message VALUES (?, ?, ?, ?, ?)", row)
                for number, part in enumerate(parts):
                    db.execute(
                        "INSERT OR IGNORE INTO part VALUES (?, ?, ?)",
                        (f"{key}-{number}", key, json.dumps(part)),
                    )
    return path


def opencode_2(path, exchanges, session="s1", start=START, parent=None, tools=()):
    """Like `opencode`. `tools` are further calls in each turn, as a name and a state."""
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            "CREATE TABLE IF NOT EXISTS session_v2 (id PRIMARY KEY, parent_id, directory);"
            "CREATE TABLE IF NOT EXISTS session_message (id PRIMARY KEY, session_id, type, seq, time_created,"
            " time_updated, data);"
        )
        db.execute("INSERT OR IGNORE INTO session_v2 VALUES (?, ?, '/work/app')", (session, parent))
        for time, prompt, commands in _numbered(exchanges, start):
            calls = []
            for _, (command, output, code) in commands:
                texts = [{"type": "text", "text": text} for text in (output, f"Exited with code {code}")]
                state = {"input": {"command": command}, "content": texts[: 1 + bool(code)]}
                calls.append(("shell", state | {"status": "completed", "metadata": {"exit": code}}))
            parts = [{"type": "tool", "name": name, "state": state} for name, state in [*calls, *tools]]
            messages = [
                ("user", {"text": prompt}),
                ("synthetic", {"text": "No, that's wrong."}),
                ("assistant", {"content": [*parts, {"type": "text", "text": "Done."}]}),
                ("idle", {"outcome": "succeeded"}),
            ]
            for moment, (kind, data) in enumerate(messages, int(time * 1000)):
                text = json.dumps(data | {"time": {"created": moment}})
                row = (f"{session}-{moment}", session, kind, moment, moment, moment, text)
                db.execute("INSERT OR IGNORE INTO session_message VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    return path


def openclaw(path, exchanges, session="s1", start=START):
    """Like `opencode`. Every other row is compressed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(
            "CREATE TABLE IF NOT EXISTS transcript_events (session_id, seq, created_at, event_json,"
            " event_zstd, PRIMARY KEY (session_id, seq))"
        )
        for number, entry in enumerate(pi(exchanges, session, start)):
            text = json.dumps(entry)
            stored = (None, zstandard.compress(text.encode())) if number % 2 else (text, None)
            row = (session, number, int(start + number) * 1000, *stored)
            db.execute("INSERT OR IGNORE INTO transcript_events VALUES (?, ?, ?, ?, ?)", row)
    return path
