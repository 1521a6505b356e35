"""Differences by whole words."""

import re


def word_diff(old: str, new: str) -> list[tuple[int, str]]:
    """Runs of text: removed (-1), kept (0) and added (1)."""
    from diff_match_patch import diff_match_patch

    codes: dict[str, str] = {}
    sides = [
        "".join(codes.setdefault(word, chr(len(codes))) for word in re.findall(r"\w+|\s+|.", text))
        for text in (old, new)
    ]
    differ = diff_match_patch()
    differ.Diff_Timeout = 0
    words = list(codes)
    return [
        (sign, "".join(words[ord(code)] for code in run)) for sign, run in differ.diff_main(*sides, False)
    ]
