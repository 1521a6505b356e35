"""Import the skills that a user already has: as their own, or as upstream's version plus their edits."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from skillforge.core.errors import SkillforgeError
from skillforge.core.paths import folded
from skillforge.core.text import count
from skillforge.library import forks, skills
from skillforge.library.context import Context
from skillforge.library.forks import Changes
from skillforge.library.layout import bundle_path, skill_path
from skillforge.library.records import CHOICE, Bundle, Vendored, encode
from skillforge.library.release import release
from skillforge.library.revision import Revision
from skillforge.library.upstream import vendoring
from skillforge.library.upstream.bundles import own_skills
from skillforge.library.upstream.contents import without_secrets
from skillforge.library.upstream.installed import LINKED, Installed, read_installed
from skillforge.library.upstream.provenance import Provenance, Upstream, as_edited
from skillforge.library.upstream.trust import trust
from skillforge.library.upstream.update import merge_vendor
from skillforge.store.checkouts import check_out
from skillforge.store.message import Message
from skillforge.store.sources import Source
from skillforge.store.transaction import Transaction


@dataclass(frozen=True)
class Imported:
    name: str
    result: Literal["own", "vendored", "fork", "present", "skipped"]
    detail: str = ""
    path: str = ""  # where it was found
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Traced:
    skill: Installed
    upstream: Upstream
    version: Provenance


class NothingImportedError(SkillforgeError):
    """Every skill was skipped. `reason` says why the first one was."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"Nothing was imported. {reason}")
        self.reason = reason


def import_skills(
    context: Context, directory: str | os.PathLike[str], source: str | None = None, dry_run: bool = False
) -> list[Imported]:
    """Copy a folder of skills, or one skill, into the library. The folder is left as it is.

    A skill from `source`, or from the source that `npx skills` or its own git clone records, is vendored
    at the version that was installed, and its local differences become a fork.
    """
    installed, skipped = read_installed(Path(directory).expanduser(), context.home.root)
    traced = _trace(context, installed, source, skipped)
    taken = set(own_skills(context)) if context.store.exists() else set()
    if not dry_run:
        context.store.check_writable(context.agent)
        for item in traced.values():
            trust(context.home, item.upstream.source)
    _, vendor = context.write_vendor(lambda tx: _vendor_installed(tx, list(traced.values()), taken), dry_run)

    def build(transaction: Transaction) -> list[Imported]:
        if traced:
            transaction.vendor = vendor if dry_run else transaction.vendor
            # What is already installed and in use needs no approval.
            merge_vendor(transaction, replace(context.policy(), hold_scripts=False))
        wanted = (skill for skill in installed if skill.name not in skipped)
        return [_import_one(transaction, skill, traced.get(skill.name)) for skill in wanted]

    results = context.write(build, dry_run) + [
        Imported(name, "present" if why == LINKED else "skipped", why) for name, why in skipped.items()
    ]
    if all(item.result == "skipped" for item in results):
        raise NothingImportedError(f"{results[0].name}: {results[0].detail}")
    return results


def _trace(
    context: Context, installed: list[Installed], source: str | None, skipped: dict[str, str]
) -> dict[str, Traced]:
    """Find upstream's version of each skill with a source. One whose source fails is added to `skipped`."""
    groups: dict[tuple[str, str], list[Installed]] = {}
    for skill in installed:
        if source is not None or skill.source:
            groups.setdefault((skill.source, skill.ref) if source is None else (source, ""), []).append(skill)
    traced = {}
    for (address, ref), group in groups.items():
        try:
            origin = Source.parse(address)
            clone = group[0].clone if source is None else None
            checkout = clone.checkout if clone else check_out(context.home, origin, ref, with_history=True)
            upstream = Upstream(origin, ref, checkout)
        except SkillforgeError as error:
            if source is not None:
                raise
            # Taking them as the user's own would cut them off from updates for good.
            skipped |= {skill.name: f"{error.message} Try again, or use --from." for skill in group}
            continue
        for skill in group:
            if version := upstream.installed_version(skill):
                traced[skill.name] = Traced(skill, upstream, version)
    return traced


