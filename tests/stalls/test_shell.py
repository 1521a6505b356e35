import pytest

from skillforge.stalls.shell import Command


@pytest.mark.parametrize(
    ("line", "program", "writes", "file_read"),
    [
        ("cd /x && KEY=1 timeout 60 /usr/bin/pytest -q 2>&1 | tail -5", "pytest", False, ""),
        ("nl -ba src/a.py | sed -n '10,20p'", "nl", False, "src/a.py"),
        ("head -n 40 a.py 2>/dev/null", "head", False, "a.py"),
        ("sed -i 's/a/b/' a.py && echo done", "echo", True, ""),
        ("grep 'a > b; rm c' a.py", "grep", False, ""),
        ("python - <<EOF\nif a > b: pass\nEOF", "python", False, ""),
        ("python - <<EOF\nopen('a', 'w').write('x')\nEOF", "python", True, ""),
        ("cat >a.py <<'END'\nx\nEND\npython a.py", "python", True, ""),
        ("make >&2", "make", False, ""),
        ("echo 'never closed", "echo", False, ""),
    ],
)
def test_what_a_command_does(line, program, writes, file_read):
    command = Command(line)
    assert (command.program, command.writes, command.file_read) == (program, writes, file_read)
