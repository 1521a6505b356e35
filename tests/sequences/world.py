"""Real machines and upstream repositories, seen only as a user could see them.

Every skill has a subject that no other has, and every lesson and value is a word used once. So a text says
which skill it is and which changes it has, whatever its folder is called.
"""

import random
import re
from dataclasses import dataclass, field
from pathlib import Path

import pygit2

from skillforge import Library
from tests.support.library import Upstream, git, write_files


def sentence(seed):
    dice = random.Random(seed)
    return " ".join("".join(dice.choices("bdfgklmnprstvz", k=3)) + dice.choice("aeiou") for _ in range(6))


def body(subject, fields):
    lines = [f"Field {name} {sentence(subject + name)} reads {value}." for name, value in fields.items()]
    return "\n\n".join(
        [f"# Subject {subject}", f"{sentence(subject)}.", "## Fields", *lines, "## End", "Done.\n"]
    )


@dataclass(frozen=True)
class Text:
    """One skill's folder."""

    name: str
    own_name: tuple  # in its header, which upstream can change though the folder's name stays
    subjects: tuple
    fields: dict
    lessons: frozenset

    @classmethod
    def of(cls, name, text):
        assert not re.search("^(<{7}|>{7})", text, re.MULTILINE), f"{name} has conflict markers"
        fields = re.findall(r"^Field (\w+) .* reads (\w+)\.$", text, re.MULTILINE)
        lessons = re.findall(r"ledger (\w+)\.", text)
        assert len(dict(fields)) == len(fields) and len(set(lessons)) == len(lessons), (
            f"{name} repeats a line"
        )
        own_name, subjects = (tuple(re.findall(f"{label} (\\w+)", text)) for label in ("name:", "# Subject"))
        return cls(name, own_name, subjects, dict(fields), frozenset(lessons))

    @property
    def words(self):
        return self.lessons | set(self.fields.values())


def by_subject(texts):
    found = {}
    for text in texts:
        assert len(text.subjects) == 1, f"{text.name} blends the skills {text.subjects}"
        assert text.subjects[0] not in found, f"{text.name} and {found[text.subjects[0]].name} are one skill"
        found[text.subjects[0]] = text
    return found


@dataclass
class View:
    skills: dict  # by subject
    held: set  # names
    states: dict  # by name
    bundles: set
    merged: dict  # upstream's skills by subject, as far as this agent has merged them

    def is_held(self, subject):
        return any(side[subject].name in self.held for side in (self.skills, self.merged) if subject in side)

    def subject_of(self, name):
        return next((subject for subject, text in self.skills.items() if text.name == name), None)


class Machine:
    def __init__(self, name, root, clock):
        self.name, self.home, self.clock = name, root / name, clock
        self.worktree = self.home / "agents/default"
        self._seen = None, None

    @property
    def library(self):
        return Library(self.home, clock=self.clock)

    @property
    def repository(self):
        return pygit2.Repository(str(self.home / "library.git"))

    @property
    def head(self):
        return self.repository.branches["agent/default"].peel(pygit2.Commit)

    def git(self, *arguments):
        return git(self.worktree, *arguments, check=False)

    def skills_at(self, commit):
        tree = self.repository[commit].tree
        folders = tree / "skills" if "skills" in tree else []
        return by_subject(
            Text.of(one.name, (one / "SKILL.md").data.decode()) for one in folders if "SKILL.md" in one
        )

    def tests(self):
        """Each test's folder, by the word that it is named after."""
        paths = list(self.worktree.glob("tests/*/*.toml"))
        assert len({path.stem for path in paths}) == len(paths), "a test is in two places"
        return {path.stem: path.parent.name for path in paths}

    def has_in_dispute(self, word):
        sides = self.worktree.glob("conflicts/*/*/theirs/SKILL.md")
        return any(f" {word}." in path.read_text() for path in sides)

    def has_a_skill_twice(self):
        subjects = [
            tuple(re.findall(r"# Subject (\w+)", path.read_text()))
            for path in self.worktree.glob("skills/*/SKILL.md")
        ]
        return len(set(subjects)) < len(subjects)

    def bundles_at(self, commit):
        tree = self.repository[commit].tree
        return {one.name.removesuffix(".toml") for one in tree / "bundles"} if "bundles" in tree else set()

    def merged_at(self, commit):
        repository = self.repository
        return repository.merge_base(commit, repository.branches["vendor"].target)

    def view(self):
        """Looking takes longer than most steps, so it is done once for each state."""
        if self._seen[0] != self.everything():
            view = self._look()
            self._seen = self.everything(), view
        return self._seen[1]

    def _look(self):
        library = self.library
        listed = library.list()
        files = self.worktree.glob("skills/*/SKILL.md")
        skills = by_subject(Text.of(path.parent.name, path.read_text()) for path in files)
        states = {skill.name: skill.state for skill in listed}
        assert sorted(states) == sorted(text.name for text in skills.values()), (
            "`list` differs from the files"
        )
        assert len({name.casefold() for name in states}) == len(states), "two names differ only in case"
        commit = self.merged_at(self.head.id)
        merged = self.skills_at(commit)
        may_hold = any(skill.held for skill in listed) or merged.keys() - skills.keys()
        return View(
            skills, set(library.status().held if may_hold else ()), states, self.bundles_at(commit), merged
        )

    def everything(self):
        """What a refusal must leave as it is."""
        repository = self.repository
        files = {path: path.read_bytes() for path in self.worktree.rglob("*") if path.is_file()}
        return files, {name: repository.branches[name].target for name in repository.branches}


@dataclass
class Shipped:
    """A skill upstream."""

    subject: str
    name: str
    folder: str = "skills"
    fields: dict = field(default_factory=dict)
    is_deleted: bool = False


class Source(Upstream):
    def __init__(self, path, names):
        super().__init__(path)
        self.name = Path(path).name
        self.skills = [self.new_skill(f"s{name}", name) for name in names]
        self.release()

    @staticmethod
    def new_skill(subject, name, folder="skills"):
        return Shipped(subject, name, folder, {f"f{number}": f"u{subject}{number}" for number in range(3)})

    @property
    def live(self):
        return [skill for skill in self.skills if not skill.is_deleted]

    def release(self):
        write_files(self.path, {path.name: None for path in self.path.iterdir() if path.name != ".git"})
        header = "---\nname: {0.name}\ndescription: Use for {0.subject}.\n---\n\n"
        self.commit(
            {
                f"{skill.folder}/{skill.name}/SKILL.md": header.format(skill)
                + body(skill.subject, skill.fields)
                for skill in self.live
            }
        )


class World:
    """Three machines that start in sync, with the bundle `one`. The bundle `two` waits to be added."""

    def __init__(self, root):
        root.mkdir()
        self.root, self.time = root, 1_800_000_000.0
        self.machines = [Machine(name, root, self.clock) for name in "ABC"]
        self.sources = [Source(root / "one", "abc"), Source(root / "two", "de")]
        self.remote = root / "remote.git"
        git(root, "init", "-q", "--bare", self.remote)
        self.machines[0].library.add(str(self.sources[0]))
        for machine in self.machines:
            machine.library.sync(str(self.remote))

    def clock(self):
        self.time += 1
        return self.time
