"""Find each of a bundle's skills in a new version of its source, though it was moved or renamed."""

import posixpath
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache, partial

from skillforge.core.errors import UnusableFolderError
from skillforge.core.files import File, Folder
from skillforge.library.layout import skill_path
from skillforge.library.likeness import ALIKE, COPY, RELATED, Fingerprint, fingerprint, is_copy, overlap
from skillforge.library.records import Bundle, Vendored
from skillforge.library.release import Release
from skillforge.library.upstream.contents import Contents
from skillforge.library.upstream.discover import Discovery, Found
from skillforge.skill.header import read_header
from skillforge.skill.layout import MAIN, main_text
from skillforge.text.words import overlap_of, terms_of

_MOST_LIKELY = 3


def unmoved(bundle: Bundle, vendor: Release, discovery: Discovery, contents: Contents) -> dict[str, Found]:
    """The installed skills that are still in their folders, under their names."""

    def has_stayed(name: str, found: Found) -> bool:
        """Its text may have moved to another folder, and a different skill taken its place."""
        original = vendor.original(name)
        main = vendor.tree.file(f"{skill_path(name)}/{MAIN}")
        return found.name == original.upstream_name and (
            _keeps_most_lines(main, contents.read(posixpath.join(found.path, MAIN)))
            or overlap(fingerprint(original.folder), _print_of(contents, found.path)) >= RELATED
        )

    there = {name: discovery.copies.get(skill.path) for name, skill in bundle.skills.items()}
    return {name: found for name, found in there.items() if found and has_stayed(name, found)}


def locate(
    bundle: Bundle, vendor: Release, discovery: Discovery, contents: Contents, moves: Mapping[str, str]
) -> dict[str, Found]:
    """By the names in `bundle.skills` and `bundle.gone`. Those that upstream lacks are left out.

    `moves` has the folders to which the source's history leads, by each skill's identity.
    """
    located = unmoved(bundle, vendor, discovery, contents)
    for name, skill in bundle.skills.items():
        moved = discovery.copies.get(moves[skill.identity]) if skill.identity in moves else None
        if moved and not moved.is_sample and moved not in located.values():
            located.setdefault(name, moved)
    new_print = cache(partial(_print_of, contents))
    taken = {found.path for found in located.values()}
    free = [found for found in discovery.copies.values() if found.path not in taken]
    others, scored = set(bundle.others), []
    for name, skill in (bundle.gone | bundle.skills).items():
        if name in located or not free or skill.path in discovery.refused:
            continue
        folder = vendor.objects.tree(skill.tree or vendor.original(name).tree).folder("")
        old = fingerprint(folder)
        for found in free:
            is_new = (
                found.path not in others and discovery.skills[found.name] is found and not found.is_sample
            )
            if is_new or found.path == skill.path or found.name == (skill.upstream_name or name):
                alike = overlap(old, new_print(found.path))
                rank = _rank(name, skill, found, alike, found.path in others)
                if not rank and is_new and alike >= COPY:
                    rank = 2 * is_copy(folder, contents.folder(found.path)[0])
                scored += [(-rank, bool(skill.tree), -alike, not is_new, name, found.path)] * bool(rank)
    for *_, name, path in sorted(scored):
        if name not in located and path not in taken:
            located[name] = discovery.copies[path]
            taken.add(path)
    return located


def likely_successors(
    deleted: Mapping[str, Folder], discovery: Discovery, contents: Contents, known: Collection[str]
) -> dict[str, list[str]]:
    """For each deleted skill, those that it may have been split into, joined to or rewritten as.

    It is a guess, for a person to act on. `known` has the folders of the skills that are not new.
    """
    texts = {
        found: file.text
        for found in (discovery.skills.values() if deleted else ())
        if not found.is_sample and (file := contents.read(posixpath.join(found.path, MAIN)))
    }
    pairs = {found: set(fingerprint({MAIN: File.of(text)})[0]) for found, text in texts.items()}
    topics = {found: _topic(found.name, text) for found, text in texts.items()}
    counts = Counter(term for topic in topics.values() for term in topic)
    # The bundle's own words, which tell no two of its skills apart.
    usual = {term for term, count in counts.items() if count > max(2, len(topics) / 8)}
    likely = {}
    for name, folder in deleted.items():
        old, topic, scored = set(fingerprint(folder)[0]), _topic(name, main_text(folder)), []
        for found, new in pairs.items():
            is_new = found.path not in known
            # A skill that was there before may have taken it in, and only a new one can be a part of it.
            score = len(old & new) / (min(len(old), len(new) if is_new else len(old)) or 1)
            if is_new:
                score = max(score, overlap_of(topic - usual, topics[found] - usual))
            scored.append((score, found.name))
        best = sorted(scored, reverse=True)[:_MOST_LIKELY]
        likely[name] = [other for score, other in best if score >= max(RELATED, best[0][0] * 2 / 3)]
    return likely


def _topic(name: str, text: str) -> set[str]:
    return set(terms_of(f"{name.replace('-', ' ')} {read_header(text).text('description')}"))


def _print_of(contents: Contents, path: str) -> Fingerprint:
    try:
        return fingerprint(contents.folder(path)[0])
    except UnusableFolderError:
        return fingerprint({})


def _keeps_most_lines(old: File | None, new: File | None) -> bool:
    """Proof enough that a text is the same skill's, and much quicker than counting word pairs."""
    before, after = (set(file.data.splitlines()) if file else set() for file in (old, new))
    return 2 * sum(map(len, before & after)) > sum(map(len, before))


def _rank(name: str, skill: Vendored, found: Found, alike: float, was_there: bool) -> int:
    """How sure it is that `found` is this skill, from 0 for not at all."""
    same_path, same_name = found.path == skill.path, found.name == (skill.upstream_name or name)
    if same_name and alike >= (COPY if was_there and not same_path else RELATED):
        return 4
    if same_path and alike >= RELATED:
        return 3
    if alike >= ALIKE and not was_there and not same_name and not skill.tree:
        return 2
    return int(same_path and not skill.tree)  # rewritten where it stood