def _vendor_installed(transaction: Transaction, traced: list[Traced], taken: set[str]) -> None:
    """On `vendor`: add each skill at its installed version, so that the next update merges from there."""
    for upstream in dict.fromkeys(item.upstream for item in traced):
        vendor = release(transaction.objects, transaction.head)
        in_use = set(map(folded, [*taken, *vendor.skills]))
        new = [item for item in traced if item.upstream is upstream and folded(item.skill.name) not in in_use]
        if not new:
            continue
        name = vendoring.bundle_name(vendor, upstream.source, None)
        first = Bundle(upstream.source.address, upstream.ref, new[0].version.commit, chosen_only=True)
        bundle = vendor.bundles.get(name, first)
        added = {item.skill.name: Vendored(item.version.path, commit=item.version.commit) for item in new}
        changes: Changes = {skill_path(item.skill.name): item.version.folder for item in new}
        changes[bundle_path(name)] = encode(
            replace(
                bundle,
                skills=dict(sorted((bundle.skills | added).items())),
                updated=bundle.updated or float(transaction.clock()),
            )
        )
        why = [
            f"From {upstream.source.address}.",
            *(f"- {item.skill.name}: {_how(item.version)}" for item in new),
        ]
        subject = f"Add {count(len(new), 'installed skill')} of {name}"
        message = Message(subject, "vendor", tuple(added), "\n".join(why), trailers={CHOICE: "import"})
        transaction.commit(changes, message)


def _import_one(transaction: Transaction, skill: Installed, traced: Traced | None) -> Imported:
    """Import one skill on the agent's branch. A failure is reported, and blocks no other skill."""
    skill = skill.as_version_of(
        traced.version.folder if traced else Revision.of(transaction).folder(skill.name)
    )
    traced = traced and replace(traced, skill=skill)
    notes, start = list(skill.notes), transaction.head
    try:
        result, detail = _fork(transaction, traced, notes) if traced else _own(transaction, skill, notes)
    except SkillforgeError as error:
        transaction.move_to(start)
        return Imported(skill.name, "skipped", error.message, str(skill.place), notes)
    return Imported(skill.name, result, detail, str(skill.place), notes)


def _own(
    transaction: Transaction, skill: Installed, notes: list[str]
) -> tuple[Literal["own", "present"], str]:
    folder = without_secrets(skill.folder, Revision.of(transaction).folder(skill.name), notes)
    if Revision.of(transaction).folder(skill.name) == folder:
        return "present", "the library already has it"
    message = Message(f"Import {skill.name}", "create", why="It was installed before skillforge managed it.")
    skills.create(transaction, skill.name, folder, message)
    return "own", ""


def _fork(
    transaction: Transaction, traced: Traced, notes: list[str]
) -> tuple[Literal["vendored", "fork", "present"], str]:
    revision, name, version = Revision.of(transaction), traced.skill.name, traced.version
    base = revision.base(name)
    if not revision.has(name) or not base or not traced.upstream.source.is_same(base.record.source):
        raise SkillforgeError(f"The name '{name}' belongs to another skill, or to one that was removed.")
    edited = without_secrets(as_edited(traced.skill, version.folder), version.folder, notes)
    if edited == version.folder:
        return "vendored", _how(version)
    # The library may have a later version than was installed, so the edits are merged and not copied.
    merge = forks.merge_versions(version.folder, edited, revision.folder(name), [version.path])
    if not merge.clean:
        raise SkillforgeError(
            f"Its edits conflict with the library's version ({forks.describe_conflicts(merge)})."
        )
    if merge.files == revision.folder(name):
        return "present", "the library already has its edits"
    why = f"The installed copy differed from upstream's ({_how(version)})."
    skills.write(transaction, name, merge.files, Message(f"Import local edits to {name}", "edit", why=why))
    return "fork", f"{_how(version)}, with your edits"


def _how(version: Provenance) -> str:
    if not version.commit:
        return "as the source folder has it now"
    return f"upstream {version.commit[:7]}, {'by its hash' if version.by_hash else 'the nearest version'}"
