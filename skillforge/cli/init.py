"""`init`: from nothing to the first lessons."""

from __future__ import annotations

import sys
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from skillforge.cli.connect import list_changes, print_wirings
from skillforge.cli.output import paragraph, print_json, say, table, warn, working
from skillforge.cli.session import (
    addressed,
    dry_run_option,
    json_option,
    library,
    needs_person,
    notice,
    session,
)
from skillforge.core.errors import SkillforgeError
from skillforge.core.text import count, one_line

if TYPE_CHECKING:
    from skillforge import Library
    from skillforge.connect.wiring import Wiring
    from skillforge.learn.reflect.report import Reflection
    from skillforge.model.discover import ModelOffer

_NONE_FOUND = (
    "Found no model. The library works without one, but learning needs one: log in to Claude Code or Codex, "
    "export OPENAI_API_KEY, or start Ollama or llama.cpp, and run `skillforge init` again. For another "
    "endpoint, set model.base_url first, with `skillforge config set`."
)
_MOST_LESSONS_SHOWN = 6


@click.command()
@click.option(
    "--model", "wanted", metavar="CHOICE", help="Take this offer, by its number or part of its name."
)
@click.option("--connect", is_flag=True, help="Connect every host that is installed.")
@click.option("--adopt", is_flag=True, help="Connect them, and import the skills that they have.")
@click.option(
    "--past",
    is_flag=True,
    help="Learn from the past two weeks, as proposals. It connects the hosts if none is.",
)
@click.option("-y", "--yes", is_flag=True, help="The same as --adopt --past.")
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
def init(
    wanted: str | None,
    connect: bool,
    adopt: bool,
    past: bool,
    yes: bool,
    ollama: str | None,
    llama_cpp: str | None,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Set up a model and your hosts, and learn the first lessons.

    It creates the library, and finds models, hosts and the skills that those have. It then offers to learn
    from the past two weeks' conversations, as proposals. Before each step it says what will change or be
    sent, and asks.

    Without a terminal, or with any of --connect, --adopt, --past and --yes, it does only what the options
    say. With --agent, the model is for that agent alone.
    """
    opened, this_agent = library(), session().agent is not None
    adopt, past = adopt or yes, past or yes
    has_terminal = sys.stdin.isatty() and not (dry_run or as_json)
    asks = has_terminal and not (connect or adopt or past)
    servers = {name: url for name, url in (("Ollama", ollama), ("llama.cpp", llama_cpp)) if url is not None}
    offers, sent = opened.find_models(servers), opened.transcripts_sent(this_agent)
    chosen = _named(offers, wanted) if wanted else next((offer for offer in offers if offer.current), None)
    connect = connect or adopt or (past and not sent[opened.agent])
    plans = _plan_connections(opened, adopt, is_asked_for=connect) if connect or asks or dry_run else []
    if not as_json:
        _explain_hosts(plans)
        _explain_models(offers, sent)
    if offers and has_terminal and not wanted and (asks or not chosen):
        number = click.prompt(
            "Which one? (0 for none)", int(bool(chosen)), type=click.IntRange(0, len(offers))
        )
        chosen = offers[number - 1] if number else None
    if past and not chosen:
        hint = "Add --model NUMBER; `skillforge init --dry-run` lists the models."
        raise SkillforgeError("Learning from past conversations needs a model.", hint)
    path = _set_up(opened, offers, chosen, dry_run, is_quiet=as_json)
    if asks:
        plans, connect, adopt = _ask_to_connect(plans, chosen)
    wirings = [opened.connect(one.host, adopt=adopt, dry_run=dry_run) for one in plans if connect]
    needs_person(any(note.needs_person for one in wirings for note in one.notes))
    if not as_json:
        print_wirings(wirings, "connected", plans if asks else [], dry_run)

    past = past or bool(asks and chosen and _ask_to_learn(opened, chosen))
    learned = _learn(opened) if past and not dry_run else None
    if as_json:
        sent = opened.transcripts_sent(this_agent) if wirings else sent
        return print_json(
            {"path": path, "models": offers, "chosen": chosen, "transcripts": sent}
            | {"hosts": wirings, "learned": learned}
        )
    if past and dry_run and chosen:
        paragraph(f"Would send parts of the past two weeks' conversations to {chosen.provider}.")
    best = _show_lessons(opened, learned) if learned else None
    if path:
        _suggest(learned, best, is_connected=bool(wirings or sent[opened.agent]))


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


def _plan_connections(opened: Library, adopt: bool, is_asked_for: bool) -> list[Wiring]:
    """Rehearse connecting each installed host. One that cannot be connected does not stop the others."""
    plans, tell = [], notice if is_asked_for else warn
    if not (hosts := opened.installed_hosts()) and is_asked_for:
        tell("Found no host that is installed. `skillforge connect --help` says how to name one.")
    for host in hosts:
        try:
            plans.append(opened.connect(host, adopt=adopt, dry_run=True))
        except SkillforgeError as error:
            tell(f"{host} is left out. {error.message} {error.hint}".strip())
    return plans


def _explain_hosts(plans: list[Wiring]) -> None:
    if not plans:
        return
    say("Hosts found:", bold=True)
    for plan in plans:
        names = one_line(", ".join(Path(place).name for place in plan.adoptable), 120)
        skills = f", with {count(len(plan.adoptable), 'skill')} of its own: {names}" * bool(names)
        paragraph(plan.host + " (connected)" * (not plan.changes) + skills, "  ")
    say()


def _explain_models(offers: list[ModelOffer], sent: dict[str, list[str]]) -> None:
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
    nothing_yet = "none until a host is connected"
    table((), [(agent, ", ".join(paths) or nothing_yet) for agent, paths in sent.items()], wrap=True)
    say()


def _set_up(
    opened: Library, offers: list[ModelOffer], chosen: ModelOffer | None, dry_run: bool, is_quiet: bool
) -> str | None:
    """Create the library, test and save the model, and return the worktree."""
    tell = (lambda text: None) if is_quiet else paragraph
    if chosen:
        tell(f"{'Would test' if dry_run else 'Testing'} {chosen.label}, with none of your text.")
    if dry_run:
        return None
    with working("Testing"):
        path = opened.init(chosen, session().agent is not None)
    session().changes["init"] = "the library was set up" + " with that model" * bool(chosen)
    if chosen:
        tell("It answered, and is the model now.")
    elif offers and not offers[0].current:
        tell("No model was chosen. `skillforge init --model NUMBER` takes one.")
    tell(f"The library is in {path}.")
    return path


def _ask_to_connect(plans: list[Wiring], model: ModelOffer | None) -> tuple[list[Wiring], bool, bool]:
    """Return the hosts that have something to change, whether to connect them, and whether to adopt."""
    plans = [plan for plan in plans if plan.changes or plan.adoptable]
    if changing := [plan for plan in plans if plan.changes]:
        say()
        for plan in changing:
            list_changes(f"For {plan.host}, this will:", plan.changes)
        learning = (
            f"Parts of new conversations then go to {model.provider}, which drafts lessons. " if model else ""
        )
        paragraph(f"{learning}`skillforge disconnect HOST` undoes it.")
        if not click.confirm(f"Connect {', '.join(plan.host for plan in changing)}?", default=True):
            return plans, False, False
    if not (places := {place for plan in plans for place in plan.adoptable}):
        return plans, True, False
    say()
    paragraph(
        f"Only skills in the library can learn. Importing {count(len(places), 'skill')} from "
        f"{', '.join(sorted({str(Path(place).parent) for place in places}))} leaves a link in the place of "
        "each, and keeps its folder as a backup."
    )
    return plans, True, click.confirm("Import them?", default=True)


def _ask_to_learn(opened: Library, model: ModelOffer) -> bool:
    if not (opened.config_get("learn.enabled") and (transcripts := opened.past_transcripts())):
        return False
    say()
    paragraph(
        f"Found {count(len(transcripts), 'transcript')} from the past two weeks. Learning from them sends "
        f"what you typed, and parts of the rest, to {model.provider}, with secrets redacted. It uses at most "
        f"{opened.config_get('budget.daily_tokens'):,} tokens a day. Each lesson waits for your approval."
    )
    return click.confirm("Learn from them now?", default=True)


def _learn(opened: Library) -> Reflection | None:
    try:
        with working("Learning"):
            report = opened.learn_from_past()
    except SkillforgeError as error:
        notice(f"Nothing was learned yet. {error.message} {error.hint}".strip())
        return None
    for warning in report.warnings:
        warn(warning)
    return report


def _show_lessons(opened: Library, report: Reflection) -> str | None:
    """Show the proposals, the best attested first, and return that one's id."""
    say()
    paragraph(str(report), bold=True)
    found = [(one, opened.proposal(str(one.proposal))) for one in report.proposed]
    found.sort(key=lambda pair: (pair[1].verified != "follows", pair[1].trial != "helps"))
    for one, proposal in found[:_MOST_LESSONS_SHOWN]:
        paragraph(f"{one.target}: {one.summary}", f"  {proposal.id}  ", fg="cyan")
        verdicts = {"verified": proposal.verified, "trial": proposal.trial}
        facts = [f'from "{one_line(proposal.quote, 100)}"'] * bool(proposal.quote)
        facts += [f"{by}: {word}" for by, word in verdicts.items() if word]
        paragraph("; ".join(facts), " " * (len(proposal.id) + 4), dim=True)
    if (more := len(report.proposed) - _MOST_LESSONS_SHOWN) > 0:
        say(f"  and {more:,} more")
    return found[0][1].id if found else None


def _suggest(learned: Reflection | None, best: str | None, is_connected: bool) -> None:
    steps = [("add SOURCE", "install a bundle of skills")]
    if not is_connected:
        steps += [("connect", "give your hosts the skills, and learn from your work")]
    steps += [("schedule install", "learn every few hours, even with no host running")]
    if best:
        steps = [
            (f"proposals approve {best}", "keep the first lesson"),
            ("proposals", "list all that wait"),
            ("web", "review them in a browser"),
        ]
    if learned and learned.left:
        steps += [("reflect", "read on now, as later runs would")]
    if learned and learned.dropped:
        steps += [("log --unkept", "see what was dropped, and why")]
    say("\nNext:", bold=True)
    table((), [("", addressed(f"skillforge {command}"), effect) for command, effect in steps], wrap=True)
