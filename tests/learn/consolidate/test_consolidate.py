import random
import re
import shutil
from datetime import date, timedelta

import pytest

from benchmarks import no_loss
from skillforge import Library
from skillforge.core.files import shipped
from skillforge.learn.memory import memory_lock
from tests.support.library import git, write_files
from tests.support.model import BAD_ANSWERS, ScriptedModel

REPEATED, ONCE = "- Use tabs.\n- Be brief.\n- Use tabs.\n", "- Use tabs.\n- Be brief.\n"


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "project", {"AGENTS.md": REPEATED})


@pytest.fixture
def model(home):
    with ScriptedModel(always={}) as server:
        server.configure(home)
        yield server


def texts(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in folder.rglob("*.md")}


def number(request, words):
    return int(re.search(rf"\[(\d+)\] {re.escape(words)}", request.user)[1])


def test_the_sample_is_tidied_with_no_model_and_one_command_undoes_it(forge, tmp_path):
    folder = shutil.copytree(shipped("sample_repos") / "workspace", tmp_path / "workspace")
    before = texts(folder)
    assert "would commit" in forge("consolidate", folder, "--dry-run").words
    assert texts(folder) == before and not (forge.home / "library.git").exists()
    report = forge("consolidate", folder, "--json").json
    assert [text.count("make test") + text.count("Tuesdays") for text in texts(folder).values()] == [1, 1]
    assert report["tokens_after"] < report["tokens_before"]
    assert forge.git("log", "-2", "--format=%(trailers:key=Op,valueonly)").split() == [
        "consolidate",
        "snapshot",
    ]
    assert "Run" not in dict(forge.trailers("HEAD~"))
    forge(*report["undo"].split()[1:])
    assert texts(folder) == before
    forge.assert_sound()


def test_a_second_run_changes_nothing_and_calls_no_model(forge, folder, model):
    write_files(folder, {"AGENTS.md": f"{REPEATED}- Always be brief.\n- Use spaces.\n"})
    model.queue(
        {
            "merges": [{"statements": [2, 3], "wording": "Always be brief."}, "nonsense"],
            "contradictions": [{"keep": 4, "drop": 1}],
        }
    )
    forge("consolidate", folder)
    after = forge.everything()
    assert texts(folder) == {"AGENTS.md": "- Use tabs.\n- Always be brief.\n- Use spaces.\n"}
    assert "Nothing to tidy" in forge("consolidate", folder).words
    assert (forge.everything(), len(model.requests)) == (after, 1)
    (proposal,) = forge("proposals", "list", "--json").json
    forge("proposals", "approve", proposal["id"])
    assert texts(folder) == {"AGENTS.md": "- Always be brief.\n- Use spaces.\n"}


def test_rules_that_the_model_leaves_out_and_a_line_added_meanwhile_all_survive(forge, tmp_path, model):
    rules = [
        f"- Keep the {word} file sorted.\n"
        for word in ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "jay", "koi", "owl", "pig"]
    ]
    folder = write_files(tmp_path / "project", {"MEMORY.md": "".join(rules + rules[-1:])})

    def answer(_):
        with (folder / "MEMORY.md").open("a") as file:
            file.write("- A thirteenth rule.\n")
        return {"merges": [{"statements": list(range(5, 13)), "wording": "Keep the files sorted."}]}

    model.queue(answer)
    forge("consolidate", folder)
    assert texts(folder) == {"MEMORY.md": "".join(rules) + "- A thirteenth rule.\n"}


def test_a_repeat_stays_if_its_twin_is_deleted_meanwhile(forge, folder, model):
    model.queue(lambda _: write_files(folder, {"AGENTS.md": "- Be brief.\n- Use tabs.\n"}) and {})
    forge("consolidate", folder)
    assert texts(folder) == {"AGENTS.md": "- Be brief.\n- Use tabs.\n"}


@pytest.mark.parametrize(("lines", "moves"), [(150, True), (200, False)])
def test_memory_is_not_pushed_past_the_lines_that_are_loaded(forge, tmp_path, model, lines, moves):
    memory = "# Memory\n" + "".join(f"- Fact {line}.\n" for line in range(1, lines))
    folder = write_files(
        tmp_path / "project", {"MEMORY.md": memory, f"memory/{date.today()}.md": "- Likes tea.\n"}
    )
    forge("config", "set", "model.context_tokens", "32000")
    model.queue(
        lambda r: {"moves": [{"statement": number(r, "Likes"), "file": "MEMORY.md", "heading": "Memory"}]}
    )
    said = forge("consolidate", folder).words
    assert texts(folder)["MEMORY.md"] == memory + "- Likes tea.\n" * moves
    assert ("past the 200 lines" in said) != moves


def test_a_file_too_long_for_one_call_is_shown_in_several(forge, folder, model):
    write_files(folder, {"AGENTS.md": "".join(f"- Keep rule {line} in mind.\n" for line in range(400))})
    forge("config", "set", "model.context_tokens", "4096")
    forge("consolidate", folder)
    assert len(model.requests) > 1 and sum(r.user.count("in mind") for r in model.requests) == 400


