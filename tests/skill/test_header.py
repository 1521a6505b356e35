import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillforge.skill.header import read_header, write_header

CLEAN = "---\nname: pdf\nversion: 1.10\ncontent: x\ndescription: >\n  Read\n  files.\n---\nBody\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\n\n" + CLEAN,
        CLEAN[:-6],
        CLEAN.replace("---", "--- "),
    ],
)
def test_files_as_people_save_them_read_alike(text):
    header = read_header(text)
    assert [header.text(key) for key in ("name", "version", "description")] == ["pdf", "1.10", "Read files."]
    assert header.fault == ""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Body", "no frontmatter"),
        (CLEAN.replace("\n", "\r"), "CR alone"),
        (CLEAN.encode("utf-16").decode("utf-8", "surrogateescape"), "UTF-16"),
        (f"---\na: {'[' * 500}{']' * 500}\n---\n", "20 levels"),
        (f"---\na: &a x\nb: [{'*a,' * 101}]\n---\n", "100 aliases"),
        (f"---\na: {'x' * 70_000}\n---\n", "65,536 characters"),
        ("---\na: b: c\n---\n", "not strict YAML"),
    ],
    ids=range(7),
)
def test_a_fault_is_named(text, cause):
    assert cause in read_header(text).fault


@settings(max_examples=300)
@given(st.text(alphabet="ab:-#'\"[]{}&*!|>?%@`,\\ \n\t1é\x00\udce9", max_size=30))
def test_a_good_entry_is_read_whatever_follows_it(noise):
    assert read_header(f"---\nname: pdf\nother: {noise}\n---\n").text("name") == "pdf"


@settings(max_examples=300)
@given(st.text(alphabet="abnoy:-#'\"[]{}&*!|>?%@`,\\ 1.é周", min_size=1, max_size=20))
def test_a_written_description_reads_back(description):
    header = read_header(write_header("pdf", description))
    assert (header.text("description"), header.fault) == (" ".join(description.split()), "")
