"""Put the subagents and commands that a project's skills carry where hosts read them."""

import posixpath
from collections.abc import Iterator

from skillforge.core.files import SYMLINK, File
from skillforge.library.project.checkout import PART_FOLDERS, SKILLS, Checkout
from skillforge.skill.copies import is_unedited, marked
from skillforge.skill.layout import SKILL_FOLDER

_LABEL = f"copied from {SKILLS}"


def put_parts(checkout: Checkout) -> None:
    """Each is a relative link or, if it has paths into its skill, a copy with those spelt out."""
    for folder, inner in PART_FOLDERS.items():
        wanted = dict(_wanted(checkout, folder, inner))
        if not wanted and not checkout.is_inside(folder):
            continue
        folder = checkout.real(folder)
        for name in sorted({*wanted, *checkout.listing(folder)}):
            found = checkout.journal.files.read(path := f"{folder}/{name}")
            if found and not (
                _is_ours(checkout, folder, found) or (name in wanted and checkout.is_personal(path))
            ):
                checkout.notes += [f"{path} is the project's own, so a skill's {name} is not served."] * (
                    name in wanted
                )
            elif not (found and name in wanted and found.data.replace(b"\r\n", b"\n") == wanted[name].data):
                checkout.put_file(path, wanted.get(name))


def _wanted(checkout: Checkout, folder: str, inner: str) -> Iterator[tuple[str, File]]:
    changes = {path: wanted for path, _, wanted in checkout.changes()}
    for place in map(checkout.place, sorted(checkout.lock.skills, reverse=True)):
        paths = {f"{place}/{inner}/{name}" for name in checkout.listing(f"{place}/{inner}")}
        for path in paths | {one for one in changes if posixpath.dirname(one) == f"{place}/{inner}"}:
            if not path.endswith(".md") or not (file := changes.get(path, checkout.journal.files.read(path))):
                continue
            link = File.of(posixpath.relpath(f"/{path}", f"/{checkout.real(folder)}"), SYMLINK)
            text = File.of(file.text.replace(SKILL_FOLDER, place).replace("\r\n", "\n"))
            yield (
                posixpath.basename(path),
                File(marked(text.data, _LABEL)) if SKILL_FOLDER in file.text else link,
            )


def _is_ours(checkout: Checkout, folder: str, file: File) -> bool:
    if file.mode != SYMLINK:
        return is_unedited(file.data.replace(b"\r\n", b"\n"), _LABEL)
    holder = posixpath.dirname(posixpath.normpath(f"{folder}/{file.text}"))
    return (
        holder.startswith(f"{checkout.real(SKILLS)}/") and posixpath.basename(holder) in PART_FOLDERS.values()
    )
