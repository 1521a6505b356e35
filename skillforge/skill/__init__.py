"""The SKILL.md format: read it, check it and edit it as text."""
