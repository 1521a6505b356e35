import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillforge.text.jsonc import Document

VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\/*,]}\n é', max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner, max_size=3)
    ),
    max_leaves=6,
)


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        '{"a":1}',
        '\ufeff\r\n{\r\n\t"a": "http://x/*y*/" // why, "b"\r\n}',
        '/* top */ {\n    "a": [1, 2] /* , */\n    // "b": 2,\n}\n// end',
        "{\n  // nothing yet\n}\n",
    ],
)
def test_removing_what_was_added_gives_back_every_byte(text):
    document = Document(text)
    before = document.value
    document.add((), [], "new")
    document.add(("new",), {"x": "é"})
    document.add(("new",), 2)
    assert document.value == before | {"new": [{"x": "é"}, 2]}
    assert ("\r\n" in text) == (document.text.count("\n") == document.text.count("\r\n"))
    for place in (("new", 0), ("new", 0), ("new",)):
        document.remove(place)
    assert document.text == text


def test_a_neighbour_does_not_join_a_comment():
    document = Document('[ // first\n"ours", "theirs"]')
    document.remove((0,))
    assert document.value == ["theirs"]


@settings(max_examples=60)
@given(st.lists(VALUES, min_size=1, max_size=4), st.sampled_from([None, 2, "\t"]), st.data())
def test_any_item_can_be_removed(items, indent, data):
    position = data.draw(st.integers(0, len(items) - 1))
    document = Document(json.dumps({"k": items}, indent=indent))
    document.remove(("k", position))
    assert json.loads(document.text) == {"k": items[:position] + items[position + 1 :]}
