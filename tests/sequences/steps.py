"""The things that people and upstream do, each on the real library and on the model."""

import hashlib
import random
from contextlib import contextmanager
from dataclasses import dataclass

from skillforge import SkillforgeError
from skillforge.core.files import File
from skillforge.library import skills
from skillforge.store.message import Message
from tests.sequences.model import EITHER, Model, version
from tests.sequences.reverts import record_revert
from tests.sequences.world import body, sentence
from tests.support.library import git, replace_in, write_files

WEIGHTS = {
    "teach": 10,
    "hand_edit": 9,
    "new": 3,
    "move": 1,
    "untracked": 2,
    "remove": 5,
    "restore": 5,
    "release": 6,
    "release_and_update": 11,
    "update": 4,
    "update_one": 5,
    "add": 4,
    "remove_bundle": 1,
    "resolve": 7,
    "revert": 14,
    "git_revert": 5,
    "git_merge": 3,
    "sync": 18,
}
NAMES = ["a", "b", "x", "y", "z", "X"]


@dataclass(frozen=True)
class Step:
    """Its choices come from its number, so they stay much the same when other steps are left out."""

    number: int
    action: str
    machine: int
    luck: int

    def pick(self, options, salt="", key=str):
        def draw(option):
            return hashlib.md5(f"{self.luck} {salt} {key(option)}".encode()).digest()

        return min(options, key=draw, default=None)


def random_steps(seed, length):
    dice = random.Random(seed)
    machines = dice.choice([[0], [0, 0, 1], [0, 1, 2], [0, 1, 2]])
    weights = [weight * dice.choice([0.3, 1, 1, 2]) for weight in WEIGHTS.values()]
    actions = dice.choices(list(WEIGHTS), weights, k=length)
    return [Step(n, action, dice.choice(machines), dice.getrandbits(32)) for n, action in enumerate(actions)]


def teach_with_test(transaction, name, rule, section, word):
    skills.teach(transaction, name, rule, section, Message(skills.lesson_subject(name, rule), "edit"))
    test = File.of(f'prompt = "{sentence(word)}"\ncontains = ["{word}"]\n')
    transaction.amend({f"tests/{name}/{word}.toml": test})


