"""Tidying must leave passing tests passing. Nobody asked for it, so if that cannot be told, it waits."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import one_line
from skillforge.learn.prove.cases import Case, read_cases
from skillforge.learn.prove.guidance import Guidance, guidance_for
from skillforge.learn.prove.trials import Trials
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.memos import RULES
from skillforge.library.revision import Revision
from skillforge.skill.layout import main_text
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
    trials, broken, untried = Trials(context), list[str](), list[str]()
    affected = sorted(_affected(before, Revision.of(draft)), key=lambda test: _has_lesson(test[0], test[2]))
    for case, old, new in affected[: settings.test.earlier]:
        if trials.run(case, new).status == "passed":
            continue
        both = trials.compare(case, old, new)
        if both.is_loss:
            broken.append(f"It makes the test {case.name} fail. {both.after.reason}")
        untried += [
            f"The test {case.name} was not run. {one.reason}" for one in both if one.status == "not run"
        ]
    if broken:
        return Objection("harms", "\n".join(broken))
    return Objection("unproved", untried[0]) if untried else Objection()


def _affected(before: Revision, after: Revision) -> Iterator[tuple[Case, Guidance, Guidance]]:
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
                    yield case, old, new


def _has_lesson(case: Case, guidance: Guidance) -> bool:
    """Whether its lesson is there word for word. The other tests are at more risk, and so run first."""
    said = one_line(f"{main_text(guidance.folder)} {guidance.notes}")
    return bool(case.lesson) and one_line(case.lesson) in said
