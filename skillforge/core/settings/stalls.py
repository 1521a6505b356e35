"""Settings for the stall guard."""

from skillforge.core.settings.setting import Setting

SETTINGS = (
    Setting("stalls.mode", "advise", "What the guard does about a stall.", ("observe", "advise", "enforce")),
)
