"""Merge Markdown that git could not: the frontmatter and the body, each by its own rules."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from skillforge.merge.blocks import keeps_fences, parse
from skillforge.merge.frontmatter import merge_frontmatter
from skillforge.merge.lines import locate_conflicts, merge_part
from skillforge.merge.rendering import renumbered
from skillforge.merge.results import Conflict, Draft, Prefer
from skillforge.merge.sequences import split_lines
from skillforge.merge.settling import choose_in
from skillforge.merge.structure import choose_body, merge_body
from skillforge.skill.layout import split_body
from skillforge.text.markdown import LIST_MARKER
from skillforge.text.words import vocabulary, words_of

PHRASE = 4  # words


def merge_markdown(base: str, ours: str, theirs: str, reverting: bool, prefer: Prefer | None) -> Draft:
    """Merge texts that end in a newline. With `prefer`, no conflict is left."""
    headers, bodies = zip(split_body(base), split_body(ours), split_body(theirs), strict=True)
    base_body, our_body, their_body = bodies
    header = merge_frontmatter(*headers)
    if header.conflicts and (text := merge_part(*headers)) is not None:
        header = Draft([text])
    elif header.conflicts and prefer:
        header = merge_frontmatter(*headers, prefer)
    # A body that git can merge is git's, though the frontmatter needed more.
    text = merge_part(*bodies) if len(set(headers)) == 3 == len(set(bodies)) else None
    body = Draft([text]) if text is not None else _by_structure(base_body, our_body, their_body, reverting)
    if body.conflicts and prefer:
        body = _chosen(base_body, our_body, their_body, reverting, prefer)
    return Draft(header.pieces + body.pieces, header.review + body.review)


def _by_structure(base: str, ours: str, theirs: str, reverting: bool) -> Draft:
    draft = merge_body(base, ours, theirs, reverting)
    if draft and (draft.conflicts or not _repeats_phrase(base, ours, theirs, draft.text)):
        return draft
    return _by_line(base, ours, theirs)


def _chosen(base: str, ours: str, theirs: str, reverting: bool, prefer: Prefer) -> Draft:
    """By structure, unless that undoes what the winner did and the lines do better."""
    draft, winner = choose_body(base, ours, theirs, reverting, prefer), prefer.pick(ours, theirs)
    if prefer is Prefer.BOTH or not _repeats_phrase(base, winner, winner, draft.text):
        return draft
    by_line = choose_in(_by_line(base, ours, theirs), prefer)
    is_worse = (
        _repeats_phrase(base, winner, winner, by_line.text)
        or not keeps_fences(by_line.text, ours, theirs)
        or _drops_undisputed(base, winner, draft.text, by_line.text)
    )
    return draft if is_worse else renumbered(by_line, ours, theirs)


def _drops_undisputed(*texts: str) -> bool:
    """Whether the choice by lines lacks a new line of the loser's that is no version of a disputed one."""
    base, winner, by_structure, by_line = (set(LIST_MARKER.sub("", text).split("\n")) for text in texts)
    disputed = vocabulary("\n".join(base ^ winner))
    dropped = map(vocabulary, by_structure - by_line - base)
    return any(2 * len(words & disputed) < len(words) for words in dropped)


def _repeats_phrase(*texts: str) -> bool:
    """Whether a merge doubles a phrase of the base, or brings back one that a side removed.

    That can happen when a side splits or joins blocks, so this last check ignores blocks.
    """
    sides = [text.split("\n") for text in texts]
    counts = [Counter(lines).items() for lines in sides]
    unchanged = {line for line, _ in set(counts[0]).intersection(*counts[1:])}
    changed = [[line for line in lines if line not in unchanged] for lines in sides]
    # Undoing a lesson keeps its heading on purpose, and tables repeat their heads.
    phrases = {phrase for line in changed[0] if not line.startswith(("#", "|")) for phrase in _phrases(line)}
    if not phrases:
        return False
    base, ours, theirs, merged = (
        Counter(filter(phrases.__contains__, _phrases("\n".join(lines)))) for lines in changed
    )
    return any(
        base[phrase] == 1 and max(ours[phrase], theirs[phrase]) <= 1 and count > ours[phrase] * theirs[phrase]
        for phrase, count in merged.items()
    )


def _phrases(text: str) -> Iterator[tuple[str, ...]]:
    words = words_of(LIST_MARKER.sub("", text))
    return zip(*(words[offset:] for offset in range(PHRASE)), strict=False)


def _by_line(base: str, ours: str, theirs: str) -> Draft:
    """Git's conflicts. One is prose if none of its lines is a line of code in any version."""
    blocks = (block for side in (base, ours, theirs) for block in parse(side).blocks)
    code = {
        line for block in blocks if block.kind == "code" for line in split_lines(block.text) if line.strip()
    }
    return Draft(
        [
            replace(piece, prose=code.isdisjoint(split_lines(piece.base + piece.ours + piece.theirs)))
            if isinstance(piece, Conflict)
            else piece
            for piece in locate_conflicts(base, ours, theirs).pieces
        ]
    )
