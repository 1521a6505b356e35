"""What `why`, `log` and `status` say of words that were heard, kept or not."""

import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from skillforge import Library, SkillforgeError
from skillforge.core.home import Home
from skillforge.learn.heard import Hearings, Pick, Stage, Unkept
from skillforge.learn.journal import REFLECT, Journal
from skillforge.library.proposals import expire, submit
from skillforge.observe.ledger import open_ledger
from skillforge.transcripts.turn import Note, Turn
from tests.support import web
from tests.support.model import ScriptedModel, picking, verdict
from tests.support.proposals import Clock, lesson, propose
from tests.support.reflection import CORRECTION, FACT, FISCAL, QUOTE, RULE, note, transcript, update
from tests.support.transcripts import Exchange

DAY = 86400
TABS = "I like tabs better for indenting."
TOO_WIDE = "It was said of one Makefile."


@pytest.fixture
def library(stocked):
    return Library(clock=Clock())


@pytest.fixture
def talk(library, tmp_path):
    """Hold a conversation in a watched folder."""
    library.config_set("observe.paths", [str(tmp_path / "logs")])
    return lambda *exchanges: transcript(
        tmp_path / "logs" / "chat.jsonl", *exchanges, folder=tmp_path / "shop"
    )


def hear(library, picks=(), unkept=(), reflected=True):
    """Record what reflection would of the first turn."""
    library.observe()
    with open_ledger(Home(), "default") as ledger:
        turn = min((turn for turn, _ in ledger.kept()), key=lambda turn: turn.time)
        hearings, now = Hearings(ledger), library._context.clock()
        hearings.record([turn], {turn.id: picks})
        hearings.record_unkept([Unkept(now, f"run-{now}", turn.id, *fields) for fields in unkept])
        ledger.mark_reflected([turn.id] * reflected)


def refuse_tabs(library):
    hear(library, [Pick(0)], [("tabs better", "notes", "Always use tabs.", Stage.VERIFIER, TOO_WIDE)])


def only(library, words="indent tabs"):
    [fate] = library.fates(words)
    return fate


def rows(table):
    with closing(sqlite3.connect(Home().state)) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def set_model(library):
    library.config_set("model.command", "false")


def test_an_unread_message_names_the_first_obstacle(library, talk, home):
    talk(Exchange(TABS))
    assert (only(library).state, only(library).hint) == ("unread", "`skillforge init` finds one.")
    assert not home.state.exists()

    set_model(library)
    journal = Journal(library._context)
    with journal.recording(REFLECT):
        pass
    assert "cooling down until" in only(library).reason
    web.spend(home, 200_000)
    assert "budget.daily_tokens" in only(library).hint
    library.config_set("budget.daily_runs", 1)
    assert "budget.daily_runs" in only(library).hint
    with suppress(SkillforgeError), journal.recording(REFLECT):
        raise SkillforgeError("The key was refused.")
    assert "The key was refused." in only(library).reason
    library.config_set("learn.enabled", False)
    assert "learn.enabled true" in only(library).hint


def test_a_heard_message_is_traced_through_each_stage(library, talk):
    talk(Exchange(TABS), Exchange("Show me the readme."))
    hear(library, reflected=False)
    assert only(library).state == "heard"
    hear(library, [Pick(0, "notes")], reflected=False)
    assert only(library).state == "picked"

    hear(library, [Pick(0, "notes")], [(TABS, "", "", Stage.SCOUT, "A passing remark.")])
    fate = only(library)
    assert (fate.state, fate.said) == ("undrafted", TABS) and "A passing remark." in fate.reason
    assert "skillforge teach notes" in fate.hint and library.unkept("notes")

    library._context.clock.now += DAY
    refuse_tabs(library)
    fate = only(library)
    assert (fate.state, fate.stage, fate.lesson) == ("dropped", "verifier", "Always use tabs.")


