"""Curate the library: retry held forks, merge duplicates, sharpen what works badly, retire the unused."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.hosts.connections import read_record
from skillforge.learn.consolidate.operations import RefusedError
from skillforge.learn.consolidate.outcome import Whereabouts, tidy
from skillforge.learn.consolidate.tidy_run import Tidied, TidyRun, tidy_run
from skillforge.learn.consolidate.verifying import NOT_NEEDED, UNTRUSTED, Passage, Rewrite, Verdict
from skillforge.learn.curate.describing import sharpen_description
from skillforge.learn.curate.duplicates import agreed, duplicate_groups, exact_copies, judge_duplicates
from skillforge.learn.curate.merging import (
    SkillMerge,
    anchored,
    commit_merge,
    diff_files,
    diff_skill,
    plan_merge,
    skill_page,
    verifiable_description,
    whereabouts,
    with_description,
)
from skillforge.learn.curate.organising import organised, suggest_layout
from skillforge.learn.curate.sharpening import is_editable, sharpen_steps, trouble_of
from skillforge.learn.journal import NothingToDoError
from skillforge.learn.prove.tidy_gate import objection_to
from skillforge.learn.resolver import ProseResolver
from skillforge.library import gate, skills
from skillforge.library.context import Context
from skillforge.library.diffs import diff_folders
from skillforge.library.history.timeline import is_learned
from skillforge.library.layout import skill_path
from skillforge.library.revision import Revision
from skillforge.library.upstream.update import retry_hold
from skillforge.library.usage import follow_renames
from skillforge.library.workspace import mirrors
from skillforge.model.tokens import estimate_tokens
from skillforge.observe.metrics import SkillStats
from skillforge.observe.stats import stats
from skillforge.skill.layout import main_text


class _Draft(NamedTuple):
    """The text of a merged skill."""

    text: str
    removed: list[Whereabouts]
    verdict: Verdict = NOT_NEEDED


def curate(context: Context, dry_run: bool = False) -> Tidied:
    """Tidy the learned skills and forks. Originals, pinned and hand-written skills are only read."""
    if not context.settings.learn.curate:
        raise SkillforgeError("Curation is switched off.", "`skillforge config set learn.curate true`.")
    with tidy_run(context, "curate", dry_run) as run:
        revision, report = context.revision(gated=True), run.report
        report.tokens_before = sum(estimate_tokens(revision.text(name)) for name in revision.names())
        for name in revision.holds():
            _retry(run, name)
        uses = {skill.name: skill.uses for skill in stats(context)}
        groups, closed = duplicate_groups(context.revision())
        report.left_alone += closed
        for group in groups:
            _merge_group(run, sorted(group, key=lambda name: -uses.get(name, 0)))
        for skill in stats(context):
            _improve(run, skill)
        # From the diffs, which a dry run has too.
        report.tokens_after = report.tokens_before + sum(
            estimate_tokens(line[1:] + "\n") * {"+": 1, "-": -1}.get(line[:1], 0)
            for change in report.changes
            for diff in change.diffs
            if not change.waits and diff.path.lower().endswith("/skill.md")
            for line in diff.patch.split("\n")
        )
    return report


def curate_pass(context: Context) -> str:
    """Curate the library, for the cycle."""
    revision = context.revision()
    if all(revision.state(name) == "vendored" for name in revision.names()) and not revision.holds():
        raise NothingToDoError("there is no learned skill or fork")
    return curate(context).line_for_schedule()


def _retry(run: TidyRun, name: str) -> None:
    """Try again to merge upstream's changes into a held fork."""
    context = run.context
    revision = context.revision()
    record = revision.record(name)
    if revision.is_pinned(name) or not record or record.declined:
        return
    question = ("held", revision.entry(name), revision.waiting(name).entry)
    resolver, policy = ProseResolver(context), context.policy()
    may_ask = run.model.is_set and not run.model.failure and run.model.unseen([question])
    rehearsal = context.store.draft(context.agent)
    message = run.message(f"Merge upstream's changes into the held {name}", record.held_because, "merge")
    merged = retry_hold(rehearsal, name, replace(policy, resolver=resolver.ask if may_ask else None), message)
    run.model.failure = run.model.failure or resolver.failure
    if merged is None:
        run.report.left_alone.append(f"{name} is still held; `skillforge resolve {name}` settles it.")
    elif context.settings.autonomy == "review":  # a proposal cannot release a hold
        run.report.left_alone.append(f"{name} can be merged now: `skillforge resolve {name} --model`.")
    else:
        message = replace(message, trailers=message.trailers | resolver.trailers())
        build = partial(
            retry_hold, name=name, policy=replace(policy, resolver=resolver.recall), message=message
        )
        folder = Revision.of(rehearsal).folder(merged)
        diffs = diff_folders(revision.folder(name), folder, f"{skill_path(merged)}/")
        if run.make(message.subject, build, diffs) and merged != name and not run.dry_run:
            follow_renames(context, {name: merged})
    if may_ask and not resolver.failure:
        run.remember([question])


def _merge_group(run: TidyRun, names: list[str]) -> None:
    """Merge the exact copies in a group of like skills, and ask the model about the rest."""
    try:
        for copies in exact_copies(run.context.revision(), names):
            gone = _merge(run, copies)
            names = [name for name in names if name not in gone]
        if len(names) > 1 and run.model.is_set:
            _merge_if_agreed(run, names)
        elif len(names) > 1:
            run.report.left_alone.append(f"{' and '.join(names)} look alike; only a model can judge that.")
    except RefusedError as refusal:
        run.report.refused.append(f"Merge {' and '.join(names)}: {refusal}.")


