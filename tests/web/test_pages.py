"""Over HTTP, as a browser would ask. tests/browser/ has the real browser."""

import html
import json
import re
import signal
import subprocess
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import pytest

from skillforge import Library
from skillforge.features import open_context
from skillforge.library.history import commits
from skillforge.library.proposals import submit, submit_instructions
from skillforge.web.pages import PAGE
from tests.support import web
from tests.support.library import Forge, git, replace_in, write_files
from tests.support.proposals import Clock, learned, lesson, propose
from tests.support.scenes import second_machine, sync


class Answer(NamedTuple):
    status: int
    headers: dict
    html: str

    @property
    def words(self):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.html)).split())

    def links(self, pattern=""):
        return [html.unescape(link) for link in re.findall(r'href="(/[^"#]*)', self.html) if pattern in link]


class Visitor:
    def __init__(self, url):
        self.address, self.token = urlsplit(url).netloc, urlsplit(url).query

    def ask(self, target, form=None, **headers):
        connection = HTTPConnection(self.address, timeout=60)
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        connection.request("GET" if form is None else "POST", target, form and urlencode(form), headers)
        response = connection.getresponse()
        answer = Answer(response.status, dict(response.headers), response.read().decode())
        connection.close()
        return self.ask(answer.headers["Location"]) if answer.status == 303 else answer

    def __call__(self, path, form=None, status=200, **query):
        answer = self.ask(f"{path}?{self.token}&{urlencode(query)}", form)
        assert answer.status == status, answer.words
        return answer


@pytest.fixture
def visit(home):
    with web.serving() as url:
        yield Visitor(url)


def test_with_no_library_each_view_says_what_to_do_and_makes_nothing(visit, home):
    for view in web.VIEWS:
        assert 'class="empty"' in visit(view).html
    assert "skillforge add SOURCE" in visit("/").words
    assert not home.root.exists()


def test_a_lesson_shows_its_evidence_and_changed_words_and_can_be_undone(stocked, visit):
    commit = submit(open_context(), lesson("notes", "Be brief.")).commit
    stocked("edit", "notes", "--replace", "30 seconds", "45 seconds")
    timeline = visit("/")
    assert "please always do that chat-1 turn 2" in timeline.words
    assert (
        "- Wait <del>30</del> seconds." in timeline.html and "- Wait <ins>45</ins> seconds." in timeline.html
    )

    assert re.search(r"Committed \w{7} Revert", visit("/undo", {"commit": commit}).words)
    assert "Be brief." not in stocked.text("notes") and "45 seconds" in stocked.text("notes")
    assert "undone" in visit(f"/changes/{commit}").words
    assert "already been reverted" in visit("/undo", {"commit": commit}, status=409).words


def test_the_verifiers_verdict_is_shown_with_a_lesson_and_a_proposal(stocked, visit):
    commit = submit(open_context(), lesson("notes", "Be brief.", verified="follows", trial="helps")).commit
    propose(Library(), lesson("notes", "Be rude.", verified="doubtful", trial="harms"))
    for view in ("/", f"/changes/{commit}", "/skills/notes"):
        assert "verified: follows trial: helps" in visit(view).words
    assert "verified: doubtful trial: harms" in visit("/proposals").words


def test_proposals_are_approved_rejected_and_reopened(stocked, visit):
    good, bad = (propose(Library(), lesson("notes", rule)) for rule in ("Be brief.", "Be rude."))
    assert "Proposals 2" in visit("/proposals").words
    visit("/approve", {"proposal": good})
    assert "Nothing waits" in visit("/reject", {"proposal": bad, "why": "Unkind."}).words
    assert "Unkind." in stocked.git("log", "-1")
    assert [rule in stocked.text("notes") for rule in ("Be brief.", "Be rude.")] == [True, False]
    assert visit("/proposals", closed=1).words.count("Approve after all") == 1
    visit("/approve", {"proposal": bad}, status=409)
    visit("/approve", {"proposal": bad, "reopen": ""})
    assert "Be rude." in stocked.text("notes")


def test_an_approval_that_could_not_reach_the_real_file_says_so(stocked, visit, tmp_path):
    file = write_files(tmp_path / "app", {"AGENTS.md": "# App\n"}) / "AGENTS.md"
    proposal = submit_instructions(open_context(), file, ["Use uv."], learned()).proposal
    assert f"Writes to {file}" in visit("/proposals").words
    file.chmod(0o444)
    assert "AGENTS.md is read-only" in visit("/approve", {"proposal": proposal}).words
    assert "read-only" not in visit("/proposals").words and "read-only" in visit("/attention").words


