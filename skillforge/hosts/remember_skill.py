"""The skill that teaches an agent to use `remember`. It lies beside the links, and is no part of the library.

Its last line holds a checksum of the rest. A file that does not match is the user's, and is never touched.
"""

import os
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from skillforge.core.files import write_atomically

NAME = "skillforge-remember"


def skill_text(program: str) -> bytes:
    """Return the SKILL.md for an agent that starts skillforge with this shell command."""
    template = Path(__file__).with_name("remember.md").read_text("utf-8")
    return _sealed(os.fsencode(template.replace("{program}", program) + "\n"))


def is_shipped(place: Path) -> bool:
    """Whether a folder is this skill, as some version of skillforge wrote it."""
    if place.name != NAME or place.is_symlink():
        return False
    try:
        text = (place / "SKILL.md").read_bytes()
    except OSError:
        return False
    return text == _sealed(text.rpartition(b"<!--")[0])


def is_due(folder: Path, text: bytes) -> bool:
    """Whether the skill is missing from a host's folder or out of date, and nothing else has its name."""
    place = folder / NAME
    return (place / "SKILL.md").read_bytes() != text if is_shipped(place) else not os.path.lexists(place)


def install(folder: Path, text: bytes) -> None:
    write_atomically(folder / NAME / "SKILL.md", text)


def uninstall(folder: Path) -> None:
    if is_shipped(folder / NAME):
        (folder / NAME / "SKILL.md").unlink()
        with suppress(OSError):  # someone has put another file in it
            (folder / NAME).rmdir()


def _sealed(text: bytes) -> bytes:
    return text + b"<!-- Written by `skillforge connect` (%08x). An edit makes it yours. -->\n" % crc32(text)
