"""Merge two edits of one paragraph, item or cell. This is where a merge can garble, so it is strict."""

import re
from collections.abc import Callable, Iterator, Sequence

from skillforge.merge.results import Note
from skillforge.merge.sequences import Edit, common, edits, split_lines, three_way
from skillforge.text.words import (
    ends_sentence,
    negates_or_excepts,
    overlap_of,
    split_as_written,
    vocabulary,
    words_of,
)

LONGEST = 20_000  # characters; a longer paragraph is not merged within
MOST_MEETINGS = 400  # our edits times theirs; beyond that, both sides rewrote the paragraph
APART = 2  # untouched words that must lie between two sides' edits of one sentence
SMALL = 8  # words that each of those edits may replace
RIVALS = 0.6  # sentences that share this many words are versions of one sentence
_LABEL = re.compile(r" \*\*[^*]+\*\* [-–—]")  # as apart from its explanation as one cell is from the next

Change = tuple[Edit, list[str]]
Independent = Callable[[Sequence[str], Change, Change], bool]


def merge_prose(base: str, ours: str, theirs: str) -> tuple[str, Note | None] | None:
    """The merged text, with the note that it needs if both sides changed words. None if the edits compete."""
    if ours == base:
        return theirs, None
    if theirs.split() in (base.split(), ours.split()):
        return ours, None
    if ours.split() == base.split():
        return theirs, None
    if max(map(len, (base, ours, theirs))) > LONGEST:
        return None
    for adder, other in ((ours, theirs), (theirs, ours)):
        if (added := appended(base, adder)) and (text := _append(base, other, added)):
            return text, Note.ADDED_SENTENCE
    tokens = [split_as_written(" " + side.rstrip()) for side in (base, ours, theirs)]
    mine, others = ({_identity(change) for change in _changes(tokens[0], side, 0)} for side in tokens[1:])
    if mine <= others or others <= mine:
        return theirs if mine <= others else ours, Note.FULLER_EDIT
    if text := _weave([split_lines(side) for side in (base, ours, theirs)], _lines_independent, 0):
        return text, Note.BY_LINE
    if text := _weave(tokens, _words_independent, APART):
        return text.lstrip() + ours[len(ours.rstrip()) :], Note.BY_WORD
    return None


def merge_cells(base: list[str], ours: list[str], theirs: list[str]) -> str | None:
    """Merge a table's row. Within a cell the rules are those of prose."""
    if not len(base) == len(ours) == len(theirs):
        rows = [[f"{cell}|" for cell in row] for row in (base, ours, theirs)]
        text = _weave(rows, lambda _, first, second: first[0][:2] != second[0][:2], 0)
        return text[:-1] if text else None
    merged = []
    for old, mine, other in zip(base, ours, theirs, strict=True):
        if not (cell := merge_prose(old, mine, other)):
            return None
        merged.append(mine[: len(mine) - len(mine.lstrip())] + cell[0].lstrip() if cell[1] else cell[0])
    return "|".join(merged)


def appended(base: str, side: str) -> str:
    """The whole sentences that a side put after the base, if that is all it did."""
    stem = base.rstrip()
    added = side.rstrip()[len(stem) :] if side.startswith(stem) else ""
    begins = added[:1].isspace() or stem.endswith(("。", "！", "？"))
    stands_alone = ends_sentence(stem) or (added.lstrip()[:1].isupper() and ends_sentence(added))
    return added if begins and stands_alone else ""


def _append(base: str, text: str, added: str) -> str | None:
    """The text followed by the added sentences, unless it has gained its own version of them."""
    stem = text.rstrip()
    if " ".join(added.split()) in " ".join(stem.split()):
        return text
    if (own := appended(base, text)) and added.startswith(own):
        return base.rstrip() + added + text[len(stem) :]
    new = set(_sentences(stem)) - set(_sentences(base))
    if any(_rivals(one, other) for one in new for other in _sentences(added)):
        return None
    return stem + added + text[len(stem) :]


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?]) |(?<=[。！？])", " ".join(text.split()))


def _rivals(one: str, other: str) -> bool:
    return overlap_of(vocabulary(one), vocabulary(other)) >= RIVALS


def _changes(base: list[str], side: list[str], bridge: int) -> Iterator[Change]:
    """A side's edits. Those a few words apart are one rewrite, which kept those words by chance."""
    found: list[Edit] = []
    for edit in edits([part.strip() for part in base], [part.strip() for part in side]):
        if found and edit.start - found[-1].end <= bridge and not ends_sentence(base[edit.start - 1]):
            found[-1] = found[-1]._replace(end=edit.end, new_end=edit.new_end)
        else:
            found.append(edit)
    return ((edit, side[edit.new_start : edit.new_end]) for edit in found)


def _identity(change: Change) -> tuple[object, ...]:
    edit, new = change
    return edit.start, edit.end, *"".join(new).split()


