"""Look before taking: what a source offers, what a search finds, and what an update would bring."""

import posixpath
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import one_line
from skillforge.library.catalogue import list_skills
from skillforge.library.context import Context
from skillforge.library.records import Bundle
from skillforge.library.release import Release, release
from skillforge.library.revision import Revision
from skillforge.library.upstream import bundles, fetching
from skillforge.library.upstream.catch_up import Outcome, Result
from skillforge.library.upstream.choosing import choose
from skillforge.library.upstream.discover import Found
from skillforge.library.upstream.fetching import Fetched
from skillforge.library.upstream.trust import check_trusted
from skillforge.library.upstream.update import merge_vendor
from skillforge.skill.header import read_header
from skillforge.skill.layout import main_file
from skillforge.store.checkouts import check_out
from skillforge.store.history import log
from skillforge.store.sources import Source
from skillforge.store.transaction import Transaction
from skillforge.text.recall import Recalled


@dataclass(frozen=True)
class Offered:
    name: str
    description: str
    path: str
    listing_tokens: int  # its name and description, which are in every conversation
    tokens: int  # its SKILL.md, which is read when it is used
    installed: bool
    aside: str  # why only --skill takes it, if so


@dataclass(frozen=True)
class Match:
    name: str
    description: str
    bundle: str | None
    installed: bool
    disabled: bool = False
    add: str = ""  # the command that installs it


@dataclass(frozen=True)
class Waiting:
    name: str
    result: Result  # what `update` would do
    detail: str
    commits: list[str]  # upstream's subjects, newest first


@dataclass(frozen=True)
class Outdated:
    bundle: str
    source: str
    commit: str
    latest: str
    skills: list[Waiting] = field(default_factory=list)
    error: str = ""
    notes: list[str] = field(default_factory=list)  # as `update` would give them, such as on a refused skill


def offered(
    context: Context, source: str, name: str | None, ref: str | None, tokens: Callable[[str], int]
) -> list[Offered]:
    """A source's skills, or those in the part of it that its address names."""
    request, fetched = bundles.fetch_typed(context, str(source), name, ref)
    discovery, chosen, _ = choose(fetched.discovery, request, (), {})
    known = context.revision().merged.bundles if context.store.exists() else {}
    taken = {
        path
        for name, bundle in known.items()
        if fetched.source.is_same(bundle.source)
        for path in _live_paths(context.revision(), name)
    }
    ordinary, listing = {found.name for found in discovery.ordinary()}, []
    for found in map(discovery.skills.__getitem__, chosen or discovery.skills):
        text = _main_text(fetched, found)
        description = read_header(text).text("description")
        costs = tokens(f"{found.name}: {description}"), tokens(text)
        aside = "" if chosen or found.name in ordinary else str(found.aside)
        listing.append(Offered(found.name, description, found.path, *costs, found.path in taken, aside))
    return listing


def find(context: Context, words: str) -> list[Match]:
    """The library's skills, and those not taken from its bundles, that have over half of the words."""
    recalled = Recalled(words)
    if not recalled:
        raise SkillforgeError("There are no words to search for.")
    if not context.store.exists():
        return []
    revision = context.revision()
    texts = [
        (Match(one.name, one.description, one.bundle, True, one.disabled), revision.text(one.name))
        for one in list_skills(context)
    ]
    for name, bundle in revision.merged.bundles.items():
        texts += _not_taken(context, revision, name, bundle)
    scored = [
        (
            recalled.share_in(f"{match.name} {match.description}"),
            recalled.share_in(f"{match.name} {text}"),
            match,
        )
        for match, text in texts
    ]
    scored.sort(key=lambda one: (-one[0], -one[1], not one[2].installed))
    return [match for _, share, match in scored if share > 0.5]


def _not_taken(context: Context, revision: Revision, name: str, bundle: Bundle) -> list[tuple[Match, str]]:
    """A source is read only if the bundle's record shows that there is something to find."""
    live = _live_paths(revision, name)
    if not bundle.chosen_only and live >= {*bundle.others, *(one.path for one in bundle.skills.values())}:
        return []
    matches = []
    with context.warning(f"The skills not taken from {name} were not searched"):
        source = Source.parse(bundle.source)
        check_trusted(context.home, name, bundle, source)
        fetched = fetching.fetch(context.home, source, bundle.ref)
        for found in fetched.discovery.as_installed(bundle).skills.values():
            if live.isdisjoint([found.path, *found.passed_over]):
                text = _main_text(fetched, found)
                command = shlex.join(["skillforge", "add", bundle.source, "--skill", found.name])
                description = read_header(text).text("description")
                matches.append((Match(found.name, description, name, False, add=command), text))
    return matches


def _live_paths(revision: Revision, bundle: str) -> set[str]:
    followed = (revision.base(name).successor(revision.merged) for name in revision.names())
    return {one.path for one in followed if one.bundle == bundle}


def _main_text(fetched: Fetched, found: Found) -> str:
    file = fetched.contents.read(
        posixpath.join(found.path, main_file(fetched.contents.names_in(found.path)) or "")
    )
    return file.text if file else ""


def outdated(context: Context, name: str | None = None) -> list[Outdated]:
    """Rehearse an update with no model, and say what upstream's commits did to each skill."""
    if not context.store.exists() and name is None:
        return []
    old = release(context.store.objects, context.store.vendor())
    build, fetched = bundles.fetch_updates(context, name, None)
    reports, vendor = context.write_vendor(build, dry_run=True)

    def rehearse(transaction: Transaction) -> tuple[Revision, Release, list[Outcome]]:
        before = Revision.of(transaction)
        transaction.vendor = vendor
        return before, release(transaction.objects, vendor), merge_vendor(transaction, context.policy())

    before, new, outcomes = context.write(rehearse, dry_run=True)
    results = []
    for report in sorted(reports, key=lambda report: report.bundle):
        news, waiting = fetched.get(report.bundle), []
        has_history = news and news.commit and report.changed
        checkout = check_out(context.home, news.source, news.ref, True) if news and has_history else None
        for outcome in outcomes:
            was = before.origin(outcome.renamed_from or outcome.name)
            now = was.successor(new) if was else new.original(outcome.name)
            if (now or was).bundle != report.bundle or outcome.result == "stays deleted":
                continue
            since, commits = was.commit or old.bundles[report.bundle].commit, []
            if checkout and since and checkout.objects.resolve(since):
                paths = [one.path or "." for one in (was, now) if one]
                commits = log(checkout.objects.path, report.commit, f"^{since}", paths=paths)
            subjects = [one_line(commit.subject) for commit in commits if len(commit.parents) < 2]
            waiting.append(Waiting(outcome.name, outcome.result, outcome.detail, subjects))
        results.append(
            Outdated(
                report.bundle,
                report.source,
                report.old_commit,
                report.commit,
                waiting,
                report.error,
                report.notes,
            )
        )
    return results
