"""Corrections that came back: which messages count, why, and what is proposed."""

import sqlite3
from contextlib import closing

import pytest

from skillforge import Library
from skillforge.learn.prove.cases import Case
from tests.support.library import write_files
from tests.support.model import BAD_ANSWERS, ScriptedModel, listed_skills, matching, picking, verdict
from tests.support.proposals import Clock
from tests.support.reflection import FACT, FISCAL, QUOTE, RULE, note, transcript, update
from tests.support.transcripts import Exchange

HOUR = 3600
AGAIN = "Like I said, whatever breaks users goes up top."
FIRMER = "In release notes, list any breaking changes before all else."
SAME = {"verdicts": [{"rewrite": 1, **verdict("follows")}]}


@pytest.fixture
def model(home, stocked):
    with ScriptedModel(always={}) as server:
        server.configure(home)
        server.listens, server.matches = picking("top"), matching("top", "breaking changes")
        yield server


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def library(model, clock):
    return Library(clock=clock)


@pytest.fixture
def repeat(library, clock, tmp_path):
    """An hour later, hold a conversation with a request and then a correction, and reflect on it."""

    def talk(skill="", words=AGAIN, folder="shop", began=HOUR, more=()):
        start = clock.now + began
        clock.now += 2 * HOUR
        exchanges = (Exchange("Write the changelog", skill=skill), *more, Exchange(words, skill="notes"))
        log = transcript(
            tmp_path / f"chat-{clock.now}.jsonl", *exchanges, folder=tmp_path / folder, start=start
        )
        return library.reflect(log)

    return talk


def causes(library):
    return [one.cause for one in reversed(library.learning().repeats)]


def test_an_unloaded_skill_gets_a_description_and_then_its_rule_moves_with_its_test(
    stocked, library, model, repeat
):
    library.teach("notes", RULE)
    case = Case("notes", "first", "Write notes for 2.0", ("It starts with the break.",), lesson=RULE)
    write_files(stocked.worktree, {case.path: case.as_file().data})
    sharper = "Use when asked for notes. Use when asked for a changelog."
    model.picks = lambda request: {
        "skills": [n for n, d in listed_skills(request).items() if "changelog" in d]
    }
    model.queue({}, {"description": sharper, "rewrites": []})

    (first,) = repeat().proposed
    assert not repeat().proposed and RULE in stocked.text("notes")
    said = stocked("stats").words
    assert said.startswith("1 lesson learned, 2 conversations since") and "2 corrections came back" in said
    assert RULE in said and "Its skill was not loaded." in said and f"proposals show {first.proposal}" in said
    assert {(one.state, one.proposal) for one in library.fates("breaks users")} == {
        ("repeated", first.proposal)
    }

    assert not library.unkept()

    library.approve(first.proposal)
    assert sharper in stocked.text("notes")
    library.approve(repeat().proposed[0].proposal)
    assert RULE not in stocked.text("notes") and RULE in library.context()
    assert stocked.git("ls-files", "tests") == "tests/_memory/first.toml"

    repeat()
    found = stocked("stats", "--repeats", "--json").json
    assert causes(library) == ["not loaded"] * 3 + ["ignored"]
    assert found["lessons"] == 1 and len({one["commit"] for one in found["repeats"]}) == 1


def test_an_ignored_rule_is_reworded_and_nothing_follows_a_rejection(stocked, library, model, repeat, home):
    library.teach("notes", RULE)
    model.rewords = {"rule": FIRMER}
    model.queue({}, SAME)
    (filed,) = repeat("notes").proposed
    assert causes(library) == ["ignored"] and library.proposal(filed.proposal).verified == "follows"

    library.reject(filed.proposal)
    home.state.unlink()
    assert not repeat("notes").proposed
    assert "was rejected" in library.learning("notes").repeats[0].remedy
    assert not library.learning("review").repeats

    library.approve(filed.proposal, reopen=True)
    assert f"- {FIRMER}\n" in stocked.text("notes") and RULE not in stocked.text("notes")


def test_words_that_mean_something_else_give_way_to_a_move_unless_the_skill_is_pinned(library, model, repeat):
    library.teach("notes", RULE)
    library.pin("notes")
    assert not repeat("notes").proposed and "pinned" in library.learning().repeats[0].remedy
    library.unpin("notes")
    model.rewords = {"rule": FIRMER}
    model.queue({}, {"verdicts": [{"rewrite": 1, **verdict("wrong")}]})
    assert [one.summary for one in repeat("notes").proposed] == [f"Move from notes to memory: {RULE}"]