def test_a_held_fork_and_a_quarantined_copy_are_shown_and_settled(stocked, upstream, visit):
    web.hold(stocked, upstream, "notes")
    web.quarantine(stocked, "review")
    words = visit("/attention").words
    assert re.search(r"SKILL.md Before .*30 seconds.* Ours .*45 seconds.* Upstream's .*60 seconds", words)
    assert "Attention 2" in words and "Gone" in words
    visit("/resolve/theirs", {"skill": "notes"})
    assert "60 seconds" in stocked.text("notes")
    restored = visit("/restore", {"skill": "review"})
    assert stocked.text("review") == "Gone.\n" and "Nothing needs you" in restored.words
    visit("/undo", {"commit": stocked.head()})
    assert "Nothing needs you" in visit("/discard", {"skill": "review"}).words


def test_each_line_has_its_origin_through_moves_reverts_and_renames(stocked, upstream, visit):
    taught = submit(open_context(), lesson("notes", "Be brief.")).commit
    stocked("revert", taught)
    stocked("revert", "HEAD")
    upstream.edit("notes", "1. Do step 1", "1. Begin.\n2. Do step 1")
    upstream.rename("notes", "minutes")
    stocked("update")
    replace_in(stocked.file("minutes"), "step 7", "the seventh step")

    lines = {line.text: line for line in commits.origins(open_context(), "minutes")}
    assert lines["- Be brief."].commit == taught == Library().why("minutes", "Be brief")[0].commit
    assert lines["1. Begin."].op == lines["2. Do step 1 of notes."].op == "vendor"
    assert lines["1. Begin."].commit != lines["2. Do step 1 of notes."].commit == lines["# notes"].commit
    assert lines["7. Do the seventh step of notes."].commit == ""
    words = visit("/skills/minutes").words
    assert f"{taught[:7]} automatically (reflection) “please always do that”" in words
    assert "Not yet committed" in words and "How it differs from upstream" in words


def test_the_plot_marks_the_commit_that_made_a_skill_worse(forge, upstream, visit, tmp_path):
    library = Library(clock=(clock := Clock()))
    library.add(str(upstream))
    web.use(library, tmp_path / "logs", "notes", clock.now + 60, failures=0, successes=8)
    clock.now += 3600
    bad = library.teach("notes", "Skip the checks.").commit
    web.use(library, tmp_path / "logs", "notes", clock.now + 60, failures=6, successes=2)
    page = visit("/skills/notes")
    assert re.findall(r'"level ineffective" x1="(\S+)%" x2="\S+" y1="(\S+)%"', page.html) == [
        ("0.0", "100.0"),
        ("50.0", "25.0"),
    ]
    assert re.search(rf'"mark blamed">\s*<title>{bad[:7]}', page.html)
    assert "got worse" in visit("/attention").words


def test_stalls_and_spending(stocked, home, visit):
    web.stall(home)
    for tokens, days_ago in ((50_000, 0), (700, 3), (800, 3), (9999, 30)):
        web.spend(home, tokens, days_ago)
    assert Library().recorded_stalls()[0].reason in visit("/stalls").words
    page = visit("/spending")
    assert re.search(r"\d 1 50,000 \S+ 2 1,500", page.words) and "9,999" not in page.words
    assert 'height="25.0%"' in page.html


def test_a_long_history_is_paged_and_an_agent_is_kept(stocked, visit):
    stocked("agent", "new", "helper")
    for number in range(PAGE + 3):
        Forge(stocked.home, "helper").git(
            "-c", "core.hooksPath=", "commit", "--allow-empty", "-qm", f"Entry {number}."
        )
    first = visit("/", agent="helper")
    second = visit.ask(first.links("page=2")[0])
    entries = re.findall(r"Entry (\d+)\.", first.words + second.words)
    assert entries == [str(number) for number in reversed(range(PAGE + 3))]
    assert second.links("page=3") == [] and "Entry" not in visit("/").words