def _weave(sides: list[list[str]], independent: Independent, bridge: int) -> str | None:
    base, ours, theirs = sides
    mine, others = list(_changes(base, ours, bridge)), list(_changes(base, theirs, bridge))
    if len(mine) * len(others) > MOST_MEETINGS:
        return None
    made = set(map(_identity, others))
    mine = [change for change in mine if _identity(change) not in made]
    if any(_clash(base, other, one, independent) for one in mine for other in others):
        return None
    return _applied(_respaced(base, ours, theirs), others + mine)


def _clash(base: list[str], one: Change, other: Change, independent: Independent) -> bool:
    """Whether two changes overlap, depend on each other or add the same words."""
    first, second = sorted((one, other), key=lambda change: change[0][:2])
    if first[0].end > second[0].start or not independent(base, first, second):
        return True
    return repeats("".join(one[1]), "".join(other[1]))


def _applied(base: list[str], changes: list[Change]) -> str:
    parts, position = [], 0
    for edit, new in sorted(changes, key=lambda change: change[0][:2]):
        parts += base[position : edit.start] + new
        position = edit.end
    return "".join(parts + base[position:])


def choose_words(base: str, winner: str, loser: str) -> str:
    """The winner's text, with those of the loser's edits that a merge would accept beside the winner's."""
    if not winner.strip() or max(map(len, (base, winner, loser))) > LONGEST:
        return winner
    old, won, lost = (split_as_written(" " + side.strip()) for side in (base, winner, loser))
    winning = list(_changes(old, won, APART - 1))
    made = set(map(_identity, winning))
    kept = [change for change in _changes(old, lost, APART - 1) if _identity(change) not in made]
    if len(winning) * len(kept) > MOST_MEETINGS:
        return winner
    # What cannot stand beside a withdrawn edit was part of it, and goes too.
    obstacles = list(winning)
    while obstacles:
        obstacle = obstacles.pop()
        withdrawn = [change for change in kept if _interfere(old, obstacle, change)]
        kept = [change for change in kept if change not in withdrawn]
        obstacles += withdrawn
    if not kept:
        return winner
    text = _applied(_respaced(old, won, lost), kept + winning)
    return winner.replace(winner.strip(), text.strip(), 1)


def _interfere(base: list[str], one: Change, other: Change) -> bool:
    mine, others = (("".join(base[edit.start : edit.end]), "".join(new)) for edit, new in (one, other))
    return _clash(base, one, other, _words_independent) or moves_words(mine, others)


def moves_words(one: tuple[str, str], other: tuple[str, str]) -> bool:
    """Whether one change, given as its old and new text, adds most of the words that the other removes."""
    (old, new), (other_old, other_new) = (map(vocabulary, change) for change in (one, other))
    return any(
        len(gone & come) >= max(2, RIVALS * len(gone))
        for gone, come in ((old - new, other_new - other_old), (other_old - other_new, new - old))
    )


def _respaced(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    """The base, wrapped and indented as the sides have it."""
    spaced = list(base)
    for side in (theirs, ours):
        for i, j in common([part.strip() for part in base], [part.strip() for part in side]):
            spaced[i] = three_way(base[i], side[j], spaced[i])
    return spaced


def repeats(one: str, other: str) -> bool:
    """Whether both sides added much the same words, which would then stand twice."""
    return min(len(words_of(one)), len(words_of(other))) > 3 and _rivals(one, other)


def _lines_independent(base: Sequence[str], first: Change, second: Change) -> bool:
    """Whether two edits of wrapped text are apart, or meet where a sentence or an entry ends."""
    if first[0].end < second[0].start:
        return True
    if all(edit.end - edit.start == len(new) for edit, new in (first, second)):
        return all(
            _rivals(old, line) or ends_sentence(old) or not line.lstrip()[:1].islower()
            for edit, new in (first, second)
            for old, line in zip(base[edit.start : edit.end], new, strict=True)
        )
    before = [*base[: first[0].end][-1:], *first[1][-1:]]
    after = [*base[second[0].start :][:1], *second[1][:1]]
    return all(map(ends_sentence, before)) or not any(line.lstrip()[:1].islower() for line in after)


def _words_independent(base: Sequence[str], first: Change, second: Change) -> bool:
    (one, one_words), (other, other_words) = first, second
    if any(map(_ends_clause, base[one.end : other.start])):
        return True
    if (not one.end or _ends_clause(base[one.end - 1])) and (not one_words or _ends_clause(one_words[-1])):
        return True
    # In one sentence, each edit must be small and leave its sense alone.
    touched = [*base[one.start : one.end], *one_words, *base[other.start : other.end], *other_words]
    small = all(edit.end - edit.start <= SMALL for edit in (one, other))
    is_apart = other.start - one.end >= APART or _LABEL.fullmatch("".join(base[: other.start]))
    return bool(is_apart) and small and not negates_or_excepts("".join(touched))


def _ends_clause(word: str) -> bool:
    return ends_sentence(word) or word.endswith(";")
