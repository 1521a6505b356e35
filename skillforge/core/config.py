"""`config.toml`: this machine's settings. `[agents.NAME]` overrides any of them for one agent."""

import re
import tomllib
from copy import copy
from functools import lru_cache
from typing import Any

from skillforge.core.errors import SkillforgeError, unknown
from skillforge.core.files import write_atomically
from skillforge.core.home import Home
from skillforge.core.locks import file_lock
from skillforge.core.redact import find_secrets
from skillforge.core.settings import SETTINGS, Setting, Settings, T, Value


class Config(Settings):
    """The settings as one agent sees them, read when this is made."""

    def __init__(self, home: Home, agent: str) -> None:
        super().__init__()
        self._path = home.config
        self._agent = agent
        try:
            self._document = _parse(_read(home))
        except tomllib.TOMLDecodeError as error:
            raise _invalid(home, error) from error

    def value(self, setting: Setting[T]) -> T:
        parts = setting.key.split(".")
        for path in (["agents", self._agent, *parts], parts):
            value: Any = self._document
            for part in path:
                value = value.get(part) if isinstance(value, dict) else None
            if value is not None:
                try:
                    return setting.check(copy(value))
                except SkillforgeError as error:
                    raise SkillforgeError(error.message, f"Correct it in {self._path}.") from error
        return setting.default

    def lookup(self, key: str) -> Value:
        """Return the value of a key that someone typed, for the `config` command."""
        return self.value(_setting(key))

    def as_dict(self) -> dict[str, Value]:
        return {key: self.lookup(key) for key in sorted(SETTINGS)}

    def unknown_keys(self) -> list[str]:
        """Keys in the file that mean nothing, most likely misspelt."""
        shared = {key: value for key, value in self._document.items() if key != "agents"}
        agents = self._document.get("agents")
        tables = [shared, *agents.values()] if isinstance(agents, dict) else [self._document]
        return [key for table in tables for key in _dotted(table) if key not in SETTINGS]


def set_value(home: Home, key: str, value: Value | None, agent: str | None = None) -> None:
    """Set a key, or unset it with None, keeping the file's comments. Text is parsed as the key's type."""
    import tomlkit.exceptions  # slow to load, and only writing needs it

    setting = _setting(key)
    if value is not None:
        value = parse_value(setting, value) if isinstance(value, str) else setting.check(value)
        _refuse_credentials(key, value)
    home.create()
    with file_lock(home.root / "config.lock"):
        try:
            document = tomlkit.parse(_read(home))
        except tomlkit.exceptions.TOMLKitError as error:
            raise _invalid(home, error) from error
        *tables, leaf = (["agents", agent] if agent else []) + key.split(".")
        table: Any = document
        for name in tables:
            if name not in table:
                table[name] = tomlkit.table(is_super_table=name != tables[-1])
            table = table[name]
            if not isinstance(table, dict):
                raise SkillforgeError(f"'{name}' in {home.config} must be a table.", f"Write it as [{name}].")
        if value is None:
            table.pop(leaf, None)
        else:
            table[leaf] = value
        write_atomically(home.config, tomlkit.dumps(document).encode())


def parse_value(setting: Setting[T], typed: str) -> T:
    """Return the value that someone means by typing this on a command line."""
    if isinstance(setting.default, str):
        return setting.check(typed)
    if isinstance(setting.default, list) and not typed.lstrip().startswith("["):
        return setting.check([item.strip() for item in typed.split(",") if item.strip()])
    literal = {"on": "true", "yes": "true", "off": "false", "no": "false"}.get(typed.lower(), typed)
    try:
        return setting.check(tomllib.loads(f"value = {literal}")["value"])
    except tomllib.TOMLDecodeError:
        return setting.check(typed)


def _refuse_credentials(key: str, value: Value) -> None:
    names_a_variable = key.endswith("_env")
    if find_secrets(str(value)) or (names_a_variable and not re.fullmatch(r"([A-Za-z_]\w*)?", str(value))):
        raise SkillforgeError(
            f"The value for {key} looks like a credential, and config.toml never holds one.",
            "Export the key in an environment variable, and put that variable's name in model.api_key_env.",
        )


def _setting(key: str) -> Setting[Value]:
    if key not in SETTINGS:
        raise unknown("setting", key, list(SETTINGS), "skillforge config list")
    return SETTINGS[key]


def _read(home: Home) -> str:
    try:
        return home.config.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError as error:
        raise SkillforgeError(f"{home.config} is not UTF-8 text.", "Save it as UTF-8.") from error


@lru_cache(maxsize=1)
def _parse(text: str) -> dict[str, Any]:
    """Parse the file once for each content, since it is read at each use. The result is shared."""
    return tomllib.loads(text)


def _invalid(home: Home, error: Exception) -> SkillforgeError:
    return SkillforgeError(f"{home.config} is not valid TOML: {error}.", "Correct that line.")


def _dotted(table: Any, prefix: str = "") -> list[str]:
    if not isinstance(table, dict):
        return [prefix.rstrip(".")]
    return [key for name, value in table.items() for key in _dotted(value, f"{prefix}{name}.")]
