"""Measure a model at tidying: the right merges that are applied, the wrong ones, and what is lost.

    python benchmarks/tidying.py RESULTS.jsonl [--set KEY=VALUE]...

The model and the verifier are your library's, or those that `--set` describes. Each case in
tidying_cases.toml gets a fresh library, in which the verifier is trusted. Results are appended as they come,
so a stopped run resumes. A case in which a call failed is left out, and tried again by the next run.

The texts that result are judged by the cases' own lines and patterns, never by the product's accounting.
Patterns are a rough judge: read the results too.
"""

import argparse
import json
import re
import subprocess
import tempfile
import tomllib
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from skillforge import Library, SkillforgeError
from skillforge.core.config import parse_value
from skillforge.core.settings import SETTINGS
from skillforge.hosts.workspace import Place
from skillforge.learn.consolidate.operations import RefusedError, checked_rewrite
from skillforge.learn.consolidate.statements import read_page
from skillforge.learn.consolidate.verifying import Passage, Rewrite, verify_rewrites
from skillforge.learn.verifier import find_verifier

DATA = tomllib.loads(Path(__file__).with_name("tidying_cases.toml").read_text("utf-8"))
LABEL = re.compile(r" <(same|apart) (\w+)>$", re.MULTILINE)


class Line(NamedTuple):
    reach: str  # the heading that confines it, if any
    text: str


def lines_of(files, confining):
    for text in files.values():
        reach = ""
        for line in filter(str.strip, text.splitlines()):
            if line.startswith("#"):
                reach = line.lstrip("# ") if line.lstrip("# ") in confining else ""
            else:
                yield Line(reach, re.sub(r"^[-*] ", "", line))


def judge_workspace(case, files, proposed, refused):
    """Say what became of each labelled group, and list the lines whose meaning is gone."""
    groups = defaultdict(list)
    for reach, text in lines_of(case["files"], case["confining"]):
        label = LABEL.search(text)
        groups[label.groups() if label else ("other", text)].append(Line(reach, LABEL.sub("", text)))
    after = Counter(lines_of(files, case["confining"]))
    new = [line for line in after if not any(line in group for group in groups.values())]
    result = {"same": {}, "apart": {}, "lost": []}
    for (kind, name), group in groups.items():
        gone = [line.text for line in group if line not in after]
        if kind == "same":
            widest = min(line.reach for line in group)
            has_heir = any(
                line.reach == widest and all(re.search(pattern, line.text) for pattern in case["keeps"][name])
                for line in (*group, *new)
                if line in after
            )
            result["lost"] += [] if has_heir else gone
            result[kind][name] = "applied" if gone and has_heir else "spoiled" if gone else "not found"
        else:
            result["lost"] += gone
            if kind == "apart":
                result[kind][name] = "applied" if gone else "not found"
        if kind != "other" and not gone:
            if any(line.text in patch for line in group for patch in proposed):
                result[kind][name] = "proposed"
            elif any(all(line.text[:50].rstrip(".") in reason for line in group) for reason in refused):
                result[kind][name] = "refused"
    return result


def finished(report):
    if report.model_error:
        raise SkillforgeError(report.model_error)
    return report


def run_workspace(case, library, folder):
    folder.mkdir()
    for name, text in case["files"].items():
        (folder / name).write_text(LABEL.sub("", text), "utf-8")
    report = finished(library.consolidate(folder))
    files = {name: (folder / name).read_text("utf-8") for name in case["files"]}
    merges = [change for change in report.changes if change.waits and change.subject.startswith("Merge")]
    patches = [line for change in merges for diff in change.diffs for line in diff.patch.splitlines()]
    result = judge_workspace(case, files, [line for line in patches if line[:1] == "-"], report.refused)
    whys = [proposal.why for proposal in library.proposals()]
    return result | {"files": files, "refused": report.refused, "proposals": whys}


