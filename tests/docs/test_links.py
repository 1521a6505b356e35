import re
from itertools import pairwise

import pytest

from tests.support.manual import PAGES, README, tokens


def links(page):
    """Each link or image within the repository, as its text, its file and its anchor."""
    inline = [child for token in tokens(page) for child in token.children or ()]
    for token, following in pairwise([*inline, None]):
        target = token.attrs.get("href") or token.attrs.get("src")
        if target and "://" not in target:
            path, _, anchor = target.partition("#")
            yield following and following.content, (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    titles = [text.content for token, text in pairwise(tokens(page)) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for _, target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    assert set(PAGES) - {target for _, target, anchor in links(README) if not anchor} == {README}


def test_the_readmes_figures_are_those_of_the_pages_that_it_links_to():
    cited = [
        (number, target)
        for text, target, _ in links(README)
        for number in re.findall(r"\d[\d,.]*%?", text or "")
    ]
    assert cited
    for number, target in cited:
        assert number in target.read_text("utf-8"), f"{target.name} no longer says {number}"
