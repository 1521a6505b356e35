"""A lock, and the files beside it, come from other people."""

import errno
import os
import re
import shutil
from itertools import count

from skillforge.core.files import SYMLINK, File
from skillforge.library.project.journal import Journal
from skillforge.store.files import Replacement
from tests.support.faults import NEVER_REACHED, run_with_fault
from tests.support.library import git, replace_in, skill_text, write_files
from tests.support.projects import URL, files_in


def test_a_bad_lock_is_refused_by_name(ann, tmp_path):
    good, private = (
        ann.lock.read_text(),
        write_files(tmp_path / "private", {"notes/SKILL.md": skill_text("notes")}),
    )
    shutil.rmtree(ann.file("review").parent)
    faults = [
        ("skill.notes", 'skill."../../notes"', "'../../notes' is not a valid skill name"),
        ("skills/notes", "../notes", "the path '../notes' leads outside"),
        (URL, "--upload-pack=touch x", "'--upload-pack=touch x' is an option or a command"),
        (URL, "ext::touch x", "'ext::touch x' is an option or a command"),
        (URL, "$(touch x)", "'$(touch x)' is not a URL"),
        (URL, os.path.relpath(private, ann.root), "../../private, a folder outside the project"),
        ('ref = ""', 'ref = "--output=x"', "the ref '--output=x' is an option"),
        ("# b\n", "<<<<<<< HEAD\n=======\n>>>>>>> other\n", "has conflict markers"),
        ("format = 1", "format = 2", "newer format 2"),
        ('ref = ""', "ref = 7", "ref has the wrong type"),
    ]
    for old, new, said in faults:
        ann.lock.write_text(good.replace(old, new))
        assert all(said in ann.refuses("project", command) for command in ("install", "update", "status"))
    ann.lock.write_text(good.replace(re.findall('sha256:(.*)"', good)[0], "0" * 64))
    assert "wrong hash for notes" in ann.refuses("project", "install")
    ann.lock.write_bytes(b"\xef\xbb\xbf" + good.replace("\n", "\r\n").encode())
    assert ann("project", "install", "--json").json["files"] == [".agents/skills/review/SKILL.md"]
    ann.file("notes").write_text(ann.text("notes") + "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n")
    assert "notes/SKILL.md has conflict markers" in ann.refuses("project", "update")


def test_a_link_that_leads_out_is_refused(ann, tmp_path):
    outside = write_files(tmp_path / "outside", {"SKILL.md": "Private."})
    for path in (
        ".agents",
        ".agents/skills/notes",
        ".agents/skills/notes/more",
        ".claude/skills",
        ".claude/skills/notes",
        "skillforge.lock",
    ):
        link = ann.root / path
        if link.exists():
            link.rename(tmp_path / "aside")
        link.symlink_to(outside)
        assert re.search(f"{path}(/skills)? is a link", ann.refuses("project", "install"))
        link.unlink()
        if os.path.lexists(tmp_path / "aside"):
            (tmp_path / "aside").rename(link)
    assert files_in(outside) == {"SKILL.md": b"Private."}


def test_a_lost_commit_leaves_the_skills_and_says_how_to_go_on(ann, upstream):
    replace_in(ann.file("notes"), "step 8", "part 8")
    git(upstream.path, "commit", "-q", "--amend", "-m", "Rewritten")
    git(upstream.path, "reflog", "expire", "--expire=now", "--all")
    git(upstream.path, "gc", "-q", "--prune=now")
    upstream.edit("notes", "step 1", "part 1")
    before = files_in(ann.root)

    said = ann("project", "update", status=3).words

    assert files_in(ann.root) == before and said.count("no longer has the commit") == 1
    assert "2 skills are left as they are" in said
    ann(*re.search("`skillforge (.*?)`", said)[1].split())
    assert ann.text("notes").count("part") == 2


def test_what_a_kill_interrupts_leaves_whole_skills_and_is_taken_back(home, tmp_path):
    root, own = tmp_path / "shop", {"s/b/.env": b"mine"}
    old = own | {
        "a/old": b"1",
        "s/b/1": b"2",
        "s/b/2": b"2",
        "s/gone/1": b"6",
        "s/gone/2": b"6",
        "lock": b"3",
    }
    new = own | {"a": "s/c", "s/c/1": b"1", "s/c/2": b"1", "s/b/1": b"4", "s/b/3": b"4", "lock": b"5"}
    write_files(root, {path: data.decode() for path, data in old.items()})
    (root / ".git").mkdir()
    journal = Journal(home, root, "s")
    files = [{path: File(data) for path, data in side.items() if path != "a"} for side in (old, new)]
    changes = [Replacement("a", None, File(b"s/c", SYMLINK))]
    changes += [
        Replacement(path, *(side.get(path) for side in files))
        for path in sorted((old | new).keys() - {"a", *own}, key=lambda path: (path == "lock", path))
    ]
    home.create()

    def part(files, folder):
        return {path: data for path, data in files.items() if path.startswith(folder)}

    for point in count():
        status = run_with_fault(lambda status: journal.write(changes), [], point, "kill")
        for skill in ("s/b/", "s/c/", "s/gone/"):
            assert part(files_in(root), skill) in (part(old, skill), part(new, skill))
        with journal.locked():
            assert files_in(root) in (old, new)
        if files_in(root) == new or status == NEVER_REACHED:
            break

    assert point > 10 and files_in(root) == new


def test_a_disk_that_cannot_swap_folders_gets_the_files_one_by_one(ann, upstream, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr("skillforge.library.project.swap.exchange", refuse)
    upstream.edit("notes", "step 1", "part 1")

    assert ann.outcomes("update") == {"notes": "taken"} and ann.text("notes") == upstream.text("notes")
