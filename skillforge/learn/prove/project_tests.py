"""The tests of a project's skills. They run as a library's do, and need no library."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillforge.core.errors import SkillforgeError
from skillforge.learn.prove.baselines import UPSTREAM, Baseline
from skillforge.learn.prove.cases import Case
from skillforge.learn.prove.evals import EVALS_FILE
from skillforge.learn.prove.guidance import NO_GUIDANCE, Guidance, without_evals
from skillforge.learn.runs import draft_revision
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.project.bases import fetch_bases
from skillforge.library.project.checkout import Checkout, find_root
from skillforge.library.project.lessons import as_in_a_library, team_skills
from skillforge.library.revision import Revision


@dataclass(frozen=True)
class ProjectTests:
    checkout: Checkout
    skills: list[str]  # those that stand in for any of the library's with their names
    revision: Revision

    def path(self, path: str) -> str:
        """Where a file of `revision` really is."""
        name, inside = layout.skill_named_by(path), layout.inside_skill(path)
        place = self.checkout.tests_place if layout.is_in(path, layout.TESTS) else self.checkout.place
        return f"{place(name)}/{inside}" if name in self.skills else path

    def baseline(self, case: Case, against: str) -> Baseline:
        """The skill at one of the project's commits, or at its locked version."""
        checkout, name = self.checkout, case.skill
        if against == UPSTREAM:
            bases = fetch_bases(checkout, {name} & checkout.lock.skills.keys())
            if name in bases.problems:
                raise SkillforgeError(bases.problems[name])
            folder, label = bases.found[name].installed if bases.found else {}, UPSTREAM
        elif commit := checkout.repository and checkout.repository.resolve(against):
            folder, label = checkout.committed(commit, checkout.place(name)), f"at {commit[:7]}"
        else:
            raise SkillforgeError(
                f"'{against}' is not a commit of this project's.", f"Give one, or `{UPSTREAM}`."
            )
        return (
            Baseline(Guidance(name, without_evals(folder), ""), label)
            if folder
            else Baseline(NO_GUIDANCE, "no skill")
        )


def project_tests(context: Context) -> ProjectTests | None:
    """The library as it is, with the tested skills of the current folder's project, if that has a lock."""
    checkout = Checkout(context.home, find_root("."))
    if not checkout.has_lock:
        return None
    library = context.revision() if context.store.exists() else draft_revision(context)
    names: Sequence[str] = [
        name
        for name in team_skills(checkout)
        if not library.has(name)
        or (checkout.root / checkout.tests_place(name)).is_dir()
        or (checkout.root / checkout.place(name) / EVALS_FILE).is_file()
    ]
    drafts = Revision(context.dry_store.drafts, library.commit, library.vendor)
    return ProjectTests(checkout, [*names], drafts.with_changes(as_in_a_library(checkout, names)))


def leave_out_project(context: Context, names: Sequence[str], option: str, hint: str) -> None:
    """For an option that needs a library's history: refuse a project's skill, or say that it is skipped."""
    if not ((project := project_tests(context)) and project.skills):
        return
    text = f"{option} reads your library's history, so it does not cover the project's"
    named = [skill for skill in project.skills if skill in (name.partition("/")[0] for name in names)]
    library = context.revision().names() if context.store.exists() else []
    if absent := [skill for skill in named if skill not in library]:
        raise SkillforgeError(f"{text} {absent[0]}.", hint)
    if not context.store.exists():
        raise SkillforgeError(f"{text} skills.", hint)
    if named or not names:
        context.remark(f"{text} {', '.join(named) or 'skills'}. {hint}")
