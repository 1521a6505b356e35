"""What waits for a decision: look at a held or quarantined skill, and settle a held one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File, Folder
from skillforge.core.paths import checked_name
from skillforge.core.text import count
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.diffs import FileDiff, diff_folders
from skillforge.library.forks import describe_conflicts
from skillforge.library.history.quarantine import copies
from skillforge.library.revision import Revision
from skillforge.library.upstream import resolve as resolving
from skillforge.library.upstream.resolve import Held
from skillforge.merge import Conflict, Prefer
from skillforge.merge.decisions import Choice, Decision, Decisions
from skillforge.merge.markers import has_markers
from skillforge.store.message import iso_time

How = Literal["ours", "theirs", "both", "model"] | Sequence[Choice] | Callable[[str, str], str]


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
    decisions: list[Decision] = field(default_factory=list)  # empty if the choice is of a whole skill
    is_live: bool = True  # false for a skill of upstream's that has yet to arrive


@dataclass(frozen=True)
class Resolved:
    name: str
    commit: str | None  # None after a dry run
    review: list[str]
    diff: list[FileDiff]  # from our held version
    passages: list[str] = field(default_factory=list)  # what each of a list's choices came to


@dataclass(frozen=True)
class QuarantinedCopy:
    name: str
    commit: str  # that set it aside; empty if the gate did not
    date: str
    reasons: list[str]
    diffs: list[FileDiff]  # from the live skill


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
        _is_two_skills(revision, seen),
        _decisions(seen).all if seen.base and seen.theirs else [],
        revision.has(seen.name),
    )


def resolve(context: Context, name: str, how: How, dry_run: bool = False) -> Resolved:
    """Merge a held skill, settling only its conflicts by `how`.

    A list has a choice for each of the hold's `decisions`. A function is given each conflicted file's path
    and its text with markers, and returns the new text.
    """
    revision = context.revision()
    seen = resolving.held(revision, checked_name(name))
    if how == "both" and not _is_two_skills(revision, seen) and seen.theirs:
        how = ["both" for _ in _decisions(seen).all] or how
    review = seen.merge().review
    trailers: dict[str, str] = {}
    passages: list[str] = []
    if callable(how):
        folder, manner = _settled_by_hand(seen, how), "by hand"
    elif not isinstance(how, str):
        folder, passages = _settled_one_by_one(seen, how)
        manner = f"by choosing {', '.join(map(_option, how))}"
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
    return Resolved(
        seen.successor, None if dry_run else commit, review, diff_folders(seen.ours, folder), passages
    )


def quarantined(revision: Revision) -> list[QuarantinedCopy]:
    """Every copy that waits, by skill and then newest first."""
    found = []
    for name in revision.tree.children(layout.QUARANTINE):
        live = revision.folder(name)
        found += [
            QuarantinedCopy(
                name,
                commit.id,
                iso_time(commit.time),
                [line[2:] for line in commit.body.split("\n") if line.startswith("- ")],
                diff_folders(live, revision.objects.tree(entry.id).folder("")),
            )
            for commit, entry in copies(revision, name)
        ] or [
            QuarantinedCopy(
                name, "", "", [], diff_folders(live, revision.tree.folder(f"{layout.QUARANTINE}/{name}"))
            )
        ]
    return found


def _is_two_skills(revision: Revision, seen: Held) -> bool:
    return bool(seen.ours and not seen.base) or (seen.successor != seen.name and revision.has(seen.successor))


def _decisions(seen: Held) -> Decisions:
    return Decisions(seen.merge(), cache(seen.preferring))


def _option(choice: Choice) -> str:
    return choice if isinstance(choice, str) else "edit"


def check_choices(name: str, decisions: Sequence[Decision], options: Sequence[str]) -> None:
    """Refuse anything but one of its options for each decision."""
    if not decisions or len(options) != len(decisions):
        has, got = count(len(decisions), "conflict"), count(len(options), "choice")
        raise SkillforgeError(
            f"{name} has {has} to choose for, and got {got}.",
            f"`skillforge resolve {name}` shows what there is to choose.",
        )
    for number, (decision, option) in enumerate(zip(decisions, options, strict=True), 1):
        if option not in decision.options:
            raise SkillforgeError(
                f"Conflict {number} of {name}, in {decision.path}, cannot be settled with '{option}'.",
                f"Choose one of: {', '.join(decision.options)}.",
            )


def _settled_one_by_one(seen: Held, choices: Sequence[Choice]) -> tuple[Folder, list[str]]:
    decisions = _decisions(seen)
    check_choices(seen.name, decisions.all if seen.base and seen.theirs else [], list(map(_option, choices)))
    if "edit" in map(str, choices):
        raise SkillforgeError("An edit needs its text.", "Give a function from the passage to its new text.")
    choices = [cache(one) if callable(one) else one for one in choices]  # each is asked once
    return decisions.settled(choices), decisions.outcomes(choices)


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
