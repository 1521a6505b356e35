import re

import pytest
from playwright.sync_api import expect

from skillforge import Library
from tests.support import web
from tests.support.proposals import lesson, propose


def test_approve_then_undo_with_one_click_each(stocked, page, url):
    propose(Library(), lesson("notes", "Be brief."))
    page.goto(url)
    page.get_by_role("link", name="Proposals 1").click()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("status")).to_contain_text("Teach notes: be brief")
    assert "Be brief." in stocked.text("notes")

    page.get_by_role("link", name="Timeline").click()
    page.locator("article", has_text="be brief").get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_contain_text("Revert")
    page.reload()  # which must not post again
    assert stocked.git("log", "--format=%s").count("Revert") == 1
    assert stocked.skills()["notes"]["state"] == "vendored"


def test_the_keyboard_alone_can_reject_a_proposal(stocked, page, url):
    for rule in ("Be brief.", "Be rude."):
        propose(Library(), lesson("notes", rule))
    page.goto(url)
    with page.expect_navigation():
        page.keyboard.press("2")
    for key in ("j", "j", "k", "j", "Tab", "Tab"):
        page.keyboard.press(key)
    page.keyboard.type("1 joke too many")  # typing is no shortcut
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Reject")
    assert "1 joke too many" in stocked.git("log", "-1")
    first, second = Library().proposals(closed=True)
    assert (first.state, second.state) == ("open", "rejected")


def test_a_skill_that_holds_a_script_is_only_text(stocked, upstream, home, page, url):
    web.fill_with_markup(stocked, upstream, home)
    for view in ("/", "/proposals", "/skills", "/skills/risky", "/attention", "/stalls"):
        page.goto(url.replace("/?", f"{view}?"))
        expect(page.locator("main")).to_contain_text(web.MARKUP)
        assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
        assert page.title().endswith("skillforge")


@pytest.mark.parametrize(("scheme", "is_light"), [("light", True), ("dark", False)])
def test_it_follows_the_colour_scheme_and_fits_a_narrow_window(
    stocked, upstream, home, page, url, scheme, is_light
):
    web.fill_with_markup(stocked, upstream, home)
    web.spend(home, 1000)
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": 380, "height": 700})
    for view in (*web.VIEWS, "/skills/risky"):
        page.goto(url.replace("/?", f"{view}?"))
        red = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
        assert (red > 128) == is_light
        assert page.evaluate("document.documentElement.scrollWidth") <= 380, view