class Run:
    def __init__(self, world):
        self.world, self.model = world, Model()
        self.script = []  # what was done, for a person to read
        self.views = {machine: machine.view() for machine in self.world.machines}
        self.played = 0
        self.labels = {}  # by commit, the step that made it
        self.seen_at = {}  # by commit, the view when it was the tip
        self.tested = {}  # by the word of each lesson that came with a test, its subject
        self.private = {}  # by secret, its machine and subject

    def play(self, steps):
        for self.step in steps:
            self.played += 1
            self.machine = self.world.machines[self.step.machine]
            getattr(self, self.step.action)()
            self.check()

    @property
    def view(self):
        return self.views[self.machine]

    def check(self):
        machine = self.machine
        view = self.views[machine] = machine.view()
        for number, commit in enumerate(machine.repository.walk(machine.head.id)):
            self.labels.setdefault(commit.id, f"{self.step.number}.{number}")
        if self.is_clean():
            self.seen_at[machine.head.id] = view
        self.model.check(machine, view)
        self.check_tests(view)
        for secret, (owner, subject) in self.private.items():
            if owner is machine:
                places = [path for path in machine.home.rglob(f".env.{secret}") if path.read_text() == secret]
                assert places, f"the untracked file {secret} of {subject} was destroyed"
                if subject in view.skills:
                    assert places[0].parent == machine.worktree / "skills" / view.skills[subject].name, (
                        f"the untracked file {secret} of {subject} is stranded in {places[0].parent.name}"
                    )

    def check_tests(self, view):
        """A test is with its skill for just as long as its lesson is."""
        found = self.machine.tests()
        for word, subject in self.tested.items():
            text = view.skills.get(subject)
            # A skill that had a namesake, or was put together by git, may have parted from its tests.
            is_plain = all(len(others) == 1 for others in self.model.names.values() if subject in others)
            expected = self.model.value(self.machine, ("word", subject, word))
            if text and is_plain and expected is not EITHER:
                place = text.name if expected else None
                assert found.get(word) == place, (
                    f"the test of {word} is in {found.get(word)}, and not in {place}"
                )

    def is_clean(self):
        return self.machine.skills_at(self.machine.head.id) == self.view.skills

    def say(self, text):
        self.script.append(f"{self.machine.name}: {text}")

    def set(self, fact, value, while_upstream_has=()):
        self.model.set(self.machine, fact, value, while_upstream_has)

    @contextmanager
    def command(self, text, may_refuse=False):
        self.say(text)
        before = self.machine.everything()
        try:
            yield self.machine.library
        except SkillforgeError as error:
            self.script[-1] += f"    # refused: {error.message}"
            assert may_refuse, f"`{text}` was refused"
            assert self.machine.everything() == before, f"`{text}` was refused, and changed something"

    def some_skill(self):
        subject = self.step.pick(self.view.skills)
        return subject, subject and self.view.skills[subject]

    def add_word(self, subject, word):
        self.set(("word", subject, word), True)
        self.set(("present", subject), True)

    def teach(self):
        subject, text = self.some_skill()
        word, section = f"l{self.step.number}", self.step.pick([None, "End"])
        if subject:
            with self.command(f"teach {text.name} {word}") as library:
                rule = f"Always check ledger {word}."
                if self.step.luck % 2:
                    library._context.write(lambda tx: teach_with_test(tx, text.name, rule, section, word))
                    self.script[-1] += "    # with a test"
                    self.tested[word] = subject
                else:
                    library.teach(text.name, rule, section)
                self.add_word(subject, word)

    def hand_edit(self):
        subject, text = self.some_skill()
        if subject and text.fields:
            old, new = text.fields[self.step.pick(sorted(text.fields)[:2])], f"h{self.step.number}"
            self.say(f"edit {text.name} by hand: {old} to {new}")
            replace_in(
                self.machine.worktree / "skills" / text.name / "SKILL.md", f"reads {old}.", f"reads {new}."
            )
            self.set(("word", subject, old), False if old.startswith("h") else EITHER)
            self.set(("touched", subject), True)
            self.add_word(subject, new)
            how = self.step.pick(["check", "check", "git commit", "later"])
            if how == "check":
                self.machine.library.check()
            elif how == "git commit":
                self.say("git commit -a")
                self.machine.git("commit", "-qam", "Edit by hand")

    def new(self):
        subject, name = f"own{self.step.number}", self.step.pick(NAMES)
        with self.command(f"new {name}    # {subject}", may_refuse=True) as library:
            library.new(
                name, f"Use for {subject}.", body(subject, {"f0": f"o{subject}", "f1": f"p{subject}"})
            )
            self.set(("present", subject), True)

    def move(self):
        own = [text.name for subject, text in self.view.skills.items() if subject.startswith("own")]
        taken = {
            text.name.casefold() for side in (self.view.skills, self.view.merged) for text in side.values()
        }
        old = self.step.pick(set(own) - self.view.held)
        new = self.step.pick(name for name in NAMES if name.casefold() not in taken)
        if old and new and self.is_clean() and not (self.machine.worktree / "skills" / new).exists():
            self.say(f"git mv skills/{old} skills/{new}; git commit")
            self.machine.git("mv", f"skills/{old}", f"skills/{new}")
            self.machine.git("commit", "-qm", "Rename by hand")
            self.set(("present", self.view.subject_of(old)), True)

    def untracked(self):
        subject, text = self.some_skill()
        secret = f"private{self.step.number}word"
        if subject:
            self.say(f"write skills/{text.name}/.env.{secret}")
            write_files(self.machine.worktree / "skills" / text.name, {f".env.{secret}": secret})
            self.private[secret] = self.machine, subject

    def remove(self):
        subject, text = self.some_skill()
        if subject:
            with self.command(f"remove {text.name}") as library:
                library.remove(text.name)
                self.take_away(subject, text.name)

    def take_away(self, subject, name):
        """Another machine's skill of the same name, which waits inside this one, goes with it."""
        self.set(("present", subject), False)
        for other in self.model.names[name.casefold()] - self.view.skills.keys() - self.view.merged.keys():
            if name in self.view.held:
                self.set(("present", other), EITHER)

    def restore(self):
        removed = [
            subject
            for _, subject in self.model.facts(self.machine, "present")
            if subject not in self.view.skills
            and self.model.value(self.machine, ("present", subject)) is False
        ]
        subject = self.step.pick(removed)
        names = sorted(name for name, subjects in self.model.names.items() if subject in subjects)
        if names:
            name = self.view.merged[subject].name if subject in self.view.merged else self.step.pick(names)
            is_plain = subject in self.view.merged and all(len(self.model.names[one]) == 1 for one in names)
            with self.command(f"restore {name}", may_refuse=not is_plain) as library:
                library.restore(name)
                back = self.machine.view().skills.keys() - self.view.skills.keys()
                assert back == {subject} or (not is_plain and len(back) == 1), (
                    f"`restore` brought back {back}"
                )
                self.bring_back(back.pop())

    def bring_back(self, subject):
        self.set(("present", subject), True)

    def release(self):
        source = self.world.sources[self.step.luck % 4 == 0]
        number = self.step.number
        skill = self.step.pick(source.live, key=lambda skill: skill.subject)
        deleted = self.step.pick(
            (one for one in source.skills if one.is_deleted), key=lambda one: one.subject
        )
        names = {one.name.casefold() for one in source.live}
        free = self.step.pick(name for name in (*NAMES, f"r{number}") if name.islower() and name not in names)
        kinds = ["edit"] * 7 + ["add field", "drop field", "rename", "rename", "move", "new", "replace"]
        kinds += ["delete"] * 2 * (len(source.live) > 1) + ["restore"] * 6 * bool(
            deleted and deleted.name not in names
        )
        kind = kinds[self.step.luck // 4 % len(kinds)]
        if kind in ("edit", "add field") or (kind == "drop field" and len(skill.fields) < 2):
            name = self.step.pick(skill.fields) if kind == "edit" else f"g{number}"
            detail, skill.fields[name] = f"{name} from {skill.fields.get(name)} to u{number}", f"u{number}"
        elif kind == "drop field":
            detail = skill.fields.pop(self.step.pick(skill.fields))
        elif kind == "rename":
            detail, skill.name = f"from {skill.name}", free
        elif kind == "move":
            detail = skill.folder = f"moved{number}"
        elif kind == "restore":
            skill, detail, deleted.is_deleted = deleted, "", False
        elif kind == "delete":
            detail, skill.is_deleted = "", True
        else:
            skill.is_deleted = kind == "replace"
            skill = source.new_skill(
                f"s{number}", skill.name if kind == "replace" else free, f"plugins/p{number}"
            )
            source.skills.append(skill)
            detail = "in another folder"
        self.script.append(f"upstream {source.name}: {kind} {skill.name} ({skill.subject}) {detail}")
        source.release()

    def release_and_update(self):
        self.release()
        self.update()

    def update_one(self):
        subject = self.step.pick(self.view.skills.keys() & self.view.merged.keys())
        was_merged = (
            self.machine.merged_at(self.machine.head.id) == self.machine.repository.branches["vendor"].target
        )
        if not (subject and was_merged):
            return
        self.release()
        with self.command(f"update {self.view.skills[subject].name}", may_refuse=True) as library:
            library.update(self.view.skills[subject].name)
            after = self.machine.view()
            for skill in (skill for source in self.world.sources for skill in source.skills):
                if skill.subject != subject:
                    assert version(after, skill.subject) == version(self.view, skill.subject), (
                        f"`update` of {subject} changed {skill.subject}"
                    )
                elif theirs := after.merged.get(subject):
                    assert theirs.fields == skill.fields and not skill.is_deleted, f"{subject} is stale"

    def update(self):
        with self.command("update") as library:
            report = library.update()
        after = self.machine.view()
        for source in self.world.sources:
            for skill in source.skills if source.name in after.bundles else ():
                theirs = after.merged.get(skill.subject)
                assert not theirs or (theirs.fields == skill.fields and not skill.is_deleted), (
                    f"{skill.subject} is stale"
                )
                assert theirs or skill.is_deleted or skill.subject not in self.view.merged, (
                    f"{skill.subject} was dropped"
                )
        for subject, text in self.view.skills.items():
            if subject in after.skills and after.skills[subject] != text:
                assert any(one.name == after.skills[subject].name for one in report.agents[0].skills), (
                    f"`update` changed {subject} and did not say so"
                )
            elif subject not in after.skills and (heir := after.subject_of(text.name)):
                is_bundle_gone = self.view.bundles - after.bundles
                assert is_bundle_gone, f"`update` swapped {subject} for {heir}"

    def add(self):
        source = self.step.pick(self.world.sources, key=lambda source: source.name)
        skill = self.step.pick(source.live, key=lambda skill: skill.subject)
        how = self.step.pick(["whole", "whole ", "--skill", "--as"]).strip()
        alias = self.step.pick([name for name in NAMES if name != skill.name])
        options = {"--skill": {"skills": [skill.name]}, "--as": {"aliases": {skill.name: alias}}}.get(how, {})
        was_merged = (
            self.machine.merged_at(self.machine.head.id) == self.machine.repository.branches["vendor"].target
        )
        with self.command(f"add {source.name} {options or ''}", may_refuse=True) as library:
            report = library.add(str(source), **options)
            after = self.machine.view()
            self.set(("bundle", source.name), True)
            for one in source.skills:
                is_asked = one is skill or how == "whole" or source.name not in self.view.bundles
                if one.subject in after.skills.keys() - self.view.skills.keys() and is_asked:
                    self.bring_back(one.subject)
                elif is_asked and one.subject not in after.skills and after.is_held(one.subject):
                    self.set(("present", one.subject), EITHER)  # it waits for its name
                old = self.view.merged.get(one.subject)
                had_the_name = how == "--skill" and old and old.own_name == (skill.name,)
                if how != "whole" and was_merged and old and not (is_asked or had_the_name):
                    assert version(after, one.subject) == version(self.view, one.subject), (
                        f"`add` updated {one.subject}"
                    )
            if not report.needs_person and (how != "whole" or source.name not in self.view.bundles):
                assert skill.subject in after.skills or after.is_held(skill.subject), (
                    f"`add` left out {skill.subject}"
                )

    def remove_bundle(self):
        if name := self.step.pick(self.view.bundles):
            with self.command(f"bundle remove {name}", may_refuse=True) as library:
                library.remove_bundle(name)
                self.drop_bundle(name)

    def drop_bundle(self, name):
        self.set(("bundle", name), False)
        self.set(("dropped", name), True)

    def resolve(self, name=None, side=None):
        name, side = (
            name or self.step.pick(self.view.held),
            side or self.step.pick(["ours", "theirs", "both"]),
        )
        if not name:
            return
        before, hold = self.view, self.machine.library.held(name)
        # On one skill, `--both` would keep two values of a field.
        side = side if side != "both" or hold.two_skills else "theirs"
        has_rival = any(len(self.model.names[text.name.casefold()]) > 1 for text in before.merged.values())
        with self.command(f"resolve {name} --{side}", may_refuse=side == "both" or has_rival) as library:
            library.resolve(name, side)
            after = self.machine.view()
            for subject in {before.subject_of(name), *self.model.names[name.casefold()]} - {None}:
                self.record_resolve(subject, name, side, after)

    def record_resolve(self, subject, name, side, after):
        old, new = self.view.skills.get(subject), after.skills.get(subject)
        assert new or not old or side == "theirs", f"`resolve --{side}` dropped {subject}"
        if old and old.name != name:
            return
        self.set(("resolved", subject), True)
        if new or old:
            self.set(("present", subject), bool(new) or (False if subject.startswith("own") else EITHER))
        elif self.model.value(self.machine, ("present", subject), True):
            self.set(("present", subject), EITHER)
        for fact in self.model.facts(self.machine, "word"):
            if fact[1] == subject and new and not fact[2].startswith("l"):
                is_live, expected = fact[2] in new.words, self.model.value(self.machine, fact)
                if fact[2].startswith("h") and side == "ours" and old and fact[2] in old.words:
                    assert is_live, f"`resolve --ours` dropped {fact[2]}"
                waited = self.model.value(self.machine, ("waits again", subject, fact[2]), False)
                if expected is not False or not fact[2].startswith("h") or waited is not False:
                    self.set(fact, True if is_live and expected and fact[2].startswith("h") else EITHER)

    def some_commit(self):
        commits = [commit for commit in self.machine.repository.walk(self.machine.head.id) if commit.parents]
        reverts = [commit for commit in commits if "This reverts" in commit.message]
        pool = [commits[:1], commits[:1], commits[:4], commits[:8], reverts, commits][self.step.luck % 6]
        commit = self.step.pick(pool or commits, key=lambda commit: self.labels.get(commit.id))
        subject = commit.message.partition("\n")[0]
        return commit, f'"{subject}" (from step {self.labels.get(commit.id)})'

    def revert(self):
        commit, title = self.some_commit()
        is_last, before = commit.id == self.machine.head.id and self.is_clean(), self.view
        word = commit.message.partition("\n")[0].rpartition("ledger ")[2]
        is_live_lesson = (
            commit.message.startswith("Teach")
            and any(
                word in text.lessons
                and self.model.value(self.machine, ("word", subject, word))
                and not before.is_held(subject)
                for subject, text in before.skills.items()
            )
            and not any(len(events) > 1 for fact, events in self.model.events.items() if fact[-1] == word)
        )
        with self.command(f"revert {title}", may_refuse=not is_live_lesson) as library:
            library.revert(str(commit.id))
            after = record_revert(self, commit)
            assert self.machine.head.tree_id != self.machine.head.parents[0].tree_id, (
                "the revert changed nothing"
            )
            earlier = self.seen_at.get(commit.parent_ids[0])
            if is_last and earlier:
                assert after.skills == earlier.skills, (
                    "reverting the last commit did not give the state before it"
                )
                if "This reverts" in commit.message:
                    assert (after.held, after.bundles) == (earlier.held, earlier.bundles), (
                        "the redo is not exact"
                    )

    def git_revert(self):
        commit, title = self.some_commit()
        options = ["-m", "1"] if len(commit.parents) > 1 else []
        if "Follows:" in commit.message and "Op: merge" in commit.message:
            return  # that asks for git's own merge back, which keeps no promise
        if self.plain_git(f"git revert {title}", "revert", "--no-edit", *options, commit.id):
            record_revert(self, commit, is_plain=True)

    def git_merge(self):
        self.release()
        with self.command("update --no-merge") as library:
            library.update(merge=False)
        self.plain_git("git merge vendor", "merge", "--no-edit", "vendor")

    def plain_git(self, text, action, *arguments):
        """A person gives up if git reports a conflict, or itself copies a skill."""
        if not self.is_clean():
            self.machine.library.check()
        self.say(text)
        is_done = self.machine.git(action, *arguments).returncode == 0
        if not is_done:
            self.script[-1] += "    # git stopped; aborted"
            self.machine.git(action, "--abort")
        elif self.machine.has_a_skill_twice():
            self.script[-1] += "    # git made a copy of a renamed skill; reset"
            self.machine.git("reset", "-q", "--hard", "HEAD~")
            return False
        return is_done

    def sync(self):
        with self.command("sync") as library:
            library.sync()
        self.model.sync(self.machine)
        self.check()
        self.model.sync(self.machine)  # what the merge decided was pushed too

    def converge(self):
        self.played += 1
        for machine in self.world.machines * 2:
            self.machine = machine
            self.sync()
        views = list(self.views.values())
        assert all((view.skills, view.held) == (views[0].skills, views[0].held) for view in views), (
            "the machines did not converge"
        )
        tests = [machine.tests() for machine in self.world.machines]
        assert tests.count(tests[0]) == len(tests), "the machines have different tests"
        # What still waits must be able to arrive.
        for _ in range(8):
            if name := min(self.view.held, default=None):
                self.resolve(name, "theirs")
                self.check()
        for secret in self.private:
            assert not git(self.world.remote, "log", "--all", "--format=%h", f"-S{secret}"), (
                f"{secret} was pushed"
            )
