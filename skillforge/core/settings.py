"""Every setting, declared once, as typed attributes: `settings.update.hold_scripts`.

A class here is a table of `config.toml`. On the class, an attribute is the declaration, and on an instance
it is the value. A value is checked as it is read, so a mistake stops only what depends on it.
"""

import math
from collections.abc import Mapping
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast, overload

from skillforge.core.errors import SkillforgeError

Value = bool | int | float | str | list[str]
T = TypeVar("T", bound=Value)

SETTINGS: "dict[str, Setting[Any]]" = {}  # by key, filled by the declarations below

_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list of texts",
}


class Setting(Generic[T]):
    """One key: its default, whose type is the setting's, its meaning, and the values that it takes."""

    def __init__(self, default: T, meaning: str, choices: tuple[str, ...] = (), minimum: float = 0) -> None:
        self.default = default
        self.meaning = meaning
        self.choices = choices
        self.minimum = minimum

    def __set_name__(self, table: type["Table"], name: str) -> None:
        self.name = name
        self.key = name if table.__name__ == "Settings" else f"{table.__name__.lower()}.{name}"
        SETTINGS[self.key] = self

    @overload
    def __get__(self, table: None, owner: type) -> Self: ...
    @overload
    def __get__(self, table: "Table", owner: type) -> T: ...
    def __get__(self, table: "Table | None", owner: type) -> Self | T:
        return self if table is None else table.value(self)

    def check(self, value: Any) -> T:
        """Return the value as this setting's type, or raise an error that says what the setting takes."""
        kind = type(self.default)
        if isinstance(self.default, float) and type(value) is int:
            value = float(value)
        mixed = isinstance(value, list) and not all(isinstance(item, str) for item in value)
        if mixed or not isinstance(value, kind) or isinstance(value, bool) != isinstance(self.default, bool):
            raise SkillforgeError(f"{self.key} must be {_KINDS[kind]}, not {value!r}.")
        if self.choices and value not in self.choices:
            named = ", ".join(filter(None, self.choices))
            raise SkillforgeError(f"{self.key} must be one of {named}, not {value!r}.")
        if isinstance(value, int | float) and not self.minimum <= value < math.inf:
            raise SkillforgeError(f"{self.key} must be at least {self.minimum:g}, not {value!r}.")
        return value


class Table:
    """A group of settings, named as its class is, in lower case."""

    def __init__(self, settings: "Settings") -> None:
        self._settings = settings

    def value(self, setting: Setting[T]) -> T:
        return self._settings.value(setting)

    @classmethod
    def declared(cls) -> dict[str, Setting[Any]]:
        """Return this table's declarations by attribute name, in order."""
        return {name: one for name, one in vars(cls).items() if isinstance(one, Setting)}


class Preset(NamedTuple):
    """What a `schedule.preset` stands for."""

    cycle_hours: int
    daily_runs: int


PRESETS = {
    "frugal": Preset(12, 2),
    "relaxed": Preset(4, 6),
    "balanced": Preset(2, 12),
    "aggressive": Preset(1, 24),
}


class Budget(Table):
    daily_tokens = Setting(200_000, "The most tokens that one agent may use in a day.")
    daily_cost = Setting(0.0, "The most money that one agent may spend in a day. 0 sets no cap.")
    daily_runs = Setting(0, "The most reflections for one agent in a day. 0 takes the preset's.")


class Context(Table):
    characters = Setting(9000, "The most characters that `context` prints.", minimum=100)


class Hosts(Table):
    run_after_turn = Setting(True, "Start `run` in the background after a turn, if it is due.")


class Instructions(Table):
    # A list of names and not a switch, so that one line cannot lift the hold for every agent.
    auto_apply_for = Setting[list[str]](
        [], "The agents, each by name, whose changes to instruction files need no approval."
    )


class Learn(Table):
    max_skills = Setting(200, "How many learned skills stay before the least recently used goes.", minimum=1)
    enabled = Setting(True, "The master switch. Off, nothing is learned or tidied automatically.")
    facts = Setting(True, "Distil facts, competence and strategies into memory.")
    skills = Setting(True, "Improve skills and write new ones.")
    curate = Setting(True, "Merge and retire learned skills.")
    consolidate_workspace = Setting(True, "Tidy instruction files.")
    consolidate_memory = Setting(True, "Tidy memory files.")
    exclude = Setting[list[str]](
        [], "Project folders, or patterns for them, whose conversations are left out."
    )


