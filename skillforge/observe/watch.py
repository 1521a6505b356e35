"""`observe`: which transcripts an agent learns from, and reading what is new in them."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from skillforge.hosts.connections import Connection, Record, read_record
from skillforge.hosts.routing import deepest, is_within
from skillforge.library.context import Context
from skillforge.library.memos import MEMOS
from skillforge.observe.exclusion import excluder
from skillforge.observe.ledger import Ledger, open_ledger, scratch_ledger
from skillforge.observe.observer import Observation, Observer, Progress, Wanted
from skillforge.observe.signals import Scorer


def observe(
    context: Context,
    paths: Sequence[str | os.PathLike[str]] = (),
    dry_run: bool = False,
    on_progress: Progress = lambda done, total: None,
) -> Observation:
    """Read and score the new turns in these transcripts and folders, or else in the watched ones."""
    places, wanted = ([], None) if paths else watched(context)
    found = [path for path in places if path.exists()]
    with scratch_ledger() if dry_run else open_ledger(context.home, context.agent) as ledger:
        observer, told = make_observer(context, ledger, wanted), reading_progress(context, on_progress)
        report = observer.observe([*map(Path, paths), *found], told)
        prune(context, ledger)
    # A connected host makes its folder with its first conversation, so only a setting can be wrong.
    named = [] if paths else _configured_paths(context)
    report.warnings += [f"The watched path {path} does not exist." for path in named if path not in found]
    if not (paths or places or wanted):
        report.warnings.append("No transcripts are watched. Name some, or set observe.paths.")
    return report


def reading_progress(context: Context, on_progress: Progress = lambda done, total: None) -> Progress:
    """Pass on the bytes read, and tell the context of each megabyte."""
    told = 0

    def tell(done: int, total: int) -> None:
        nonlocal told
        on_progress(done, total)
        if done // 10**6 > told:
            told = done // 10**6
            context.progress(f"Read {told:,} of {total // 10**6:,} MB")

    return tell


def prune(context: Context, ledger: Ledger) -> None:
    """Drop the text of old turns, except of those that a model has yet to read."""
    settings = context.settings
    hears_all = settings.has_model and settings.reflect.listen == "all"
    ledger.prune(context.clock(), 0 if hears_all else settings.signals.threshold)


def watched(context: Context, since: float | None = None) -> tuple[list[Path], Wanted | None]:
    """Return where the agent's transcripts are, and which conversations there count (None for all).

    `since` takes the place of the time at which each host was connected.
    """
    paths, record = _configured_paths(context), read_record(context.home)
    if not (connections := record.of(context.agent)):
        return paths, None
    of_hosts = dict.fromkeys(path for one in connections for path in one.logs())
    return [*paths, *of_hosts], _belongs(record, context.agent, paths, since)


def make_observer(
    context: Context, ledger: Ledger, wanted: Wanted | None = None, finish: bool = False
) -> Observer:
    """Make an observer with the agent's settings. `finish` takes an unfinished last turn as it stands.

    Every read of a transcript starts here, so this is where `learn.exclude` is applied.
    """
    settings, memo = context.settings, context.home.worktree(context.agent) / MEMOS["competence"].path
    if settings.learn.exclude:
        wanted = _excluding(settings.learn.exclude, ledger, wanted)
    scorer = Scorer(
        settings.signals.weights(),
        memo.read_text("utf-8", "replace") if memo.is_file() else "",
        context.home.root / "phrases",
    )
    idle = 0 if finish else 60 * settings.observe.idle_minutes
    return Observer(ledger, scorer, context.clock(), idle=idle, wanted=wanted)


def _configured_paths(context: Context) -> list[Path]:
    return [Path(path).expanduser() for path in context.settings.observe.paths]


def _excluding(patterns: Sequence[str], ledger: Ledger, wanted: Wanted | None) -> Wanted:
    """Narrow `wanted` to what no pattern excludes, and drop the excluded turns that were already read."""
    is_excluded = excluder(patterns)
    ledger.forget_unread(is_excluded)

    def is_allowed(log: Path, cwd: str, started: float | None) -> bool:
        is_out = is_excluded(cwd) or is_excluded(str(log))
        return not is_out and (wanted is None or wanted(log, cwd, started))

    return is_allowed


def _belongs(record: Record, agent: str, named: list[Path], since: float | None) -> Wanted:
    """Want the agent's conversations that began since it was connected, and all of those in `named`."""
    places = [(os.path.realpath(path), one) for one in record.connections for path in one.transcripts]
    exempt = [os.path.realpath(path) for path in named]

    @cache
    def connection_for(log: Path, cwd: str) -> Connection | None:
        return deepest([(one.project, one) for place, one in places if is_within(str(log), place)], cwd)

    def is_ours(log: Path, cwd: str, started: float | None) -> bool:
        if any(is_within(str(log), path) for path in exempt):
            return True
        connection = connection_for(log, cwd)
        if connection is None or connection.agent != agent:
            return False
        # Some logs give their times in whole seconds.
        earliest = int(connection.since if since is None else since)
        return (log.stat().st_mtime if started is None else started) >= earliest

    return is_ours
