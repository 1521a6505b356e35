"""Score the merge beside `git merge-file` on a corpus of three-way merges, and time it.

Usage: python benchmarks/merge.py CORPUS [--list]

CORPUS is gzipped JSON lines with `id`, `kind` (learned, replay, real or open), `repo`, `path`, `base`,
`ours`, `theirs`, `truth` and `must_keep`. docs/measurements.md explains the kinds and scoring.
"""

import argparse
import gzip
import json
import re
import time
from collections import Counter, defaultdict

from skillforge.merge import merge_text
from skillforge.merge.lines import merge_lines

NUMBER = re.compile(r"^[ \t]*\d+[.)][ \t]+", re.MULTILINE)
HEADING = re.compile(r"^#+ .*", re.MULTILINE)


def squeezed(text):
    return "".join(NUMBER.sub("", text).split())


def lines_of(text):
    return Counter(filter(None, map(squeezed, text.splitlines())))


def loses_text(case, text):
    whole = squeezed(text)
    return any(squeezed(wanted) not in whole for wanted in case["must_keep"])


def is_right(case, text):
    if case["kind"] != "learned":
        return case["truth"] is not None and lines_of(text) == lines_of(case["truth"])
    for lesson in case["must_keep"]:
        if text.count(lesson) != 1:
            return False
        text = text.replace(lesson, "")
    # A lesson keeps the heading that upstream removed.
    kept = Counter(HEADING.findall(text)) - Counter(HEADING.findall(case["theirs"]))
    for heading in kept.keys() & HEADING.findall(case["base"]):
        text = re.sub(f"(?m)^{re.escape(heading)}$", "", text, count=kept[heading])
    left, upstream = (re.findall(r"\w+", NUMBER.sub("", side)) for side in (text, case["theirs"]))
    if left.count("metadata") == upstream.count("metadata") + 1:
        return any(left[:n] + left[n + 1 :] == upstream for n, word in enumerate(left) if word == "metadata")
    return left == upstream


def outline(text):
    """Each line outside code blocks, with the title that it stands under. Shares no code with the merge."""
    title, fenced = "", False
    for line in text.splitlines():
        fenced ^= line.lstrip().startswith("```")
        if not fenced and re.match(r"#+ ", line):
            title = " ".join(re.findall(r"[^\W\d]+", line.lower()))
        elif line.strip():
            yield title, line


def placements(case, text):
    """For each lesson added under one of the base's headings, where it stands in the result."""
    base, ours, merged = (list(outline(side)) for side in (case["base"], case["ours"], text))
    for lesson in case["must_keep"]:
        was, now = (next((title for title, line in side if lesson in line), "") for side in (ours, merged))
        neighbours = {squeezed(line) for title, line in base if title == was}
        if not was or not neighbours:
            continue
        if was == now:
            yield "under the same heading"
        elif any(title == now and squeezed(line) in neighbours for title, line in merged):
            yield "under another heading, with lines of its old section"
        elif all(title != was for title, _ in merged):
            yield "under another heading, its own being gone"
        else:
            yield "away from its heading and its neighbours"


def tally(case, text, counts):
    kind = case["kind"]
    outcomes = [f"{kind}: cases"]
    if text is not None:
        outcomes.append(f"{kind}: merged")
        if kind != "open":
            outcomes.append(f"{kind}: {'right' if is_right(case, text) else 'different'}")
        if loses_text(case, text):
            outcomes.append("any: lost a must_keep text")
        if kind == "learned":
            outcomes += [f"placed: {place}" for place in placements(case, text)]
    else:
        outcomes.append(f"{kind}: conflicts")
    for outcome in outcomes:
        counts[outcome].append(case["id"])


def score(cases, listing):
    ours, gits, seconds, departures = defaultdict(list), defaultdict(list), [], []
    for case in cases:
        sides = case["base"], case["ours"], case["theirs"]
        start = time.perf_counter()
        result = merge_text(*sides, case["path"])
        seconds.append(time.perf_counter() - start)
        plain = merge_lines(*sides)
        if plain is None:
            tally(case, result.text if result.clean else None, ours)
            tally(case, plain, gits)
        elif plain != result.text:
            departures.append(case["id"])
    print(f"{'Of the cases where git conflicts':<62}{'skillforge':>14}{'git':>6}")
    required = {"any: lost a must_keep text", "learned: different", "replay: different"}
    for outcome in sorted({*ours, *required}):
        count, total = len(ours[outcome]), len(ours[f"{outcome.split(':')[0]}: cases"])
        share = f"{count / total:.1%}" if total else ""
        print(f"{outcome:<62}{count:>6}{share:>8}{len(gits[outcome]):>6}")
        if listing and not outcome.endswith(("cases", "merged", "right", "same heading")):
            print("   ", *ours[outcome])
    print(f"Git merges cleanly and the result is not git's: {len(departures)}", *departures)
    seconds.sort()
    median, slow = (1000 * seconds[int(len(seconds) * share)] for share in (0.5, 0.99))
    print(f"Time for a file: median {median:.0f} ms, 99th percentile {slow:.0f} ms")


def time_large(size):
    """A file in which both sides add a step to every tenth section."""
    section = (
        "## Topic {0}\n\nHow to handle topic {0}, in a line of usual length.\n\n1. Open {0}.\n2. Check {0}.\n"
    )
    count = size // len(section.format(1000))
    base, ours, theirs = (
        "\n".join(section.format(n) + (step.format(n) if n % 10 == 0 else "") for n in range(count))
        for step in ("", "3. Log {0}.\n", "3. Close {0}.\n")
    )
    start = time.perf_counter()
    assert merge_text(base, ours, theirs).clean
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--list", action="store_true", help="name the cases that are not right")
    arguments = parser.parse_args()
    with gzip.open(arguments.corpus, "rt", encoding="utf-8") as stream:
        score([json.loads(line) for line in stream], arguments.list)
    if arguments.list:
        return
    small, large = (min(time_large(size) for _ in range(2)) for size in (300_000, 3_000_000))
    print(f"300 KB: {small:.2f} s; 3 MB: {large:.2f} s, {large / small:.1f} times as long")


if __name__ == "__main__":
    main()
