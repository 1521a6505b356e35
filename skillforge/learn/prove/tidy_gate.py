"""Tidying must leave passing tests passing. Nobody asked for it, so if that cannot be told, it waits."""

from collections.abc import Callable, Iterator

from skillforge.core.errors import SkillforgeError
from skillforge.learn.prove.cases import read_cases
from skillforge.learn.prove.gate import Affected, Trial, objections
from skillforge.learn.prove.guidance import guidance_for
from skillforge.learn.prove.trials import Trials
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.memos import RULES
from skillforge.library.revision import Revision
from skillforge.store.transaction import Transaction


def objection_to(context: Context, build: Callable[[Transaction], object]) -> Trial:
    """Rehearse a change, and run the tests whose guidance it alters. Call it with no lock held."""
    settings = context.settings
    if not (settings.test.gate and settings.has_model and context.store.exists()):
        return Trial()
    draft = context.store.draft(context.agent)
    before = Revision.of(draft)
    if not before.tree.entry(layout.TESTS):
        return Trial()
    try:
        build(draft)
    except SkillforgeError:
        return Trial()  # the write will be refused too, and say why
    # Tests whose lessons were reworded are at more risk, and so run first.
    affected = sorted(_affected(before, Revision.of(draft)), key=lambda test: test.keeps_lesson)
    return objections(Trials(context), affected[: settings.test.earlier])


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
