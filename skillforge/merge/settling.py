"""Settle a conflict within one passage: the chosen side wins where edits meet, and other edits stay.

A passage is compared in units: lines, sentences or cells. A unit that both sides edited is compared by words.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise, product

from skillforge.merge.lines import DISTINCTIVE
from skillforge.merge.prose import LONGEST, choose_words, moves_words, repeats
from skillforge.merge.results import Draft, Prefer
from skillforge.merge.sequences import (
    Edit,
    between,
    common,
    edits,
    in_order,
    is_one_sided,
    split_lines,
    three_way,
)
from skillforge.text.markdown import LIST_MARKER
from skillforge.text.words import ends_sentence, split_as_written, vocabulary

ALIKE = 50  # percent of their characters that two units share when one is an edit of the other
MOVED = 85  # and when it stands elsewhere
MOST_COMPARISONS = 10_000  # past this, an edit is not taken apart and moves are not looked for
CONTINUED = re.compile(r"[,\\:({\[|&]\s*$")


@dataclass(frozen=True)
class _Change:
    start: int
    end: int
    new: tuple[str, ...]
    wins: bool


def choose_in(draft: Draft, prefer: Prefer) -> Draft:
    """The draft with each of its conflicts settled line by line."""
    pieces = (
        piece
        if isinstance(piece, str)
        else choose_lines(piece.base, piece.ours, piece.theirs, prefer, piece.prose)
        for piece in draft.pieces
    )
    return Draft([*pieces], draft.review)


def choose_lines(base: str, ours: str, theirs: str, prefer: Prefer, prose: bool = False) -> str:
    sides = [split_lines(side) for side in (base, ours, theirs)]
    return _Passage(sides, prefer, unnumbered if prose else str, prose).settled()


def choose_cells(base: list[str], ours: list[str], theirs: list[str], prefer: Prefer) -> str:
    if len(base) == len(ours) == len(theirs):
        return "|".join(
            choose_prose(old, mine, other, prefer)
            for old, mine, other in zip(base, ours, theirs, strict=True)
        )
    sides = [[f"{cell} |" for cell in row] for row in (base, ours, theirs)]
    return _Passage(sides, prefer, _unspaced, True).settled().replace(" |", "|")[:-1]


def choose_prose(base: str, ours: str, theirs: str, prefer: Prefer) -> str:
    if is_one_sided(base, ours, theirs):
        return three_way(base, ours, theirs)
    winner = prefer.pick(ours, theirs)
    if max(map(len, (base, ours, theirs))) > LONGEST or not winner.strip():
        return winner
    is_wrapped = any(re.search(r"\n[ \t>]*[a-z]", side) for side in (base, ours, theirs))
    sides = [_sentences(side, by_line=not is_wrapped) for side in (base, ours, theirs)]
    text = _Passage(sides, prefer, _unspaced, True).settled().strip()
    return winner.replace(winner.strip(), text, 1) if text else winner


def _sentences(text: str, by_line: bool) -> list[str]:
    """The sentences, each with the space before it."""
    found: list[str] = []
    for word in split_as_written(" " + text.strip()):
        if not found or ends_sentence(found[-1]) or (by_line and "\n" in word):
            found.append("")
        found[-1] += word
    return found


def _unspaced(unit: str) -> str:
    return " ".join(unit.split())


def unnumbered(line: str) -> str:
    return re.sub(r"^([ \t]*)\d+(?=[.)][ \t])", r"\g<1>1", line)


class _Passage:
    """The three versions of a passage, as units. Units with the same `key` differ by no edit."""

    def __init__(self, sides: list[list[str]], prefer: Prefer, key: Callable[[str], str], prose: bool):
        base, ours, theirs = sides
        self.prefer, self.key, self.prose = prefer, key, prose
        self.base, self.keys = list(base), list(map(key, base))
        for side in (theirs, ours):
            for i, j in common(self.keys, list(map(key, side))):
                self.base[i] = three_way(base[i], side[j], self.base[i])
        winner, loser = prefer.pick((ours, theirs), (theirs, ours))
        self.winning = list(self._changes(winner, True))
        made = set(map(self._identity, self.winning))
        changes = list(self._changes(loser, False))
        self.agreed = [change for change in changes if self._identity(change) in made]
        self.losing = [change for change in changes if self._identity(change) not in made]

    def settled(self) -> str:
        withdrawn = set() if self.prefer is Prefer.BOTH else self._withdrawn()
        parts, position = [], 0
        for group in self._groups([change for change in self.losing if change not in withdrawn]):
            start, end = group[0].start, max(change.end for change in group)
            parts += [*self.base[position:start], self._settle(group, start, end)]
            position = end
        return "".join(parts + self.base[position:])

    def _identity(self, change: _Change) -> tuple[object, ...]:
        return change.start, change.end, *map(self.key, change.new)

    def _changes(self, side: list[str], wins: bool) -> Iterator[_Change]:
        for start, end, new_start, new_end in edits(self.keys, list(map(self.key, side))):
            old, new = self.base[start:end], side[new_start:new_end]
            # The winner's deletion stays whole, so that it takes along what the loser put inside it.
            is_whole = wins and not new and self.prefer is not Prefer.BOTH
            if is_whole:
                yield _Change(start, end, (), wins)
                continue
            is_divisible = self.prose or len(old) == len(new) or _is_flat(old + new)
            for part in _parts(old, new) if is_divisible else _stanza_parts(old, new):
                units = tuple(new[part.new_start : part.new_end])
                yield _Change(start + part.start, start + part.end, units, wins)

    def _texts(self, change: _Change) -> tuple[str, str]:
        return "".join(self.base[change.start : change.end]), "".join(change.new)

    def _withdrawn(self) -> set[_Change]:
        """The loser's changes that would double or drop words: rival additions, and half of a move."""
        if len(self.losing) * (len(self.losing) + len(self.winning)) > MOST_COMPARISONS:
            return set()
        withdrawn = {one for one in self.losing for other in self.winning if self._are_rivals(one, other)}
        disputed = [one for one in self.losing if any(self._meet(one, other) for other in self.winning)]
        moves = moves_words if self.prose else _moves_lines
        for one in disputed + self.agreed:
            for other in self.losing:
                texts = self._texts(one), self._texts(other)
                if one is not other and moves(*texts) and not _is_mostly_new(*texts):
                    withdrawn |= {one, other}
        return withdrawn

    def _are_rivals(self, one: _Change, other: _Change) -> bool:
        """Whether one change only adds what the other says too."""
        (old, new), (other_old, other_new) = self._texts(one), self._texts(other)
        if old or not new.strip():
            return False
        if _unspaced(new) in _unspaced(other_new):
            return other.start <= one.start <= other.end or len(new.strip()) >= DISTINCTIVE
        return self.prose and not (other_old or LIST_MARKER.match(new)) and repeats(new, other_new)

    def _meet(self, one: _Change, other: _Change) -> bool:
        if one.start == one.end == other.start == other.end:
            return not self.prose
        return one.start < other.end and other.start < one.end

    def _groups(self, losing: list[_Change]) -> list[list[_Change]]:
        """Changes that meet, in the text's order. Of two additions at one place, theirs comes first."""
        mine, other = self.prefer.pick((self.winning, losing), (losing, self.winning))
        groups: list[list[_Change]] = []
        for change in sorted(other + mine, key=lambda change: (change.start, change.end)):
            if groups and any(self._meet(change, member) for member in groups[-1]):
                groups[-1].append(change)
            else:
                groups.append([change])
        return groups

    def _settle(self, group: list[_Change], start: int, end: int) -> str:
        if len(group) == 1:
            return "".join(group[0].new)
        winner, loser = (
            self._applied([change for change in group if change.wins is wins], start, end)
            for wins in (True, False)
        )
        if self.prefer is Prefer.BOTH:
            return "".join(_union(winner, loser))
        # Words are never woven across lines, which may belong to different blocks.
        is_one_unit = end - start == len(winner) == len(loser) == 1
        if is_one_unit or not any(unit.endswith("\n") for unit in winner + loser):
            return choose_words("".join(self.base[start:end]), "".join(winner), "".join(loser))
        return "".join(winner)

    def _applied(self, changes: list[_Change], start: int, end: int) -> list[str]:
        units = []
        for change in changes:
            units += [*self.base[start : change.start], *change.new]
            start = change.end
        return units + self.base[start:end]


