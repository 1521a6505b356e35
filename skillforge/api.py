"""`Library`: every operation of the command line, as a method that calls one function of its feature.

Each feature is imported when it is first used, so that a command loads only what it needs.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from skillforge import features
from skillforge.core.lazy import LazyModule

if TYPE_CHECKING:
    from skillforge.connect import overlaps, wiring
    from skillforge.connect.wiring import Wiring
    from skillforge.core import config
    from skillforge.core.settings import Value
    from skillforge.learn import init, past, remembering, rules, scope, tracing, unkept
    from skillforge.learn import project as projects
    from skillforge.learn.consolidate import run as consolidation
    from skillforge.learn.consolidate.tidy_run import Tidied
    from skillforge.learn.curate import run as curation
    from skillforge.learn.fate import Fate
    from skillforge.learn.prove import bisecting, checking, exporting, later_tests, retesting, suite
    from skillforge.learn.prove.bisecting import BisectReport
    from skillforge.learn.prove.estimate import Estimate
    from skillforge.learn.prove.later_tests import DraftedTest
    from skillforge.learn.prove.suite import SuiteReport
    from skillforge.learn.reflect import recorded, recording, remember
    from skillforge.learn.reflect import run as reflection
    from skillforge.learn.reflect.remember import Remembered
    from skillforge.learn.reflect.report import Reflection
    from skillforge.learn.watch import report as repeats
    from skillforge.learn.watch.report import Learning
    from skillforge.library import agents, catalogue, doctor, editing, reading, review, sharing, status
    from skillforge.library.agents import Agent
    from skillforge.library.catalogue import Skill
    from skillforge.library.diffs import FileDiff
    from skillforge.library.doctor import Finding
    from skillforge.library.editing import Done, Names
    from skillforge.library.history import commits
    from skillforge.library.history.commits import Change, LineOrigin
    from skillforge.library.history.revert import Reverted
    from skillforge.library.project import commands as project_commands
    from skillforge.library.project import holds as project_holds
    from skillforge.library.project import status as project_status
    from skillforge.library.project.change import ProjectChange
    from skillforge.library.project.status import ProjectStatus
    from skillforge.library.proposals import Submitted
    from skillforge.library.reading import Details, Problem
    from skillforge.library.review import Proposal
    from skillforge.library.status import Status
    from skillforge.library.sync import exchange
    from skillforge.library.sync.exchange import SyncReport
    from skillforge.library.upstream import attach as attaching
    from skillforge.library.upstream import browsing, bundles, contribute, importing
    from skillforge.library.upstream.browsing import Match, Offered, Outdated
    from skillforge.library.upstream.bundles import BundleInfo, UpdateReport
    from skillforge.library.upstream.contribute import Patch
    from skillforge.library.upstream.holds import Hold, How, Resolved
    from skillforge.library.upstream.importing import Imported
    from skillforge.model import tokens
    from skillforge.model.discover import ModelOffer
    from skillforge.observe import stalling, stats, watch
    from skillforge.observe.metrics import SkillStats
    from skillforge.observe.observer import Observation, ObservedTurn
    from skillforge.observe.stalling import Diagnosis, RecordedStall
    from skillforge.schedule import cycle
    from skillforge.schedule import install as timers
    from skillforge.schedule.cycle import Step
    from skillforge.schedule.install import Schedule
else:
    overlaps = LazyModule("skillforge.connect.overlaps")
    wiring = LazyModule("skillforge.connect.wiring")
    config = LazyModule("skillforge.core.config")
    consolidation = LazyModule("skillforge.learn.consolidate.run")
    curation = LazyModule("skillforge.learn.curate.run")
    init = LazyModule("skillforge.learn.init")
    past = LazyModule("skillforge.learn.past")
    bisecting = LazyModule("skillforge.learn.prove.bisecting")
    checking = LazyModule("skillforge.learn.prove.checking")
    exporting = LazyModule("skillforge.learn.prove.exporting")
    later_tests = LazyModule("skillforge.learn.prove.later_tests")
    suite = LazyModule("skillforge.learn.prove.suite")
    recorded = LazyModule("skillforge.learn.reflect.recorded")
    recording = LazyModule("skillforge.learn.reflect.recording")
    reflection = LazyModule("skillforge.learn.reflect.run")
    remember = LazyModule("skillforge.learn.reflect.remember")
    remembering = LazyModule("skillforge.learn.remembering")
    projects = LazyModule("skillforge.learn.project")
    retesting = LazyModule("skillforge.learn.prove.retesting")
    rules = LazyModule("skillforge.learn.rules")
    scope = LazyModule("skillforge.learn.scope")
    tracing = LazyModule("skillforge.learn.tracing")
    unkept = LazyModule("skillforge.learn.unkept")
    repeats = LazyModule("skillforge.learn.watch.report")
    agents = LazyModule("skillforge.library.agents")
    catalogue = LazyModule("skillforge.library.catalogue")
    contribute = LazyModule("skillforge.library.upstream.contribute")
    doctor = LazyModule("skillforge.library.doctor")
    editing = LazyModule("skillforge.library.editing")
    commits = LazyModule("skillforge.library.history.commits")
    importing = LazyModule("skillforge.library.upstream.importing")
    project_commands = LazyModule("skillforge.library.project.commands")
    project_holds = LazyModule("skillforge.library.project.holds")
    project_status = LazyModule("skillforge.library.project.status")
    review = LazyModule("skillforge.library.review")
    reading = LazyModule("skillforge.library.reading")
    sharing = LazyModule("skillforge.library.sharing")
    status = LazyModule("skillforge.library.status")
    exchange = LazyModule("skillforge.library.sync.exchange")
    attaching = LazyModule("skillforge.library.upstream.attach")
    browsing = LazyModule("skillforge.library.upstream.browsing")
    tokens = LazyModule("skillforge.model.tokens")
    bundles = LazyModule("skillforge.library.upstream.bundles")
    stalling = LazyModule("skillforge.observe.stalling")
    stats = LazyModule("skillforge.observe.stats")
    watch = LazyModule("skillforge.observe.watch")
    cycle = LazyModule("skillforge.schedule.cycle")
    timers = LazyModule("skillforge.schedule.install")

StrPath = str | os.PathLike[str]


class Library:
    """One agent's view of a skill library.

    `home` defaults to `$SKILLFORGE_HOME`, then `~/.skillforge`, and `agent` to `$SKILLFORGE_AGENT`, then
    `default`. The first change creates the library. A method that refuses raises `SkillforgeError` and
    changes nothing. `on_notice` hears of what needs a person, such as a quarantine, as it happens, and
    `on_remark` of what needs nobody, such as where a removed skill's untracked files went. `on_progress`
    hears what slow work is doing.
    """

    def __init__(
        self,
        home: StrPath | None = None,
        agent: str | None = None,
        *,
        on_notice: Callable[[str], None] | None = None,
        on_remark: Callable[[str], None] | None = None,
        on_progress: Callable[[str], None] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._context = features.open_context(
            home, agent, on_notice=on_notice, on_remark=on_remark, on_progress=on_progress, clock=clock
        )
        self.agent = self._context.agent

    # Skills. Where one is only read, `project` is the folder to read it in, by default the current one.

    def show(self, name: str, project: StrPath | None = None) -> Details:
        """A skill's origin, dates, files and text, and the rules that the project has for it."""
        return rules.show(self._context, name, project)

    def search(self, query: str, project: StrPath | None = None) -> list[Skill]:
        """The enabled skills that share words with the query. Names and descriptions count the most."""
        return scope.skills_in(project, reading.search(self._context, query))

    def read(self, name: str, file: str | None = None, project: StrPath | None = None) -> str:
        """A skill's SKILL.md with the project's rules, or another of its files. It counts as a use."""
        return rules.read(self._context, name, file, project)

    def path(self, name: str | None = None) -> Path:
        """The agent's worktree, or one skill's folder in it."""
        return reading.path(self._context, name)

    def check(self) -> list[Problem]:
        """Commit hand edits, run the preservation gate, and name each malformed skill or test."""
        return reading.check(self._context, lambda revision: checking.problems(revision))

    def new(self, name: str, description: str, body: str = "", project: StrPath | None = None) -> Done:
        """Create a skill of your own: for every project, or only for that of the folder `project`."""
        return editing.new(self._context, name, description, body, projects.name_for(project))

    def set_project(self, name: str, project: StrPath | None) -> Done:
        """Keep a skill to the project of that folder. None shares it with every project."""
        return editing.set_project(self._context, name, projects.name_for(project))

    def import_skills(
        self, directory: StrPath, source: str | None = None, dry_run: bool = False
    ) -> list[Imported]:
        """Copy a folder of skills, or one skill, into the library. The folder is left as it is.

        A skill from `source`, or from the source that `npx skills` recorded for it, is vendored at the
        version that was installed, and its local differences become a fork.
        """
        return importing.import_skills(self._context, directory, source, dry_run)

    def fork(self, name: str) -> Done:
        """Fork a vendored skill. Any change to one does this too."""
        return editing.fork(self._context, name)

    def teach(
        self,
        name: str,
        rule: str,
        section: str | None = None,
        why: str = "",
        project: StrPath | None = None,
        test: bool = False,
        *,
        replace: str | None = None,
        drop: bool = False,
    ) -> Done:
        """Add a rule under `section`, by default "Lessons". A vendored skill is forked first.

        With the folder `project`, the rule holds only in that project, and a shared skill stays as it is.
        With `test`, the model drafts a test of it, which is run and joins the same commit.
        With `replace`, it takes the place of the rule that has those words. With `drop`, the rule that has
        the words `rule` is taken away.
        """
        teach = later_tests.teach_with_test if test else rules.teach
        return teach(self._context, name, rules.Teaching(rule, section, why, project, replace, drop))

    def near_section(self, name: str, section: str, project: StrPath | None = None) -> str | None:
        """The skill's heading that `section` was probably meant to be, if `teach` would make a new one."""
        return rules.near_section(self._context, name, section, project)

    def edit(
        self, name: str, change: Callable[[str], str], file: str | None = None, message: str = ""
    ) -> Done:
        """Pass SKILL.md, or `file`, through `change`. Changes made meanwhile are merged in."""
        return editing.edit(self._context, name, change, file, message)

    def remove(self, name: Names = (), quarantined: bool = False, bundles: Sequence[str] = ()) -> Done:
        """Remove a skill, or with `quarantined` only its quarantined copy. History keeps both."""
        return editing.remove(self._context, name, quarantined, bundles)

    def restore(self, name: str, dry_run: bool = False) -> Done:
        """Bring back a removed skill, or the quarantined copy of one."""
        return editing.restore(self._context, name, dry_run)

    def enable(self, name: Names = (), bundles: Sequence[str] = ()) -> Done:
        """Show a disabled skill to hosts again."""
        return editing.set_flag(self._context, name, "disabled", on=False, bundles=bundles)

    def disable(self, name: Names = (), bundles: Sequence[str] = ()) -> Done:
        """Hide a skill from hosts."""
        return editing.set_flag(self._context, name, "disabled", on=True, bundles=bundles)

    def pin(self, name: Names = (), bundles: Sequence[str] = ()) -> Done:
        """Keep a skill from being changed automatically. Upstream's updates still arrive."""
        return editing.set_flag(self._context, name, "pinned", on=True, bundles=bundles)

    def unpin(self, name: Names = (), bundles: Sequence[str] = ()) -> Done:
        """Let a pinned skill be improved automatically again."""
        return editing.set_flag(self._context, name, "pinned", on=False, bundles=bundles)

    # Upstream and sharing

    def add(
        self,
        source: str,
        name: str | None = None,
        ref: str | None = None,
        skills: Sequence[str] = (),
        aliases: Mapping[str, str] | None = None,
        dry_run: bool = False,
    ) -> UpdateReport:
        """Vendor a source's skills, or only `skills`, and merge them into every agent."""
        return bundles.add(self._context, source, name, ref, skills, aliases, dry_run)

    def update(
        self,
        bundle: str | None = None,
        ref: str | None = None,
        merge: bool = True,
        dry_run: bool = False,
        diff: bool = False,
        test: bool = False,
    ) -> UpdateReport:
        """Take upstream's changes. `bundle` may also name one skill.

        `ref` becomes the ref that the bundle follows. `test` then runs tests.
        """
        update = retesting.update_and_test if test else bundles.update
        return update(self._context, bundle, ref, merge, dry_run, diff)

    def offered(
        self, source: str, name: str | None = None, ref: str | None = None, *, project: StrPath | None = None
    ) -> list[Offered]:
        """A source's skills, with what each costs in context, and whether the library or `project` has it."""
        offers = browsing.offered(self._context, source, name, ref, tokens.estimate_tokens)
        return offers if project is None else project_status.as_in(self._context, project, source, offers)

    def find(self, words: str) -> list[Match]:
        """The skills that have these words, best first, also those not taken from the bundles."""
        return browsing.find(self._context, words)

    def outdated(self, name: str | None = None) -> list[Outdated]:
        """What an update of every bundle, or of one bundle or skill, would bring."""
        return browsing.outdated(self._context, name)

    def attach(self, name: str, source: str, skill: str | None = None, dry_run: bool = False) -> UpdateReport:
        """Say that a skill is the source's `skill`, so that its changes follow that one from now on."""
        return attaching.attach(self._context, name, source, skill, dry_run)

    def bundles(self) -> list[BundleInfo]:
        """The bundles, with their versions and sources."""
        return bundles.list_bundles(self._context)

    def remove_bundle(self, name: str, dry_run: bool = False) -> UpdateReport:
        """Remove a bundle and its unchanged skills. Forks stay, as the agent's own skills."""
        return bundles.remove_bundle(self._context, name, dry_run)

    def held(self, name: str, project: StrPath | None = None) -> Hold:
        """Why a skill is held, and what each side changed. `project` is as for `resolve`."""
        return project_holds.held(self._context, name, project)

    def resolve(
        self,
        name: str,
        how: How,
        dry_run: bool = False,
        project: StrPath | None = None,
        branch: str | None = None,
    ) -> Resolved:
        """Merge a held skill, settling only its conflicts by `how`.

        A list has a choice for each of the hold's `decisions`.
        A function is given each conflicted file's path and its text with markers, and returns the new text.
        It is the skill of the folder `project`, or of the current one if the library does not hold it.
        """
        return project_holds.resolve(self._context, name, how, dry_run, project, branch)

    def sync(self, remote: str | None = None, allow: Sequence[str] = (), dry_run: bool = False) -> SyncReport:
        """Fetch, merge and push. `remote` is remembered. `allow` lets commits leave that hold a secret."""
        return exchange.sync(self._context, remote, allow, dry_run)

    def contribute(self, name: str, commits: Sequence[str] = (), evals: bool = False) -> list[Patch]:
        """A fork's lessons, or only `commits`, as patches for upstream. `evals` adds one with their tests."""
        return contribute.contribute(self._context, name, commits, exporting.with_evals if evals else None)

    def take(self, what: str, agent: str, dry_run: bool = False) -> Done:
        """Take a skill, by its name, or one lesson, by its commit, from another agent."""
        return sharing.take(self._context, what, agent, dry_run)

    # A project's own skills. `project` is any folder of it. With `branch`, a change is a commit on that new
    # branch, and no file is touched.

    def project_add(
        self,
        source: str | None = None,
        name: str | None = None,
        ref: str | None = None,
        skills: Sequence[str] = (),
        aliases: Mapping[str, str] | None = None,
        *,
        project: StrPath | None = None,
        branch: str | None = None,
        dry_run: bool = False,
    ) -> ProjectChange:
        """Add a source's skills as `add` does, or a library's skill. None takes over what is there.

        A `project` that is named gets the lock itself, even if it is a subfolder of its repository.
        """
        target = project_commands.Target(project or ".", branch, dry_run, is_root=project is not None)
        return project_commands.add(
            self._context,
            target,
            source,
            name,
            ref,
            skills,
            aliases or {},
            lambda revision, skill: rules.rules_in(revision, skill, projects.find_project(target.project)),
        )

    def project_update(
        self,
        name: str | None = None,
        ref: str | None = None,
        diff: bool = False,
        *,
        project: StrPath = ".",
        branch: str | None = None,
        dry_run: bool = False,
    ) -> ProjectChange:
        """Merge upstream's changes into the project, as `update` does. `name` is a bundle or a skill."""
        target = project_commands.Target(project, branch, dry_run)
        return project_commands.update(self._context, target, name, ref, diff)

    def project_install(
        self, *, project: StrPath = ".", branch: str | None = None, dry_run: bool = False
    ) -> ProjectChange:
        """Restore missing skills and links at the locked versions, and verify the hashes."""
        return project_commands.install(self._context, project_commands.Target(project, branch, dry_run))

    def project_remove(
        self, *names: str, project: StrPath = ".", branch: str | None = None, dry_run: bool = False
    ) -> ProjectChange:
        """Remove these skills or bundles from the project. Uncommitted edits stop it."""
        return project_commands.remove(
            self._context, project_commands.Target(project, branch, dry_run), names
        )

    def project_status(self, project: StrPath = ".") -> ProjectStatus:
        """Which of the project's skills are edited, behind, held or missing."""
        return project_status.status(
            self._context, project, lambda root: overlaps.shadows_in(self._context, root)
        )

    # History

    def log(self, name: str | None = None, limit: int | None = None, skip: int = 0) -> list[Change]:
        """The agent's commits, newest first. `name` may also be a skill that was removed."""
        return commits.log(self._context, name, limit, skip)

    def diff(self, name: str) -> list[FileDiff]:
        """A fork against its base, or an own skill against its first version."""
        return commits.diff(self._context, name)

    def why(self, name: str, text: str) -> list[LineOrigin]:
        """The commit and evidence behind each line that contains `text`. `commit` is empty if none yet."""
        return commits.why(self._context, name, text)

    def fates(self, words: str) -> list[Fate]:
        """What became of the messages that best match a few words, in any order, and what to do about it."""
        return tracing.fates(self._context, words, features.why_waiting)

    def unkept(self, name: str | None = None, limit: int | None = None) -> list[Fate]:
        """What seemed to teach and was not kept, with the reasons, newest first. `name` is a skill."""
        return unkept.list_unkept(self._context, name, limit)

    def revert(
        self, commit: str | None = None, run: str | None = None, why: str = "", dry_run: bool = False
    ) -> list[Reverted]:
        """Undo one commit, or every commit of a run, and keep all that came later.

        `commit` is an id, or words that only one lesson has.
        """
        return commits.revert(
            self._context, commit, run, why, dry_run, lambda words: recorded.commit_with(self._context, words)
        )

    # Learning

    def context(self, project: StrPath | None = None, budget: int | None = None, index: bool = True) -> str:
        """Memory, the agent's notes and, with `index`, its skills, as text for a system prompt.

        `project` is the folder that the agent works in, by default the current one. `budget` is in
        characters, by default the setting `context.characters`.
        """
        return remembering.context_text(self._context, project, budget, index)

    def record_turn(
        self,
        messages: Iterable[dict[str, Any]],
        conversation: str = "default",
        project: StrPath | None = None,
    ) -> list[ObservedTurn]:
        """Keep OpenAI chat messages for the next reflection, and return the turns that were new, scored.

        Pass the conversation so far: a turn is kept once. What is learned from it holds only in the folder
        `project`, if one is given.
        """
        return remembering.record_turn(self._context, messages, conversation, project)

    def remember(
        self,
        text: str,
        said: str = "",
        *,
        skill: str = "",
        section: str = "",
        replaces: str = "",
        description: str = "",
        scripts: Sequence[str] = (),
        scope: Literal["project", "global"] | None = None,
        project: StrPath = ".",
        any_agent: bool = False,
    ) -> Remembered:
        """Keep at once, in the agent's name, what the user just `said` while working in the folder `project`.

        `text` goes to memory, or is a rule for `skill`, or with a `description` is a new skill's steps.
        `any_agent` acts for the agent that is connected to the conversation or the folder.
        """
        request = remember.Request(text, said, skill, section, replaces, description, scripts, scope)
        return remember.remember(self._context, request, project, any_agent)

    def forget(
        self, words: str = "", said: str = "", *, project: StrPath = ".", any_agent: bool = False
    ) -> Remembered:
        """Undo the lesson with these words, or else the agent's latest. `said` is the user's request."""
        return remember.forget(self._context, words, said, project, any_agent)

    def record_lesson(self, skill: str, rule: str, section: str | None = None, reason: str = "") -> Submitted:
        """Add a rule in the agent's own name, through all of reflection's checks that need no transcript."""
        return recording.record_lesson(self._context, skill, rule, section, reason)

    def propose_instruction(
        self, rule: str, reason: str = "", project: StrPath = ".", host: str = ""
    ) -> Submitted:
        """Propose a rule for the project's instruction file: the one that `host` reads, or AGENTS.md."""
        return recording.propose_instruction(self._context, rule, reason, project, host)

    def observe(
        self,
        *paths: StrPath,
        dry_run: bool = False,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> Observation:
        """Read and score the new turns in these transcripts and folders, or else in the watched ones.

        A dry run reads every turn and keeps none. `on_progress` is told the bytes read and the bytes in all.
        """
        return watch.observe(self._context, paths, dry_run, on_progress)

    def stats(self, name: str | None = None) -> list[SkillStats]:
        """The rates and verdict of one skill, or of every skill that is in the library or was used."""
        return stats.stats(self._context, name)

    def learning(self, name: str | None = None) -> Learning:
        """The lessons learned, the conversations since, and the corrections that came back."""
        return repeats.learning(self._context, name)

    def reflect(
        self,
        paths: StrPath | Sequence[StrPath] = (),
        plan: StrPath | Mapping[str, Any] | None = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> Reflection:
        """Learn from the unread turns of these transcripts, or else of the watched ones.

        `plan`, a mapping or a JSON file, takes the place of the model's answer; with paths, it is checked
        against all their turns. `force` asks the model even if no turn scored. A failed call raises, and
        leaves the turns unread.
        """
        return reflection.reflect(self._context, paths, plan, force, dry_run)

    def test(
        self,
        *names: str,
        against: str | None = None,
        host: str | None = None,
        fresh: bool = False,
        dry_run: bool = False,
        on_estimate: Callable[[Estimate], None] = lambda _: None,
        on_progress: Callable[[int, int, str], None] = lambda done, total, name: None,
        loading: bool = False,
    ) -> SuiteReport:
        """Run the tests of these skills, of `_memory`, or named as `skill/id`; with no name, all.

        Each is also run without its lesson, or `against` a commit or "upstream". `fresh` ignores the cache.
        `on_estimate` is told what it will spend before any call, and a dry run stops there.
        With `host`, that real host answers in place of the model.
        `loading` also checks that each prompt makes the model pick its skill.
        """
        options = suite.Options(against, fresh, dry_run, on_estimate, on_progress, host, loading)
        return suite.run_tests(self._context, names, options)

    def draft_tests(
        self, *names: str, dry_run: bool = False, on_start: Callable[[int], None] = lambda lessons: None
    ) -> list[DraftedTest]:
        """Draft a test for each lesson that has none, in these skills or `_memory`; with no name, in all."""
        return later_tests.draft_missing(self._context, names, dry_run, on_start)

    def bisect(
        self,
        *names: str,
        against: str | None = None,
        host: str | None = None,
        fresh: bool = False,
        dry_run: bool = False,
        on_estimate: Callable[[Estimate], None] = lambda _: None,
        on_progress: Callable[[int, int, str], None] = lambda done, total, name: None,
    ) -> BisectReport:
        """Find the commit that broke each of these tests. `against` is a commit at which it passed."""
        options = suite.Options(against, fresh, dry_run, on_estimate, on_progress, host)
        return bisecting.bisect(self._context, names, options)

    def curate(self, dry_run: bool = False) -> Tidied:
        """Tidy the learned skills and forks. Originals, pinned and hand-written skills are only read."""
        return curation.curate(self._context, dry_run)

    def consolidate(
        self, folder: StrPath | None = None, dry_run: bool = False, watch: bool | None = None
    ) -> Tidied:
        """Tidy a workspace, by default the current folder, and the agent's memory.

        `watch` puts the folder on the schedule of `run`, or takes it off.
        """
        return consolidation.consolidate(self._context, folder, dry_run, watch)

    def proposals(self, closed: bool = False) -> list[Proposal]:
        """The proposals that wait for a person, oldest first. `closed` adds the others."""
        return review.list_proposals(self._context, closed)

    def proposal(self, proposal: str) -> Proposal:
        """One proposal, by its id or the start of it."""
        return review.show(self._context, proposal)

    def approve(
        self,
        proposal: str,
        reopen: bool = False,
        dry_run: bool = False,
        branch: str | None = None,
        edit: Callable[[str, str], str] | None = None,
    ) -> Proposal:
        """Merge a proposal into the library as it is now. `reopen` takes a closed or undone one too.

        One for a project's skill goes to the project's files, or to the new `branch` there.
        `edit` is given each file's path and the text that the proposal adds there, and rewords it.
        """
        return review.approve(
            self._context,
            proposal,
            reopen,
            dry_run,
            branch,
            lambda change: later_tests.draft_for_team(self._context, change),
            edit,
        )

    def reject(self, proposal: str, why: str = "") -> Proposal:
        """Close a proposal. What it says is not learned or proposed again."""
        return review.reject(self._context, proposal, why)

    def run(
        self,
        this_agent: bool = False,
        dry_run: bool = False,
        on_step: Callable[[Step], None] = lambda _: None,
    ) -> list[Step]:
        """Make one cycle: observe, then the passes that are due. A failure is a step, and stops no other."""
        return cycle.run(self._context, this_agent, dry_run, on_step)

    def stalls(
        self, *paths: StrPath, on_warning: Callable[[str], None] = lambda text: None
    ) -> list[Diagnosis]:
        """Diagnose each conversation in these transcripts and folders. Nothing is kept."""
        return stalling.stalls(self._context, paths, on_warning)

    def recorded_stalls(self) -> list[RecordedStall]:
        """What the live guard noticed in the last two weeks, newest first."""
        return stalling.recorded_stalls(self._context)

    # Setting up

    def find_models(self, servers: Mapping[str, str] | None = None) -> list[ModelOffer]:
        """The model that is set, if any, then the others on this machine.

        `servers` replaces the addresses at which "Ollama" and "llama.cpp" are looked for; "" looks for none.
        """
        return init.find_models(self._context, servers)

    def transcripts_sent(self, this_agent: bool = False) -> dict[str, list[str]]:
        """By agent, the transcript folders that a model chosen with `init` would be sent parts of."""
        return init.transcripts_sent(self._context, this_agent)

    def init(self, model: ModelOffer | None = None, this_agent: bool = False) -> str:
        """Create the library, and return its worktree. A model is saved once it has passed a test call."""
        return init.init(self._context, model, this_agent)

    def past_transcripts(self) -> list[str]:
        """The watched transcripts that changed in the past two weeks."""
        return past.transcripts(self._context)

    def learn_from_past(self) -> Reflection:
        """Learn from the past two weeks' conversations, as proposals. It stops at a screenful of them."""
        return past.learn(self._context)

    def status(self) -> Status:
        """The library's state, and what needs a person."""
        return status.status(self._context, features.STATUS)

    def doctor(self, fix: bool = False, call_model: bool = True) -> list[Finding]:
        """Check git, the library, the model, the hosts and the skills.

        `fix` mends the worktree, links and hooks. `call_model` asks the model one small question.
        """
        return doctor.doctor(self._context, features.DOCTOR, features.REPAIRS, fix, call_model)

    def config_get(self, key: str) -> Value:
        """The value of a setting that is in force for this agent."""
        return self._context.settings.lookup(key)

    def config_set(self, key: str, value: Value | None, this_agent: bool = False) -> None:
        """Set a key for every agent, or only this one. None unsets it."""
        config.set_value(self._context.home, key, value, self.agent if this_agent else None)

    def config_list(self) -> dict[str, Value]:
        """Every setting, with the value in force."""
        return self._context.settings.as_dict()

    def agents(self) -> list[Agent]:
        """The library's agents, each with its branch and worktree."""
        return agents.list_agents(self._context)

    def new_agent(self, name: str, copy_of: str | None = None) -> Agent:
        """Make an agent that starts with the vendored skills, or with all that the agent `copy_of` has."""
        return agents.new_agent(self._context, name, copy_of)

    def remove_agent(self, name: str) -> str:
        """Delete an agent's worktree. Returns the name of the branch that keeps its history."""
        return wiring.remove_agent(self._context, name)

    def installed_hosts(self) -> list[str]:
        """Name the hosts that are installed here, as `connect` takes them."""
        return wiring.installed_hosts(self._context)

    def connect(
        self,
        host: StrPath,
        project: StrPath | None = None,
        *,
        adopt: bool = False,
        copy: bool = False,
        past: bool = False,
        skills: Sequence[str] = (),
        bundles: Sequence[str] = (),
        exclusive: bool = False,
        all_skills: bool = False,
        dry_run: bool = False,
    ) -> Wiring:
        """Link each enabled skill into the host's folder, install the hooks and watch its transcripts.

        `host` is a name, or the path of the folder from which any other host loads skills.
        `adopt` imports the skills that are in that folder already, and replaces them with links. `copy`
        makes copies in place of links. `past` also learns from conversations begun before now.
        `skills` and `bundles` choose the only ones to link, until another choice or `all_skills`.
        `exclusive` keeps those out of other projects.
        """
        return wiring.connect(
            self._context,
            host,
            project,
            adopt=adopt,
            copy=copy,
            past=past,
            skills=skills,
            bundles=bundles,
            exclusive=exclusive,
            all_skills=all_skills,
            dry_run=dry_run,
        )

    def disconnect(
        self,
        host: StrPath,
        project: StrPath | None = None,
        *,
        keep: bool = False,
        dry_run: bool = False,
    ) -> Wiring:
        """Remove what `connect` added. Adopted skills, or with `keep` all, stay as real folders."""
        return wiring.disconnect(self._context, host, project, keep=keep, dry_run=dry_run)

    def schedule(self) -> Schedule | None:
        """The timer that starts `run`, if one is installed."""
        return timers.find_schedule(self._context)

    def install_schedule(self, preset: str | None = None, scheduler: str | None = None) -> Schedule:
        """Set one timer for every agent, as often as the most eager needs. `preset` is saved for all."""
        return timers.install_schedule(self._context, preset, scheduler)

    def remove_schedule(self) -> list[Schedule]:
        """Remove this library's timers, and return them."""
        return timers.remove_schedule(self._context)

    # Last, since below it the name `list` would mean this method.

    def list(self, project: StrPath | None = None, all_projects: bool = False) -> list[Skill]:
        """The agent's skills, by name, without those of other projects unless `all_projects`."""
        skills = catalogue.list_skills(self._context)
        return skills if all_projects else scope.skills_in(project, skills)
