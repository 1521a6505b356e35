"""Merge learned skills that do one job into one of them, and update what names the others."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from skillforge.core.files import File, Folder
from skillforge.core.text import one_line
from skillforge.hosts.workspace import Place
from skillforge.learn.consolidate import wording
from skillforge.learn.consolidate.operations import RefusedError, gist
from skillforge.learn.consolidate.outcome import Outcome, Whereabouts
from skillforge.learn.consolidate.statements import Page, read_page
from skillforge.learn.curate.union import united
from skillforge.library import layout, skills
from skillforge.library.diffs import FileDiff, diff_folders
from skillforge.library.history.timeline import is_learned
from skillforge.library.layout import skill_path
from skillforge.library.revision import Revision
from skillforge.library.skill_tests import move_tests
from skillforge.skill.header import read_header, scalar
from skillforge.skill.layout import MAIN, is_markdown, is_script, main_file, split_header
from skillforge.skill.validate import MAX_DESCRIPTION
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction
from skillforge.text.sameness import claims, is_in_order

_SENTENCE_END = re.compile(r"(?<=[.!?]) (?=[A-Z])")
_BEFORE, _AFTER = r"(?<![\w.-])", r"(?![\w-]|\.\w)"  # the edges of a skill's name


@dataclass(frozen=True)
class SkillMerge:
    keeper: str
    absorbed: list[str]
    folder: Folder
    sources: list[Page]  # each skill's text, the keeper's first, with the absorbed names replaced
    renames: dict[str, File] = field(default_factory=dict)  # other files that named an absorbed skill


def is_open_to_merging(revision: Revision, name: str) -> bool:
    is_set_aside = revision.is_pinned(name) or revision.is_disabled(name) or revision.is_quarantined(name)
    return not is_set_aside and is_learned(revision, name)


def skill_page(name: str, text: str) -> Page:
    return read_page(f"{skill_path(name)}/{MAIN}", text, Place())


def description_of(text: str) -> str:
    return one_line(read_header(text).text("description"))


def with_description(text: str, description: str) -> str:
    if description == description_of(text):
        return text
    end = split_header(text)[1]
    entry = re.compile(r"(?m)^description:[^\r\n]*(?:(?:\r?\n)+[ \t]+[^\r\n]*)*")
    edited = entry.sub(lambda _: f"description: {scalar(description)}", text[:end], count=1) + text[end:]
    if read_header(edited).fields != read_header(text).fields | {"description": description}:
        raise RefusedError("its frontmatter cannot be edited safely")
    return edited


def keeps_triggers(offered: str, descriptions: Sequence[str], known: Sequence[str] = ()) -> bool:
    """Whether a new description keeps every word of the old ones, any of which may load the skill.

    Each sentence's words must keep their order too: "CSV to JSON" is not "JSON to CSV".
    """
    sentences = (one for text in descriptions for one in _SENTENCE_END.split(text))
    return (
        0 < len(offered) <= MAX_DESCRIPTION
        and all(is_in_order(wording.stems(one), wording.stems(offered)) for one in sentences)
        and not wording.fault_of(offered, descriptions, known)
    )


def plan_merge(
    revision: Revision, names: Sequence[str], offered: str, outside: Mapping[str, str]
) -> SkillMerge:
    """Work out the one skill that replaces these, which are given in order of preference.

    A skill that has scripts, or is named where we may not write, has to be the one that stays.
    `outside` has the texts of instruction files, by path.
    """
    if len({layout.project_of(revision.tree, name) for name in names}) > 1:
        raise RefusedError("they do not belong to one project")
    renames = {name: _referrers(revision, name, names, outside) for name in names}
    anchors = {name: anchor for name, (_, anchor) in renames.items() if anchor}
    if len(anchors) > 1:
        raise RefusedError(f"neither name can go: {'; '.join(anchors.values())}")
    keeper = next(iter(anchors), names[0])
    absorbed = [name for name in names if name != keeper]
    updated = partial(_updated, revision, keeper, absorbed)
    folder, texts = _all_files(revision, [keeper, *absorbed]), [revision.text(n) for n in (keeper, *absorbed)]
    folder |= {
        path: File.of(updated(file.text), file.mode) for path, file in folder.items() if is_markdown(path)
    }
    sources = [skill_page(name, updated(text)) for name, text in zip([keeper, *absorbed], texts, strict=True)]
    page = sources[0]
    for name, source in zip(absorbed, sources[1:], strict=True):
        if _settings(source.text) != _settings(page.text):
            raise RefusedError(f"{name} and {keeper} have different settings in their frontmatter")
        page = united(page, source, name)
    description = _description(one_line(offered), [description_of(source.text) for source in sources])
    edits = {path: file for name in absorbed for path, file in renames[name][0].items()}
    return SkillMerge(
        keeper,
        absorbed,
        skills.with_text(folder, with_description(page.text, description)),
        sources,
        {path: File.of(updated(file.text), file.mode) for path, file in edits.items()},
    )


def commit_merge(transaction: Transaction, seen: Revision, merge: SkillMerge, message: Message) -> str:
    """Make the merge as one commit, so that it is undone whole, checked as any automatic change."""
    revision, trial = Revision.of(transaction), transaction.side_line()
    members = [merge.keeper, *merge.absorbed]
    referrers = {layout.skill_of(path) for path in merge.renames if layout.is_in(path, layout.SKILLS)}
    if any(
        revision.tree.entry(path) != seen.tree.entry(path)
        for path in (*map(skill_path, members), *merge.renames)
    ):
        raise RefusedError("one of them changed meanwhile")
    if closed := [name for name in (*members, *referrers) if not is_open_to_merging(revision, name)]:
        raise RefusedError(f"{closed[0]} is not the curator's to change")
    renamed = revision.tree.with_changes(merge.renames)
    folders = {name: renamed.folder(skill_path(name)) for name in referrers} | {merge.keeper: merge.folder}
    for name, folder in folders.items():
        if folder != revision.folder(name):
            skills.write(trial, name, folder, message)
    for name in merge.absorbed:
        skills.remove(trial, name, message)
    changes = {path: trial.tree.entry(path) for path in revision.tree.changed_paths(trial.tree)}
    trailers = message.trailers | {"Absorbed": ", ".join(merge.absorbed), "Into": merge.keeper}
    message = replace(message, skills=(*members, *sorted(referrers)), trailers=trailers)
    tests = move_tests(revision.tree, merge.absorbed, merge.keeper)
    return transaction.commit({**changes, **merge.renames, **tests}, message)


def whereabouts(merge: SkillMerge, outcome: Outcome) -> list[Whereabouts]:
    """Find where each statement of the absorbed skills lives, once the joined text is tidied."""
    (page,) = outcome.pages.values()
    final = {gist(part): (part.line, part.text) for part in reversed(page.parts)}
    for one in outcome.removed:
        final.setdefault(claims(one.text), (one.now_line, one.now_text))
    found = []
    for name, source in zip(merge.absorbed, merge.sources[1:], strict=True):
        for part in source.statements:
            if gist(part) not in final:
                raise RefusedError(f"a statement of {name} would be lost")
            found.append(Whereabouts(part.text, part.file, page.name, *final[gist(part)]))
    return found + [one for one in outcome.removed if all(one.text != other.text for other in found)]


def diff_skill(revision: Revision, name: str, folder: Folder) -> list[FileDiff]:
    return diff_folders(revision.folder(name), folder, f"{skill_path(name)}/")


def diff_files(revision: Revision, files: Folder) -> list[FileDiff]:
    return diff_folders({path: file for path in files if (file := revision.tree.file(path))}, files)


def _updated(revision: Revision, keeper: str, absorbed: Sequence[str], text: str) -> str:
    for name in absorbed:
        text = _renamed(text, name, keeper, revision.folder(name))
    return text


def anchored(revision: Revision, names: Sequence[str], outside: Mapping[str, str]) -> list[str]:
    """List the skills whose names have to stay."""
    return [name for name in names if _referrers(revision, name, names, outside)[1]]


def _referrers(
    revision: Revision, name: str, group: Sequence[str], outside: Mapping[str, str]
) -> tuple[dict[str, File], str]:
    """Find the files in which a skill's name can be replaced, or the reason why it must stay."""
    own = revision.folder(name)
    if any(is_script(path, file) for path, file in own.items()):
        return {}, f"{name} has scripts, which only a person may move"
    for path, text in outside.items():
        if _mentions(text, name, own):
            return {}, f"{path} names {name}"
    found = {}
    for top in (layout.SKILLS, layout.MEMORY, layout.WORKSPACE):
        for path, file in revision.tree.folder(top).items():
            owner = path.split("/")[0] if top == layout.SKILLS else ""
            if owner == name or name.encode() not in file.data or file.is_binary:
                continue
            if not _mentions(file.text, name, own):
                continue
            is_ours = top == layout.MEMORY or (top == layout.SKILLS and is_open_to_merging(revision, owner))
            rest = _renamed(file.text, name, "_", own)
            if not (is_ours and is_markdown(path)) or _mentions(rest, name, own):
                return {}, f"{top}/{path} names {name}"
            if owner not in group:
                found[f"{top}/{path}"] = file
    return found, ""


