import json

import pytest
from pydantic import BaseModel

from skillforge.core.config import set_value
from skillforge.core.errors import SkillforgeError
from skillforge.model import ModelError
from skillforge.model.answer import json_object, plain_text
from skillforge.model.backend import Completion
from skillforge.model.reply import read_completion
from tests.support.model import Reply, http_error


class Note(BaseModel):
    text: str = ""


def limits(server):
    return [request.body["max_tokens"] for request in server.requests]


def thinks_for(tokens):
    def answer(request):
        used = min(tokens, request.body["max_tokens"])
        usage = {"prompt_tokens": 100, "completion_tokens": used}
        usage["completion_tokens_details"] = {"reasoning_tokens": used - 5}
        content, finish = ("{}", "stop") if used == tokens else (None, "length")
        return Reply.of({"content": content}, usage, finish)

    return answer


def hint_of(asked, prompt=""):
    with pytest.raises(ModelError) as raised:
        asked.ask("", prompt, Note)
    return f"{raised.value.message} {raised.value.hint}"


def test_a_model_that_was_seen_to_reason_gets_room(server, model):
    server.always = thinks_for(12_000)
    asked = model()
    assert "cut off at 4,000 tokens. It reasons, so the next call gets 25,000" in hint_of(asked)
    asked.ask("", "", Note)
    again = model()
    again.ask("", "7" * again.room("", Note), Note)
    assert "Raise model.answer_tokens" in hint_of(model(answer_tokens=9000))
    model(answer_tokens=30_000, name="other").ask("", "", Note)
    assert limits(server) == [4000, 25_000, 25_000, 9000, 30_000]
    assert again.budget.spending().tokens == 4100 + 9100 + 3 * 12_100


def test_the_effort_is_sent_only_when_set(server, model):
    server.always = {}
    for effort in ("", "high", "none"):
        model(reasoning_effort=effort).ask("", "", Note)
    assert [request.body.get("reasoning_effort", "") for request in server.requests] == ["", "high", "none"]
    assert limits(server) == [4000, 25_000, 4000]
    server.always = http_error(400, "Unsupported value.")
    assert "change model.reasoning_effort" in hint_of(model(reasoning_effort="max"))
    with pytest.raises(SkillforgeError, match="must be one of none, minimal"):
        model(reasoning_effort="lots")


def test_the_hint_names_the_limit_that_applied_and_no_cap_is_passed(home, server, model):
    server.always = thinks_for(10**6)
    assert "raise model.context_tokens" in hint_of(model(answer_tokens=25_000, context_tokens=16_000))
    assert 15_000 < limits(server)[0] < 16_000
    set_value(home, "budget.daily_tokens", 60_000)
    asked = model(context_tokens=0)
    for _ in range(2):
        assert "15,000 tokens. Raise budget.daily_tokens" in hint_of(asked)
    assert "Today's budget had no more" in hint_of(asked)
    assert 59_000 < asked.budget.spending().tokens <= 60_000
    set_value(home, "budget.daily_tokens", 200_000)
    set_value(home, "budget.daily_cost", 0.1)
    assert "budget.daily_cost" in hint_of(model(output_price=10))
    assert 9990 < limits(server)[-1] <= 10_000


def test_a_server_that_allows_less_room_is_asked_for_less(server, model):
    server.queue(http_error(400, "This model's maximum context length is 32768 tokens."), thinks_for(9000))
    asked = model(reasoning_effort="high")
    assert "at 8,000 tokens. The endpoint refused 25,000" in hint_of(asked)
    assert (limits(server), asked.budget.spending().tokens) == ([25_000, 8000], 8100)


def test_text_parts_are_joined_and_hidden_tokens_charged(server, model):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "word " * 900}]}
    content = [thinking, {"type": "text", "text": '{"text": "a'}, {"type": "text", "text": 'b"}'}]
    usage = {"prompt_tokens": 1500, "completion_tokens": 50, "total_tokens": 17_500}
    server.queue(Reply.of({"content": content}, usage), Reply.of({"content": content}))
    server.queue(Reply(raw=json.dumps({"choices": [], "usage": usage})))
    asked = model()
    assert (asked.ask("", "", Note).text, asked.budget.spending().tokens) == ("ab", 17_500)
    asked.ask("", "", Note)
    assert 900 < (estimate := asked.budget.spending().tokens - 17_500) < 1200
    assert "was empty" in hint_of(asked)
    assert asked.budget.spending().tokens == 35_000 + estimate


@pytest.mark.parametrize(
    ("written", "reasoning", "total", "charged"),
    [
        (950, 900, 1050, 950),
        (50, 900, 1050, 950),
        (50, 900, None, 950),
        (None, None, 150.0, 50),
        (50, 0, 7, 50),
    ],
)
def test_reasoning_counts_once(written, reasoning, total, charged):
    usage = {"prompt_tokens": 100, "completion_tokens": written, "total_tokens": total}
    usage["completion_tokens_details"] = {"reasoning_tokens": reasoning}
    completion = read_completion(Reply.of({"content": "{}"}, usage).raw.encode("utf-8-sig"))
    assert (completion.usage, completion.reasoned) == ((100, charged), bool(reasoning))


@pytest.mark.parametrize(
    "before",
    [
        "",
        "Hmm.\n</think>\n\n",
        'A draft:\n```json\n{"text": "wrong"}\n```\nNo.</think>',
        '<think>It is 5" long. {"text": "</think>"} Or {"text": </think>\n',
        '{"text": "wrong"}</think>More.</think>',
        "[THINK]Hmm.[/THINK]",
    ],
)
def test_only_what_follows_the_thinking_is_the_answer(before):
    answer = {"text": "Close it with </think> {}"}
    for text in (json.dumps(answer), f"```json\n{json.dumps(answer)}\n```"):
        assert json_object(Completion(before + text), "m") == answer
    assert plain_text(Completion(f"{before}Write `</think>`."), "m").strip() == "Write `</think>`."


@pytest.mark.parametrize("text", ["<think>\n```json\n{}\n```", "```json\n{}\n```\n</think>"])
def test_a_draft_is_no_answer(text):
    with pytest.raises(ModelError, match="was empty"):
        json_object(Completion(text), "m")
