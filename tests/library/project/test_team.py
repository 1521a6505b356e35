"""Two teammates and the guide's CI job, each with a home of their own, through three releases."""

import os
import shutil
import subprocess

import yaml

from skillforge.core.files import shipped
from skillforge.core.home import Home
from tests.support.library import Upstream, git, replace_in, write_files
from tests.support.manual import DOCS, code_blocks
from tests.support.model import ScriptedModel
from tests.support.projects import Teammate, files_in, host
from tests.support.reflection import CORRECTION, QUOTE, RULE, transcript, update

GUIDE = DOCS / "teams.md"
TEST = {"prompt": "Write notes for 2.0, which drops Python 3.9.", "expect": ["list them first"]}
EDIT = "description: For the shop."


def release(upstream, version):
    shutil.copytree(shipped("sample_repos") / "office-skills" / version, upstream.path, dirs_exist_ok=True)
    upstream.commit()


def shell(who, script):
    """As a CI runner does. `gh` only notes what it was asked."""
    gh = write_files(who.root.parent / "bin", {"gh": '#!/bin/sh\necho "$@" > ../asked\n'}) / "gh"
    gh.chmod(0o755)
    env = os.environ | who.forge.env | {"PATH": f"{gh.parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], cwd=who.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def scheduled_job(folder, origin):
    """Returns the branch of the request that it opened, if any."""
    (workflow,) = map(yaml.safe_load, code_blocks(GUIDE, "yaml"))
    shell(Teammate(folder, origin), workflow["jobs"]["update-skills"]["steps"][-1]["run"])
    return (folder / "asked").exists() and (folder / "asked").read_text().split()[3]


def learn(who, **options):
    log = transcript(
        who.root.parent / f"{len(options)}.jsonl",
        CORRECTION._replace(skill="release-notes"),
        folder=who.root,
        **options,
    )
    return who("reflect", log, "--json", status=None).json


def test_all_three_end_with_the_same_bytes_and_both_changes(tmp_path):
    upstream, origin = Upstream(tmp_path / "office"), tmp_path / "shop.git"
    release(upstream, "v1")
    host(upstream, "https://github.com/obra/superpowers.git")
    git(tmp_path, "init", "-q", "--bare", "--template=", "-b", "main", origin)
    ann = Teammate(tmp_path / "ann", origin)
    ann.git("switch", "-qC", "main")
    ann(*code_blocks(GUIDE, "sh")[0].partition("#")[0].split()[1:])
    replace_in(ann.file("code-review"), "description:", EDIT)
    ann.commit()
    ann.git("push", "-qu", "origin", "main")
    bob = Teammate(tmp_path / "bob", origin)

    with ScriptedModel(always=update(skill="release-notes", test=TEST)) as model:
        for who in (ann, bob):
            model.configure(Home(who.forge.home))
            assert len(learn(who)["proposed"]) == 1 and not who.git("status", "--porcelain")
        assert (
            "read-only" not in model.requests[0].user and "# Text of release-notes" in model.requests[0].user
        )
        (proposal,) = bob("proposals", "list", "--json").json
        assert (proposal["state"], proposal["quote"], proposal["trial"]) == ("open", QUOTE, "helps")
        bob("proposals", "approve", proposal["id"], "--branch", "lesson")
        shared = bob.git("show", "lesson")
        assert RULE in shared and TEST["prompt"] in shared and not bob.git("status", "--porcelain")
        assert not any(private in shared for private in (QUOTE, "Evidence", str(tmp_path)))
        assert "went to the project's team" in learn(bob, start=2e9)["dropped"][0]["reason"]
        bob.git("push", "-q", "origin", "lesson:main")
        ann.git("pull", "-q")
        assert ann("proposals", "list", "--json").json == ann("list", "--json").json == []
        assert "already says that" in learn(ann, start=2e9)["dropped"][0]["reason"]

        for version in ("v2", "v3"):
            release(upstream, version)
            branch = scheduled_job(tmp_path / f"ci-{version}", origin)
            for who in (ann, bob):
                who.git("pull", "-q")
            ann("project", "update")
            ann.commit()
            assert git(origin, "rev-parse", f"{branch}^{{tree}}") == ann.git("rev-parse", "HEAD^{tree}")
            assert "- release-notes: merged" in git(origin, "log", "-1", branch)
            ann.git("reset", "-q", "--hard", "HEAD^")
            git(origin, "branch", "-f", "main", branch)
        ci = Teammate(tmp_path / "ci", origin)
        model.configure(Home(ci.forge.home))
        (result,) = ci("test", "--json").json["tests"]

    assert (result["status"], result["effect"]) == ("passed", "helps") and (
        ci.root / result["path"]
    ).is_file()
    ann.git("pull", "-q")
    bob("project", "update")
    assert files_in(ann.root) == files_in(bob.root) == files_in(ci.root)
    assert EDIT in ci.text("code-review") and RULE in ci.text("release-notes")
    assert "Thank first-time contributors." in ci.text("release-notes")
    assert ci.text("code-review").replace(EDIT, "description:") == upstream.text("code-review")
    assert ci.states(0) == {"code-review": "edited", "release-notes": "edited"}
    upstream.commit({"README.md": "No skill changed."})
    assert not scheduled_job(tmp_path / "ci-idle", origin)


def test_approving_edits_the_projects_file_as_it_is_now(ann, upstream, tmp_path):
    first, second = (ann("teach", "notes", rule, "--json").json["proposal"] for rule in (RULE, "Be brief."))
    git(tmp_path, "init", "-q", "--bare", "--template=", "remote.git")
    ann("sync", tmp_path / "remote.git")
    assert "proposal" not in git(tmp_path / "remote.git", "branch")
    upstream.rename("notes", "minutes")
    ann("project", "update")

    ann("proposals", "approve", first)
    ann("proposals", "reject", second)

    assert ann.text("minutes") == f"{upstream.text('minutes')}\n## Lessons\n\n- {RULE}\n"
    assert ann("list", "--json").json == [] and ann.git("rev-list", "--count", "HEAD") == "1"
    ann.forge.assert_sound()


def test_what_an_agent_remembers_gets_its_test_on_approval_and_nothing_private(ann):
    for option in ("--bisect", "--draft"):
        assert "does not cover the project's notes" in ann.refuses("test", "notes", option)
    ann("config", "set", "sync.machine", "anns-laptop")
    ann("remember", RULE, "--skill", "notes", "--said", QUOTE, status=None)
    (proposal,) = ann("proposals", "list", "--json").json

    with ScriptedModel(always=TEST) as model:
        model.configure(Home(ann.forge.home))
        ann("proposals", "approve", proposal["id"], "--branch", "lesson")

    shared = ann.git("show", "--format=fuller", "lesson")
    assert RULE in shared and TEST["prompt"] in shared and ".agents/tests/notes/" in shared
    assert not any(private in shared for private in (QUOTE, "anns-laptop", "Machine", str(ann.root.parent)))
