"""Near-duplicate detection: recall, false alarms and growth with the size of the library.

Usage: python benchmarks/duplicates.py PAIRS.jsonl.gz

Each line has a `label` (duplicate or distinct) and skills `a` and `b`, each with `name`, `description`
and `body`. Exits with 1 if a target is missed.
"""

import argparse
import gzip
import json
import random
import re
import statistics
import time

from skillforge.skill.similarity import duplicate_pairs


def skill_text(description, body):
    return f"---\ndescription: {json.dumps(description, ensure_ascii=False)}\n---\n{body}"


def nameless(skill):
    """The name goes from the prose and the title too, however it is spelt there."""
    name = re.compile("[-_ ]".join(map(re.escape, re.split("[-_ ]", skill["name"]))), re.IGNORECASE)
    return skill_text(name.sub(" ", skill["description"]), name.sub(" ", skill["body"]))


def accuracy(cases):
    """All the skills are in one library, so that the index is measured too."""
    pairs = [(case["label"], nameless(case["a"]), nameless(case["b"])) for case in cases]
    library = {text: text for _, *texts in pairs for text in texts}
    found = {frozenset(pair[:2]) for pair in duplicate_pairs(library)}
    rates = {}
    for label in ("duplicate", "distinct"):
        flagged = [a == b or frozenset((a, b)) in found for kind, a, b in pairs if kind == label]
        rates[label] = statistics.mean(flagged)
        print(f"{label} pairs flagged: {sum(flagged)} of {len(flagged)} ({rates[label]:.1%})")
    return rates["duplicate"] >= 0.9 and rates["distinct"] <= 0.03


def mixed_library(skills, size):
    """Each skill is 40 paragraphs drawn from four real ones, so the vocabulary and overlap are real."""
    chance = random.Random(size)
    library = {}
    for number in range(size):
        parents = chance.sample(skills, 4)
        paragraphs = [part for skill in parents for part in chance.choices(skill["body"].split("\n\n"), k=10)]
        library[str(number)] = skill_text(parents[0]["description"], "\n\n".join(paragraphs))
    return library


def seconds(library):
    start = time.process_time()
    duplicate_pairs(library)
    return time.process_time() - start


def growth(cases):
    skills = list({case[side]["name"]: case[side] for case in cases for side in "ab"}.values())
    small, large = mixed_library(skills, 200), mixed_library(skills, 2000)
    runs = sorted(((seconds(small), seconds(large)) for _ in range(3)), key=lambda run: run[1] / run[0])
    few, many = runs[1]
    print(f"200 skills: {few:.2f} s of CPU; 2,000: {many:.2f} s; {many / few:.1f} times (median of 3)")
    return many <= 15 * few


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pairs")
    with gzip.open(parser.parse_args().pairs, "rt", encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines]
    met = {"recall 0.9 with at most 3% flagged": accuracy(cases), "at most 15 times": growth(cases)}
    for target, reached in met.items():
        print(f"{'met' if reached else 'MISSED'}: {target}")
    return 0 if all(met.values()) else 1


if __name__ == "__main__":
    raise SystemExit(main())
