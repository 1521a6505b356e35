"""A person's review of proposals: show each as it would apply now, and approve or reject it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File, Folder
from skillforge.core.lazy import LazyModule
from skillforge.library import rewording, workspace
from skillforge.library.context import Context
from skillforge.library.diffs import FileDiff
from skillforge.library.memos import MEMOS
from skillforge.library.proposals import TRAILER, Filed, Queue, Verdict
from skillforge.library.proposed import Proposed
from skillforge.library.revision import Revision
from skillforge.store.broken import drop_broken
from skillforge.store.message import Commit, Message, iso_time
from skillforge.store.transaction import Transaction

if TYPE_CHECKING:
    from skillforge.library.project import lessons
else:  # few proposals are for a project
    lessons = LazyModule("skillforge.library.project.lessons")

State = Literal["open", "stale", "damaged"] | Verdict


@dataclass(frozen=True)
class Proposal:
    id: str
    summary: str
    state: State
    problem: str = ""  # why it is stale or damaged
    closed_by: str | None = None  # a commit
    date: str = ""
    actor: str = ""
    why: str = ""
    quote: str = ""  # the evidence's words
    evidence: str | None = None  # its conversation and turn
    run: str | None = None
    model: str | None = None
    skills: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # outside the library, that approval would change
    diffs: list[FileDiff] = field(default_factory=list)
    verified: str | None = None  # this and `trial` are as in `Change`
    trial: str | None = None
    project: str | None = None  # the checkout, if the skill is a project's
    branch: str | None = None  # that approval has just made there
    undone: bool = False  # it was approved, and that commit stands reverted
    commit: str = ""  # the tip of its own branch
    wording: dict[str, str] = field(default_factory=dict)  # by path, what it adds; only while it is open

    @property
    def standing(self) -> str:
        """Its state, as a person is told it."""
        return "undone" if self.undone else self.state


def list_proposals(context: Context, closed: bool = False) -> list[Proposal]:
    """Those that wait for a person, oldest first, and with `closed` the others too."""
    if not context.store.exists():
        return []
    queue, draft = Queue(context), context.store.draft(context.agent)
    return [_with_state(context, filed, draft) for filed in (queue.all() if closed else queue.waiting())]


def show(context: Context, proposal: str) -> Proposal:
    return _with_state(context, Queue(context).find(proposal), context.store.draft(context.agent))


def approve(
    context: Context,
    proposal: str,
    reopen: bool = False,
    dry_run: bool = False,
    branch: str | None = None,
    draft_tests: Callable[[Proposed], Folder] = lambda _: {},
    edit: Callable[[str, str], str] | None = None,
) -> Proposal:
    """Merge a proposal into the library as it is now, or into its project, perhaps on a new `branch`.

    `draft_tests` is for a lesson that an agent recorded for a project, where no later cycle can add one.
    `edit` is given each file's path and the text that the proposal adds there, and returns new words for it.
    """

    def build(transaction: Transaction) -> Proposal:
        filed = _undecided(context, transaction, proposal, reopen)
        try:
            commit = _apply(context, transaction.side_line() if texts else transaction, filed)
        except SkillforgeError as error:
            raise SkillforgeError(
                f"The proposal {filed.id} is {'damaged' if filed.damage() else 'stale'}. {error.message}",
                error.hint or f"`skillforge proposals reject {filed.id}` closes it.",
            ) from error
        if texts:  # the proposal itself applies, so a refusal now is of the new words
            filed = _reworded(filed, texts)
            commit = _apply(context, transaction, filed)
        return _report(context, filed, "approved", closed_by=commit)

    context.store.vendor()
    found = Queue(context).find(proposal)
    texts: dict[str, str] = {}
    if edit:
        approve(context, proposal, reopen, True, branch)  # so that nobody rewords what cannot be applied
        if not (wording := _wording(found)):
            raise SkillforgeError(f"The proposal {found.id} adds no text, so there is nothing to reword.")
        texts = {path: edit(path, text) for path, text in wording.items()}
        if Queue(context).find(proposal).commit != found.commit:
            raise SkillforgeError(f"The proposal {found.id} changed while you were rewording it.")
    if found.change and found.change.checkouts and not found.damage():
        return _approve_for_project(context, _reworded(found, texts), reopen, dry_run, branch, draft_tests)
    if branch is not None:
        raise SkillforgeError(f"The proposal {found.id} is not for a project's skill, so it makes no branch.")
    if dry_run:
        return context.write(build, dry_run)
    with context.store.locked():
        context.write(build, dry_run=True)  # so that a refusal does not leave a snapshot behind
        for path in _real_files(context, Queue(context).find(proposal)).values():
            workspace.mirror_file(context, path)
        return context.write(build)


def _wording(filed: Filed) -> dict[str, str]:
    passages = rewording.passages(filed.change) if filed.change else {}
    return {path: passage.text for path, passage in passages.items()}


def _reworded(filed: Filed, texts: Mapping[str, str]) -> Filed:
    if not (texts and filed.change and filed.commit):
        return filed
    change, commit = rewording.reworded(filed.change, filed.commit, texts)
    return replace(filed, change=change, commit=commit)


def _approve_for_project(
    context: Context,
    filed: Filed,
    reopen: bool,
    dry_run: bool,
    branch: str | None,
    draft_tests: Callable[[Proposed], Folder],
) -> Proposal:
    """An approved one may be reopened, since its edit may have been discarded or its branch deleted."""
    assert filed.change and filed.commit
    if not reopen:
        _undecided(context, context.store.draft(context.agent), filed.id)
    if not dry_run:
        context.store.check_writable(context.agent)
    done = lessons.approve(context, filed.change, filed.commit, branch, dry_run, draft_tests)
    for note in done.notes:
        context.remark(note)
    why = (
        f"It went to the branch {done.branch} of its project."
        if done.branch
        else "It went to its project's files."
    )
    if not dry_run:
        context.store.changes[done.root] = f"the lesson was written to {done.root}"
    message = Message(f'Approve "{filed.summary}"', "approve", why=why, trailers={TRAILER: filed.id})
    closing = context.write(lambda transaction: transaction.commit({}, message), dry_run)
    return replace(_report(context, filed, "approved", closed_by=closing), branch=done.branch)


def reject(context: Context, proposal: str, why: str = "") -> Proposal:
    """Close a proposal, so that what it says is not learned or proposed again."""

    def build(transaction: Transaction) -> Proposal:
        filed = _undecided(context, transaction, proposal)
        message = Message(f'Reject "{filed.summary}"', "reject", why=why, trailers={TRAILER: filed.id})
        return _report(context, filed, "rejected", closed_by=transaction.commit({}, message))

    context.store.vendor()
    rejected, queue = context.write(build), Queue(context)
    if queue.find(rejected.id).commit is None:
        drop_broken(context.store, queue.branch(rejected.id))
    return rejected


def _undecided(context: Context, transaction: Transaction, proposal: str, reopen: bool = False) -> Filed:
    filed = Queue(context, Revision.of(transaction)).find(proposal)
    is_in_force = filed.verdict == "approved" and not filed.undone
    if filed.closing and (is_in_force or not reopen):
        way_back = (
            f"`skillforge revert {filed.closing.id[:10]}` undoes it."
            if is_in_force and not (filed.change and filed.change.checkouts)
            else f"`skillforge proposals approve --reopen {filed.id}` applies it after all."
        )
        fate = f"{filed.verdict}{', and then undone' * filed.undone}"
        raise SkillforgeError(f"The proposal {filed.id} is closed: it was {fate}.", way_back)
    return replace(filed, undone=False)


def _real_files(context: Context, filed: Filed) -> dict[str, str]:
    """The files of this machine that a proposal would change, by their paths in the library."""
    paths = filed.change.notes if filed.change and not filed.damage() else []
    return {
        mirror.path(name): str(mirror.real(name))
        for mirror in workspace.mirrors(context)
        for name in mirror.written
        if mirror.path(name) in paths
    }


def _apply(context: Context, transaction: Transaction, filed: Filed) -> str:
    """Commit a proposal's change, and return the commit."""
    if (damage := filed.damage()) or not (filed.commit and filed.change):
        raise SkillforgeError(f"{damage[:1].upper()}{damage[1:]}.")
    # A person may have edited the real files since they were mirrored.
    for path, real in _real_files(context, filed).items():
        changes = {path: File.of(workspace.mirror_file(context, real, dry_run=True)[1])}
        if transaction.changes_anything(changes):
            transaction.commit(changes, Message(f"Save {path.partition('/')[2]}", "snapshot"))
    before = transaction.tree
    commit = filed.change.apply(transaction, _approval_message(filed.id, filed.commit))
    for path, _, limit in MEMOS.values():
        if limit and len(transaction.tree.text(path)) > max(limit, len(before.text(path))):
            raise SkillforgeError(f"{path} would pass its {limit:,} characters.")
    return commit


