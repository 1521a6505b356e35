"""Where a lesson goes, given what every project holds, and which entries it takes the place of."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from skillforge.core.files import File
from skillforge.core.text import one_line
from skillforge.learn.memory import Entry, entries, with_changes, with_entry, without_tags
from skillforge.learn.project import Project
from skillforge.learn.scope import in_force
from skillforge.library.memos import ENTRY_FILES, Files
from skillforge.store.message import Message
from skillforge.text.outline import limit_of, places_of
from skillforge.text.sameness import is_same


class Placement(NamedTuple):
    new: Entry  # it has no text if the lesson only takes entries away, and no project if it is global
    gone: list[Entry]
    overruled: str = ""  # what it was an exception to, until it became global

    def texts(self, files: Files) -> dict[str, str]:
        """Return the memory files that change, by path. A global rule goes into its skill, and not here."""
        new, texts = self.new, {}
        is_kept_here = new.text and (new.project or new.kind != "rules")
        for kind, path in ENTRY_FILES.items():
            changes: dict[Entry, Entry | None] = {old: None for old in self.gone if old.kind == kind}
            if is_kept_here and kind == new.kind:
                if not changes:
                    texts[path] = with_entry(files.text(path), new)
                    continue
                first = next(iter(changes))
                changes[first] = new._replace(block=first.block)
            if changes:
                texts[path] = with_changes(files.text(path), changes)
        return texts

    def changes(self, files: Files) -> dict[str, File]:
        return {path: File.of(text) for path, text in self.texts(files).items()}

    def explained(self, message: Message) -> Message:
        """Add to a commit's message where the lesson holds, and what it replaces."""
        new, lines = self.new, [message.why]
        for old in self.gone:
            if new.project or not (old.project and is_same(old.text, new.text)):
                lines.append(f'It {"replaces" if new.text else "removes"} "{one_line(old.text, 200)}"')
            else:
                lines.append(f"It was held for {old.project}, and now holds everywhere.")
        if new.text and new.instead_of:
            lines.append(f'In this project it stands in for "{one_line(new.instead_of, 200)}"')
        trailers = message.trailers | {"Project": new.project}
        skills = message.skills or (new.skill,) * bool(new.skill)
        return replace(message, why="\n".join(lines).strip(), trailers=trailers, skills=skills)


def named(held: Sequence[Entry], words: str) -> Entry | None:
    """Find the last entry that has these words, with or without the code under it."""
    whole = [entry for entry in held if is_same(one_line(f"{entry.text} {entry.block}"), words)]
    found = whole or [entry for entry in held if is_same(entry.text, words)]
    return found[-1] if found else None


def place(
    files: Files,
    held: Sequence[Entry],
    new: Entry,
    project: Project | None,
    outdated: Entry | None = None,
    is_said: bool = False,
) -> Placement | None:
    """Place `new`, taught in `project` in place of `outdated`. Return None if it would change nothing.

    `held` is every entry in `files`. `is_said` tells that the skill's own text has the rule.
    """
    if not new.text and outdated:
        return Placement(new._replace(project=outdated.project), [outdated])
    gone = [outdated] if outdated else []
    if outdated and new.project and not outdated.project:
        if is_same(new.text, outdated.text):
            return None
        # Other projects have not changed their minds, so this one gets an exception.
        new, gone = new._replace(instead_of=outdated.text), []
    elif outdated:
        if outdated.project == new.project and is_same(new.text, outdated.text):
            return None
        new = new._replace(project=new.project and outdated.project, instead_of=outdated.instead_of)
    # An exception ends when the project makes another to the same rule, or goes back to that rule.
    gone += [
        entry
        for entry in in_force(held, project)
        if entry not in gone
        and entry.skill == new.skill
        and not is_same(entry.text, new.text)
        and (is_same(entry.instead_of, new.instead_of) or is_same(entry.instead_of, new.text))
    ]
    rest = [entry for entry in held if entry not in gone]
    twins = [entry for entry in rest if _is_twin(entry, new)]
    has_exception = any(twin.holds_in(project) and twin.instead_of == new.instead_of for twin in twins)
    is_new_exception = new.instead_of and not (gone or has_exception)
    # What one project knows is news to the others.
    known = in_force(rest, project if new.project else None)
    if (is_said or _says(files, known, new)) and not is_new_exception:
        return Placement(new._replace(text=""), gone) if gone else None
    if project and new.project and all(project.is_akin_to(twin.project) for twin in twins):
        return Placement(new, gone + twins)
    return _for_everyone(files, rest, new._replace(project=""), gone + twins)


def _for_everyone(files: Files, rest: Sequence[Entry], new: Entry, gone: list[Entry]) -> Placement:
    """Place a global lesson. If it was an exception until now, it takes the place of the general rule."""
    overruled = [entry.instead_of for entry in (new, *gone) if entry.instead_of]
    general = [entry for entry in rest if not entry.project]
    gone += [entry for entry in general if any(is_same(entry.text, old) for old in overruled)]
    text = "" if _says(files, general, new) else new.text
    return Placement(new._replace(text=text, instead_of=""), gone, next(iter(overruled), ""))


def _is_twin(entry: Entry, new: Entry) -> bool:
    """Whether a project holds the same words, with nothing that limits them."""
    is_plain = not (entry.block or limit_of(entry.heading))
    return bool(entry.project) and entry.skill == new.skill and is_plain and is_same(entry.text, new.text)


def _says(files: Files, known: Sequence[Entry], new: Entry) -> bool:
    """Whether the known entries of its file say it, where it would stand or where nothing limits it."""
    text = files.text(ENTRY_FILES[new.kind])
    spans = {entry.span for entry in known if (entry.kind, entry.skill) == (new.kind, new.skill)}
    text = without_tags(with_changes(text, {one: None for one in entries(text) if one.span not in spans}))
    places = places_of(new.text, with_entry(text, Entry(new.text)).lstrip("\ufeff"))
    return any(limits in ((), places[-1]) for limits in places[:-1])
