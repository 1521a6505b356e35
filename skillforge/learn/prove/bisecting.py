"""`skillforge test --bisect`: find the commit that broke a test, and the command that undoes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from skillforge.core.errors import SkillforgeError
from skillforge.learn.prove.baselines import UPSTREAM, at_commit, find_addition, resolve_commit
from skillforge.learn.prove.cases import Case
from skillforge.learn.prove.estimate import Estimate
from skillforge.learn.prove.project_tests import leave_out_project
from skillforge.learn.prove.suite import Options, open_suite
from skillforge.learn.prove.trials import Result, Trials
from skillforge.learn.prove.versions import PastGuidance, versions_of, versions_within
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.history import commits
from skillforge.library.history.undo import is_update
from skillforge.library.revision import Revision
from skillforge.skill.layout import main_text
from skillforge.store.history import log
from skillforge.text.words import fold


@dataclass(frozen=True)
class Bisection:
    name: str
    outcome: Literal["found", "passes", "never passed", "not run"]
    versions: int  # that the test's guidance has had
    tried: int
    reason: str = ""  # why it fails, or was not run
    hint: str = ""
    commit: str = ""  # empty for edits that are not yet committed
    subject: str = ""
    undo: str = ""


@dataclass(frozen=True)
class BisectReport:
    estimate: Estimate
    tests: list[Bisection] = field(default_factory=list)
    malformed: dict[str, str] = field(default_factory=dict)


class _NotRunError(SkillforgeError):
    """A version could not be tried, so the search cannot go on."""


class _Search:
    """A search of one test's versions. The last is known to fail."""

    def __init__(self, trials: Trials, case: Case) -> None:
        self._trials, self._case = trials, case
        self.results: dict[str, Result] = {}  # by the guidance's fingerprint

    def passes(self, version: PastGuidance, confirm: bool = False) -> bool:
        """A failure is always repeated, and a pass only to `confirm` it."""
        key, guidance = version.guidance.fingerprint, version.guidance
        if confirm:
            self.results[key] = self._trials.repeat(self._case, guidance, self._trials.majority)
        elif key not in self.results:
            self.results[key] = self._trials.run(self._case, guidance)
        if (result := self.results[key]).status == "not run":
            raise _NotRunError(result.reason, result.hint)
        return result.status == "passed"

    def last_pass(self, versions: list[PastGuidance], starts: list[int]) -> int | None:
        """Return the place of a confirmed pass that is followed by a failure."""
        bad, passing = len(versions) - 1, list[int]()
        untried = (place for place in starts if self.passes(versions[place]))
        while (good := passing[-1] if passing else next(untried, None)) is not None:
            if not passing:
                passing, bad = [good], len(versions) - 1
            if bad - good > 1:
                middle = (good + bad) // 2
                passing, bad = (
                    ([*passing, middle], bad) if self.passes(versions[middle]) else (passing, middle)
                )
            elif self.passes(versions[good], confirm=True):
                return good
            else:
                bad = passing.pop()  # its one pass was luck
        return None


def bisect(context: Context, names: Sequence[str], options: Options) -> BisectReport:
    """Search the history of each test that fails. `options.against` is a commit at which it passed."""
    if options.against == UPSTREAM:
        raise SkillforgeError(
            "A search cannot start from upstream.", "Give a commit at which the test passed."
        )
    leave_out_project(
        context,
        names,
        "--bisect",
        "`skillforge test SKILL --against REV` compares with one of the project's commits.",
    )
    revision, cases, malformed, trials = open_suite(context, names, options)
    good = "" if options.against is None else resolve_commit(context, revision, options.against)
    planned = [(case, versions_of(revision, case)) for case in cases]
    estimate = Estimate.of(trials)
    for case, versions in planned:
        _add_search(estimate, trials, case, versions)
    options.on_estimate(estimate)
    report = BisectReport(estimate, malformed=malformed)
    for done, (case, versions) in enumerate([] if options.dry_run else planned):
        options.on_progress(done, len(planned), case.name)
        report.tests.append(_bisect(context, revision, _Search(trials, case), case, versions, good))
    return report


def _add_search(estimate: Estimate, trials: Trials, case: Case, versions: list[PastGuidance]) -> None:
    now, depth = versions[-1].guidance, len(versions).bit_length()
    known = trials.run(case, now).status if trials.is_settled(case, now, now) else None
    estimate.tests += 1
    if known == "passed":
        estimate.cached += 1
    else:
        most = min(len(versions), 1 + _most_starts(versions) + depth) * (2 * trials.majority - 1)
        estimate.add_trials(trials, case, now, min(depth, most) if known else 1, most)


