from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import no_loss
from skillforge.learn.consolidate.operations import Contradiction, Merge, Move
from skillforge.learn.consolidate.outcome import as_approved, tidy
from skillforge.learn.consolidate.places import workspace_places
from skillforge.learn.consolidate.statements import read_page
from skillforge.learn.consolidate.verifying import Verdict

NOTE, NEXT_NOTE = "memory/2026-03-01.md", "memory/2026-03-02.md"


def pages_of(files):
    files = {"AGENTS.md": files} if isinstance(files, str) else files
    places = workspace_places(Path("project"), {name: name for name in files}, files)
    return [read_page(name, text, places[name]) for name, text in files.items()]


def tidied(files, operation=None, verdict="unanswered"):
    """`operation` is made from the statements' identities, in order. `verdict` is the verifier's."""
    pages = pages_of(files)
    statements = [part.identity for page in pages for part in page.statements]
    operations = [operation(statements)] if operation else []
    verdicts = dict.fromkeys(tidy(pages, operations).in_question, Verdict(verdict))
    outcome = tidy(pages, operations, verdicts=verdicts)
    texts = {name: page.text for name, page in outcome.pages.items()}
    return texts["AGENTS.md"] if isinstance(files, str) else texts, outcome


LINES = st.sampled_from(
    [
        *("# A", "## B", "## Notes", "", "", "- Use it now.", "- Keep it.", "  - Sub.", "1. Step.", "```"),
        *(
            "| a |",
            "Never:",
            "Some plain words.",
            "---",
            "<x>",
            "    code",
            "\ufeff",
            "> Be so kind.",
            "- ",
            "\r",
        ),
    ]
)


@given(st.lists(LINES, max_size=14), st.sampled_from(["\n", "\r\n"]))
def test_any_text_is_read_losslessly_and_tidied_once(lines, newline):
    text = newline.join(lines)
    assert pages_of(text)[0].text == text
    once = tidied(text)[0]
    assert {line.strip() for line in lines if "#" not in line} <= {
        line.strip() for line in once.split("\n")
    } | {""}
    assert tidied(once)[0] == once


@pytest.mark.parametrize(
    "save",
    [str, lambda t: t.replace("\n", "\r\n"), lambda t: f"\ufeff{t}", lambda t: f"\n\n{t}", str.rstrip],
)
def test_an_exact_repeat_goes_and_the_file_keeps_its_shape(save):
    kept = "# Rules\n\n- Use tabs.\n- Wrap at 80.\n"
    text, outcome = tidied(save(f"{kept}\n## Notes\n\n* Use\n  tabs\n"))
    assert text == save(kept)
    assert [(one.text, one.now_text) for one in outcome.removed] == [("Use tabs", "Use tabs.")]


@pytest.mark.parametrize(
    "text",
    [
        "## Frontend\n\n- Use tabs.\n\n## Backend\n\n- Use tabs.\n",
        "## Python 2\n\n- Use tabs.\n\n## Python 3\n\n- Use tabs.\n",
        "- Use tabs.\n\nNever:\n\n- Use tabs.\n",
        "**Go**\n\nIndent with tabs.\n\n**Make**\n\nIndent with tabs.\n",
        "1. Run the tests.\n2. Rebase.\n3. Run the tests.\n",
        "- Run the tests.\n- Rebase.\n- Run the tests.\n- Then push.\n",
        "- Go\n  - Use tabs.\n- Make\n  - Use tabs.\n",
        "```\n- Use tabs.\n- Use tabs.\n```\n",
        "To build, run this.\n\n```\nmake\n```\n\nAfter editing, run this.\n\n```\nmake\n```\n",
        "| a |\n|---|\n| x |\n| x |\n",
        "- Use tabs.\n\n<!-- generated -->\n- Use tabs.\n<!-- end -->\n",
        "- Use tabs. [project: a]\n- Use tabs. [project: b]\n- Use tabs.\n",
        "---\ntags:\n- same one\n- same one\n---\n",
    ],
)
def test_the_same_words_in_another_scope_or_a_sequence_are_no_repeat(text):
    assert tidied(text)[0] == text


@pytest.mark.parametrize(
    ("first", "second", "keeps"),
    [
        ("AGENTS.md", "CLAUDE.md", ["AGENTS.md", "CLAUDE.md"]),
        ("IDENTITY.md", "USER.md", ["IDENTITY.md", "USER.md"]),
        ("SOUL.md", "AGENTS.md", ["AGENTS.md"]),
        (NOTE, "MEMORY.md", ["MEMORY.md"]),
        (NOTE, NEXT_NOTE, [NEXT_NOTE]),
    ],
)
def test_a_repeat_leaves_a_file_only_for_one_that_its_readers_load(first, second, keeps):
    texts, _ = tidied(dict.fromkeys((first, second), "- Likes dry humour.\n"))
    assert [name for name, text in texts.items() if text] == keeps


def test_an_import_makes_a_host_a_reader():
    files = {"AGENTS.md": "- Use tabs.\n", "CLAUDE.md": "@AGENTS.md\n\n## Rules\n\n- Use tabs.\n"}
    assert tidied(files)[0] == {"AGENTS.md": "- Use tabs.\n", "CLAUDE.md": "@AGENTS.md\n"}


def test_daily_notes_lose_reworded_repeats_but_no_event():
    files = {
        NOTE: "- Restarted the server.\n- Don't use yarn.\n",
        NEXT_NOTE: "- Restarted the server.\n- Never use yarn.\n",
    }
    assert tidied(files)[0] == files | {NOTE: "- Restarted the server.\n"}


