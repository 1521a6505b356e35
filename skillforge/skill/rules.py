"""Find a rule of a skill by a few of its words, and replace or drop it as text."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from skillforge.core.errors import SkillforgeError
from skillforge.core.text import newline_of, one_line
from skillforge.skill.layout import LESSONS, split_header
from skillforge.text.markdown import Block, read_blocks, read_leaves, split_lines, title_of, without_marker
from skillforge.text.words import ends_sentence, fold, mentions, split_as_written

_MOST_LISTED = 3


class Rule(NamedTuple):
    """An item of a list, or a sentence of a paragraph."""

    text: str
    start: int
    end: int
    block: Block  # that holds it; its offsets too are from the start of the file


def one_with(texts: Sequence[str], words: str, name: str) -> int:
    """Return the place of the only text that is these words, or else of the only one that has them."""

    def plain(text: str) -> str:
        return fold(without_marker(text)).replace("*", "").strip("\"'.!? ")

    wanted, plains = plain(words), [*map(plain, texts)]
    found = [place for place, text in enumerate(plains) if text == wanted]
    found = found or [place for place, text in enumerate(plains) if mentions(text, wanted)]
    if not (wanted and found):
        raise SkillforgeError(
            f"No rule of {name} has the words '{one_line(words, 100)}'.",
            f"`skillforge show {name}` prints its rules. For one project's rule, add --project.",
        )
    if len(found) > 1:
        listed = "; ".join(f'"{one_line(texts[place], 80)}"' for place in found[:_MOST_LISTED])
        raise SkillforgeError(
            f"{len(found):,} rules of {name} have those words: {listed}.",
            f"Give more words, or use `skillforge edit {name}`.",
        )
    return found[0]


def rules_of(text: str) -> list[Rule]:
    return [rule for block in _leaves(text) for rule in _rules_in(block)]


def with_rule(text: str, old: Rule, new: str) -> str:
    """Put `new` in the place of a rule. With no `new`, the rule goes, with all that is nested in it."""
    block = old.block
    if new:
        return (
            text[: old.start]
            + (newline_of(text) + " " * len(block.marker)).join(new.splitlines())
            + text[old.end :]
        )
    if block.kind == "item" or old.text == one_line(block.body):
        return _without_empty_lessons(_without_block(text, block))
    if text[old.end : block.end].strip():
        return text[: old.start] + text[old.end :].lstrip()
    return text[: old.start].rstrip() + text[old.end :]


def _leaves(text: str) -> list[Block]:
    start = split_header(text)[1]
    return [block._replace(start=block.start + start) for block in read_leaves(split_lines(text[start:]))]


def _rules_in(block: Block) -> Iterator[Rule]:
    if block.kind not in ("item", "paragraph"):
        return
    start, sentence, words = block.end - len(block.body), "", split_as_written(block.body)
    for number, word in enumerate(words, 1):
        sentence += word
        if number == len(words) or (block.kind == "paragraph" and ends_sentence(word)):
            end = start + len(sentence)
            yield Rule(one_line(sentence), end - len(sentence.lstrip()), end, block)
            start, sentence = end, ""


def _without_block(text: str, block: Block) -> str:
    def indent(one: Block) -> int:
        return len(line := one.marker + one.body) - len(line.lstrip())

    later = [one for one in _leaves(text) if one.start > block.start]
    nested = list(takewhile(lambda one: block.kind == "item" and indent(one) > indent(block), later))
    later, end, rest, marker = later[len(nested) :], [block, *nested][-1].end, "", block.marker
    # Each later step takes the number of the one before it.
    for one in takewhile(lambda one: one.kind == "item" or indent(one) > indent(block), later):
        if indent(one) <= indent(block):
            if indent(one) < indent(block) or _number(one.marker) != _number(marker) + 1:
                break
            rest, end, marker = rest + text[end : one.start] + marker, one.start + len(one.marker), one.marker
    rest += text[end:]
    if later and not later[0].gap:
        return text[: block.start] + rest
    return text[: block.start - len(block.gap)] + rest


def _number(marker: str) -> int:
    return int(found[0]) if (found := re.search(r"\d+", marker)) else -2


def _without_empty_lessons(text: str) -> str:
    """Take away the heading that `teach` adds at the end, once nothing is under it."""
    start = split_header(text)[1]
    for last in read_blocks(text[start:])[-1:]:
        if last.level and title_of(last.text) == LESSONS:
            return text[: start + last.start - len(last.gap)]
    return text
