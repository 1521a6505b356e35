"""Curation and consolidation leave passing tests passing."""

import pytest

from tests.support.library import skill_text, write_files
from tests.support.model import BAD_ANSWERS, ScriptedModel

TEST = 'prompt = "Sum up the week."\ncontains = ["fine"]\n'
STEPS = "1. Collect the merged pull requests.\n2. Group them by team.\n3. Post the summary in the channel.\n"


@pytest.fixture
def model(home):
    with ScriptedModel(always={}) as server:
        server.configure(home)
        yield server


def learn(forge, files):
    forge("path")
    write_files(forge.worktree, files)
    forge.automatic_commit("reflection")


def only_proposal(forge):
    (proposal,) = forge("proposals", "list", "--json").json
    return proposal, dict(forge.trailers(proposal["id"]))["Trial"]


def test_a_merge_that_breaks_an_absorbed_skills_test_waits_and_keeps_both_skills_tests(forge, model):
    for name in ("briefings", "digest"):
        text = skill_text(name, STEPS, "Use when summing up.")
        learn(
            forge, {f"skills/{name}/SKILL.md": text, f"tests/{name}/{name}.toml": TEST.replace("week", name)}
        )
    model.acts = lambda one: "Fine." if f"name: {one.user.split()[-1][:-1]}" in one.system else "No."
    forge("curate")

    proposal, trial = only_proposal(forge)
    assert trial == "harms" and "digest/digest fail" in proposal["why"] and len(forge.skills()) == 2
    forge("proposals", "approve", proposal["id"])
    assert forge.git("ls-files", "tests").split() == [
        f"tests/briefings/{one}.toml" for one in ("briefings", "digest")
    ]


@pytest.mark.parametrize(
    ("acts", "trial"),
    [
        ("Fine.", None),
        (lambda one: "Fine." if one.system.count("Be brief") > 1 else "No.", "harms"),
        (BAD_ANSWERS["500"], "unproved"),
    ],
)
def test_memory_is_tidied_at_once_only_if_its_tests_still_pass(forge, model, acts, trial):
    learn(forge, {"memory/MEMORY.md": "- Be brief.\n" * 2, "tests/_memory/brief.toml": TEST})
    model.acts = acts
    forge("consolidate")
    assert (forge.worktree / "memory/MEMORY.md").read_text() == "- Be brief.\n" * (2 if trial else 1)
    if trial:
        proposal, found = only_proposal(forge)
        assert found == trial and "_memory/brief" in proposal["why"]
