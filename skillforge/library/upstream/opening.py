"""Open any kind of source as one listing of files, with its submodules and its files in Git LFS."""

import posixpath
import shutil
import weakref
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from skillforge.core import limits
from skillforge.core.errors import SkillforgeError
from skillforge.core.files import SUBMODULE
from skillforge.core.home import Home
from skillforge.core.paths import prefixes, scratch_reason
from skillforge.library.upstream.contents import Contents, Node, Unfetched
from skillforge.library.upstream.plugins import read_plugins
from skillforge.skill.layout import main_file
from skillforge.store.checkouts import Checkout, check_out_skills
from skillforge.store.downloads import download
from skillforge.store.outside import POINTER_BYTES, Pointer, check_out_submodule, lfs_content
from skillforge.store.sources import Source


def open_source(home: Home, source: Source, ref: str) -> tuple[Contents, Checkout | None, str]:
    """Return the files, their commit if the source is a repository, and the ref that was used."""
    if source.is_download:
        if ref:
            raise SkillforgeError(f"{source.address} is not a git repository, so it has no ref '{ref}'.")
        return _downloaded(source), None, ref
    checkout, ref = check_out_skills(home, source, ref)
    if checkout:
        return whole_commit(home, source, checkout), checkout, ref
    assert source.folder
    return Contents.of_folder(source.folder), None, ref


def whole_commit(home: Home, source: Source, checkout: Checkout, depth: int = 0) -> Contents:
    """Only what a skill may need is fetched, since a project's submodules and LFS files can be huge."""
    plain = Contents.of_commit(checkout.objects, checkout.commit)
    submodules = {path for path, node in plain.nodes.items() if node.mode == SUBMODULE}
    attributes = (plain.read(path) for path in plain.nodes if posixpath.basename(path) == ".gitattributes")
    has_lfs = any(b"filter=lfs" in file.data for file in attributes if file)
    if not submodules and not has_lfs:
        return plain
    skills = {posixpath.dirname(path) for path in plain.nodes if main_file([posixpath.basename(path)])}
    beside = {posixpath.dirname(folder) for folder in skills}
    plugins = read_plugins(plain).manifests

    def is_in_skill(path: str) -> bool:
        return not skills or not skills.isdisjoint(["", *prefixes(path)])

    def nodes() -> Iterator[tuple[str, Node | str]]:
        for path, node in plain.nodes.items():
            if path not in submodules:
                is_wanted = has_lfs and is_in_skill(path)
                yield path, _with_content(source, checkout, node) if is_wanted else node
            elif (
                is_in_skill(path)
                or path in plugins
                or posixpath.dirname(path) in beside
                or "skills" in path.split("/")
            ):
                yield from _submodule(home, source, checkout, path, depth)
            else:
                yield path, "it is a git submodule that lies apart from the skills"

    return Contents(nodes())


def _submodule(
    home: Home, source: Source, checkout: Checkout, path: str, depth: int
) -> Iterator[tuple[str, Node | str]]:
    entry = checkout.objects.tree(checkout.commit).entry(path)
    assert entry
    try:
        if depth >= limits.SUBMODULE_DEPTH:
            raise SkillforgeError(f"It is nested past the limit of {limits.SUBMODULE_DEPTH} submodules.")
        inner = whole_commit(home, *check_out_submodule(home, source, checkout, path, entry.id), depth + 1)
    except SkillforgeError as error:
        yield path, Unfetched(f"it is a git submodule that was not fetched ({error.message.rstrip('.')})")
    else:
        for files in (inner.nodes, inner.left_out):
            yield from ((f"{path}/{name}", node) for name, node in files.items())


def _with_content(source: Source, checkout: Checkout, node: Node) -> Node:
    """A pointer whose content cannot be had stays one, and `Contents.folder` refuses its skill."""
    pointer = Pointer.read(node.read()) if node.size() <= POINTER_BYTES else None
    if pointer is None:
        return node
    sized = node._replace(size=partial(int, pointer.size))
    if pointer.size > limits.FILE_BYTES:
        return sized
    content = lfs_content(source, checkout, pointer)
    return sized._replace(read=content.read_bytes) if content else node


def _downloaded(source: Source) -> Contents:
    """The temporary folder lasts as long as the listing does."""
    scratch = Path(mkdtemp(prefix="skillforge-"))
    remove = partial(shutil.rmtree, scratch, ignore_errors=True)
    try:
        download(source, scratch)
        contents = Contents.of_folder(_unwrapped(scratch))
    except BaseException:
        remove()
        raise
    weakref.finalize(contents, remove)
    return contents


def _unwrapped(folder: Path) -> Path:
    """A release's archive wraps all in a folder such as `books-1.2`, which is no part of a skill's path."""
    tops = [one for one in folder.iterdir() if not scratch_reason(one.name)]
    if len(tops) == 1 and tops[0].is_dir() and not tops[0].is_symlink() and tops[0].name != "skills":
        return folder if main_file(one.name for one in tops[0].iterdir()) else tops[0]
    return folder
