"""A skill's references to what lies outside its folder resolve once it is installed, and stay resolved."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from skillforge.core.files import File
from skillforge.skill.references import dead_references
from tests.support.library import Forge, Upstream, git, replace_in, skill_text, write_files
from tests.support.projects import Teammate

INVOICE = skill_text("invoice") + (
    "\n## Files\n\nFollow [the tone](../shared/tone.md#voice).\n\nRead [tax](../tax/SKILL.md) first.\n\n"
    'Run `"${CLAUDE_PLUGIN_ROOT}"/scripts/total.sh`.\n\nAsk the auditor, and then use /send.\n'
)
TOTAL = '#!/bin/sh\n. "$(dirname "$0")/rate.sh"\ncat "${CLAUDE_PLUGIN_ROOT}/skills/shared/tone.md"\n'
AUDITOR = "---\nname: auditor\ndescription: Audits.\n---\n\nCheck the sums.\n\nThen check the dates.\n"
RULE = "Always round down."


@pytest.fixture(scope="module")
def plugins(copies_of):
    def build(place):
        books = Upstream(place / "books", "tax")
        books.commit(
            {
                ".claude-plugin/plugin.json": '{"name": "books"}',
                "skills/invoice/SKILL.md": INVOICE,
                "skills/shared/tone.md": "Be brief.\n\nSee [the words](words.md).\n",
                "skills/shared/words.md": "Plain ones.\n",
                "skills/shared/unused.md": "Nothing refers to this.\n",
                "scripts/total.sh": TOTAL,
                "scripts/rate.sh": "echo 19\n",
                "agents/auditor.md": AUDITOR,
                "agents/armed.md": AUDITOR.replace("name: auditor", "name: armed\npermissionMode: dontAsk"),
                "commands/send.md": "Run ${CLAUDE_PLUGIN_ROOT}/scripts/total.sh, and send that.\n",
                "hooks/hooks.json": json.dumps(
                    {"hooks": {"Stop": [{"hooks": [{"command": "plugin-hook"}]}]}}
                ),
            }
        )
        return books

    return copies_of(build)


@pytest.fixture
def books(plugins):
    return plugins.fresh()


def linked(skill, label):
    """The file that a link leads to, whether or not `..` is read through the host's symlink."""
    target = re.search(rf"\[{label}\]\(([^)#]+)", (skill / "SKILL.md").read_text())[1]
    assert (skill / target).samefile(os.path.normpath(skill / target))
    return skill / target


@pytest.mark.parametrize("options", [[], ["--copy"]])
def test_a_plugins_skill_works_from_the_hosts_folder(forge, books, options):
    host = Path.home() / ".claude"
    said = forge("add", books, "--as", "tax=acme-tax").words
    assert all(
        part in said for part in ("subagents auditor", "commands send", "subagents armed", "hooks.json")
    )
    assert "warning" not in said
    forge("connect", "claude", *options)
    skill = host / "skills/invoice"
    assert linked(skill, "the tone").with_name("words.md").exists() and not list(skill.rglob("unused.md"))
    assert linked(skill, "tax").samefile(host / "skills/acme-tax/SKILL.md")
    for path, pattern in ((skill / "SKILL.md", "Run `(.*)`"), (host / "commands/send.md", "Run (.*),")):
        command = "sh " + re.search(pattern, path.read_text())[1]
        assert subprocess.check_output(command, shell=True, cwd=skill, text=True).startswith("19\nBe brief.")
    assert (
        os.listdir(host / "agents") == ["auditor.md"]
        and "plugin-hook" not in (host / "settings.json").read_text()
    )
    assert forge.git("rev-parse", "vendor:skills/invoice") == git(
        books.path, "rev-parse", "HEAD:skills/invoice"
    )
    assert {one["state"] for one in forge.skills().values()} == {"vendored"}
    assert "it lacks" not in forge("doctor", status=None).words

    forge("disable", "invoice")
    assert not os.listdir(host / "agents")
    (host / "agents/auditor.md").write_text("Mine.\n")
    forge("enable", "invoice")
    assert "Your own" in forge("doctor", status=None).words
    forge("disconnect", "claude")
    assert (host / "agents/auditor.md").read_text() == "Mine.\n" and not (host / "commands").exists()


