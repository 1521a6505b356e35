"""The only ways in which text is tidied. Each is checked before it is made, and audited after."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import one_line
from skillforge.learn.consolidate import editing, wording
from skillforge.learn.consolidate.statements import Identity, Page, Part
from skillforge.learn.consolidate.verifying import NOT_NEEDED, UNANSWERED, Passage, Rewrite, Verdict
from skillforge.learn.memory import split_project
from skillforge.text.outline import LEAD_IN, is_forbidding
from skillforge.text.sameness import claims, says_all
from skillforge.text.words import NEGATION

LONGEST_SHOWN = 600  # characters of a statement that a model sees


@dataclass(frozen=True)
class Merge:
    sources: tuple[Identity, ...]
    wording: str


@dataclass(frozen=True)
class Move:
    source: Identity
    file: str
    heading: str


@dataclass(frozen=True)
class Contradiction:
    keep: Identity
    drop: Identity


Operation = Merge | Move | Contradiction


class RefusedError(SkillforgeError):
    """The operation would lose something, or cannot be made."""


class DoubtfulError(RefusedError):
    """The operation may change what the agent is told, so only a person may allow it."""

    def __init__(self, why: str, verdict: Verdict = NOT_NEEDED, rewrite: Rewrite | None = None) -> None:
        super().__init__(why)
        self.verdict, self.rewrite = verdict, rewrite


class Editor:
    """Some files being tidied together. `departed` says where each statement that was touched now lives."""

    def __init__(
        self,
        pages: Iterable[Page],
        held: frozenset[Identity] = frozenset(),
        verdicts: Mapping[Rewrite, Verdict] = {},
    ) -> None:
        self.pages = {page.name: page for page in pages}
        self.held = held  # statements that must stay as they are
        self.verdicts = verdicts  # by the very text that was judged, so none outlives an edit to it
        self.departed: list[tuple[Part, Identity | None]] = []

    def loose(self) -> list[Part]:
        statements = (part for page in self.pages.values() for part in page.statements)
        return [part for part in statements if part.is_loose and part.identity not in self.held]

    def remove_repeats(self) -> None:
        """Remove each exact repeat, and in daily notes each that says the same."""
        while repeats := self._repeats():
            before = len(self.departed)
            try:
                self._absorb(repeats)
            except RefusedError:
                for repeat in repeats:
                    with suppress(RefusedError):
                        self._absorb([repeat])
                        break  # line numbers have changed
            if len(self.departed) == before:
                return

    def _repeats(self) -> list[tuple[Part, Part]]:
        """Pair each repeat with the copy that stays."""
        groups: dict[object, list[Part]] = defaultdict(list)
        for part in self.loose():
            groups[part.scope, gist(part)].append(part)
        repeats = []
        for group in groups.values():
            kept: list[Part] = []
            for part in self._best_first(group):
                is_daily = self.pages[part.file].place.is_daily
                twins = (one for one in kept if is_daily or one.identity.key == part.identity.key)
                if home := next((one for one in twins if self._stands_in(one, part)), None):
                    repeats.append((part, home))
                else:
                    kept.append(part)
        return repeats

    def _best_first(self, parts: Sequence[Part]) -> list[Part]:
        """Sort copies by which should stay: the most widely loaded, then the first or the newest."""
        names = list(self.pages)

        def rank(part: Part) -> tuple[int, bool, bool, int, int]:
            place = self.pages[part.file].place
            sign = -1 if place.is_log else 1
            file = sign * names.index(part.file)
            return -len(place.readers), place.is_daily, bool(part.record), file, sign * part.line

        return sorted(parts, key=rank)

    def _stands_in(self, home: Part, part: Part) -> bool:
        if home.record and (home.file, home.record) != (part.file, part.record):
            return False
        page = self.pages[home.file]
        is_loaded = home.file == part.file or not page.place.excess(page.text)
        return home.file == part.file or (is_loaded and page.place.reaches(self.pages[part.file].place))

    def apply(self, operation: Operation, approved: bool = False) -> Verdict:
        """Make one operation and return the verdict that it rests on, or raise and change nothing.

        `approved` lets a doubtful one through.
        """
        if isinstance(operation, Merge):
            return self._merge(operation, approved)
        if isinstance(operation, Move):
            return self._move(operation, approved)
        keep, drop = self._find(operation.keep), self._find(operation.drop)
        if keep is drop or set(wording.stems(keep.text)).isdisjoint(wording.stems(drop.text)):
            raise RefusedError("they are not two statements about one thing")
        if keep.project != drop.project:
            raise RefusedError("they do not belong to one project")
        if not approved:
            raise DoubtfulError("they seem to contradict each other")
        self.pages |= self._audited(
            {drop.file: editing.without(self.pages[drop.file], [drop.line])}, [drop], []
        )
        self.departed.append((drop, None))
        return NOT_NEEDED

    def _find(self, identity: Identity) -> Part:
        part = next((part for part in self.loose() if part.identity == identity), None)
        if part is None:
            raise RefusedError("a statement has changed, or depends on those around it")
        return part

    def _merge(self, merge: Merge, approved: bool) -> Verdict:
        parts = [self._find(source) for source in dict.fromkeys(merge.sources)]
        if len(parts) < 2 or not all(part.is_plain and len(part.text) <= LONGEST_SHOWN for part in parts):
            raise RefusedError("a merge needs two or more short, plain statements")
        home = self._home(parts)
        others = [part for part in parts if part is not home]
        sources = [split_project(part.text)[0] for part in (home, *others)]
        offered = split_project(re.sub(r"^[-*+] ", "", one_line(merge.wording)))[0]
        # The author's own words come before the model's.
        choices = sorted([*sources, offered], key=lambda text: (text not in sources, text != offered))
        text = next((choice for choice in choices if says_all(choice, sources)), offered)
        page, tag = self.pages[home.file], home.text[len(sources[0]) :]
        merged = home if text == sources[0] else replace(home, body=text + tag + page.newline)
        rewrite = None
        if not (_is_one_scope(parts) and says_all(text, sources) and _repeats_a_claim(sources)):
            if len(text) >= sum(map(len, sources)):
                raise RefusedError("the wording only strings them together")
            rewrite = checked_rewrite(parts, merged)
        if merged is home:
            after = self._audited(self._removing(others), others, [])
        else:
            reworded = replace(page, parts=tuple(merged if part is home else part for part in page.parts))
            after = self._audited(self._removing(others, {home.file: reworded}), parts, [merged.identity])
        arriving = [] if merged is home else others  # unchanged words give nothing private away
        verdict = NOT_NEEDED if approved else self._allowed(rewrite, arriving, home.file)
        self.pages |= after
        self.departed += [(part, merged.identity) for part in parts if part.identity != merged.identity]
        return verdict

    def _home(self, parts: Sequence[Part]) -> Part:
        """Choose whose place a merged statement takes. Between headings, the model's order decides."""
        if len({part.project for part in parts}) > 1:
            raise RefusedError("they do not belong to one project")
        if len({part.record for part in parts}) > 1:
            raise RefusedError("they stand in different records")
        if len({self.pages[part.file].place.subject for part in parts} - {""}) > 1:
            raise RefusedError("their files are about different people")
        if _is_one_scope(parts):
            parts = self._best_first(parts)
        elif any(part.is_event for part in parts):
            raise RefusedError("an event belongs to its day")
        for home in parts:
            if all(self._stands_in(home, part) for part in parts):
                return home
        raise RefusedError(f"a host that loads one of them would not find it in {parts[0].file}")

    def _move(self, move: Move, approved: bool) -> Verdict:
        part, heading = self._find(move.source), one_line(move.heading).strip("# ")
        source, target = self.pages[part.file], self.pages.get(move.file)
        if target is None or not re.fullmatch(r"\w[\w '’&/,.+()-]{0,59}", heading):
            raise RefusedError("it names no file that is being tidied, or no plain heading")
        if part.is_event or part.record:
            raise RefusedError(f"it belongs to its {'day' if part.is_event else 'record'}")
        if target is not source and (target.place.is_daily or not target.place.reaches(source.place)):
            raise RefusedError(f"a host that loads {source.name} does not load {target.name}")
        if target is source and heading.casefold() in map(str.casefold, part.headings[-1:]):
            raise RefusedError("it is there already")
        edited = self._removing([part])
        if target is source:
            target = source.with_parts(edited[source.name])
        edited[target.name], index = editing.with_statement(target, heading, part)
        arrived = target.with_parts(edited[target.name]).parts[index : index + 1]
        if [one.text for one in arrived] != [part.text]:
            raise RefusedError("the file would read differently")
        limits = set(part.scope) ^ set(arrived[0].scope)
        if any(map(is_forbidding, limits)):
            raise RefusedError("the heading would reverse its meaning")
        if not limits and target.name == source.name:
            raise RefusedError("the new heading says no more than the old")
        after = self._audited(edited, [part], [arrived[0].identity])
        rewrite = checked_rewrite([part], arrived[0]) if limits else None
        verdict = NOT_NEEDED if approved else self._allowed(rewrite, [part], target.name)
        self.pages |= after
        self.departed.append((part, arrived[0].identity))
        return verdict

    def _allowed(self, rewrite: Rewrite | None, arriving: Sequence[Part], target: str) -> Verdict:
        """Raise unless the change can do without a person. With no `rewrite`, code knows its meaning."""
        verdict = self.verdicts.get(rewrite, UNANSWERED) if rewrite else NOT_NEEDED
        if verdict.word == "wrong":
            raise RefusedError(verdict.reason)
        doubts = [verdict.reason] if verdict.needs_a_person else []
        for part in arriving:
            source = self.pages[part.file].place
            if source.is_private and not self.pages[target].place.readers <= source.readers:
                doubts.append(f"{target} has more readers than {part.file}")
        if doubts:
            raise DoubtfulError(", and ".join(dict.fromkeys(doubts)), verdict, rewrite)
        return verdict

    def _absorb(self, repeats: Sequence[tuple[Part, Part]]) -> None:
        removed = [part for part, _ in repeats]
        self.pages |= self._audited(self._removing(removed), removed, [])
        self.departed += [(part, home.identity) for part, home in repeats]

    def _removing(self, parts: Sequence[Part], start: Mapping[str, Page] = {}) -> dict[str, list[Part]]:
        doomed: dict[str, set[int]] = {name: set() for name in start}
        for part in parts:
            doomed.setdefault(part.file, set()).add(part.line)
        surviving = {
            limit
            for name, page in self.pages.items()
            for part in page.statements
            if part.line not in doomed.get(name, ()) and name in doomed
            for limit in part.scope
        }
        pages = self.pages | dict(start)
        return {name: editing.without(pages[name], lines, surviving) for name, lines in doomed.items()}

    def _audited(
        self, edited: Mapping[str, list[Part]], removed: Sequence[Part], added: list[Identity]
    ) -> dict[str, Page]:
        """Read the edited files again: every other statement must be there, under the same scope."""
        after = {name: self.pages[name].with_parts(parts) for name, parts in edited.items()}
        expected = Counter(part.identity for name in edited for part in self.pages[name].statements)
        expected.update(added)
        expected.subtract(part.identity for part in removed)
        found = Counter(part.identity for page in after.values() for part in page.statements)
        lead_ins = [
            {part.text for name in edited for part in pages[name].parts if part.level == LEAD_IN}
            for pages in (self.pages, after)
        ]
        if found != +expected or lead_ins[0] != lead_ins[1]:
            raise RefusedError("the file would read differently")
        for name in {identity.file for identity in added}:
            page = after[name]
            # Even a move within a file could push a statement out of the part that is loaded.
            is_shorter = len(page.text) < len(self.pages[name].text) and len(removed) > 1
            if (excess := page.place.excess(page.text)) and not is_shorter:
                raise RefusedError(f"{name} would be past {excess}")
        return after


