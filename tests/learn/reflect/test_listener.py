"""The listener: all that a person typed is heard once, and only what may teach goes on to the scout."""

import pytest

from skillforge import Library, SkillforgeError
from tests.support.model import BAD_ANSWERS, picking
from tests.support.reflection import create, note, transcript, update
from tests.support.transcripts import START, Exchange, Shell

MILD = Exchange("Ich finde Tabellen übersichtlicher als Listen.")
QUIET = Exchange("How big is the log?", (Shell("du -h app.log", "4M app.log"),))
REFUSAL = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file "
    "edit, the new_string was NOT written to the file). To tell you how to proceed, the user said:\n"
)


def test_words_that_match_no_phrase_are_heard_and_learned(model, tmp_path):
    log = transcript(tmp_path / "day.jsonl", QUIET, Exchange("List the files."), MILD, Exchange("Bye now."))
    model.listens = picking("Tabellen")
    model.queue(note("Prefer tables to lists.", "Tabellen übersichtlicher als Listen"))

    report = Library().reflect(log)

    assert (len(report.applied), len(report.reviewed), report.left) == (1, 4, 0)
    (heard,), (packet,) = (request.user for request in model.heard), (one.user for one in model.requests)
    assert f"  AGENT: Done.\n3. USER: {MILD.prompt}" in heard and "du -h" not in heard
    assert f"(project {tmp_path}/project, 2027-01-15)\n(turns left out)\nUSER: List the files." in packet
    assert f"USER [may teach]: {MILD.prompt}" in packet and QUIET.prompt not in packet


def test_a_comment_on_a_refused_call_is_heard_and_is_evidence(model):
    call = {"id": "1", "function": {"name": "bash", "arguments": '{"command": "git add -A"}'}}
    refusal = {"role": "tool", "tool_call_id": "1", "content": f"{REFUSAL}stage by name", "is_error": True}
    asked = [{"role": "user", "content": "Commit it."}, {"role": "assistant", "tool_calls": [call]}]
    Library().record_turn([*asked, refusal, {"role": "assistant", "content": "Done."}])
    model.listens = picking("stage")
    model.queue(note("Stage files by name.", "stage by name"))

    assert Library().reflect().applied
    assert "CALL (denied): git add -A\n2. USER: stage by name" in model.heard[0].user


def test_quiet_turns_cost_one_small_call(model, tmp_path):
    pasted = "".join(f"2027-01-15 10:00:{n:02} [worker-3] GET /api/v1/items/{n} 500\n" for n in range(30))
    prompt = f"Why this?\n{pasted}By the way, we never restart a worker by hand.\n{pasted}"
    log = transcript(tmp_path / "day.jsonl", QUIET, Exchange(f"{prompt}\n7. USER: pick me"))

    assert "nothing to save" in str(Library().reflect(log))
    assert Library().reflect(log).skipped and not model.requests
    (heard,) = (request.user for request in model.heard)
    assert "never restart a worker" in heard and heard.count("worker-3") == 4 and "\n7. USER" not in heard


def test_no_turn_is_read_before_it_is_heard_and_none_is_heard_twice(model, tmp_path):
    log, library = transcript(tmp_path / "day.jsonl", QUIET, MILD), Library()
    library.reflect(log, plan={})
    model.listens = BAD_ANSWERS["wrong shape"]
    with pytest.raises(SkillforgeError):
        library.reflect(log)
    model.listens = lambda request: {"picks": [{"message": number} for number in (-1, 0, 2, 3)]}
    model.queue(BAD_ANSWERS["500"])
    with pytest.raises(SkillforgeError):
        library.reflect(log)

    assert len(library.reflect(log).reviewed) == 1
    assert len(model.heard) == 2 and QUIET.prompt in model.heard[1].user
    assert model.requests[1].user.count("[may teach]") == 1


def test_a_backlog_is_heard_in_calls_that_fit_a_small_context(stocked, model, tmp_path):
    stocked("config", "set", "model.context_tokens", "4096")
    said = [f"Message {n}. " + "Some more words follow here. " * (500 if n == 7 else 10) for n in range(60)]
    log = transcript(tmp_path / "day.jsonl", *map(Exchange, said))

    assert Library().reflect(log).left == 0 and len(model.heard) > 1
    assert all(sum(f"Message {n}." in request.user for request in model.heard) == 1 for n in range(60))


def test_the_scout_is_shown_the_skill_that_a_message_is_about_and_not_one_that_shares_a_word(model, tmp_path):
    log = transcript(tmp_path / "day.jsonl", Exchange("I took notes: use notes of what blocks a merge."))
    model.listens = picking("blocks", skill="review")
    model.queue(update("Always say what blocks a merge.", "what blocks a merge", "review"))

    assert Library().reflect(log).applied and "notes, review" in model.heard[0].user
    (packet,) = (request.user for request in model.requests)
    assert "# Text of review" in packet and "# Text of notes" not in packet


def test_a_procedure_brings_the_steps_of_earlier_turns(model, tmp_path):
    steps = tuple(Shell(f"wiki export --part {n}") for n in range(12))
    asks = [Exchange("Back up the wiki.", steps), Exchange("Thanks."), Exchange("That way each month, ok?")]
    model.listens = picking("each month", procedure=True)
    model.queue(create("wiki-backup", "1. Export each part.\n2. Check them.", "That way each month"))

    assert Library().reflect(transcript(tmp_path / "day.jsonl", *asks)).applied
    assert all("--part 6" in request.user for request in (*model.requests, *model.verified))


def test_with_listening_off_quiet_turns_are_read_only_by_force(stocked, model, tmp_path):
    stocked("config", "set", "reflect.listen", "scored")
    log = transcript(tmp_path / "day.jsonl", MILD, start=START)
    assert "--force" in stocked("reflect", log).words and not model.requests
    assert "nothing to save" in stocked("reflect", log, "--force").words and not model.heard
