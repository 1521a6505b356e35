"""The README's first commands, typed at a terminal in a fresh home. `make test-install` does the install."""

import os
import pty
import re
import shlex
import shutil
import time

from tests.support.library import skill_text, write_files
from tests.support.manual import README, code_blocks
from tests.support.model import ScriptedModel, picking
from tests.support.reflection import CORRECTION, QUOTE, RULE, transcript, update


def test_they_lead_to_a_lesson_that_is_learned_tested_and_undone(forge, tmp_path):
    install, init, *rest = (
        shlex.split(line, comments=True) for line in code_blocks(README, "sh")[0].splitlines()
    )
    assert install[:2] == ["pipx", "install"] and len(rest) == 3
    host = write_files(tmp_path / "user/.claude", {"skills/notes/SKILL.md": skill_text("notes")})
    transcript(host / "projects/app/one.jsonl", CORRECTION, start=time.time() - 86400)
    skill = host / "skills/notes/SKILL.md"
    # `init` must find only this test's server, and no host's program.
    (tmp_path / "bin").mkdir()
    for program in ("git", "skillforge"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    keyboard, terminal = pty.openpty()
    plan = update(test={"prompt": "Write the notes for version 2.", "expect": [RULE]})

    with ScriptedModel(always=lambda request: plan if QUOTE in request.user else {"ok": True}) as server:
        server.listens = picking(QUOTE)
        servers = {"SKILLFORGE_OLLAMA_URL": server.address, "SKILLFORGE_LLAMA_CPP_URL": server.address}

        def run(words, **placeholders):
            assert words[0] == "skillforge"
            arguments = (placeholders.get(word, word) for word in words[1:])
            env = servers | {"PATH": str(tmp_path / "bin")}
            done = forge.process(*arguments, env=env, stdin=terminal, text=True, timeout=120)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        os.write(keyboard, b"1\n\n\n\n")
        screen = run(init)
        assert RULE in screen and QUOTE in screen and "trial: helps" in screen
        assert RULE not in skill.read_text()
        approve, test, revert = rest
        run(approve, ID=re.search(r"proposals approve (\w+)", screen)[1])
        assert RULE in skill.read_text()
        assert "1 passed, 0 failed. Better than the baseline on 1" in run(test)
        run(revert, WORDS="breaking changes")
        assert skill.read_text() == skill_text("notes")
    os.close(keyboard)
    os.close(terminal)
