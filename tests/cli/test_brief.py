"""Reports on a large library fit a screen, lead with what matters, and give the rest when asked."""

from tests.support.library import Upstream, skill_text, write_files

SCREEN = 24


def test_reports_on_many_skills_fit_a_screen(forge, tmp_path, monkeypatch):
    names = [f"skill-{number:02}" for number in range(40)]
    large, wordy = Upstream(tmp_path / "large"), "Use it. " * 200
    files = {
        f"skills/{name}/SKILL.md": skill_text(name, "See [it](references/gone.md).\n", wordy)
        for name in names
    }
    large.commit(files | {"skills/skill-39/SKILL.md": skill_text("skill-39", "Hidden\u200btext.\n")})
    monkeypatch.setenv("COLUMNS", "100")

    added = forge("add", large).out
    assert len(added.splitlines()) < SCREEN and "invisible Unicode" in added and "refer to files" in added
    forge("teach", "skill-30", "Be brief.")
    write_files(forge.worktree, {f"skills/{name}/more.md": "More.\n" for name in names[:29]})
    for command, lead, last in (
        ("status", "agent", "skill-28"),
        ("check", "39 warnings", "skill-38"),
        ("doctor", "39 problems", "skill-38"),
        ("stats", "1 lesson", "skill-39"),
    ):
        brief, whole = (forge(command, *more, status=None).out for more in ((), ("--verbose",)))
        assert len(brief.splitlines()) < SCREEN and brief.startswith(lead) and "--verbose" in brief
        assert last in whole and last not in brief
        assert not whole.endswith("the rest.\n")

    assert len(forge("list").out.splitlines()) > len(names) and len(forge("log").out.splitlines()) > SCREEN
    for module in ("skills", "history"):
        monkeypatch.setattr(f"skillforge.cli.{module}.screen_rows", lambda: SCREEN - 4)
    listed, logged = forge("list").out, forge("log").out
    assert listed.startswith("40 skills: 30 fork") and "older changes" in logged
    assert max(len(listed.splitlines()), len(logged.splitlines())) < SCREEN
