"""The plan: what a model may ask for, and the lessons, one for each commit, that a plan is split into."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, TypeAdapter, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File
from skillforge.core.home import Home
from skillforge.core.paths import name_from
from skillforge.core.redact import redact
from skillforge.core.text import one_line, printable
from skillforge.learn.memory import split_project
from skillforge.learn.prove.drafting import Drafted
from skillforge.learn.prove.gate import Trial
from skillforge.learn.reflect.report import REPORT, Dropped
from skillforge.library.memos import MEMOS
from skillforge.library.project.checkout import Checkout
from skillforge.library.project.lessons import checkout_with
from skillforge.text.markdown import without_marker


class LessonRefusedError(SkillforgeError):
    """A lesson failed a check, or has no place in the library. The others in its plan go on."""


class MalformedError(LessonRefusedError):
    """A lesson was refused for its form, which the scout may be able to mend."""


Scope = Literal["project", "global"]


def _none_if_malformed(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    with suppress(ValidationError):  # a bad test costs no lesson
        return validate(value)
    return None


Test = Annotated[Drafted | None, WrapValidator(_none_if_malformed)]


# Evidence comes first in each shape, so that a model finds the words before it draws the lesson.
class Note(BaseModel):
    evidence: str
    text: str
    replaces: str = ""
    scope: Scope = "project"
    test: Test = None


class Swap(BaseModel):
    old: str
    new: str


class Update(BaseModel):
    action: Literal["update"]
    evidence: str
    skill: str
    section: str = ""
    add: list[str] = []
    replace: list[Swap] = []
    scope: Scope = "global"
    test: Test = None


class Create(BaseModel):
    action: Literal["create"]
    evidence: str
    skill: str
    description: str
    body: str
    scripts: list[str] = []  # their paths, as the conversation shows them
    scope: Scope = "global"
    test: Test = None


class Instruction(BaseModel):
    evidence: str
    add: list[str]


class PassedOver(BaseModel):
    evidence: str
    reason: str


class Plan(BaseModel):
    facts: list[Note] = []
    skills: list[Update | Create] = []
    competence: list[Note] = []
    strategies: list[Note] = []
    instructions: list[Instruction] = []


class Answer(Plan):
    passed_over: list[PassedOver] = []


Kind = Literal["facts", "competence", "strategies", "rule", "rewording", "skill", "instructions"]


@dataclass(frozen=True)
class Lesson:
    kind: Kind
    text: str  # for a new skill, its body
    evidence: str
    skill: str = ""
    section: str = ""
    old: str = ""  # the text that this takes the place of
    description: str = ""
    is_global: bool = False  # or else it holds only in the project that it was taught in
    script_names: tuple[str, ...] = ()  # as the conversation shows them
    scripts: Mapping[str, File] = field(default_factory=dict)  # of a new skill, by their paths in it
    doubt: str = ""  # why a person must approve it, whatever the settings
    verified: str = ""  # the verifier's verdict, if there is a verifier
    test: Drafted | None = None
    trial: Trial = field(default_factory=Trial)
    checkout: Checkout | None = field(default=None, compare=False)  # if its skill lives in a project

    @property
    def wording(self) -> str:
        """All that an agent would read of it."""
        return "\n".join(filter(None, (self.description, self.text)))

    @property
    def target(self) -> str:
        return one_line(redact(self.skill or self.kind), 80)

    @property
    def summary(self) -> str:
        return one_line(redact(self.description or self.text or (self.old and f"Remove: {self.old}")), 300)

    @property
    def needs_review(self) -> bool:
        return bool(self.doubt or self.checkout)

    def doubted(self, doubt: str) -> Self:
        return replace(self, doubt=f"{self.doubt}\n{doubt}".strip())

    def taught_in(self, home: Home, folder: str) -> Self:
        """An edit to a skill is for the copy in the folder's project, if that has one."""
        is_edit = folder and self.kind in ("rule", "rewording")
        return replace(self, checkout=checkout_with(home, folder, self.skill)) if is_edit else self

    def dropped(self, reason: str) -> Dropped:
        return Dropped(self.target, self.summary, one_line(redact(reason)))


class Draft(NamedTuple):
    """A plan, split up."""

    lessons: list[Lesson]
    unreadable: Sequence[Dropped] = ()
    passed_over: Sequence[tuple[str, str]] = ()  # the person's words, and why they teach nothing
    withdrawn: Sequence[Lesson] = ()  # by the scout, when it had read their skill


def read_plan(source: str | os.PathLike[str] | Mapping[str, Any]) -> Mapping[str, Any]:
    hint = "`skillforge reflect --dry-run --json` prints a plan."
    try:
        plan = source if isinstance(source, Mapping) else json.loads(Path(source).expanduser().read_bytes())
    except OSError as error:
        raise SkillforgeError(f"Cannot read the plan {source}: {error.strerror}.", hint) from error
    except (ValueError, RecursionError) as error:
        raise SkillforgeError(f"The plan {source} is not valid UTF-8 JSON: {error}.", hint) from error
    if fault := shape_fault(plan) if isinstance(plan, Mapping) else "it is not a JSON object":
        raise SkillforgeError(f"The plan has the wrong shape: {fault}.", hint)
    return plan


def reviewed_for(plan: Mapping[str, Any]) -> list[Any] | None:
    """Return the turns that the model saw, if the plan says. Those that did not fit stay unread."""
    match plan.get(REPORT):
        case {"reviewed": list(turns)}:
            return turns
    return None


