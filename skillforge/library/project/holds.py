"""Show and settle a hold, which is the library's or a project's."""

from dataclasses import replace

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.library.context import Context
from skillforge.library.project.bases import fetch_bases
from skillforge.library.project.change import ProjectChange, Target, change_project, described
from skillforge.library.project.checkout import Checkout, StrPath, find_root, open_checkout
from skillforge.library.project.lock import Locked, checked_source
from skillforge.library.project.replica import Replica
from skillforge.library.upstream import bundles, fetching, holds, vendoring
from skillforge.library.upstream.catch_up import Outcome
from skillforge.library.upstream.holds import Hold, How, Resolved


def held(context: Context, name: str, project: StrPath | None) -> Hold:
    """Why a skill is held. With no `project`, the current folder's counts if only it holds the skill."""
    if project is None and not _is_the_projects_hold(context, name):
        return holds.held(context, name)
    with open_checkout(context.home, project or ".") as checkout:
        replica = _holding(context, checkout, name)
        return holds.held(replica.context, name)


def resolve(
    context: Context,
    name: str,
    how: How,
    dry_run: bool,
    project: StrPath | None,
    branch: str | None,
) -> Resolved:
    """Settle a hold, in the library or in a project, which is chosen as for `held`."""
    if project is None and branch is None and not _is_the_projects_hold(context, name):
        return holds.resolve(context, name, how, dry_run)
    results = []

    def build(checkout: Checkout) -> ProjectChange:
        replica, place = _holding(context, checkout, name), checkout.place(name)
        results.append(done := holds.resolve(replica.context, name, how))
        replica.write_back()
        if not dry_run and checkout.uncommitted(place):
            checkout.notes.append(f"{name} had uncommitted changes. A copy is in {checkout.back_up(name)}.")
        outcome = Outcome(
            done.name,
            "merged",
            f"conflicts settled {f'with --{how}' if isinstance(how, str) else 'by hand'}",
            review=done.review,
        )
        return described(checkout, "Resolve", [outcome])

    done = change_project(context, Target(project or ".", branch, dry_run), build)
    for note in done.notes:
        context.remark(note)
    return replace(results[0], commit=done.commit)


def _is_the_projects_hold(context: Context, name: str) -> bool:
    checkout = Checkout(context.home, find_root("."))
    if not checkout.has_lock:
        return False
    library = context.revision() if context.store.exists() else None
    if library and name in library.held():
        return False
    is_held = checkout.lock.skills.get(name, Locked()).held
    return bool(is_held) or (name in checkout.names() and not (library and library.has(name)))


def _holding(context: Context, checkout: Checkout, name: str) -> Replica:
    """A replica in which the skill is held as it was, though upstream may have moved on since."""
    checkout.require_lock()
    skills = checkout.lock.skills
    skill = skills.get(name, Locked())
    if name not in checkout.names():
        raise unknown("skill of the project", name, checkout.names(), "skillforge project status")
    if skill.source and not skill.held:
        raise SkillforgeError(
            f"{name} is not held.", "`skillforge project status` lists the skills that are."
        )
    # The project's own skill is held when upstream brings another of its name, and no lock records that.
    bases = fetch_bases(checkout, checkout.lock.of_bundle(skill.bundle) if skill.source else skills)
    if name in bases.problems:
        raise SkillforgeError(bases.problems[name])
    replica = Replica(context, checkout, bases)
    if not skill.source:
        bundles.update(replica.context)
        return replica
    vendor, home = replica.start.merged, replica.context.home
    fetched = fetching.fetch(home, checked_source(skill.source, checkout.origin), skill.waiting)
    fetched = replace(fetching.with_moves(home, fetched, vendor, vendor.bundles[skill.bundle]), ref=skill.ref)
    _, tip = replica.context.write_vendor(lambda tx: vendoring.update(tx, skill.bundle, fetched, name))
    bundles.merge_into_agent(replica.context, tip)
    return replica
