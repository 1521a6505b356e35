"""`init`."""

from __future__ import annotations

import sys
from itertools import groupby
from typing import TYPE_CHECKING

import click

from skillforge.cli.output import paragraph, print_json, say, table, working
from skillforge.cli.session import dry_run_option, json_option, library, session
from skillforge.core.errors import SkillforgeError

if TYPE_CHECKING:
    from skillforge.model.discover import ModelOffer

_NONE_FOUND = (
    "Found no model. The library works without one, but learning needs one: log in to Claude Code or Codex, "
    "export OPENAI_API_KEY, or start Ollama or llama.cpp, and run `skillforge init` again. For another "
    "endpoint, set model.base_url first, with `skillforge config set`."
)


@click.command()
@click.option(
    "--model", "wanted", metavar="CHOICE", help="Take this offer, by its number or part of its name."
)
@click.option(
    "--ollama", metavar="URL", envvar="SKILLFORGE_OLLAMA_URL", help="Look for Ollama here, not on port 11434."
)
@click.option(
    "--llama-cpp",
    metavar="URL",
    envvar="SKILLFORGE_LLAMA_CPP_URL",
    help="Look for llama.cpp here, not on port 8080.",
)
@dry_run_option
@json_option
def init(wanted: str | None, ollama: str | None, llama_cpp: str | None, dry_run: bool, as_json: bool) -> None:
    """Create the library, and choose and test a model.

    It offers the models that it finds, and says where transcripts would go. Without a terminal or --model it
    chooses none, and only tests the one that is already set. With --agent, it chooses for that one alone.
    """
    opened, this_agent = library(), session().agent is not None
    servers = {name: url for name, url in (("Ollama", ollama), ("llama.cpp", llama_cpp)) if url is not None}
    offers, sent = opened.find_models(servers), opened.transcripts_sent(this_agent)
    chosen = _named(offers, wanted) if wanted else next((offer for offer in offers if offer.current), None)
    if not as_json:
        _explain(offers, sent)
        if offers and not (wanted or dry_run) and sys.stdin.isatty():
            choices = click.IntRange(0, len(offers))
            number = click.prompt("Which one? (0 for none)", int(chosen is not None), type=choices)
            chosen = offers[number - 1] if number else None
        if chosen:
            paragraph(f"{'Would test' if dry_run else 'Testing'} {chosen.label}, with none of your text.")
    with working("Testing"):
        path = None if dry_run else opened.init(chosen, this_agent)
    if as_json:
        print_json({"path": path, "models": offers, "chosen": chosen, "transcripts": sent})
    elif path:
        _conclude(path, offers, chosen)


def _named(offers: list[ModelOffer], wanted: str) -> ModelOffer:
    by_number = {str(number): offer for number, offer in enumerate(offers, 1)}
    if wanted in by_number:
        return by_number[wanted]
    matches = [
        offer for offer in offers if wanted.casefold() in offer.label.casefold() and not wanted.isdigit()
    ]
    matches = [
        offer for offer in matches if wanted in (offer.label, offer.settings.get("model.name"))
    ] or matches
    if wanted.casefold() in ("openai", "openai api"):
        matches = [offer for offer in matches if offer.label.startswith("OpenAI API")][:1] or matches
    if len(matches) != 1:
        raise SkillforgeError(
            f"{'Several' if matches else 'None'} of the models found match '{wanted}'.",
            "`skillforge init --dry-run` lists them, with their numbers.",
        )
    return matches[0]


def _explain(offers: list[ModelOffer], sent: dict[str, list[str]]) -> None:
    if not offers:
        return paragraph(_NONE_FOUND)
    say("Models found:", bold=True)
    groups = groupby(enumerate(offers, 1), lambda numbered: (numbered[1].provider, numbered[1].quota))
    for (provider, quota), alike in groups:
        for number, offer in alike:
            paragraph(offer.label + " (set now)" * offer.current, f"{number:>3}. ")
        paragraph(f"Transcripts go to {provider}. It uses {quota}.", " " * 5)
    say()
    paragraph(
        "The model is sent skills, memory and parts of these agents' transcripts, with secrets redacted. "
        "The setting learn.exclude leaves projects out."
    )
    nothing_yet = "none yet; `skillforge connect HOST` adds that host's"
    table((), [(agent, ", ".join(paths) or nothing_yet) for agent, paths in sent.items()], wrap=True)
    say()


def _conclude(path: str, offers: list[ModelOffer], chosen: ModelOffer | None) -> None:
    if chosen:
        say("It answered, and is the model now.")
    elif offers and not offers[0].current:
        say("No model was chosen. `skillforge init --model NUMBER` takes one.")
    paragraph(f"The library is in {path}.")
    steps = [
        ("  skillforge add SOURCE", "install a bundle of skills"),
        ("  skillforge connect HOST", "give the skills to an agent, and watch its work"),
        ("  skillforge schedule install", "learn from that work every few hours"),
    ]
    say("\nNext:", bold=True)
    say("\n".join(f"{command:<31}{effect}" for command, effect in steps))
