import os
import pty
import subprocess

from tests.support.library import skill_text

LONG_RULE = "When " + "the day is long and " * 3 + "the list is too, always stop."


def test_a_terminal_is_shown_that_work_is_under_way_and_a_pipe_is_not(forge, upstream):
    screen, terminal = pty.openpty()
    subprocess.run(
        ["skillforge", "add", str(upstream)], stdout=subprocess.DEVNULL, stderr=terminal, check=True
    )
    os.close(terminal)
    shown = os.read(screen, 1000).decode()
    os.close(screen)

    assert shown == "Adding…\x1b[K\r\x1b[K"
    assert forge("update").err == ""


def test_text_is_wrapped_to_the_width_but_left_whole_for_a_pipe(stocked, monkeypatch):
    stocked.teach("notes", LONG_RULE)
    assert stocked("log", "-n", "1").out.count("\n") == 1

    monkeypatch.setenv("COLUMNS", "80")
    lines = stocked("log", "-n", "1").out.splitlines()
    assert len(lines) > 1 and max(map(len, lines)) <= 80


def test_many_scripts_do_not_bury_a_rarer_warning(forge, upstream):
    files = {f"skills/notes/scripts/{number}.py": "pass\n" for number in range(9)}
    upstream.commit(files | {"skills/notes/SKILL.md": skill_text("notes", "Hidden\u200btext.\n")})

    said = forge("add", upstream).words

    assert "adds 9 scripts: scripts/0.py" in said and "invisible Unicode" in said


def test_stats_fit_80_columns_and_name_every_skill(stocked, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    name = "finishing-a-development-branch"
    stocked("new", name, "--description", "Use when done.")
    stocked("read", name)

    ran = stocked("stats")

    assert max(map(len, ran.out.splitlines())) <= 80
    assert name in ran.out and "too little data" in ran.out and "seen: notes, review." in ran.words


def test_advice_about_another_agent_works_as_it_is_printed(stocked, upstream):
    stocked("agent", "new", "writer")
    stocked("--agent", "writer", "teach", "notes", LONG_RULE)
    undo = stocked("--agent", "writer", "why", "notes", "always stop").out.partition("undo: ")[2]
    stocked(*undo.split()[1:])
    assert LONG_RULE not in stocked("--agent", "writer", "read", "notes").out

    stocked("--agent", "writer", "edit", "notes", "--replace", "30 seconds", "60 seconds")
    upstream.edit("notes", "30 seconds", "90 seconds")
    advice = "skillforge --agent writer resolve notes"
    assert advice in stocked("update", status=3).out
    assert advice in stocked("--agent", "writer", "status", status=3).out
    assert "`skillforge --agent writer list`" in stocked("--agent", "writer", "show", "zzzzzz", status=1).err


def test_a_merge_to_review_and_a_hidden_skill_are_named_with_their_agent(stocked, upstream, tmp_path):
    stocked("agent", "new", "writer")
    stocked("--agent", "writer", "edit", "notes", "--replace", "30 seconds.", "30 seconds.\n- Sign the form.")
    upstream.edit("notes", "30 seconds.", "30 seconds.\n- Close the door.")
    assert "`skillforge --agent writer diff notes`" in stocked("update").words

    (tmp_path / "shop").mkdir()
    stocked("--agent", "writer", "edit", "notes", "--project", tmp_path / "shop")
    assert "`skillforge --agent writer list --all`" in stocked("--agent", "writer", "list").words
