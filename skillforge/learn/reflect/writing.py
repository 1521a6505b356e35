"""Commit one lesson, if the library as it is now has a place for it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.core.text import one_line
from skillforge.hosts import Host
from skillforge.hosts.registry import HOSTS
from skillforge.learn import team
from skillforge.learn.memory import Entry, all_entries
from skillforge.learn.placing import Placement, named, place
from skillforge.learn.project import Project, find_project
from skillforge.learn.reflect.condense import Condensation
from skillforge.learn.reflect.evidence import Evidence
from skillforge.learn.reflect.plan import Lesson, LessonRefusedError, MalformedError
from skillforge.learn.rules import as_exception, check_reaches, commit_rule, new_rule, place_rule
from skillforge.library import layout, skills
from skillforge.library.instructions import start_file
from skillforge.library.memos import MEMOS
from skillforge.library.project.checkout import Checkout
from skillforge.library.project.lessons import AlreadyThereError
from skillforge.library.revision import Revision
from skillforge.skill.edit import replace_once
from skillforge.skill.layout import main_text
from skillforge.skill.similarity import same_skill
from skillforge.skill.validate import problems
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction
from skillforge.text.markdown import without_marker
from skillforge.text.words import mentions

if TYPE_CHECKING:
    from skillforge.store.objects import Tree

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
    project: str = ""  # the folder in which a lesson was taught, if no evidence names one

    def message(self, subject: str, lesson: Lesson, evidence: Evidence | None) -> Message:
        trailers = self.signature.trailers | {"Verified": lesson.verified, "Trial": lesson.trial.word}
        remarks = "\n".join(filter(None, (lesson.doubt, lesson.trial.reason)))
        if evidence is None:
            why = f"{self.signature.why}\n{remarks}".strip()
            return replace(self.signature, subject=subject, why=why, trailers=trailers)
        source = f"a {evidence.call.name} call that succeeded" if evidence.call else "what the user said"
        signals = ", ".join(evidence.turn.signals).replace("_", " ")
        return replace(
            self.signature,
            subject=subject,
            why=f"Learned from {source}{f' ({signals})' if signals else ''}.\n{remarks}".strip(),
            quote=evidence.quote if self.may_quote else "",
            trailers=trailers | {"Evidence": evidence.citation},
        )

    def write(self, transaction: Transaction, lesson: Lesson, evidence: Evidence | None) -> str:
        """Commit a lesson, with its test."""
        commit = self._write_text(transaction, lesson, evidence)
        return transaction.amend({**lesson.trial.files}) if lesson.trial.files else commit

    def _write_text(self, transaction: Transaction, lesson: Lesson, evidence: Evidence | None) -> str:
        folder = (evidence.turn.cwd if evidence else "") or self.project
        project = find_project(folder) if folder else None
        if lesson.kind in MEMOS:
            return self._remember(transaction, lesson, evidence, project)
        if lesson.kind == "skill":
            return self._create(transaction, lesson, evidence, project)
        if lesson.checkout:
            return self._for_the_team(transaction, lesson, lesson.checkout, evidence)
        revision = Revision.of(transaction)
        if lesson.skill in self.host_skills and not revision.has(lesson.skill):
            raise MalformedError(f"{lesson.skill} belongs to the host or the project, so it is read-only.")
        with _mendable():
            lesson = replace(lesson, skill=revision.existing(lesson.skill))
            if project:
                check_reaches(revision, lesson.skill, project)
        return self._teach(transaction, lesson, evidence, project)

    def _for_the_team(
        self, transaction: Transaction, lesson: Lesson, checkout: Checkout, evidence: Evidence | None
    ) -> str:
        text = lesson.text if lesson.old else one_line(without_marker(lesson.text))
        message = self.message(_subject(lesson), lesson, evidence)
        with _mendable():
            return team.commit_lesson(
                transaction, checkout, lesson.skill, lesson.old, text, lesson.section or None, message
            )

    def _teach(
        self, transaction: Transaction, lesson: Lesson, evidence: Evidence | None, project: Project | None
    ) -> str:
        revision, name, section = Revision.of(transaction), lesson.skill, lesson.section or None
        rule = new_rule(revision, name, one_line(without_marker(lesson.text)), _limit(lesson, project))
        message = self.message(_subject(lesson), lesson, evidence)
        outdated = None
        if lesson.old or lesson.kind == "rewording":
            if not (found := _rule_to_replace(revision, lesson, project)):
                return self._reword(transaction, lesson, rule, project, message)
            outdated, words = found
            rule = rule._replace(text=words)
        if not (placement := place_rule(revision, rule, section, project, outdated)):
            raise LessonRefusedError(f"{name} already says that.")
        return commit_rule(transaction, placement, section, message, self._is_proposal(lesson))

    def _reword(
        self, transaction: Transaction, lesson: Lesson, rule: Entry, project: Project | None, message: Message
    ) -> str:
        """Change the skill's text or, for one project, make an exception to it."""
        revision, name = Revision.of(transaction), lesson.skill
        folder = revision.folder(name)
        text = main_text(folder)
        old, new, said = map(one_line, (lesson.old, lesson.text, text))
        if new not in old and mentions(said, new) and (old in new or old not in said):
            raise LessonRefusedError(f"{name} already says that.")
        with _mendable():
            changed = skills.with_text(folder, replace_once(text, lesson.old, lesson.text))
        if faults := [fault for fault in problems(name, changed) if fault not in problems(name, folder)]:
            raise MalformedError(f"It would break {name}: {faults[0]}.")
        placement = None
        if exception := as_exception(rule, text, main_text(changed)):
            placement = place_rule(revision, exception, None, project)
        if rule.project and not exception:
            raise MalformedError("One project cannot reword a shared skill's header or code. Add a rule.")
        if rule.project and not placement:
            raise LessonRefusedError(f"{name} already says that.")
        if placement and placement.new.project:
            return commit_rule(transaction, placement, None, message, self._is_proposal(lesson))
        if not placement:
            return skills.write(transaction, name, changed, message)
        absorbed = placement.changes(transaction.tree)
        return skills.write(transaction, name, changed, placement.explained(message), absorbed)

    def _create(
        self, transaction: Transaction, lesson: Lesson, evidence: Evidence | None, project: Project | None
    ) -> str:
        revision, name, limit = Revision.of(transaction), lesson.skill, _limit(lesson, project)
        if name in self.host_skills:
            raise MalformedError(f"The host or the project already has a skill named {name}.")
        owner = limit.name if limit else ""
        with _mendable():
            folder = skills.new_folder(name, lesson.description, lesson.text, owner) | dict(lesson.scripts)
        existing = {**self.host_skills, **{other: revision.text(other) for other in revision.names()}}
        twin = same_skill(main_text(folder), existing)
        if twin and (commit := self._share(transaction, twin, lesson, evidence, limit)):
            return commit
        with _mendable():
            skills.check_name_is_free(transaction, name)
        if twin:
            raise LessonRefusedError(f"It is a near-duplicate of {twin}, whose steps are the same.")
        message = self.message(f"Learn {name}: {lesson.description}", lesson, evidence)
        return skills.create(
            transaction, name, folder, replace(message, trailers=message.trailers | {"Project": owner})
        )

    def _share(
        self,
        transaction: Transaction,
        twin: str,
        lesson: Lesson,
        evidence: Evidence | None,
        limit: Project | None,
    ) -> str | None:
        """Make a project's skill global, if the same skill is now taught beyond that project."""
        folder, owner = Revision.of(transaction).folder(twin), layout.project_of(transaction.tree, twin)
        if not owner or (limit and limit.is_akin_to(owner)) or lesson.scripts.items() - folder.items():
            return None
        message = self.message(f"Share {twin} with every project", lesson, evidence)
        why = f"{message.why}\nIt was held for {owner}, and now holds everywhere."
        return skills.write(transaction, twin, skills.with_project(folder, ""), replace(message, why=why))

    def _remember(
        self, transaction: Transaction, lesson: Lesson, evidence: Evidence | None, project: Project | None
    ) -> str:
        memo = MEMOS[lesson.kind]
        before = transaction.tree.text(memo.path)

        def size(tree: "Tree") -> int:
            return len(_place_note(tree, lesson, project).texts(tree).get(memo.path, ""))

        if memo.limit and size(transaction.tree) > max(memo.limit, len(before)):
            condensation = self.condensations.get(lesson.kind, Condensation({}))
            if self._is_proposal(lesson) or not condensation.verdict.needs_a_person:
                before = condensation.apply(before)
            if size(transaction.tree.with_changes({memo.path: File.of(before)})) > memo.limit:
                raise MemoFullError(
                    f"{memo.path} is full ({memo.limit:,} characters), and was not condensed enough."
                )
            why = f"It had no room for a new entry in its {memo.limit:,} characters."
            message = replace(self.signature, subject=f"Condense {memo.path}", op="consolidate", why=why)
            trailers = message.trailers | {"Verified": condensation.verdict.word}
            transaction.commit({memo.path: File.of(before)}, replace(message, trailers=trailers))
        placement = _place_note(transaction.tree, lesson, project)
        if placement.new.text and not (transaction.tree.entry(memo.path) or self._is_proposal(lesson)):
            start_file(transaction, memo.path, self.signature.actor)
        message = placement.explained(self.message(_subject(lesson), lesson, evidence))
        return transaction.commit(placement.changes(transaction.tree), message)

    def _is_proposal(self, lesson: Lesson) -> bool:
        return self.for_review or bool(lesson.doubt)


