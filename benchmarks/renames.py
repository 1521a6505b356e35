"""Count the renames in real repositories' histories that carry a lesson along.

Usage: python benchmarks/renames.py REPOSITORY... [--list]

The truth is git's own rename detection on SKILL.md (`git log -M`, half of the file kept), chained from
commit to commit along the first parents. For each commit that renames or deletes a skill, a fresh library
installs those skills from the commit before it and teaches each a rule. One update then jumps to the tip.
"""

import argparse
import os
import posixpath
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from skillforge import Library, SkillforgeError
from skillforge.library.release import release
from skillforge.library.revision import Revision
from skillforge.store.objects import Objects


def git(folder, *arguments):
    return subprocess.run(
        ["git", "-C", folder, *arguments], capture_output=True, text=True, check=True
    ).stdout


def departures(repository):
    """Oldest first: each commit that takes skills from their folders, and where to. None is a deletion."""
    options = ("--first-parent", "-m", "--reverse", "-M", "-l0", "--diff-filter=RD", "--name-status")
    listing = git(repository, "log", *options, "--format=@%H", "--", ":(glob)**/SKILL.md")
    for entry in listing.split("\n@") if listing else ():
        commit, *lines = filter(None, entry.lstrip("@").splitlines())
        rows = [[posixpath.dirname(path) for path in line.split("\t")[1:]] for line in lines]
        yield commit, {row[0]: row[1] if len(row) > 1 else None for row in rows}


def at_the_tip(path, later):
    for _, moves in later:
        path = moves.get(path, path)
    return path


def originals(home):
    """The upstream folder that each live skill follows, or that it is held against."""
    objects = Objects(home / "library.git")
    vendor = objects.resolve("vendor")
    revision = Revision(objects, objects.resolve("agent/default"), vendor)
    targets = {name: revision.base(name).successor(release(objects, vendor)) for name in revision.names()}
    return {name: target.path if target else None for name, target in targets.items()}


def jump(repository, commit, paths, home):
    """For each skill that can be installed: the upstream folder that its lesson ends in, and any guesses."""
    library, tip = Library(home), git(repository, "rev-parse", "HEAD").strip()
    library.add(repository, ref=git(repository, "rev-parse", f"{commit}^").strip())
    taught = {}
    for name, path in originals(home).items():
        if path in paths:
            taught[path] = name, f"Always stamp the ledger with the code {len(taught)}-zebra."
            library.teach(*taught[path])
    outcomes = {one.name: one for one in library.update(ref=tip).agents[0].skills}
    ends = originals(home)
    texts = {name: (home / "agents/default/skills" / name / "SKILL.md").read_text() for name in ends}
    for path, (old, rule) in taught.items():
        [name] = [name for name, text in texts.items() if rule in text]
        outcome = outcomes.get(name)
        yield path, ends[name], old != name, outcome


def verdict_on(path, end, truth):
    if truth is not None:
        return "renamed, and " + (
            "missed" if end is None else "carried" if end == truth else "carried elsewhere"
        )
    if end is None:
        return "deleted, and paired with nothing"
    is_back = posixpath.basename(end) == posixpath.basename(path)
    return "deleted, and " + ("back under its name" if is_back else "paired with another name")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("repositories", nargs="+", metavar="REPOSITORY")
    parser.add_argument("--list", action="store_true", help="name each skill that was not carried along")
    arguments, totals = parser.parse_args(), Counter()
    for repository in map(os.path.abspath, arguments.repositories):
        history, counts = list(departures(repository)), Counter()
        for index, (commit, moves) in enumerate(history):
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["HOME"] = scratch
                try:
                    ends = list(jump(repository, commit, moves, Path(scratch, "home")))
                except SkillforgeError as error:
                    print(f"  {commit[:8]} was skipped: {error.message}")
                    continue
            for path, end, is_renamed, outcome in ends:
                truth = at_the_tip(path, history[index:])
                verdict = verdict_on(path, end, truth)
                counts[verdict] += 1
                if verdict == "renamed, and carried":
                    counts["  of those, under a new name"] += is_renamed
                    counts["  of those, held"] += outcome is not None and outcome.result == "held"
                elif arguments.list and (end or truth or outcome.successors):
                    print(
                        f"  {commit[:8]} {verdict}: {path} → {end}; git: {truth}",
                        outcome and outcome.successors,
                    )
        print(repository, dict(counts), flush=True)
        totals.update(counts)
    for verdict, count in totals.items():
        print(f"{verdict:<40}{count:>5}")


if __name__ == "__main__":
    main()
