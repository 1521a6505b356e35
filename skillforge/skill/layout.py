"""The parts of a skill's folder and of its main file."""

import re
from collections.abc import Iterable

from skillforge.core.files import EXECUTABLE, File, Folder

MAIN = "SKILL.md"
LESSONS = "Lessons"  # the heading that teaching creates
_HEADER = re.compile(r"\A\ufeff?\s*---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_SCRIPT_ENDINGS = (
    ".sh",
    ".bash",
    ".zsh",
    ".py",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".rb",
    ".pl",
    ".ps1",
    ".bat",
    ".cmd",
)


def main_file(paths: Iterable[str]) -> str | None:
    """`SKILL.md`, in whatever case it was saved."""
    return min((path for path in paths if path.lower() == "skill.md"), default=None)


def main_text(folder: Folder) -> str:
    path = main_file(folder)
    return folder[path].text if path else ""


def split_header(text: str) -> tuple[str | None, int]:
    """The YAML between the `---` lines, if any, and the offset at which the body starts."""
    match = _HEADER.match(text)
    return (match[1], match.end()) if match else (None, int(text.startswith("\ufeff")))


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".mdx", ".mdc"))


def is_script(path: str, file: File) -> bool:
    if is_markdown(path):
        return False
    return (
        file.mode == EXECUTABLE
        or path.lower().endswith(_SCRIPT_ENDINGS)
        or path.startswith("hooks/")
        or file.data.startswith(b"#!")
    )
