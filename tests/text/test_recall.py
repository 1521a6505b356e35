import pytest

from skillforge.text.recall import Recalled


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("TOP breaking change", "No: breaking changes go at the top."),
        ("migratoins testing", "Test the migrations first"),
        ("do not", "Do not."),
        ("dung dau cach", "Đừng dùng dấu cách để thụt lề"),
        ("制表符 缩进", "以后缩进请用制表符"),
        ("税", "价格要含税"),
        ("ภาษาไทย ตอบ", "ต่อไปให้ตอบเป็นภาษาไทยเสมอ"),
        ("таблица отчёт", "В отчете не нужны таблицы"),
        ("들여쓰기 탭", "앞으로 들여쓰기는 탭으로 해주세요"),
        ("हिंदी जवाब", "हमेशा हिंदी में जवाब दो"),
        ("--no-verify", "never pass `--no-verify`"),
    ],
)
def test_words_are_found_as_a_person_recalls_them(words, text):
    assert Recalled(words).share_in(text) > 0.75


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("use the kubernetes", "Use the tabs."),
        ("port 65432", "The database is on 65433."),
        ("制表符", "价格要含税"),
    ],
)
def test_common_words_and_near_numbers_are_no_match(words, text):
    assert Recalled(words).share_in(text) < 0.5


def test_the_passage_of_a_long_text_has_the_words():
    passage = Recalled("tabs indent").passage_in("noise " * 200 + "indent with tabs " + "noise " * 200, 80)
    assert "indent with tabs" in passage and len(passage) <= 82
