"""Print what `add`, `update`, `attach` and `bundle remove` did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from skillforge.cli.diffs import print_diffs
from skillforge.cli.output import NOTHING_CHANGED, paragraph, print_json, say
from skillforge.cli.session import addressed, needs_person
from skillforge.core.text import count

if TYPE_CHECKING:
    from skillforge.library.upstream.bundles import Merged, UpdateReport
    from skillforge.library.upstream.catch_up import Outcome
    from skillforge.library.upstream.cautions import Power
    from skillforge.library.upstream.vendoring import Vendoring

NO_BUNDLES = "There are no bundles. Install one with `skillforge add SOURCE`."
_MOST_WARNINGS = 5
_MOST_SCRIPTS = 3
_MOST_NAMES = 10


def print_report(report: UpdateReport, as_json: bool, dry_run: bool, verbose: bool = True) -> None:
    """Each bundle's line is a summary. Without `verbose`, only what needs a person gets a line of its own."""
    needs_person(report.needs_person)
    if as_json:
        return print_json(report)
    if not report.bundles:
        say(NO_BUNDLES)
    for vendored in report.bundles:
        _print_summary(vendored, report.agents[0].skills if report.agents else [], len(report.bundles) > 1)
    is_cut = False
    for merged in report.agents:
        if len(report.agents) > 1 and (merged.skills or merged.error):
            say(f"agent {merged.agent}:", bold=True)
        is_cut |= _print_merge(merged, dry_run, verbose)
    for vendored in report.bundles:
        _print_notes(vendored, f" in {vendored.bundle}" * (len(report.bundles) > 1))
    for merged in report.agents:
        print_diffs(merged.diff)
    if not report.agents and any(vendored.changed for vendored in report.bundles) and not dry_run:
        say("Not merged yet: run `skillforge update`, or `git merge vendor` in the worktree.")
    if is_cut:
        has_no_commit = dry_run or not report.agents[0].agent
        say(
            "--verbose shows the rest."
            if has_no_commit
            else "The merge commit has the rest, as --verbose would.",
            dim=True,
        )
    if dry_run:
        say(NOTHING_CHANGED)


def _print_notes(vendored: Vendoring, where: str) -> None:
    for collision in vendored.collisions:
        paragraph(collision, f"  name taken{where}: ", fg="yellow")
    for note in vendored.notes:
        paragraph(note, f"  note{where}: ")


def _print_summary(vendored: Vendoring, outcomes: list[Outcome], is_one_of_several: bool) -> None:
    old, new = vendored.old_commit[:7], vendored.commit[:7]
    version = f" {old} → {new}" if old and new and old != new else f" at {new}" if new else ""
    results = _by_result([one for one in outcomes if not is_one_of_several or one.name in vendored.changed])
    counts = ", ".join(f"{len(skills)} {result}" for result, skills in results.items())
    unchanged = "no skill changed" if vendored.notes else "up to date"
    changed = count(len(vendored.changed), "skill") if vendored.changed else unchanged
    if len(results) > 1 or results.keys() & {"held", "renamed"}:
        changed = counts if vendored.changed else f"{changed}; {counts}"
    paragraph(f"{vendored.bundle}{version}: {vendored.error or changed}", bold=True)


