"""What a merge returns: its text, its conflicts with their reasons, and notes on places to review."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TypeVar

from skillforge.core.files import Folder

T = TypeVar("T")


class Remark(str):
    """A note or a reason. People and JSON get the string, and code asks for its `kind`."""

    kind: "_Wording"

    @classmethod
    def of(cls, kind: "_Wording", text: str) -> "Remark":
        remark = cls(text)
        remark.kind = kind
        return remark

    def in_file(self, path: str) -> "Remark":
        return Remark.of(self.kind, f"{path}: {self}")


class _Wording(Enum):
    def __call__(self, **details: str) -> Remark:
        """A remark of this kind, with the details filled in."""
        return Remark.of(self, self.value.format(**details))


class Note(_Wording):
    """What took more than a line merge."""

    TOUCHING = "merged edits that touch but do not overlap"
    LINE_ENDINGS = "ignored a difference in line endings"
    BY_KEY = "merged the frontmatter key by key"
    BY_LINE = "merged neighbouring lines of {what}"
    BY_WORD = "merged word by word {what}"
    BY_MODEL = "the model merged {what}"
    ADDED_SENTENCE = "re-attached an added sentence to {what}"
    FULLER_EDIT = "took the fuller of two like edits to {what}"
    KEPT_BOTH = "kept edits of both sides in {what}"
    KEPT_ONCE = "kept once {what}, which both sides added under {title}"
    KEPT_HEADING = "kept the heading {title} for what was added under it"
    PLACED = "placed {what}"
    REATTACHED = "re-attached {what}"
    SECTION_GONE = "re-attached {what}, as {title} is gone"
    SECTION_KEPT = "kept {what}, though the rest of that section is gone"
    SECTION_MOVED = "re-attached changes to {title}, moved here from {old}"
    RENAMED = "carried changes over from its old name, {old}"
    RENUMBERED = "renumbered the steps under {title}"


class Reason(_Wording):
    """Why a path is in conflict."""

    BOTH_CHANGED = "both sides changed the same text"
    BOTH_ADDED = "both sides added it, with different contents"
    BOTH_RENAMED = "we renamed {old} to this, and they to {theirs}"
    THEY_DELETED = "we changed it and they deleted it"
    WE_DELETED = "we deleted it and they changed it"
    BINARY_CHANGED = "both sides changed this binary file"
    BINARY_ADDED = "both sides added this binary file"
    SYMLINK = "both sides changed it, and it is a symbolic link"
    FILE_AND_FOLDER = "it is a file on one side and a folder on the other"
    CASE_ONLY = "the other side has {other}, which differs only in case"


class Prefer(Enum):
    """Whose wording stands where the sides disagree. Where both cannot be kept, `BOTH` keeps ours."""

    OURS = "ours"
    THEIRS = "theirs"
    BOTH = "both"

    def pick(self, ours: T, theirs: T) -> T:
        return theirs if self is Prefer.THEIRS else ours


@dataclass(frozen=True)
class Conflict:
    """One place where the sides disagree. `prose` is false for code, frontmatter and non-Markdown."""

    base: str
    ours: str
    theirs: str
    prose: bool = False


@dataclass(frozen=True)
class TextMerge:
    """`text` has git's conflict markers unless `clean`. `review` names what took more than a line merge."""

    text: str
    clean: bool = True
    review: list[Remark] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)


@dataclass(frozen=True)
class FolderMerge:
    """`files` never has markers. A path in `conflicts` keeps ours, or is settled if a side was preferred.

    `marked` has the marked-up text of each conflict that an editor can settle. Its markers are longer than
    any that the file shows, and `marker_sizes` has their length. `bases` has the text that both changed.
    """

    files: Folder
    conflicts: dict[str, str] = field(default_factory=dict)
    marked: Folder = field(default_factory=dict)
    review: list[str] = field(default_factory=list)
    marker_sizes: dict[str, int] = field(default_factory=dict)
    bases: dict[str, str] = field(default_factory=dict)

    @property
    def clean(self) -> bool:
        return not self.conflicts


# Proposes the text that settles a conflict, or None.
Resolver = Callable[[Conflict], str | None]


@dataclass
class Draft:
    """A merge before its conflicts are settled or marked: merged text and conflicts, in order."""

    pieces: list[str | Conflict] = field(default_factory=list)
    review: list[Remark] = field(default_factory=list)

    @property
    def conflicts(self) -> list[Conflict]:
        return [piece for piece in self.pieces if isinstance(piece, Conflict)]

    @property
    def text(self) -> str:
        """All that is not in conflict."""
        return "".join(piece for piece in self.pieces if isinstance(piece, str))


def noteworthy(review: Sequence[str]) -> list[str]:
    """The notes, less those on additions that stayed in place. In a revert, that is all that came later."""
    return [note for note in review if not (isinstance(note, Remark) and note.kind is Note.PLACED)]
