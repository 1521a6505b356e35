"""Install real repositories, and follow each of their skills' references from the host's folder.

`python benchmarks/references.py REPOSITORY...` takes local git repositories. It prints each reference that
resolves upstream and not once installed, and each warning that `add` would print, for labelling. It finds
references apart from the installer: any word with `../` or the plugin's variable counts,
and so does any Markdown link.
"""

import os
import re
import subprocess
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from skillforge import Library
from skillforge.library.upstream.cautions import routine_powers

WORD = re.compile(r"(?:\$\{?CLAUDE_PLUGIN_ROOT\}?\"?)?[\w.@+%/-]+")
ROOT = re.compile(r"\$\{?CLAUDE_PLUGIN_ROOT\}?\"?/")


def targets(word: str, starts: list[Path], plugin: Path | None = None) -> Iterator[Path]:
    """What a word may name. `..` is read as written, and not through links."""
    word = unquote(word if word.endswith("..") else word.rstrip("."))
    if ROOT.match(word):
        word, starts = ROOT.sub("", word), [plugin] if plugin else []
    word = re.sub(r"^(\w+_DIR)?/", "", word)  # after a variable
    places = (os.path.normpath(start / word) for start in starts if word)
    return (Path(place) for place in places if os.path.exists(place))


def is_same(upstream: Path, installed: Path) -> bool:
    """Rewriting changes only lines with paths, and adds none."""
    if upstream.is_dir() or installed.is_dir():
        return upstream.is_dir() and installed.is_dir()
    old, new = (path.read_bytes().split(b"\n") for path in (upstream, installed))
    return len(old) == len(new) and all(a == b or b"/" in a for a, b in zip(old, new, strict=True))


def follow(top: Path, skill: Path, served: Path, counts: Counter[str]) -> Iterator[str]:
    """Count one skill's references, and yield those that no longer resolve."""
    plugin = next((one for one in skill.parents if (one / ".claude-plugin").is_dir()), None)
    files = [(path, served / path.relative_to(skill)) for path in sorted(skill.rglob("*"))]
    for copy in sorted((served / ".shared").rglob("*")):
        files.append((top / str(copy.relative_to(served / ".shared")).replace("_SKILL", "SKILL"), copy))
    for path, copy in files:
        if not (path.is_file() and copy.is_file()) or b"\0" in path.read_bytes():
            continue
        lines = (one.read_text("utf-8", "replace").split("\n") for one in (path, copy))
        for number, (old, new) in enumerate(zip(*lines, strict=True), 1):
            for word in WORD.findall(old):
                if not ("../" in word or ROOT.match(word) or f"]({word}" in old):
                    continue
                starts = [path.parent, *[skill] * (path.suffix == ".md" and path.is_relative_to(skill))]
                target = next(targets(word, starts, plugin), None)
                if not target or not target.is_relative_to(top) or target in skill.parents:
                    continue
                is_outside = not target.is_relative_to(skill) or bool(ROOT.match(word))
                kind = "in shared files" if not path.is_relative_to(skill) else "out" if is_outside else "in"
                found = (one for word in WORD.findall(new) for one in targets(word, [copy.parent, served]))
                counts[kind] += 1
                if any(is_same(target, one) for one in found):
                    counts[f"{kind}, resolved"] += 1
                else:
                    yield f"{path.relative_to(top)}:{number}: {word}"


def measure(repository: str, counts: Counter[str]) -> None:
    with TemporaryDirectory() as scratch:
        home, top = Path(scratch, "home"), Path(scratch, "source")
        home.mkdir()
        os.environ["HOME"] = str(home)
        os.environ.pop("CLAUDE_CONFIG_DIR", None)
        subprocess.run(["git", "clone", "-q", "--shared", repository, top], check=False)
        library = Library(home / ".skillforge")
        report = library.add(repository, "bundle")
        library.connect("claude")
        record = home / ".skillforge/agents/default/bundles/bundle.toml"
        skills = tomllib.loads(record.read_text())["skills"]
        counts["skills"] += len(skills)
        print(f"{repository}: {len(skills)} skills")
        for name, about in skills.items():
            for dead in follow(top, top / about["path"], home / ".claude/skills" / name, counts):
                print(f"  dead: {dead}")
        for outcome in report.agents[0].skills:
            notes = routine_powers(outcome.warnings)
            for warning in (one for one in outcome.warnings if one not in notes):
                counts["warnings"] += 1
                print(f"  warning: {outcome.name} {warning}")


if __name__ == "__main__":
    totals = Counter[str]()
    for argument in sys.argv[1:]:
        measure(argument, totals)
    print(*(f"{kind}: {number}" for kind, number in sorted(totals.items())), sep="\n")
