"""Every path on a branch. docs/reference/format.md says what each one holds."""

from __future__ import annotations

TYPE_CHECKING = False  # the hook imports this, and `typing` would slow it
if TYPE_CHECKING:
    from skillforge.library.memos import Files
    from skillforge.store.objects import Entry, Tree

SKILLS = "skills"
BUNDLES = "bundles"
INSTALLED = f"{BUNDLES}/installed"
FORKS = "forks"
PINNED = "pinned"
DISABLED = "disabled"
QUARANTINE = "quarantine"
CONFLICTS = "conflicts"
MEMORY = "memory"
WORKSPACE = "workspace"
TESTS = "tests"
MEMORY_TESTS = "_memory"  # stands for a skill's name in `tests`
ATTACHING = "attach"  # names the conflict that `attach` left, where others have a commit's id
PROJECT_FILE = ".skillforge-project"  # in a skill's folder, so that it goes wherever the skill does
CHECKOUT = "project-checkout"  # only on the branch of a proposal for a project's skill: where that is

# Their entries are named after a skill, and follow it. `conflicts` has one below that for each dispute.
MARKS = (PINNED, DISABLED, QUARANTINE, CONFLICTS)
# They hold whole copies of skills.
SKILL_COPIES = (SKILLS, QUARANTINE, CONFLICTS)
# They hold only what follows from a skill's state.
RECORDS = (FORKS, PINNED, DISABLED)
# What an agent's branch has beside `bundles/` and the format file, which belong to `vendor`.
AGENT_FOLDERS = (SKILLS, FORKS, *MARKS, MEMORY, WORKSPACE, TESTS)


def skill_path(name: str) -> str:
    return f"{SKILLS}/{name}"


def installed_path(name: str) -> str:
    """A vendored skill as agents get it, where that is not byte for byte as upstream has it."""
    return f"{INSTALLED}/{name}"


def tests_path(name: str) -> str:
    return f"{TESTS}/{name}"


def bundle_path(name: str) -> str:
    return f"{BUNDLES}/{name}.toml"


def fork_path(name: str) -> str:
    return f"{FORKS}/{name}.toml"


def is_in(path: str, *folders: str) -> bool:
    folder, slash, _ = path.partition("/")
    return bool(slash) and folder in folders


def skill_of(path: str) -> str:
    """The skill that a file belongs to. Empty for any other file."""
    return path.split("/")[1] if is_in(path, SKILLS) else ""


def skill_tested_by(path: str) -> str:
    """The skill that a test is of. Empty for a test of memory, and for any other file."""
    name = path.split("/")[1] if is_in(path, TESTS) and path.count("/") > 1 else ""
    return "" if name == MEMORY_TESTS else name


def skill_named_by(path: str) -> str:
    """The skill that a file, a fork's record, a mark or a test belongs to. Empty for any other file."""
    name = path.split("/")[1] if is_in(path, SKILLS, FORKS, *MARKS) else skill_tested_by(path)
    return name.removesuffix(".toml") if is_in(path, FORKS) else name


def inside_skill(path: str) -> str:
    """A library path from its skill's folder. Empty for a record, which may be named after any skill."""
    return path if is_in(path, MEMORY) else "/".join(path.split("/")[2:])


def is_about_a_skill(path: str, tree: Tree) -> bool:
    """Whether a file is a skill's, a mark, a fork's or a bundle's record, or a test of a skill in `tree`."""
    if tested := skill_tested_by(path):
        return tree.entry(skill_path(tested)) is not None
    return is_in(path, FORKS, BUNDLES, *MARKS) or bool(skill_of(path) and inside_skill(path))


def project_of(files: Files, name: str) -> str:
    """The project that a skill belongs to. Empty if it is shared."""
    return files.text(f"{skill_path(name)}/{PROJECT_FILE}").removeprefix("\ufeff").strip()


def skill_entries(tree: Tree) -> dict[str, Entry]:
    return {name: entry for name, entry in tree.children(SKILLS).items() if entry.is_folder}