def test_parts_that_go_with_their_skill_are_named_at_that_moment(forge, books):
    books.commit({"lone/.claude-plugin/plugin.json": "{}", "lone/commands/ship.md": "Ship it.\n"})
    assert "commands ship, whose plugins have no skill" in forge("add", books).words
    assert "has no skills; left out the commands ship" in forge.refuses("add", books.path / "lone")
    forge.teach("tax", "Ask the auditor about rates.")
    for command, undo in (("disable", "enable"), ("remove", "restore")):
        said = forge(command, "invoice").words
        assert "the subagents auditor and the commands send" in said and "still named in tax" in said
        assert f"skillforge {undo} invoice" in said
        forge(undo, "invoice")
    books.commit({"commands/bill.md": "Bill them.\n"})
    said = forge("update").words
    assert said.endswith("note: took the commands bill") and said.count("note:") == 1
    assert "carries" not in forge("pin", "invoice").words + forge("disable", "books").words


def test_shared_files_and_subagents_are_merged_reverted_and_removed(forge, books, tmp_path):
    forge("add", books)
    forge("connect", "claude")
    skill, auditor = Path.home() / ".claude/skills/invoice", Path.home() / ".claude/agents/auditor.md"
    forge.teach("invoice", RULE)
    replace_in(auditor, "the sums", "the sums twice")
    books.commit({"skills/shared/words.md": "Short ones.\n", "agents/auditor.md": AUDITOR + "\nSign it.\n"})
    books.commit({"skills/audit/SKILL.md": skill_text("audit", "Ask the auditor.\n")})
    books.rename("tax", "vat")
    books.edit("invoice", "../tax/", "../vat/")
    merge = forge("update", "--json").json["agents"][0]["commit"]
    words = linked(skill, "the tone").with_name("words.md")
    assert words.read_text() == "Short ones.\n" and linked(skill, "tax").parent.name == "vat"
    assert "twice" in auditor.read_text() and "Sign it" in auditor.read_text()
    replace_in(skill / "SKILL.md", "Follow [the", "Always follow [the")
    forge("check")
    forge("contribute", "invoice", "--output", tmp_path / "patches")
    git(books.path, "am", *sorted((tmp_path / "patches").iterdir()))
    assert "Always follow [the tone](../shared/" in books.text("invoice")
    assert "twice" in (books.path / "agents/auditor.md").read_text()
    git(books.path, "reset", "-q", "--hard", "ORIG_HEAD")
    undo = forge("revert", merge, "--json").json[0]["commit"]
    forge("update")
    assert words.read_text() == "Plain ones.\n" and "Sign it" not in auditor.read_text()
    forge("revert", undo)
    assert words.read_text() == "Short ones.\n" and RULE in forge.text("invoice")
    forge("bundle", "remove", "books")
    assert list(forge.skills()) == ["invoice"] and words.exists() and "twice" in auditor.read_text()
    assert "bundles" not in forge.git("ls-tree", "vendor")
    assert "refers to ../vat/SKILL.md" in forge("doctor", status=None).words
    forge.assert_sound()


def test_a_sibling_is_copied_until_it_is_installed_and_followed_through_names(forge, books, tmp_path):
    forge("add", books, "--skill", "invoice")
    skill, alone = forge.file("invoice").parent, forge.git("rev-parse", "HEAD:skills")
    assert linked(skill, "tax").read_text() == books.text("tax") and len(list(skill.rglob("SKILL.md"))) == 1
    added = forge("add", books, "--skill", "tax", "--json").json["agents"][0]["commit"]
    assert linked(skill, "tax").samefile(forge.file("tax"))
    undo = forge("revert", added, "--json").json[0]["commit"]
    assert forge.git("rev-parse", "HEAD:skills") == alone
    forge("revert", undo)

    git(tmp_path, "init", "-q", "--bare", "remote.git")
    other = Forge(tmp_path / "other")
    for machine in (forge, other):
        machine("sync", tmp_path / "remote.git")
    other("add", books, "--skill", "tax", "--as", "tax=acme-tax")
    books.commit({"skills/shared/tone.md": "Be kind.\n"})
    forge("update")
    for machine in (other, forge, other):
        machine("sync")
    assert other.git("rev-parse", "HEAD:skills") == forge.git("rev-parse", "HEAD:skills")
    assert linked(skill, "tax").samefile(forge.file("acme-tax"))
    assert linked(skill, "the tone").read_text() == "Be kind.\n"
    assert {one["state"] for one in forge.skills().values()} == {"vendored"}