def test_one_reflection_leaves_an_answer_for_every_message(stocked, library, talk, home):
    log = talk(
        CORRECTION, FISCAL, Exchange(TABS), Exchange("Lovely weather in Hue."), Exchange("Open the readme.")
    )
    plan = update() | {"facts": [FACT, *note("The user indents with tabs.", "like tabs better")["facts"]]}
    passed_over = {"passed_over": [{"evidence": "Lovely weather", "reason": "Small talk."}]}
    verdicts = {RULE: verdict("follows"), FACT["text"]: verdict("doubtful"), "": verdict("wrong", TOO_WIDE)}
    with ScriptedModel(always=plan | passed_over) as model:
        model.configure(home)
        model.listens = picking("breaking", "fiscal", "tabs", "weather")
        model.verifies = lambda request: next(
            verdicts[text] for text in verdicts if text in request.user[-400:]
        )
        library.reflect()

        found = [only(library, words) for words in ("top changes", "april", "tabs", "hue weather", "readme")]
        assert [fate.state for fate in found] == ["learned", "proposed", "dropped", "undrafted", "heard"]
        assert [fate.verified for fate in found[:2]] == ["follows", "doubtful"]
        assert TOO_WIDE in found[2].reason and "Small talk." in found[3].reason
        assert "2 things heard and not kept" in stocked("status").words
        assert TOO_WIDE not in stocked.git("log", "--all", "--patch")

        model.verifies = verdict("follows")
        library.reflect(log, {"facts": plan["facts"][1:]})
        assert only(library, "tabs").state == "learned"


def test_a_turn_that_did_not_score_is_unsent_until_it_is_forced(library, talk, home):
    talk(Exchange(TABS))
    library.config_set("reflect.listen", "scored")
    with ScriptedModel({}) as model:
        model.configure(home)
        library.reflect()
        assert only(library).state == "unsent"
        library.reflect(force=True)
    assert only(library).state == "heard"


def test_each_message_of_a_turn_has_its_own_fate(library, monkeypatch):
    turn = Turn("t1", "chat", "claude", "Format the report.", events=[Note("typed", TABS)])
    monkeypatch.setattr("skillforge.learn.remembering.turns_from_messages", lambda *_: [turn])
    library.record_turn([])
    refusal = ("tabs better", "notes", "Always use tabs.", Stage.CHECK, "notes is pinned.")
    hear(library, [Pick(1)], [refusal], reflected=False)
    assert (only(library).state, only(library, "report format").state) == ("dropped", "heard")

    library.config_set("reflect.quote_evidence", False)
    assert library.reflect(plan=update("Always use tabs.", "like tabs better")).applied
    assert (only(library).state, only(library, "report format").state) == ("learned", "heard")


def test_a_lesson_is_followed_through_git_even_without_the_ledger(stocked, library, talk, home):
    log = talk(CORRECTION, FISCAL)
    fact, rule = (done.commit for done in library.reflect(log, update() | {"facts": [FACT]}).applied)
    assert (only(library, "april fiscal").commit, only(library, "april fiscal").target) == (fact, "facts")
    assert only(library, "top breaking").said == CORRECTION.prompt

    home.state.unlink()
    log.unlink()
    fate = only(library, "top breaking")
    assert (fate.state, fate.commit, fate.said) == ("learned", rule, QUOTE) and "But" not in fate.reason
    library.revert(rule, why="Not for patch releases.")
    fate = only(library, "top breaking")
    assert fate.state == "reverted" and "Not for patch releases." in fate.reason
    stocked(*fate.hint.split("`")[1].split()[1:])
    assert only(library, "top breaking").state == "learned"

    library.edit("notes", lambda text: text.replace(RULE, "Sort by date."))
    assert "a later change" in only(library, "top breaking").reason
    library.remove("notes")
    assert "restore notes" in only(library, "top breaking").hint


def test_a_proposal_is_followed_to_its_verdict(library):
    first, second = (
        propose(library, lesson("notes", f"Be {one}.", quote=one)) for one in ("brief", "polite")
    )
    assert (only(library, "brief").state, only(library, "brief").proposal) == ("proposed", first)
    library.reject(first, "Too curt.")
    assert only(library, "brief").state == "rejected" and "Too curt." in only(library, "brief").reason
    library._context.clock.now += 31 * DAY
    expire(library._context)
    assert only(library, "polite").state == "expired"
    library.approve(second, reopen=True)
    assert only(library, "polite").state == "learned"


def test_why_takes_words_with_or_without_a_skills_name(stocked, library, talk, tmp_path):
    talk(Exchange(TABS))
    refuse_tabs(library)
    before = stocked.git("count-objects")
    for words in (["tabs"], ["indenting", "TABS"], ["like tabs", "for", "indent"]):
        said = stocked("why", *words).words
        assert TABS in said and TOO_WIDE in said and said.endswith('`skillforge teach notes "RULE"`')
    assert stocked("why", "indent tabs", "--json").json[0]["state"] == "dropped"
    assert "skillforge why 'use tabs'" in stocked.refuses("why", "notes", "use tabs")
    assert "no skill named" in stocked.refuses("why", "indenting", "tabs", "--json")
    assert "Did you mean 'notes'?" in stocked.refuses("why", "nots", "step")
    assert str(tmp_path / "logs") in stocked("why", "kubernetes").words
    assert "no words" in stocked.refuses("why", "?!")
    assert stocked.git("count-objects") == before


