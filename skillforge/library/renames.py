"""Tell a skill that upstream renamed from one that it deleted."""

import re
from collections import Counter
from itertools import pairwise

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import Folder
from skillforge.library.contents import Contents
from skillforge.library.discover import Found
from skillforge.library.records import Vendored
from skillforge.library.shelf import Release
from skillforge.skill.layout import main_text, split_header

_ALIKE = 0.5  # as for git's renames


def find_renames(
    gone: dict[str, Vendored], vendor: Release, fresh: dict[str, Found], contents: Contents
) -> dict[str, Found]:
    """Pair skills that vanished with new ones in the same folder, or else with much the same text."""
    if not gone:
        return {}
    old_prints = {name: _fingerprints(vendor.folder(name)) for name in gone}
    scored = []
    for found in fresh.values():
        try:
            new_prints = _fingerprints(contents.folder(found.path)[0])
        except SkillforgeError:
            continue
        for old, skill in gone.items():
            score = 2 if skill.path == found.path else max(map(_overlap, old_prints[old], new_prints))
            if score >= _ALIKE and not found.is_sample:
                scored.append((-score, old, found.name))
    renames: dict[str, Found] = {}
    for _, old, new in sorted(scored):
        if old not in renames and fresh[new] not in renames.values():
            renames[old] = fresh[new]
    return renames


def _fingerprints(folder: Folder) -> list[Counter[tuple[str, str]]]:
    """Word pairs of the main file, and of all text: content often moves out into other files."""
    main = main_text(folder)
    # Licences are alike in unrelated skills.
    texts = (file.text for path, file in folder.items() if not file.is_binary and "licen" not in path.lower())
    return [
        Counter(pairwise(re.findall(r"[a-z0-9]+|\w", text.lower())))
        for text in (main[split_header(main)[1] :], "\n".join(texts))
    ]


def _overlap(one: Counter[tuple[str, str]], other: Counter[tuple[str, str]]) -> float:
    return 2 * (one & other).total() / (one.total() + other.total() or 1)
