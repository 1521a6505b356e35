"""`project status`: how each of a project's skills stands to the lock and to upstream. It changes nothing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from skillforge.core.errors import SkillforgeError
from skillforge.library.context import Context, Note
from skillforge.library.project.bases import fetch_bases
from skillforge.library.project.checkout import Checkout, StrPath, find_root, open_checkout
from skillforge.library.project.lock import Locked, checked_source, content_hash
from skillforge.library.project.replica import Replica
from skillforge.library.upstream import bundles
from skillforge.library.upstream.browsing import Offered
from skillforge.library.upstream.catch_up import Outcome
from skillforge.skill.layout import main_file
from skillforge.store.addresses import read_request

State = Literal["edited", "uncommitted", "behind", "held", "missing", "unlinked", "unknown"]


@dataclass(frozen=True)
class ProjectSkill:
    name: str
    states: list[State]  # none if it is as upstream has it now
    detail: str
    source: str
    ref: str
    commit: str


@dataclass(frozen=True)
class ProjectStatus:
    root: str
    skills: list[ProjectSkill]  # with those that an update would add
    notes: list[Note]  # about this person's machine, and so no fault of the project's

    @property
    def is_in_order(self) -> bool:
        """An edit that is committed is the team's choice, and no fault."""
        return all(state == "edited" for skill in self.skills for state in skill.states)


def status(context: Context, project: StrPath, notes_on: Callable[[Path], list[Note]]) -> ProjectStatus:
    with open_checkout(context.home, project) as checkout:
        checkout.require_lock()
        locked = checkout.lock.skills
        for name in locked:
            checkout.check_links(name)
        bases = fetch_bases(checkout, locked)
        replica, problems, outcomes = Replica(context, checkout, bases), bases.problems, dict[str, Outcome]()
        for bundle in replica.start.merged.bundles:
            try:
                merged = bundles.update(replica.context, bundle).agents[0]
            except SkillforgeError as error:
                problems |= dict.fromkeys(checkout.lock.of_bundle(bundle), error.message)
            else:
                outcomes |= {one.renamed_from or one.name: one for one in merged.skills}
        skills = [
            _describe(checkout, name, locked.get(name, Locked()), outcomes.get(name), problems.get(name, ""))
            for name in sorted({*locked, *outcomes})
        ]
        return ProjectStatus(str(checkout.root), skills, notes_on(checkout.root))


def as_in(context: Context, project: StrPath, source: str, offers: list[Offered]) -> list[Offered]:
    """Mark as installed what the project has of a source, whatever the person's library has."""
    checkout, origin = Checkout(context.home, find_root(project)), read_request(source).source
    taken = {
        skill.path
        for skill in checkout.lock.skills.values()
        if skill.source and origin.is_same(checked_source(skill.source, checkout.root).address)
    }
    return [replace(one, installed=one.path in taken) for one in offers]


def _describe(
    checkout: Checkout, name: str, skill: Locked, outcome: Outcome | None, problem: str
) -> ProjectSkill:
    place, is_locked = checkout.place(name), name in checkout.lock.skills
    folder = checkout.seen(place)
    is_there = bool(main_file(folder))
    is_edited = is_locked and is_there and content_hash(folder) != skill.unedited
    # No lock records that the project's own skill has the name of a new one of upstream's.
    is_held = (
        outcome.result == "held" and bool(skill.held or not skill.source) if outcome else bool(skill.held)
    )
    states: dict[State, bool] = {
        "missing": is_locked and not is_there,
        "edited": is_edited,
        "uncommitted": is_edited and checkout.uncommitted(place),
        "held": is_held,
        "behind": bool(outcome) and not is_held,
        "unlinked": is_locked and is_there and not checkout.is_linked(name),
        "unknown": bool(problem),
    }
    detail = problem or skill.held * is_held
    if outcome and not detail:
        detail = outcome.detail if is_held else f"after an update: {outcome.summary}"
    found = [state for state, holds in states.items() if holds]
    return ProjectSkill(name, found, detail, skill.source, skill.ref, skill.commit)
