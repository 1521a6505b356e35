"""Take out of a text what differs from run to run and tells nothing: times, durations and request ids.

Numbers are found by searching a copy in which every digit is 0, which is as fast as a regular expression
and needs none compiled.
"""

SHAPE = bytes.maketrans(b"123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"000000000abcdefghijklmnopqrstuvwxyz")
LETTERS = frozenset(b"abcdefghijklmnopqrstuvwxyz_")
_IN_A_TIME = frozenset(b"0.,:+-/tz")
_IN_A_DURATION = frozenset(b"0.hm")
BEFORE_A_VALUE = frozenset(b"\"'\\:= ")
_IN_A_VALUE = LETTERS | frozenset(b"0.:+-")
_UNITS = frozenset(
    b"ns us ms s m h sec secs min mins second seconds minute minutes hour hours milliseconds".split()
)
_UNIT_STARTS = tuple(b"0" + gap + unit for gap in (b"", b" ") for unit in (b"ns", b"us", b"m", b"s", b"h"))
_IDS = ("request", "req", "trace", "correlation")
_VOLATILE_NAMES = frozenset(
    ("timestamp", "ts", "time", "now", "nonce", "idempotencykey", "xrequestid", *(f"{one}id" for one in _IDS))
)
_LABELS = (
    *(f"{one}{gap}id".encode() for one in _IDS for gap in ("", "_", "-")),
    *b"timestamp nonce durationms duration_ms duration_seconds elapsed_ms pgid".split(),
    b"request id",
    b"chunk id",
    b" at 0x",  # an object's address
)
_LONGEST = 1 << 15
# What hosts and agent frameworks print around a command's output, or in place of none.
_FRAMING = (
    *("<untrusted_context>", "</untrusted_context>", "Output: (empty)", "Process Group PGID:", "Exit Code:"),
    *("Exit code", "Wall time", "Chunk ID:", "Process exited with code", "Original token count:"),
    *("(Bash completed with no output)", "(no output)", "(No content)", "Command exited with code"),
    *("[Python Interpreter:", "[Command finished with", "[The command completed", "[Current working dir"),
    *("Your command ran successfully and did not", "(Open file:", "(Current directory:", "bash-$"),
    *("<returncode>", "<output>", "</output>", "OBSERVATION:", "Output:"),
)


def is_volatile(name: str) -> bool:
    """Whether an argument of this name holds a request id or the time. `id` and `page` do not."""
    return name.lower().replace("_", "").replace("-", "") in _VOLATILE_NAMES


def is_silent(output: str) -> bool:
    if len(output) > 500:
        return False
    lines = [line.strip() for line in output.splitlines()]
    return all(_is_framing(line) for line in lines if line)


def _is_framing(line: str) -> bool:
    if line.startswith(("Output:", "<output>", "OBSERVATION:")):  # the output may follow on the same line
        return line in _FRAMING or line == "<output></output>"
    is_prompt = line.endswith(("#", "$")) and "@" in line.partition(":")[0]
    return is_prompt or line.startswith(_FRAMING)


def steady(text: str) -> bytes:
    """The text without its noise. Of a very long one only the two ends count, to bound the cost."""
    if len(text) > 2 * _LONGEST:
        text = text[:_LONGEST] + text[-_LONGEST:]
    data = text.encode(errors="replace").replace(b"\r\n", b"\n").strip()
    shape = data.translate(SHAPE) + b"\n"  # so that no scan runs off the end
    return without(data, _times(shape) + _durations(shape, data) + _labelled(shape))


def without(data: bytes, spans: list[tuple[int, int]]) -> bytes:
    kept, position = [], 0
    for start, end in sorted(spans):
        kept.append(data[position:start])
        position = max(position, end)
    return b"".join(kept) + data[position:]


def _times(shape: bytes) -> list[tuple[int, int]]:
    spans, end = [], 0
    while (found := shape.find(b"0:00:00", end)) >= 0:
        start, end = _back(shape, found, _IN_A_TIME, end), forward(shape, found, _IN_A_TIME)
        spans.append((start - 11 * shape.endswith(b"0000-00-00 ", 0, start), end))
    return spans


def _durations(shape: bytes, data: bytes) -> list[tuple[int, int]]:
    spans = []
    for unit_start in _UNIT_STARTS:
        end = 0
        while (found := shape.find(unit_start, end)) >= 0:
            unit = found + 1 + (b" " in unit_start)
            start, end = _back(shape, found, _IN_A_DURATION, end), forward(shape, unit, LETTERS)
            if data[unit:end] in _UNITS and shape[start - 1] not in LETTERS:
                spans.append((start, end))
    return spans


def _labelled(shape: bytes) -> list[tuple[int, int]]:
    spans = []
    for label in _LABELS:
        end = 0
        while (found := shape.find(label, end)) >= 0:
            start = forward(shape, found + len(label), BEFORE_A_VALUE)
            end = forward(shape, start, _IN_A_VALUE)
            if b"0" in shape[start:end]:  # else it is a word in prose or code
                spans.append((start, end))
    return spans


def forward(shape: bytes, position: int, over: frozenset[int]) -> int:
    while shape[position] in over:
        position += 1
    return position


def _back(shape: bytes, position: int, over: frozenset[int], floor: int) -> int:
    """Stops at the end of the last match, or a long run of them would take quadratic time."""
    while position > floor and shape[position - 1] in over:
        position -= 1
    return position