@contextmanager
def _mendable() -> Iterator[None]:
    """Mark a refusal as one that the scout may answer with a better item."""
    try:
        yield
    except AlreadyThereError:
        raise
    except SkillforgeError as error:
        raise MalformedError(error.message, error.hint) from error


def _limit(lesson: Lesson, project: Project | None) -> Project | None:
    """Return the one project in which a lesson holds. One from an unknown folder holds everywhere."""
    return None if lesson.is_global else project


def _subject(lesson: Lesson) -> str:
    if not lesson.text.strip():
        return f"Cut from {lesson.skill}: {lesson.old}" if lesson.skill else f"Forget: {lesson.old}"
    if lesson.kind in MEMOS:
        return f"{_VERBS[lesson.kind]}: {lesson.text}"
    if lesson.kind == "rewording":
        return f"Correct {lesson.skill}: {lesson.text}"
    return skills.lesson_subject(lesson.skill, lesson.text)


def _entry_to_replace(held: Sequence[Entry], lesson: Lesson, project: Project | None) -> Entry | None:
    """Find the entry that `old` names. Only a global lesson may name another project's, and so promote it."""
    here = [entry for entry in held if entry.holds_in(project)]
    # Of several with the same words, the last wins: the project's own, in the lesson's own place.
    here.sort(key=lambda one: (bool(one.project), one.skill == lesson.skill, one.kind == lesson.kind))
    may_promote = lesson.is_global and lesson.text.strip()
    return named(here, lesson.old) or (named(held, lesson.old) if may_promote else None)


