"""Settings for syncing through a git remote."""

from skillforge.core.settings.setting import Setting

SETTINGS = (
    Setting("sync.remote", "", "The git remote to sync with. `sync REMOTE` sets it."),
    Setting("sync.auto", False, "Sync before and after each `run`."),
)
