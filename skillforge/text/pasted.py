"""Cut short the logs, code and tables that a person pastes among their own words."""

from itertools import groupby
from unicodedata import category

_SHORT = 500  # characters; such a message is left whole
_FEWEST_LINES = 4
_PROSE_SHARE = 0.85
_SAMPLE = 200


def without_pasted(message: str) -> str:
    """Keep every line of prose, and of each long run of other lines only the first and the last."""
    if len(message) <= _SHORT:
        return message
    kept = []
    for is_prose, run in groupby(filter(str.strip, message.splitlines()), _is_prose):
        lines = list(run)
        if not is_prose and len(lines) >= _FEWEST_LINES:
            lines = [lines[0][:_SAMPLE], f"[{len(lines) - 2} pasted lines left out]", lines[-1][-_SAMPLE:]]
        kept += lines
    return "\n".join(kept)


def _is_prose(line: str) -> bool:
    """Whether a line is mostly letters, in any script. A list's item counts, though full of paths."""
    if line.lstrip()[:2] in ("- ", "* ") or line.lstrip("0123456789")[:2] in (". ", ") "):
        return True
    sample = " ".join(line[:_SAMPLE].split())
    letters = sum(char in " ,'，。" or category(char)[0] in "LM" for char in sample)
    return letters >= _PROSE_SHARE * len(sample) and not line.startswith(("    ", "\t"))