def _rule_to_replace(revision: Revision, lesson: Lesson, project: Project | None) -> tuple[Entry, str] | None:
    """Find the entry that `old` names, unless it is the skill's own text, and give its new words."""
    held, old = all_entries(revision.tree), one_line(without_marker(lesson.old))
    lesson = replace(lesson, old=old, text=one_line(without_marker(lesson.text)))
    own = [entry for entry in held if entry.skill == lesson.skill and entry.holds_in(project)]
    if entry := named(own, old):
        return entry, lesson.text
    if not old or old in one_line(revision.text(lesson.skill)):
        return None
    if entry := _entry_to_replace(held, lesson, project):
        return entry, lesson.text
    holders = [entry for entry in own for _ in range(entry.text.count(old))]
    if len(holders) > 1:
        raise MalformedError(f"The text to replace occurs {len(holders)} times in this project's rules.")
    if holders and lesson.kind == "rewording":
        return holders[0], one_line(holders[0].text.replace(old, lesson.text))
    return None


def _place_note(tree: "Tree", lesson: Lesson, project: Project | None) -> Placement:
    held, limit = all_entries(tree), _limit(lesson, project)
    new = Entry(lesson.text, limit.name if limit else "", kind=lesson.kind)
    outdated = _entry_to_replace(held, lesson, project)
    if not (new.text or outdated):
        raise MalformedError("The entry that it removes is not in this project's memory.")
    if not (placement := place(tree, held, new, project, outdated)):
        raise LessonRefusedError("Memory already says that.")
    if lesson.old and not outdated:
        raise MalformedError("The entry that it replaces is not in this project's memory.")
    return placement


def instruction_file(folder: str, host: str) -> Path:
    """Choose the file that the host reads in a project. The model does not, as it could name any file."""
    if not folder:
        raise LessonRefusedError(
            "The transcript names no project, so there is no instruction file to change."
        )
    root = find_project(folder).root
    files = [root / name for name in HOSTS.get(host, Host).instruction_files]
    return next((file for file in files if file.exists()), files[0])
