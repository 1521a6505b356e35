"""Secrets known by the name that they are given: in settings, code, markup, flags and sentences."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache

from skillforge.core.lazy import lazy_pattern
from skillforge.core.scanner.values import (
    OTHER_LANGUAGES,
    Span,
    is_digest,
    is_generated,
    is_mixed,
    is_placeholder,
    looks_random,
    words,
)

_CLUES = ("pass", "pw", "secret", "token", "key", "auth", "cred", "bearer", "_pat", "_salt", "psk", "session")
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_-"
_PASSWORD_WORD = lazy_pattern(
    r"\w*(?:pass(?:word|wd|phrase|code|wort|e)|pwd|secret)|(?:db|ssh|store|key|require|bind|root|admin|user)?(?:pass|pw)|psk"
)
_KEY_WORD = lazy_pattern(
    r"\w*(?:key|token|secret|password)s?|auth(?:orization)?|cred(?:ential)?s?|session|bearer|pat|salt"
)
# A name with one of these words is about a credential, or is another kind of key.
_NOT_SECRET = lazy_pattern(
    r"public|pub|publishable|idempotency|cache|partition|sort|foreign|page|next|continuation|fingerprint"
    r"|row|inchi|inchikey|socket"
)
_NOT_SECRET_LAST = lazy_pattern(
    r"u?u?ids?|names?|file|path|dir|ur[il]|type|hash|sha|digest|checksum|commit|address|arn|ref|version"
)
_STAGE = lazy_pattern(r"prod(?:uction)?|stag(?:e|ing)|dev|test|old|new")

_QUOTE = r"""(?:\\{0,3}["'`])"""
_GAP = r"[ \t]{0,40}+"
_BREAK = r"(?:[\s,]|\\n){1,60}+"


class _Link(Enum):
    """What may stand between a name and its value."""

    PAIR = (
        rf"{_QUOTE}?{_BREAK}{_QUOTE}?(?:parameter)?value{_QUOTE}?{_GAP}[:=]{_GAP}"
        r"|</\w{1,20}>\s{0,60}+<(?:string|value)>"
    )
    SETTING = (
        rf"{_QUOTE}?[\]*]{{0,2}}(?:: ?&?(?:str|string)(?= ?=))?{_GAP}"
        r"(?:=>|[:?+]=|\|\|=|:-(?! )|={1,3}|[:：])"
        rf"(?:\*\*(?!\*))?{_GAP}(?:[|>]-?\r?\n{_GAP})?"
    )
    ELEMENT = r"""["']?(?: [\w:]{1,30}="[^"<>\n]{0,200}+"){0,4}>(?:<!\[cdata\[|\s{0,60}+)"""
    ARGUMENT = rf"(?:{_QUOTE}\]?\)?(?:,| or| \|\|)| \|\||\(){_GAP}(?={_QUOTE})"
    SENTENCE = (
        rf"[`*]{{0,2}}(?:(?: (?:for|of|to|on)(?: [\w.@-]{{1,30}}){{1,4}}?)?(?: (?:is|was)(?: now)?:?|:)[ \t]"
        rf"| to | là | ?[是为為は는—] ?|{_GAP}\||[ \t]){_GAP}"
    )


class _Strength(Enum):
    PASSWORD = auto()  # a person may have chosen the value
    KEY = auto()  # the value is generated
    VAGUE = auto()  # the same, but the name is also given to hashes and ids


_CHARACTER = r"[!#-%(-+\--:=?-\[\]-_a-~\xa1-\u052f]"
_VALUE = lazy_pattern(
    rf"""(?:[bfr@]?(?P<quote>{_QUOTE})(?P<quoted>(?![\s,;)+])[^\n]{{1,120}}?)(?P=quote))"""
    rf"|(?:{_QUOTE}|[“‘「]|\{{(?=[^\s{{}}]{{4,120}}\}};))?"
    rf"(?P<bare>(?:{_CHARACTER}|[,;&](?![\w .-]{{1,30}}=|amp;)(?={_CHARACTER})){{4,120}}+)"
)
_KEY = lazy_pattern(r"[\w+/=.~%:!@#$^*|-]*+", re.ASCII)
_CODE = lazy_pattern(r"[!&*$@]?[A-Za-z_][\w.:?$-]*[(\[{]|[A-Za-z_]\w*(?:(?:\??\.|::)[A-Za-z_]\w*)+!?$")
_LINE_END = lazy_pattern(r"[ \t]{0,40}+(?:[\r\n]|\\n|$| #)")


@cache
def _name_and_link() -> re.Pattern[str]:
    links = "|".join(f"(?P<{link.name}>{link.value})" for link in _Link)
    return re.compile(rf"(?P<name>{'|'.join(OTHER_LANGUAGES)}|[a-z0-9_-]{{2,50}}+)(?:{links})")


def find_named(text: str, lowered: str) -> Iterator[Span]:
    for clue in _CLUES if text.isascii() else _CLUES + OTHER_LANGUAGES:
        position = lowered.find(clue)
        while position >= 0:
            link = _name_and_link().match(lowered, position)
            span = link and _value_after(text, link)
            if span:
                yield span
            position = lowered.find(clue, span.end if span else position + 1)


def is_credential_name(name: str) -> bool:
    return _strength(name) in (_Strength.PASSWORD, _Strength.KEY)


def _value_after(text: str, link: re.Match[str]) -> Span | None:
    found = _VALUE.match(text, link.end())
    if not found:
        return None
    lead = link.string[max(0, link.start() - 60) : link.start()]
    name_start = link.start() - len(lead) + len(lead.rstrip(_NAME_CHARACTERS))
    strength = _strength(text[name_start : link.end("name")])
    if strength is None:
        return None
    is_quoted = bool(found["quoted"])
    start, value = found.start(found.lastindex or 0), found["quoted"] or found["bare"]
    if not is_quoted:
        value = value.rstrip(".,;:?)]}*|") if strength is _Strength.PASSWORD else _key_in(value)
        if _CODE.match(found["bare"]) and _is_code(value, link, text.startswith("(", start + len(value))):
            return None
    if not (
        _is_key(value, strength, link)
        or (strength is _Strength.PASSWORD and _is_password(text, name_start, link, start, value, is_quoted))
    ) or is_placeholder(value):
        return None
    end = start + len(value)
    if len(found[0]) >= 120 and not is_quoted:
        end += len(_key_in(text, end))
    return Span("password" if strength is _Strength.PASSWORD else "key or token", start, end)


def _is_code(value: str, link: re.Match[str], is_called: bool) -> bool:
    """Whether a value with the form of `a.b` or `a(b)` is that, and no key with a dot or bracket in it."""
    if link[0].endswith("=") and looks_random(value):
        return False
    parts = re.split(r"[(\[{.]", value)
    first, last = parts[0], parts[-1]
    is_key = looks_random(first) or is_generated(last) or (len(last) >= 16 and is_digest(last))
    return not is_key or (is_called and "." in value)


def _key_in(text: str, start: int = 0) -> str:
    match = _KEY.match(text, start)
    return match[0].rstrip(".:*|!") if match else ""


def _strength(name: str) -> _Strength | None:
    parts = words(name)
    if name.lower().endswith(OTHER_LANGUAGES) or (parts and _PASSWORD_WORD.fullmatch(parts[-1])):
        return _Strength.PASSWORD
    if name.isupper() and "password" in parts and _STAGE.fullmatch(parts[-1]):
        return _Strength.PASSWORD
    if not parts or _NOT_SECRET_LAST.fullmatch(parts[-1]) or any(map(_NOT_SECRET.fullmatch, parts)):
        return None
    if not any(_KEY_WORD.fullmatch(part) or _PASSWORD_WORD.fullmatch(part) for part in parts):
        return None
    is_vague = parts[-1] in ("session", "keys", "tokens") or name in ("key", "Key")
    return (
        _Strength.VAGUE
        if is_vague or not (name.isupper() or _KEY_WORD.fullmatch(parts[-1]))
        else _Strength.KEY
    )


def _is_key(value: str, strength: _Strength, link: re.Match[str]) -> bool:
    is_loose = link["ARGUMENT"] or link["SENTENCE"]
    if not looks_random(value):
        return strength is _Strength.KEY and not is_loose and len(value) >= 10 and is_mixed(value)
    if _key_in(value) != value.rstrip("!") and strength is not _Strength.PASSWORD and len(value) < 40:
        return False
    # "The tests pass: ..." and "the auth commit ..." go on with a commit's id.
    is_vague = strength is _Strength.VAGUE or link["name"] == "pass" or (is_loose and len(value) < 16)
    if is_vague and is_digest(value):
        return link[0].endswith("pass=") or link[0].startswith('pass"')
    return " " not in value and (len(value) >= 12 or not is_loose)


def _is_password(
    text: str, name_start: int, link: re.Match[str], start: int, value: str, is_quoted: bool
) -> bool:
    """Whether a value that a person could have chosen stands where only a password would."""
    name, end = text[name_start : link.end("name")], start + len(value)
    before = text[max(0, name_start - 200) : name_start]
    is_word = name.lower() in ("pass", "secret", "pw", "pwd", "passe")  # also of ordinary sentences
    if len(value) < 5:
        return False
    if " " in value:
        is_phrase = re.fullmatch(r"[a-z]+(?: [a-z]+){3,}", value) or looks_random(value.replace(" ", ""))
        return bool(
            is_phrase and not is_word and (link["SETTING"] or link["PAIR"] or link["SENTENCE"] == " is ")
        )
    if "==" in (link["SETTING"] or "") and not is_quoted:
        return False
    if link["ELEMENT"]:
        is_closed = re.match(r"\s{0,60}(?:</|\]\]>)", text[end : end + 63]) or text[end - 1 : end + 1] == "]>"
        return bool(is_closed and (is_mixed(value) or before.endswith(("<", ":"))))
    if is_mixed(value) and not (is_word and is_digest(value) and not link[0].endswith("=")):
        return link["SENTENCE"] != " " or not is_word
    if link["ARGUMENT"]:
        return name.startswith("-") and not value.startswith("-")
    if link["SENTENCE"]:
        return _is_told(name, before, link["SENTENCE"], value, is_quoted, text[end : end + 2])
    if is_quoted or link["PAIR"]:
        return name.lower() != "pass" or "user" in before.lower()
    if link["SETTING"] == "=":
        is_argument = text[end : end + 1] in (",", ")") and before.count("(") > before.count(")")
        return not is_argument
    is_variable = re.fullmatch(r"[a-z]+(?:_[a-z]+|[A-Z][a-z]+)+|\d{1,5}|[a-z]{1,7}", value)
    is_sentence = is_word and before[-2:].rstrip(" ").isalpha()
    is_alone = _LINE_END.match(text, end) or (
        value.isalpha() and len(value) >= 12 and name.lower() == "password"
    )
    return bool(is_alone) and not (is_variable or is_sentence or name == "PASS")


def _is_told(name: str, before: str, link: str, value: str, is_quoted: bool, after: str) -> bool:
    """Whether a value with no digit, or no letter, is a password though no `=` or `:` says so."""
    if not link.strip():
        if name.startswith("--"):
            is_help = not before.rpartition("\n")[2].strip() and (len(link) > 1 or not value.islower())
            return not (is_help or value.startswith("-") or before.lower().endswith(("the ", "`")))
        return is_quoted and name == "PASSWORD"  # SQL
    if link.strip() in ("|", "to", "—") or name.lower() in ("pass", "secret"):
        return False
    is_adjective = re.search(r"(?:ed|ly|ing|ble|ive|al|ion|[ae]nt|ary|ous)$", value)
    is_last = not re.match(r" \w", after)
    return is_quoted or (is_last and bool(re.fullmatch(r"[A-Za-z]{12,}|\d{6,}", value)) and not is_adjective)
