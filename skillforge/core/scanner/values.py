"""Tell a value that could be a credential from a word, a placeholder or code."""

import re
from itertools import pairwise
from typing import NamedTuple

from skillforge.core.lazy import lazy_pattern


class Span(NamedTuple):
    kind: str
    start: int
    end: int
    has_known_form: bool = False  # a provider's own format, so it counts even if it spells "example"


# "Password", where it is not written in ASCII.
OTHER_LANGUAGES = (
    *(
        "密码",
        "密碼",
        "密钥",
        "口令",
        "パスワード",
        "비밀번호",
        "пароль",
        "รหัสผ่าน",
        "mật khẩu",
        "contraseña",
    ),
)
# Each letter, then those that follow it in 96% of the pairs in the words of Python's standard library.
_FOLLOWERS = (
    "abcdfgiklmnprstuvwxy bacdeilorsuy cacdehiklmorstuy dabdefilorstu eabcdefgilmnopqrstvwxy faefilorstuy "
    "gaeghilnorsu haeilorsty iabcdefglmnoprstvxz ja kaeis ladeilopstuy mabeilmopsu nacdefgiklnopstuv "
    "oabcdfgiklmnoprstuvw pacdehiloprstuy qu rabcdefgiklmnoprstuvy sacdefhiklmnopqrstuwy tacdefhilmoprstuwy "
    "uabcdefgilmnoprst vaeio waehinors xceipt ylmnpst zei"
)
_USUAL_PAIRS = frozenset(row[0] + letter for row in _FOLLOWERS.split() for letter in row[1:])
_PIECE = lazy_pattern(r"[A-Za-z0-9]+")
_WORD = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_BLANK = lazy_pattern(
    r"^[<\[(%@]\w*$|^[<\[{(]|^\$[A-Za-z_]+\$$|^@\w+\(|^#[0-9A-Fa-f]{6}$|^\\(?:033|x1b)"
    r"|\$[{(]|\{\{|[#%]\{|\{\w*\}|%\(|^%\w+%|\.\.\.|…|\*\*\*|•|[xX]{5}|^[a-z]{2,8}_$|\[\^"
)
_PATH = lazy_pattern(r"(?:~|\.{0,2})/[\w.-]+(?:/|$)|\w+://|[A-Z]:\\|[\w./-]+\.[a-z]{2,5}$|arn:")
_FILE_OR_VARIABLE = lazy_pattern(
    r"[\w./-]+/[\w-]+\.[a-z]{2,5}|[a-z]{3,}(?:[A-Z][a-z]{2,})*(?:Key|Token|Secret|Password)"
)
_ABOUT_ELSE = lazy_pattern(
    r"(?:[a-z]I[Dd]s?|(?<![A-Za-z])(?i:u?u?ids?|name|hash|sha\d*|h1|checksum|etag|cursor|nonce|ssh-\w+))"
    r"(?: is)?\W{1,6}$|(?i:public|page|next)"
)
_ASKS = lazy_pattern(
    r"(?i)your|example|placeholder|change.?(?:me|this|it)|replace|redacted|dummy|fake|goes.?here|generate"
)
_CREDENTIAL = "pass(?:word|wd|phrase)?|pwd?|secrets?|token|key|credentials"
_NAMES_ITSELF = lazy_pattern(rf"(?i)(?:[a-z]+[-_. ])*(?:{_CREDENTIAL})(?:[-_. ][a-z]+)*")
# Types, states and the words of a sentence, which stand where a password could.
_NO_VALUE = lazy_pattern(
    r"(?i)true|false|null|none|undefined|string|text|bytes|boolean|number|integer|object|varchar|value"
    r"|required|optional|hidden|masked|missing|empty|invalid|incorrect|wrong|expired|unknown|unset|default"
    r"|(?:en|dis)abled|encrypted|hashed|failed|reset|prompt|await|option|flag|argument|parameter|instead"
    r"|with|when|that|from|must|will|should|only|here|field|manager|policy"
)
_STOCK = lazy_pattern(
    rf"(?i)(?:{_CREDENTIAL}|p[a@]ssw[o0]rd|my|new|old|super|very|top|strong|secure|test|demo|dev|sample|mock"
    r"|valid|wrong|some|admin|user|root|guest|postgres|mysql|api|app|db|foo|bar|abc|def|xyz"
    r"|0?123(?:45?6?7?8?9?0?)?|456|789|[-_!@])++"
)


def looks_random(value: str) -> bool:
    """Whether characters follow one another as they do in generated text, and seldom do in words."""
    pieces = _PIECE.findall(value[:80])
    if max(map(len, pieces), default=0) < 8 and sum(len(piece) >= 5 for piece in pieces) < 3:
        return False
    oddness, pairs = 0.0, 0
    for piece in pieces:
        for one, other in pairwise(piece):
            if one.isdigit() and other.isdigit():
                continue
            pairs += 1
            if one.islower() and other.isupper():
                oddness += 0.75  # camelCase does this too, once a word
            elif (one + other).lower() not in _USUAL_PAIRS:
                oddness += 1
    return oddness >= max(3.5, 0.3 * pairs)


def is_generated(value: str) -> bool:
    """Stricter than `looks_random`, for places where ids, hashes and names in camel case also stand."""
    in_words = sum(map(len, re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}", value)))
    is_spelled = in_words >= 0.75 * len(value) and (len(value) < 32 or not value.islower())
    has_words = re.search(r"(?:^|[-_])[a-z]{4,}(?:[-_]|$)", value) or value.isupper()
    return (
        not (is_spelled or has_words or is_digest(value))
        and looks_random(value)
        and not is_placeholder(value)
    )


def is_placeholder(value: str) -> bool:
    """Whether a value stands for a credential, or says where one is kept."""
    if (
        _BLANK.search(value)
        or _ASKS.search(value)
        or _NO_VALUE.fullmatch(value.rstrip("!"))
        or len(set(value)) < 3
    ):
        return True
    if _FILE_OR_VARIABLE.fullmatch(value):
        return True
    if looks_random(value) and not re.fullmatch(r"\$?[A-Z]+(?:_[A-Z0-9]+)+|\$[A-Z]+|\w+://.*", value):
        return False
    is_variable = re.fullmatch(r"\$[A-Za-z_][\w:.]*|[A-Z]+(?:_[A-Z0-9]+)+", value)
    is_spelled_out = value.isalpha() and _NAMES_ITSELF.fullmatch(" ".join(words(value)))
    return bool(is_variable or is_spelled_out or _PATH.match(value) or _NAMES_ITSELF.fullmatch(value))


def is_about_else(lead: str) -> bool:
    """Whether the text before a value calls it an id, a hash or the like."""
    return bool(_ABOUT_ELSE.search(lead))


def is_stock(value: str) -> bool:
    """Whether a value is one that manuals use, such as `admin123`."""
    return bool(_STOCK.fullmatch(value))


def is_mixed(value: str) -> bool:
    """Whether a value has letters and digits as a chosen password does, and `base64url-encoded` does not."""
    has_both = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    return bool(has_both) and len(value) >= 7 and not re.search(r"[-_./: ]|^\d+[a-z]+$", value)


def is_digest(value: str) -> bool:
    """Whether a value could be a commit id, a hash or a UUID."""
    return bool(re.fullmatch(r"(?:0x|sha\d+[:-])?[0-9a-fA-F-]+", value))


def words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
