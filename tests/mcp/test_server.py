import asyncio
import os
import sys
from pathlib import Path
from subprocess import run

from mcp import Client, StdioServerParameters

from tests.support.library import write_files
from tests.support.model import ScriptedModel

RULE = "Always name the owner of each action."


def call_all(*calls):
    async def session():
        command = StdioServerParameters(
            command="skillforge", args=["mcp", "--host", "claude"], env=dict(os.environ)
        )
        async with Client(command) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(session())


def test_a_client_reads_and_its_writes_are_automatic(stocked, tmp_path):
    write_files(tmp_path, {"CLAUDE.md": "# Rules\n"})
    stocked("new", "hidden", "--description", "Use for a hidden review.")
    stocked("disable", "hidden")
    stocked("pin", "review")
    listed, found, read, taught, proposed, *refused = call_all(
        ("list_skills", {}),
        ("search_skills", {"query": "reviewing my change"}),
        ("read_skill", {"name": "notes"}),
        ("record_lesson", {"skill": "notes", "rule": RULE}),
        ("propose_instruction", {"rule": "Always run the linter before a commit."}),
        ("read_skill", {"name": "hidden"}),
        ("read_skill", {"name": "notes", "file": "../../../../config.toml"}),
        ("record_lesson", {"skill": "review", "rule": RULE}),
        ("record_lesson", {"skill": "notes", "rule": f"Always sign in with ghp_{'a1B2' * 9} first."}),
    )
    assert [skill["name"] for skill in listed.structured_content["result"]] == ["notes", "review"]
    assert [skill["name"] for skill in found.structured_content["result"]] == ["review"]
    assert "Do step 8 of notes." in read.content[0].text
    assert "skillforge revert" in taught.content[0].text and RULE in stocked.text("notes")
    assert (
        stocked.git("log", "-1", "--format=%(trailers:key=Actor,valueonly)", "--", "skills/notes") == "agent"
    )
    (proposal,) = stocked("proposals", "list", "--json").json
    assert proposal["id"] in proposed.content[0].text and "CLAUDE.md" in proposal["summary"]
    assert (tmp_path / "CLAUDE.md").read_text() == "# Rules\n"
    for result, cause in zip(refused, ("disabled", "no file", "pinned", "secret"), strict=True):
        assert result.is_error and cause in result.content[0].text


def test_a_client_remembers_for_its_project_and_forgets(stocked, tmp_path):
    fact = {"text": "The fiscal year starts in April.", "said": "our fiscal year starts in April"}
    saved, forgotten = call_all(("remember", fact), ("forget", {"said": "Forget that."}))
    assert f"Saved in memory, for the project {tmp_path}" in saved.content[0].text
    assert f"Forgot: {fact['text']}" in forgotten.content[0].text
    assert "fiscal" not in stocked("context").out


def test_the_example_agent_learns_from_a_correction(stocked, home):
    example = [sys.executable, Path(__file__).parents[2] / "examples/own_agent.py"]
    fact = {"text": "The fiscal year starts in April.", "evidence": "our fiscal year starts in April"}
    with ScriptedModel("Here they are.", "Sorry.", {"facts": [fact]}, always="April.") as model:
        model.configure(home)
        said = "Write the notes.\nNo, that's wrong: our fiscal year starts in April.\n"
        assert run(example, input=said, text=True, capture_output=True, check=True).stdout.startswith("Here")
        run(example, input="When does the year start?\n", text=True, capture_output=True, check=True)
    assert "Do step 8 of notes." in model.requests[0].system and fact["text"] not in model.requests[0].system
    assert fact["text"] in model.requests[3].system
