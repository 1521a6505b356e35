import pytest

from tests.support.library import write_files

KEY = "update.hold_scripts"


def test_an_agent_overrides_the_shared_value_in_both_directions(forge):
    for shared, own in (("true", "false"), ("false", "true")):
        forge("config", "set", KEY, shared)
        forge("--agent", "work", "config", "set", KEY, own)
        assert forge("config", "get", KEY).out == f"{shared}\n"
        assert forge("--agent", "work", "config", "get", KEY).out == f"{own}\n"
    forge("--agent", "work", "config", "unset", KEY)
    assert forge("--agent", "work", "config", "get", KEY, "--json").json is False


@pytest.mark.parametrize(
    "saved",
    ["# Mine\n[model]\nname = 'a'\n", "\ufeff# Mine\r\n[model]\r\nname = 'a'", "# Mine\nmodel.name = 'a'\n"],
)
def test_a_hand_written_file_keeps_its_comments(forge, saved):
    write_files(forge.home, {"config.toml": saved})
    forge("config", "set", "model.base_url", "http://localhost/v1")
    assert forge("config", "get", "model.name").out == "a\n"
    assert forge("config", "get", "model.base_url").out == "http://localhost/v1\n"
    assert (forge.home / "config.toml").read_text().startswith("# Mine")


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("update.hold_script", "true", f"Did you mean '{KEY}'"),
        (KEY, "maybe", "true or false"),
        ("signals.threshold", "-1", "at least 0"),
        ("signals.threshold", "nan", "at least 0"),
        ("model.api_key_env", "sk-abc123", "looks like a credential"),
        ("model.base_url", "https://me:hunter22@example.com/v1", "looks like a credential"),
    ],
)
def test_a_bad_value_is_refused(forge, key, value, cause):
    assert cause in forge.refuses("config", "set", key, value)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("[update\n", "line 1"),
        ("[update]\nhold_scripts = 'yes'", "true or false"),
        ("a = 1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_is_named(forge, saved, cause):
    write_files(forge.home, {"config.toml": saved})
    said = forge.refuses("config", "get", KEY)
    assert cause in said
    assert "config.toml" in said
