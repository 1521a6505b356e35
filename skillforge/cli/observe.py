"""`observe` and `stats`."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import click

from skillforge.cli.arguments import optional_skill_argument, paths_argument
from skillforge.cli.brief import Brief, verbose_option
from skillforge.cli.output import paragraph, print_json, say, table, working
from skillforge.cli.session import addressed, json_option, library
from skillforge.core.text import count, one_line, printable

if TYPE_CHECKING:
    from skillforge.learn.watch.report import Learning
    from skillforge.observe.metrics import Rates, SkillStats
    from skillforge.observe.observer import Observation, ObservedTurn

_SHOWN = 12
_REPEATS_SHOWN = 2
_MOST_ROWS = 8
_MOST_REGRESSIONS = 3
_INDENT = " " * 12
_RATES = ("USES", "INVOKED", "EDITED", "INEFFECTIVE")


@click.command()
@paths_argument
@click.option("--dry-run", is_flag=True, help="Score every turn, read before or not, and keep nothing.")
@verbose_option
@json_option
def observe(paths: tuple[str, ...], dry_run: bool, verbose: bool, as_json: bool) -> None:
    """Read new turns from transcripts and score them, with no model.

    A PATH is a transcript or a folder of them. With none, the watched folders are read.
    """
    opened = library()
    with working("Reading"):
        report = opened.observe(*paths, dry_run=dry_run)
    brief = Brief(verbose or as_json)
    brief.warn(report.warnings)
    if as_json:
        _print_turns(report.turns)
    else:
        _summarise(report, float(str(opened.config_get("signals.threshold"))), brief)
        brief.finish()


def _print_turns(turns: list[ObservedTurn]) -> None:
    """An array with one turn a line: a first read can give too many to format at once."""
    import json
    from dataclasses import asdict

    click.echo("[", nl=bool(turns))
    for number, turn in enumerate(turns, 1):
        line = json.dumps(asdict(turn), ensure_ascii=False)
        click.echo(
            f"  {line if printable(line) == line else json.dumps(asdict(turn))}{',' * (number < len(turns))}"
        )
    click.echo("]")


def _summarise(report: Observation, threshold: float, brief: Brief) -> None:
    worthy = [turn for turn in report.turns if turn.score >= threshold][::-1]
    worthy.sort(key=lambda turn: -turn.score)
    if report.turns:
        read = f"Read {count(len(report.turns), 'new turn')} in {count(report.logs, 'transcript')}"
        say(f"{read}; {len(worthy):,} worth reflecting on.")
    else:
        say("No new turns.")
    if signals := Counter(signal for turn in report.turns for signal in turn.signals):
        paragraph(", ".join(f"{name} {number:,}" for name, number in signals.most_common()), "Signals: ")
    if report.waiting:
        say(f"Left for the next read: {count(report.waiting, 'unfinished turn')}.")
    if worthy:
        say()
        rows = [
            (f"{turn.score:.2f}", ", ".join(turn.signals[:2]), turn.prompt)
            for turn in brief.first(worthy, _SHOWN)
        ]
        table(("SCORE", "WHY", "PROMPT"), rows)


def _cells(rates: Rates) -> list[object]:
    shares = (rates.invocation, rates.edited, rates.ineffective)
    return [rates.uses, *(f"{rate.share:.0%} ({rate.hits}/{rate.of})" if rate.of else "-" for rate in shares)]


@click.command()
@optional_skill_argument
@click.option("--repeats", is_flag=True, help="List every time that you repeated a lesson, and no rates.")
@verbose_option
@json_option
def stats(name: str | None, repeats: bool, verbose: bool, as_json: bool) -> None:
    """Show which corrections came back, and how well skills work.

    It names any commit that made a skill worse. With a NAME, it shows each version of that skill too.
    A dash means unknown.
    """
    opened = library()
    if as_json:
        return print_json(opened.learning(name) if repeats else opened.stats(name))
    brief = Brief(verbose)
    _print_learning(opened.learning(name), repeats or verbose)
    if not repeats:
        say()
        _print_rates(opened.stats(name), name, brief)
    brief.finish()


def _print_learning(learning: Learning, in_full: bool) -> None:
    if not (learning.lessons or learning.repeats):
        return say("No lessons learned yet.")
    since = f"{count(learning.conversations, 'conversation')} since {(learning.since or '')[:10]}, "
    came_back = f"{count(learning.came_back, 'correction')} came back"
    paragraph(
        f"{count(learning.lessons, 'lesson')} learned, {since * bool(learning.since)}{came_back}.", bold=True
    )
    shown = learning.repeats if in_full else [one for one in learning.repeats if one.counts][:_REPEATS_SHOWN]
    for one in shown:
        say()
        paragraph(f"{one.target}: {one.lesson}", f"{one.date[:10]}  ", fg="yellow" if one.counts else None)
        said = f'You said: "{one_line(one.said, 160)}"' * bool(one.said)
        for line in filter(None, (said, one.reason + " It does not count." * (not one.counts), one.remedy)):
            paragraph(line, _INDENT)
        if one.hint:
            paragraph(addressed(one.hint), f"{_INDENT}→ ", dim=True)
    if others := Counter(one.cause for one in learning.repeats if not one.counts):
        say()
        paragraph(", ".join(f"{cause} {number:,}" for cause, number in others.most_common()), "Not counted: ")
    if len(shown) < len(learning.repeats):
        paragraph(addressed("`skillforge stats --repeats` lists every repeat."), dim=True)


def _print_rates(skills: list[SkillStats], name: str | None, brief: Brief) -> None:
    if not skills:
        return say("No skill has been added or used yet.")
    for skill in brief.first([one for one in skills if one.regression], _MOST_REGRESSIONS):
        assert skill.regression
        paragraph(f"{skill.name} {skill.regression}.", fg="yellow")
        say(addressed(f"  undo: skillforge revert {skill.regression.commit[:7]}\n"))
    seen = [one for one in skills if name or one.uses or one.invocation.of or one.lastUsedAt]
    seen.sort(key=lambda one: (not one.regression, -one.uses))
    if seen:
        rows = [
            (one.name, *_cells(one), (one.lastUsedAt or "-")[:10], one.verdict)
            for one in brief.first(seen, _MOST_ROWS)
        ]
        table(("SKILL", *_RATES, "LAST USED", "VERDICT"), rows, stack=True)
    if unseen := sorted({one.name for one in skills} - {one.name for one in seen}):
        if seen:
            say()
        paragraph(f"Too little data, with no use or offer seen: {brief.names(unseen, 5)}.")
    if name and skills[0].versions:
        say()
        rows = [(one.commit[:7], *_cells(one), one.date[:10], one.subject) for one in skills[0].versions]
        table(("VERSION", *_RATES, "SINCE", "CHANGE"), brief.first(rows[::-1], _MOST_ROWS))
