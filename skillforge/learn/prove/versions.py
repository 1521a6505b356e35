"""The versions of a test's guidance through history, oldest first."""

from typing import NamedTuple

from skillforge.learn.prove.baselines import name_at
from skillforge.learn.prove.cases import Case
from skillforge.learn.prove.guidance import Guidance, guidance_for, with_change
from skillforge.library import layout
from skillforge.library.memos import RULES
from skillforge.library.revision import Revision
from skillforge.store.message import Commit


class PastGuidance(NamedTuple):
    commit: Commit  # that brought it
    skill: str  # its name then
    guidance: Guidance


def versions_of(revision: Revision, case: Case, skill: str = "", since: str = "") -> list[PastGuidance]:
    """Follow first parents back, across renames, to the start or to the first commit that `since` has.

    Commits that lack the skill, or change nothing that the agent is given, make no version.
    """
    objects, skill, is_memory = revision.objects, skill or case.skill, case.skill == layout.MEMORY_TESTS
    versions, last_seen = list[PastGuidance](), None
    while True:
        commit = objects.commit(revision.commit)
        if is_memory or revision.has(skill):
            seen = revision.entry(skill), revision.tree.entry(layout.MEMORY if is_memory else RULES.path)
            guidance = versions[-1].guidance if seen == last_seen else guidance_for(revision, case, skill)
            if versions and versions[-1].guidance == guidance:
                versions.pop()
            versions.append(PastGuidance(commit, skill, guidance))
            last_seen = seen
        if not commit.parents or (since and objects.is_ancestor(commit.id, since)):
            return versions[::-1]
        parent = revision.at(commit.parents[0])
        if revision.entry(skill) not in (None, parent.entry(skill)):
            skill = name_at(revision, skill, parent) or skill
        revision = parent


def versions_within(
    revision: Revision, case: Case, before: PastGuidance, merge: PastGuidance
) -> list[PastGuidance]:
    """Replay the other machine's side of a merge, commit by commit, on what came before the merge.

    Tried alone, that side could pass where only the two sides together fail.
    """
    ours, theirs = merge.commit.parents[:2]
    side = revision.at(theirs)
    skill = name_at(revision.at(merge.commit.id), merge.skill, side)
    versions = versions_of(side, case, skill, since=ours) if skill else []
    if len(versions) < 2:
        return []
    base, *steps, last = versions
    replayed = [
        step._replace(guidance=with_change(before.guidance, base.guidance, step.guidance)[0])
        for step in steps
    ]
    return [before, *replayed, last._replace(guidance=merge.guidance)]
