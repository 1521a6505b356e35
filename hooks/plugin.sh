#!/bin/sh
# plugin.sh HOST EVENT: the hook, when this repository is installed as a plugin.
# It always exits with status 0, as a host takes 2 for a refusal.

case $1 in
    claude) settings=${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json ;;
    codex) settings=${CODEX_HOME:-$HOME/.codex}/hooks.json ;;
    gemini) settings=${GEMINI_CLI_HOME:-$HOME}/.gemini/settings.json ;;
esac

# `skillforge connect` has installed the same hook, and that one knows where the library is.
if grep -v '^[[:space:]]*//' "$settings" 2>/dev/null | grep -Eq "skillforge-hook'? $1"; then
    cat >/dev/null
    exit 0
fi

if ! command -v skillforge-hook >/dev/null; then
    fault="the skillforge program is not on the PATH. Run pipx install '.[mcp]' in a clone of its repository"
    fault="$fault (skillforge on PyPI is an unrelated package), and then skillforge init."
elif [ "$2" = SessionStart ] && [ ! -d "${SKILLFORGE_HOME:-$HOME/.skillforge}/library.git" ]; then
    fault="there is no library yet. Run skillforge init, and then skillforge connect $1."
else
    SKILLFORGE_PLUGIN=1 skillforge-hook "$1" 2>/dev/null
    exit 0
fi

cat >/dev/null
if [ "$2" = SessionStart ] && [ -z "$SKILLFORGE_MODEL_CALL" ]; then
    message="The skillforge plugin does nothing, because $fault"
    # Headless, only Gemini CLI shows the message. It is also the one that context given here would harm.
    context=", \"hookSpecificOutput\": {\"hookEventName\": \"$2\", \"additionalContext\": \"$message\"}"
    [ "$1" = gemini ] && context=
    echo "{\"systemMessage\": \"$message\"$context}"
fi
exit 0
