"""Which learned skills may be duplicates, and whether a model's verdict on them can stand."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial

from pydantic import BaseModel

from skillforge.learn.consolidate.operations import RefusedError
from skillforge.learn.curate.merging import is_open_to_merging, skill_page
from skillforge.learn.prompts import prompt
from skillforge.library.layout import project_of
from skillforge.library.revision import Revision
from skillforge.model import Model
from skillforge.skill.similarity import duplicate_pairs

_LARGEST_GROUP = 6


class Verdict(BaseModel):
    same_job: list[str]
    name: str
    description: str


def duplicate_groups(revision: Revision) -> tuple[list[list[str]], list[str]]:
    """Group skills so that every two are alike. Also describe each likeness to a read-only skill."""
    is_open = cache(partial(is_open_to_merging, revision))
    pairs = duplicate_pairs({name: revision.text(name) for name in revision.names()})
    # A merge across projects would carry one project's steps to others, or hide a shared skill.
    pairs = [pair for pair in pairs if len({project_of(revision.tree, name) for name in pair[:2]}) == 1]
    alike = {frozenset(pair[:2]) for pair in pairs}
    group_of: dict[str, tuple[str, ...]] = {}
    closed = []
    for first, second, _ in pairs:
        if is_open(first) != is_open(second):
            ours, other = (first, second) if is_open(first) else (second, first)
            closed.append(f"{ours} looks like {other}, which is not the curator's to change.")
        elif is_open(first):
            one, another = (group_of.get(name, (name,)) for name in (first, second))
            if len(one + another) <= _LARGEST_GROUP and all({a, b} in alike for a in one for b in another):
                group_of |= dict.fromkeys(one + another, one + another)
    return [sorted(group) for group in dict.fromkeys(group_of.values())], closed


def exact_copies(revision: Revision, names: Sequence[str]) -> list[list[str]]:
    """Find the sets among these skills that make the same statements in the same order."""
    copies: dict[object, list[str]] = defaultdict(list)
    for name in names:
        statements = skill_page(name, revision.text(name)).statements
        copies[tuple((part.scope, part.identity.key) for part in statements) or name].append(name)
    return [group for group in copies.values() if len(group) > 1]


def judge_duplicates(model: Model, texts: Mapping[str, str]) -> Verdict:
    share = model.room(prompt("curate/duplicates"), Verdict) // len(texts)
    shown = [model.clip(f"Skill: {name}\n\n{text}", share) for name, text in texts.items()]
    return model.ask(prompt("curate/duplicates"), "\n\n".join(shown), Verdict)


def agreed(shown: Sequence[str], verdict: Verdict) -> list[str]:
    """Return the skills to merge, best name first. One name out of place refuses the whole verdict."""
    same_job, best = verdict.same_job, verdict.name
    if strangers := [name for name in same_job if name not in shown]:
        raise RefusedError(f"the model would fold in '{strangers[0]}', which is not one of them")
    if len(set(same_job)) < 2:
        return []
    if best not in same_job:
        raise RefusedError(f"the model would merge them into '{best}', which is not one of them")
    return list(dict.fromkeys([best, *same_job]))
