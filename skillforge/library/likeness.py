"""Measure how alike two skills' texts are, to tell a new version from a different skill."""

from collections import Counter
from itertools import pairwise

from skillforge.core.files import Folder
from skillforge.skill.header import read_header
from skillforge.skill.layout import body_of, is_added, is_markdown, main_text
from skillforge.text.words import words_of

RELATED = 0.25  # enough for a skill that kept its name or its folder
ALIKE = 0.5  # enough for one that kept neither, as for git's renames
COPY = 0.8  # enough for one that already stood beside it

Fingerprint = list[Counter[tuple[str, str]]]


def likeness(one: Folder, other: Folder) -> float:
    """From 0 to 1."""
    return 1.0 if one == other else overlap(fingerprint(one), fingerprint(other))


def is_copy(one: Folder, other: Folder) -> bool:
    """Sure enough for a skill that was gone for a while, and kept neither its name nor its folder."""
    descriptions = {read_header(main_text(side)).text("description") for side in (one, other)}
    return len(descriptions) == 1 and likeness(one, other) >= COPY


def fingerprint(folder: Folder) -> Fingerprint:
    """Word pairs of the main file, and of all Markdown: content often moves out into other files."""
    main = main_text(folder)
    # Unrelated skills of one author share licences, logos, scripts and schemas.
    own = {path: file for path, file in folder.items() if "licen" not in path.lower() and not is_added(path)}
    texts = (file.text for path, file in own.items() if is_markdown(path) and not file.is_binary)
    body = body_of(main)
    return [
        Counter(pairwise(words_of(text)))
        for text in (body, "\n".join(body if text == main else text for text in texts))
    ]


def overlap(one: Fingerprint, other: Fingerprint) -> float:
    return max(
        2 * sum(min(a[pair], b[pair]) for pair in a.keys() & b.keys()) / (a.total() + b.total() or 1)
        for a, b in zip(one, other, strict=True)
    )
