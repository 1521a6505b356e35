"""A skill's tests are files beside it on the branch, and go wherever it does."""

import pytest

from skillforge import Library
from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.library.proposals import submit
from tests.support.proposals import learned, lesson, propose

RULE = "Name the owner first."
KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def case(prompt="Who owns it?"):
    return f'prompt = "{prompt}"\ncontains = ["owner"]\n'


def with_test(name, rule=RULE, file="owner", prompt="Who owns it?"):
    def build(transaction):
        lesson(name, rule)(transaction)
        transaction.amend({f"tests/{name}/{file}.toml": File.of(case(prompt))}, {"Trial": "helps"})

    return build


def only_test(name):
    return lambda tx: tx.commit({f"tests/{name}/alone.toml": File.of(case())}, learned("Add a test"))


def library_of(forge):
    return Library(forge.home, forge.agent)


def learn(forge, *arguments, **options):
    return submit(library_of(forge)._context, with_test(*arguments, **options)).commit


def stored(forge):
    return forge.git("ls-tree", "-r", "--name-only", "HEAD", "tests").split()


def test_a_proposal_carries_its_test_to_the_skills_present_name(forge, upstream):
    forge("add", upstream)
    library = library_of(forge)
    proposal = propose(library, with_test("notes"))
    with pytest.raises(SkillforgeError, match="already waits"):
        propose(library, with_test("notes", file="other", prompt="Whose is it?"))
    with pytest.raises(SkillforgeError, match="secret"):
        propose(library, with_test("review", prompt=f"Use {KEY}"))
    shown = forge("proposals", "show", proposal, "--json").json
    assert [diff["path"] for diff in shown["diffs"]] == ["skills/notes/SKILL.md", "tests/notes/owner.toml"]

    upstream.rename("notes", "minutes")
    forge("update")
    forge("proposals", "approve", proposal)
    changed = forge.git("show", "--name-only", "--format=").split()
    assert changed == ["skills/minutes/SKILL.md", "tests/minutes/owner.toml"]
    assert {("Trial", "helps"), ("Run", "r1"), ("Actor", "reflection")} <= set(forge.trailers())


def test_a_proposal_of_tests_alone_makes_no_fork_and_needs_its_skill(forge, upstream):
    forge("add", upstream)
    kept, late = (propose(library_of(forge), only_test(name)) for name in ("notes", "review"))
    forge("remove", "review")
    assert "review has been removed since" in forge.refuses("proposals", "approve", late)
    assert forge("proposals", "approve", kept, "--json").json["skills"] == ["notes"]
    assert stored(forge) == ["tests/notes/alone.toml"]
    assert forge.skills()["notes"]["state"] == "vendored"
