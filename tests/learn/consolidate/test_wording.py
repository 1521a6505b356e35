import pytest

from skillforge.learn.consolidate.wording import doubt_of, fault_of


@pytest.mark.parametrize(
    ("wording", "fault"),
    [
        ("Do not run `make deploy` from ops/prod or page anyone for 30 minutes.", ""),
        ("Never run make deploy (from `ops/prod`), and keep a 30-minute silence on pages.", ""),
        ("Do not run `make deploy` from ops/prod or page anyone for 3 minutes.", "it loses '30'"),
        ("Do not run `make deploy` from ops/ or page anyone for 30 minutes.", "it loses 'ops/prod'"),
        ("Do not run `make` from ops/prod or page anyone for 30 minutes.", "it loses 'make deploy'"),
        ("Do not run `make deploy -n` from ops/prod or page for 30 minutes.", "it loses 'make deploy'"),
        ("Run `make deploy` from ops/prod or page anyone for 30 minutes.", "it loses a negation"),
        ("Do not run `make deploy` from ops/prod or page for 30 minutes; see a/b.", "it adds 'a/b'"),
    ],
)
def test_a_lost_or_invented_detail_is_named(wording, fault):
    sources = ["Do not run `make deploy` from ops/prod.", "Do not page anyone for 30 minutes."]
    assert fault_of(wording, sources) == fault


@pytest.mark.parametrize(
    ("one", "other", "wording", "is_sound"),
    [
        ("Use tabs.", "Never use tabs.", "Never use tabs.", False),
        ("Use pnpm, not npm.", "Use pnpm.", "Use npm, not pnpm.", False),
        ("Use pnpm, not npm.", "Use pnpm.", "Use pnpm, never npm.", True),
        ("Keep keys out of logs.", "Never log keys.", "Never log keys.", True),
        ("Use tabs.", "Indent with tabs.", "Don't indent with tabs.", False),
        ("Pass -f to grep.", "Pass -F to grep.", "Pass -f to grep.", False),
        ("Use **`uv`** (see `a.md`).", "Use uv, e.g. as a.md says.", "Use `uv`; see a.md.", True),
        ("Run it in `.`", "Run it in `..`", "Run it in `.`", False),
        ("最多重试3次。", "最多重试5次。", "最多重试3次。", False),
    ],
)
def test_details_are_known_however_they_are_written(one, other, wording, is_sound):
    assert (not fault_of(wording, [one, other])) is is_sound


def test_a_sentence_name_or_negation_that_leaves_no_trace_is_a_doubt():
    assert "sort imports" in doubt_of("Indent with tabs.", ["Use tabs. Sort imports.", "Indent with tabs."])
    assert "Security" in doubt_of("Ask Platform first.", ["Ask Platform first.", "Ask Security first."])
    assert "negations" in doubt_of("Never push untested work.", ["Never push work without tests."])
    assert not doubt_of("Indent with tabs.", ["Use tabs.", "Tabs are our indentation."])