def test_with_no_library_nothing_is_made(forge, home):
    assert "skillforge connect" in forge("why", "tabs").words
    assert forge("log", "--unkept", "--json").json == []
    assert not home.root.exists()


def test_log_and_status_tell_of_a_refusal_once(stocked, library, talk):
    talk(Exchange(TABS))
    assert "not kept" not in stocked("log").words + stocked("status").words
    plain = stocked("log", "--json").json
    refuse_tabs(library)
    refuse_tabs(library)

    assert stocked("log", "--unkept").words.count(TOO_WIDE) == 1
    assert "not kept: 1. `skillforge log notes --unkept`" in stocked("log", "notes").words
    assert "not kept" not in stocked("log", "review").words
    assert stocked("log", "review", "--unkept", "--json").json == []
    assert "Did you mean" in stocked.refuses("log", "nots", "--unkept")
    assert stocked("log", "--json").json == plain
    assert "1 thing heard and not kept" in stocked("status").words
    library._context.clock.now += 8 * DAY
    assert "unkept" not in [note.topic for note in library.status().notes]


def test_a_reason_outlives_its_turn_but_not_for_ever(library, talk):
    talk(Exchange(TABS))
    refuse_tabs(library)
    library._context.clock.now += 31 * DAY
    library.observe()
    assert rows("heard") == 0 and TOO_WIDE in only(library, "better tabs").reason
    library._context.clock.now += 60 * DAY
    library.reflect(plan={})
    assert rows("unkept") == 0 and only(library, "better tabs").state == "unknown"


def test_records_are_bounded_and_redacted(library, talk):
    talk(Exchange(TABS))
    secret = "ghp_" + "a1B2" * 9
    hear(library, unkept=[(f"{n} {secret}", "", "", Stage.SCOUT, "no " * 200) for n in range(1001)])
    newest, *others = library.unkept()
    assert len(others) == 999 and newest.said.startswith("1000 ") and newest.reason.endswith("…")
    assert secret.encode() not in Home().state.read_bytes()


def test_an_excluded_project_is_forgotten(library, talk):
    talk(Exchange(TABS))
    library.observe()
    with open_ledger(Home(), "default") as ledger:
        misquoted = Unkept(library._context.clock(), "r1", "", "tabs!", "facts", "Tabs.", Stage.CHECK, "No.")
        Hearings(ledger).record_unkept([misquoted])
    refuse_tabs(library)
    library.config_set("learn.exclude", ["elsewhere"])
    assert len(library.unkept()) == 2
    library.config_set("learn.exclude", ["shop"])
    assert only(library, "tabs").state == "unknown" and rows("unkept") == 0


def test_log_loads_no_transcript_reader_and_outlasts_an_unusable_state_db(stocked, library, talk, home):
    talk(Exchange(TABS))
    refuse_tabs(library)
    ran = subprocess.run([sys.executable, "-X", "importtime", "-m", "skillforge", "log"], capture_output=True)
    assert b"not kept" in ran.stdout and b"skillforge.transcripts" not in ran.stderr
    with closing(sqlite3.connect(home.state)) as db:
        db.execute("PRAGMA user_version = 99")
    assert "office" in stocked("log").out


def test_the_verifiers_verdict_is_shown_with_a_change_and_a_proposal(stocked, library):
    submit(library._context, lesson("notes", "Be brief.", verified="follows"))
    proposal = propose(library, lesson("review", "Be kind.", verified="unanswered"))
    for command in (["log"], ["log", "-v"], ["why", "notes", "brief"], ["why", "brief"]):
        assert stocked(*command).words.count("verified: follows") == 1
    assert [change["verified"] for change in stocked("log", "-n2", "--json").json] == ["follows", None]
    assert "verified unanswered" in stocked("proposals", "show", proposal).words
    assert "unanswered" in stocked("proposals", "list").words
    assert library.approve(proposal).verified == library.why("review", "kind")[0].verified == "unanswered"
