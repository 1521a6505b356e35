"""Learning from conversations and tidying what was learned, on demand or on a schedule."""
