"""Secrets known only by looking generated: shortly after a word that announces one, or alone."""

import re
from collections.abc import Iterator

from skillforge.core.lazy import lazy_pattern
from skillforge.core.scanner.values import OTHER_LANGUAGES, Span, is_about_else, is_generated

_REACH = 70
_CLUES = (
    *("passw", "secret", "token", "login", "log in", "sign in", "credential", "api key", "api_key", "apikey"),
    *("/user:", " -u ", " --user", "kennwort", "senha", "mot de passe", "wachtwoord"),
)
# On its own, and so no part of an address, a longer id or a hash in base 64.
_VALUE = lazy_pattern(
    r"""(?<=[\s"'`=:,;|>(])(?:[A-Za-z0-9]{12,200}+|\w{5,99}+(?:-\w{5,99}+){1,9}+)(?![\w/+=(@-]|\.\w)"""
)
_ALONE = lazy_pattern(r"""(?<=[\s"'`=:,;|(])[A-Za-z0-9]{18,63}+(?![\w/+=(@-]|\.\w)""")


def find_nearby(text: str, lowered: str) -> Iterator[Span]:
    """Find generated values shortly after a word such as "token"."""
    for clue in _CLUES if text.isascii() else _CLUES + OTHER_LANGUAGES:
        position = lowered.find(clue)
        while position >= 0:
            for match in _VALUE.finditer(text, position, position + _REACH + 202):
                lead = text[max(0, position - 12) : match.start()]
                is_near = (
                    match.start() - position <= _REACH and text.count("\n", position, match.start()) <= 2
                )
                if is_near and is_generated(match[0]) and not is_about_else(lead):
                    yield Span("key or token", *match.span())
            position = lowered.find(clue, position + _REACH // 2)


def find_alone(text: str) -> Iterator[Span]:
    """Find generated words with nothing to say what they are. They may be ids, so they are only masked."""
    for match in _ALONE.finditer(text):
        value = match[0]
        lead = text[max(0, match.start() - 40) : match.start()]
        is_identifier = value.islower() or len(re.sub("[A-Z][a-z]{2,}", "", value)) < 0.3 * len(value)
        if not is_identifier and is_generated(value) and not is_about_else(lead):
            yield Span("key or token", *match.span())
