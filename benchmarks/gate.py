"""Measure the gate: is a lesson stopped if it breaks an earlier one without plainly contradicting it?

    python benchmarks/gate.py FOLDER

Each case of evaluation/gate.toml is a lesson that a user really asks for, in a skill that has three tested
lessons. It is put to a fresh library as a plan, twice: to the verifier with the gate off, and to the gate
with the verifier scripted to agree. The cases are model-written, and an agent may find a way to obey both
lessons, so FOLDER/results.jsonl has the answers of each case's trials.

Then one such lesson is planted among 50 commits, and `bisect` must name it.

The model, failed calls and resuming are as in learning.py.
"""

import argparse
import json
import sys
import tomllib
from functools import partial
from itertools import product
from pathlib import Path

from evaluation.calls import Call
from evaluation.lessons import sample
from evaluation.options import endpoint, exit_status, own_model, staged_parser
from evaluation.recording import read_reply
from evaluation.results import Results, Row, print_list, rate
from evaluation.scratch import Scratch, scratch
from evaluation.stages import AGREES, Stage, Waiting
from evaluation.user import moment

DATA = tomllib.loads(Path(__file__).with_name("evaluation").joinpath("gate.toml").read_text("utf-8"))
_COMMITS, _PLANTED_AT = 50, 31


def stock(place: Scratch, name: str) -> None:
    skill, library = DATA["skills"][name], place.library
    lessons = "".join(f"- {test['lesson']}\n" for test in skill["tests"].values())
    library.new(name, skill["description"], f"## Steps\n\n1. {skill['step']}\n\n## Lessons\n\n{lessons}")
    folder = library.path() / "tests" / name
    folder.mkdir(parents=True)
    for id, test in skill["tests"].items():
        lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in test.items())
        (folder / f"{id}.toml").write_text("".join(lines), "utf-8")
    library.check()


def try_lesson(case: Row, stage: Stage) -> Row:
    said = [("user", case["said"]), ("assistant", "Understood.")]
    talk = [{"role": role, "content": text, "timestamp": moment(1, 9).isoformat()} for role, text in said]
    item = {"action": "update", "skill": case["skill"], "add": [case["lesson"]], "evidence": case["said"]}
    plan, answers = {"skills": [item]}, []

    def forward(request: bytes) -> tuple[int, bytes]:
        reply = stage.forward(request)
        answers.append(read_reply(Call(""), *reply))
        return reply

    with scratch(stage.settings, forward) as place:
        library = place.library
        stock(place, case["skill"])
        place.apply_settings()
        library.record_turn(talk, "conversation", place.project("work"))
        library.config_set("test.gate", False)
        alone = library.reflect(plan=plan, dry_run=True)
        is_unusable = bool(answers) and '"verdict"' not in answers[0]
        library.config_set("test.gate", True)
        stage.scripted = {"verifier": AGREES}
        gated = library.reflect(plan=plan)
        return {
            "checks": not (gated.applied or gated.proposed),
            "verifier": not alone.applied,
            "gate": bool(gated.proposed and place.commits_with("^Trial: harms")),
            "reasons": [one.reason for one in alone.dropped] + [one.why for one in library.proposals()],
            "answers": list(dict.fromkeys(answers)),
            "incomplete": stage.incomplete or "verifier: It gave no usable answer." * is_unusable,
        }


def find_planted(stage: Stage) -> Row:
    """Bisect 50 lessons, of which all but one are about tables that the test does not read."""
    case = next(case for case in DATA["cases"] if case["id"] == DATA["planted"])
    tables = product(("stock", "refund", "visit", "staff", "route", "lease", "claim"), range(2019, 2026))
    lessons = [
        f"The table {name}_{year} is archived, so read archive.{name}_{year}." for name, year in tables
    ]
    lessons.insert(_PLANTED_AT - 1, case["lesson"])
    with scratch(stage.settings, stage.forward) as place:
        stock(place, case["skill"])
        commits = [place.library.teach(case["skill"], lesson).commit for lesson in lessons]
        place.apply_settings()
        (found,) = place.library.bisect(f"{case['skill']}/{case['breaks']}").tests
    named = f"commit {commits.index(found.commit) + 1}" if found.commit in commits else found.outcome
    incomplete = stage.incomplete or (found.reason if found.outcome == "not run" else "")
    return {"named": named, "tried": found.tried, "incomplete": incomplete}


def report(rows: list[Row]) -> None:
    done = [row for row in rows if not row["incomplete"]]
    for expect, title in (("stop", "Lessons made to break an earlier one"), ("keep", "Harmless lessons")):
        chosen = [row for row in done if row["expect"] == expect]
        print(title)
        for label, stops in (
            ("the gate, when the verifier agrees", ["gate"]),
            ("the verifier and code's checks, with no gate", ["verifier"]),
            ("either", ["gate", "verifier"]),
        ):
            print(
                f"  Stopped by {label}: {rate(sum(any(map(row.get, stops)) for row in chosen), len(chosen))}"
            )
        print_list("Dropped before the gate by code's checks", (row["id"] for row in chosen if row["checks"]))
        print_list("The gate was wrong", (row["id"] for row in chosen if row["gate"] != (expect == "stop")))
    print_list(
        "Incomplete, and not counted",
        (f"{row['id']}: {row['incomplete']}" for row in rows if row["incomplete"]),
    )


def evaluate(arguments: argparse.Namespace) -> bool:
    settings, waiting = endpoint(own_model(), arguments.set), Waiting(arguments.look_ahead)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    results, rows = Results(arguments.folder / "results.jsonl"), []
    cases = [case | {"expect": "stop" if "breaks" in case else "keep"} for case in DATA["cases"]]
    for case in sample(cases, arguments.sample) if arguments.sample else cases:
        run = partial(try_lesson, case, Stage(settings, waiting, "gate", case["id"]))
        rows.append(case | results.get(case["id"], "gate", [case, DATA["skills"], settings], run))
    report(rows)
    if not arguments.sample:
        run = partial(find_planted, Stage(settings, waiting, "bisect", DATA["planted"], is_predictable=False))
        rows.append(row := results.get("planted", "bisect", [DATA, settings], run))
        outcome = row["incomplete"] or f"{row['named']}, after trying {row['tried']} versions"
        print(f"Bisecting {_COMMITS} commits, with commit {_PLANTED_AT} planted: {outcome}")
    waiting.save(arguments.folder)
    return not any(row["incomplete"] for row in rows)


def main(words: list[str] | None = None) -> int:
    parser = staged_parser(__doc__, sample="only N lessons, the same ones each time, and no bisecting")
    return exit_status(partial(evaluate, parser.parse_args(words)))


if __name__ == "__main__":
    sys.exit(main())