def test_a_merge_keeps_every_sentence_and_the_project():
    text = "- Use tabs. Wrap at 80. [project: a]\n- Always use tabs. Sort imports. [project: a]\n"
    merged, _ = tidied(text, lambda s: Merge(tuple(s), "Use tabs. Wrap at 80. Sort imports."))
    assert merged == "- Use tabs. Wrap at 80. Sort imports. [project: a]\n"


@pytest.mark.parametrize(
    ("text", "operation", "approved"),
    [
        (
            "- Reply in short sentences.\n- Answer in brief sentences.\n",
            lambda s: Merge(tuple(s), "Reply in brief sentences."),
            "- Reply in brief sentences.\n",
        ),
        ("- Use tabs.\n- Use spaces.\n", lambda s: Contradiction(s[1], s[0]), "- Use spaces.\n"),
        (
            "- Use tabs.\n- Be kind.\n",
            lambda s: Move(s[0], "AGENTS.md", "Frontend"),
            "- Be kind.\n\n## Frontend\n\n- Use tabs.\n",
        ),
    ],
)
def test_what_may_change_the_meaning_waits_for_a_person(text, operation, approved):
    same, outcome = tidied(text, operation)
    assert same == text
    assert [as_approved(outcome.pages, doubt)["AGENTS.md"].text for doubt in outcome.doubts] == [approved]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ("- Indent all code with tabs. [project: a]\n- Use tabs to indent. [project: b]\n", "one project"),
        ("- Indent with tabs.\n- Use tabs to indent. [project: b]\n", "one project"),
        ("- Indent with tabs.\n- Use 2 tabs.\n", "loses '2'"),
        ("- Indent with tabs.\n- Do not use tabs.\n", "loses a negation"),
        ("- Indent with tabs.\n\n## Never\n\n- Use tabs.\n", "loses a negation"),
        ({"AGENTS.md": "- Indent with tabs.\n", "CLAUDE.md": "- Use tabs.\n"}, "would not find it"),
        ({"IDENTITY.md": "- Indent with tabs.\n", "USER.md": "- Use tabs.\n"}, "different people"),
        ({NOTE: "- Switched to tabs.\n", NEXT_NOTE: "- Moved to tabs.\n"}, "its day"),
    ],
)
def test_a_verifier_that_agrees_cannot_overrule_the_accounting(files, reason):
    same, outcome = tidied(files, lambda s: Merge(tuple(s), "Indent with tabs."), "follows")
    assert same == files and reason in outcome.refused[0]


def test_a_merge_takes_the_first_listed_place_that_all_its_readers_load():
    files = {
        "SOUL.md": "## Voice\n\n- Keep replies short.\n",
        "AGENTS.md": "## Chat\n\n- Short replies are best.\n",
    }
    texts, _ = tidied(files, lambda s: Merge(tuple(s), "Keep replies short."), "follows")
    assert texts == {"SOUL.md": "", "AGENTS.md": "## Chat\n\n- Keep replies short.\n"}


def test_a_verified_move_puts_a_rule_with_the_others_of_its_heading():
    text = "# A\n\n## Testing\n\n* Test first.\n\nNever:\n\n- Skip CI.\n\n## Misc\n\n- Keep tests fast.\n"
    moved, outcome = tidied(text, lambda s: Move(s[-1], "AGENTS.md", "testing"), "follows")
    assert moved == "# A\n\n## Testing\n\n* Test first.\n* Keep tests fast.\n\nNever:\n\n- Skip CI.\n"
    assert outcome.removed[0].now_line == 6


def test_a_rule_is_not_moved_to_where_its_host_would_miss_it_or_into_open_code():
    for target, reason in (("CLAUDE.md", "does not load"), ("AGENTS.md", "read differently")):
        files = {"SOUL.md": "- Keep tests fast.\n", target: "```\nunclosed\n"}
        texts, outcome = tidied(files, lambda s, target=target: Move(s[0], target, "Tests"))
        assert texts == files and reason in outcome.refused[0]


def test_unrelated_rules_are_no_contradiction():
    _, outcome = tidied("- Run the tests.\n- Never push to main.\n", lambda s: Contradiction(*s))
    assert not outcome.doubts and "about one thing" in outcome.refused[0]


def test_a_private_note_is_not_made_public_unasked():
    files = {"MEMORY.md": "- The salary review is in May.\n", "AGENTS.md": "# Rules\n"}
    texts, outcome = tidied(files, lambda s: Move(s[0], "AGENTS.md", "Salary"), "follows")
    assert texts == files and "more readers" in outcome.doubts[0].why


def test_a_private_repeat_goes_unasked_only_if_the_public_words_stay():
    files = {"AGENTS.md": "- Avoid meetings on Monday.\n", "MEMORY.md": "- No meetings on Monday, please.\n"}
    for wording, left in (("Avoid meetings on Monday.", ""), ("No Monday meetings.", files["MEMORY.md"])):
        texts, _ = tidied(files, lambda s, wording=wording: Merge(tuple(s), wording), "follows")
        assert texts == files | {"MEMORY.md": left}


def test_a_saboteur_loses_nothing():
    runs = [no_loss.one_run(seed) for seed in range(60)]
    assert sum(run["lost"] + run["invented"] for run in runs) == 0
    assert sum(run["lost with the merges unchecked"] for run in runs) > 100
    assert sum(run["merged or moved at the model's word"] for run in runs) > 20
