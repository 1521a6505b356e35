"""`status`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from skillforge.cli.brief import Brief, verbose_option
from skillforge.cli.output import paragraph, print_json, say
from skillforge.cli.session import addressed, json_option, library, needs_person
from skillforge.core.text import count

if TYPE_CHECKING:
    from skillforge.library.context import Note
    from skillforge.library.status import Status

_LABEL = 12
_MOST_ALIKE = 3  # lines with one label


@click.command()
@verbose_option
@json_option
def status(verbose: bool, as_json: bool) -> None:
    """Show the library's state, and what needs you."""
    found = library().status()
    needs_person(found.needs_person)
    if as_json:
        return print_json(found)
    if found.path is None:
        return say(
            "There is no library yet. `skillforge init` sets one up, and `skillforge --help` says more."
        )
    brief, skills = Brief(verbose), found.skills
    paragraph(f"{found.agent}, in {found.path}", "agent".ljust(_LABEL))
    kinds = f"{skills['vendored']} vendored, {count(skills['fork'], 'fork')}, {skills['own']} own"
    paragraph(kinds, "skills".ljust(_LABEL))
    # A skill that is held or quarantined is always named.
    names = {"held": found.held, "quarantine": found.quarantined}
    for topic in dict.fromkeys(note.topic for note in found.notes):
        _print_notes([note for note in found.notes if note.topic == topic], names.get(topic, []), brief)
    if found.uncommitted:
        text = f"{brief.names(found.uncommitted, 5)} (the next change, or `check`, commits it)"
        paragraph(text, "uncommitted".ljust(_LABEL))
    for why in dict.fromkeys(found.left_alone.values()):
        paths = [path for path, its_why in found.left_alone.items() if its_why == why]
        paragraph(f"{brief.names(paths, 5)} ({why})", "left alone".ljust(_LABEL))
    brief.finish()
    paragraph(addressed(_next_step(found)), "next".ljust(_LABEL), bold=True)


def _print_notes(notes: list[Note], names: list[str], brief: Brief) -> None:
    shown = brief.first(notes, _MOST_ALIKE)
    for note in shown:
        paragraph(note.text, note.topic.ljust(_LABEL), fg="yellow" if note.needs_person else None)
        if note.hint:
            say(f"{' ' * _LABEL}→ {addressed(note.hint)}", dim=True)
    if more := len(notes) - len(shown):
        paragraph(f"and {more:,} more" + f"; in all: {', '.join(names)}" * bool(names), " " * _LABEL)


def _next_step(found: Status) -> str:
    hints = {note.topic: note.hint for note in found.notes}
    if urgent := next((note.hint for note in found.notes if note.needs_person and note.hint), ""):
        return urgent
    if "proposals" in hints:
        return "`skillforge proposals` lists what waits for your approval."
    if "connected" not in hints:
        return "`skillforge init` connects your hosts, so that they load these skills."
    if not any(map(library().config_get, ("model.base_url", "model.name", "model.command"))):
        return "`skillforge init` chooses a model, so that your corrections become lessons."
    if not any(found.skills.values()):
        return "`skillforge add SOURCE` installs a bundle of skills."
    return "Nothing needs you. `skillforge log` shows what was learned."