def _bisect(
    context: Context, revision: Revision, search: _Search, case: Case, versions: list[PastGuidance], good: str
) -> Bisection:
    total = len(versions)
    try:
        if search.passes(versions[-1]):
            return Bisection(case.name, "passes", total, 1)
        reason = search.results[versions[-1].guidance.fingerprint].reason
        starts = list(islice(_starts(revision, case, versions, good), _most_starts(versions)))
        if (place := search.last_pass(versions, starts)) is None:
            tried = len(search.results)
            hint = "If you know a commit at which it passed, give it with --against." * (tried < total)
            return Bisection(case.name, "never passed", total, tried, reason, hint)
        before, culprit = versions[place : place + 2]
        while len(culprit.commit.parents) > 1 and not is_update(revision, culprit.commit):
            side = versions_within(revision, case, before, culprit)
            if not side or (place := search.last_pass(side, [0])) is None:
                break
            before, culprit = side[place : place + 2]
            total += len(side) - 2
    except _NotRunError as error:
        return Bisection(case.name, "not run", total, len(search.results) - 1, error.message, error.hint)
    found = Bisection(case.name, "found", total, len(search.results), reason)
    return _with_undo(context, revision, found, culprit)


def _most_starts(versions: list[PastGuidance]) -> int:
    return 4 + 2 * len(versions).bit_length()


def _starts(revision: Revision, case: Case, versions: list[PastGuidance], good: str) -> Iterator[int]:
    """Yield where the test may have passed, likeliest first. Before its lesson it fails too."""
    guidances, last = [version.guidance for version in versions], len(versions) - 1
    added = find_addition(revision, case)
    known = [
        at_commit(revision, case, commit).guidance for commit in (good, added and added.commit.id) if commit
    ]
    places = [guidances.index(guidance) for guidance in known if guidance in guidances]
    # A revert may have mended an earlier break, which a search from before it could find instead.
    places += [at for at in range(last) if versions[at].commit.reverts][-1:]
    places.sort(reverse=True)
    for words in filter(None, map(fold, (case.lesson, *case.contains[:1]))):
        saying = (at for at, one in enumerate(guidances) if words in fold(main_text(one.folder) + one.notes))
        places += islice(saying, 1)
    places += [last - 1, 0]
    # Then the middle, the quarters, and so on.
    places += [
        last * part >> depth for depth in range(1, last.bit_length() + 1) for part in range(1, 1 << depth, 2)
    ]
    return (place for place in dict.fromkeys(places) if 0 <= place < last)


def _with_undo(context: Context, revision: Revision, found: Bisection, culprit: PastGuidance) -> Bisection:
    """Name the commit and the command, and rehearse that, so that a refusal is told beforehand."""
    commit = culprit.commit
    if not revision.objects.is_ancestor(commit.id, context.store.tip(context.branch) or revision.vendor):
        hint = "`check` commits all that was edited by hand, so the revert takes all of it back."
        return replace(
            found, subject="Not yet committed", undo="skillforge check; skillforge revert HEAD", hint=hint
        )
    targets, hint = _to_revert(revision, culprit), ""
    try:
        commits.revert(context, targets[0], dry_run=True)
    except SkillforgeError as error:
        hint = f"{error.message} {error.hint}".strip()
    undo = " && ".join(f"skillforge revert {target[:10]}" for target in targets)
    return replace(found, commit=commit.id, subject=commit.subject, undo=undo, hint=hint)


def _to_revert(revision: Revision, culprit: PastGuidance) -> list[str]:
    """Of an update that brought several bundles, take back only the one that has the skill."""
    commit = culprit.commit
    if len(commit.parents) > 1 and is_update(revision, commit):
        refs = commit.parents[1], f"^{commit.parents[0]}"
        bundle = revision.at(commit.id).origin(culprit.skill).bundle
        brought, own = (
            [one.id for one in log(revision.objects.path, *refs, paths=[path]) if len(one.parents) == 1]
            for path in (layout.BUNDLES, layout.bundle_path(bundle))
        )
        if own and own != brought:
            return own
    return [commit.trailers.get("Follows") or commit.id]