@pytest.mark.parametrize("seed", range(3))
def test_a_saboteur_behind_the_model_loses_nothing(forge, tmp_path, model, seed):
    chance = random.Random(seed)
    before = no_loss.workspace(chance)
    model.queue(lambda request: no_loss.saboteur(request.user, chance))
    forge("consolidate", write_files(tmp_path / "project", before))
    assert model.requests and no_loss.harm(before, texts(tmp_path / "project")) == (0, 0)


def test_a_failing_model_stops_only_its_own_part_and_is_asked_again(forge, folder, model):
    model.always = BAD_ANSWERS["500"]
    forge("consolidate", folder, status=3)
    assert texts(folder) == {"AGENTS.md": ONCE}
    assert "500" in forge.refuses("consolidate", folder)


def test_old_notes_secrets_and_read_only_files_are_left_alone(forge, folder, model):
    secret = f"ghp_{'a1B2' * 9}"
    others = {
        f"memory/{date.today() - timedelta(14)}.md": REPEATED,
        "USER.md": f"{REPEATED}- {secret}\n",
        "SOUL.md": REPEATED,
    }
    write_files(folder, others)
    (folder / "SOUL.md").chmod(0o444)
    said = forge("consolidate", folder).words
    assert texts(folder) == others | {"AGENTS.md": ONCE}
    assert "USER.md holds a secret" in said and "SOUL.md is read-only" in said
    assert secret not in forge.git("log", "-p", "--all") + model.requests[0].prompt


def test_a_file_shared_through_links_is_tidied_once_and_gives_up_no_rule(forge, folder, tmp_path):
    shared = write_files(tmp_path, {"shared.md": REPEATED}) / "shared.md"
    for name in ("SOUL.md", "MEMORY.md"):
        (folder / name).symlink_to(shared)
    forge("consolidate", folder)
    assert texts(folder) == dict.fromkeys(("AGENTS.md", "SOUL.md", "MEMORY.md"), ONCE)
    assert (folder / "SOUL.md").is_symlink() and (folder / "MEMORY.md").is_symlink()


def test_a_folder_with_nothing_to_read_is_refused(forge, tmp_path):
    assert "has none of AGENTS.md" in forge.refuses("consolidate", tmp_path)
    assert "is not a folder" in forge.refuses("consolidate", tmp_path / "missing")


def test_the_agents_memory_is_tidied_but_not_during_a_reflection(stocked, home, folder):
    memory = write_files(stocked.worktree, {"memory/MEMORY.md": REPEATED}) / "memory/MEMORY.md"
    with memory_lock(home, "default"):
        assert b"already reflecting" in b" ".join(stocked.process("consolidate", folder).stdout.split())
    assert memory.read_text() == REPEATED
    stocked("consolidate", folder)
    assert memory.read_text() == "- Be brief.\n- Use tabs.\n"


def test_the_schedule_tidies_watched_folders_daily_and_respects_git_and_reverts(forge, folder, tmp_path):
    now = [1.8e9]
    library = Library(forge.home, clock=lambda: now[0])
    unwatched = write_files(tmp_path / "other", {"AGENTS.md": ONCE})
    library.consolidate(unwatched)
    library.consolidate(folder, watch=True)
    git(folder, "init", "-q")
    git(folder, "add", "AGENTS.md")
    write_files(unwatched, {"AGENTS.md": REPEATED})

    def after(hours, files):
        write_files(folder, files)
        now[0] += hours * 3600
        library.run()
        return texts(folder)

    messy = {"AGENTS.md": REPEATED, "CLAUDE.md": REPEATED}
    assert after(1, messy) == messy
    assert after(25, messy) == messy | {"CLAUDE.md": ONCE}
    assert [proposal.summary for proposal in library.proposals()] == ["Tidy 1 statement in AGENTS.md"]
    assert after(2, messy) == messy
    assert after(24, {}) == messy | {"CLAUDE.md": ONCE}
    library.revert(next(change.commit for change in library.log() if change.op == "consolidate"))
    assert after(25, {}) == messy
    assert len(library.proposals()) == 1 and texts(unwatched) == {"AGENTS.md": REPEATED}


def test_the_undo_is_for_the_tidied_agent_whichever_the_environment_names(forge, tmp_path, monkeypatch):
    write_files(tmp_path / "work", {"AGENTS.md": "- Run the tests first.\n" * 2})
    monkeypatch.setenv("SKILLFORGE_AGENT", "other")
    forge.env["SKILLFORGE_AGENT"] = "other"
    undo = Library(agent="default").consolidate(tmp_path / "work").undo
    forge(*undo.split()[1:])
    assert (tmp_path / "work/AGENTS.md").read_text().count("Run the tests") == 2
