"""Finding things out: the first view, search, a skill, spending and stalls."""

import json
import time

from playwright.sync_api import expect

from skillforge import Library
from skillforge.features import open_context
from skillforge.library.proposals import submit
from tests.support import web
from tests.support.hooks import Host
from tests.support.model import Reply, ScriptedModel, matching, picking
from tests.support.proposals import Clock, lesson
from tests.support.reflection import CORRECTION, RULE, transcript, update
from tests.support.transcripts import Exchange, Shell

CORRECTED = CORRECTION._replace(skill="notes")
TEST = {"prompt": "Write notes for 2.0, which drops Python 3.9.", "expect": ["list them first"]}


def test_the_first_view_tells_what_is_new_whether_it_helped_and_what_waits(
    stocked, home, page, visit, tmp_path
):
    library = Library(clock=(clock := Clock(time.time() - 7200)))
    library.teach("review", "Read the tests first.")
    with web.serving() as earlier:
        page.request.get(earlier)
    with ScriptedModel(update(test=TEST), always={}) as model:
        model.configure(home)
        library.reflect(transcript(tmp_path / "first.jsonl", CORRECTED, start=clock.now - 60))
        model.listens, model.matches = picking("top"), matching("top", "breaking changes")
        clock.now += 3600
        again = Exchange("Write the changelog", skill="notes"), Exchange("Like I said, those go up top.")
        library.reflect(transcript(tmp_path / "again.jsonl", *again, start=clock.now - 600))

    visit("/")
    page.reload()  # which is the same look
    expect(page.locator("h1").first).to_contain_text("Since you last looked")
    expect(page.locator("#learned li")).to_have_count(1)
    for words in (RULE, "verified: follows", "trial: helps", "came back 1 time"):
        expect(page.locator("#learned li")).to_contain_text(words)
    expect(page.locator("#helped .figures")).to_have_text("2 lessons in all 1 proved to help 1 came back")
    expect(page.locator("#helped rect.came-back")).to_contain_text("1 came back in the week of")
    expect(page.locator("#needs li")).to_have_text("Review 1 proposal")

    page.get_by_role("link", name="Skills").click()
    page.get_by_role("link", name="notes").click()
    for words in (RULE, TEST["prompt"], "list them first", "trial: helps"):
        expect(page.locator("#tests")).to_contain_text(words)


def test_a_lesson_is_found_by_a_word_its_skill_project_kind_or_maker(stocked, page, visit, tmp_path):
    (tmp_path / "shop").mkdir()
    submit(open_context(), lesson("notes", f"Mind the {'very ' * 25}odd Zebra."))  # too long for a subject
    stocked.teach("review", "Be kind.")
    stocked.teach("notes", "Quote prices.", "--project", tmp_path / "shop")
    visit("/")
    titles = page.locator("article h2")
    page.keyboard.press("/")
    page.keyboard.type("zebra\n")
    expect(titles).to_contain_text(["mind the very"])
    expect(titles).to_have_count(1)

    page.get_by_role("searchbox").fill("")
    for name, option, found in (
        ("Kind", {"label": "lesson"}, ["be kind", "mind the very"]),
        ("Who", {"label": "By a person"}, ["be kind"]),
        ("Skill", {"label": "notes"}, []),
        ("Kind", {"label": "Any kind"}, ["quote prices", "Merge office", "Add"]),
        ("Project", {"index": 1}, ["quote prices"]),
    ):
        with page.expect_navigation():
            page.get_by_label(name, exact=True).select_option(**option)
        expect(titles).to_contain_text(found)
        expect(titles).to_have_count(len(found))


