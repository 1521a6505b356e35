"""Check that `resolve --ours` and `--theirs` settle only what is in dispute, on real upstream changes.

Usage: python benchmarks/settling.py CORPUS [--seed N] [--list]

CORPUS is that of merge.py. For each upstream change in it, "we" reword one word in each of a few lines that
upstream also changed. Where that conflicts, both choices are scored. Upstream's version of the reworded line
may give way to ours. Its other new lines are counted if they go too, though they may be the rest of the
disputed sentence or statement. None may go that the conflict did not show.
"""

import argparse
import gzip
import json
import random
import re
from collections import Counter

from skillforge.core.files import File
from skillforge.merge import Prefer, merge_folders, merge_text

OUR_WORD = "zebrawood"
LINES_PER_CHANGE = 3
WORD = re.compile(r"(?<= )[a-z]{4,}(?= )")
MARKER = re.compile(r"^\s*(\d+[.)]|[-*+])\s+")


def lines_of(text):
    return {" ".join(MARKER.sub("", line).split()) for line in text.splitlines() if re.search(r"\w", line)}


def words_of(text):
    return set(re.findall(r"\w{4,}", text.lower()))


def is_version_of(line, disputed):
    words = words_of(line), words_of(disputed)
    return 3 * len(words[0] & words[1]) >= min(map(len, words)) > 0


def rewordings(base, theirs, dice):
    """Each is the line that we reword, and our whole file."""
    lines, kept = base.splitlines(keepends=True), lines_of(theirs)
    changed = [at for at, line in enumerate(lines) if WORD.search(line) and not lines_of(line) & kept]
    for at in dice.sample(changed, min(LINES_PER_CHANGE, len(changed))):
        start, end = dice.choice([word.span() for word in WORD.finditer(lines[at])])
        yield (
            lines[at],
            "".join([*lines[:at], lines[at][:start], OUR_WORD, lines[at][end:], *lines[at + 1 :]]),
        )


def faults(path, base, ours, theirs, disputed):
    """By the name of each fault, the lines that show it. None if there is no conflict to settle."""
    sides = [{path: File.of(side)} for side in (base, ours, theirs)]
    merges = [merge_folders(*sides, prefer=side) for side in (Prefer.OURS, Prefer.THEIRS)]
    if merges[0].clean:
        return None
    for_ours, for_theirs = (merge.files[path].text for merge in merges)
    new = {line for line in lines_of(theirs) - lines_of(base) if not is_version_of(line, disputed)}
    dropped = new - lines_of(for_ours)
    conflicts = merge_text(base, ours, theirs, path).conflicts if dropped else []
    shown = lines_of("\n".join(conflict.theirs for conflict in conflicts))
    return {
        "--ours lost or doubled our word": [disputed] * (for_ours.count(OUR_WORD) != 1),
        "--ours dropped another new line of upstream's": sorted(dropped),
        "--ours dropped one that the conflict did not show": sorted(dropped - shown),
        "--theirs dropped another new line of upstream's": sorted(new - lines_of(for_theirs)),
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--list", action="store_true", help="show the lines of each fault")
    options = parser.parse_args()
    with gzip.open(options.corpus, "rt", encoding="utf-8") as corpus:
        changes = {(case["base"], case["theirs"]): case for case in map(json.loads, corpus)}
    counts = Counter()
    for (base, theirs), case in changes.items():
        for disputed, ours in rewordings(base, theirs, random.Random(f"{options.seed} {case['id']}")):
            found = faults(case["path"], base, ours, theirs, disputed)
            counts["conflicts"] += found is not None
            for fault, lines in (found or {}).items():
                counts[fault] += bool(lines)
                if lines and options.list:
                    print(f"{case['id']}: {fault}\n  in dispute: {disputed.strip()}", *lines, sep="\n    ")
    for name, count in counts.items():
        print(f"{count:>6,}  {name}")


if __name__ == "__main__":
    main()
