"""What becomes of teaching in real conversations: each is reflected on, end to end, by a fresh library."""

import re
import tarfile
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from skillforge import SkillforgeError

from . import judge
from .conversations import Conversation
from .recording import Settings
from .results import InputError, Results, Row, print_list, rate
from .scratch import Scratch, scratch


def measure(
    conversations: Iterable[Conversation],
    bundle: Path | None,
    settings: Settings,
    judging: Settings,
    results: Results,
) -> bool:
    """Print what was heard and kept, and the cost. Return whether every conversation was finished."""
    rows = []
    for conversation in conversations:
        name, labels = conversation.blob[:12], conversation.labels
        inputs = [conversation.blob, labels, bundle and bundle.name, settings]
        row = results.get(name, "reflection", inputs, partial(run_case, conversation, bundle, settings))
        marks = _marks(conversation, row, judging, results)
        rows.append(row | {"labels": labels, "marks": marks, "incomplete": marks["incomplete"]})
    _report(rows)
    return not any(row["incomplete"] for row in rows)


def run_case(conversation: Conversation, bundle: Path | None, settings: Settings) -> Row:
    row: Row = {"kept": [], "live": 0, "dropped": [], "warnings": [], "left": None}
    with scratch(settings) as place:
        if bundle:
            _stock(place, bundle)
        place.apply_settings()
        transcript = place.folder / "conversation.jsonl"
        conversation.write(transcript, place.project("app"))
        try:
            _reflect_to_the_end(place, transcript, row)
            row["incomplete"] = place.unfinished()
        except SkillforgeError as error:
            row["incomplete"] = place.unfinished() or error.message
        prompts = [_words(call.prompt) for call in place.log.calls()]
        taught = (_words(conversation.typed(label["line"])) for label in conversation.labels)
        row["reached"] = [any(words in prompt for prompt in prompts) for words in taught]
        return row | {"calls": place.calls()}


def _stock(place: Scratch, bundle: Path) -> None:
    folder = bundle if bundle.is_dir() else place.folder / "bundle"
    if folder != bundle:
        try:
            with tarfile.open(bundle) as archive:
                archive.extractall(folder, filter="data")
        except tarfile.TarError as error:
            raise InputError(f"{bundle} is neither a folder nor a tar archive.") from error
    place.library.import_skills(folder)
    if not place.library.list():
        raise InputError(f"{bundle} holds no skill.")


def _reflect_to_the_end(place: Scratch, transcript: Path, row: Row) -> None:
    """Reflect until no turn is left, or a run reads none. Nothing is forced, as in daily use."""
    while row["left"] != 0 and not place.unfinished():
        report = place.library.reflect([transcript])
        row["kept"] += [_scoped(key, item) for key, items in report.plan.items() for item in items]
        row["live"] += len(report.applied)
        row["dropped"] += [f"{item.summary} ({item.reason})" for item in report.dropped]
        row["warnings"] += report.warnings
        if report.left == row["left"]:
            return
        row["left"] = report.left


def _scoped(place: str, item: Row) -> Row:
    """Spell out the scope that a plan leaves to its default."""
    return {"place": place, "scope": "global" if place in ("skills", "competence") else "project"} | item


def _words(text: str) -> str:
    """Reduce text to its words, so that it is found in a prompt however that wraps or escapes it."""
    return " ".join(re.findall(r"\w+", re.sub(r"\\+[nrt]", " ", text)))


def _marks(conversation: Conversation, row: Row, judging: Settings, results: Results) -> Row:
    if row["incomplete"] or not row["kept"]:
        unmet = [{"carried_by": [], "reason": "Nothing was kept."}] * len(conversation.labels)
        return {"incomplete": row["incomplete"], "kept": [], "expected": unmet}
    asked = judge.question(conversation, row["kept"])
    ask = partial(judge.judge, judging, asked, len(row["kept"]), len(conversation.labels))
    return results.get(row["case"], "judge", [judge.INSTRUCTIONS, asked, judging], ask)


def _report(rows: list[Row]) -> None:
    done = [row for row in rows if not row["incomplete"]]
    messages = [message for row in done for message in _messages(row)]
    kept = [(row, *pair) for row in done for pair in zip(row["kept"], row["marks"]["kept"], strict=True)]
    marks, live = Counter(mark["mark"] for *_, mark in kept), sum(row["live"] for row in done)
    print(f"Teaching in {len(done)} of {len(rows)} conversations")
    for key, label in (("reached", "reach a model"), ("learned", "end as a right lesson or proposal")):
        print(f"  Messages that {label}: {rate(sum(one[key] for one in messages), len(messages))}")
    print(f"  Lessons kept: {len(kept)}; {live} live, {len(kept) - live} proposed")
    for mark in ("wrong", "useless"):
        print(f"  Kept lessons judged {mark}: {rate(marks[mark], len(kept))}")
    _report_tokens([call for row in done for call in row["calls"]], len(kept))
    print_list("Did not reach a model", (one["name"] for one in messages if not one["reached"]))
    print_list("Not learned", (f"{one['name']} {one['reason']}" for one in messages if not one["learned"]))
    print_list(
        "Wrong or useless",
        (
            f"{row['case']}, {mark['mark']}: {_wording(lesson)} {mark['reason']}"
            for row, lesson, mark in kept
            if mark["mark"] != "right"
        ),
    )
    print_list("Turns left unread", (f"{row['case']}: {row['left']}" for row in done if row["left"]))
    print_list(
        "Incomplete, and not counted",
        (
            f"{row['case']}, {sum(row['reached'])} of {len(row['reached'])} sent so far: {row['incomplete']}"
            for row in rows
            if row["incomplete"]
        ),
    )


def _messages(row: Row) -> list[Row]:
    not_wrong = {mark["number"] for mark in row["marks"]["kept"] if mark["mark"] != "wrong"}
    return [
        {
            "name": f"{row['case']}:{label['line']} ({label['lesson']})",
            "reached": reached,
            "learned": not not_wrong.isdisjoint(mark["carried_by"]),
            "reason": mark["reason"],
        }
        for label, reached, mark in zip(row["labels"], row["reached"], row["marks"]["expected"], strict=True)
    ]


def _report_tokens(calls: list[Row], kept: int) -> None:
    tokens: Counter[str] = Counter()
    for call in calls:
        tokens[call["stage"]] += call["tokens"]
    each = f"{tokens.total() // kept:,}" if kept else "none was kept"
    source = "estimated from characters" if any(call["is_estimate"] for call in calls) else "as reported"
    print(f"  Tokens for each lesson kept: {each} ({tokens.total():,} in all, {source})")
    for stage, spent in tokens.most_common():
        print(f"    {stage}: {spent:,}; calls: {sum(call['stage'] == stage for call in calls)}")


def _wording(lesson: Row) -> str:
    parts = (lesson.get(key) for key in ("text", "description", "add", "replace"))
    return repr(next(filter(None, parts), ""))
