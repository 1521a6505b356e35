"""One configuration key: its default, its meaning and the values that it takes."""

import math
from typing import Any, NamedTuple

from skillforge.core.errors import SkillforgeError

Value = bool | int | float | str | list[str]

_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list of texts",
}


class Setting(NamedTuple):
    key: str
    default: Value  # its type is the setting's type
    meaning: str
    choices: tuple[str, ...] = ()
    minimum: float = 0

    def check(self, value: Any) -> Value:
        kind = type(self.default)
        if kind is float and type(value) is int:
            value = float(value)
        mixed = isinstance(value, list) and not all(isinstance(item, str) for item in value)
        if mixed or not isinstance(value, kind) or isinstance(value, bool) != (kind is bool):
            raise SkillforgeError(f"{self.key} must be {_KINDS[kind]}, not {value!r}.")
        if self.choices and value not in self.choices:
            raise SkillforgeError(f"{self.key} must be one of {', '.join(self.choices)}, not {value!r}.")
        if isinstance(value, int | float) and not self.minimum <= value < math.inf:
            raise SkillforgeError(f"{self.key} must be at least {self.minimum:g}, not {value!r}.")
        return value

    def parse(self, typed: str) -> Value:
        """The value that someone means by typing this on a command line."""
        import tomllib

        if isinstance(self.default, str):
            return self.check(typed)
        if isinstance(self.default, list) and not typed.lstrip().startswith("["):
            return [item.strip() for item in typed.split(",") if item.strip()]
        literal = {"on": "true", "yes": "true", "off": "false", "no": "false"}.get(typed.lower(), typed)
        try:
            return self.check(tomllib.loads(f"value = {literal}")["value"])
        except tomllib.TOMLDecodeError:
            return self.check(typed)
