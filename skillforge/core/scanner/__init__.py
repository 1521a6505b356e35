"""The rules by which a secret is known. `core.redact` and `core.secret_files` apply them.

Every repetition in a pattern is bounded or possessive, so time grows only in step with the text.
"""

import re

from skillforge.core.lazy import lazy_pattern
from skillforge.core.scanner.names import find_named
from skillforge.core.scanner.nearby import find_alone, find_nearby
from skillforge.core.scanner.places import find_placed
from skillforge.core.scanner.tokens import find_tokens
from skillforge.core.scanner.values import Span, is_placeholder, is_stock, looks_random

_NO_REAL_HOST = lazy_pattern(r"@(?:localhost|127\.0\.0\.1|(?:\w+\.)?example\.(?:com|org|net))(?![\w-]|\.\w)")


def spans(text: str) -> list[Span]:
    """Return the places to mask. Masking costs little, so these take in more than `credentials` does."""
    return _joined([*_announced(text), *find_alone(text)])


def credentials(text: str) -> list[Span]:
    """Return the places for which a file is refused. Stock values, such as `admin123`, do not count."""
    found = _joined(_announced(text))
    return [span for span in found if span.has_known_form or not is_stock(text[span.start : span.end])]


def is_example_login(text: str, span: Span) -> bool:
    """Whether a span is a made-up password in a URL of localhost or example.com."""
    return bool(_NO_REAL_HOST.match(text, span.end)) and not looks_random(text[span.start : span.end])


def generated_values(text: str) -> list[Span]:
    """Return every value that looks generated, for a file that is meant to hold credentials."""
    return [
        Span("key or token", *match.span())
        for match in re.finditer(r"[\w+/]{8,}", text)
        if looks_random(match[0]) and not is_placeholder(match[0])
    ]


def _announced(text: str) -> list[Span]:
    """Values that their form, place or name shows to be secrets."""
    lowered = text.replace("İ", "I").lower()  # the one letter whose lower case would shift the offsets
    finders = (find_placed, find_named, find_nearby)
    return [*find_tokens(text), *(span for find in finders for span in find(text, lowered))]


def _joined(found: list[Span]) -> list[Span]:
    """Sort spans, and join those that overlap."""
    joined: list[Span] = []
    for span in sorted(found, key=lambda span: span.start):
        if joined and span.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end))
        else:
            joined.append(span)
    return joined
