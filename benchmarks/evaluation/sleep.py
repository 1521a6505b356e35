"""One night of SkillOpt-Sleep 0.2.0. It is run by the Python that has that package, in a scratch HOME.

    python sleep.py BASE_URL MODEL CLOCK PROJECT...

Its own cycle does everything, from reading transcripts to its gate. These choices are ours:

- That release has no back end for an OpenAI-compatible endpoint, so one is added to its base class.
- What its gate accepts is adopted at once, as skillforge's lessons are.
- It may make 12 edits to a document in a night, and not 4, since the user teaches more than 20 rules a day.
- Each project has a cycle, its own CLAUDE.md, and its own learned skill, so that no cycle waits for another.
  Both skills are given to the agent everywhere, as its single one would be.
- Its optional recall and extra rollouts stay off, as they ship.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from skillopt_sleep import cycle
from skillopt_sleep.backend import CliBackend
from skillopt_sleep.config import load_config
from skillopt_sleep.replay import replay_batch

EDITS = 12


class UnansweredError(Exception):
    """What comes next depends on a call that failed."""


class Endpoint(CliBackend):
    """After a failed call it goes on only with calls that do not depend on it."""

    def __init__(self, base_url: str, model: str, project: str) -> None:
        super().__init__(model)
        self.base_url, self.project, self.stage = base_url, project, "miner"
        self.failed: set[str] = set()
        self.tasks: dict[str, Any] = {}
        self.untried: tuple[str, str] | None = None  # the skill and memory on which a replay first failed

    def _call(self, prompt: str, *, max_tokens: int = 1024) -> str:
        body = {"model": self.model, "messages": [{"role": "user", "content": prompt}]}
        body["stage"] = f"{self.stage}, {self.project}"
        request = Request(f"{self.base_url}/chat/completions", json.dumps(body).encode())
        try:
            with build_opener(ProxyHandler({})).open(request) as reply:
                return json.load(reply)["choices"][0]["message"]["content"] or ""
        except HTTPError:
            self.failed.add(self.stage)
            if self.stage == "optimizer":
                raise UnansweredError from None
            return ""

    def attempt(self, task: Any, skill: str, memory: str, sample_id: int = 0) -> str:
        if "miner" in self.failed:
            raise UnansweredError
        self.stage, self.tasks[task.id] = "replay", task
        answer = super().attempt(task, skill, memory, sample_id)
        if self.failed and not self.untried:
            self.untried = skill, memory
        return answer

    def judge(self, task: Any, response: str) -> tuple[float, float, str]:
        self.stage = "rubric"
        return super().judge(task, response) if response or not self.failed else (0, 0, "")

    def reflect(self, *arguments: Any, **options: Any) -> Any:
        if self.failed:
            # If the gate accepts this version, the other tasks are replayed on it next.
            if self.untried:
                replay_batch(self, list(self.tasks.values()), *self.untried)
            raise UnansweredError
        self.stage = "optimizer"
        return super().reflect(*arguments, **options)


def main(base_url: str, model: str, clock: str, *projects: str) -> None:
    for project in projects:
        folder = Path.home() / project
        folder.mkdir(exist_ok=True)
        config = load_config(
            backend="endpoint",
            projects=[f"/projects/{project}"],  # as the transcripts name it, so that prompts never vary
            invoked_project=str(folder),
            managed_skill_name=f"skillopt-sleep-learned-{project}",
            auto_adopt=True,
            edit_budget=EDITS,
        )
        with (
            patch.object(cycle, "get_backend", return_value=Endpoint(base_url, model, project)),
            suppress(UnansweredError),
        ):
            report = cycle.run_sleep_cycle(config, clock=float(clock)).report
            print(
                f"{project}: {report.n_tasks} tasks from {report.n_sessions} conversations, "
                f"{len(report.edits) * report.accepted} edits adopted, "
                f"{len(report.rejected_edits)} rejected, "
                f"held-out score {report.baseline_score:.2f} to {report.candidate_score:.2f}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
