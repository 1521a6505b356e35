"""Install, show and remove the one timer that starts `skillforge run`."""

import os
import sys
from dataclasses import dataclass, field

from skillforge.core import settings
from skillforge.core.config import Config, set_value
from skillforge.hosts.registry import placing_variables
from skillforge.library.context import Context
from skillforge.schedule.due import cycle_hours
from skillforge.schedule.timer import find_timer, install_timer, remove_timer
from skillforge.schedule.timer.job import Timer

_GIVING_A_KEY = {
    "systemd": "put a line {0}=... in ~/.config/environment.d/skillforge.conf (mode 600) and run "
    "`systemctl --user daemon-reload`",
    "launchd": 'run `launchctl setenv {0} "${0}"` after each login',
    "cron": "put a line {0}=... at the top of `crontab -e`",
}


@dataclass(frozen=True)
class Schedule:
    scheduler: str
    location: str
    hours: int | None  # None if someone has rewritten the timer
    active: bool
    to_do: list[str] = field(default_factory=list)  # before its cycles can learn anything


def find_schedule(context: Context) -> Schedule | None:
    timer = find_timer(context.home)
    return timer and _described(context, timer)


def install_schedule(context: Context, preset: str | None, scheduler: str | None) -> Schedule:
    """Set one timer for every agent, as often as the most eager needs. `preset` is saved for all."""
    hours = min(map(cycle_hours, _agents_settings(context)))
    if preset:
        settings.Schedule.preset.check(preset)
        shared = Config(context.home, "").schedule.preset
        own = {Config(context.home, agent).schedule.preset for agent in context.store.agents()} - {shared}
        hours = min(settings.PRESETS[name].cycle_hours for name in (preset, *own))
    argv = [sys.executable, "-P", "-m", "skillforge", "run"]
    variables = {"PATH": os.environ.get("PATH", os.defpath), **placing_variables()}
    timer = install_timer(context.home, argv, hours, variables, scheduler)
    if preset:
        set_value(context.home, "schedule.preset", preset)
    return _described(context, timer)


def remove_schedule(context: Context) -> list[Schedule]:
    """Remove this library's timers, and return them."""
    return [Schedule(*timer._replace(active=False)) for timer in remove_timer(context.home)]


def _agents_settings(context: Context) -> list[Config]:
    return [Config(context.home, agent) for agent in context.store.agents() or [context.agent]]


def _described(context: Context, timer: Timer) -> Schedule:
    agents = _agents_settings(context)
    to_do = [
        f"A timer carries no key, so it cannot call the model until it is given {variable}: "
        f"{_GIVING_A_KEY[timer.scheduler].format(variable)}. A model.command needs no key."
        for variable in sorted({agent.model.api_key_env for agent in agents} - {""})
    ]
    if not any(agent.has_model for agent in agents):
        to_do.append("No model is set, so cycles only observe. `skillforge init` finds one.")
    if not timer.active or timer.hours not in (None, min(map(cycle_hours, agents))):
        to_do.append(
            "The timer is off, or does not match schedule.preset. Run `skillforge schedule install`."
        )
    return Schedule(*timer, to_do)
