"""Pressing buttons: proposals, holds and quarantined copies."""

import pytest
from playwright.sync_api import expect

from skillforge import Library
from skillforge.web.pages import PAGE
from tests.support import web
from tests.support.library import replace_in, skill_text
from tests.support.projects import URL, Teammate, host
from tests.support.proposals import lesson, propose


def press(place, name):
    """Press a button, and wait for the page that answers."""
    with getattr(place, "page", place).expect_navigation():
        place.get_by_role("button", name=name, exact=True).first.click()


def test_a_proposal_is_reworded_and_shows_as_undone_once_it_is(stocked, page, visit):
    propose(Library(), lesson("notes", "Be rude.", trial="helps"))
    visit("/proposals")
    page.get_by_text("Reword it").click()
    expect(page.locator("textarea")).to_have_value("- Be rude.")
    secret = "- Use ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    page.locator("textarea").fill(secret)
    press(page, "Use this wording")
    expect(page.get_by_role("alert")).to_contain_text("would hold a secret")
    expect(page.locator("textarea")).to_have_value(secret)

    page.locator("textarea").fill("- Be frank.\n- Be fair.")
    press(page, "Use this wording")
    expect(page.get_by_role("status")).to_contain_text("Teach notes: be frank")
    assert stocked.text("notes").endswith("## Lessons\n\n- Be frank.\n- Be fair.\n")

    press(page, "Undo")
    assert "Be frank" not in stocked.text("notes")
    page.get_by_role("link", name="Show closed ones").click()
    expect(page.locator("article .meta .tag").first).to_have_text("undone")
    press(page, "Approve after all")
    expect(page.locator("article .meta .tag").first).to_have_text("approved")
    assert "Be rude." in stocked.text("notes")


def test_each_conflict_gets_its_own_choice_and_the_result_comes_first(stocked, upstream, page, visit):
    web.hold_twice(stocked, upstream)
    before = stocked.head()
    visit("/attention")
    first, second = page.locator("fieldset").all()
    first.get_by_label("Upstream's").check()
    second.get_by_label("Both").check()
    press(page, "Show the result")
    expect(page.locator(".passage")).to_contain_text(["Repeat step 2", "45 seconds. - Wait 60 seconds."])

    first.get_by_label("Ours").check()
    expect(page.locator(".result")).to_have_count(0)
    second.get_by_label("Edit it").check()
    second.locator("textarea").fill("- Wait a minute.")
    press(page, "Show the result")
    expect(page.locator(".result .added")).to_contain_text(["the last step", "Wait a minute."])
    assert stocked.head() == before

    press(page, "Apply this result")
    expect(page.locator("main")).to_contain_text("Nothing needs you")
    wanted = skill_text("notes").replace("Do step 2", "Skip step 2").replace("step 8", "the last step")
    assert stocked.text("notes") == wanted.replace("30 seconds", "a minute")


def test_what_changed_behind_an_open_page_is_refused_and_shown_afresh(stocked, upstream, page, visit):
    shown, other = (propose(Library(), lesson("review", rule)) for rule in ("Be brief.", "Be rude."))
    visit("/proposals")
    stocked.git("branch", "-M", f"proposal/default/{other}", f"proposal/default/{shown}")
    press(page.locator("article", has_text="Be brief."), "Approve")
    expect(page.get_by_role("alert")).to_contain_text("has changed since this page was loaded")
    expect(page.locator("article")).to_contain_text("Be rude.")
    assert "Lessons" not in stocked.text("review")

    web.hold(stocked, upstream, "notes")
    visit("/attention")
    upstream.edit("notes", "60 seconds", "90 seconds")
    stocked("update", status=3)
    press(page, "Take upstream's")
    expect(page.get_by_role("alert")).to_contain_text("has changed since this page was loaded")
    expect(page.locator("fieldset")).to_contain_text("90 seconds")
    assert "45 seconds" in stocked.text("notes")
    press(page, "Take upstream's")
    assert "90 seconds" in stocked.text("notes")


def test_a_double_click_or_a_form_sent_twice_is_one_action(stocked, page, visit):
    for rule in ("Be brief.", "Be kind."):
        propose(Library(), lesson("notes", rule))
    visit("/proposals")
    with page.expect_request(lambda request: request.method == "POST") as sent:
        page.get_by_role("button", name="Approve").first.dblclick(delay=100)
    expect(page.get_by_role("status")).to_contain_text("Teach notes")
    head, form = stocked.head(), {"Content-Type": "application/x-www-form-urlencoded"}
    again = page.request.post(sent.value.url, data=sent.value.post_data, headers=form)  # as with no script
    assert again.ok and 'role="status"' in again.text() and 'role="alert"' not in again.text()
    assert stocked.head() == head and len(Library().proposals()) == 1


