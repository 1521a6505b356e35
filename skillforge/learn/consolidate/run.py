"""Consolidate a workspace's instruction and memory files, and the agent's own memory."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from skillforge.core.errors import BusyError, SkillforgeError
from skillforge.core.files import File
from skillforge.core.text import count
from skillforge.hosts.workspace import Place
from skillforge.learn.consolidate.exceptions import tied_by_exceptions
from skillforge.learn.consolidate.outcome import Doubt, as_approved, changed_texts, diff_pages, tidy
from skillforge.learn.consolidate.places import workspace_places
from skillforge.learn.consolidate.statements import Identity, Page, read_page
from skillforge.learn.consolidate.tidy_run import Tidied, TidyRun, tidy_run
from skillforge.learn.journal import NothingToDoError
from skillforge.learn.memory import memory_lock
from skillforge.learn.prove.gate import Trial
from skillforge.learn.prove.tidy_gate import objection_to
from skillforge.library import layout, workspace
from skillforge.library.context import Context
from skillforge.library.history.revert import undone
from skillforge.library.memos import MEMOS
from skillforge.library.proposals import Queue
from skillforge.model.tokens import estimate_tokens
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction

_MOST_DOUBTS = 5  # proposals for one set of files in one run

# Reads some files, first committing them if told to. It also gives their folder in the library.
Reader = Callable[[bool], tuple[str, dict[str, Page]]]


def consolidate(
    context: Context, folder: str | os.PathLike[str] | None, dry_run: bool, watch: bool | None
) -> Tidied:
    """Tidy a workspace, by default the current folder, and the agent's memory."""
    settings, is_named = context.settings, folder is not None or watch is not None
    with tidy_run(context, "consolidate", dry_run) as run:
        is_library = Path.cwd().is_relative_to(context.home.agents.resolve())
        path = workspace.workspace_folder(context, folder or ".") if is_named or not is_library else None
        if path and watch is not None and not dry_run:
            _watch(context, path, watch)
        if path and not settings.learn.consolidate_workspace:
            run.report.left_alone.append(f"{path}: learn.consolidate_workspace is off.")
        elif path and _workspace_names(context, path):
            _tidy_workspace(run, path, scheduled=False)
        elif path and is_named and watch is None:
            raise SkillforgeError(
                f"{path} has none of {', '.join(settings.workspace.files)}, and no recent daily notes.",
                "The setting workspace.files names the files to tidy.",
            )
        if settings.learn.consolidate_memory:
            try:
                _tidy_memory(run, scheduled=False)
            except BusyError as error:
                run.report.left_alone.append(f"memory/: {error.message}")
    return run.report


def memory_pass(context: Context) -> str:
    """Tidy the agent's memory, for the cycle."""
    if not context.revision().tree.children(layout.MEMORY):
        raise NothingToDoError("there is no memory yet")
    with tidy_run(context, "consolidate", dry_run=False) as run:
        _tidy_memory(run, scheduled=True)
    return run.report.line_for_schedule()


def workspace_pass(context: Context) -> str:
    """Tidy the watched folders, for the cycle."""
    folders = [
        Path(one.folder) for one in workspace.mirrors(context) if one.watched and os.path.isdir(one.folder)
    ]
    if not folders:
        raise NothingToDoError("no folder is watched", "`skillforge consolidate DIR --watch` adds one.")
    with tidy_run(context, "consolidate", dry_run=False) as run:
        for folder in folders:
            _tidy_workspace(run, folder, scheduled=True)
    return "; ".join([run.report.line_for_schedule(), *run.report.left_alone])


def _watch(context: Context, folder: Path, watched: bool) -> None:
    with context.store.locked():
        context.store.ready(context.agent)
        mirrors = workspace.Mirrors(context.home)
        mirrors.for_folder(context.agent, folder).watched = watched
        mirrors.save()


def _workspace_names(context: Context, folder: Path) -> list[str]:
    """List the files to tidy, with the daily notes oldest first."""
    settings, today = context.settings.workspace, date.fromtimestamp(context.clock())
    days = reversed(range(min(settings.days, 36_500)))
    names = [*settings.files, *(f"memory/{today - timedelta(ago)}.md" for ago in days)]
    return [name for name in dict.fromkeys(names) if os.path.lexists(folder / name)]


def _tidy_workspace(run: TidyRun, folder: Path, scheduled: bool) -> None:
    if not run.dry_run:
        workspace.write_back(run.context)
    links = {name: workspace.own_name(folder, name) for name in _workspace_names(run.context, folder)}
    found = workspace.mirror_folder(run.context, folder, list(links), dry_run=True)
    locked = [name for name in found.files if workspace.is_read_only(folder / name)]
    run.report.left_alone += [error.message for error in found.left_alone.values()]
    run.report.left_alone += [f"{name} is read-only." for name in locked]
    places = workspace_places(folder, links, {name: file.text for name, file in found.files.items()})

    def read(names: list[str], commit: bool) -> tuple[str, dict[str, Page]]:
        now = workspace.mirror_folder(run.context, folder, names, dry_run=not commit)
        pages = {name: read_page(name, file.text, places[name]) for name, file in now.files.items()}
        return now.mirror.path(""), pages

    # Tidied apart, so that neither set relies on a change to the other that may never be approved.
    tracked = [name for name in found.files if scheduled and workspace.is_tracked(folder / name)]
    for review in (False, True):
        if names := [name for name in found.files if name not in locked and (name in tracked) == review]:
            _tidy_files(run, str(folder), partial(read, names), scheduled, review)