def gist(part: Part) -> object:
    """Return a key that is equal for statements that make the same claims."""
    return claims(part.text) if part.is_plain else part.identity.key


def _repeats_a_claim(sources: Sequence[str]) -> bool:
    made = [claim for source in sources for claim in set(claims(source))]
    return len(set(made)) < len(made)


def _is_one_scope(parts: Sequence[Part]) -> bool:
    return len({part.scope for part in parts}) == 1


def checked_rewrite(sources: Sequence[Part], result: Part) -> Rewrite:
    """Account for the sources' details in the statement that replaces them, or refuse it.

    Return what is left for the verifier to judge.
    """
    if any(part.project != result.project for part in sources):
        raise RefusedError("they do not belong to one project")
    shared = set(result.headings).intersection(*(part.headings for part in sources))
    *old, new = (_as_read(part, set(part.headings) - shared) for part in (*sources, result))
    if fault := wording.fault_of(new, old, [heading for part in sources for heading in part.headings]):
        raise RefusedError(fault)
    *before, after = (Passage(part.where, part.text) for part in (*sources, result))
    return Rewrite(tuple(before), after, wording.doubt_of(new, old))


def _as_read(part: Part, headings: Iterable[str]) -> str:
    """Return a statement without its tag, and with the negation that a heading such as "Never" lends it."""
    text = split_project(part.text)[0]
    return f"Never {text}" if any(map(is_forbidding, headings)) and not NEGATION.search(text) else text
