"""The demo's model: a script that reads a prompt and prints a prepared answer. It understands nothing."""

import json
import re
import sys
from pathlib import Path

BREAKING = "Breaking: Python 3.9 is no longer supported."
OTHERS = "Added: dark mode. Fixed: a crash on start."


def answer(prompt: str) -> object:
    """A call is known by a key in the schema of the answer that it asks for. A trial has no schema."""
    schema = prompt.partition("Its schema: ")[2].partition("\n")[0]
    if '"picks"' in schema:
        messages = re.findall(r"(?m)^(\d+)\. USER: ", prompt)
        return {"picks": [{"message": int(number)} for number in messages]}
    if '"facts"' in schema:
        return json.loads((Path(__file__).parents[1] / "plans/release-day.json").read_bytes())
    if '"verdict"' in schema:
        if "without waiting" in prompt.rpartition("# Lesson")[2]:
            return {"reason": "The user asked for that today only.", "verdict": "wrong"}
        return {"reason": "The user said so.", "verdict": "follows"}
    if '"marks"' in schema:
        is_first = f'Answer: "{BREAKING}' in prompt
        return {"marks": [{"reason": f"It comes {'first' if is_first else 'last'}.", "met": is_first}]}
    return f"{BREAKING} {OTHERS}" if "list them first" in prompt else f"{OTHERS} {BREAKING}"


reply = answer(sys.stdin.buffer.read().decode())
sys.stdout.write(reply if isinstance(reply, str) else json.dumps(reply))