def _moves_lines(*changes: tuple[str, str]) -> bool:
    """Whether one change adds much the same line as the other removes. Code repeats its words by nature."""
    from rapidfuzz.fuzz import ratio  # slow to import

    (old, new), (other_old, other_new) = (
        [{line for line in map(str.strip, text.split("\n")) if " " in line} for text in change]
        for change in changes
    )
    pairs = chain(product(old - new, other_new - other_old), product(other_old - other_new, new - old))
    return any(ratio(gone, come) >= MOVED for gone, come in islice(pairs, MOST_COMPARISONS))


def _is_mostly_new(moved_from: tuple[str, str], change: tuple[str, str]) -> bool:
    """Whether a change says much more than the words that moved. Doubling those does less harm."""
    old, new = change
    words = vocabulary(new)
    return 2 * len(words - vocabulary(" ".join([old, *moved_from]))) > len(words)


def _is_flat(lines: list[str]) -> bool:
    """Whether lines of code stand each on its own: none is nested in another or continues it."""
    indents = {len(line) - len(line.lstrip()) for line in lines if line.strip()}
    return len(indents) <= 1 and not any(map(CONTINUED.search, lines))


def _parts(old: list[str], new: list[str]) -> list[Edit]:
    """One edit taken apart: each unit that was reworded or deleted, and what lies between them."""
    from rapidfuzz.fuzz import ratio  # slow to import

    paired: dict[int, int] = {}
    if len(old) * len(new) <= MOST_COMPARISONS:
        scores = [(-ratio(one, other), i, j) for i, one in enumerate(old) for j, other in enumerate(new)]
        for score, i, j in sorted(scores):
            if -score >= ALIKE and i not in paired and j not in paired.values():
                paired[i] = j
    pairs = in_order(sorted(paired.items()))
    parts = [Edit(i, i + 1, j, j + 1) for i, j in pairs]
    for rest in between(pairs, len(old), len(new)):
        places = range(rest.start, rest.end + 1)
        if rest.new_start == rest.new_end:
            parts += [rest._replace(start=i, end=following) for i, following in pairwise(places)]
        elif rest.end - rest.start == rest.new_end - rest.new_start:
            parts += [Edit(i, i + 1, j, j + 1) for j, i in enumerate(places[:-1], rest.new_start)]
        else:
            parts.append(rest)
    return sorted(parts)


