"""How Codex answers a test. It reads a skill with its shell, so that stays on, inside its sandbox."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomli_w

from skillforge.core.errors import SkillforgeError
from skillforge.hosts.codex import headless, read_config
from skillforge.hosts.headless import Run, UnusableError
from skillforge.hosts.trial import WORD_JOINER, Event, Reply, TrialClient

_FEATURES_OFF = (
    *(feature for feature in headless.TOOL_FEATURES if feature != "shell_tool"),
    "omit_skill_descriptions",
    "skill_mcp_dependency_install",
)
# Of the user's settings, only these are passed on: the provider and the model.
_KEPT = (
    "chatgpt_base_url",
    "model",
    "model_provider",
    "model_providers",
    "model_reasoning_effort",
    "openai_base_url",
)


class CodexTrial(TrialClient):
    added_tokens = 8000
    escapes = {"$": f"${WORD_JOINER}"}
    own_names = (".agents", ".codex", "AGENTS.md", "AGENTS.override.md")

    def model(self) -> str:
        return str(read_config(headless.codex_home()).get("model", ""))

    @contextmanager
    def variables(self, scratch: Path) -> Iterator[dict[str, str]]:
        with headless.variables(scratch) as variables:
            config = Path(variables["CODEX_HOME"], "config.toml")
            if config.is_relative_to(scratch):
                settings = read_config(config.parent)
                config.unlink(missing_ok=True)  # a link to the user's
                kept = {key: settings[key] for key in _KEPT if key in settings}
                config.write_text(tomli_w.dumps(kept), "utf-8")
            yield variables

    def arguments(self, run: Run, scratch: Path) -> list[str]:
        arguments = [
            *headless.confined_arguments(run, _FEATURES_OFF),
            "--json",
            "--ignore-rules",  # a rule can let a command out of the sandbox
            "--config=allow_login_shell=false",
            "--config=approval_policy=never",  # nothing may leave the sandbox
        ]
        _check_sandbox(run, scratch)
        if headless.keyring_setting():  # it runs in the user's own CODEX_HOME
            arguments += ["--ignore-user-config", *([f"--model={model}"] if (model := self.model()) else [])]
        return arguments

    def reply(self, events: list[Event]) -> Reply:
        text = ""
        for event in events:
            match event:
                case {"type": "item.completed", "item": {"type": "agent_message", "text": said}}:
                    text = said
                case {"type": "turn.completed", "usage": usage}:
                    return Reply(text, usage["input_tokens"], usage["output_tokens"])
                case {"type": "turn.failed", "error": {"message": error}}:
                    return Reply(error=error)
        return Reply()


def _check_sandbox(run: Run, scratch: Path) -> None:
    """Where its sandbox cannot start, Codex answers without the skill, which would look like a failure."""
    try:
        run(["sandbox", "--", "ls", str(scratch)])
    except SkillforgeError as error:
        raise UnusableError(
            f"Codex's sandbox cannot read the trial's folder. {error.message}",
            "See that `codex sandbox -- ls` works here, and that TMPDIR is not under /dev.",
        ) from error
