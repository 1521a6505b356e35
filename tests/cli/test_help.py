from skillforge.cli.root import root


def test_help_fits_a_screen_and_help_all_has_every_command(forge):
    short, whole = forge("--help").out, forge("--help-all").out
    assert len(short.splitlines()) < 24 and "--help-all" in short and "merge-file" not in short
    assert all(f"\n  {name} " in whole for name, command in root.commands.items() if not command.hidden)
    assert "..." not in whole.partition("Options:")[2]


def test_with_no_library_the_bare_command_points_to_init(forge):
    assert "skillforge init" in forge().out and not forge.home.exists()


def test_bare_commands_show_what_there_is(stocked):
    said = stocked().out
    assert "2 vendored" in said and said.splitlines()[-1].startswith("next")
    for group in ("proposals", "bundle", "agent", "config"):
        assert stocked(group).out == stocked(group, "list").out
        assert stocked(group, "--json").json == stocked(group, "list", "--json").json
        assert "Commands:" in stocked(group, "--help").out


def test_an_endpoint_alone_counts_as_a_model_for_the_next_step(stocked, tmp_path):
    stocked("connect", "--dir", tmp_path / "skills")
    assert "chooses a model" in stocked().words

    stocked("config", "set", "model.base_url", "https://models.invalid/v1")
    assert "Nothing needs you" in stocked().words
