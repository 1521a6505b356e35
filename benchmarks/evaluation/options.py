"""What the evaluations' command lines share: the choice of a model, and the exit status."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from skillforge import Library, SkillforgeError

from .recording import Settings
from .results import InputError

ROUTES = {"model.base_url", "model.command"}


def own_model() -> Settings:
    return {key: value for key, value in Library().config_list().items() if key.startswith("model.")}


def with_changes(settings: Settings, pairs: list[str]) -> Settings:
    """Apply KEY=VALUE pairs. Another endpoint or command inherits nothing, least of all the old one's key."""
    if bare := [pair for pair in pairs if "=" not in pair]:
        raise InputError(f"A setting is written KEY=VALUE, not {bare[0]}.")
    changes = dict(pair.split("=", 1) for pair in pairs)
    with TemporaryDirectory() as folder:
        library = Library(folder, "default")
        defaults = library.config_list()
        for key, value in (changes if ROUTES & changes.keys() else settings | changes).items():
            library.config_set(key, value)
        return {key: value for key, value in library.config_list().items() if value != defaults[key]}


def endpoint(settings: Settings, pairs: list[str]) -> Settings:
    settings = with_changes(settings, pairs)
    if "model.command" in settings or not settings.keys() >= {"model.base_url", "model.name"}:
        raise InputError("This needs an endpoint. Set both model.base_url and model.name, as KEY=VALUE.")
    return settings


def staged_parser(description: str, sample: str) -> argparse.ArgumentParser:
    """Return the options of an evaluation that keeps its finished stages in a folder."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="where results are kept, so that a run resumes")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting, such as model.name")
    add("--sample", type=_positive, metavar="N", help=sample)
    add("--look-ahead", action="store_true", help="for an endpoint that refuses now and answers in batches")
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("it must be a whole number of at least 1")
    return int(text)


def exit_status(evaluate: Callable[[], bool]) -> int:
    """Return 0 if the evaluation finished, 3 if part of it is incomplete, and 1 if it could not run."""
    try:
        return 0 if evaluate() else 3
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
    except SkillforgeError as error:
        print(error.message, error.hint or "", file=sys.stderr)
    return 1
