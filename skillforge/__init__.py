"""skillforge: a git-backed skill library for AI agents."""
