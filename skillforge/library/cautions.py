"""What a person should know about an upstream change before an agent relies on it."""

import re
from collections import Counter

from skillforge.core.files import Folder
from skillforge.skill.damage import damage
from skillforge.skill.layout import is_script, main_text

# Zero-width characters, direction overrides and tags. Joiners are left out: emoji and Persian need them.
_INVISIBLE = re.compile(
    "[\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff\U000e0000-\U000e007f\U000e0100-\U000e01ef]"
)
_POWERFUL_KEYS = ("allowed-tools", "hooks")
_INLINE_COMMAND = re.compile(r"(?<!\S)!`[^`\n]+`")  # Claude Code runs these as it loads the skill


def cautions(old: Folder, new: Folder) -> list[str]:
    found = new_powers(old, new)
    if old:
        kept = {file.data for file in new.values()}
        unmoved = {path: file for path, file in old.items() if path in new or file.data not in kept}
        found += [f"hollowed out: {item.reason}" for item in damage(unmoved, new)]
    for path, file in new.items():
        if file != old.get(path) and not file.data.isascii() and not file.is_binary:
            added = _invisible(file.text) - _invisible(old[path].text if path in old else "")
            if added:
                found.append(f"adds invisible Unicode to {path} (U+{ord(next(iter(added))):04X})")
    return found


def new_powers(old: Folder, new: Folder) -> list[str]:
    """Changes to what a skill can run."""
    found = [
        f"{'changes' if path in old else 'adds'} the script {path}"
        for path, file in new.items()
        if file != old.get(path) and is_script(path, file)
    ]
    before, after = main_text(old), main_text(new)
    for key in _POWERFUL_KEYS:
        mentioned = f"{key}:" in before or f"{key}:" in after
        if mentioned and _field(before, key) != _field(after, key):
            found.append(f"{'changes' if old else 'sets'} {key}")
    if set(_INLINE_COMMAND.findall(after)) - set(_INLINE_COMMAND.findall(before)):
        found.append("adds a command that runs when the skill loads")
    return found


def _field(text: str, key: str) -> object:
    from skillforge.skill.header import read_header

    return read_header(text).fields.get(key)


def _invisible(text: str) -> Counter[str]:
    return Counter(_INVISIBLE.findall(text.removeprefix("\ufeff")))
