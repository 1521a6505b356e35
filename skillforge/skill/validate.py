"""What would stop a host from loading a skill, or mislead it."""

import re
import unicodedata

from skillforge.core.files import Folder
from skillforge.skill.layout import MAIN, main_file

MAX_DESCRIPTION = 1024


def problems(name: str, folder: Folder) -> list[str]:
    from skillforge.skill.header import read_header

    path = main_file(folder)
    if path is None:
        return [f"it has no {MAIN}"]
    header = read_header(folder[path].text)
    found = [header.fault] if header.fault else []
    if path != MAIN:
        found.append(f"its main file is named {path}, and most hosts look only for {MAIN}")
    if re.search("[\ud800-\udfff]", folder[path].text) and "UTF-16" not in header.fault:
        found.append(f"{path} is not UTF-8 text")
    if header.fields or not header.fault:
        declared, description = header.text("name"), header.text("description")
        if unicodedata.normalize("NFC", declared) != name:
            found.append(f"its frontmatter names it '{declared}'" if declared else "it has no name")
        if not description:
            found.append("it has no description, so an agent cannot tell when to use it")
        elif len(description) > MAX_DESCRIPTION:
            found.append(f"its description is over {MAX_DESCRIPTION:,} characters")
    return found


def adds_conflict_markers(before: str, after: str) -> bool:
    """A skill about git may show markers on purpose, so only new ones count."""
    return _conflicts(after) > _conflicts(before)


def _conflicts(text: str) -> int:
    return len(re.findall(r"^(?:<{7}|>{7}) ", text, re.MULTILINE))
