"""Reading a test, and running it on one version or two."""

from itertools import cycle

import pytest

from skillforge.core.files import File
from skillforge.features import open_context
from skillforge.learn.prove.cases import Case, read_cases
from skillforge.learn.prove.guidance import NO_GUIDANCE, guidance_for
from skillforge.learn.prove.trials import Trials
from tests.support.model import BAD_ANSWERS, ScriptedModel

CASE = Case(
    "notes", "steps", "Write the notes.", ("step 8 of notes",), contains=("STEP 1",), lacks=("zebra",)
)


@pytest.fixture
def model(home, stocked):
    with ScriptedModel() as server:
        server.configure(home)
        yield server


def test_a_file_reads_alike_however_it_was_saved_and_a_malformed_one_is_named(stocked):
    text = CASE.as_file().text
    files = {
        "steps": ("\ufeff" + text.replace("\n", "\r\n")).encode(),
        "utf16": text.encode("utf-16"),
        "misspelt": text.replace("lacks", "lack").encode(),
        "unfailing": b'prompt = "Hello."',
        "broken": b"prompt = ",
    }
    changes = {f"tests/notes/{name}.toml": File(data) for name, data in files.items()}

    cases, malformed = read_cases(open_context().revision().with_changes(changes), "notes")

    assert cases == [CASE] and len(malformed) == 4
    assert any("lack: extra" in one.fault for one in malformed)


def test_a_difference_is_repeated_and_every_result_is_cached(model):
    context = open_context()
    guidance = guidance_for(context.revision(), CASE)

    assert all(Trials(context).compare(CASE, NO_GUIDANCE, guidance).is_gain for _ in range(2))
    assert (len(model.tried), len(model.judged)) == (4, 2)
    assert "response_format" not in model.tried[0].body


def test_one_unlucky_answer_is_no_failure(model):
    answers = cycle(["A zebra.", *["Step 1, and step 8 of notes."] * 2])
    model.acts = lambda _: next(answers)
    result = Trials(open_context()).run(CASE, NO_GUIDANCE)
    assert (result.status, result.passes, result.trials) == ("passed", 2, 3)


@pytest.mark.parametrize("failure", [{"acts": BAD_ANSWERS["500"]}, {"judges": {"marks": []}}])
def test_a_runner_or_judge_that_fails_gives_no_result(model, failure):
    vars(model).update(failure)
    trials = Trials(context := open_context())
    guidance = guidance_for(context.revision(), CASE)

    assert {trials.run(CASE, guidance).status for _ in range(4)} == {"not run"}
    assert len(model.tried) == 2 and trials.cached(CASE, guidance) is None
