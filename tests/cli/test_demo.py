import re
from pathlib import Path

from tests.support.library import Forge


def test_the_demo_learns_updates_reverts_and_tidies_in_a_library_of_its_own(forge, tmp_path):
    ran = forge.process("demo", env={"TMPDIR": str(tmp_path)}, text=True)

    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "The model is SCRIPTED" in ran.stdout
    assert "Trial: helps" in ran.stdout and '+prompt = "Write release notes for 3.0' in ran.stdout
    assert "1 passed" in ran.stdout
    assert not forge.home.exists()
    toured = Forge(Path(re.search(r"^export SKILLFORGE_HOME=(.+)$", ran.stdout, re.MULTILINE)[1]))
    notes, review = toured.text("release-notes"), toured.text("code-review")
    assert "always list them first" in notes and "Fixed and Security" in notes
    assert "without waiting" not in review and "new settings are documented" in review
    assert (toured.home.parent / "workspace/AGENTS.md").read_text().count("Run `make test`") == 1
    toured.assert_sound()
