"""Ask a model to sharpen a skill that the metrics single out, and check its wording."""

from collections.abc import Sequence

from pydantic import BaseModel

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import one_line
from skillforge.learn.consolidate import wording
from skillforge.learn.curate.merging import description_of, keeps_triggers, with_description
from skillforge.learn.prompts import prompt
from skillforge.library.context import Context
from skillforge.model import Model
from skillforge.observe.ledger import open_ledger
from skillforge.observe.metrics import SkillStats
from skillforge.skill.edit import replace_once
from skillforge.skill.layout import split_header
from skillforge.text.markdown import without_marker
from skillforge.text.words import split_words, vocabulary

_MOST = 3  # corrections shown, and steps rewritten


class Rewrite(BaseModel):
    old: str
    new: str


class Sharpening(BaseModel):
    description: str
    rewrites: list[Rewrite]


def trouble_of(skill: SkillStats) -> str:
    rate, outcome = {
        "underused": (skill.invocation, "was chosen in only {} of the {} conversations that offered it"),
        "ineffective": (skill.ineffective, "ended in an error in {} of {} uses"),
        "review": (skill.edited, "had its work corrected in {} of {} uses"),
    }[skill.verdict]
    return f"{skill.name} {outcome.format(rate.hits, rate.of)}."


def corrections(context: Context, name: str) -> list[str]:
    """Return the user's latest corrections of work that was done with the skill."""
    with open_ledger(context.home, context.agent) as ledger:
        return [one_line(said, 300) for said in ledger.corrections_of(name)[-_MOST:]]


def suggest_sharpening(model: Model, text: str, trouble: str, corrections: Sequence[str]) -> Sharpening:
    system = prompt("curate/sharpen")
    said = "".join(f"\nThe user said afterwards: {correction}" for correction in corrections)
    shown = model.clip(f"Trouble: {trouble}{said}\n\n{text}", model.room(system, Sharpening))
    return model.ask(system, shown, Sharpening)


def sharpened(text: str, answer: Sharpening, said: Sequence[str], description: bool) -> tuple[str, list[str]]:
    """Apply a model's description, or else its steps. Return the text, and why any part was refused."""
    known = [text, *said]
    try:
        if description:
            offered = one_line(answer.description)
            keeps = keeps_triggers(offered, [description_of(text)], known)
            if offered and (not keeps or _invents_a_name(offered, known)):
                return text, ["the new description loses a trigger, or invents a detail"]
            return with_description(text, offered) if offered else text, []
    except SkillforgeError as error:
        return text, [error.message]
    start, refused = split_header(text)[1], []
    for rewrite in answer.rewrites[:_MOST]:
        old, new = without_marker(rewrite.old), one_line(without_marker(rewrite.new))
        if fault := wording.fault_of(new, [old], known):
            refused.append(fault)
            continue
        try:
            text = text[:start] + replace_once(text[start:], old, new)
        except SkillforgeError as error:
            refused.append(error.message.rstrip("."))
    return text, refused


def _invents_a_name(offered: str, known: Sequence[str]) -> bool:
    names = " ".join(word for word in split_words(offered) if word != word.lower())
    return not vocabulary(names) <= vocabulary(" ".join(known))