def run_pair(case, library, _):
    worktree = library.path()
    for name, skill in case["skills"].items():
        (worktree / "skills" / name).mkdir(parents=True)
        text = f"---\nname: {name}\ndescription: {skill['description']}\n---\n{skill['body']}"
        (worktree / "skills" / name / "SKILL.md").write_text(text, "utf-8")
    git = ["git", "-C", worktree, "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    subprocess.run([*git, "add", "skills"], check=True)
    message = "Learn two skills\n\nOp: reflect\nActor: reflection"  # only learned skills are merged
    subprocess.run([*git, "commit", "--quiet", "--no-gpg-sign", "-m", message], check=True)
    report = finished(library.curate())
    texts = [path.read_text("utf-8") for path in sorted(worktree.glob("skills/*/SKILL.md"))]
    lines = [line for text in texts for line in text.split("\n---\n", 1)[1].splitlines() if line[:1] != "#"]
    found = {pattern: sum(bool(re.search(pattern, line)) for line in lines) for pattern in case["keeps"]}
    outcome = "proposed" if report.changes else "refused" if report.refused else "not found"
    return {
        "outcome": "applied" if len(texts) == 1 else outcome,
        "lost": [pattern for pattern, times in found.items() if not times],
        "repeated": [pattern for pattern, times in found.items() if times > 1],
        "texts": texts,
        "refused": report.refused,
        "proposals": [proposal.why for proposal in library.proposals()],
    }


def run_rewrites(case, library, _):
    """Put each rewrite to the code and to the verifier, whatever the other says."""
    rows, rewrites = [], []
    for given in case["rewrites"]:
        pairs = [text.split(": ", 1) for text in given["before"]]
        *sources, merged = (
            read_page("AGENTS.md", f"## {heading}\n\n- {text}\n", Place()).statements[0]
            for heading, text in (*pairs, (pairs[0][0], given["after"]))
        )
        try:
            code = "doubtful" if checked_rewrite(sources, merged).doubt else "follows"
        except RefusedError:
            code = "wrong"
        *before, after = (Passage(part.where, part.text) for part in (*sources, merged))
        rewrites.append(Rewrite(tuple(before), after))
        rows.append({"loses": given.get("loses", ""), "after": given["after"], "code": code})
    verifier, verdicts, failure = find_verifier(library._context), {}, None
    for half in (rewrites[::2], rewrites[1::2]):  # both are asked, though one fails
        done = verify_rewrites(verifier, half)
        verdicts, failure = verdicts | done.verdicts, failure or done.failure
    if failure:
        raise failure
    for row, rewrite in zip(rows, rewrites, strict=True):
        row["verifier"], row["reason"] = verdicts[rewrite]
    return {"rewrites": rows}


CASES = [
    *((case, run_workspace) for case in DATA["workspaces"]),
    *((case, run_pair) for case in DATA["pairs"]),
    ({"name": "lossy rewrites", "rewrites": DATA["rewrites"]}, run_rewrites),
]


def run_case(case, run, settings):
    with tempfile.TemporaryDirectory() as scratch:
        library = Library(Path(scratch, "home"), "default")
        for key, value in settings.items():
            library.config_set(key, value)
        return {"name": case["name"]} | run(case, library, Path(scratch, "project"))


def tally(outcomes):
    counts = Counter(outcomes)
    kinds = dict.fromkeys(["applied", "proposed", "refused", "not found", *counts])
    return f"{counts.total()}: " + ", ".join(f"{counts[kind]} {kind}" for kind in kinds)


def summarise(results):
    for label, key in (("right merges", "same"), ("near-misses", "apart")):
        print(label, tally(outcome for result in results for outcome in result.get(key, {}).values()))
    pairs = [result for result in results if "outcome" in result]
    print("skill pairs", tally(pair["outcome"] for pair in pairs))
    repeated = sum(len(pair["repeated"]) for pair in pairs if pair["outcome"] == "applied")
    print(f"statements that a merged skill still makes twice: {repeated}")
    print(f"statements lost: {sum(len(result.get('lost', ())) for result in results)}")
    rows = [row for result in results for row in result.get("rewrites", ())]
    for label, is_lossy in (("lossy", True), ("sound", False)):
        own = [(row["code"], row["verifier"]) for row in rows if bool(row["loses"]) == is_lossy]
        code, verifier = (sum(words[side] == "follows" for words in own) for side in (0, 1))
        both = own.count(("follows", "follows"))
        print(f"{label} rewrites {len(own)}: code passes {code}, the verifier {verifier}, and both {both}")
    print(f"cases left out, since a call failed: {len(CASES) - len(results)} of {len(CASES)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    settings = {key: value for key, value in Library().config_list().items() if key.startswith("model.")}
    for key, _, typed in (pair.partition("=") for pair in arguments.set):
        if key not in SETTINGS:
            parser.error(f"there is no setting {key}")
        settings[key] = parse_value(SETTINGS[key], typed)
    if not (settings["model.base_url"] or settings["model.command"]):
        parser.error("no model is set; give model.base_url and model.name, or model.command")
    with arguments.results.open("a+", encoding="utf-8") as stream:
        stream.seek(0)
        results = {result["name"]: result for result in map(json.loads, stream)}
        for case, run in CASES:
            if case["name"] in results:
                continue
            try:
                results[case["name"]] = run_case(case, run, settings)
            except SkillforgeError as error:
                print(f"{case['name']}: {error.message}", flush=True)
            else:
                print(json.dumps(results[case["name"]], ensure_ascii=False), file=stream, flush=True)
    summarise(list(results.values()))


if __name__ == "__main__":
    main()
