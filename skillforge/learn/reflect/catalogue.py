"""The skills that exist already, so that none is invented again: the library's, and the hosts' own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skillforge.core.errors import SkillforgeError
from skillforge.core.home import Home
from skillforge.core.text import fitting, one_line
from skillforge.hosts.connections import read_record
from skillforge.hosts.registry import HOSTS, personal_folders
from skillforge.learn.project import find_project
from skillforge.learn.reflect.words import terms
from skillforge.library import layout
from skillforge.library.project.checkout import Checkout, find_root
from skillforge.library.project.lessons import team_skills
from skillforge.library.revision import Revision
from skillforge.observe.metrics import SkillStats
from skillforge.skill.header import read_header
from skillforge.skill.layout import main_text
from skillforge.transcripts.turn import Turn

_IN_A_PROJECT = dict.fromkeys(folder for host in HOSTS.values() for folder in host.project_skills)
_DESCRIPTION_LENGTHS = (400, 160, 60, 0)


@dataclass(frozen=True)
class Listed:
    name: str
    description: str
    text: str
    is_editable: bool
    remarks: str


def host_skills(turns: Sequence[Turn], home: Path) -> dict[str, str]:
    """Read the skills of the turns' projects and hosts, except links into the library at `home`."""
    found: dict[str, str] = {}
    for path in _host_files(turns, home):
        try:
            if path.is_file() and not path.resolve().is_relative_to(home.resolve()):
                found.setdefault(path.parent.name, path.read_text("utf-8", "replace"))
        except OSError:
            continue  # a skill that we cannot read, the host cannot load
    return found


def _host_files(turns: Sequence[Turn], home: Path) -> Iterator[Path]:
    folders = {turn.cwd for turn in turns if turn.cwd}
    for root in sorted({root for cwd in folders for root in (Path(cwd), find_project(cwd).root)}):
        for folder in _IN_A_PROJECT:
            yield from sorted(root.glob(f"{folder}/*/SKILL.md"))
    hosts = {turn.host for turn in turns} & HOSTS.keys()
    # A connection knows where its host was moved to, even if this process lacks the variable.
    connections = read_record(Home(home)).connections
    connected = {Path(one.skills) for one in connections if one.host in hosts and not one.project}
    for place in sorted(connected.union(*(personal_folders(HOSTS[name]) for name in hosts))):
        yield from sorted(place.glob("*/SKILL.md"))


def projects_skills(turns: Sequence[Turn], home: Home) -> dict[str, str]:
    """Read the skills that the turns' projects keep under a lock, for which lessons can be proposed."""
    found: dict[str, str] = {}
    for root in sorted({find_root(turn.cwd) for turn in turns if turn.cwd}):
        with suppress(SkillforgeError, OSError):
            checkout = Checkout(home, root)
            found |= {name: main_text(checkout.read(checkout.place(name))) for name in team_skills(checkout)}
    return found


def list_skills(
    revision: Revision,
    stats: Sequence[SkillStats],
    of_hosts: Mapping[str, str],
    of_projects: Mapping[str, str],
) -> list[Listed]:
    measured = {skill.name: skill for skill in stats}
    listed = []
    own = {name: revision.text(name) for name in revision.names()}
    for name, text in {**of_hosts, **own, **of_projects}.items():
        is_editable = name in of_projects or (name in own and not revision.is_pinned(name))
        remarks = [*([] if is_editable else ["read-only"]), *_metrics(measured.get(name))]
        remarks += [f"only for project {owner}"] if (owner := layout.project_of(revision.tree, name)) else []
        description = read_header(text).text("description")
        listed.append(Listed(name, description, text, is_editable, ", ".join(remarks)))
    return sorted(listed, key=lambda skill: skill.name)


def _metrics(stats: SkillStats | None) -> Iterator[str]:
    if stats and stats.uses:
        yield f"used {stats.uses}"
        yield from (
            f"{label} {rate.hits}"
            for label, rate in (("corrected", stats.edited), ("failed", stats.ineffective))
            if rate.hits
        )
    if stats and stats.verdict in ("ineffective", "underused"):
        yield stats.verdict


def by_relevance(skills: Sequence[Listed], turns: Sequence[Turn], likely: Sequence[str]) -> list[Listed]:
    """Put the `likely` skills first. Shared words only decide which others a full catalogue leaves out."""
    asked = terms(" ".join(words for turn in turns for words in turn.said))
    places = {name: place for place, name in enumerate(likely)}
    return sorted(
        skills,
        key=lambda one: (
            places.get(one.name, len(places)),
            -len(asked & terms(f"{one.name} {one.description}")),
        ),
    )


def render_catalogue(skills: Sequence[Listed], budget: int, count: Callable[[str], int]) -> str:
    """List skills within a budget. Descriptions shrink before the last ones are left out."""
    for length in _DESCRIPTION_LENGTHS:
        lines = [_line(skill, length) for skill in skills]
        if count("".join(lines)) <= budget:
            return "".join(sorted(lines))
    kept = fitting(lines, budget - count("(and 9999 more)\n"), count, gaps=False)
    return f"{''.join(sorted(kept))}(and {len(lines) - len(kept)} more)\n"


def _line(skill: Listed, length: int) -> str:
    remarks = f" ({skill.remarks})" if skill.remarks else ""
    return f"- {skill.name}{remarks}{f': {one_line(skill.description, length)}' if length else ''}\n"