def _approval_message(proposal: str, commit: Commit) -> Message:
    """The proposal's own message. It stays automatic, so as not to reset the gate or get past a pin."""
    trailers = {key: value for key, value in commit.trailers.items() if key not in ("Op", "Actor", "Skills")}
    return Message(
        commit.subject,
        commit.op if commit.op in ("create", "reflect", "curate", "consolidate", "remove") else "edit",
        why=commit.reasons,
        actor=commit.actor if commit.is_automatic else "agent",
        quote=commit.quote,
        trailers=trailers | {TRAILER: proposal},
    )


def _with_state(context: Context, filed: Filed, draft: Transaction) -> Proposal:
    """Describe a proposal. One that waits is tried on `draft`, to tell whether it has gone stale."""
    if filed.closing and filed.verdict:
        return _report(context, filed, filed.verdict, closed_by=filed.closing.id)
    try:
        if filed.change and filed.commit and filed.change.checkouts and not filed.damage():
            lessons.rehearse(context.home, filed.change)
        else:
            _apply(context, draft.side_line(), filed)
    except lessons.AlreadyThereError as error:
        return _report(context, filed, "approved", error.message)
    except SkillforgeError as error:
        return _report(context, filed, "damaged" if filed.damage() else "stale", error.message)
    return _report(context, filed, "open")


def _report(
    context: Context, filed: Filed, state: State, problem: str = "", closed_by: str | None = None
) -> Proposal:
    report = Proposal(filed.id, filed.summary, state, problem, closed_by, undone=filed.undone)
    commit, change = filed.commit, filed.change
    if not (commit and change) or filed.damage():
        return report
    return replace(
        report,
        commit=commit.id,
        wording=_wording(filed) if state == "open" else {},
        date=iso_time(commit.time),
        actor=commit.actor,
        why=commit.reasons,
        quote=commit.quote,
        evidence=commit.trailers.get("Evidence"),
        run=commit.trailers.get("Run"),
        model=commit.trailers.get("Model"),
        skills=change.about,
        files=lessons.files_of(change) if change.checkouts else list(_real_files(context, filed).values()),
        project=next(iter(change.checkouts), None),
        diffs=change.diffs,
        verified=commit.trailers.get("Verified"),
        trial=commit.trailers.get("Trial"),
    )