@pytest.mark.parametrize("content", [b"caf\xe9 \x1b[2J \xe2\x80\xaeevil\r\n", b"\0\1\2", b""])
def test_odd_files_and_names_are_shown(forge, visit, content):
    forge("new", "café", "--description", "Use for coffee.")
    write_files(forge.worktree / "skills/café", {"my notes #1?.md": content})
    forge("check")
    for link in visit("/skills/caf%C3%A9").links("file="):
        page = visit.ask(link)
        assert page.status == 200 and not {"\x1b", "\u202e"} & set(page.html + visit("/").html)


def test_every_link_works_shows_text_as_text_and_changes_nothing(stocked, upstream, home, visit):
    web.fill_with_markup(stocked, upstream, home)
    before, pending, pages = stocked.everything(), {f"/?{visit.token}"}, {}
    while pending:
        link = pending.pop()
        page = pages[link] = visit.ask(link)
        pending |= set(page.links()) - pages.keys()
        assert page.status == 200, link
        assert "<script>" not in page.html and "<img" not in page.html and "//" not in "".join(page.links())
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    showing = {urlsplit(link).path for link, page in pages.items() if web.MARKUP in page.words}
    assert showing >= {"/", "/proposals", "/skills", "/skills/risky", "/attention", "/stalls"}
    assert stocked.everything() == before


def test_only_our_own_page_with_the_token_may_read_or_post(stocked, visit):
    form, target = {"commit": stocked.teach("notes", "Be brief.")}, f"/undo?{visit.token}"
    before, port = stocked.everything(), visit.address.split(":")[1]
    refused = [
        visit.ask("/"),
        visit.ask("/static/style.css?token=%C3%A9"),
        visit.ask(target[:-1], form),
        visit.ask(f"/?{visit.token}", Host=f"example.test:{port}"),
        *(
            visit.ask(target, form, Origin=origin)
            for origin in ("null", "http://example.test", "http://127.0.0.1")
        ),
    ]
    assert {answer.status for answer in refused} == {403}
    assert not any(visit.token in answer.html for answer in refused)
    visit("/undo", status=405, **form)
    assert stocked.everything() == before
    assert visit.ask(target, form, Origin=f"http://{visit.address}").status == 200


def test_a_wrong_address_gets_a_clear_page(stocked, visit):
    assert "Did you mean 'notes'?" in visit("/skills/note", status=404).words
    assert "no file in notes" in visit("/skills/notes", file="../review/SKILL.md", status=404).words
    assert "no agent named" in visit("/", agent="nobody", status=404).words
    for commit in ("zzz", "%00", "HEAD:skills"):
        assert "is not a commit" in visit(f"/changes/{commit}", status=404).words
    assert "no older changes" in visit("/", page=10**30).words
    visit("/undo", {"wrong": "field"}, status=400)


def test_the_command_prints_its_address_refuses_a_port_in_use_and_stops_cleanly(stocked):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell's background job ignores SIGINT, and so would its children.
    with subprocess.Popen(
        ["skillforge", "web", "--json"],
        **pipes,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            assert urlsplit(url).hostname == "127.0.0.1" and "notes" in Visitor(url)("/skills").words
            assert "already in use" in stocked.refuses("web", "--port", urlsplit(url).port)
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.wait(60), server.stderr.read()) == (0, b"")
    assert "no agent named" in stocked.refuses("--agent", "defualt", "web")


def test_a_synced_library_shows_the_person_and_the_machine(stocked, visit, tmp_path):
    git(tmp_path, "config", "--global", "user.name", "Ana")
    git(tmp_path, "config", "--global", "user.email", "ana@example.com")
    stocked("config", "set", "sync.machine", "<laptop>")
    proposal = propose(Library(), lesson("notes", "Be brief."))
    assert "Ana" not in stocked("log").out

    other = second_machine(stocked, tmp_path)
    git(tmp_path, "config", "--global", "user.name", "Bo")
    other("config", "set", "sync.machine", "desk")
    other("proposals", "approve", proposal)
    other.teach("notes", "Be kind.")
    sync(other, stocked)
    changes = stocked("log", "notes", "-n", "2", "--json").json
    assert [(one["person"], one["machine"]) for one in changes] == [("Bo", "desk"), ("Ana", "<laptop>")]
    assert "human (Bo on desk)" in stocked("log").words
    assert "by reflection (Ana on <laptop>)" in stocked("why", "notes", "brief").words
    for view in ("/", "/skills/notes"):
        assert "Bo on desk" in (page := visit(view).html) and "Ana on &lt;laptop&gt;" in page