def _tidy_memory(run: TidyRun, scheduled: bool) -> None:
    def read(_: bool) -> tuple[str, dict[str, Page]]:
        tree, pages = run.context.revision().tree, {}
        for memo in MEMOS.values():
            if text := tree.text(memo.path):
                pages[memo.path] = read_page(memo.path, text, Place(is_log=True, most_characters=memo.limit))
        return "", pages

    if run.context.store.exists():
        with nullcontext() if run.dry_run else memory_lock(run.context.home, run.context.agent):
            _tidy_files(run, layout.MEMORY, read, scheduled)


def _tidy_files(run: TidyRun, topic: str, read: Reader, scheduled: bool, review: bool = False) -> None:
    """Tidy some files together. The model is asked with no lock held, so they are read again afterwards."""
    prefix, shown = read(False)
    held = _held(run.context, prefix, shown, scheduled) | _tied(run.context, topic, shown)
    operations, unseen = run.model.operations(topic, list(shown.values()), held)
    verdicts = (
        run.model.verify(tidy(list(shown.values()), operations, held).in_question) if operations else {}
    )
    objection = Trial()
    if topic == layout.MEMORY and (
        planned := changed_texts(shown, tidy(list(shown.values()), operations, held, verdicts).pages)
    ):
        rehearsal = partial(_commit_texts, prefix, shown, False, planned, run.message("Tidy memory", ""))
        objection = objection_to(run.context, rehearsal)
    with nullcontext() if run.dry_run else run.context.store.locked():
        prefix, pages = read(not run.dry_run)
        held |= _tied(run.context, topic, pages)
        outcome, standing = tidy(list(pages.values()), operations, held, verdicts), pages
        if texts := changed_texts(pages, outcome.pages):
            subject = f"Tidy {count(len(outcome.removed), 'statement')} in {', '.join(texts)}"
            why = "\n".join(f"- {one}" for one in outcome.removed)
            message = objection.noted_in(run.message(subject, why, verdict=outcome.verdict))
            build = partial(_commit_texts, prefix, pages, run.dry_run, texts, message)
            diffs = diff_pages(pages, outcome.pages)
            if run.make(subject, build, diffs, review or bool(objection.word), outcome.removed):
                standing = outcome.pages
        _propose(run, outcome.doubts, prefix, standing)
    run.report.refused += outcome.refused
    run.report.tokens_before += sum(estimate_tokens(page.text) for page in pages.values())
    run.report.tokens_after += sum(estimate_tokens(page.text) for page in standing.values())
    for name, page in standing.items():
        if excess := page.place.excess(page.text):
            run.report.left_alone.append(f"{name} is past {excess}.")
    arrived = _identities(pages.values()).keys() - _identities(shown.values()).keys()
    if run.model.failure and outcome.doubts[_MOST_DOUBTS:]:
        return  # what found no room as a proposal is to be asked about again
    run.remember((topic, one) for one in _identities(standing.values()).keys() - unseen - arrived)


def _propose(run: TidyRun, doubts: Sequence[Doubt], prefix: str, pages: Mapping[str, Page]) -> None:
    for doubt in doubts[:_MOST_DOUBTS]:
        approved = as_approved(pages, doubt)
        if texts := changed_texts(pages, approved):
            message = run.message(doubt.subject, doubt.why, verdict=doubt.verdict)
            build = partial(_commit_texts, prefix, pages, run.dry_run, texts, message)
            run.make(doubt.subject, build, diff_pages(pages, approved), review=True)
    run.report.left_alone += [f"One proposal too many: {doubt.why}" for doubt in doubts[_MOST_DOUBTS:]]


def _held(context: Context, prefix: str, pages: Mapping[str, Page], scheduled: bool) -> frozenset[Identity]:
    """Find the statements that are a person's to decide on, whatever a verifier may say of them now.

    They are those of a rewrite that waits or was rejected and, on the schedule, of a run that was reverted.
    """
    if not context.store.exists() or not context.store.has_agent(context.agent):
        return frozenset()
    revision = context.revision()
    queue = Queue(context, revision)
    filed = (one.commit for one in (*queue.waiting(), *queue.rejected()) if one.change)
    commits = [commit for commit in filed if commit and commit.trailers.keys() & {"Verified", "Trial"}]
    commits += map(revision.objects.commit, undone(revision) if scheduled else ())

    def statements_at(commit: str) -> Counter[Identity]:
        tree = revision.objects.tree(commit)
        return _identities(
            read_page(name, tree.text(prefix + name), page.place) for name, page in pages.items()
        )

    held: set[Identity] = set()
    for commit in commits:
        if commit.op == "consolidate":
            held.update(statements_at(commit.parents[0]) - statements_at(commit.id))
    return frozenset(held)


def _tied(context: Context, topic: str, pages: Mapping[str, Page]) -> frozenset[Identity]:
    statements = (part for page in pages.values() for part in page.statements)
    return tied_by_exceptions(context.revision().tree, statements) if topic == layout.MEMORY else frozenset()


def _identities(pages: Iterable[Page]) -> Counter[Identity]:
    return Counter(part.identity for page in pages for part in page.statements)


def _commit_texts(
    prefix: str,
    read: Mapping[str, Page],
    dry_run: bool,
    texts: Mapping[str, str],
    message: Message,
    transaction: Transaction,
) -> None:
    """Commit new texts, unless the files no longer match the pages that were `read`."""
    bases = {prefix + name: File.of(page.text) for name, page in read.items()}
    if dry_run:  # which has not committed what it read
        transaction.commit(bases, message)
    if any(transaction.tree.text(path) != file.text for path, file in bases.items()):
        raise SkillforgeError("The files changed meanwhile.")
    transaction.commit({prefix + name: File.of(text) for name, text in texts.items()}, message)
