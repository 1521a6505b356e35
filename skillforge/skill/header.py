"""Read a skill's frontmatter as leniently as hosts do. It is never written back from here."""

import json
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from skillforge.core import limits
from skillforge.core.lazy import LazyModule
from skillforge.skill.layout import split_header

if TYPE_CHECKING:
    from skillforge.skill import strict_yaml
else:  # YAML is slow to import, and most commands read no frontmatter
    strict_yaml = LazyModule("skillforge.skill.strict_yaml")

_ENTRY = re.compile(r"^([\w-]+):(.*(?:\n(?![\w-]+:).*)*)", re.MULTILINE)


@dataclass(frozen=True)
class Header:
    fields: dict[str, Any] = field(default_factory=dict)
    fault: str = ""  # why a strict reader would not load it

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return value.strip() if isinstance(value, str) else ""


def read_header(text: str) -> Header:
    if text.startswith(("\udcff\udcfe", "\udcfe\udcff")):
        return Header(fault="it is saved as UTF-16, not UTF-8")
    source, _ = split_header(text)
    if source is None and text.lstrip("\ufeff").startswith("---\r") and "\n" not in text:
        return Header(fault="its lines end in CR alone, not LF or CRLF")
    if source is None:
        return Header(fault="it has no frontmatter between --- lines")
    if len(source) > limits.HEADER_CHARACTERS:
        return Header(fault=f"its frontmatter is over the limit of {limits.HEADER_CHARACTERS:,} characters")
    source = re.sub("[\ud800-\udfff]", "\ufffd", source).replace("\r\n", "\n")
    try:
        fields = strict_yaml.parse(source)
        if fields is not None:
            return Header(fields)
        return Header(_parse_each_entry(source), "its frontmatter is not strict YAML (quote the value)")
    except strict_yaml.TooComplexError:
        return Header(
            fault=f"its frontmatter is over the limit of {limits.YAML_DEPTH} levels "
            f"or {limits.YAML_ALIASES} aliases"
        )


def _parse_each_entry(source: str) -> dict[str, Any]:
    """An entry that is not YAML, such as `description: Month end: close`, is read as plain text."""
    fields: dict[str, Any] = {}
    for entry in _ENTRY.finditer(source):
        fields |= strict_yaml.parse(entry[0]) or {entry[1]: " ".join(entry[2].split())}
    return fields


def write_header(name: str, description: str) -> str:
    return f"---\nname: {scalar(name)}\ndescription: {scalar(description)}\n---\n"


def scalar(value: str) -> str:
    """One line of text as YAML that every host reads back as that text."""
    value = " ".join(value.split())
    is_plain = re.fullmatch(r"[^\W\d_][^:#]*", value) and value.isprintable() and "---" not in value
    if is_plain and strict_yaml.reads_as_itself(value):
        return value
    # Some readers end the frontmatter at any "---", even inside quotes.
    return json.dumps(value, ensure_ascii=False).replace("---", r"-\x2d-")
