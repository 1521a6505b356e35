"""The file of results, which lets a run resume, and the way that a rate is printed."""

import hashlib
import json
import math
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

Row = dict[str, Any]

_Z = 1.96  # for 95%


class InputError(Exception):
    """The evaluation cannot start. The message names the cause."""


class Results:
    """One row for each step of each case. A row with a reason in `incomplete` is made again."""

    def __init__(self, file: Path) -> None:
        self._file = file
        file.touch()
        self._rows: dict[str, Row] = {}
        for line in file.read_bytes().splitlines():
            try:
                row = json.loads(line)
                self._rows[row["key"]] = row
            except (ValueError, LookupError, TypeError) as error:
                raise InputError(f"{file} is not a file of results. Name a new one.") from error

    def get(self, case: str, step: str, inputs: object, run: Callable[[], Row]) -> Row:
        """Return the finished row for these inputs, or run the step and save its row."""
        key = hashlib.sha256(json.dumps([step, inputs], sort_keys=True).encode()).hexdigest()[:16]
        if key not in self._rows or self._rows[key]["incomplete"]:
            row = self._rows[key] = {"case": case, "step": step, "key": key} | run()
            new = self._file.with_name(f"{self._file.name}.new")
            lines = (f"{json.dumps(row, ensure_ascii=False)}\n" for row in self._rows.values())
            new.write_text("".join(lines), "utf-8", "backslashreplace")
            new.replace(self._file)
            print(f"{case}: {step} {'incomplete' if row['incomplete'] else 'done'}", file=sys.stderr)
        return self._rows[key]


def read_lines(file: Path, *fields: str) -> list[Row]:
    """Read a JSON Lines file whose objects all have these fields."""
    rows = []
    for number, line in enumerate(file.read_bytes().splitlines(), 1):
        row = None
        with suppress(ValueError):
            row = json.loads(line)
        if isinstance(row, dict) and row.keys() >= set(fields):
            rows.append(row)
        elif line.strip():
            raise InputError(f"{file}, line {number}, is not a UTF-8 JSON object with {', '.join(fields)}.")
    if not rows:
        raise InputError(f"{file} is empty.")
    return rows


def rate(hits: int, of: int) -> str:
    """Write a share with Wilson's 95% interval, which holds at 0% and 100% too."""
    if not of:
        return "0 of 0"
    middle = (hits + _Z**2 / 2) / (of + _Z**2)
    half = _Z * math.sqrt(hits * (of - hits) / of + _Z**2 / 4) / (of + _Z**2)
    return (
        f"{hits} of {of}, {hits / of:.0%} (95% interval {max(0, middle - half):.0%} to {middle + half:.0%})"
    )


def print_list(heading: str, lines: Iterable[str]) -> None:
    if listed := list(lines):
        print(f"  {heading} ({len(listed)}):", *listed, sep="\n    ")
