import ast
import re
from pathlib import Path

import pytest

import skillforge
from skillforge import hosts
from skillforge.hosts.registry import HOSTS, locate

SOURCE = Path(skillforge.__file__).parent
# The files that may name a host, each with the reason.
EXCEPTIONS = {
    "skill/runnable.py": "the files that a host would run are part of the skill format",
    "skill/relocate.py": "so is the variable by which a plugin's skill refers to itself",
    "transcripts/failures.py": "it quotes a refusal that may be copied into a log of any format",
    "skill/references.py": "likewise",
    "skill/layout.py": "likewise",
    "library/upstream/plugins.py": "so are the manifests of a plugin",
    "core/scanner/values.py": "a cursor there is a place in a list of results",
    "core/settings.py": "help text, and the default of workspace.files",
    "cli/init.py": "help text",
    "cli/test.py": "help text",
    "model/client.py": "help text",
}


def named_hosts(source):
    """The hosts that the code names, in identifiers or strings. Comments and docstrings may give examples."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = [
        value
        for node in nodes
        if node not in docstrings
        for _, value in ast.iter_fields(node)
        if isinstance(value, str)
    ]
    # A hyphen keeps perl's `-pi` from counting.
    return set(HOSTS) & set(re.findall(r"-?[a-z]+", " ".join(texts).lower()))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('if host == "codex": pass', {"codex"}),
        ("from skillforge.hosts.pi import HOST", {"pi"}),
        ('path = f"{home}/.gemini/{CLAUDE_DIR}"', {"gemini", "claude"}),
        ('"""As Codex does."""\npipe = api  # and pi', set()),
    ],
)
def test_a_name_is_found_in_code_and_not_in_prose(source, expected):
    assert named_hosts(source) == expected


def test_only_its_own_package_names_a_host():
    naming = {
        path.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        if named_hosts(path.read_text("utf-8"))
    }
    own = ("hosts/__init__.py", "hosts/skills_only.py", *(f"hosts/{name}" for name in HOSTS))
    assert {path for path in naming if not path.startswith(own)} <= set(EXCEPTIONS)


def test_variables_move_a_hosts_folders(monkeypatch, tmp_path):
    codex = HOSTS["codex"]
    assert locate(codex, codex.skills) == [Path.home() / ".agents/skills", Path.home() / ".codex/skills"]
    monkeypatch.setenv("CODEX_HOME", f"{tmp_path}/a[1]*/")
    assert locate(codex, codex.transcripts)[0] == tmp_path / "a[1]*/sessions"
    monkeypatch.setenv("QWEN_HOME", str(tmp_path))
    assert locate(HOSTS["qwen"], HOSTS["qwen"].transcripts) == [tmp_path / "projects"]
    assert locate(codex, codex.project_skills, str(tmp_path))[0] == tmp_path / ".agents/skills"


def test_a_host_that_only_loads_skills_needs_four_facts(home, monkeypatch):
    class Minimal(hosts.Host):
        name = "minimal"
        title = "Minimal"
        skills = ("~/.minimal/skills",)
        project_skills = (".minimal/skills",)

    monkeypatch.setitem(HOSTS, "minimal", Minimal())
    library = skillforge.Library(home.root)
    library.new("notes", "Use when writing notes.", "Keep them short.\n")
    library.connect("minimal")
    assert "Keep them short." in (Path.home() / ".minimal/skills/notes/SKILL.md").read_text()
    findings = library.doctor(call_model=False)
    assert [one.level for one in findings if one.topic == "minimal"] == ["ok"]
    library.disconnect("minimal")
    assert not (Path.home() / ".minimal").exists()
