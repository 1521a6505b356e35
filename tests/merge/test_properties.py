"""Seeded random edits of random skills. Every word is unique, so a lost or doubled one shows."""

import random
import re
from collections import Counter
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillforge.core.files import File
from skillforge.merge import Prefer, merge_folders, merge_text, word_diff
from skillforge.merge.blocks import join, parse
from skillforge.merge.lines import merge_lines
from tests.support.effort import IS_EXHAUSTIVE

SEEDS = range(40 if IS_EXHAUSTIVE else 15)
SCRAPS = [
    "# ",
    "## A",
    "- ",
    "1. ",
    "  ",
    "\t",
    "```",
    "~~~",
    "|",
    "---",
    "===",
    "> ",
    "a",
    "b c. ",
    "k: v",
    "**",
    "é",
]
markdown = st.lists(st.sampled_from([*SCRAPS, "\n", "\n", "\n", "\n\n", "\r\n"]), max_size=25).map("".join)


class Author:
    """A skill is a list of (title, style, entries), which edits copy and `render` writes out."""

    def __init__(self, seed):
        self.random, self.serial = random.Random(seed), count()

    def sentence(self):
        return " ".join(f"W{next(self.serial)}" for _ in range(5)) + "."

    def section(self):
        entries = [self.sentence() for _ in range(self.random.randint(1, 4))]
        return f"W{next(self.serial)}", self.random.choice(["- {1}\n", "{0}. {1}\n", "{1}\n\n"]), entries

    def skill(self):
        return [self.section() for _ in range(self.random.randint(2, 4))]

    def edit(self, skill, kinds=("add", "section", "reword", "delete", "rename", "move")):
        skill = [(title, style, list(entries)) for title, style, entries in skill]
        for kind in self.random.choices(kinds, k=self.random.randint(1, 3)):
            place = self.random.randrange(len(skill))
            _, style, entries = skill[place]
            spot = self.random.randrange(len(entries))
            if kind == "add":
                entries.insert(spot + self.random.randint(0, 1), self.sentence())
            elif kind == "section":
                skill.insert(place + 1, self.section())
            elif kind == "reword":
                entries[spot] = entries[spot].replace(" ", f" W{next(self.serial)} ", 1)
            elif kind == "delete" and len(entries) > 1:
                del entries[spot]
            elif kind == "rename":
                skill[place] = f"W{next(self.serial)}", style, entries
            elif kind == "move":
                skill.append(skill.pop(place))
        return skill


def render(skill):
    sections = (
        f"## {title}\n\n" + "".join(style.format(*pair) for pair in enumerate(entries, 1)).rstrip() + "\n"
        for title, style, entries in skill
    )
    return "# Skill\n\n" + "\n".join(sections)


def words(text):
    return Counter(re.findall(r"W\d+", text))


def teach(text, lesson):
    return text + ("" if "## Lessons" in text else "\n## Lessons\n\n") + f"- {lesson}\n"


def merged(base, ours, theirs):
    result = merge_text(base, ours, theirs)
    assert result.clean, result.text
    return result.text


def choose(base, ours, theirs, prefer):
    folders = ({"SKILL.md": File.of(side)} for side in (base, ours, theirs))
    return merge_folders(*folders, prefer=prefer).files["SKILL.md"].text


def disputed(seed):
    """Three versions of a skill that are edited at random, after each side replaced one word with its own."""
    author = Author(seed)
    skill = author.skill()
    entries = author.random.choice(skill)[2]
    entries[-1] = entries[-1].replace(".", " WORD.")
    base, ours, theirs = map(render, (skill, author.edit(skill), author.edit(skill)))
    return base, ours.replace("WORD", "OURS"), theirs.replace("WORD", "THEIRS")


@given(markdown)
@settings(max_examples=300)
def test_blocks_join_to_the_same_text(text):
    document = parse(text)
    assert join(document.blocks) + document.tail == text


def test_a_comment_in_a_fence_is_no_heading():
    code = "```sh\n" + "# Build it.\nmake\n\n" * 5 + "```\n"
    blocks = parse(f"# Steps\n{code}## Notes\n- One.\n  - Two.\n| a |\n|---|\n").blocks[1:]
    assert [block.kind for block in blocks] == ["heading", "code", "heading", "item", "item", "row", "row"]
    assert blocks[1].text == code


@given(markdown, markdown)
def test_merging_with_an_unchanged_side_gives_the_other(base, changed):
    assert merged(base, base, changed) == merged(base, changed, base) == changed


@given(markdown, markdown, markdown, markdown)
def test_additions_to_any_text_are_kept(start, end, mine, other):
    result = merge_text(start + end, f"{start}{mine}OURS{end}", f"{start}{end}{other}THEIRS")
    assert result.text.count("OURS") == result.text.count("THEIRS") == 1


@given(markdown, markdown)
def test_a_word_diff_spells_both_texts(old, new):
    runs = word_diff(old, new)
    assert "".join(text for sign, text in runs if sign <= 0) == old
    assert "".join(text for sign, text in runs if sign >= 0) == new


