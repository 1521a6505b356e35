"""Commit one lesson, if the library as it is now has a place for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillforge.core.files import File
from skillforge.core.text import one_line
from skillforge.hosts import Host
from skillforge.hosts.registry import HOSTS
from skillforge.learn.memory import Entry, entries, with_changes, with_entry, without_projects
from skillforge.learn.project import find_project
from skillforge.learn.reflect.condense import Condensation
from skillforge.learn.reflect.evidence import Evidence
from skillforge.learn.reflect.plan import Lesson, LessonRefusedError
from skillforge.library import skills
from skillforge.library.instructions import start_file
from skillforge.library.memos import MEMOS
from skillforge.library.revision import Revision
from skillforge.skill.edit import has_rule, replace_once
from skillforge.skill.layout import main_text
from skillforge.skill.similarity import same_skill
from skillforge.skill.validate import problems
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction
from skillforge.text.outline import places_of
from skillforge.text.sameness import is_same
from skillforge.text.words import mentions

_VERBS = {"facts": "Remember", "competence": "Note on competence", "strategies": "Note a strategy"}


class MemoFullError(LessonRefusedError):
    """The entry would fit if the others were condensed."""


@dataclass
class Writer:
    signature: Message  # the actor, trailers and reason that every commit starts from
    may_quote: bool = True
    for_review: bool = False
    host_skills: Mapping[str, str] = field(default_factory=dict)
    condensations: dict[str, Condensation] = field(default_factory=dict)

    def message(self, subject: str, lesson: Lesson, evidence: Evidence | None) -> Message:
        trailers = self.signature.trailers | {"Verified": lesson.verified}
        if evidence is None:
            why = f"{self.signature.why}\n{lesson.doubt}".strip()
            return replace(self.signature, subject=subject, why=why, trailers=trailers)
        source = f"a {evidence.call.name} call that succeeded" if evidence.call else "what the user said"
        signals = ", ".join(evidence.turn.signals).replace("_", " ")
        return replace(
            self.signature,
            subject=subject,
            why=f"Learned from {source}{f' ({signals})' if signals else ''}.\n{lesson.doubt}".strip(),
            quote=evidence.quote if self.may_quote else "",
            trailers=trailers | {"Evidence": evidence.citation},
        )

    def write(self, transaction: Transaction, lesson: Lesson, evidence: Evidence | None) -> str:
        if lesson.kind in MEMOS:
            return self._remember(transaction, lesson, evidence)
        if lesson.kind == "skill":
            return self._create(transaction, lesson, evidence)
        revision = Revision.of(transaction)
        if lesson.skill in self.host_skills and not revision.has(lesson.skill):
            raise LessonRefusedError(
                f"{lesson.skill} belongs to the host or the project, so it is read-only."
            )
        name = revision.existing(lesson.skill)
        text = revision.text(name)
        if lesson.kind == "rewording":
            return self._reword(transaction, name, lesson, evidence)
        if has_rule(text, lesson.text, lesson.section):
            raise LessonRefusedError(f"{name} already says that.")
        message = self.message(skills.lesson_subject(name, lesson.text), lesson, evidence)
        return skills.teach(transaction, name, lesson.text, lesson.section or None, message)

    def _reword(self, transaction: Transaction, name: str, lesson: Lesson, evidence: Evidence | None) -> str:
        folder = Revision.of(transaction).folder(name)
        text = main_text(folder)
        old, new, said = map(one_line, (lesson.old, lesson.text, text))
        if new not in old and mentions(said, new) and (old in new or old not in said):
            raise LessonRefusedError(f"{name} already says that.")
        changed = skills.with_text(folder, replace_once(text, lesson.old, lesson.text))
        if faults := [fault for fault in problems(name, changed) if fault not in problems(name, folder)]:
            raise LessonRefusedError(f"It would break {name}: {faults[0]}.")
        subject = (
            f"Correct {name}: {lesson.text}" if lesson.text.strip() else f"Cut from {name}: {lesson.old}"
        )
        return skills.write(transaction, name, changed, self.message(subject, lesson, evidence))

    def _create(self, transaction: Transaction, lesson: Lesson, evidence: Evidence | None) -> str:
        revision, name = Revision.of(transaction), lesson.skill
        if name in self.host_skills:
            raise LessonRefusedError(f"The host or the project already has a skill named {name}.")
        skills.check_name_is_free(transaction, name)
        folder = skills.new_folder(name, lesson.description, lesson.text) | dict(lesson.scripts)
        existing = {**self.host_skills, **{other: revision.text(other) for other in revision.names()}}
        if twin := same_skill(main_text(folder), existing):
            raise LessonRefusedError(f"It is a near-duplicate of {twin}, whose steps are the same.")
        return skills.create(
            transaction, name, folder, self.message(f"Learn {name}: {lesson.description}", lesson, evidence)
        )

    def _remember(self, transaction: Transaction, lesson: Lesson, evidence: Evidence | None) -> str:
        memo = MEMOS[lesson.kind]
        folder = evidence.turn.cwd if evidence else ""
        before = transaction.tree.text(memo.path)
        text = _with_lesson(before, lesson, folder)
        if memo.limit and len(text) > max(memo.limit, len(before)):
            if condensation := self.condensations.get(lesson.kind):
                before = condensation.apply(before)
                text = _with_lesson(before, lesson, folder)
            if len(text) > memo.limit:
                raise MemoFullError(
                    f"{memo.path} is full ({memo.limit:,} characters), and was not condensed enough."
                )
            why = f"It had no room for a new entry in its {memo.limit:,} characters."
            message = replace(self.signature, subject=f"Condense {memo.path}", op="consolidate", why=why)
            transaction.commit({memo.path: File.of(before)}, message)
        if transaction.tree.entry(memo.path) is None and not (self.for_review or lesson.doubt):
            start_file(transaction, memo.path, "reflection")
        message = self.message(f"{_VERBS[lesson.kind]}: {lesson.text}", lesson, evidence)
        if lesson.old:
            message = replace(message, why=f'{message.why}\nIt replaces "{one_line(lesson.old, 200)}"')
        return transaction.commit({memo.path: File.of(text)}, message)


def _with_lesson(text: str, lesson: Lesson, folder: str) -> str:
    project = find_project(folder) if folder else None
    new = Entry(lesson.text, project.name if project and not lesson.is_global else "")
    visible = [entry for entry in entries(text) if entry.holds_in(project)]
    outdated = [entry for entry in visible if is_same(one_line(f"{entry.text} {entry.block}"), lesson.old)]
    outdated = outdated or [entry for entry in visible if is_same(entry.text, lesson.old)]
    # What one project knows is news to the others.
    known = {entry for entry in visible if new.project or not entry.project} - set(outdated)
    untagged = without_projects(with_changes(text, {one: None for one in entries(text) if one not in known}))
    # The last place is where the new entry would stand.
    places = places_of(new.text, with_entry(untagged, Entry(new.text)).lstrip("\ufeff"))
    if is_same(new.text, lesson.old) or any(place in ((), places[-1]) for place in places[:-1]):
        raise LessonRefusedError("Memory already says that.")
    if lesson.old and not outdated:
        raise LessonRefusedError("The entry that it replaces is not in this project's memory.")
    if not outdated:
        return with_entry(text, new)
    return with_changes(text, {outdated[-1]: new._replace(block=outdated[-1].block)})


def instruction_file(folder: str, host: str) -> Path:
    """Choose the file that the host reads in a project. The model does not, as it could name any file."""
    if not folder:
        raise LessonRefusedError(
            "The transcript names no project, so there is no instruction file to change."
        )
    root = find_project(folder).root
    files = [root / name for name in HOSTS.get(host, Host).instruction_files]
    return next((file for file in files if file.exists()), files[0])