def _all_files(revision: Revision, names: Sequence[str]) -> Folder:
    folder = revision.folder(names[0])
    for name in names[1:]:
        files = revision.folder(name)
        for path in files.keys() - {main_file(files), layout.PROJECT_FILE}:
            if folder.setdefault(path, files[path]) != files[path]:
                raise RefusedError(f"they have different files at {path}")
    return folder


def _settings(text: str) -> dict[str, object]:
    return {
        key: value for key, value in read_header(text).fields.items() if key not in ("name", "description")
    }


def _description(offered: str, descriptions: Sequence[str]) -> str:
    sentences = [one for text in descriptions for one in _SENTENCE_END.split(text) if one]
    unique = {claims(one): one.rstrip(".") + "." for one in sentences}
    for choice in (descriptions[0], offered, " ".join(unique.values())):
        if keeps_triggers(choice, descriptions):
            return choice
    raise RefusedError("no description of a permitted length keeps all their triggers")


def verifiable_description(merge: SkillMerge, offered: str) -> str:
    """Return the model's description if code finds no loss in it. Only a verifier can clear it."""
    offered, own = one_line(offered), [description_of(source.text) for source in merge.sources]
    is_sound = not (wording.fault_of(offered, own) or wording.doubt_of(offered, own))
    return offered if is_sound and 0 < len(offered) <= MAX_DESCRIPTION else _description(offered, own)


def _certain(name: str, files: Iterable[str]) -> re.Pattern[str]:
    """Match what surely names the skill: a path into it, or its name beside the word "skill"."""
    word, paths = re.escape(name), "|".join(map(re.escape, files))
    return re.compile(
        rf"(?:(?<=skills/)|(?<=\[skill: )|(?<=[Ss]kill )(?={word}[^\w ])|(?<=[Ss]kill `)){word}{_AFTER}"
        rf"|{_BEFORE}{word}(?=/(?:{paths})|[`*]{{0,2}} skill\b)"
    )


def _renamed(text: str, old: str, new: str, files: Iterable[str]) -> str:
    return _certain(old, files).sub(new, text)


def _mentions(text: str, name: str, files: Iterable[str]) -> bool:
    """Whether the text may refer to the skill. A name that is an ordinary word needs some sign of it."""
    word = re.escape(name)
    possible = rf"{_BEFORE}{word}{_AFTER}"
    if name.isalpha():
        possible = rf"(?:[`/$]|\*\*|[Ss]kill:? ){word}{_AFTER}|{_BEFORE}{word}/"
    return name in text and bool(re.search(possible, text) or _certain(name, files).search(text))
