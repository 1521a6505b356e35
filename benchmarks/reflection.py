"""Measure how well a model learns: what it hears, what it keeps, what it stops, and at what cost.

    python benchmarks/reflection.py RESULTS.jsonl
    python benchmarks/reflection.py RESULTS.jsonl --lessons CASES.jsonl --no-model
    python benchmarks/reflection.py RESULTS.jsonl --teaching LABELS.jsonl --repository CLONE --bundle SKILLS

Lessons: each proposed lesson, right or wrong, is put to a fresh library as a plan, so it meets the checks and
the verifier. The built-in cases are model-written and model-labelled. The verifier is trusted, whether or not
it would pass the trial in `init`.

Teaching: a fresh library reflects on each real conversation until no turn is left. A labelled message reached
a model if a request holds all of its words in order. It was learned if a judge finds it in a kept lesson that
is not wrong. The judge gets the person's messages unredacted, and its tokens are not counted.

The model is your library's, unless --set names an endpoint or a command. No daily budget applies.

A case in which a call fails is incomplete: it is not counted, the exit status is 3, and the next run tries it
again. Finished cases are kept in RESULTS for as long as their data and settings stay the same, so name a new
file after a change to skillforge. Each row lists its calls, with their stages and the provider's ids.
"""

import argparse
import random
import sys
from functools import partial
from pathlib import Path

from evaluation import lessons, teaching
from evaluation.cases import BUILT_IN, read_cases
from evaluation.conversations import read_conversation, read_labels
from evaluation.options import ROUTES, exit_status, own_model, with_changes
from evaluation.recording import Settings, is_preset
from evaluation.results import InputError, Results


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("results", type=Path, metavar="RESULTS")
    add(
        "--lessons",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help=f"cases, in place of {BUILT_IN.name}",
    )
    add("--teaching", type=Path, metavar="FILE", help="labelled messages in real conversations")
    add("--repository", type=Path, metavar="FOLDER", help="the clone that holds those conversations")
    add("--bundle", type=Path, metavar="PATH", help="skills to start with there: a folder or a tar archive")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting, such as model.verifier")
    add(
        "--judge",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a model setting for the judge alone",
    )
    add("--no-model", action="store_true", help="measure the code's checks alone")
    add("--sample", type=int, metavar="N", help="only N cases of each file, the same ones each time")
    arguments = parser.parse_args(words)
    if bool(arguments.teaching) != bool(arguments.repository):
        parser.error("--teaching and --repository go together")
    if arguments.sample is not None and arguments.sample < 1:
        parser.error("--sample must be at least 1")
    return arguments


def choose_models(arguments: argparse.Namespace) -> tuple[Settings, Settings]:
    """Return the settings of the libraries under test, and of the judge."""
    settings = with_changes({} if arguments.no_model else own_model(), arguments.set)
    judging = with_changes(settings, arguments.judge)
    has_model = bool(ROUTES & settings.keys())
    if arguments.no_model and (has_model or arguments.teaching):
        raise InputError("--no-model goes with neither --teaching nor a model in --set.")
    if not (has_model or arguments.no_model):
        raise InputError(
            "No model is set. Pass --set for model.base_url and model.name, or for model.command; "
            "or --no-model to measure the code's checks alone."
        )
    if arguments.teaching and "model.command" in judging and is_preset(judging["model.command"]):
        raise InputError(
            "The judge cannot be a preset. Pass --judge for model.base_url and model.name, or for a "
            "model.command with its arguments that reads a prompt, uses no tools and prints the answer."
        )
    return settings, judging


def evaluate(arguments: argparse.Namespace) -> bool:
    """Run and print what was asked for, and return whether every case was finished."""
    settings, judging = choose_models(arguments)
    files = {file: read_cases(file) for file in arguments.lessons or [BUILT_IN] * (not arguments.teaching)}
    labels = read_labels(arguments.teaching) if arguments.teaching else {}
    results, finished = Results(arguments.results), []
    for file, cases in files.items():
        chosen = lessons.sample(cases, arguments.sample) if arguments.sample else cases
        finished.append(lessons.measure(file.name, chosen, settings, results))
    if arguments.teaching:
        blobs = sorted(random.Random(0).sample(sorted(labels), len(labels))[: arguments.sample])
        conversations = (read_conversation(arguments.repository, blob, labels[blob]) for blob in blobs)
        finished.append(teaching.measure(conversations, arguments.bundle, settings, judging, results))
    return all(finished)


def main(words: list[str] | None = None) -> int:
    return exit_status(partial(evaluate, parse(words)))


if __name__ == "__main__":
    sys.exit(main())
