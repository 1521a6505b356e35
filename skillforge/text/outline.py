"""What a statement stands under and among, which limits what it means."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, zip_longest

from skillforge.text.markdown import Block, read_statements, title_of
from skillforge.text.sameness import REFERS_BACK, claims
from skillforge.text.words import (
    NEGATION,
    ends_sentence,
    is_mark,
    is_ordinary,
    split_words,
    terms_of,
    vocabulary,
)

LEAD_IN = 7  # "Never:" governs what follows as a heading does, so it is one below the lowest

# A heading made only of these words limits nothing that stands under it.
_GENERAL = frozenset(
    re.findall(
        r"\w+",
        """general rule rules note notes instructions guidelines guidance misc miscellaneous other more
        additional important key memory memories fact facts lessons learned learnings preferences reminders
        daily log session long term and the""",
    )
)
_WARNS = re.compile(r"(?i)\b(?:anti|bad|wrong|mistake|red flag|forbid|prohibit|don'?ts|excuse|rationaliz)|❌")
_MARKUP = re.compile(r"(?m)^\s*<|<!--|-->")
_FIELD = re.compile(r"(?P<key>(?:[^\s:：=]+ ){0,3}[^\s:：=]+?) ?(?::(?!//)|：|=| [-–—] )(?P<value>.*)")
_ENDS_SENTENCE = re.compile(r"[.!。！]\W*$")
_ORDER = re.compile(r"(?i)\W*(?:always|never|do not|don['’]t) \w+ \w")
# "Needs the VPN" and "The port is 22" do not say whose.
_DESCRIBES = re.compile(r"(?i)(?:the )?\w+ (?:is|are|was)\b|(?!always)\w+(?:[^\Wsu]s|ed) ")
_NAME = re.compile(r"\W*[A-Z]\w+ [A-Z]")
_REFERS_ON = re.compile(r"\bbelow\b(?! \d)")
_MAY_REFER = re.compile(r"(?i)\b(?:this|these|those|above|below|previous|otherwise|instead|also|too|here)\b")
_PROCEDURE = re.compile(r"(?i)\b(?:steps|procedure|sequence|in (?:this )?order)\b|^\W*(?:how )?to ")
_STEP = re.compile(r"(?i)\W*(?:(?:first|then|next|finally)\b|step \d|\w[.)] )|\[[ x]\] ")


def limit_of(title: str) -> str:
    """What a heading confines its statements to. Empty for "Notes" and the like."""
    words = [word.strip("*_") for word in split_words(title) if not is_mark(word)]
    words = [word.lower() if is_ordinary(word.lower()) else word for word in words]
    if _GENERAL.issuperset(re.findall(r"\w+|[❌✅🚫⛔]", title.lower())):
        return ""
    return " ".join(word for word in words if word not in ("rules", "notes", "guidelines"))


def is_forbidding(heading: str) -> bool:
    """Whether it turns round the statements under it, as "Never" and "Common mistakes" do."""
    return bool(_WARNS.search(heading) or NEGATION.search(heading))


def is_self_contained(text: str) -> bool:
    """Whether it is a whole sentence with no word that could refer to the text around it."""
    return len(vocabulary(text)) >= 4 and ends_sentence(text) and not may_refer(text)


def may_refer(text: str) -> bool:
    return bool(REFERS_BACK.search(text) or _MAY_REFER.search(text))


def read_outline(text: str) -> list[tuple[Block, tuple[Block, ...]]]:
    """Each statement or heading, with the headings and the lead-in that it stands under.

    A lead-in has the level `LEAD_IN`. It stands under itself, as a heading does.
    """
    blocks = list(read_statements(text))
    outline: list[tuple[Block, tuple[Block, ...]]] = []
    above: tuple[Block, ...] = ()
    for block, following in zip_longest(blocks, blocks[1:]):
        if not block.level and _leads_in(block, following):
            block = block._replace(level=LEAD_IN)
        if block.level:
            above = (*(one for one in above if one.level < block.level), block)
        outline.append((block, above))
    return outline


def _leads_in(block: Block, following: Block | None) -> bool:
    prose = re.sub(r"(?s)(```+|~~~+).*?(?:\1|\Z)", "", block.body)
    if block.kind != "code" and _MARKUP.search(prose):
        return True
    opens_a_list = block.kind == "paragraph" and following is not None and following.kind == "item"
    is_label = re.fullmatch(r"\*\*[^*]+\*\*|.*[:：?][*_]*", block.text)
    is_bold_rule = block.kind == "item" and _ENDS_SENTENCE.search(block.text)
    return opens_a_list or (block.is_plain and bool(is_label) and not is_bold_rule)


def document_title(blocks: Sequence[Block]) -> Block | None:
    """A heading that opens the file and has no equal."""
    headings = [block for block in blocks if block.kind == "heading"]
    is_title = headings and headings[0].level == 1 and all(other.level > 1 for other in headings[1:])
    return headings[0] if is_title else None


def is_field(text: str) -> bool:
    """Whether it is a value, as "Port: 22" is. "Testing: always run the whole suite." is a rule."""
    found = _FIELD.match(text)
    if not found or not limit_of(found["key"]) or _ORDER.match(found["value"]):
        return False
    return not _ENDS_SENTENCE.search(text) or len(split_words(found["value"])) <= 3


def bound_statements(outline: Sequence[tuple[Block, tuple[Block, ...]]]) -> Iterator[Block]:
    """The statements that need their place: fields, steps, bare values, and any that lean on another."""
    for (above, kind), group in groupby(outline, lambda pair: (pair[1], pair[0].kind)):
        run = [block for block, _ in group]
        is_sequence = kind == "item" and (
            any(_STEP.match(block.text) for block in run) or bool(above and _PROCEDURE.search(above[-1].text))
        )
        for block in run:
            is_bullet = block.marker.strip() in ("-", "*", "+")
            fewest = 2 if is_bullet else 3
            is_short = len(split_words(block.text[:200])) < fewest + (kind == "paragraph")
            is_rule = (is_bullet or kind == "paragraph") and not (is_short or block.level or is_sequence)
            refers = REFERS_BACK.search(block.body) or _REFERS_ON.search(block.body)
            if not is_rule or is_field(block.text) or refers:
                yield block
    for (block, _), (following, _) in pairwise(outline):
        if following.kind != "heading" and REFERS_BACK.search(following.body):
            yield block
    yield from _shared_descriptions([block for block, _ in outline])


def _shared_descriptions(blocks: Sequence[Block]) -> Iterator[Block]:
    """Lines such as "Prefers email" that recur after subjects of one kind, such as two people."""
    copies: dict[str, list[Block]] = defaultdict(list)
    for block in blocks:
        if _DESCRIBES.match(block.text):
            copies[block.text].append(block)
    subjects: dict[str, set[str]] = defaultdict(set)
    subject = ""
    for block in blocks:
        if len(copies.get(block.text, ())) < 2:
            subject = "" if block.level else block.text
        elif subject:
            subjects[block.text].add(subject)
    for text, own in subjects.items():
        are_named = all(_NAME.match(one) or is_field(one) for one in own)
        if len(own) > 1 and (are_named or set.intersection(*(set(terms_of(one)) for one in own))):
            yield from copies[text]


def record_heads(blocks: Sequence[Block]) -> list[Block | None]:
    """For each block, the one that opens the record that it is in, if any.

    Records show in lines of one pattern that differ, such as "Host: alpha" and "Host: beta", each with
    other lines after it. A record lasts until the next, or until a heading.
    """
    patterns = [None if block.kind == "heading" else _pattern(block.text) for block in blocks]
    heads: dict[str, list[Block]] = defaultdict(list)
    for block, (pattern, following) in zip(blocks, pairwise(patterns), strict=False):
        if pattern is not None and pattern != following:
            heads[pattern].append(block)
    opening = {one for group in heads.values() if len({one.text for one in group}) > 1 for one in group}
    found: list[Block | None] = []
    head = None
    for block in blocks:
        head = block if block in opening else None if block.kind == "heading" else head
        found.append(head)
    return found


def _pattern(text: str) -> str | None:
    """A field's key, or a label's first word. A sentence has none, nor has "Use tabs" or "No emoji"."""
    line = text.partition("\n")[0]
    if is_field(line):
        return re.split(r"[:：=]| [-–—] ", line)[0].casefold()
    words = line.split()
    if len(words) > 3 or _ENDS_SENTENCE.search(line):
        return None
    if len(words) < 2:
        return ""
    is_order = words[0].casefold() in ("use", "always") or NEGATION.fullmatch(words[0])
    return None if is_order else words[0].casefold()


def places_of(rule: str, text: str) -> list[tuple[str, ...]]:
    """Wherever the text states the rule, what limits it there: headings, a lead-in, a record's first line."""
    wanted, outline = claims(rule), read_outline(text)
    blocks = [block for block, _ in outline]
    title = document_title(blocks)
    said: list[tuple[object, tuple[str, ...]]] = []
    for (block, above), head in zip(outline, record_heads(blocks), strict=True):
        titles = [title_of(one.text) for one in (*above, head) if one and one != block]
        if title in above and title != block and not is_forbidding(titles[0]):
            del titles[0]
        limits = tuple(filter(None, map(limit_of, titles)))
        is_whole = block.kind == "heading" or (block.level and claims(block.text) != wanted)
        said += [(claim, limits) for claim in ([None] if is_whole else claims(block.text))]
    runs = (said[start : start + len(wanted)] for start in range(len(said)) if wanted)
    return [run[0][1] for run in runs if run == [(claim, run[0][1]) for claim in wanted]]