def test_acting_far_down_a_list_stays_there_with_what_happened_and_undo(stocked, page, visit):
    library = Library()
    oldest = library.teach("notes", "Be brief.").commit
    for number in range(PAGE - 1):
        (library.unpin if number % 2 else library.pin)("review")
    visit("/")
    entry = page.locator(f'[id="{oldest[:12]}"]')  # the last of its page, which the undoing pushes off
    entry.get_by_role("button").scroll_into_view_if_needed()
    top = entry.bounding_box()["y"]
    press(entry, "Undo")
    expect(page.get_by_role("status")).to_contain_text('Revert "Teach notes: be brief"')
    expect(page.get_by_role("status")).to_be_in_viewport()
    assert entry.bounding_box()["y"] == pytest.approx(top, abs=2) and "undone" in entry.inner_text()
    press(page.locator(".toast"), "Undo")
    expect(entry).to_be_in_viewport()
    assert "Be brief." in stocked.text("notes")

    for number in range(4):
        propose(library, lesson("notes", f"Mind rule {number}."))
    visit("/proposals")
    entry = page.locator("article").last
    press(entry, "Reject")
    expect(entry).to_be_in_viewport()
    expect(entry).to_contain_text("rejected")
    press(page.locator(".toast"), "Undo")
    expect(entry.get_by_role("button", name="Approve", exact=True)).to_be_visible()
    assert len(library.proposals()) == 4


def test_two_quarantined_copies_of_a_skill_are_told_apart_and_each_restored(stocked, page, visit):
    for text in ("First copy.", "Second copy."):
        web.quarantine(stocked, "review", text)
    visit("/attention")
    expect(page.locator("article h2")).to_contain_text(["copy 2 of 2", "copy 1 of 2"])
    press(page.locator("article", has_text="First copy."), "Discard the copy")
    expect(page.locator("article pre")).to_have_text(["Second copy."])
    press(page.locator(".toast"), "Undo")
    press(page.locator("article", has_text="First copy."), "Restore the copy")
    assert stocked.text("review") == "First copy.\n"
    expect(page.locator("article pre")).to_have_text(["Second copy."])
    press(page, "Restore the copy")
    assert stocked.text("review") == "Second copy.\n"
    expect(page.locator("main")).to_contain_text("Nothing needs you")
    stocked.assert_sound()


def test_the_attention_count_is_its_cards_each_with_its_cause(stocked, upstream, page, visit):
    upstream.edit("review", "30 seconds", "an hour")
    stocked("update")
    stocked("revert", "HEAD", status=None)  # which holds `review`, and needs nobody
    stocked("new", "mine", "--description", "Use for mine.")
    stocked("pin", "mine")
    replace_in(stocked.file("mine"), "# mine", "# mine\n\nMore.")
    stocked.automatic_commit()
    stocked("check", status=3)
    stocked("config", "set", "update.hold_scripts", "true")
    upstream.commit({"skills/ship/SKILL.md": skill_text("ship"), "skills/ship/run.sh": "#!/bin/sh\n"})
    web.hold(stocked, upstream, "notes")
    stocked.git("switch", "-q", "--detach")
    visit("/attention")
    causes = [
        "both sides changed",
        "adds the script run.sh). It is not installed",
        "it is pinned",
        "Git is in",
    ]
    expect(page.locator("article")).to_contain_text(causes)
    expect(page.locator("article")).to_have_count(4)
    expect(page.get_by_role("link", name="Attention 4")).to_be_visible()
    expect(page.locator("section", has_text="Updates that you undid")).to_contain_text("review")

    stocked.git("switch", "-q", "agent/default")
    visit("/skills")
    page.locator("li", has_text="waiting").get_by_role("link", name="ship").click()
    press(page, "Install it")
    expect(page.get_by_role("link", name="Attention 2")).to_be_visible()
    assert stocked.skills()["ship"]["state"] == "vendored"


def test_a_lesson_for_a_teams_skill_is_reworded_onto_a_branch(stocked, upstream, page, visit, tmp_path):
    host(upstream)
    team = Teammate(tmp_path / "ann")
    team.forge = stocked
    team("project", "add", URL)
    team.commit()
    team("teach", "notes", "Date notes.", "--project", ".")
    visit("/proposals")
    expect(page.locator("article")).to_contain_text(f"the team's skill in {team.root}")
    page.get_by_text("Reword it").click()
    page.locator("textarea").fill("- Date every note.")
    page.locator("details").get_by_label("A new branch").fill("lesson")
    press(page, "Use this wording")
    expect(page.locator(".toast")).to_contain_text("on the new branch lesson")
    expect(page.locator(".toast button")).to_have_count(0)  # it is the project's to undo
    assert "+- Date every note." in team.git("show", "lesson") and "Date" not in stocked.text("notes")
