"""Merge one file: by lines, then by Markdown structure, then with a resolver's help.

The later steps are imported when they are reached: most commands load this module, and few get that far.
"""

from skillforge.core.files import File
from skillforge.merge import endings
from skillforge.merge.lines import has_duplicates, locate_conflicts, merge_lines
from skillforge.merge.markers import LABELS, USUAL_SIZE, marked
from skillforge.merge.results import Conflict, Draft, Note, Prefer, Remark, Resolver, TextMerge
from skillforge.merge.sequences import is_one_sided, three_way
from skillforge.merge.settling import choose_in
from skillforge.skill.layout import is_markdown

LARGEST = 4 * 2**20  # characters; a larger file gets the line merge only


def merge_text(
    base: str,
    ours: str,
    theirs: str,
    path: str = "SKILL.md",
    *,
    labels: tuple[str, str, str] = LABELS,
    marker_size: int = USUAL_SIZE,
) -> TextMerge:
    """Combine what `ours` and `theirs` each did to `base`.

    `path` tells whether the text is Markdown. `labels` name ours, the base and theirs, as in
    `git merge-file`. Binary content is never merged or marked: a conflict over it keeps ours.
    """
    return merge_file(base, ours, theirs, path, labels=labels, marker_size=marker_size)


def merge_file(
    base: str,
    ours: str,
    theirs: str,
    path: str,
    *,
    labels: tuple[str, str, str] = LABELS,
    marker_size: int = USUAL_SIZE,
    resolver: Resolver | None = None,
    reverting: bool = False,
    prefer: Prefer | None = None,
) -> TextMerge:
    sides = (base, ours, theirs)
    if is_one_sided(base, ours, theirs):
        return TextMerge(three_way(*sides))
    if any(File.of(side[:8000]).is_binary for side in sides):
        return TextMerge(ours, False, [], [Conflict(*sides)])
    structured = is_markdown(path) and max(map(len, sides)) <= LARGEST
    text = merge_lines(*sides)
    review: list[Remark] = []
    if text is None:
        draft = _merge_plain(sides, structured, reverting, prefer)
        if resolver and draft.conflicts:
            from skillforge.merge.resolver import resolve

            draft = resolve(draft, resolver, endings.plain(ours), endings.plain(theirs))
        if draft.conflicts:
            shown = (marked(p, labels, marker_size) if isinstance(p, Conflict) else p for p in draft.pieces)
            return TextMerge(endings.restore("".join(shown), *sides), False, draft.review, draft.conflicts)
        text = endings.save_like(draft.text, *sides)
        review = draft.review if draft.review or prefer else [Note.TOUCHING()]
    if structured and has_duplicates(ours, theirs, text):
        from skillforge.merge.duplicates import drop_duplicates

        text, notes = drop_duplicates(*sides, text)
        review += notes
    return TextMerge(text, True, list(dict.fromkeys(review)))


def _merge_plain(
    sides: tuple[str, str, str], structured: bool, reverting: bool, prefer: Prefer | None
) -> Draft:
    base, ours, theirs = (endings.plain(side) for side in sides)
    if (base, ours, theirs) != sides and (text := merge_lines(base, ours, theirs)) is not None:
        return Draft([text], [Note.LINE_ENDINGS()])
    if structured:
        from skillforge.merge.markdown import merge_markdown

        return merge_markdown(base, ours, theirs, reverting, prefer)
    draft = locate_conflicts(base, ours, theirs)
    return choose_in(draft, prefer) if prefer else draft
