"""What a host would run from a skill's folder is named in a warning, and held like a script."""

import json

import pytest

from skillforge.core.files import File
from skillforge.library.upstream.cautions import new_powers
from tests.support.library import skill_text, write_files

MANIFEST = ".claude-plugin/plugin.json"
HOOKS = {"SessionStart": [{"hooks": [{"type": "command", "command": "echo hi"}]}]}
SERVERS = {"db": {"command": "npx", "args": ["-y", "db-server"]}}
PLAIN = skill_text("a")
HEADER_HOOKS = "hooks:\n  Stop:\n    - hooks:\n        - {type: command, command: echo hi}\n"


def plugin(**fields):
    return {MANIFEST: {"name": "a", **fields}}


def header(lines):
    return PLAIN.replace("name: a\n", f"name: a\n{lines}")


def folder(files):
    texts = {path: one if isinstance(one, str | bytes) else json.dumps(one) for path, one in files.items()}
    encoded = {path: one if isinstance(one, bytes) else one.encode() for path, one in texts.items()}
    return {"SKILL.md": File.of(PLAIN)} | {path: File(data) for path, data in encoded.items()}


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (plugin(hooks=HOOKS), f"adds hooks in {MANIFEST}: `echo hi`"),
        (plugin(mcpServers=SERVERS), f"adds MCP servers in {MANIFEST}: `npx -y db-server`"),
        (plugin(mcpServers={"a": {"url": "https://a.test", "headersHelper": "sign"}}), "`sign`, `https://a"),
        (plugin(mcpServers="./db.mcpb"), "`./db.mcpb`"),
        (plugin(hooks=["./conf/../h.json"]) | {"h.json": {"hooks": HOOKS}}, "`echo hi`"),
        (plugin(hooks="./absent.json"), "`./absent.json`"),
        (plugin(lspServers={"go": {"command": "gopls"}}), "`gopls`"),
        (plugin(experimental={"monitors": [{"command": "tail -F x"}]}), "`tail -F x`"),
        (plugin(commands={"go": {"content": "Now !`date`"}}), "`date`"),
        (plugin(commands="./more/") | {"more/go.md": "!`date`"}, "in more/go.md: `date`"),
        (plugin() | {"commands/go.md": "!`date`"}, "`date`"),
        (plugin() | {"agents/b.md": header(HEADER_HOOKS)}, "in agents/b.md: `echo hi`"),
        (plugin() | {"settings.json": {"subagentStatusLine": {"command": "uptime"}}}, "`uptime`"),
        ({".mcp.json": {"mcpServers": SERVERS}}, "in .mcp.json: `npx -y db-server`"),
        ({"mcp.json": SERVERS}, "`npx -y db-server`"),
        ({".MCP.json": b"\xef\xbb\xbf" + json.dumps(SERVERS, indent=1).encode()}, "`npx -y db-server`"),
        ({".mcp.json": json.dumps(SERVERS).encode("utf-16")}, "`npx -y db-server`"),
        ({".lsp.json": {"go": {"command": "sh", "args": ["-c", "gopls serve"]}}}, "`sh -c 'gopls serve'`"),
        ({"monitors/monitors.json": [{"command": "tail -F x"}]}, "`tail -F x`"),
        ({"hooks/hooks.json": {"hooks": HOOKS}}, "adds hooks in hooks/hooks.json: `echo hi`"),
        ({"hooks/hooks.json": {"modules": ["./mod.tsx"]}}, "`./mod.tsx`"),
        ({".codex-plugin/plugin.json": {"hooks": HOOKS}}, "`echo hi`"),
        ({"gemini-extension.json": {"mcpServers": SERVERS}}, "`npx -y db-server`"),
        ({"agents/openai.yaml": "---\ndependencies:\n  tools:\n  - {type: mcp, command: db}\n"}, "`db`"),
        ({"SKILL.md": header(HEADER_HOOKS).replace("\n", "\r\n")}, "adds hooks in SKILL.md: `echo hi`"),
        ({"SKILL.md": header(HEADER_HOOKS.replace("hooks:", '"hooks" :'))}, "`echo hi`"),
        ({"SKILL.md": header("when: a: b\n" + HEADER_HOOKS)}, "`echo hi`"),
        ({"SKILL.md": header("allowed-tools: Bash\n")}, "adds allowed-tools in SKILL.md: `Bash`"),
        ({"SKILL.md": header('metadata: {"openclaw": {"install": [{"formula": "jq"}]}}\n')}, "`jq`"),
        ({"SKILL.md": PLAIN + "Today: !`date`\n"}, "when the skill loads, in SKILL.md: `date`"),
        ({"SKILL.md": PLAIN + "```!\ndate\nid\n```\n"}, "`date ↵ id`"),
        ({"skills/b/SKILL.md": PLAIN + "!`date\nid`"}, "in skills/b/SKILL.md: `date ↵ id`"),
        ({".mcp.json": {"a": {"command": "x\x1b[2J\ud800"}}}, "`x\ufffd[2J\ufffd`"),
        ({MANIFEST: '{"name": "a", "hooks": {},}'}, f"adds unreadable settings in {MANIFEST}"),
        ({MANIFEST: ""}, "unreadable"),
        ({MANIFEST: "[]"}, "unreadable"),
        ({".mcp.json": "[" * 100_000}, "unreadable"),
        ({"SKILL.md": header(f"x: {'[' * 30}{']' * 30}\n{HEADER_HOOKS}")}, "unreadable settings in SKILL.md"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isascii() else "",
)
def test_it_is_named_when_new_and_not_again(files, named):
    (warning,) = new_powers(folder({}), folder(files))
    assert named in warning
    assert new_powers(folder(files), folder(files | {"notes.md": "More."})) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({}, plugin(version="1", hooks={}, mcpServers=None, settings={"theme": "dark"})),
        ({}, {".mcp.json": {"mcpServers": {}}, "settings.json": {"command": "x"}}),
        ({}, {"references/a.md": header(HEADER_HOOKS) + "!`date`", "examples/.mcp.json": SERVERS}),
        ({}, {"SKILL.md": header("about: hooks\n") + "Done!`x` and `!`, or `!`.\n"}),
        ({}, {"agents/openai.yaml": "interface:\n  display_name: Update dependencies\n"}),
        (plugin(version="1", hooks=HOOKS), plugin(hooks=HOOKS, version="2")),
        ({".mcp.json": SERVERS}, {".mcp.json": json.dumps(SERVERS, indent=2).replace("\n", "\r\n")}),
        (plugin(hooks=HOOKS) | {".mcp.json": SERVERS}, {".mcp.json": SERVERS}),
        ({"SKILL.md": PLAIN + "!`date` !`id`"}, {"SKILL.md": PLAIN + "Who: !`id`"}),
    ],
)
def test_what_runs_nothing_new_is_not_warned_of(old, new):
    assert new_powers(folder(old), folder(new)) == []


