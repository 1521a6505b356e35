"""Find the ids in a text: UUIDs, Unix times, process ids, temporary names, and values labelled as ids.

Unlike noise, an id may be what a step is about, so it is ignored only where `Memory` says so.
"""

from skillforge.stalls.noise import BEFORE_A_VALUE, LETTERS, SHAPE, forward, without

_HEX = bytes.maketrans(b"123456789abcdefABCDEF", b"0" * 21)
_UUID = b"00000000-0000-0000-0000-000000000000"
_DIGITS, _DECIMAL = frozenset(b"0"), frozenset(b"0.")
_IN_A_NAME = LETTERS | frozenset(b"0.-")
_UNIX_TIMES = range(16, 22)  # the first two digits, from 2020 to 2039
_TEMPORARY_FOLDERS = (b"/tmp/", b"/t/", b"\\temp\\")
_NUMBERED = (b"job", b"process", b"worker", b"[")
_BEFORE_AN_ID = BEFORE_A_VALUE | frozenset(b"#")
_LONG = 8


def without_ids(data: bytes, doubtful: bool) -> bytes:
    """With `doubtful`, also without what may be content: hashes, and short numbers that name something."""
    return without(data, _spans(data, doubtful))


def ids_in(data: bytes) -> list[bytes]:
    return [data[start:end] for start, end in _spans(data, doubtful=True)]


def _spans(data: bytes, doubtful: bool) -> list[tuple[int, int]]:
    shape, hexes = data.translate(SHAPE) + b"\n", data.translate(_HEX) + b"\n"
    spans = _runs(hexes, _UUID, _DIGITS)
    spans += [
        (start, end)
        for start, end in _runs(shape, b"0" * 10, _DECIMAL)
        if int(data[start : start + 2]) in _UNIX_TIMES and not _is_count(shape, start, end)
    ]
    spans += [(start, end) for start, end in _runs(shape, b"tmp", _IN_A_NAME) if end - start > _LONG]
    spans += _values(shape, data, b"pid", 1) + _values(shape, data, b"id", 1 if doubtful else _LONG)
    if doubtful:
        spans += _runs(hexes, b"0" * 12, _DIGITS)
        spans += [span for folder in _TEMPORARY_FOLDERS for span in _runs(shape, folder, _IN_A_NAME)]
        spans += [span for label in _NUMBERED for span in _values(shape, data, label, 4)]
    return spans


def _runs(shape: bytes, opening: bytes, over: frozenset[int]) -> list[tuple[int, int]]:
    spans, end = [], 0
    while (start := shape.find(opening, end)) >= 0:
        end = forward(shape, start + len(opening), over)
        spans.append((start, end))
    return spans


def _values(shape: bytes, data: bytes, label: bytes, shortest: int) -> list[tuple[int, int]]:
    """What follows a label, as in `pid 12`, `job_id=a1` or `"messageId": "m1"`, if it has a digit."""
    spans, end = [], 0
    while (found := shape.find(label, end)) >= 0:
        end = found + len(label)
        # A word's label stands alone, and a bracket's is a program's name, as in `deploy[4821]`.
        is_label = shape[found - 1 : found].isalpha() == (label == b"[") or data[found:end].istitle()
        start = forward(shape, end, _BEFORE_AN_ID)
        if is_label and (start > end or label == b"["):
            end = forward(shape, start, _IN_A_NAME)
            if end - start >= shortest and b"0" in shape[start:end] and not _is_count(shape, start, end):
                spans.append((start, end))
    return spans


def _is_count(shape: bytes, start: int, end: int) -> bool:
    """Whether this is a number that counts something, as in `1200 of 5000` or `1200 rows`."""
    word = shape[end + 1 : forward(shape, end + 1, LETTERS)] if shape.startswith(b" ", end) else b""
    counts = word == b"of" or (len(word) > 3 and word.endswith(b"s")) or shape.startswith((b"/0", b"%"), end)
    return counts and shape[start:end].isdigit()
