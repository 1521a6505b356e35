"""The parts of a skill's folder and of its main file."""

import re
from collections.abc import Iterable

from skillforge.core.files import EXECUTABLE, File, Folder

MAIN = "SKILL.md"
# What installing adds to a skill's folder. Hosts look for no skills in a hidden folder.
SHARED = ".shared"
PARTS = {"subagents": ".subagents", "commands": ".commands"}
SKILL_FOLDER = "${CLAUDE_SKILL_DIR}"  # where a relative path would not do
LESSONS = "Lessons"  # the heading that teaching creates
# Its groups are the opening line, the YAML and the closing line.
FRONTMATTER = re.compile(
    r"(\A\ufeff?\s*---[ \t]*\r?\n)(.*?)(^---[ \t]*(?:\r?\n|\Z))", re.DOTALL | re.MULTILINE
)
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
    match = FRONTMATTER.match(text)
    return (match[2], match.end()) if match else (None, int(text.startswith("\ufeff")))


def split_body(text: str) -> tuple[str, str]:
    """All that comes before the body, and the body."""
    start = split_header(text)[1]
    return text[:start], text[start:]


def body_of(text: str) -> str:
    return split_body(text)[1]


def is_part(path: str) -> bool:
    """Whether a file is a plugin's subagent or command, which the skill carries."""
    return path.partition("/")[0] in PARTS.values()


def is_added(path: str) -> bool:
    """Whether a file lies outside the skill's folder upstream."""
    return is_part(path) or path.startswith(f"{SHARED}/")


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
