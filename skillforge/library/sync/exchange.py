"""Sync the whole library, all agents included, through a git remote."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from skillforge.core.config import set_value
from skillforge.core.errors import SkillforgeError
from skillforge.core.files import Folder
from skillforge.core.paths import is_name
from skillforge.core.state import open_state
from skillforge.core.text import count
from skillforge.library import layout, proposals, usage, workspace
from skillforge.library.context import Context, Note
from skillforge.library.revision import Revision
from skillforge.library.sync import last_used
from skillforge.library.sync.agent import Joined, join_agent
from skillforge.library.sync.checks import check_branch, check_no_secrets
from skillforge.library.sync.last_used import read_dates, with_dates
from skillforge.library.sync.vendor import join_vendor
from skillforge.store.history import count_commits
from skillforge.store.message import Message
from skillforge.store.objects import UNREADABLE
from skillforge.store.remote import RejectedError, Remote, Seen, Tips
from skillforge.store.sources import Source
from skillforge.store.store import VENDOR, Store
from skillforge.store.transaction import Transaction

_ATTEMPTS = 8


@dataclass
class SyncReport:
    remote: str
    is_first: bool  # nothing had been pushed there from this machine
    pulled: int = 0  # commits
    pushed: int = 0
    notes: list[str] = field(default_factory=list)
    unsettled: list[str] = field(default_factory=list)  # what needs a person

    def __str__(self) -> str:
        return f"pulled {count(self.pulled, 'commit')} from {self.remote}, and pushed {self.pushed:,}"


def sync(
    context: Context, remote: str | None = None, allow: Sequence[str] = (), dry_run: bool = False
) -> SyncReport:
    """Fetch, merge and push. `remote` is remembered. `allow` lets commits leave that hold a secret."""
    address = context.settings.sync.remote if remote is None else str(remote)
    if remote is None and not address:
        raise SkillforgeError(
            "No remote is set.", "Make an empty git repository, and run `skillforge sync URL`."
        )
    source = Source.parse(address)
    seen = Seen.load(context.home, source.address)
    seen.allowed += [_commit_to_allow(context, ref) for ref in allow]
    report = SyncReport(source.address, not seen.has_pushed)
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            _exchange(
                context,
                Remote(context.dry_store.home if dry_run else context.home, source),
                seen,
                report,
                dry_run,
            )
            break
        except RejectedError:
            if attempt == _ATTEMPTS:
                raise
    if not dry_run and source.address != context.settings.sync.remote:
        set_value(context.home, "sync.remote", source.address)
    if context.store.has_agent(context.agent):
        context.name_left_alone()
    return report


def _commit_to_allow(context: Context, ref: str) -> str:
    if commit := context.store.objects.resolve(ref):
        return commit
    raise SkillforgeError(f"'{ref}' is not a commit in this library.")


def _exchange(context: Context, remote: Remote, seen: Seen, report: SyncReport, dry_run: bool) -> None:
    """One attempt to fetch, merge and push, which adds what it did to `report`."""
    store = context.dry_store if dry_run else context.store
    theirs, usage_tip = _fetch(context, remote, seen, dry_run)
    objects = store.drafts if dry_run else store.objects
    for agent in store.agents():
        context.for_agent(agent).write(lambda _: None, dry_run)
    ours = _ours(store)
    for branch, tip in ours.items():
        if not branch.startswith("proposal/") and tip != theirs.get(branch):
            check_branch(objects, tip, theirs.get(branch) or store.root(), f"Your branch {branch}")
    checked = list(ours.values())
    check_no_secrets(objects, checked, theirs.values(), seen.allowed)

    def count_missing(tips: Tips, known: Tips) -> int:
        return count_commits(objects.path, tips.values(), known.values())

    report.pulled += count_missing(theirs, ours)
    notes, vendor = context.write_vendor(lambda tx: join_vendor(tx, theirs.get(VENDOR, tx.head)), dry_run)
    report.notes += notes
    report.unsettled.clear()
    for branch in sorted(ours.keys() | theirs.keys()):
        if branch.startswith("agent/"):
            _join(context, branch.removeprefix("agent/"), theirs.get(branch), vendor, report, dry_run)
        elif branch not in ours and not dry_run:
            store.move(branch, None, theirs[branch])
    ours = _ours(store)
    # A proposal never moves, so one that the remote already has is left as it is.
    outgoing = {
        branch: tip
        for branch, tip in ours.items()
        if tip != theirs.get(branch) and not (branch in theirs and branch.startswith("proposal/"))
    }
    report.pushed = count_missing(outgoing, theirs)
    if dry_run:
        return
    # Again, for what the merges and any hand edits have committed since.
    check_no_secrets(objects, outgoing.values(), [*theirs.values(), *checked], seen.allowed)
    seen.tips = theirs
    seen.save(context.home)
    agents = [branch.removeprefix("agent/") for branch in ours if branch.startswith("agent/")]
    if (dates := _exchange_dates(context, agents, usage_tip)) and dates != usage_tip:
        remote.push(outgoing | {last_used.BRANCH: dates})
    else:
        remote.push(outgoing)
    seen.tips, seen.has_pushed = theirs | outgoing, True
    seen.save(context.home)


def _fetch(context: Context, remote: Remote, seen: Seen, dry_run: bool) -> tuple[Tips, str | None]:
    """The remote's checked branches, and the tip of its last-used dates."""
    everything = remote.tips()
    if everything and VENDOR not in everything:
        raise SkillforgeError(
            f"{seen.address} is not a skillforge library: it has branches, but none named vendor.",
            "Sync with an empty repository.",
        )
    store = context.dry_store if dry_run else context.store
    with store.locked():
        ours = store.branches()
    theirs, usage_tip = _shared(everything), everything.get(last_used.BRANCH)
    changed = [branch for branch, tip in theirs.items() if tip != ours.get(branch)]
    objects = store.drafts if dry_run else store.objects
    remote.fetch(changed + [last_used.BRANCH] * bool(usage_tip), objects)
    for branch in sorted(changed, key=lambda branch: branch != VENDOR):
        if not branch.startswith("proposal/"):  # those are checked when they are shown or approved
            known = ours.get(branch, ours[VENDOR])
            check_branch(objects, theirs[branch], known, f"The branch {branch} of {seen.address}")
    return theirs, usage_tip


