import json
import unicodedata
from pathlib import Path

import pytest

from skillforge.core.errors import SkillforgeError
from skillforge.observe.phrasebook import Phrasebook

EXAMPLES = Path(__file__).parents[2] / "benchmarks/signal_examples.jsonl"


@pytest.mark.parametrize(
    ("message", "corrects"),
    [
        ("No worries, cứ làm tiếp", False),
        ("金额单位弄错了", True),
        ("That’s not what I asked for", True),
        (unicodedata.normalize("NFD", "Bạn hiểu nhầm rồi"), True),
        ("ไม่ใช่แบบนี้", True),
        (
            "Next is the billing page. It should be reachable from the menu, and list each invoice with its "
            "date and total. Rather than paging, load rows as the reader scrolls down the list of them.",
            False,
        ),
        ("I was wrong, your version is fine", False),
        ('Name the button "No, that\'s wrong"', False),
        ("Here is the log:\n```\nyou forgot to set PORT\n```", False),
    ],
)
def test_corrections_are_told_from_their_lookalikes(message, corrects):
    assert Phrasebook().hear(message)[0] == corrects


@pytest.mark.parametrize(
    ("message", "instructs"),
    [
        ("Remember that our year starts in April.", True),
        ("From now on, run the linter first", True),
        ("Never push to main", True),
        ("以后提交信息都用英文", True),
        ("Từ giờ dùng pnpm nhé", True),
        ("จำไว้ว่าเราใช้ พ.ศ.", True),
        ("Do you remember the file's name?", False),
        ("It always fails on Mondays", False),
        ("Never mind", False),
    ],
)
def test_standing_instructions(message, instructs):
    assert Phrasebook().hear(message)[1] == instructs


def test_the_examples_keep_their_precision_and_recall():
    book, examples = Phrasebook(), map(json.loads, EXAMPLES.read_bytes().splitlines())
    results = [(e["label"], book.hear(e["text"])[0]) for e in examples if e["kind"] == "correction"]
    hits = results.count((True, True))
    assert hits / (hits + results.count((False, True))) > 0.9
    assert hits / (hits + results.count((True, False))) > 0.8


def test_a_user_adds_phrases(tmp_path):
    assert Phrasebook(tmp_path).hear("Das ist falsch") == (False, False)
    (tmp_path / "de.toml").write_bytes(
        '\ufeffstrong = ["Das ist falsch"]\r\nignore = ["wrong turn"]'.encode()
    )
    assert Phrasebook(tmp_path).hear("Das ist falsch") == (True, False)
    assert Phrasebook(tmp_path).hear("Wrong turn") == (False, False)


@pytest.mark.parametrize("text", ['strong = ["("]', "strong = [", 'strnog = ["x"]', 'strong = "x"'])
def test_a_bad_phrase_file_is_named(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(SkillforgeError, match=r"mine\.toml"):
        Phrasebook(tmp_path).hear("Hello")
