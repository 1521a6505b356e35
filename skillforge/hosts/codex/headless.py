"""Codex as a plain model.

No switch stops it from sending the AGENTS.md in its home, or a skill that the prompt names. So it runs in
scratch homes that have neither.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from skillforge.core.files import write_atomically
from skillforge.hosts.codex import HOST, read_config
from skillforge.hosts.headless import CLIENT_INSTRUCTIONS, Preset, Run, UnusableError
from skillforge.hosts.registry import locate

_OLDEST = (0, 150, 0)
_LOGIN = "auth.json"
_LOGIN_LOCK = "auth.lock"  # shared, so that two Codexes do not renew one token
_LOGIN_STORE = "cli_auth_credentials_store"
TOOL_FEATURES = (
    "apps",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "multi_agent",
    "plugins",
    "shell_snapshot",
    "shell_tool",
    "sleep_tool",
    "tool_suggest",
    "view_image",
)
_SETTINGS = (
    "analytics.enabled=false",  # the user may have said so in config.toml, which is not read
    "project_root_markers=[]",  # the temporary folder may lie in a repository that has skills
    "skills.bundled.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "web_search=disabled",
)
_PLAIN_SETTINGS = (
    "include_environment_context=false",
    "include_permissions_instructions=false",
    f"instructions={CLIENT_INSTRUCTIONS}",  # for a model that is not in the catalogue
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.update_plan.enabled=false",
)
_PLAIN_MODEL: dict[str, object] = {
    "apply_patch_tool_type": None,
    "base_instructions": CLIENT_INSTRUCTIONS,
    "experimental_supported_tools": [],
    "model_messages": None,
    "multi_agent_version": None,
    "shell_type": "disabled",
    "supports_search_tool": False,
    "tool_mode": None,
}


def arguments(run: Run, scratch: Path) -> list[str]:
    return [
        *confined_arguments(run, TOOL_FEATURES),
        "--ignore-user-config",  # and so the MCP servers in it; the login is still read
        *(f"--config={setting}" for setting in _PLAIN_SETTINGS),
        f"--config=model_catalog_json={json.dumps(str(_plain_catalogue(run, scratch)), ensure_ascii=False)}",
    ]


def confined_arguments(run: Run, features_off: Sequence[str]) -> list[str]:
    """Run it read-only, with the user's login, and save no conversation."""
    _check_version(run(["--version"]))
    keyring = keyring_setting()
    if keyring:
        _check_nothing_to_send(codex_home())
    return [
        "exec",
        "--skip-git-repo-check",
        "--ephemeral",
        "--sandbox=read-only",
        *(f"--disable={feature}" for feature in _known_features(run, features_off)),
        *(f"--config={setting}" for setting in _SETTINGS),
        f"--config={_LOGIN_STORE}={keyring or 'file'}",
    ]


@contextmanager
def variables(scratch: Path) -> Iterator[dict[str, str]]:
    """A HOME without skills, and a CODEX_HOME with only the login and the settings."""
    home = codex_home()
    # The rest of HOME stays in reach, since `codex` may be a version manager's shim that lives there.
    others = (path for path in Path.home().glob("*") if path.name not in (".agents", ".codex"))
    user = _linked(scratch / "user", others)
    if keyring_setting():  # a login there is filed under the path of CODEX_HOME
        yield {"HOME": str(user), "CODEX_HOME": str(home)}
        return
    kept = [path for pattern in ("*.json", "*.toml", ".env") for path in home.glob(pattern)]
    kept += [home / _LOGIN_LOCK] if home / _LOGIN in kept else []
    login = _linked(scratch / "codex", kept) / _LOGIN
    try:
        yield {"HOME": str(user), "CODEX_HOME": str(login.parent)}
    finally:
        # Renewing a token spends the old one. Codex writes the new one through the link; should a version
        # replace the link instead, the only good token is here.
        if login.is_file() and not login.is_symlink() and (home / _LOGIN).exists():
            write_atomically(home / _LOGIN, login.read_bytes())


def codex_home() -> Path:
    return locate(HOST, ["$CODEX_HOME"])[0]


def _linked(folder: Path, targets: Iterable[Path]) -> Path:
    folder.mkdir()
    for target in targets:
        (folder / target.name).symlink_to(target)
    return folder


def keyring_setting() -> str:
    """`keyring` or `auto` if the login may be in the system's keyring, else nothing."""
    store = read_config(codex_home()).get(_LOGIN_STORE)
    # With `auto`, Codex deletes the file once the keyring has taken the login.
    in_keyring = store == "keyring" or (store == "auto" and not (codex_home() / _LOGIN).exists())
    return str(store) if in_keyring else ""


def _check_nothing_to_send(home: Path) -> None:
    instructions = [path for path in home.glob("AGENTS*.md") if path.is_file() and path.stat().st_size]
    if found := [*instructions, *home.glob("skills/[!.]*")]:
        raise UnusableError(
            f"Codex would send {found[0]} too, and a login in the keyring cannot be used away from it.",
            f'Set {_LOGIN_STORE} = "file" in {home / "config.toml"}, and run `codex login` again.',
        )


def _check_version(said: str) -> None:
    version = re.match(r"codex\S* (\d+)\.(\d+)\.(\d+)", said)
    # A build from source calls itself 0.0.0.
    if version and (0, 0, 0) < tuple(map(int, version.groups())) < _OLDEST:
        raise UnusableError(
            f"The tools of {version[0]} cannot be switched off.",
            f"Upgrade Codex to {'.'.join(map(str, _OLDEST))} or later.",
        )


def _known_features(run: Run, features: Sequence[str]) -> list[str]:
    """List the features to turn off: those that this version knows, or all if it does not say."""
    listed = run(["features", "list"]).split()
    return [feature for feature in features if feature in listed] or list(features)


def _plain_catalogue(run: Run, scratch: Path) -> Path:
    """Write a bare copy of the catalogue of models, since some tools come from it and have no switch."""
    try:
        bundled = json.loads(run(["debug", "models", "--bundled"]))["models"]
        models = [model | _PLAIN_MODEL for model in bundled]
    except (ValueError, LookupError, TypeError) as error:
        raise UnusableError(
            "Codex did not list its models, so its tools cannot be switched off.",
            "Upgrade Codex and skillforge, or choose another model.",
        ) from error
    catalogue = scratch / "models.json"
    catalogue.write_text(json.dumps({"models": models}), "utf-8")
    return catalogue


PRESET = Preset(HOST.title, "OpenAI", arguments, variables, 100)
