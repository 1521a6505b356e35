"""Sharpen the description of a skill that is not loaded when it should be, at no cost to its neighbours."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import count, one_line
from skillforge.learn.consolidate.operations import RefusedError
from skillforge.learn.consolidate.tidy_run import TidyRun, tidy_run
from skillforge.learn.curate.merging import description_of, with_description
from skillforge.learn.curate.sharpening import checked_description, make_text, suggest_sharpening
from skillforge.learn.prove.cases import read_cases
from skillforge.learn.prove.loading import Picker, Request, request_of
from skillforge.library import layout, skills
from skillforge.library.context import Context
from skillforge.library.proposals import Queue, QueueFullError
from skillforge.library.revision import Revision
from skillforge.model import ModelError
from skillforge.text.words import terms_of

_MOST_TESTS = 8  # of the skill's own, and as many of its neighbours'
_MOST_SHOWN = 5


class Sharpened(NamedTuple):
    missed: list[Request]  # for which the model, repeatably, does not pick the skill
    proposal: str | None = None
    reason: str = ""  # why there is no proposal


def propose_description(context: Context, name: str, requests: Sequence[Request]) -> Sharpened:
    """Check that these requests load a skill, and propose a sharper description if any does not.

    It raises `ModelError`, `BusyError` or `QueueFullError` if it is worth trying again later.
    """
    revision = context.revision()
    picker = Picker(context, revision)
    offered = [one for one in dict.fromkeys(requests) if name in picker.catalogue(one.project)]
    if not (missed := [one for one in offered if not picker.loads(name, one)]):
        return Sharpened([], reason="The model picks it already." if offered else "It is not offered there.")
    with tidy_run(context, "curate", dry_run=False) as run:
        trouble = f"{name} was not chosen for {count(len(missed), 'request')} that should load it."
        sharpen_description(run, revision, name, trouble, missed)
    proposal = next((change.proposal for change in run.report.changes), None)
    reasons = [*run.report.refused, *run.report.left_alone] or ["The model found no description that serves."]
    return Sharpened(missed, proposal, "" if proposal else reasons[0])


def sharpen_description(
    run: TidyRun, revision: Revision, name: str, trouble: str, missed: Sequence[Request] = ()
) -> None:
    """Add a trigger to a description. One that is meant to catch `missed` requests is always a proposal."""
    text, queue = revision.text(name), Queue(run.context, revision)
    question = ("sharpen", text, *missed)
    try:
        skills.check_not_pinned(revision, name)
        _check_never_proposed(queue, revision, name)
    except SkillforgeError as error:
        run.report.left_alone.append(error.message)
        return
    if not run.model.unseen([question]):
        return
    if missed and queue.is_full():
        raise QueueFullError("The queue of proposals is full.", "`skillforge proposals list` shows it.")
    # Every project reads a shared description, so its writer never sees one project's requests.
    is_shared = not layout.project_of(revision.tree, name)
    shown = [one_line(one.prompt, 300) for one in missed if not (is_shared and one.project)][:_MOST_SHOWN]
    remarks = [f"It should have been chosen for: {request}" for request in shown]
    answer = run.model.ask(partial(suggest_sharpening, text=text, trouble=trouble, remarks=remarks))
    if answer is None:
        return
    try:
        description = checked_description(text, answer, shown)
        if (new := with_description(text, description)) != text:
            why = f"{trouble}\n{_try_out(run.context, revision, name, description, missed)}".strip()
            make_text(run, name, text, new, f"Sharpen the description of {name}", why, review=bool(missed))
        run.remember([question, ("sharpen", new)])
    except RefusedError as refusal:
        run.report.refused.append(f"Sharpen {name}: {refusal}.")
        run.remember([question])
    except ModelError as error:
        run.model.failure = error


def _check_never_proposed(queue: Queue, revision: Revision, name: str) -> None:
    """A model words it anew each time, so any proposal to replace this description counts as the same."""
    description = description_of(revision.text(name))
    for filed in queue.all():
        if not (change := filed.change) or filed.damage():
            continue
        for old_name in set(revision.aliases(name)).intersection(change.skills):
            old, new = (description_of(side.text(old_name)) for side in (change.before, change.after))
            if old == description and new not in (old, ""):
                fate = f"was {filed.verdict}" if filed.verdict else "waits"
                raise SkillforgeError(f"A new description of {name} {fate} as proposal {filed.id}.")


def _try_out(
    context: Context, revision: Revision, name: str, description: str, missed: Sequence[Request]
) -> str:
    """Say what a new description gains, or refuse it if it gains nothing or a test loses by it."""
    old, new = Picker(context, revision), Picker(context, revision, {name: description})
    gained = sum(new.loads(name, request) for request in missed)
    if missed and not gained:
        raise RefusedError("the new description is not picked either")
    tests = _tests_at_risk(revision, old, name, description)
    for skill, test, request in tests:
        if skill != name and new.loads(name, request, expected=False) and not old.loads(name, request):
            raise RefusedError(f"the new description takes the prompt of {test}")
        if request not in missed and not new.loads(skill, request) and old.loads(skill, request):
            raise RefusedError(f"with the new description, the prompt of {test} no longer loads {skill}")
    gain = f"The new description is picked for {gained} of them. " * bool(missed)
    return gain + f"It was tried on the prompts of {count(len(tests), 'test')}, and harms none." * bool(tests)


def _tests_at_risk(
    revision: Revision, picker: Picker, name: str, description: str
) -> list[tuple[str, str, Request]]:
    """List the skill, name and request of its own tests, and of the others that are most like it."""
    own, others = list[tuple[str, str, Request]](), list[tuple[str, str, Request]]()
    owner, terms = layout.project_of(revision.tree, name), set(terms_of(description))
    for skill in sorted(revision.tree.children(layout.TESTS)):
        for case in read_cases(revision, skill)[0]:
            request = Request(case.prompt, request_of(revision, case).project or owner)
            if {name, skill} <= picker.catalogue(request.project).keys():
                (own if skill == name else others).append((skill, case.name, request))
    others.sort(key=lambda test: -len(terms.intersection(terms_of(test[2].prompt))))
    return own[:_MOST_TESTS] + others[:_MOST_TESTS]
