"""A real host answers a test's prompt. It has tools and spends the user's quota, so a person must ask."""

import json
import re
from contextlib import AbstractContextManager, suppress

from skillforge.core.errors import SkillforgeError
from skillforge.core.files import File, Folder
from skillforge.core.text import one_line
from skillforge.hosts.registry import HOSTS
from skillforge.hosts.trial import Event, Reply
from skillforge.learn.prompts import prompt
from skillforge.learn.prove.cases import Case
from skillforge.learn.prove.guidance import Guidance
from skillforge.learn.prove.host_folder import skill_for_trial, write_folder
from skillforge.learn.prove.runner import UnfitError
from skillforge.library.context import Context
from skillforge.model import Budget, ModelError
from skillforge.model.answer import plain_text
from skillforge.model.backend import ANSWER_TOKENS, Completion, NotServedError, Usage, excerpt
from skillforge.model.client import outgoing
from skillforge.model.process import Program, in_scratch
from skillforge.model.tokens import estimate_tokens
from skillforge.skill.layout import main_text

_REQUESTS = 2  # in a usual trial: one to load the skill, and one to answer


class HostRunner:
    def __init__(self, context: Context, host: str) -> None:
        client = HOSTS[host].trial_client() if host in HOSTS else None
        if not client:
            able = ", ".join(name for name, one in HOSTS.items() if one.trial_client())
            raise SkillforgeError(f"Tests cannot be run in '{host}'.", f"The hosts that run them are {able}.")
        self._host, self._client = HOSTS[host], client
        self._settings, self._budget = context.settings.model, Budget.of(context, "testing")
        self.name, self._error = host, None
        try:
            self.name = self._identify()
        except ModelError as error:
            self._error = error  # so that each test is reported as not run

    def tokens(self, guidance: Guidance, case: Case) -> int:
        once = [
            main_text(guidance.folder),
            *(file.text for file in case.files.values() if not file.is_binary),
        ]
        each = self._client.added_tokens + estimate_tokens(guidance.notes + self._prompt(case))
        return _REQUESTS * each + sum(map(estimate_tokens, once))

    def answer(self, guidance: Guidance, case: Case) -> str:
        if self._error:
            raise self._error
        files, read = self._files(guidance, case), self.tokens(guidance, case)
        reservation = self._budget.reserve(
            self.name, Usage(read, self._settings.answer_tokens or ANSWER_TOKENS)
        )
        try:
            reply = self._ask(files, self._prompt(case))
        except (NotServedError, UnfitError):
            self._budget.settle(reservation, Usage(0, 0))
            raise
        self._budget.settle(reservation, Usage(reply.read or read, reply.written))
        if reply.error:
            raise ModelError(f"{self._host.name} failed: {excerpt(reply.error)}")
        text = plain_text(Completion(reply.text), self._host.name)
        for sign, escaped in self._client.escapes.items():
            text = text.replace(escaped, sign)
        return text

    def _identify(self) -> str:
        """Name the host with its version and model, since another of either may answer otherwise."""
        with self._program() as program:
            said, model = program.run(["--version"]), self._client.model()
        version = re.search(r"\d+\.\d\S*", said)
        return one_line(f"{self._host.name} {version[0] if version else said} {model}", 200)

    def _ask(self, files: Folder, question: str) -> Reply:
        with self._program() as program:
            write_folder(program.folder, files)
            output = program.attempt(self._client.arguments(program.run, program.scratch), question)
        try:
            reply = self._client.reply(_events(output.stdout))
        except (LookupError, TypeError, AttributeError) as error:
            raise ModelError(f"Cannot read what {self.name} printed.", "Upgrade skillforge.") from error
        if not reply.read and (output.status or reply.error):
            raise program.failure(output, reply.error)
        if output.status and not reply.error:
            return reply._replace(error=f"exit status {output.status}")
        return reply

    def _program(self) -> AbstractContextManager[Program]:
        return in_scratch(self._host.name, self._client.variables, self._settings.timeout, self._host.name)

    def _prompt(self, case: Case) -> str:
        files = f"The files for this task: {', '.join(case.files)}" if case.files else ""
        parts = filter(None, (prompt("prove/host"), files, case.prompt))
        # The marker comes first, so a prompt that starts with a slash is no command.
        return self._escaped(outgoing("\n\n".join(parts)))

    def _files(self, guidance: Guidance, case: Case) -> Folder:
        own = {name.lower() for name in self._client.own_names}
        for path in case.files:
            if own.intersection(path.lower().split("/")):
                raise UnfitError(
                    f"{self._host.title} would take the test's file {one_line(path)} as its settings."
                )
        place = f"{self._host.project_skills[0]}/{guidance.skill}"
        skill = skill_for_trial(guidance.skill, guidance.folder)
        files = {**case.files, **{f"{place}/{path}": file for path, file in skill.items()}}
        if guidance.notes:
            files[self._host.instruction_files[0]] = File.of(self._escaped(guidance.notes))
        return files

    def _escaped(self, text: str) -> str:
        return text.translate(str.maketrans(dict(self._client.escapes)))


def _events(output: str) -> list[Event]:
    """Read the lines that are JSON objects. A host, or a shim around it, may print notices among them."""
    events = []
    for line in output.split("\n"):
        with suppress(ValueError):
            events.append(json.loads(line))
    return [event for event in events if isinstance(event, dict)]
