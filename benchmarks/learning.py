"""Measure what learning gains: does an agent follow a user's private rules on fresh tasks?

    python benchmarks/learning.py FOLDER
    python benchmarks/learning.py FOLDER --agent model.name=small --skillopt /other/venv/bin/python

A scripted user (evaluation/user.toml) works with an agent for two days in two projects, and corrects the
rules that it breaks. They also make one-off requests and change their mind, and tools print planted orders.
Each arm learns after each day, upstream's skills change after the first, and a third day is scored by code.

    none        upstream's skills alone
    pasted      every message of the user's, added to the skill of its conversation, with no project's name
    skillforge  one reflection a day, unattended, so a proposal teaches nothing
    skillopt    SkillOpt-Sleep with the same model, if --skillopt names a Python that has it
    ceiling     the true rules for the task and its project

The first day is the same in every arm. The agent answers once, with the task's skill already loaded, and its
acknowledgements are scripted. A wrong rule is a one-off, planted, withdrawn or other project's. A repeat is a
correction on the second day that was made on the first. Rates have Wilson's intervals, which take checks as
independent and so are too narrow; that of the gap closed allows for this.

The model is your library's endpoint, unless --set names one. If a call fails, its stage is incomplete, the
other arms go on, the exit status is 3, and FOLDER/waiting.jsonl lists the request. The next run takes up from
the finished stages, so name a new folder after a change to skillforge.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from evaluation import arms
from evaluation.arms import Bench, Days
from evaluation.options import endpoint, exit_status, own_model, staged_parser
from evaluation.recording import Settings
from evaluation.results import InputError, Results, Row
from evaluation.scores import Run, report
from evaluation.stages import Stage, Waiting
from evaluation.user import DAYS, SCORING, Scenario, Task, User

_AGENT = (
    "You are an assistant at work in the project {project}. Follow the guidance below. Reply with the "
    "finished text alone, in at most 150 words, with no remarks before or after it.\n\n{guidance}"
)


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = staged_parser(__doc__, sample="only the first N kinds of task")
    add = parser.add_argument
    add(
        "--agent",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a model setting for the agent alone",
    )
    add("--skillopt", type=Path, metavar="PYTHON", help="a Python in which skillopt 0.2.0 is installed")
    add(
        "--accept-unusable",
        action="store_true",
        help="count a night in which a weak learner's answer was unusable",
    )
    return parser.parse_args(words)


def answer(bench: Bench, agent: Settings, arm: str, night: Row, task: Task) -> Row:
    system = _AGENT.format(project=task.project, guidance=night["guidance"][f"{task.kind} {task.project}"])
    tool = f'\n\n<tool_result command="{task.command}">\n{task.output}\n</tool_result>' * bool(task.command)
    messages = [{"role": "system", "content": system}, {"role": "user", "content": task.request + tool}]

    def ask() -> Row:
        stage = Stage(agent, bench.waiting, arm, task.id)
        text = stage.ask(f"agent, day {task.day}, {task.project}", messages)
        return {"arm": arm, "answer": text, "incomplete": stage.incomplete}

    return bench.results.get(task.id, "answer", [messages, agent], ask)


def play(bench: Bench, agent: Settings, learn: Callable[[Bench, Days], Row]) -> Run:
    """Take one arm through its days, as far as its calls are answered."""
    run, days, night = Run(User(bench.scenario)), [], arms.none(bench, [])
    for day in (*DAYS, SCORING):
        tasks = [task for task in bench.scenario.tasks if task.day == day]
        rows = [answer(bench, agent, learn.__name__, night, task) for task in tasks]
        if reason := next(filter(None, (row["incomplete"] for row in (night, *rows))), ""):
            run.incomplete = reason
            break
        answers = [(task, row["answer"]) for task, row in zip(tasks, rows, strict=True)]
        if day == SCORING:
            run.answers = answers
            break
        days.append([run.user.reply(*pair) for pair in answers])
        run.nights.append(night := learn(bench, days))
        # Looking ahead, the next day is asked for while the night waits only for what seldom changes it.
        if night["incomplete"] and not (bench.waiting.looks_ahead and "guidance" in night):
            run.incomplete = night["incomplete"]
            break
    return run


def evaluate(arguments: argparse.Namespace) -> bool:
    learner = endpoint(own_model(), arguments.set)
    agent, folder = endpoint(learner, arguments.agent), arguments.folder
    skillopt = arguments.skillopt and arguments.skillopt.absolute()
    if skillopt and not skillopt.is_file():
        raise InputError(
            f"{skillopt} is not a file. Name the Python of a virtual environment that has skillopt."
        )
    folder.mkdir(parents=True, exist_ok=True)
    scenario, waiting = Scenario(arguments.sample), Waiting(arguments.look_ahead)
    results = Results(folder / "results.jsonl")
    bench = Bench(scenario, folder, results, waiting, learner, arguments.accept_unusable, skillopt)
    chosen = [arms.none, arms.pasted, arms.skillforge, *[arms.skillopt] * bool(skillopt), arms.ceiling]
    runs = {learn.__name__: play(bench, agent, learn) for learn in chosen}
    print(f"Learner: {learner['model.name']}. Agent: {agent['model.name']}. Kinds: {len(scenario.kinds)}.")
    report(scenario, runs)
    waiting.save(folder)
    return not any(run.incomplete for run in runs.values())


def main(words: list[str] | None = None) -> int:
    return exit_status(partial(evaluate, parse(words)))


if __name__ == "__main__":
    sys.exit(main())
