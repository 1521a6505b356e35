"""The record of what a model was asked, kept as one file for each call so that another process can add to it.

    python calls.py FOLDER COMMAND...

runs a model's command with this process's input and output, and records the call in that folder.
"""

import json
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

# A stage is known by a key of the answer that it asks for.
_STAGES = {"picks": "listener", "facts": "scout", "verdict": "verifier", "marks": "judge"}
_SCHEMA_FOLLOWS = "Its schema: "


@dataclass
class Call:
    prompt: str
    error: str = "It was not answered in time."
    id: str = ""  # the provider's
    tokens: int = 0
    is_estimate: bool = False

    @property
    def stage(self) -> str:
        try:
            schema, _ = json.JSONDecoder().raw_decode(self.prompt.partition(_SCHEMA_FOLLOWS)[2])
        except ValueError:
            return "trial"  # the only call that asks for plain text
        keys = list(schema.get("properties", ()))
        return next((_STAGES[key] for key in keys if key in _STAGES), "/".join(keys))

    def answered(self, answer: str, tokens: int = 0) -> None:
        """Note the provider's count of tokens, or else one for every four characters."""
        self.error, self.is_estimate = "", not tokens
        self.tokens = tokens or (len(self.prompt) + len(answer)) // 4

    def summary(self) -> dict[str, object]:
        return {"stage": self.stage} | {key: value for key, value in asdict(self).items() if key != "prompt"}


class CallLog:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder

    def begin(self, call: Call) -> Path:
        """Record a call before it is made, so that one that never returns is on record too."""
        file = self.folder / f"{time.time_ns()}.json"
        self.save(call, file)
        return file

    def save(self, call: Call, file: Path) -> None:
        with suppress(FileNotFoundError):  # an answer that comes after its case has ended
            file.with_suffix(".new").write_text(json.dumps(asdict(call)), "utf-8")
            file.with_suffix(".new").replace(file)

    def calls(self) -> list[Call]:
        """Return the calls in order, except failures that were made good by sending the prompt again."""
        calls = [Call(**json.loads(file.read_bytes())) for file in sorted(self.folder.glob("*.json"))]
        answered = {call.prompt for call in calls if not call.error}
        return [call for call in calls if not (call.error and call.prompt in answered)]

    def failures(self) -> list[Call]:
        return [call for call in self.calls() if call.error]

    def is_pointless(self, call: Call) -> bool:
        """Whether another stage has failed. The case will be run again, and this prompt may differ then."""
        return any(failure.stage != call.stage for failure in self.failures())


def run_command(log: CallLog, command: list[str]) -> int:
    prompt = sys.stdin.buffer.read()
    if not prompt:  # a preset asks its client's version
        return subprocess.run(command, input=b"").returncode
    call = Call(prompt.decode("utf-8", "replace"))
    if log.is_pointless(call):
        sys.exit("An earlier stage failed.")
    file = log.begin(call)
    done = subprocess.run(command, input=prompt, stdout=subprocess.PIPE)
    if done.returncode:
        call.error = f"The command failed with exit status {done.returncode}."
    else:
        call.answered(done.stdout.decode("utf-8", "replace"))
    log.save(call, file)
    sys.stdout.buffer.write(done.stdout)
    return done.returncode


if __name__ == "__main__":
    sys.exit(run_command(CallLog(Path(sys.argv[1])), sys.argv[2:]))
