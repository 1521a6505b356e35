"""Read frontmatter as strict YAML, within limits. `header.py` is lenient with what this refuses."""

from typing import Any

import frontmatter
import yaml
from frontmatter.default_handlers import YAMLHandler

from skillforge.core import limits

# The base loader keeps every value as typed: `1.10` and `no` stay text.
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class TooComplexError(Exception):
    """It has too many levels or aliases."""


class _BoundedHandler(YAMLHandler):  # type: ignore[misc,unused-ignore]
    def load(self, fm: str, **kwargs: object) -> Any:
        depth = aliases = 0
        for event in yaml.parse(fm, Loader=_Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > limits.YAML_DEPTH or aliases > limits.YAML_ALIASES:
                raise TooComplexError
        return yaml.load(fm, Loader=_Loader)


def parse(source: str) -> dict[str, Any] | None:
    """Return the fields, or None if it is not YAML."""
    try:
        return dict(frontmatter.parse(f"---\n{source}\n---\n", handler=_BoundedHandler())[0])
    except (yaml.YAMLError, ValueError):
        return None


def reads_as_itself(value: str) -> bool:
    """Whether it is text without quotes too, and not a number, a date or a truth value."""
    return bool(yaml.safe_load(value) == value)
