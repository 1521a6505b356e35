"""`stalls`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import click

from skillforge.cli.output import paragraph, print_json, say, table, warn, working
from skillforge.cli.session import json_option, library
from skillforge.core.text import count

if TYPE_CHECKING:
    from skillforge.observe.stalling import Diagnosis, RecordedStall

_SEGMENTS_SHOWN = 12


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(), metavar="PATH...")
@click.option("--recorded", is_flag=True, help="List what the live guard noticed instead; takes no PATH.")
@json_option
def stalls(paths: tuple[str, ...], recorded: bool, as_json: bool) -> None:
    """Find where an agent was busy but getting nowhere.

    A PATH is a transcript or a folder of them. Each stall is labelled amnesia (rereading what a
    compaction dropped), no-gradient (different calls, nothing new) or loop.
    """
    if recorded == bool(paths):
        raise click.UsageError("Name a transcript or a folder, or else pass --recorded.")
    if recorded:
        noticed = library().recorded_stalls()
        return print_json(noticed) if as_json else _list(noticed)
    with working("Reading"):
        found = library().stalls(*paths, on_warning=warn)
    if as_json:
        return print_json(found)
    stalled = [diagnosis for diagnosis in found if diagnosis.stalls]
    for diagnosis in stalled if len(found) > 1 else found:
        _explain(diagnosis)
    say(f"{len(stalled):,} of {count(len(found), 'conversation')} stalled.")


def _explain(diagnosis: Diagnosis) -> None:
    say(min(diagnosis.path, os.path.relpath(diagnosis.path), key=len), bold=True)
    say(f"  {count(diagnosis.steps, 'step')}; highest level: {diagnosis.level}")
    for stall in diagnosis.stalls:
        shares = sorted(stall.shares.items(), key=lambda item: -item[1])
        kinds = ", ".join(f"{kind} {share:.0%}" for kind, share in shares if share)
        paragraph(f"{stall.level}, {kinds}: {stall.reason}", f"  steps {stall.first}-{stall.last}: ")
    if lengths := [str(segment.steps) for segment in diagnosis.segments]:
        shown = ["…"] * (len(lengths) > _SEGMENTS_SHOWN) + lengths[-_SEGMENTS_SHOWN:]
        usual = f" (usually {diagnosis.usual})" if diagnosis.usual else ""
        paragraph(", ".join(shown) + usual, "  steps between milestones: ")
    say()


def _list(noticed: list[RecordedStall]) -> None:
    if not noticed:
        return say("The guard has noticed no stall lately.")
    rows = [(one.time[:16].replace("T", " "), one.level, one.kind, one.steps, one.cwd) for one in noticed]
    table(("WHEN (UTC)", "LEVEL", "KIND", "STEPS", "FOLDER"), rows)