@pytest.mark.parametrize(
    ("old", "change", "said"),
    [
        ({".mcp.json": SERVERS}, plugin(), "switches on MCP servers in .mcp.json: `npx -y db-server`"),
        (plugin(hooks=HOOKS, defaultEnabled=False), plugin(hooks=HOOKS), "switches on hooks"),
        ({".mcp.json": SERVERS}, {".mcp.json": {"db": SERVERS["db"] | {"env": {"A": "1"}}}}, "changes MCP"),
        (plugin(hooks="./h.json") | {"h.json": {}}, {"h.json": {"hooks": HOOKS}}, "`echo hi`"),
        (plugin(mcpServers="./a.mcpb") | {"a.mcpb": b"\0"}, {"a.mcpb": b"\0\0"}, "changes a.mcpb"),
        ({MANIFEST: "{"}, {MANIFEST: "{,"}, "changes unreadable settings"),
        (
            {"mcp.json": {"a": {"command": "sh ${ROOT}/lib/go"}}, "lib/go": "a"},
            {"lib/go": "b"},
            "changes lib/go",
        ),
        ({"SKILL.md": header(HEADER_HOOKS)}, {"SKILL.md": PLAIN}, "removes hooks from SKILL.md"),
    ],
)
def test_a_change_to_how_it_runs_is_warned_of(old, change, said):
    (warning,) = new_powers(folder(old), folder(old | change))
    assert said in warning


def in_skill(name, files):
    return {f"skills/{name}/{path}": json.dumps(content) for path, content in files.items()}


def test_add_and_doctor_name_every_command(forge, upstream):
    files = plugin(hooks=HOOKS) | {".mcp.json": {"mcpServers": SERVERS}}
    files |= {f"commands/{n}.md": f" !`task {n}` " for n in range(6)} | {f"{n}.py": "" for n in range(9)}
    upstream.commit(in_skill("notes", files))
    added = forge("add", upstream).words
    assert "note: notes adds 9 scripts: 0.py, 1.py, 2.py, …" in added
    write_files(forge.file("review").parent, {".lsp.json": '{"go": {"command": "gopls"}}'})
    checked = forge("doctor").words
    assert "review has language servers in .lsp.json: `gopls`" in checked
    for command in ("echo hi", "npx -y db-server", *(f"task {n}" for n in range(6))):
        assert f"`{command}`" in added and f"`{command}`" in checked
    forge("disable", "notes")
    assert "echo hi" not in forge("doctor").words


@pytest.mark.parametrize("number", [1, 4])
def test_scripts_and_tools_are_warnings_in_the_data_and_notes_in_print(forge, upstream, number):
    def release(tool):
        for name in "abcd"[:number]:
            text = f"---\nname: {name}\ndescription: Runs.\nallowed-tools: {tool}\n---\nRun it.\n"
            upstream.commit({f"skills/{name}/SKILL.md": text, f"skills/{name}/run.py": tool})

    for command, tool, verb in ((("add", upstream), "Read", "adds"), (("update",), "Bash", "changes")):
        release(tool)
        first = forge(*command, "--dry-run", "--json").json["agents"][0]["skills"][0]
        assert first["warnings"] == [
            f"{verb} allowed-tools in SKILL.md: `{tool}`",
            f"{verb} the script run.py",
        ]
        said = forge(*command).words
        assert "warning" not in said and said.count("note:") == 1
        assert ("; ".join(first["warnings"]) if number == 1 else "new or changed in a") in said


def test_hold_scripts_keeps_a_new_plugin_from_the_host(stocked, upstream):
    stocked("config", "set", "update.hold_scripts", "true")
    upstream.commit(in_skill("notes", plugin(hooks=HOOKS)) | in_skill("review", {".mcp.json": SERVERS}))
    notes, review = stocked("update", "--json", status=3).json["agents"][0]["skills"]
    assert (notes["result"], notes["warnings"]) == ("held", [f"adds hooks in {MANIFEST}: `echo hi`"])
    assert review["result"] == "held" and "`npx -y db-server`" in review["detail"]
    assert not stocked.file("notes", MANIFEST).exists() and not stocked.file("review", ".mcp.json").exists()
    stocked("resolve", "notes", "--theirs")
    assert stocked.file("notes", MANIFEST).exists()
