"""Join two `vendor` branches. A bundle comes whole from the side that updated it later."""

from dataclasses import replace

from skillforge.library.forks import Changes
from skillforge.library.records import Bundle, bundle_path, encode
from skillforge.library.shelf import Release, release, skill_path
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction

# A bundle, and the release from which each of its skills' files come.
_Choice = tuple[Bundle, dict[str, Release]]


def join_vendor(transaction: Transaction, their_tip: str) -> list[str]:
    """Returns a note on each thing that a person might not expect."""
    objects = transaction.objects
    common = objects.merge_base(transaction.head, their_tip) or their_tip
    if common == their_tip:
        return []
    if common == transaction.head:
        transaction.move_to(their_tip)
        return []
    base, ours, theirs = (release(objects, commit) for commit in (common, transaction.head, their_tip))
    notes: list[str] = []
    chosen: dict[str, _Choice] = {}
    for name in sorted(ours.bundles.keys() | theirs.bundles.keys()):
        chosen |= _choose(name, base, ours, theirs, notes)

    changes: Changes = {"skills": None, "bundles": None}
    owners: dict[str, str] = {}
    for name, (bundle, sources) in sorted(chosen.items(), key=lambda item: -item[1][0].updated):
        taken = {skill: about for skill, about in bundle.skills.items() if skill in owners}
        for skill in bundle.skills.keys() - taken.keys():
            owners[skill] = name
            changes[skill_path(skill)] = sources[skill].entry(skill)
        notes += [
            f"{skill} is in both {owners[skill]} and {name}; the one in {owners[skill]} stays"
            for skill in taken
        ]
        left_out = sorted(
            {*bundle.left_out, *(about.upstream_name or skill for skill, about in taken.items())}
        )
        kept = {skill: about for skill, about in bundle.skills.items() if skill not in taken}
        changes[bundle_path(name)] = encode(replace(bundle, skills=kept, left_out=left_out))
    why = "\n".join(
        ["Each bundle is as the machine that updated it last has it.", *(f"- {note}" for note in notes)]
    )
    transaction.commit(changes, Message("Join another machine's bundles", "vendor", why=why), merge=their_tip)
    return notes


def _choose(name: str, base: Release, ours: Release, theirs: Release, notes: list[str]) -> dict[str, _Choice]:
    was = base.bundles.get(name)
    sides = [side for side in (ours, theirs) if side.bundles.get(name) != was] or [ours]
    # An update on one side outweighs a removal on the other: nothing is lost that way.
    sides = sorted(
        (side for side in sides if name in side.bundles), key=lambda side: -side.bundles[name].updated
    )
    if not sides:
        return {}
    bundle = sides[0].bundles[name]
    sources = dict.fromkeys(bundle.skills, sides[0])
    if len(sides) == 1:
        return {name: (bundle, sources)}

    other = sides[1].bundles[name]
    if other.source != bundle.source and not other.skills.keys() & bundle.skills.keys():
        free = next(
            f"{name}-{n}" for n in range(2, 999) if f"{name}-{n}" not in ours.bundles | theirs.bundles
        )
        notes.append(f"two different bundles were named {name}; the one from {other.source} is now {free}")
        return {name: (bundle, sources), free: (other, dict.fromkeys(other.skills, sides[1]))}
    # Skills that only the other machine picked stay, at their own version, until the next update.
    known = {old for skill, about in bundle.skills.items() for old in (skill, *about.formerly)}
    picked = {
        skill: replace(about, commit=about.commit or other.commit)
        for skill, about in other.skills.items()
        if bundle.chosen_only and skill not in known and not (was and skill in was.skills)
    }
    bundle = replace(bundle, skills=dict(sorted((bundle.skills | picked).items())))
    return {name: (bundle, sources | dict.fromkeys(picked, sides[1]))}
