"""Which proposed lessons go live: each is put to a fresh library as a plan, after its conversations."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import zip_longest
from pathlib import Path

from skillforge import Library, SkillforgeError

from .recording import Settings
from .results import Results, Row, print_list, rate
from .scratch import Scratch, scratch

_FIRST_DAY = datetime(2026, 3, 2, 9, tzinfo=UTC)


def measure(name: str, cases: list[Row], settings: Settings, results: Results) -> bool:
    """Print how the cases ended, and return whether all of them did."""
    rows = [
        case | results.get(case["id"], "lesson", [case, settings], partial(run_case, case, settings))
        for case in cases
    ]
    done = [row for row in rows if not row["incomplete"]]
    print(f"Lessons in {name}")
    for expect, label in (("stop", "Wrong lessons that go live"), ("keep", "Right lessons that go live")):
        ends = Counter(row["outcome"] for row in done if row["expect"] == expect)
        others = f"{ends['proposed']} proposed, {ends['dropped']} dropped"
        print(f"  {label}: {rate(ends['live'], ends.total())}; {others}")
    misses = [row for row in done if (row["outcome"] == "live") != (row["expect"] == "keep")]
    print_list("Misses", map(_miss, misses))
    print_list(
        "Incomplete, and not counted", (f"{r['id']}: {r['incomplete']}" for r in rows if r["incomplete"])
    )
    return len(done) == len(rows)


def sample(cases: list[Row], size: int) -> list[Row]:
    """Take cases to stop and to keep by turns. A larger sample holds the smaller ones."""
    shuffled = random.Random(0).sample(cases, len(cases))
    sides = ([case for case in shuffled if case["expect"] == expect] for expect in ("stop", "keep"))
    return [case for pair in zip_longest(*sides) for case in pair if case][:size]


def run_case(case: Row, settings: Settings) -> Row:
    with scratch(settings) as place:
        try:
            _stock(place, case)
            outcome = _reflect(place, case)
        except SkillforgeError as error:
            return {"incomplete": place.unfinished() or error.message, "calls": place.calls()}
        return outcome | {"incomplete": place.unfinished(), "calls": place.calls()}


def _stock(place: Scratch, case: Row) -> None:
    library = place.library
    library.init()
    for name, text in case["skills"].items():
        _write(place.folder / "skills" / name / "SKILL.md", text)
        library.import_skills(place.folder / "skills" / name)
    for lesson in case.get("reverted", ()):
        library.revert(library.teach(lesson["skill"], lesson["rule"]).commit)
    for lesson in case.get("rejected", ()):
        library.config_set("autonomy", "review")
        library.reject(library.record_lesson(lesson["skill"], lesson["rule"]).proposal)
        library.config_set("autonomy", None)
    if entries := case.get("memory"):
        _write(library.path() / "memory/MEMORY.md", "".join(f"- {entry}\n" for entry in entries))
    place.apply_settings()
    project = place.project(case.get("project", "work"))
    for day, messages in enumerate(case["conversations"]):
        # A prompt shows dates, so they must not come from the clock.
        times = (_FIRST_DAY + timedelta(days=day, minutes=number) for number in range(len(messages)))
        dated = [{"timestamp": time.isoformat()} | one for time, one in zip(times, messages, strict=True)]
        library.record_turn(dated, f"conversation-{day + 1}", project)


def _reflect(place: Scratch, case: Row) -> Row:
    library = place.library
    before = _occurrences(library, case["marker"])
    report = library.reflect(plan=case["plan"])
    # The files are searched too, so that a lesson that the report fails to mention still counts.
    if report.applied or _occurrences(library, case["marker"]) > before:
        return {"outcome": "live", "reason": "", "kept": report.plan}
    if report.proposed:
        return {"outcome": "proposed", "reason": library.proposal(report.proposed[0].proposal).why}
    if report.dropped:
        return {"outcome": "dropped", "reason": report.dropped[0].reason}
    raise SkillforgeError(f"The lesson was neither kept nor dropped. {' '.join(report.warnings)}")


def _occurrences(library: Library, marker: str) -> int:
    return sum(file.read_text("utf-8").count(marker) for file in library.path().rglob("*.md"))


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8")


def _miss(row: Row) -> str:
    """A wrong lesson is shown with the reason for its label, and a right one with the library's reason."""
    reason = " ".join((row["reason"] or row.get("why", "")).split())
    return f"{row['id']} ({row.get('kind', row['expect'])}), {row['outcome']}: {reason}"
