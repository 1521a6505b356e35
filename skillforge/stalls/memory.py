"""What an agent has been shown, as a bounded number of digests, and whether a step adds to it."""

from skillforge.stalls.step import Step, digest

_MOST_STEPS, _MOST_LINES, _MOST_FILES = 1500, 10_000, 300


class Memory:
    """What was seen, and at which step (its mark), in plain values so that `vars()` can be saved."""

    def __init__(self) -> None:
        self.steps: dict[int, int] = {}  # calls, results and pairs of them, each with its latest mark
        self.lines: dict[int, int] = {}
        self.files: dict[int, int] = {}  # the digest of each file's content, where it is known
        self.prompted = 0
        self.compacted = 0
        self.changed = 0

    def take(self, step: Step, mark: int) -> tuple[str, bool]:
        """Why the step is empty (nothing if it is not), and whether it is a plain rerun.

        A rerun has a call and result that were seen since the last prompt, compaction and edit.
        """
        keys = (
            step.near_call,
            step.result,
            digest(step.near_call, step.result),
            digest(step.call, step.result),
        )
        called, answered, both, exactly = (self.steps.get(key, 0) for key in keys)
        remember(self.steps, keys, mark, _MOST_STEPS)
        alike = 0  # when the same came of it but for ids
        if step.failed and not step.silent:
            alike = self._recall(digest("failed", step.gist()), mark)
        elif called:
            call = step.call if step.action == "write" else step.near_call
            alike = self._recall(digest("again", call, step.gist()), mark)
        if step.action == "write" and not step.failed:
            # Two edits that differ only in a duration or a time are different edits.
            seen = mark if self._leaves_as_it_was(step) else max(exactly, alike)
            self.changed = self.changed if seen else mark
        elif step.silent or step.action == "plan":
            seen = both
        elif step.action == "read" and not step.failed:
            seen = max(self._read(step, mark), answered, alike)
        elif answered and not step.failed and (ids := step.ids()):
            # The same words about another id are news.
            seen = max(both, self._recall(digest("about", *ids, step.result), mark))
        elif step.action == "look" and not called and answered <= self.compacted:
            seen = alike  # a new search that finds nothing, as an old one did, rereads nothing
        else:
            seen = max(answered, alike)
        if step.action == "run" and not step.failed and seen < self.changed:
            seen = 0  # that a check still passes after an edit is news
        if 0 < seen <= self.compacted:
            return "amnesia", False
        if seen <= self.prompted:
            return "", False  # the person may have changed anything, or asked to see it again
        rerun = exactly > max(self.prompted, self.compacted, self.changed)
        return "loop" if called else "no-gradient", rerun

    def _recall(self, key: int, mark: int) -> int:
        """Remember a key, and return its last mark, or 0."""
        last = self.steps.get(key, 0)
        remember(self.steps, [key], mark, _MOST_STEPS)
        return last

    def _read(self, step: Step, mark: int) -> int:
        """The mark by which every line had been seen, or 0."""
        lines, content = step.shown()
        seen = min([self.lines.get(line, 0) for line in lines], default=0)
        remember(self.lines, lines, mark, _MOST_LINES)
        remember(self.files, [digest(step.path)], content, _MOST_FILES)
        return seen

    def _leaves_as_it_was(self, step: Step) -> bool:
        if step.command:
            self.files.clear()
        before = self.files.pop(digest(step.path), None)
        if step.path and step.content is not None:
            remember(self.files, [digest(step.path)], step.content, _MOST_FILES)
        return step.replaces_with_same or (before is not None and before == step.content)


def remember(table: dict[int, int], keys: "list[int] | tuple[int, ...]", value: int, most: int) -> None:
    """Set keys, and drop a full table's oldest quarter. Forgetting can miss a stall, never invent one."""
    for key in keys:
        table.pop(key, None)
        table[key] = value
    if len(table) > most:
        for key in list(table)[: len(table) - most * 3 // 4]:
            del table[key]
