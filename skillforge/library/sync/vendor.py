"""Join two `vendor` branches. A bundle's files come from the later update, and both sides' choices hold."""

from collections.abc import Iterator
from dataclasses import replace

from skillforge.library.combine import changed_one
from skillforge.library.records import Bundle
from skillforge.library.release import Original, Release, release
from skillforge.library.upstream.selection import Pick, counterpart, selection_changes, skills_of
from skillforge.library.versions import free_name
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction


def join_vendor(transaction: Transaction, their_tip: str) -> list[str]:
    """Returns a note on each thing that a person might not expect."""
    objects = transaction.objects
    common = objects.merge_base(transaction.head, their_tip) or their_tip
    if common == their_tip:
        return []
    if common == transaction.head:
        transaction.move_to(their_tip)
        return []
    join = _Join(*(release(objects, commit) for commit in (common, transaction.head, their_tip)))
    for name in sorted(join.ours.bundles.keys() | join.theirs.bundles.keys()):
        join.add_bundle(name)
    changes = selection_changes(join.bundles, join.named_picks())
    why = [
        "Each bundle is as the machine that updated it last has it.",
        *(f"- {note}" for note in join.notes),
    ]
    message = Message("Join another machine's bundles", "vendor", why="\n".join(why))
    transaction.commit(changes, message, merge=their_tip)
    return join.notes


class _Join:
    def __init__(self, base: Release, ours: Release, theirs: Release) -> None:
        self.base, self.ours, self.theirs = base, ours, theirs
        self.bundles: dict[str, Bundle] = {}
        self.picks: list[Pick] = []
        self.notes: list[str] = []

    def add_bundle(self, name: str) -> None:
        was = self.base.bundles.get(name)
        sides = [side for side in (self.ours, self.theirs) if name in side.bundles]
        lead, *others = sorted(sides, key=lambda side: -side.bundles[name].updated)
        bundle = lead.bundles[name]
        if not others:
            # A removal outweighs an update, since forks stay. It does not outweigh skills chosen meanwhile.
            if was is None or (
                was.chosen_only and any(not counterpart(one, self.base) for one in skills_of(lead, name))
            ):
                self._add_whole(name, lead, name)
            return
        other = others[0].bundles[name]
        if other.source != bundle.source and not other.skills.keys() & bundle.skills.keys():
            if was and was.source in (bundle.source, other.source):  # one side put another in its place
                self._add_whole(name, others[0] if was.source == bundle.source else lead, name)
                return
            free = free_name(name, [*self.ours.bundles, *self.theirs.bundles, *self.bundles])
            self.notes.append(
                f"two different bundles were named {name}; the one from {other.source} is now {free}"
            )
            self._add_whole(name, lead, name)
            self._add_whole(name, others[0], free)
            return
        was = was or Bundle(chosen_only=True)
        self.bundles[name] = replace(
            bundle,
            source=bundle.source
            if bundle.updated != was.updated
            else changed_one(was.source, bundle.source, other.source),
            ref=changed_one(was.ref, bundle.ref, other.ref) if was.source else bundle.ref,
            chosen_only=changed_one(was.chosen_only, bundle.chosen_only, other.chosen_only),
            left_out=[*bundle.left_out, *(set(other.left_out) - set(was.left_out))],
            gone=other.gone | bundle.gone,
        )
        self.picks += self._picks(name, was, lead, others[0])

    def _add_whole(self, name: str, side: Release, new_name: str) -> None:
        bundle = self.bundles[new_name] = replace(side.bundles[name], left_out=[*side.bundles[name].left_out])
        self.picks += [Pick.of(skill, new_name, bundle) for skill in skills_of(side, name)]

    def _picks(self, name: str, was: Bundle, lead: Release, follower: Release) -> Iterator[Pick]:
        bundle, other = lead.bundles[name], follower.bundles[name]
        has_updated = bundle.updated != was.updated
        for skill in skills_of(lead, name):
            old, twin = counterpart(skill, self.base), counterpart(skill, follower)
            if twin:
                yield self._shared(name, old, skill, twin, has_updated)
            elif old and not has_updated and any(one.tree == skill.tree for one in other.gone.values()):
                continue  # the other machine updated this skill alone, and found it deleted
            elif not old or old.upstream_name not in set(other.left_out) - set(was.left_out):
                yield Pick.of(skill, name, bundle)
        for skill in skills_of(follower, name):
            is_chosen = bundle.chosen_only or skill.about.upstream_name or skill.about.commit
            if not counterpart(skill, lead) and not counterpart(skill, self.base):
                if is_chosen or not has_updated or skill.upstream_name in bundle.left_out:
                    yield Pick.of(skill, name, bundle)
                else:
                    self.bundles[name].gone.update(skill.about.deleted(skill.name, skill.tree))

    def _shared(self, name: str, old: Original, skill: Original, twin: Original, has_updated: bool) -> Pick:
        is_newer = old and not has_updated and skill.entry == old.entry and twin.entry != old.entry
        is_newer = is_newer or twin.about.updated > max(skill.about.updated, skill.record.updated)
        pick = Pick.of(twin if is_newer else skill, name, skill.record)
        aliases = [side.name if side.about.upstream_name else "" for side in (old, skill, twin)]
        names = dict.fromkeys([*twin.about.formerly, twin.name, *skill.about.formerly, skill.name])
        pick = pick.renamed(changed_one(*aliases) or pick.upstream_name)
        formerly = [one for one in names if one != pick.name]
        return replace(pick, about=replace(pick.about, formerly=formerly, id=skill.about.id or twin.about.id))

    def named_picks(self) -> list[Pick]:
        """Where two want one name, the skill that has it here keeps it."""

        def precedence(pick: Pick) -> tuple[bool, float]:
            is_ours = pick.original.successor(self.ours).name == pick.name
            is_old = pick.original.successor(self.base).name == pick.name
            return not (is_ours and is_old), 0 if is_old else -self.bundles[pick.bundle].updated - is_ours / 2

        named: dict[str, Pick] = {}
        wanted = {pick.name.casefold() for pick in self.picks}
        for pick in sorted(self.picks, key=precedence):
            winner = named.setdefault(pick.name.casefold(), pick)
            if winner is pick:
                continue
            if winner.name != pick.name and all(self.base.original(one.name) for one in (winner, pick)):
                named[f"/{pick.name}"] = pick  # they differ in case, and both were there already
                continue
            earlier = [pick.upstream_name, *reversed(pick.about.formerly)]
            if free := next((one for one in earlier if one.casefold() not in wanted), ""):
                wanted.add(free.casefold())
                named[free.casefold()] = pick.renamed(free)
                self.notes.append(f"two skills were named {pick.name}; {pick.upstream_name} is {free} again")
            else:
                self.bundles[pick.bundle].left_out.append(pick.upstream_name)
                self.notes.append(
                    f"{pick.name} is in both {winner.bundle} and {pick.bundle}; "
                    f"the one in {winner.bundle} stays"
                )
        return list(named.values())
