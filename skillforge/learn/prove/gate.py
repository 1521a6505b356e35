"""Try a change before it goes live: its own test with and without it, and its skill's earlier tests."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from skillforge.core.files import File
from skillforge.core.text import one_line
from skillforge.learn.prove.cases import Case
from skillforge.learn.prove.evals import all_cases
from skillforge.learn.prove.guidance import Guidance, guidance_for
from skillforge.learn.prove.trials import Comparison, Result, Trials
from skillforge.library import layout
from skillforge.library.context import Context
from skillforge.library.revision import Revision
from skillforge.skill.layout import main_text
from skillforge.store.message import Message
from skillforge.text.words import terms_of

Word = Literal["helps", "unproved", "harms"]


class Trial(NamedTuple):
    """What the gate found. With no gate there is no word, and only the files."""

    word: Word | Literal[""] = ""
    reason: str = ""
    files: Mapping[str, File | None] = {}  # the tests to add to the change's commit, and those that it ends
    own_failure: Result | None = None  # if the change fails its own test

    def noted_in(self, message: Message) -> Message:
        why = f"{self.reason}\n{message.why}".strip()
        return replace(message, why=why, trailers=message.trailers | {"Trial": self.word})


class Affected(NamedTuple):
    """A test, with what its agent is given before a change and after it."""

    case: Case
    old: Guidance
    new: Guidance

    @property
    def keeps_lesson(self) -> bool:
        return has_lesson(self.case, self.new)


def find_trials(context: Context) -> Trials | None:
    """Return the gate's trials, or None if there is no model or `test.gate` is off."""
    settings = context.settings
    return Trials(context) if settings.has_model and settings.test.gate else None


def objections(trials: Trials, tests: Iterable[Affected]) -> Trial:
    """Name the tests that a change makes fail or, failing that, one that could not be run."""
    broken, untried = list[str](), list[str]()
    for case, old, new in tests:
        if trials.run(case, new).status == "passed":
            continue
        both = trials.compare(case, old, new)
        if both.is_loss:
            broken.append(f"It makes the test {case.name} fail. {both.after.reason}")
        untried += [
            f"The test {case.name} was not run. {one.reason}" for one in both if one.status == "not run"
        ]
    if broken:
        return Trial("harms", "\n".join(broken))
    return Trial("unproved", untried[0]) if untried else Trial()


def try_lesson(
    trials: Trials | None, before: Revision, after: Revision, skill: str, own: Case | None, most: int
) -> Trial:
    """Judge the lesson in the last commit of `after`. The `most` earlier tests that are likest are run."""
    cases = [case for name in {skill, layout.MEMORY_TESTS} for case in all_cases(before, name)[0]]
    earlier = [Affected(case, guidance_for(before, case), guidance_for(after, case)) for case in cases]
    # A change of mind is meant to break the test of the lesson that it replaces. Condensing is not.
    parent = after.at(after.objects.commit(after.commit).parents[0])
    replaced = [
        one
        for one in earlier
        if has_lesson(one.case, guidance_for(parent, one.case)) and not one.keeps_lesson
    ]
    files: dict[str, File | None] = {
        case.path: None for case, _, new in replaced if not trials or trials.run(case, new).status != "passed"
    }
    files |= {own.path: own.as_file()} if own else {}
    if trials is None:
        return Trial(files=files)
    others = [one for one in earlier if one.old != one.new and one not in replaced]
    found = objections(trials, _likest(others, before, after)[:most])._replace(files=files)
    if found.word == "harms" or own is None:
        return found if found.word else Trial("unproved", "It has no test.", files)
    tried = trials.compare(own, guidance_for(before, own), guidance_for(after, own))
    if tried.is_gain and found.word:
        return found
    return Trial(*_verdict(tried), files, tried.after if tried.after.status == "failed" else None)


def has_lesson(case: Case, guidance: Guidance) -> bool:
    """Whether the words of a test's lesson are among what its agent is given."""
    given = one_line(f"{main_text(guidance.folder)} {guidance.notes}")
    return bool(case.lesson) and one_line(case.lesson) in given


def _likest(tests: list[Affected], before: Revision, after: Revision) -> list[Affected]:
    """Sort tests by the words that they share with the change."""
    changed = set[str]()
    for path in before.tree.changed_paths(after.tree):
        old, new = (set(side.tree.text(path).splitlines()) for side in (before, after))
        changed.update(terms_of("\n".join(old ^ new)))

    def shared(case: Case) -> int:
        return len(changed.intersection(terms_of(" ".join([case.lesson, case.prompt, *case.expect]))))

    return sorted(tests, key=lambda one: (-shared(one.case), one.case.name))


def _verdict(tried: Comparison) -> tuple[Word, str]:
    before, after = tried
    if tried.is_gain:
        return "helps", "Its test passes with it, and fails without it."
    if tried.is_loss:
        return "harms", f"Its test passes without it, and fails with it. {after.reason}"
    if "not run" in (before.status, after.status):
        return (
            "unproved",
            f"Its test could not be run. {after.reason if after.status == 'not run' else before.reason}",
        )
    if after.status == "failed":
        return "unproved", f"Its test fails with it too. {after.reason}"
    return "unproved", "Its test passes without it too."