class Model(Table):
    base_url = Setting("", "An OpenAI-compatible endpoint.")
    name = Setting("", "The model's name at that endpoint, or for the `claude` or `codex` preset.")
    api_key_env = Setting("", "The name of the environment variable that holds the key.")
    command = Setting(
        "", "A command that reads a prompt and prints the answer. `claude` or `codex` alone is a preset."
    )
    verifier = Setting(
        "",
        "A second model that verifies lessons: its name at the same endpoint or preset, or a second command "
        "if model.command is your own. Empty uses the first.",
    )
    trust_verifier = Setting(False, "Let the verifier decide even though it failed its built-in cases.")
    timeout = Setting(300.0, "The most seconds that one call may take.", minimum=0.1)
    context_tokens = Setting(
        0, "How many tokens the model holds. 0 means 4,096 on Ollama's port and 32,000 elsewhere."
    )
    answer_tokens = Setting(
        0, "The longest answer, reasoning included. 0 means 4,000, or 25,000 for a model that reasons."
    )
    reasoning_effort = Setting(
        "",
        "How hard the model at an endpoint thinks. Empty leaves that to the model.",
        ("", "none", "minimal", "low", "medium", "high", "xhigh", "max"),
    )
    input_price = Setting(0.0, "The price of a million tokens read, in any currency.")
    output_price = Setting(0.0, "The price of a million tokens written, in the same currency.")


class Observe(Table):
    paths = Setting[list[str]]([], "Transcript files and folders that `observe` reads when it is given none.")
    idle_minutes = Setting(30.0, "How long a log must lie still before its unfinished turn is read.")


class Proposals(Table):
    max_open = Setting(20, "The most proposals that may wait for one agent.", minimum=1)
    expire_days = Setting(30, "How long a proposal waits before it is closed.", minimum=1)


class Reflect(Table):
    listen = Setting(
        "all",
        "With `all`, a model hears everything that you type. With `scored`, only turns that scored are sent.",
        ("all", "scored"),
    )
    conversations = Setting(5, "The most conversations that one reflection reads.", minimum=1)
    packet_tokens = Setting(
        16_000, "The most tokens of turns, memory and skill text that one reflection reads.", minimum=500
    )
    catalogue_tokens = Setting(8000, "The most tokens that the list of skills takes.", minimum=100)
    quote_evidence = Setting(True, "Whether commits and proposals quote the words behind a lesson.")


class Schedule(Table):
    mode = Setting(
        "scheduled",
        "With `on-demand`, `run` only observes, and the other passes wait for their own commands.",
        ("scheduled", "on-demand"),
    )
    preset = Setting("balanced", "How often the passes run.", tuple(PRESETS))
    min_turns = Setting(4, "The fewest new turns for which `run` calls the model at once.", minimum=1)
    force_days = Setting(
        7,
        "With reflect.listen at `scored`: the days after which `run` reflects even if no turn scored.",
        minimum=1,
    )
    max_agents = Setting(5, "The most agents that one cycle calls the model for.", minimum=1)


class Signals(Table):
    threshold = Setting(0.7, "The score from which a turn is worth reflecting on.")
    user_correction = Setting(0.9, "The score when the user says that earlier work was wrong.")
    explicit_instruction = Setting(0.9, "The score when the user gives a standing instruction.")
    skill_ineffective = Setting(
        0.85, "The score when a skill was loaded and the turn still ended in a real error."
    )
    error_recovered = Setting(0.8, "The score when an error was followed by the same aim achieved.")
    known_weakness = Setting(0.7, "The score when the turn touches a weakness in the competence memo.")
    repeated_task = Setting(
        0.7, "The score when a similar request has succeeded in three conversations with no skill."
    )
    complex_task = Setting(0.5, "The score when the turn has more than 8 tool calls.")

    def weights(self) -> dict[str, float]:
        """Return each signal's score by its name."""
        return {name: self.value(one) for name, one in self.declared().items() if name != "threshold"}