def test_a_word_diff_keeps_words_whole():
    assert word_diff("wait 30 seconds", "wait 35 seconds") == [
        (0, "wait "),
        (-1, "30"),
        (1, "35"),
        (0, " seconds"),
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_clean_result_has_what_either_side_added_and_nothing_that_one_removed(seed):
    author = Author(seed)
    skill = author.skill()
    base, ours, theirs = map(render, (skill, author.edit(skill), author.edit(skill)))
    result, gits = merge_text(base, ours, theirs), merge_lines(base, ours, theirs)
    old, mine, other = words(base), words(ours), words(theirs)
    if gits is not None:
        assert result.text == gits
    elif result.clean:
        assert words(result.text) == (mine - old) + (other - old) + (mine & other)
    else:
        assert (mine - old) + (other - old) <= words(result.text)


@pytest.mark.parametrize("seed", SEEDS)
def test_without_a_conflict_every_choice_gives_the_plain_merge(seed):
    author = Author(seed)
    skill = author.skill()
    sides = [render(each) for each in (skill, author.edit(skill, ["add"]), author.edit(skill))]
    assert {choose(*sides, prefer) for prefer in Prefer} == {merged(*sides)}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_choice_gives_the_merge_that_the_losers_disputed_edit_prevented(seed):
    base, ours, theirs = disputed(seed)
    for prefer, sides in (
        (Prefer.OURS, (base, ours, theirs.replace("THEIRS", "WORD"))),
        (Prefer.THEIRS, (base, ours.replace("OURS", "WORD"), theirs)),
    ):
        undisputed = merge_text(*sides)
        assert not undisputed.clean or choose(base, ours, theirs, prefer) == undisputed.text


@pytest.mark.parametrize("seed", SEEDS)
def test_a_choice_keeps_the_winners_words_once_and_counts_the_steps(seed):
    sides = disputed(seed)
    old, mine, other = map(words, sides)
    for prefer, winner, loser in ((Prefer.OURS, mine, other), (Prefer.THEIRS, other, mine)):
        text = choose(*sides, prefer)
        said = words(text)
        assert (prefer.name in text) == (prefer.name in "".join(sides))
        assert not ("OURS" in text and "THEIRS" in text)
        assert (winner - old) + (winner & loser) <= said <= winner + (loser - old)
        for section in [] if merge_lines(*sides) else text.split("## "):
            numbers = [int(number) for number in re.findall(r"^(\d+)\. ", section, re.MULTILINE)]
            assert numbers == list(range(1, len(numbers) + 1))


@pytest.mark.parametrize("seed", SEEDS)
def test_keeping_both_loses_nothing_that_a_side_wrote(seed):
    sides = disputed(seed)
    text = choose(*sides, Prefer.BOTH)
    assert [word in text for word in ("OURS", "THEIRS")] == ["OURS" in sides[1], "THEIRS" in sides[2]]
    old, mine, other = map(words, sides)
    assert (mine - old) + (other - old) + (mine & other) <= words(text)


@given(markdown, markdown, markdown, markdown, markdown)
@settings(max_examples=40)
def test_any_text_can_be_settled(start, end, old, mine, other):
    sides = f"{start}{old}{end}", f"{start}{mine}OURS{end}", f"{start}{other}THEIRS{end}"
    for prefer, wanted in (
        (Prefer.OURS, ["OURS"]),
        (Prefer.THEIRS, ["THEIRS"]),
        (Prefer.BOTH, ["OURS", "THEIRS"]),
    ):
        text = choose(*sides, prefer)
        assert [text.count(word) for word in wanted] == [1] * len(wanted)
        assert "<<<<<<<" not in text


@pytest.mark.parametrize("seed", SEEDS)
def test_reverting_lessons_in_any_order_restores_the_bytes(seed):
    author = Author(seed)
    history = [author.skill()]
    for _ in range(3):
        history.append(author.edit(history[-1], kinds=["add"]))
    texts = [render(skill) for skill in history]
    now = texts[-1]
    for lesson in author.random.sample([1, 2, 3], 3):
        now = merged(texts[lesson], now, texts[lesson - 1])
    assert now == texts[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_lessons_survive_any_run_of_updates(seed):
    author = Author(seed)
    upstream, lessons = author.skill(), []
    fork = render(upstream)
    for _ in range(4):
        lessons.append(author.sentence())
        lines = fork.splitlines(keepends=True)
        bullets = [n for n, line in enumerate(lines) if line.startswith("- ")]
        if bullets and author.random.random() < 0.7:
            lines.insert(author.random.choice(bullets) + 1, f"- {lessons[-1]}\n")
        fork = "".join(lines) if lessons[-1] in "".join(lines) else teach(fork, lessons[-1])
        release = author.edit(upstream)
        fork, upstream = merged(render(upstream), fork, render(release)), release
        assert words(fork) == words(render(upstream) + " ".join(lessons))


@pytest.mark.parametrize("seed", SEEDS)
def test_machines_that_sync_criss_cross_hold_each_lesson_once(seed):
    author = Author(seed)
    base = here = there = start = render(author.skill())
    lessons = []
    for _ in range(3):
        lessons += [f"Always check item {len(lessons) + n} before a release." for n in range(2)]
        here, there = teach(here, lessons[-2]), teach(there, lessons[-1])
        base, here, there = (
            author.random.choice([here, there]),
            merged(base, here, there),
            merged(base, there, here),
        )
    text = merged(base, here, there)
    assert text.startswith(start + "\n## Lessons\n\n")
    assert sorted(text.split("## Lessons\n\n")[1].splitlines()) == sorted(f"- {each}" for each in lessons)