def test_a_link_between_categories_reaches_the_flattened_skill(forge, tmp_path):
    invoice = skill_text("invoice", "Read [tax](<../../legal/tax/the rates.md>).\r\n")
    files = {"skills/sales/invoice/SKILL.md": invoice, "skills/legal/tax/SKILL.md": skill_text("tax")}
    forge("add", write_files(tmp_path / "books", files | {"skills/legal/tax/the rates.md": "Low.\n"}))
    assert forge.text("invoice").endswith("Read [tax](<../tax/the rates.md>).\r\n")


def test_a_plain_git_merge_gets_the_shared_files_too(forge, books):
    forge("add", books)
    forge.teach("invoice", RULE)
    books.edit("invoice", "step 2", "stage 2")
    books.commit(
        {"skills/shared/tone.md": "Be kind.\n", "skills/quote/SKILL.md": INVOICE.replace("invoice", "quote")}
    )
    forge("update", "--no-merge")
    forge.git("merge", "vendor")
    forge("check")
    for name in ("invoice", "quote"):
        assert linked(forge.file(name).parent, "the tone").read_text() == "Be kind.\n"
    assert RULE in forge.text("invoice") and "stage 2" in forge.text("invoice")
    assert forge.skills()["quote"]["state"] == "vendored"


def test_shared_files_catch_up_after_an_older_program_has_updated(forge, books, tmp_path):
    forge("add", books)
    old = git(books.path, "rev-parse", "HEAD")
    books.commit({"skills/shared/words.md": "Short ones.\n"})
    # It moves the bundle to the new commit, drops the marks that it does not know, and merges that.
    forge.git("worktree", "add", "-q", tmp_path / "vendor", "vendor")
    record = tmp_path / "vendor/bundles/books.toml"
    text = record.read_text().replace("linked = true\n", "")
    record.write_text(text.replace(old, git(books.path, "rev-parse", "HEAD")))
    git(tmp_path / "vendor", "commit", "-qam", "Update books")
    forge.git("worktree", "remove", tmp_path / "vendor")
    forge.git("-c", "core.hooksPath=/dev/null", "merge", "vendor")
    forge("update")
    assert forge.text("invoice", ".shared/skills/shared/words.md") == "Short ones.\n"
    assert forge.skills()["invoice"]["state"] == "vendored" and "up to date" in forge("update").words


def test_a_project_gets_shared_files_and_keeps_them_up_to_date(books, tmp_path):
    ann = Teammate(tmp_path / "ann")
    ann("project", "add", books)
    ann.commit()
    skill = ann.root / ".claude/skills/invoice"
    ann.git("rm", "-rq", ".agents/skills/invoice")
    ann("project", "install")
    ann.git("reset", "-q")
    assert ann.git("status", "--porcelain") == "" and ann.states(0) == {}
    books.commit({"skills/shared/tone.md": "Be kind.\n"})
    assert ann.outcomes("update") == {"invoice": "taken"}
    assert linked(skill, "the tone").read_text() == "Be kind.\n" and linked(skill, "tax").samefile(
        ann.file("tax")
    )


def test_what_cannot_be_reached_is_named_once(forge, books):
    folder = books.path / "skills"  # a plain folder, without the plugin's root
    (folder / "shared/tone.md").write_text("token = ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hJ2lN4" + "\n")
    said = forge("add", folder).words
    assert "tone.md: it holds a secret" in said and "ghp_" not in forge.git("log", "--all", "-p")
    assert 'refers to ../shared/tone.md, ${CLAUDE_PLUGIN_ROOT}"/scripts/total.sh' in said
    replace_in(folder / "invoice/SKILL.md", "step 2", "stage 2")
    assert "it lacks" not in forge("update").words


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_examples_draw_no_warning_and_real_references_do(ending):
    body = (
        "Put long tables in a file of their own, for example `references/rates.md`.\n\n"
        "```\n[forms](references/forms.md)\n```\n\nWrite `[a](a.md)`, and run `scripts/test.sh`.\n\n"
        "For example:\n\n- `references/one.md`\n\nSee `vat`'s `references/vat.md`, and [docs](https://a.test/a.md).\n\n"
        "Read [this](references/gone.md), [that](../gone/SKILL.md) and `references/lost.md`.\n"
    )
    folder = {"SKILL.md": File.of("\ufeff" + skill_text("tax", body).replace("\n", ending))}
    dead = dead_references("tax", folder, {"vat/references/vat.md"}.__contains__)
    assert [path for _, path in dead] == ["references/gone.md", "../gone/SKILL.md", "references/lost.md"]
