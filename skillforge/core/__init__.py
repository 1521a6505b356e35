"""What every layer shares: errors, the home folder, settings, redaction and `state.db`."""
