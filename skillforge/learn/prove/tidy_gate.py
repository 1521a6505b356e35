"""Tidying must leave passing tests passing. Nobody asked for it, so if that cannot be told, it waits."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.learn.prove.cases import read_cases
from skillforge.learn.prove.gate import Affected, objections
from skillforge.learn.prove.guidance import guidance_for
from skillforge.learn.prove.trials import Trials
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.memos import RULES
from skillforge.library.revision import Revision
from skillforge.store.message import Message
from skillforge.store.transaction import Transaction


class Objection(NamedTuple):
    word: str = ""  # for the `Trial` trailer: harms or unproved
    reason: str = ""

    def __bool__(self) -> bool:
        return bool(self.word)

    def noted_in(self, message: Message) -> Message:
        why = f"{self.reason}\n{message.why}".strip()
        return replace(message, why=why, trailers=message.trailers | {"Trial": self.word})


def objection_to(context: Context, build: Callable[[Transaction], object]) -> Objection:
    """Rehearse a change, and run the tests whose guidance it alters. Call it with no lock held."""
    settings = context.settings
    if not (settings.test.gate and settings.has_model and context.store.exists()):
        return Objection()
    draft = context.store.draft(context.agent)
    before = Revision.of(draft)
    if not before.tree.entry(layout.TESTS):
        return Objection()
    try:
        build(draft)
    except SkillforgeError:
        return Objection()  # the write will be refused too, and say why
    # Tests whose lessons were reworded are at more risk, and so run first.
    affected = sorted(_affected(before, Revision.of(draft)), key=lambda test: test.keeps_lesson)
    found = objections(Trials(context), affected[: settings.test.earlier])
    return Objection(found.word, found.reason)


def _affected(before: Revision, after: Revision) -> Iterator[Affected]:
    """An absorbed skill's tests are run on the skill that stays."""
    keeper = after.objects.commit(after.commit).trailers.get("Into", "")
    changed = before.tree.changed_paths(after.tree)
    for skill in sorted(before.tree.children(layout.TESTS)):
        is_memory = skill == layout.MEMORY_TESTS
        if is_memory or RULES.path in changed or before.entry(skill) != after.entry(skill):
            for case in read_cases(before, skill)[0] if is_memory or before.has(skill) else ():
                old, new = (
                    guidance_for(before, case),
                    guidance_for(after, case, "" if after.has(skill) else keeper),
                )
                if old.fingerprint != new.fingerprint:
                    yield Affected(case, old, new)