def test_a_skills_timeline_has_only_its_part_of_an_update(stocked, upstream, page, visit):
    upstream.edit("notes", "30 seconds", "an hour")
    upstream.edit("review", "30 seconds", "a fortnight")
    stocked("update")
    visit("/skills/notes")
    page.get_by_role("link", name="Its timeline").click()
    expect(page.locator("article ins").first).to_be_visible()
    expect(page.locator("main")).to_contain_text("an hour")
    expect(page.locator("main")).not_to_contain_text("fortnight")
    expect(page.get_by_role("button", name="Undo for all 2 skills").first).to_be_visible()
    page.get_by_role("link", name="See all").first.click()
    expect(page.locator("main")).to_contain_text("fortnight")


def test_the_months_cost_is_what_the_provider_reported_by_purpose_and_model(
    stocked, home, page, visit, tmp_path
):
    def billed(answer, read, written, reasoning):
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
            "prompt_tokens_details": {"cached_tokens": 0},
            "completion_tokens_details": {"reasoning_tokens": reasoning},
        }
        return Reply.of({"role": "assistant", "content": json.dumps(answer)}, usage)

    web.spend(home, 777, days_ago=32)
    for key, value in {
        "input_price": 100,
        "output_price": 1000,
        "verifier": "careful",
        "trust_verifier": "true",
    }.items():
        stocked("config", "set", f"model.{key}", value)
    with ScriptedModel(billed(update(), 9000, 700, 500)) as model:
        model.configure(home)
        model.listens = billed({"picks": []}, 1000, 300, 0)
        model.verifies = billed({"reason": "It does.", "verdict": "follows"}, 2000, 50, 20)
        assert Library().reflect(transcript(tmp_path / "chat.jsonl", CORRECTED)).applied
    visit("/spending")
    expect(page.locator("#month .figures")).to_have_text("2.25 spent 13,050 tokens 3 calls")
    rows = [row.split() for row in page.locator("#month tbody tr").all_inner_texts()]
    assert rows == [
        ["learning", "2", "11,000", "2.00"],
        ["verifying", "1", "2,050", "0.25"],
        ["careful", "1", "2,050", "0.25"],
        ["scripted", "2", "11,000", "2.00"],
    ]
    page.locator("#month h2 a").click()
    expect(page.locator("#month")).to_contain_text("777 tokens")


def test_a_stall_that_the_hook_recorded_opens_with_its_steps_and_conversation(stocked, page, visit, tmp_path):
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    shell = Shell(f"GITHUB_TOKEN={key} pytest totals", "AssertionError: 99.99 != 100", 1)
    log = transcript(
        tmp_path / "s1.jsonl", Exchange("Fix the rounding", (shell,) * 4), start=time.time() - 60
    )
    stocked("connect", "claude")
    call = {"tool_name": "Bash", "tool_input": {"command": shell.command}, "error": shell.output}
    for _ in range(4):
        Host().fire("PostToolUseFailure", transcript_path=str(log), **call)
    visit("/stalls")
    page.get_by_role("link", name="Loop, steps 1 to 4").click()
    for words in ("2 times in steps 3 to 4", "pytest", "failed"):
        expect(page.locator("#steps")).to_contain_text(words)
    expect(page.locator("#conversation details[open]")).to_contain_text(f"pytest totals{shell.output}")
    expect(page.locator("#conversation blockquote")).to_contain_text("Fix the rounding")
    expect(page.locator("#conversation details")).to_have_count(4)
    assert key not in page.content()

    log.unlink()
    page.reload()
    expect(page.locator("#conversation")).to_contain_text("Its transcript is gone")


def test_skills_fit_a_phone_with_nothing_to_scroll_sideways(stocked, page, visit):
    name = "a-skill-whose-name-is-as-long-as-the-format-allows-any-to-be"
    stocked("new", name, "--description", f"Use for https://example.com/{'long' * 30}.")
    stocked("pin", name)
    page.set_viewport_size({"width": 320, "height": 600})
    visit("/skills")
    expect(page.get_by_role("link", name=name)).to_be_visible()
    edges = page.locator("body *").evaluate_all("all => all.map(one => one.getBoundingClientRect().right)")
    assert max(edges) <= 320