def _by_result(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    results = defaultdict(list)
    for outcome in sorted(outcomes, key=lambda one: (one.result not in ("held", "kept"), one.result)):
        results[outcome.result].append(outcome)
    return {str(result): skills for result, skills in results.items()}


def _print_merge(merged: Merged, dry_run: bool, verbose: bool) -> bool:
    """Returns whether anything was left out."""
    if merged.error:
        paragraph(f"{merged.error} It catches up at the next update.", "  not merged: ", fg="yellow")
    width = max((len(skill.result) for skill in merged.skills), default=0)
    rest: dict[str, list[Outcome]] = defaultdict(list)
    for result, skills in _by_result(merged.skills).items():
        for skill in skills:
            if verbose or _warnings(skill) or result in ("held", "kept"):
                _print_skill(skill, width, verbose, "" if dry_run else _next_step(skill, merged.agent))
            else:
                rest[result].append(skill)
    for link in merged.dead_links:
        paragraph(link, "  dead link: ", fg="yellow")
    if waiting := [skill.name for skill in merged.skills if skill.disabled]:
        advice = addressed("`skillforge enable NAME` accepts one", merged.agent)
        paragraph(f"{', '.join(waiting)}; {advice}", "  new, and disabled: ")
    if reviewed := [skill.name for skill in merged.skills if skill.review and not verbose]:
        command = "skillforge diff NAME" if merged.agent else "git diff"
        paragraph(f"{', '.join(reviewed)} took more than a line merge: `{command}`", "  review: ")
    for result, skills in rest.items():
        names = [_short(skill) for skill in skills]
        more = f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
        paragraph(", ".join(names[:_MOST_NAMES]) + more, f"  {result:{width}}  ")
    is_cut = _print_routine(merged.skills, verbose)
    return bool(reviewed) or is_cut or any(len(skills) > _MOST_NAMES for skills in rest.values())


def _print_routine(skills: list[Outcome], verbose: bool) -> bool:
    """Scripts and allowed tools are notes, and many share a line. Returns whether anything was left out."""
    from skillforge.library.upstream.cautions import routine_powers

    found = {one.name: usual for one in skills if (usual := routine_powers(one.warnings))}
    if len(found) <= _MOST_SCRIPTS:
        for name, powers in found.items():
            paragraph(f"{name} {'; '.join(_condensed(powers))}", "  note: ")
        return False
    names = [f"{name} ({_paths(powers)})" if verbose else name for name, powers in found.items()]
    paragraph(f"scripts or allowed tools are new or changed in {', '.join(names)}", "  note: ")
    return not verbose


def _print_skill(skill: Outcome, width: int, verbose: bool, step: str) -> None:
    text, indent = f"{skill.name}: {skill.detail}" if skill.detail else skill.name, " " * (width + 6)
    paragraph(text, f"  {skill.result:{width}}  ", fg="yellow" if skill.result == "held" else None)
    for line in skill.review if verbose else ():
        paragraph(line, f"{indent}review: ", dim=True)
    for line in _warnings(skill):
        paragraph(line, f"{indent}warning: ")
    if skill.successors:
        paragraph(f"it may live on in {' or '.join(skill.successors)}", indent)
    if step:
        say(f"{indent}→ {step}")


def _short(skill: Outcome) -> str:
    if skill.successors:
        return f"{skill.name} (see {' and '.join(skill.successors)})"
    return f"{skill.name} (was {skill.renamed_from})" if skill.renamed_from else skill.name


def _next_step(skill: Outcome, agent: str) -> str:
    """With no agent, the skill is a project's."""
    if skill.result == "held":
        return addressed(f"skillforge {'' if agent else 'project '}resolve {skill.name}", agent)
    if skill.result == "kept" and skill.bundle and agent:
        successor = skill.successors[0] if skill.successors else "NAME  # if it was renamed"
        return addressed(f"skillforge attach {skill.name} {skill.bundle} --skill {successor}", agent)
    return ""


def _condensed(powers: list[Power]) -> Iterator[str]:
    yield from (power for power in powers if not power.is_script)
    for verb in ("adds", "changes"):
        scripts = [power for power in powers if power.is_script and power.verb == verb]
        yield from [f"{verb} {len(scripts)} scripts: {_paths(scripts)}"] if len(scripts) > 1 else scripts


def _paths(powers: list[Power]) -> str:
    paths = list(dict.fromkeys(power.path for power in powers))
    return ", ".join(paths[:_MOST_SCRIPTS]) + ", …" * (len(paths) > _MOST_SCRIPTS)


def _warnings(skill: Outcome) -> list[str]:
    """Those that need a person. What a host runs unasked is never left out."""
    from skillforge.library.upstream.cautions import Power

    powers: list[str] = [one for one in skill.warnings if isinstance(one, Power) and not one.is_routine]
    others = [one for one in skill.warnings if not isinstance(one, Power)]
    if len(others) > _MOST_WARNINGS:
        others[_MOST_WARNINGS:] = [
            f"{len(others) - _MOST_WARNINGS} more, listed by --json and the merge commit"
        ]
    return powers + others
