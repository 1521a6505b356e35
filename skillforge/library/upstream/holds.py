"""What waits for a decision: look at a held or quarantined skill, and settle a held one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File, Folder
from skillforge.core.paths import checked_name
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.diffs import FileDiff, diff_folders
from skillforge.library.forks import describe_conflicts
from skillforge.library.upstream import resolve as resolving
from skillforge.library.upstream.resolve import Held
from skillforge.merge import Conflict, Prefer
from skillforge.merge.markers import has_markers


@dataclass(frozen=True)
class Disagreement:
    path: str
    reason: str
    places: list[Conflict]  # each with `base`, `ours` and `theirs`


@dataclass(frozen=True)
class Hold:
    name: str
    because: str
    other_side: str  # "upstream", or "other machine" after a sync
    conflicts: list[Disagreement]
    ours: list[FileDiff]  # from the base
    upstream: list[FileDiff]
    two_skills: bool = False  # two different skills want one name, and `both` keeps them


@dataclass(frozen=True)
class Resolved:
    name: str
    commit: str | None  # None after a dry run
    review: list[str]
    diff: list[FileDiff]  # from our held version


def held(context: Context, name: str) -> Hold:
    """Why a skill is held, and what each side changed."""
    revision = context.revision()
    seen = resolving.held(revision, checked_name(name))
    conflicts = [
        Disagreement(path, why, seen.conflicts(path)) for path, why in seen.merge().conflicts.items()
    ]
    ours, upstream = (diff_folders(seen.base, side) for side in (seen.ours, seen.theirs))
    return Hold(
        seen.name,
        seen.because,
        "upstream" if seen.conflict in ("", f"{layout.CONFLICTS}/{layout.ATTACHING}") else "other machine",
        conflicts,
        ours,
        upstream,
        bool(seen.ours and not seen.base) or (seen.successor != seen.name and revision.has(seen.successor)),
    )


def resolve(
    context: Context,
    name: str,
    how: Literal["ours", "theirs", "both", "model"] | Callable[[str, str], str],
    dry_run: bool = False,
) -> Resolved:
    """Merge a held skill, settling only its conflicts by `how`.

    A function is given each conflicted file's path and its text with markers, and returns the new text.
    """
    seen = resolving.held(context.revision(), checked_name(name))
    review = seen.merge().review
    trailers: dict[str, str] = {}
    if callable(how):
        folder, manner = _settled_by_hand(seen, how), "by hand"
    elif how == "model":
        folder, review, trailers = _settled_by_model(context, seen)
        manner = "with the model"
    elif how in ("ours", "theirs"):
        folder, manner = seen.preferring(how), f"in favour of {how}"
        review = seen.merge(prefer=Prefer(how)).review
    elif how == "both":
        folder, manner = seen.preferring("ours"), "by keeping both"
    else:
        raise SkillforgeError(f"'{how}' is not one of ours, theirs, both and model.")
    commit, moved = context.write(
        lambda tx: resolving.settle(tx, seen, folder, manner, review, trailers, how == "both"), dry_run
    )
    review = [*review, *moved]
    return Resolved(seen.successor, None if dry_run else commit, review, diff_folders(seen.ours, folder))


def quarantine_diff(context: Context, name: str) -> list[FileDiff]:
    """The diff from the live skill to its quarantined copy."""
    revision, name = context.revision(), checked_name(name)
    if not revision.is_quarantined(name):
        raise SkillforgeError(f"{name} has no quarantined copy.")
    return diff_folders(revision.folder(name), revision.tree.folder(f"{layout.QUARANTINE}/{name}"))


def _settled_by_model(context: Context, seen: Held) -> tuple[Folder, list[str], dict[str, str]]:
    resolver = context.triggers.new_resolver(context)
    merge = seen.merge(resolver.ask)
    if resolver.failure:
        raise resolver.failure
    if not merge.clean:
        raise SkillforgeError(
            f"The model could not settle {seen.name} ({describe_conflicts(merge)}).",
            "It sees only prose, and must keep what both sides added. Use --edit, --ours or --theirs.",
        )
    return merge.files, merge.review, resolver.trailers()


def _settled_by_hand(seen: Held, edit: Callable[[str, str], str]) -> Folder:
    merge = seen.merge()
    for path, reason in merge.conflicts.items():
        if path not in merge.marked:
            raise SkillforgeError(
                f"{path} cannot be settled in an editor: {reason}.",
                "Use --ours or --theirs, then edit the result.",
            )
    folder = dict(merge.files)
    for path, file in merge.marked.items():
        text, size = edit(path, file.text), merge.marker_sizes[path]
        if has_markers(text, size):
            raise SkillforgeError(
                f"{seen.name}/{path} still has conflict markers.",
                f"Remove the lines that start with {'<' * size}, {'=' * size} or {'>' * size}.",
            )
        folder[path] = File.of(text, file.mode)
    return folder