def shape_fault(plan: Mapping[str, Any]) -> str:
    """Say why this is no plan at all, if it is none. A plan with one bad item is still a plan."""
    known = [key for key in plan if key in Plan.model_fields]
    if plan.keys() - {REPORT, *Answer.model_fields} and not known:
        return f"it has none of the keys {', '.join(Plan.model_fields)}"
    for key in known:
        if not isinstance(plan[key], list | None):
            return f"{key} is not a list"
    items = [item for key in known for item in plan[key] or ()]
    return "no item is an object" if items and not any(isinstance(item, dict) for item in items) else ""


def split_plan(plan: Mapping[str, Any]) -> Draft:
    """Split a plan into its lessons, facts first, and the items that could not be read."""
    lessons: list[Lesson] = []
    dropped = [
        Dropped(one_line(redact(key), 80), "", "A plan has no such key.")
        for key in plan
        if key not in (*Answer.model_fields, REPORT) and isinstance(plan[key], list) and plan[key]
    ]
    for key in Plan.model_fields:
        for item in plan.get(key) or ():
            try:
                lessons += _with_test(list(_lessons(key, item)), item)
            except ValidationError as error:
                first = error.errors()[0]
                fault = f"{'.'.join(map(str, first['loc'])) or 'item'}: {first['msg'].lower()}"
                shown = one_line(redact(json.dumps(item, ensure_ascii=False, default=str)), 120)
                dropped.append(Dropped(key, shown, f"It has the wrong shape ({fault})."))
    return Draft(lessons, dropped, _passed_over(plan))


def _passed_over(plan: Mapping[str, Any]) -> list[tuple[str, str]]:
    try:
        items = Answer.model_validate({"passed_over": plan.get("passed_over")}).passed_over
    except ValidationError:
        return []  # they only explain
    return [(item.evidence, item.reason) for item in items if item.evidence.strip()]


def _with_test(lessons: list[Lesson], item: Any) -> list[Lesson]:
    """Give an item's test to the last of its lessons, with which they are all in place."""
    test = TypeAdapter[Drafted | None](Test).validate_python(item.get("test"))
    return [*lessons[:-1], *(replace(last, test=test) for last in lessons[-1:])]


def _lessons(key: Any, item: Any) -> Iterator[Lesson]:
    if isinstance(item, dict):
        item = {name: value for name, value in item.items() if value is not None}
    action = item.get("action") if isinstance(item, dict) else None
    if key in MEMOS:
        note = Note.model_validate(item)
        text, old = (split_project(_rule(part))[0] for part in (note.text, note.replaces))
        scope = item.get("scope", "global" if key == "competence" else "project")
        yield Lesson(key, text, note.evidence, old=old, is_global=scope == "global")
    elif key == "instructions":
        change = Instruction.model_validate(item)
        yield from (Lesson(key, _rule(rule), change.evidence) for rule in change.add)
    elif action == "create":
        new = Create.model_validate(item)
        name = one_line(new.skill) if "/" in new.skill else name_from(new.skill.lower().replace("_", " "))
        description, is_global = one_line(new.description), new.scope == "global"
        body, scripts = printable(new.body), tuple(dict.fromkeys(map(one_line, new.scripts)))
        yield Lesson("skill", body, new.evidence, name, "", "", description, is_global, scripts)
    elif action != "skip":
        update = Update.model_validate(item)
        name, is_global = one_line(update.skill), update.scope == "global"
        for swap in update.replace:
            text = printable(swap.new)
            yield Lesson("rewording", text, update.evidence, name, old=swap.old, is_global=is_global)
        for rule in update.add or [""] * (not update.replace):
            yield rule_lesson(name, rule, update.section, update.evidence, is_global)


def rule_lesson(skill: str, rule: str, section: str, evidence: str, is_global: bool = True) -> Lesson:
    return Lesson("rule", _rule(rule), evidence, skill, one_line(section, 100), is_global=is_global)


def _rule(text: str) -> str:
    """Put a rule on one line, so that it can add no heading or second entry."""
    return one_line(without_marker(text))


def as_plan(lessons: Sequence[Lesson]) -> dict[str, Any]:
    """Build the plan that splits into these lessons."""
    plan: dict[str, Any] = {key: [] for key in Plan.model_fields}
    for lesson in lessons:
        item = _item(lesson, redact(lesson.evidence)).model_dump(exclude_defaults=True)
        if lesson.kind == "competence" and not lesson.is_global:
            item["scope"] = "project"  # which, unlike a fact's, is not its default
        plan[lesson.kind if lesson.kind in plan else "skills"].append(item)
    return plan


def _item(lesson: Lesson, evidence: str) -> BaseModel:
    text = lesson.text
    common: dict[str, Any] = {"evidence": evidence, "scope": "global" if lesson.is_global else "project"}
    common["test"] = lesson.test
    match lesson.kind:
        case "rule":
            return Update(action="update", skill=lesson.skill, section=lesson.section, add=[text], **common)
        case "rewording":
            swap = Swap(old=lesson.old, new=text)
            return Update(action="update", skill=lesson.skill, replace=[swap], **common)
        case "skill":
            common["scripts"] = list(lesson.script_names)
            return Create(
                action="create", skill=lesson.skill, description=lesson.description, body=text, **common
            )
        case "instructions":
            return Instruction(evidence=evidence, add=[text])
    return Note(text=text, replaces=lesson.old, **common)
