"""Find credentials in text, so that they reach no model, database, log or commit."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MASK = "[redacted]"


class Secret(NamedTuple):
    kind: str
    value: str
    is_guess: bool  # known by its place, as after `password =`, and not by its form


class _Shape(NamedTuple):
    kind: str
    clues: tuple[str, ...]  # lower case; the pattern runs only on text that holds one
    pattern: str  # group 1 is the secret
    guessed: bool = False  # known by its place and not its form, so it may be a placeholder


_KEY_WORDS = (
    "password",
    "passwd",
    "secret",
    "token",
    "api_key",
    "apikey",
    "api-key",
    "api key",
    "access_key",
)
_SHAPES = (
    _Shape(
        "private key",
        ("private key",),
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(?:\s|\\n)+[\w+/=:,\s\\-]{40,})",
    ),
    _Shape("API key", ("sk-",), r"(?<![A-Za-z0-9-])(sk-(?=[\w-]{0,200}[0-9A-Z])[\w-]{20,})"),
    _Shape("Stripe key", ("k_live_", "k_test_"), r"\b([sr]k_(?:live|test)_[A-Za-z0-9]{16,})"),
    _Shape(
        "GitHub token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        r"(gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,})",
    ),
    _Shape("GitLab token", ("glpat-",), r"(glpat-[\w-]{20,})"),
    _Shape("AWS key", ("akia", "asia"), r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    _Shape("Google key", ("aiza",), r"\b(AIza[\w-]{35})"),
    _Shape("Slack token", ("xox",), r"\b(xox[abeprs]-\d[A-Za-z0-9-]{10,})"),
    _Shape("Slack webhook", ("hooks.slack.com",), r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})"),
    _Shape("registry token", ("npm_", "hf_", "pypi-"), r"\b((?:npm|hf)_[A-Za-z0-9]{30,}|pypi-[\w-]{50,})"),
    _Shape("JSON web token", ("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})"),
    _Shape("password in a URL", ("://",), r"://[^\s/:@]{0,100}:([^\s/@]{3,300})@"),
    _Shape("token in a URL", ("://",), r"://([\w-]{20,300})@", guessed=True),
    _Shape("bearer token", ("bearer ", "basic "), r"(?i:bearer|: basic) ([\w.~+/-]{16,}=*)", guessed=True),
    _Shape(
        "password or key",
        _KEY_WORDS,
        rf"(?i:{'|'.join(_KEY_WORDS)})(?i:_?key)?(?:\\?[\"'])?(?:[ \t]{{0,9}}[=:][ \t]{{0,9}}| is )"
        r"(?:\\?[\"'`])?([^\s\"'`,;\\()\[\]{}<>]{7,}[^\s\"'`,;\\()\[\]{}<>.])(?![\w(\[])",
        guessed=True,
    ),
)
_CLUES = [(clue, shape) for shape in _SHAPES for clue in shape.clues]
_PLACEHOLDER = re.compile(
    r"(?i)^[$<{%\[]|x{6}|\*{3}|\.{3}|^your|[-_]your|example|placeholder|changeme"
    r"|^(?:pass(?:word|wd)?|secret|token|pwd)$"
)


def _looks_real(value: str, guessed: bool) -> bool:
    if guessed and not (re.search(r"\d", value) and re.search(r"[A-Za-z]", value)):
        return False
    # A token in a vendor's own format counts even if it spells "example": only a run of x is a blank.
    return not (_PLACEHOLDER.search(value) if guessed or len(value) < 20 else "xxxxxx" in value.lower())


def _matches(text: str) -> Iterator[tuple[_Shape, re.Match[str]]]:
    lowered = text.lower()
    for shape in dict.fromkeys([shape for clue, shape in _CLUES if clue in lowered]):
        for match in re.finditer(shape.pattern, text):
            if _looks_real(match[1], shape.guessed):
                yield shape, match


def find_secrets(text: str) -> list[Secret]:
    return [Secret(shape.kind, match[1], shape.guessed) for shape, match in _matches(text)]


def new_secrets(before: str, after: str) -> list[Secret]:
    """The secrets that a change brings in. Upstream's documentation often holds example keys."""
    return [secret for secret in find_secrets(after) if secret.value not in before]


def redact(text: str) -> str:
    pieces, done = [], 0
    for start, end in sorted(match.span(1) for _, match in _matches(text)):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join(pieces) + text[done:]
