"""Find the paths by which a skill's text refers to files, rewrite them, and tell which lead nowhere."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple
from urllib.parse import unquote

from skillforge.core.files import File, Folder
from skillforge.skill.layout import is_added, is_markdown, is_script, main_file, main_text, split_header
from skillforge.text.markdown import read_leaves, split_lines

_PATH = r"[\w.@+%/-]"
_REFERENCE = re.compile(
    rf"""(?:\]\(|^\[[^\]\n^]+\]:[ ])(?P<link>(?<=\()<[^<>\n#$:]+(?=[#>])|[\w.]{_PATH}*(?=[)#?]|[ ]["']|\r?$))
    | (?P<plugin>\$(?:CLAUDE_PLUGIN_ROOT|\{{CLAUDE_PLUGIN_ROOT\}})(?P<quote>"?)/(?P<inside>{_PATH}+))
    | (?P<variable>(?:[}})]"?|\$\w+"?|["'])/)(?P<after>\.\./{_PATH}+)
    | (?<![\w./~-])(?P<bare>(?:\./)?\.\./{_PATH}+)
    | (?<=`)(?P<own>(?:\./)?(?:references|scripts|assets)/{_PATH}+\.\w+)(?=[`#\s])""",
    re.VERBOSE | re.MULTILINE,
)
_CLUE = re.compile(r"[\]/]")  # a reference lies on one line, which has one of these
_ALLOWED_TOOLS = re.compile(r"^allowed-tools:.*(?:\n[ \t-].*)*", re.MULTILINE)
_CODE_SPAN = re.compile(r"(`+).+?\1")
_EXAMPLE = re.compile(r"(?i)\bexamples?\b(?![/.-]\w)|\be\.g\.|\bsuch as\b|\bfor instance\b")
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?]\s")
_SAMPLES = re.compile(r"(^|/)(assets|templates?|examples?)/|template[^/]*$", re.IGNORECASE)


class Form(Enum):
    LINK = auto()  # a Markdown link's target
    PLUGIN = auto()  # from the plugin's root, by a variable that only a plugin has
    VARIABLE = auto()  # `../` after a variable, which stands for the skill's or the script's folder
    BARE = auto()  # `../` anywhere else
    OWN = auto()  # in one of the folders that the specification gives a skill


class Reference(NamedTuple):
    form: Form
    path: str
    start: int
    end: int
    quote: str = ""  # a shell's closing quote, between the variable and the path

    def starts(self, file: str, skill: str) -> list[str]:
        """The folders that a relative path may start from, the likeliest first."""
        is_from_skill = self.form is Form.OWN or (self.form is Form.VARIABLE and is_markdown(file))
        return [skill, posixpath.dirname(file)] if is_from_skill else [posixpath.dirname(file), skill]


def references(path: str, file: File) -> Iterator[Reference]:
    """Those in a script or in Markdown. Of frontmatter only allowed tools count, so no hook is mended."""
    is_prose = is_markdown(path)
    if file.is_binary or not (is_prose or is_script(path, file)):
        return
    text = file.text
    body = split_header(text)[1] if is_prose else 0
    tools = _ALLOWED_TOOLS.search(text, 0, body)
    in_tools = [one for one in _REFERENCE.finditer(text, *tools.span()) if one["plugin"]] if tools else []
    for match in chain(in_tools, _matches(text, body)):
        group = match.lastgroup or ""
        form = Form.VARIABLE if group == "after" else Form[group.upper()]
        start, written = match.start(group), match["inside"] or match[group]
        if written.startswith("<"):
            start, written = start + 1, written[1:]
        kept = written if written.endswith("/..") else written.rstrip(".")
        if text[match.end() : match.end() + 1] in tuple("*{<$[") and form is not Form.LINK:
            kept = written[: written.rfind("/") + 1]  # a pattern, of which only the folder is known
        if kept and (is_prose or form not in (Form.LINK, Form.OWN)):
            end = match.end() - len(written) + len(kept)
            yield Reference(form, unquote(kept), start, end, match["quote"] or "")


def _matches(text: str, start: int) -> Iterator[re.Match[str]]:
    """The pattern is slow, so it is tried only on the lines that could match."""
    while clue := _CLUE.search(text, start):
        end = text.find("\n", clue.start()) + 1 or len(text)
        yield from _REFERENCE.finditer(text, max(start, text.rfind("\n", start, clue.start())), end)
        start = end


def rewritten(path: str, file: File, new_path: Callable[[Reference], str | None]) -> File:
    """The file with a new path for each reference that `new_path` gives one."""
    text, pieces, done = file.text, [], 0
    for reference in references(path, file):
        if (new := new_path(reference)) is not None:
            new += "/" * (reference.path.endswith("/") and not new.endswith("/"))
            if reference.form is Form.LINK and text[reference.start - 1] != "<":
                new = new.replace(" ", "%20")
            pieces += [text[done : reference.start], new, reference.quote]
            done = reference.end
    return File.of("".join([*pieces, text[done:]]), file.mode) if pieces else file


def relinked(folder: Folder, renames: Mapping[str, str]) -> Folder:
    """The folder with its paths into other skills, or back into itself, following their new names."""

    def relink(path: str, file: File) -> File:
        def new_path(reference: Reference) -> str | None:
            up, name, rest = re.split(r"(?<=\.\./)([^./][^/]*)|\Z", reference.path, maxsplit=1)
            is_beside = up.count("../") in (1, path.count("/") + 1) and reference.form is not Form.PLUGIN
            inside = posixpath.normpath(posixpath.join(posixpath.dirname(path), reference.path))
            return (
                up + renames[name] + rest if is_beside and name in renames and inside not in folder else None
            )

        return rewritten(path, file, new_path)

    return {path: relink(path, file) for path, file in folder.items()}


def dead_references(name: str, folder: Folder, has: Callable[[str], bool]) -> list[tuple[str, str]]:
    """Each file, with a path in it that an agent is told to follow and that leads nowhere.

    `has` says whether there is a file or folder at a path such as `tax/SKILL.md`, among the installed skills.
    """

    def is_dead(path: str, reference: Reference) -> bool:
        if not re.search(r"\.\w+$" if reference.form is Form.LINK else r"\.md$|\.sh$|\.py$", reference.path):
            return False  # a page of some site, a placeholder, or a file of the user's project
        top = reference.path.removeprefix("./").split("/")[0]
        if reference.form is Form.OWN and top != "references" and not has(f"{name}/{top}"):
            return False  # in a skill with no `scripts/`, such a path most likely is the project's
        starts = [] if reference.form is Form.PLUGIN else reference.starts(f"{name}/{path}", name)
        places = (posixpath.normpath(f"{start}/{reference.path}") for start in starts)
        return not any(has(place) for place in places if not place.startswith(".."))

    def in_named_skill(reference: Reference, block: str) -> bool:
        names = re.findall(r"`([\w-]+)`", block) if reference.form is Form.OWN else []
        return any(has(f"{other}/{reference.path}") for other in names)

    found, main = [], main_text(folder)
    # Then its paths tell of the reader's skill.
    is_about_skills = main.count("SKILL.md") - main.count("/SKILL.md") > 2
    for path, file in folder.items():
        is_main = bool(main_file([path]))
        is_read = is_main or (posixpath.basename(path) in main and not _SAMPLES.search(path))
        if is_markdown(path) and is_read and not is_added(path):
            gives_orders = is_main and not is_about_skills  # the other files often tell of some project
            dead = [one for one in references(path, file) if one.form is Form.LINK or gives_orders]
            dead = [one for one in dead if is_dead(path, one)]
            found += [
                (path, file.text[one.start : one.end])
                for one, block in _outside_examples(file.text, dead)
                if not in_named_skill(one, block)
            ]
    return list(dict.fromkeys(found))


def _outside_examples(text: str, found: list[Reference]) -> list[tuple[Reference, str]]:
    """Each with its block. A path that is once given as an example stays one, until it is linked to."""
    meant, examples, lead = [], set(), ""
    for block in read_leaves(split_lines(text)) if found else ():
        own = text[block.start : block.end]
        for reference in (one for one in found if block.start <= one.start < block.end):
            offset = reference.start - block.start
            if reference.form is Form.LINK:
                is_quoted = any(span.start() < offset < span.end() for span in _CODE_SPAN.finditer(own))
                meant += [(reference, own)] * (block.kind != "code" and not is_quoted)
            elif block.kind == "code":
                # A command in a fence may well be meant, and prose would say so too.
                examples |= {reference.path} if is_markdown(reference.path) else set()
            elif any(
                _EXAMPLE.search(_last_sentence(one)) for one in (own[:offset], lead * (block.kind == "item"))
            ):
                examples.add(reference.path)
            else:
                meant.append((reference, own))
        lead = lead if block.kind == "item" else own.strip() * (block.kind == "paragraph")
    return [(one, own) for one, own in meant if one.form is Form.LINK or one.path not in examples]


def _last_sentence(text: str) -> str:
    return _SENTENCE_END.split(text)[-1]
