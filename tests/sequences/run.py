"""Play seeded sequences, and shrink each failure to a script: `python -m tests.sequences.run --help`."""

import os
import re
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import click

from tests.sequences.steps import Run, random_steps
from tests.sequences.world import World
from tests.support.copies import Copies


@dataclass(frozen=True)
class Failure:
    problem: str
    script: list
    played: int  # how many steps it took; one more than there are if it showed only in the last syncs

    @property
    def kind(self):
        """The problem without the names in it, which change as steps are left out."""
        return re.sub(r"\b(\w*\d\w*|s?\w)\b", "_", self.problem.splitlines()[-1])[:40]

    def __str__(self):
        return "\n".join([*(f"    {line}" for line in self.script), f"  {self.problem}"])


def play(worlds, steps, converge=True):
    run = Run(worlds.fresh())
    try:
        run.play(steps)
        if converge:
            run.converge()
    except AssertionError as error:
        return Failure(str(error).partition("\n")[0], run.script, run.played)
    except Exception:
        return Failure(traceback.format_exc(-4), run.script, run.played)
    return None


def shrink(steps, failure, play):
    """Leave out ever smaller runs of steps, for as long as the same kind of failure remains."""
    converge, steps = failure.played > len(steps), steps[: failure.played]
    for size in (8, 3, 1):
        for end in range(len(steps), 0, -size):
            fewer = steps[: max(end - size, 0)] + steps[end:]
            if fewer and (found := play(fewer, converge)) and found.kind == failure.kind:
                steps, failure = fewer, found
    return failure


def try_seed(worlds, seed, length, shrinks=True):
    steps = random_steps(seed, length)
    failure = play(worlds, steps)
    return shrink(steps, failure, partial(play, worlds)) if failure and shrinks else failure


@cache
def _worlds_of_this_process():
    return Copies(Path(mkdtemp(dir=Path.home())), World)


def _try_in_worker(seed, length, shrinks):
    return try_seed(_worlds_of_this_process(), seed, length, shrinks)


@click.command()
@click.argument("seeds", nargs=-1, type=int)
@click.option("--count", default=1000, help="How many seeds to play, if none is named.")
@click.option("--first", default=0)
@click.option("--steps", default=40)
@click.option("--jobs", default=os.cpu_count())
@click.option("--shrink/--no-shrink", "shrinks", default=True)
def main(seeds, count, first, steps, jobs, shrinks):
    seeds, failed = seeds or range(first, first + count), 0
    with TemporaryDirectory() as home:
        kept = {name: value for name, value in os.environ.items() if name in ("PATH", "TMPDIR")}
        os.environ.clear()
        os.environ.update(kept, HOME=home, GIT_CONFIG_NOSYSTEM="1", LC_ALL="C.UTF-8")
        with ProcessPoolExecutor(jobs) as pool:
            results = pool.map(partial(_try_in_worker, length=steps, shrinks=shrinks), seeds)
            for played, (seed, failure) in enumerate(zip(seeds, results, strict=True), 1):
                if failure:
                    failed += 1
                    click.echo(f"seed {seed}:\n{failure}\n")
                if played % 50 == 0:
                    click.echo(f"{played:,} played, {failed:,} failed")
    click.echo(f"{len(seeds) - failed:,} of {len(seeds):,} sequences of {steps} steps passed.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
