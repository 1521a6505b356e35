"""One command's change to a project: to its files or, with a branch, as a commit that leaves them alone."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.redact import redact
from skillforge.core.text import count, one_line
from skillforge.library.context import Context
from skillforge.library.project.bases import Bases
from skillforge.library.project.checkout import SKILLS, Checkout, StrPath, open_checkout
from skillforge.library.project.lock import LOCK, portable
from skillforge.library.project.parts import put_parts
from skillforge.library.upstream.bundles import Merged, UpdateReport
from skillforge.library.upstream.catch_up import Outcome
from skillforge.library.upstream.vendoring import Vendoring
from skillforge.store.message import MAX_SUBJECT


class Target(NamedTuple):
    """Where a change goes."""

    project: StrPath = "."  # any folder of it
    branch: str | None = None
    dry_run: bool = False
    is_root: bool = False  # the folder is the project, though it be inside a repository or another project


@dataclass(frozen=True)
class ProjectChange(UpdateReport):
    """`agents` has one entry, with no name, for the project."""

    subject: str = ""  # of the commit
    why: str = ""
    notes: list[str] = field(default_factory=list)
    root: str = ""
    files: list[str] = field(default_factory=list)  # those that changed, from `root`
    branch: str | None = None  # this and `commit` are set only if a branch was made
    commit: str | None = None


def change_project(
    context: Context, target: Target, build: Callable[[Checkout], ProjectChange]
) -> ProjectChange:
    """Run `build` on the checkout, or on a copy of its last commit, and keep what it gathered."""
    with ExitStack() as stack:
        real = checkout = stack.enter_context(open_checkout(context.home, target.project, target.is_root))
        copy = None
        if target.branch is not None:
            if not real.repository:
                raise SkillforgeError(f"{real.root} is not in a git repository, so it can have no branch.")
            real.repository.check_new_branch(target.branch)
            copy = stack.enter_context(real.repository.copy(real.repository.head(), real.places()))
            checkout = Checkout(context.home, copy.root, real.root)
        done = build(checkout)
        changes = checkout.changes()
        done = replace(done, root=str(real.root), files=[one.path for one in changes], notes=checkout.notes)
        if target.dry_run or not changes:
            return done
        checkout.journal.write(changes)
        written = [one.path for one in changes if one.wanted]
        if copy and target.branch:
            deleted = [one.path for one in changes if not one.wanted]
            commit = copy.commit(written, deleted, _message(done), target.branch)
            if real.uncommitted(real.real(SKILLS)):
                done.notes.append("The branch starts from the last commit, without your uncommitted changes.")
            return replace(done, branch=target.branch, commit=commit)
        for trigger in context.triggers.after_project_change:
            with context.warning("Links from `connect --project` may still hide files from git"):
                trigger(context)
        if ignored := real.repository.ignored(written) if real.repository else []:
            done.notes.append(
                f"Git ignores {count(len(ignored), 'file')} of these, such as {ignored[0]}. "
                "Teammates get them only if you use `git add -f`, or change .gitignore."
            )
        return done


def described(
    checkout: Checkout,
    verb: str,
    more: Sequence[Outcome],
    bases: Bases | None = None,
    report: UpdateReport | None = None,
) -> ProjectChange:
    """Write the lock, and report the replica's outcomes with those in `more` and what was left alone."""
    put_parts(checkout)
    checkout.put_lock()
    report, problems = report or UpdateReport([], []), bases.problems if bases else {}
    merged = next(iter(report.agents), Merged(""))
    outcomes = {one.name: one for one in (*reversed(more), *merged.skills)}
    vendored = [replace(one, source=portable(one.source, checkout.origin)) for one in report.bundles]
    for problem, name in {problem: name for name, problem in problems.items()}.items():
        skill = checkout.lock.skills[name]
        vendored.append(
            Vendoring(skill.bundle or name, skill.source, skill.commit, skill.commit, error=problem)
        )
    names = sorted(outcomes)
    what = ", ".join(names) if 0 < len(names) <= 3 else count(len(names), "skill") if names else LOCK
    origins = [one.bundle for one in report.bundles if one.changed]
    subject = f"{verb} {what}" + f" from {', '.join(origins)}" * bool(origins)
    return ProjectChange(
        vendored,
        [Merged("", None, [outcomes[name] for name in names], merged.diff, "", merged.dead_links)],
        subject,
    )


def _message(done: ProjectChange) -> str:
    """What a pull request should say: the versions, each skill's outcome, and what to review."""
    versions, outcomes, attention = [], [], []
    for one in done.bundles:
        old = f"{one.old_commit[:10]} to " * (one.old_commit not in ("", one.commit))
        versions += [f"From {one.source}{f', {old}{one.commit[:10]}' * bool(one.commit)}."] * bool(
            one.changed
        )
        attention += [f"- {text}" for text in (one.error, *one.collisions) if text]
    for skill in (skill for merged in done.agents for skill in merged.skills):
        outcomes.append(f"- {skill.name}: {skill.summary}")
        if skill.result == "held":
            attention.append(
                f"- {skill.name} is held. Settle it with `skillforge project resolve {skill.name}`."
            )
        attention += [f"- {skill.name}: review {place}" for place in skill.review]
        attention += [f"- {skill.name}: upstream {warning}" for warning in skill.warnings]
    paragraphs = [[done.why] * bool(done.why), versions, outcomes, attention and ["To review:", *attention]]
    body = ["\n".join(map(one_line, lines)) for lines in paragraphs if lines]
    return redact("\n\n".join([one_line(done.subject, MAX_SUBJECT), *body])) + "\n"
