"""A lesson about a project's skill: a proposal in a person's library, whose approval changes the project.

Its branch has two commits. The first puts the project's skill and tests where the library's would be, and
names the checkout. The second is the lesson. Neither is ever merged into an agent's branch.
"""

import tomllib
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File, Folder
from skillforge.core.home import Home
from skillforge.core.lazy import LazyModule
from skillforge.core.paths import is_name
from skillforge.library import forks, layout
from skillforge.library.context import Context
from skillforge.library.forks import Changes
from skillforge.library.layout import skill_path, tests_path
from skillforge.library.project.checkout import SKILLS, Checkout, StrPath, find_root
from skillforge.library.project.lock import LOCK
from skillforge.library.proposed import Proposed
from skillforge.library.skills import check_files
from skillforge.merge import merge_folders
from skillforge.skill.edit import has_rule
from skillforge.skill.layout import main_text
from skillforge.store.message import Commit, Message
from skillforge.store.transaction import Transaction

if TYPE_CHECKING:
    from skillforge.library.project import change as changing
else:  # it loads all of `update`, which only an approval needs
    changing = LazyModule("skillforge.library.project.change")


class AlreadyThereError(SkillforgeError):
    """The project has the lesson: the team has merged it."""


def checkout_with(home: Home, folder: StrPath, name: str) -> Checkout | None:
    """The checkout that `folder` is in, if it has a lock and a skill of this name."""
    checkout = Checkout(home, find_root(folder))
    return checkout if is_name(name) and name in team_skills(checkout) else None


def team_skills(checkout: Checkout) -> list[str]:
    """The skills that a project with a lock shares. It need not be readable for that."""
    with suppress(SkillforgeError, OSError):
        if checkout.has_lock:
            return [
                name
                for name, places in checkout.copies(checkout.lock.skills).items()
                if checkout.place(name) in places
            ]
    return []


def as_in_a_library(checkout: Checkout, names: Collection[str]) -> Changes:
    """What puts these skills of the project, and their tests, in place of any that a library has."""
    return {
        path: checkout.read(place) or None
        for name in names
        for path, place in (
            (skill_path(name), checkout.place(name)),
            (tests_path(name), checkout.tests_place(name)),
        )
    }


def begin_proposal(transaction: Transaction, checkout: Checkout, name: str) -> None:
    """Make the first of a proposal's two commits."""
    roots = [checkout.root, *([checkout.repository.main_checkout()] if checkout.repository else [])]
    marker = File.of("".join(f"{root}\n" for root in dict.fromkeys(roots)))
    transaction.left_alone = {}  # the worktree's files are not in the way of what never reaches it
    changes = as_in_a_library(checkout, [name]) | {layout.CHECKOUT: marker}
    transaction.commit(changes, Message(f"Copy {name} from its project", "snapshot"))


def for_the_team(tests: Folder) -> Folder:
    """Tests without the fields that mean something only in one person's library."""
    import tomli_w

    shared = dict(tests)
    for path, file in tests.items():
        with suppress(ValueError):
            fields = tomllib.loads(file.data.decode("utf-8-sig"))
            if kept := {key: fields[key] for key in fields if key not in ("project", "commit")}:
                shared[path] = (
                    file if kept == fields else File.of(tomli_w.dumps(kept, multiline_strings=True))
                )
    return shared


def root_of(change: Proposed) -> Path:
    """The checkout in which the lesson was learned or, if that worktree has gone, the main one."""
    roots = [Path(line) for line in change.checkouts]
    if root := next((root for root in roots if root.is_absolute() and (root / LOCK).is_file()), None):
        return root
    raise SkillforgeError(f"Its project, {roots[0]}, is not on this machine.")


def files_of(change: Proposed) -> list[str]:
    """The files of a project that approval would change."""
    folder = Path(change.checkouts[0], SKILLS).parent  # which is laid out as a branch is
    return [str(folder / path) for path in change.paths]


def rehearse(home: Home, change: Proposed) -> None:
    """Refuse as approval would, and change nothing."""
    _put(Checkout(home, root_of(change)), change)


def is_merged(home: Home, change: Proposed) -> bool:
    try:
        rehearse(home, change)
    except (SkillforgeError, OSError) as error:
        return isinstance(error, AlreadyThereError)
    return False


def approve(
    context: Context,
    change: Proposed,
    commit: Commit,
    branch: str | None,
    dry_run: bool,
    draft_tests: Callable[[Proposed], Folder],
) -> "changing.ProjectChange":
    """Give the lesson to its project. The message has nothing of the conversation that it came from."""

    def build(checkout: Checkout) -> changing.ProjectChange:
        name = _put(checkout, change)
        drafted = {} if change.tests or commit.actor != "agent" or dry_run else draft_tests(change)
        for path, file in drafted.items():
            checkout.put_file(f"{checkout.tests_place(name)}/{path}", file)
        checks = {"The verifier's verdict": "Verified", "Its trial": "Trial"}
        lines = [
            f"{label}: {commit.trailers[key]}." for label, key in checks.items() if key in commit.trailers
        ]
        lines += [
            f"`skillforge test {name}` runs its test." if change.tests or drafted else "It has no test."
        ]
        origin = (
            "An agent learned this, and a person approved it." if commit.is_automatic else "Taught by hand."
        )
        return changing.ProjectChange([], [], commit.subject, " ".join([origin, *lines]))

    return changing.change_project(context, changing.Target(root_of(change), branch, dry_run), build)


def _put(checkout: Checkout, change: Proposed) -> str:
    """Merge the lesson into the skill as the project has it now, and return its present name."""
    (old_name,) = change.skills
    heirs = (name for name, skill in checkout.lock.skills.items() if old_name in skill.formerly)
    name = old_name if checkout.has_skill_at(checkout.place(old_name)) else next(heirs, "")
    if not name:
        where = "The project's last commit" if checkout.root != checkout.origin else "The project"
        raise SkillforgeError(f"{where} has no skill named {old_name}.")
    checkout.check_links(name)
    base, proposed = (side.folder(old_name) for side in (change.before, change.after))
    ours = checkout.read(checkout.place(name), base)
    merge = merge_folders(base, ours, proposed)
    added = [line for _, line in change.lines("+") if not line.startswith("#")]
    is_said = added and not change.lines("-") and all(has_rule(main_text(ours), line, None) for line in added)
    if is_said or (merge.clean and merge.files == ours):
        raise AlreadyThereError("The project already has this lesson.")
    if not merge.clean:
        raise SkillforgeError(f"{name} has changed since ({forks.describe_conflicts(merge)}).")
    check_files(name, ours, merge.files)
    checkout.put(checkout.place(name), merge.files)
    old, new = (side.tree.folder(tests_path(old_name)) for side in (change.before, change.after))
    tests = {
        path: file
        for path, file in checkout.read(checkout.tests_place(name)).items()
        if path in new or path not in old
    }
    checkout.put(
        checkout.tests_place(name),
        tests | for_the_team({path: new[path] for path in new.keys() - old.keys()}),
    )
    return name
