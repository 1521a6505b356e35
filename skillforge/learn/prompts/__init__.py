"""The system prompts, one Markdown file each."""

from pathlib import Path


def prompt(name: str) -> str:
    return (Path(__file__).parent / f"{name}.md").read_text("utf-8").strip()
