"""Tests for lessons that the scout did not draft: a person's rules, an agent's, and those from before."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import Folder
from skillforge.core.text import count, one_line
from skillforge.learn import rules, team
from skillforge.learn.memory import all_entries, entries
from skillforge.learn.prove.cases import Case, read_cases
from skillforge.learn.prove.drafting import draft_test
from skillforge.learn.prove.gate import find_trials, has_lesson, try_lesson
from skillforge.learn.prove.guidance import guidance_for
from skillforge.learn.prove.project_tests import leave_out_project
from skillforge.learn.reflect.history import change_of
from skillforge.library import editing, layout
from skillforge.library.context import Context
from skillforge.library.editing import Done
from skillforge.library.proposals import Queue, submit
from skillforge.library.proposed import Proposed
from skillforge.library.revision import Revision
from skillforge.model import BudgetError, Model, require_model
from skillforge.skill.layout import body_of
from skillforge.store.message import Commit, Message
from skillforge.store.transaction import Transaction
from skillforge.text.markdown import without_marker

_MOST_IN_A_CYCLE = 5


@dataclass(frozen=True)
class DraftedTest:
    """A lesson that had no test. It has a `problem` if it still has none."""

    skill: str
    lesson: str
    path: str = ""
    commit: str | None = None
    proposal: str | None = None
    problem: str = ""


class _Untested(NamedTuple):
    skill: str  # empty for memory
    text: str
    project: str
    commit: Commit


def teach_with_test(context: Context, name: str, asked: rules.Teaching) -> Done:
    """Add a person's rule with its test, as one commit. The gate only advises, since a person asked."""
    if asked.drop:
        raise SkillforgeError("A rule that is dropped gets no test.")
    model, checkout = require_model(context, "testing"), team.checkout_taught(context, name, asked.folder)
    add_rule = rules.teaching(asked, checkout)
    draft = context.write(lambda draft: draft, dry_run=True)
    before = Revision.of(draft)
    name = name if checkout else before.existing(name)
    taught = draft.objects.commit(add_rule(draft, name))
    before, project = before.at(taught.parents[0]) if checkout else before, taught.trailers.get("Project", "")
    context.progress("Drafting and running its test")
    rule = without_marker(asked.rule.strip())
    case = draft_test(model, before, name, rule, project, "Try again, or leave out --test.")
    trial = try_lesson(
        find_trials(context), before, Revision.of(draft), name, case, context.settings.test.earlier
    )

    def build(transaction: Transaction, name: str) -> str:
        add_rule(transaction, name)
        return transaction.amend({**trial.files}, {"Trial": trial.word})

    done = (team.propose if checkout else editing.change_skill)(context, name, build)
    tell = context.notify if trial.word == "harms" or trial.own_failure else context.remark
    tell(f"Its test is {case.path}. {trial.reason}".strip())
    return done


def draft_missing(
    context: Context,
    names: Sequence[str] = (),
    dry_run: bool = False,
    on_start: Callable[[int], None] = lambda lessons: None,
) -> list[DraftedTest]:
    """Draft a test for each standing lesson that has none, as one commit each. A dry run only lists them."""
    leave_out_project(
        context, names, "--draft", "`skillforge teach SKILL RULE --test` proposes a rule with its test."
    )
    model, revision = require_model(context, "testing"), context.revision()
    is_memory = {name for name in names if name.strip("_") == "memory" and not revision.has(name)}
    wanted = {"" if name in is_memory else revision.existing(name) for name in names}
    untested = [one for one in _untested(context, revision) if one.skill in wanted or not wanted]
    on_start(len(untested))
    if dry_run:
        return [DraftedTest(one.skill or layout.MEMORY_TESTS, one.text) for one in untested]
    return list(_draft_each(context, model, revision, untested))


def draft_for_team(context: Context, change: Proposed) -> Folder:
    """The test of a project's lesson, by its file's name. The lesson is worth having even if none is made."""
    (skill,) = change.skills
    lesson = " ".join(line for _, line in change.lines("+") if not line.startswith("#"))
    try:
        case = draft_test(require_model(context, "testing"), change.before, skill, lesson, "")
    except SkillforgeError as error:
        context.remark(f"The lesson goes to the project with no test. {error.message}")
        return {}
    context.remark(f"Drafted its test, {case.name}. `skillforge test {skill}` runs it.")
    return {layout.inside_skill(case.path): case.as_file()}