def _stanza_parts(old: list[str], new: list[str]) -> list[Edit]:
    """An edit of nested code, taken apart only where a blank line stands between whole statements."""
    cuts, new_cuts = _stanza_cuts(old), _stanza_cuts(new)
    before, after = (
        ["".join(lines[start:end]) for start, end in pairwise(at)]
        for lines, at in ((old, cuts), (new, new_cuts))
    )
    return [
        Edit(cuts[part.start], cuts[part.end], new_cuts[part.new_start], new_cuts[part.new_end])
        for part in _parts(before, after)
    ]


def _stanza_cuts(lines: list[str]) -> list[int]:
    cuts, last, brackets = {0, len(lines)}, "", 0
    for index, line in enumerate(lines):
        is_at_margin = line[0] not in " \t\n"
        if is_at_margin and last and not (lines[index - 1].strip() or brackets or CONTINUED.search(last)):
            cuts.add(index)
        brackets += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
        last = line if line.strip() else last
    return sorted(cuts)


def _union(ours: list[str], theirs: list[str]) -> list[str]:
    """Our lines and theirs, with those that they share in order standing once."""
    lines, position = [], 0
    for _, end, new_start, new_end in edits(ours, theirs):
        lines += ours[position:end] + theirs[new_start:new_end]
        position = end
    return lines + ours[position:]
