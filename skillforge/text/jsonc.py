"""Edit JSON that may hold comments, changing no byte but those added or taken away."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from skillforge.core.text import newline_of

Place = tuple[str | int, ...]

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\r\n]*|/\*.*?\*/|\A\ufeff', re.DOTALL)
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    key: str | int
    start: int  # of its key, if it has one
    value: int
    end: int


class Document:
    """A JSON text and its value. Raises `json.JSONDecodeError` for text that is not JSON."""

    def __init__(self, text: str) -> None:
        self._load(text)
        indent = re.search(r'^([ \t]+)"', self._bare, re.MULTILINE)
        self._indent = indent[1] if indent else "  "
        self._newline = newline_of(text)

    def _load(self, text: str) -> None:
        self.text = text
        # Comments become spaces, so that offsets in the one text hold in the other.
        self._bare = _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r".", " ", found[0]), text)
        self.value: Any = json.loads(self._bare)

    def add(self, place: Place, value: Any, key: str | None = None) -> None:
        """Append to the array at `place` or, with a key, to the object."""
        container = self._find(place)
        items, margin = list(self._items(container)), self._newline + self._indent * len(place)
        written = json.dumps(value, indent=self._indent, ensure_ascii=False)
        written = written if key is None else f"{json.dumps(key)}: {written}"
        written = f"\n{written}".replace("\n", margin + self._indent)
        end = len(self.text[: container.end - 1].rstrip())
        if not items and end == container.end - 1:
            written += margin
        comma = items[-1].end if items else end
        self._load(self.text[:comma] + "," * bool(items) + self.text[comma:end] + written + self.text[end:])

    def replace(self, place: Place, value: str) -> None:
        item = self._find(place)
        self._load(self.text[: item.value] + json.dumps(value, ensure_ascii=False) + self.text[item.end :])

    def remove(self, place: Place) -> None:
        """Remove the item at `place`, exactly undoing `add`."""
        container, item = self._find(place[:-1]), self._find(place)
        start, end = len(self.text[: item.start].rstrip()), item.end
        inside = self.text[container.value + 1 : start] + self.text[end : container.end - 1]
        if not inside.strip():
            end = container.end - 1
        elif "//" in self.text[:start].rpartition("\n")[2] and self.text[end:].partition("\n")[0].strip(
            ", \r"
        ):
            start = item.start  # or what follows would join the comment
        text, after, before = self.text, self._bare[item.end :], self._bare[: item.start].rstrip()
        if after.lstrip().startswith(","):
            comma = item.end + after.index(",")
            self._load(text[:start] + text[end:comma] + text[comma + 1 :])
        elif before.endswith(","):
            self._load(text[: len(before) - 1] + text[len(before) : start] + text[end:])
        else:
            self._load(text[:start] + text[end:])

    def _find(self, place: Place) -> _Item:
        start = len(self._bare) - len(self._bare.lstrip())
        item = _Item("", start, start, len(self._bare.rstrip()))
        for key in place:
            item = {child.key: child for child in self._items(item)}[key]  # of a repeated key, the last
        return item

    def _items(self, container: _Item) -> Iterator[_Item]:
        position, number = self._skip(container.value + 1), 0
        while position < container.end - 1:
            key, value = number, position
            if self._bare[container.value] == "{":
                key, after_key = _DECODER.raw_decode(self._bare, position)
                value = self._skip(after_key)
            end = _DECODER.raw_decode(self._bare, value)[1]
            yield _Item(key, position, value, end)
            position, number = self._skip(end), number + 1

    def _skip(self, position: int) -> int:
        gap = _BETWEEN.match(self._bare, position)
        return gap.end() if gap else position
