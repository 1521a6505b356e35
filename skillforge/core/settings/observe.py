"""Settings for reading transcripts and scoring turns."""

from skillforge.core.settings.setting import Setting

SETTINGS = (Setting("signals.threshold", 0.7, "The score from which a turn is worth reflecting on."),)