def test_a_step_that_its_skill_needs_is_copied_to_memory_and_watched_there(stocked, library, model, repeat):
    stocked.file("notes").write_text(stocked.text("notes").replace("Do step 2 of notes.", RULE))
    library.teach("review", "Read the tests first.")
    library.approve(repeat().proposed[0].proposal)
    assert RULE in stocked.text("notes") and RULE in library.context()
    repeat()
    assert causes(library) == ["not loaded", "ignored"] and library.learning().lessons == 2


def test_a_lesson_that_could_not_reach_the_conversation_is_not_blamed(
    library, model, repeat, clock, tmp_path
):
    (tmp_path / "shop").mkdir()
    library.teach("notes", RULE, project=tmp_path / "shop")
    repeat(began=-30)
    repeat(folder="blog")
    library.config_set("context.characters", 100)
    repeat()
    model.matches = matching("top", "breaking changes", "reminds")
    repeat()
    library.config_set("autonomy", "review")
    library.reflect(
        transcript(tmp_path / "old.jsonl", FISCAL, folder=tmp_path / "shop", start=clock.now),
        {"facts": [FACT]},
    )
    model.matches = matching("top", "fiscal")
    repeat()

    expected = ["learned too late", "another project's", "no room", "said in advance", "still a proposal"]
    assert causes(library) == expected
    assert library.learning().came_back == 0 and len(library.proposals()) == 1


def test_the_first_telling_a_change_of_mind_and_an_undone_lesson_are_no_repeats(library, model, repeat):
    model.queue(update())
    assert repeat(words=f"No, {QUOTE}.").applied and not model.compared

    model.matches = matching("top", "breaking changes", "changes")
    repeat(words="Actually, put the fixes on top.")
    assert len(model.compared) == 1

    model.matches = matching("top", "breaking changes")
    replaced = [{"old": RULE, "new": "List breaking changes last."}]
    model.queue(update(evidence="Not on top after all", add=[], replace=replaced))
    (changed,) = repeat(words="Not on top after all.").applied
    library.revert(changed.commit)
    library.revert(library.why("notes", RULE)[0].commit)
    repeat()
    assert len(model.compared) == 1 and not causes(library) and library.learning().lessons == 0


def test_a_failed_call_blocks_no_lesson_and_the_message_counts_once_later(library, model, repeat, tmp_path):
    library.teach("notes", RULE)
    answer, model.matches = model.matches, BAD_ANSWERS["prose"]
    model.queue(note("The team uses tablets.", "We all use tablets"))
    report = repeat(more=[Exchange("We all use tablets.")])
    assert report.applied and "next run" in report.warnings[0] and not causes(library)

    model.matches = answer
    (log,) = tmp_path.glob("chat-*")
    (tmp_path / "copy.jsonl").write_bytes(log.read_bytes())
    for path in (log, tmp_path / "copy.jsonl"):
        library.reflect(path, force=True)
    assert causes(library) == ["not loaded"] and len(model.compared) == 2


def test_the_likeliest_of_many_lessons_is_shown_within_the_limit(stocked, library, model, repeat):
    facts = "".join(f"- The printer in room {number} takes large paper only.\n" for number in range(900))
    write_files(stocked.worktree, {"memory/MEMORY.md": facts})
    library.teach("notes", RULE)
    repeat(words="Again, breaking changes on top.")
    (request,) = model.compared
    assert f"1. LESSON (notes): {RULE}" in request.user and 50 < request.user.count("printer") < 900


def test_records_are_redacted_lose_their_words_and_go_with_an_excluded_project(library, repeat, clock, home):
    def stored():
        with closing(sqlite3.connect(home.state)) as db:
            return [said for (said,) in db.execute("SELECT said FROM repeats")]

    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    library.teach("notes", RULE)
    repeat(words=f"{AGAIN} Use {key}.")
    assert AGAIN in stored()[0] and key not in stored()[0]
    clock.now += 91 * 24 * HOUR
    assert library.learning().came_back == 1 and stored() == [""]
    library.config_set("learn.exclude", ["shop"])
    library.reflect()
    assert stored() == []