def _join(
    context: Context, agent: str, their_tip: str | None, vendor: str, report: SyncReport, dry_run: bool
) -> None:
    """Merge the remote's branch of one agent, and `vendor`, into ours."""
    store = context.dry_store if dry_run else context.store
    if their_tip and not store.has_agent(agent):
        removed = store.branches(f"removed/{agent}/").values()
        if any(store.objects.is_ancestor(their_tip, tip) for tip in removed):
            return
        report.notes.append(f"the agent {agent} is new on this machine")
        if dry_run:
            return
        store.move(f"agent/{agent}", None, store.root())
    receiver = context.for_agent(agent)
    mirrored = [f"{layout.WORKSPACE}/{mirror.label}" for mirror in workspace.mirrors(receiver)]

    def build(transaction: Transaction) -> tuple[Joined, Revision]:
        transaction.vendor = vendor if dry_run else transaction.vendor
        return join_agent(transaction, their_tip, receiver.policy(), mirrored), Revision.of(transaction)

    joined, revision = receiver.write(build, dry_run)
    prefix = "" if agent == context.agent else f"--agent {agent} "
    report.notes += joined.notes
    for name in revision.unsettled():
        report.unsettled.append(f"{name} is held: skillforge {prefix}resolve {name}")
    for item in joined.quarantined:
        report.unsettled.append(f"{item.name} arrived hollowed out, and was quarantined: {item.reasons[0]}")
    for folder, files in joined.withheld.items():
        report.notes.append(f"the change to {folder} {_propose(receiver, folder, files, dry_run)}")


def _propose(context: Context, folder: str, files: Folder, dry_run: bool) -> str:
    """File another machine's change to a mirrored folder as a proposal, and say what became of it."""
    message = Message(f"Take another machine's change to {folder}", "edit", actor="curator")
    try:
        done = proposals.submit(context, lambda tx: tx.commit({folder: files}, message), dry_run, review=True)
    except SkillforgeError as error:
        return f"was not applied, and stays in history: {error.message}"
    return f"waits for approval, as proposal {done.proposal}"


def _exchange_dates(context: Context, agents: list[str], tip: str | None) -> str | None:
    """Take in other machines' last-used dates, and return a commit that has ours too."""
    objects, dates = context.store.objects, {}
    with open_state(context.home, usage.SCHEMA) as state:
        for agent in agents:
            theirs = read_dates(objects, tip, agent, context.clock())
            usage.merge_last_used(state, agent, theirs)
            # Transcripts also name skills that are not in the library, and those stay private.
            known = theirs.keys() | context.store.at(f"agent/{agent}").tree.children(layout.SKILLS).keys()
            times = usage.last_used(state, agent)
            dates[agent] = {skill: int(time) for skill, time in times.items() if time and skill in known}
    return with_dates(objects, tip, dates, context.clock)


def status_notes(context: Context, revision: Revision) -> list[Note]:
    notes = []
    if address := context.settings.sync.remote:
        ours, branch = context.store.branches(), context.branch
        theirs = Seen.load(context.home, address).tips
        mine, other = ([tips[name] for name in (branch, VENDOR) if name in tips] for tips in (ours, theirs))
        other = [tip for tip in other if revision.objects.resolve(tip)]
        ahead, behind = (
            count_commits(revision.objects.path, *pair) for pair in ((mine, other), (other, mine))
        )
        text = f"{ahead} ahead and {behind} behind {address}, as of the last fetch"
        notes.append(Note("remote", text, "skillforge sync" if ahead or behind else ""))
    return notes


def _ours(store: Store) -> Tips:
    """A proposal for a project's skill stays here, since it holds the project's files."""
    tips = _shared(store.branches())
    for branch in [one for one in tips if one.startswith("proposal/")]:
        with suppress(*UNREADABLE):
            if store.objects.tree(tips[branch]).entry(layout.CHECKOUT):
                del tips[branch]
    return tips


def _shared(branches: Tips) -> Tips:
    """The branches that travel. A remote's others, and names that would be unsafe here, are ignored."""

    def is_shared(kind: str, *names: str) -> bool:
        return len(names) == {VENDOR: 0, "agent": 1, "proposal": 2}.get(kind) and all(map(is_name, names))

    return {branch: tip for branch, tip in branches.items() if is_shared(*branch.split("/"))}
