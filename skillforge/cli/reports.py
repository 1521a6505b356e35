"""Print what `add`, `update`, `attach` and `bundle remove` did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from skillforge.cli.brief import Brief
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
_MOST_LACKING = 2
_MOST_COLLISIONS = 2


def print_report(report: UpdateReport, as_json: bool, dry_run: bool, verbose: bool = True) -> None:
    """Each bundle's line is a summary. Without `verbose`, only what needs a person gets a line of its own."""
    needs_person(report.needs_person)
    if as_json:
        return print_json(report)
    if not report.bundles:
        say(NO_BUNDLES)
    for vendored in report.bundles:
        _print_summary(vendored, report.agents[0].skills if report.agents else [], len(report.bundles) > 1)
    brief = Brief(verbose)
    for merged in report.agents:
        if len(report.agents) > 1 and (merged.skills or merged.error):
            say(f"agent {merged.agent}:", bold=True)
        _print_merge(merged, dry_run, brief)
    for vendored in report.bundles:
        _print_notes(vendored, f" in {vendored.bundle}" * (len(report.bundles) > 1), brief)
    for merged in report.agents:
        print_diffs(merged.diff)
    if not report.agents and any(vendored.changed for vendored in report.bundles) and not dry_run:
        say("Not merged yet: run `skillforge update`, or `git merge vendor` in the worktree.")
    if brief.is_cut:
        has_no_commit = dry_run or not report.agents[0].agent
        say(
            "--verbose shows the rest."
            if has_no_commit
            else "The merge commit has the rest, as --verbose would.",
            dim=True,
        )
    if dry_run:
        say(NOTHING_CHANGED)


def _print_notes(vendored: Vendoring, where: str, brief: Brief) -> None:
    for collision in (shown := brief.first(vendored.collisions, _MOST_COLLISIONS)):
        paragraph(collision, f"  name taken{where}: ", fg="yellow")
    if more := len(vendored.collisions) - len(shown):
        paragraph(f"{more:,} more, which --dry-run --verbose lists", f"  name taken{where}: ", fg="yellow")
    for note in vendored.notes:
        paragraph(brief.text(note), f"  note{where}: ")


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


def _print_merge(merged: Merged, dry_run: bool, brief: Brief) -> None:
    verbose = brief.verbose
    if merged.error:
        paragraph(f"{merged.error} It catches up at the next update.", "  not merged: ", fg="yellow")
    width = max((len(skill.result) for skill in merged.skills), default=0)
    rest: dict[str, list[Outcome]] = defaultdict(list)
    lacking = _only_lacking(merged.skills)
    lacking = lacking if len(lacking) > _MOST_LACKING and not verbose else []
    for result, skills in _by_result(merged.skills).items():
        for skill in skills:
            if (
                verbose
                or result in ("held", "kept")
                or (skill.name not in lacking and _warnings(skill, brief))
            ):
                _print_skill(skill, width, brief, "" if dry_run else _next_step(skill, merged.agent))
            else:
                rest[result].append(skill)
    if lacking:
        advice = (
            addressed("`skillforge doctor -v` names them", merged.agent)
            if merged.agent
            else "--verbose names them"
        )
        paragraph(f"{brief.names(lacking, 5)} refer to files that they lack; {advice}", "  warning: ")
    for link in merged.dead_links:
        paragraph(link, "  dead link: ", fg="yellow")
    if waiting := [skill.name for skill in merged.skills if skill.disabled]:
        advice = addressed("`skillforge enable NAME` accepts one", merged.agent)
        paragraph(f"{brief.names(waiting)}; {advice}", "  new, and disabled: ")
    if reviewed := [skill.name for skill in merged.skills if skill.review and not verbose]:
        name = reviewed[0] if len(reviewed) == 1 else "NAME"
        command = addressed(f"skillforge diff {name}", merged.agent) if merged.agent else "git diff"
        brief.is_cut = True
        paragraph(f"{brief.names(reviewed)} took more than a line merge: `{command}`", "  review: ")
    for result, skills in rest.items():
        paragraph(brief.names([*map(_short, skills)]), f"  {result:{width}}  ")
    _print_routine(merged.skills, brief)


def _only_lacking(skills: list[Outcome]) -> list[str]:
    """Name the skills whose only fault is to refer to files that they lack."""
    from skillforge.library.upstream.cautions import Lack, routine_powers

    faults = {
        one.name: [*filter(lambda text: text not in routine_powers([text]), one.warnings)] for one in skills
    }
    return [name for name, found in faults.items() if found and all(isinstance(one, Lack) for one in found)]


def _print_routine(skills: list[Outcome], brief: Brief) -> None:
    """Scripts and allowed tools are notes, and many share a line."""
    from skillforge.library.upstream.cautions import routine_powers

    found = {one.name: usual for one in skills if (usual := routine_powers(one.warnings))}
    if len(found) <= _MOST_SCRIPTS:
        for name, powers in found.items():
            paragraph(f"{name} {'; '.join(_condensed(powers))}", "  note: ")
        return
    names = [f"{name} ({_paths(powers)})" if brief.verbose else name for name, powers in found.items()]
    paragraph(f"scripts or allowed tools are new or changed in {brief.names(names, 5)}", "  note: ")
    brief.is_cut |= not brief.verbose


def _print_skill(skill: Outcome, width: int, brief: Brief, step: str) -> None:
    text, indent = f"{skill.name}: {skill.detail}" if skill.detail else skill.name, " " * (width + 6)
    paragraph(text, f"  {skill.result:{width}}  ", fg="yellow" if skill.result == "held" else None)
    for line in skill.review if brief.verbose else ():
        paragraph(line, f"{indent}review: ", dim=True)
    for line in _warnings(skill, brief):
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


def _warnings(skill: Outcome, brief: Brief) -> list[str]:
    """Those that need a person. What a host runs unasked is never left out."""
    from skillforge.library.upstream.cautions import Power

    powers: list[str] = [one for one in skill.warnings if isinstance(one, Power) and not one.is_routine]
    others = [brief.text(one, 150) for one in skill.warnings if not isinstance(one, Power)]
    if len(others) > _MOST_WARNINGS:
        others[_MOST_WARNINGS:] = [
            f"{len(others) - _MOST_WARNINGS} more, listed by --json and the merge commit"
        ]
    return powers + others
