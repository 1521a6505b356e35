"""`status`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from skillforge.cli.output import paragraph, print_json, say
from skillforge.cli.session import addressed, json_option, library, needs_person
from skillforge.core.text import count

if TYPE_CHECKING:
    from skillforge.library.status import Status

_LABEL = 12


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the library's state, and what needs you."""
    found = library().status()
    needs_person(found.needs_person)
    if as_json:
        return print_json(found)
    if found.path is None:
        return say(
            "There is no library yet. `skillforge init` sets one up, and `skillforge --help` says more."
        )
    skills = found.skills
    lines = [
        ("agent", f"{found.agent}, in {found.path}"),
        ("skills", f"{skills['vendored']} vendored, {count(skills['fork'], 'fork')}, {skills['own']} own"),
        *(("uncommitted", f"{path} (the next change, or `check`, commits it)") for path in found.uncommitted),
        *(("left alone", f"{path} ({why})") for path, why in found.left_alone.items()),
    ]
    for label, text in lines:
        paragraph(text, label.ljust(_LABEL))
    for note in found.notes:
        paragraph(note.text, note.topic.ljust(_LABEL), fg="yellow" if note.needs_person else None)
        if note.hint:
            say(f"{' ' * _LABEL}→ {addressed(note.hint)}", dim=True)
    paragraph(addressed(_next_step(found)), "next".ljust(_LABEL), bold=True)


def _next_step(found: Status) -> str:
    hints = {note.topic: note.hint for note in found.notes}
    if urgent := next((note.hint for note in found.notes if note.needs_person and note.hint), ""):
        return urgent
    if "proposals" in hints:
        return "`skillforge proposals` lists what waits for your approval."
    if "connected" not in hints:
        return "`skillforge init` connects your hosts, so that they load these skills."
    if not library().config_get("model.name") and not library().config_get("model.command"):
        return "`skillforge init` chooses a model, so that your corrections become lessons."
    if not any(found.skills.values()):
        return "`skillforge add SOURCE` installs a bundle of skills."
    return "Nothing needs you. `skillforge log` shows what was learned."
