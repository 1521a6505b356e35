import pytest

from skillforge.transcripts.failures import classify, judge
from skillforge.transcripts.turn import Call


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("curl: (22) The requested URL returned error: 503", "transient"),
        ("\x1b[31mConnectionResetError\x1b[0m: [Errno 104]", "transient"),
        ("read: Connection reset by peer\nfatal: Could not read from remote repository.", "transient"),
        ("FAILED t.py::test_live - HTTPError: 503 Server Error\n1 failed, 4 passed", "transient"),
        ("429 Rate limit reached for requests", "transient"),
        ("429 You exceeded your current quota", "setup"),
        ("bash: pandoc: command not found", "setup"),
        ("/usr/bin/env: 'node': No such file or directory", "setup"),
        ("Error: DEPLOY_TOKEN is not set", "setup"),
        ('  File "app.py", line 503, in main\nKeyError: 3', "real"),
        ("FAILED tests/test_net.py::test_timeout\n1 failed", "real"),
        ("AssertionError: expected 200, got 503", "real"),
        ("503 Service Unavailable\nValueError: no rows", "real"),
        ("fatal: no branch named 'fix-rate-limit'", "real"),
        ("", "real"),
    ],
)
def test_the_error_that_ended_the_command_decides(output, expected):
    assert classify(output) == expected


@pytest.mark.parametrize(
    ("command", "output", "code", "expected"),
    [
        ("rm x", "The user doesn't want to proceed with this tool use.", None, "denied"),
        ("rm x", "rm: cannot remove 'x': Permission denied", 1, "real"),
        ("sleep 9", "", 130, "unfinished"),
        ("make", "<tool_use_error>Sibling tool call errored</tool_use_error>", None, "unfinished"),
        ("sleep 9", "waiting\n\nCommand aborted", None, "unfinished"),
        ("./crash", "Aborted", 134, "real"),
        ("cat log | grep TODO", "", 1, "ok"),
        ("grep TODO gone", "grep: gone: No such file or directory", 2, "real"),
        ("pandoc", "pandoc: Befehl nicht gefunden", 127, "setup"),
    ],
)
def test_not_every_failure_is_an_error(command, output, code, expected):
    assert judge(Call("shell", {"command": command}, output, exit_code=code)) == expected
