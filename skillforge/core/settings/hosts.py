"""Settings for the hosts' hooks."""

from skillforge.core.settings.setting import Setting

SETTINGS = (
    Setting("hosts.run_after_turn", True, "Start `run` in the background after a turn, if it is due."),
)
