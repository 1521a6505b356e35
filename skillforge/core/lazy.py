"""Put off an import or a pattern until it is needed, so that a command loads only what it uses."""

import re
from importlib import import_module


class LazyModule:
    """Stands in for a module, and imports it when one of its names is first used.

    Import the real module under `TYPE_CHECKING` and make this in the `else` branch, so that the type checker
    and the import check still see the dependency.
    """

    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, attribute: str) -> object:
        return getattr(import_module(self.__name), attribute)


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self.__arguments = source, flags

    def __getattr__(self, attribute: str) -> object:
        value = vars(self)[attribute] = getattr(re.compile(*self.__arguments), attribute)
        return value


def lazy_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Stand in for `re.compile`, where a hook would wait for patterns that it seldom uses."""
    return _LazyPattern(source, flags)  # type: ignore[return-value]