def _merge_if_agreed(run: TidyRun, names: list[str]) -> None:
    revision = run.context.revision()
    texts = {name: revision.text(name) for name in sorted(names)}
    # A merge that had to wait is considered again once the references have changed.
    staying = anchored(revision, list(texts), _instruction_texts(run.context))
    question = (list(map(revision.entry, texts)), staying)
    if run.model.unseen([question]) and (verdict := run.model.ask(partial(judge_duplicates, texts=texts))):
        run.remember([question])
        if chosen := agreed(names, verdict):
            _merge(run, chosen, verdict.description)


def _merge(run: TidyRun, names: list[str], description: str | None = None) -> list[str]:
    """Merge skills into one, and return the absorbed names. `description` is the model's, if it was asked."""
    revision = run.context.revision()
    merge = plan_merge(revision, names, description or "", _instruction_texts(run.context))
    keeper = merge.keeper
    draft = _joined(merge) if description is None else _organised(run, revision, merge, description)
    merge = replace(merge, folder=skills.with_text(merge.folder, draft.text))
    subject, is_doubtful = f"Merge {', '.join(merge.absorbed)} into {keeper}", draft.verdict.needs_a_person
    why = (
        "They seem to do the same job, but " + draft.verdict.reason if is_doubtful else "They do the same job"
    )
    why = "\n".join([f"{why}.", *(f"- {one}" for one in draft.removed)])
    message = run.message(subject, why, verdict=draft.verdict)
    commit = partial(commit_merge, seen=revision, merge=merge)
    objection = objection_to(run.context, partial(commit, message=message))
    build = partial(commit, message=objection.noted_in(message))
    diffs = diff_skill(revision, keeper, merge.folder)
    for name in merge.absorbed:
        diffs += diff_skill(revision, name, {})
    diffs += diff_files(revision, merge.renames)
    run.make(subject, build, diffs, is_doubtful or bool(objection.word), draft.removed)
    return merge.absorbed


def _joined(merge: SkillMerge) -> _Draft:
    """Weave the skills together as they are written, less their exact repeats."""
    outcome = tidy([skill_page(merge.keeper, main_text(merge.folder))])
    (page,) = outcome.pages.values()
    return _Draft(page.text, whereabouts(merge, outcome))


def _organised(run: TidyRun, revision: Revision, merge: SkillMerge, description: str) -> _Draft:
    """Have the model lay out the merged skill. If it cannot, the skills are joined as they are written."""
    doubt = NOT_NEEDED if run.model.is_trusted else UNTRUSTED
    try:
        if answer := run.model.ask(partial(suggest_layout, pages=merge.sources)):
            layout = organised(merge.sources, answer)
            text = with_description(layout.page.text, verifiable_description(merge, description))
            gate.check_write(revision, merge.keeper, skills.with_text(merge.folder, text))
            before = tuple(Passage(source.name, source.text) for source in merge.sources)
            rewrite = Rewrite(before, Passage(layout.page.name, text), layout.doubt)
            verdict = run.model.verify([rewrite])[rewrite]
            if verdict.word != "wrong":
                return _Draft(text, layout.removed, verdict)
            # It may have found that they do different jobs, which joining them would not cure.
            doubt = Verdict("doubtful", f"a shorter text was refused: {verdict.reason}")
            raise RefusedError(verdict.reason)
    except SkillforgeError as error:
        run.report.refused.append(f"Reorganise {merge.keeper}: {error.message.rstrip('.')}.")
    return _joined(merge)._replace(verdict=doubt)


def _instruction_texts(context: Context) -> dict[str, str]:
    """Read the instruction files that this machine knows of, since they may name a skill."""
    mirrored = (mirror.folder for mirror in mirrors(context))
    connections = read_record(context.home).of(context.agent)
    projects = (one.project or str(Path(one.skills).parent) for one in connections)
    folders = sorted({os.getcwd(), *mirrored, *projects})
    paths = [Path(folder, name) for folder in folders for name in context.settings.workspace.files]
    readable = [path for path in paths if path.is_file() and os.access(path, os.R_OK)]
    return {str(path): path.read_text("utf-8", "replace") for path in readable}


def _improve(run: TidyRun, skill: SkillStats) -> None:
    """Retire or sharpen a skill that the metrics single out."""
    if skill.verdict not in ("underused", "ineffective", "review"):
        return
    revision, name = run.context.revision(), skill.name
    if not revision.has(name) or revision.is_pinned(name) or revision.is_disabled(name):
        return
    if is_learned(revision, name) and skill.verdict == "underused" and not skill.lastUsedAt:
        why = f"It was offered in {skill.invocation.of} conversations and never used."
        message = run.message(f"Retire {name}", why, "remove")
        build = partial(skills.remove, name=name, message=message)
        run.make(message.subject, build, diff_skill(revision, name, {}), review=True)
    elif run.model.is_set and is_editable(revision, name):
        sharpen = sharpen_description if skill.verdict == "underused" else sharpen_steps
        sharpen(run, revision, name, trouble_of(skill))