class Stalls(Table):
    mode = Setting("advise", "What the guard does about a stall.", ("observe", "advise", "enforce"))
    repeat_warn = Setting(3, "Identical calls in a row, with one result, that earn a notice.", minimum=2)
    repeat_stop = Setting(5, "Identical calls in a row, with one result, that abort.", minimum=2)
    near_warn = Setting(
        6, "As repeat_warn, for calls that differ only in request ids and timestamps.", minimum=2
    )
    near_stop = Setting(
        12, "As repeat_stop, for calls that differ only in request ids and timestamps.", minimum=2
    )
    notice_steps = Setting(4, "Steps in a row with nothing new that earn a notice.", minimum=1)
    replan_steps = Setting(
        8, "Steps with nothing new, among the last replan_window, that call for a new plan.", minimum=1
    )
    replan_window = Setting(10, "How many of the latest steps replan_steps looks at.", minimum=1)
    ask_steps = Setting(
        12, "Steps in a row with nothing new after which the agent must ask the user.", minimum=1
    )
    abort_steps = Setting(
        8, "Steps in a row, each with a call and result seen before, that abort.", minimum=1
    )
    milestone_steps = Setting(120, "Steps without a verified milestone that earn a notice.", minimum=1)
    step_budget = Setting(100, "The steps that one request is expected to take at most.", minimum=1)
    spin_percent = Setting(75, "The part of step_budget from which an agent may be spinning.", minimum=1)
    spin_compactions = Setting(2, "The compactions from which an agent may be spinning.", minimum=1)
    poll_seconds = Setting(30, "The pause before a repeated call that makes it polling.", minimum=1)
    poll_minutes = Setting(60, "How long polling may go on with no change.")
    poll_count = Setting(40, "How many polls may show no change.")

    def limits(self) -> dict[str, int]:
        """Return each threshold by its name."""
        return {name: self.value(one) for name, one in self.declared().items() if name != "mode"}


class Sync(Table):
    remote = Setting("", "The git remote to sync with. `sync REMOTE` sets it.")
    auto = Setting(False, "Sync before and after each `run`.")
    machine = Setting("", "This machine's name in commits. If empty, what `hostname` prints.")


class Test(Table):
    gate = Setting(
        True, "Run a lesson's test, and its skill's earlier ones, before an automatic change goes live."
    )
    earlier = Setting(8, "The most earlier tests that the gate runs for one change.")
    repeats = Setting(3, "The most trials whose majority settles a failure or a difference.", minimum=1)


class Update(Table):
    hold_scripts = Setting(
        False,
        "Hold a skill whose scripts, hooks, servers or allowed tools upstream changed, until `resolve`.",
    )
    new_skills = Setting(
        "on",
        "With `off`, a skill that upstream adds arrives disabled, until `enable`.",
        choices=("on", "off"),
    )


class Workspace(Table):
    files = Setting(
        ["AGENTS.md", "CLAUDE.md", "GEMINI.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md"],
        "The files in a workspace that `consolidate` tidies.",
    )
    days = Setting(14, "How many days of `memory/YYYY-MM-DD.md` notes `consolidate` tidies.")
    exclude = Setting[list[str]](
        [],
        "Patterns of workspace files to keep out of commits, such as `USER.md`, or `*` for all. They are "
        "never changed, since that could not be undone.",
    )


class Settings(Table):
    """The defaults, with any values `given` by key in their place. `Config` reads the values from a file."""

    autonomy = Setting(
        "auto", "With `review`, every automatic change waits as a proposal.", ("auto", "review")
    )

    def __init__(self, given: Mapping[str, Value] = {}) -> None:
        self._given = given
        self.budget = Budget(self)
        self.context = Context(self)
        self.hosts = Hosts(self)
        self.instructions = Instructions(self)
        self.learn = Learn(self)
        self.model = Model(self)
        self.observe = Observe(self)
        self.proposals = Proposals(self)
        self.reflect = Reflect(self)
        self.schedule = Schedule(self)
        self.signals = Signals(self)
        self.stalls = Stalls(self)
        self.sync = Sync(self)
        self.test = Test(self)
        self.update = Update(self)
        self.workspace = Workspace(self)

    def value(self, setting: Setting[T]) -> T:
        return cast(T, self._given.get(setting.key, setting.default))

    @property
    def has_model(self) -> bool:
        return bool(self.model.command or self.model.base_url or self.model.name)