def why_idle(context: Context) -> str:
    has_work = (
        context.settings.has_model
        and context.store.exists()
        and _untested(context, context.revision(), by="agent")
    )
    return "" if has_work else "no lesson that the agent recorded waits for a test"


def draft_pass(context: Context) -> str:
    """Give tests to the lessons that an agent recorded in mid-conversation, where nobody waits for trials."""
    revision = context.revision()
    untested = _untested(context, revision, by="agent")
    done = list(
        _draft_each(context, require_model(context, "testing"), revision, untested[:_MOST_IN_A_CYCLE])
    )
    if done and all(one.problem for one in done):
        raise SkillforgeError(done[0].problem)
    return f"drafted {count(sum(not one.problem for one in done), 'test')}"


def _draft_each(
    context: Context, model: Model, revision: Revision, lessons: Sequence[_Untested]
) -> Iterator[DraftedTest]:
    spent = ""
    for skill, text, project, commit in lessons:
        context.progress(f"Drafting a test: {text}")
        result = partial(DraftedTest, skill or layout.MEMORY_TESTS, text)
        try:
            if spent:
                raise SkillforgeError(spent)
            case = replace(draft_test(model, revision, skill, text, project), commit=commit.id)
            message = Message(
                f"Test {skill or 'memory'}: {text}",
                "test",
                (skill,) * bool(skill),
                f"The lesson is from {commit.id[:10]}.",
                "reflection",
                trailers={"Model": model.name},
            )
            done = submit(
                context, partial(Transaction.commit, changes={case.path: case.as_file()}, message=message)
            )
        except SkillforgeError as error:
            spent = error.message if isinstance(error, BudgetError) else spent
            yield result(problem=error.message)
        else:
            yield result(case.path, done.commit, done.proposal)


def _untested(context: Context, revision: Revision, by: str = "") -> list[_Untested]:
    """List the lessons whose words still stand and that never had a test, newest first."""
    commits = revision.own_commits("^Op: (reflect|edit|test)$")
    queue = Queue(context, revision)
    proposed = [one.commit for one in (*queue.waiting(), *queue.rejected()) if one.commit]
    # A test that a person has reverted, deleted or rejected is not drafted again.
    drafted = " ".join(commit.body for commit in (*commits, *proposed) if commit.op == "test")
    found: dict[tuple[str, str], _Untested] = {}
    for commit in commits:
        is_lesson = commit.op == "reflect" or commit.subject.startswith("Teach ")
        if (
            is_lesson
            and by in ("", commit.actor)
            and len(commit.parents) == 1
            and commit.id[:10] not in drafted
        ):
            for lesson in _lessons_of(revision, commit):
                found.setdefault((lesson.skill, lesson.text), lesson)
    return list(found.values())


def _lessons_of(revision: Revision, commit: Commit) -> Iterator[_Untested]:
    before, after = revision.at(commit.parents[0]), revision.at(commit.id)
    if any(
        layout.is_in(path, layout.TESTS) and after.tree.file(path)
        for path in before.tree.changed_paths(after.tree)
    ):
        return
    skill = revision.name_of(commit.skills[0], after) if commit.skills else ""
    if skill and not revision.has(skill):
        return
    change, cases = change_of(revision, commit), read_cases(revision, skill or layout.MEMORY_TESTS)[0]
    if change.skills:
        yield from [] if cases else [_Untested(skill, one_line(body_of(revision.text(skill))), "", commit)]
    elif text := one_line(" ".join(entry.text for entry in entries(change.added))):
        held = (entry.project for entry in all_entries(revision.tree) if entry.text == text)
        probe = Case(skill or layout.MEMORY_TESTS, "", "", lesson=text, project=next(held, ""))
        if has_lesson(probe, guidance_for(revision, probe)) and all(case.lesson != text for case in cases):
            yield _Untested(skill, text, probe.project, commit)
