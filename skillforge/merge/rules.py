"""Whether a rule means the same away from the text that it was written into."""

import re

from skillforge.merge.blocks import Block, Document
from skillforge.merge.prose import NEGATION, ends_sentence

FEWEST_WORDS = 4
REFERS_BACK = re.compile(
    r"^\W*(?:it|they|that|then|and|but|or|so|next|finally)\b"
    r"|\b(?:this|these|those|above|below|previous|otherwise|instead|also|too|here)\b",
    re.IGNORECASE,
)
WARNS = re.compile(
    r"\b(?:anti|bad|wrong|mistake|red flag|forbid|prohibit|don'?ts|excuse|rationaliz)|❌", re.I
)


def is_forbidding(block: Block, document: Document) -> bool:
    """Under "Never:" or "Common mistakes", a bullet means the opposite of what it says."""
    context = " ".join(each.body for each in (block.section, document.lead_in(block)) if each)
    return bool(NEGATION.search(context) or WARNS.search(context))


def stands_alone(block: Block, document: Document) -> bool:
    if block.kind not in ("paragraph", "item") or block.parent is not block.section:
        return False
    is_sentence = len(block.words) >= FEWEST_WORDS and ends_sentence(block.body)
    return is_sentence and not REFERS_BACK.search(block.body) and not is_forbidding(block, document)
