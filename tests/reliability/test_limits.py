"""Input past a limit is refused by name, by a process that is capped in memory and processor time."""

import resource
import subprocess

import pytest

from skillforge.core import limits
from skillforge.merge.files import LARGEST
from tests.support.effort import IS_EXHAUSTIVE
from tests.support.library import git, skill_text, write_files


def capped(forge, *arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 * limits.MEGABYTE,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    done = forge.process(*arguments, preexec_fn=cap, text=True)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def test_oversized_skills_are_refused_and_the_rest_installed(forge, tmp_path):
    aliases = "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 30))
    root = write_files(
        tmp_path / "kit",
        {
            **{f"{name}/SKILL.md": skill_text(name) for name in ("good", "huge", "heavy", "many")},
            **{f"many/{number}.txt": "" for number in range(limits.SKILL_FILES)},
            "aliases/SKILL.md": f"---\na0: &a0 x\n{aliases}description: *a29\n---\n",
            "nested/SKILL.md": f"---\ndescription: {'[' * 30_000}\n---\n",
        },
    )
    for name, size in {
        "huge/a": limits.FILE_BYTES + 1,
        **dict.fromkeys(("heavy/a", "heavy/b"), limits.FILE_BYTES),
    }.items():
        with (root / name).open("wb") as sparse:
            sparse.truncate(size)
    status, said = capped(forge, "add", root)
    assert status == 0
    assert all(part in said for part in ("limit of 32 MB", "limit of 64 MB", "limit of 5,000 files"))
    assert list(forge.skills()) == ["aliases", "good", "nested"]
    assert "100 aliases" in capped(forge, "check")[1]


@pytest.mark.parametrize(("width", "depth", "cause"), [(10, 12, "100,000 files"), (1, 60, "40 levels")])
def test_a_small_repository_that_unfolds_without_end_is_refused(forge, upstream, width, depth, cause):
    tree = git(upstream.path, "rev-parse", "HEAD:skills/notes")
    for _ in range(depth):
        listing = "".join(f"040000 tree {tree}\td{number}\n" for number in range(width))
        tree = subprocess.check_output(["git", "mktree"], cwd=upstream.path, input=listing, text=True).strip()
    git(upstream.path, "update-ref", "HEAD", git(upstream.path, "commit-tree", tree, "-m", "Unfold"))
    status, said = capped(forge, "add", upstream)
    assert (status, cause in said) == (1, True)


def test_links_that_multiply_are_refused(forge, tmp_path):
    root = write_files(
        tmp_path / "kit", {"good/SKILL.md": skill_text("good"), "0/SKILL.md": skill_text("bad")}
    )
    for level in range(12):
        write_files(root, {f"{level + 1}/file": "x"})
        for number in range(8):
            (root / str(level) / f"link{number}").symlink_to(f"../{level + 1}")
    assert "limit of 5,000 files" in capped(forge, "add", root)[1]


def test_a_file_too_large_for_the_structural_merge_is_held(forge, upstream):
    count = 250_000 if IS_EXHAUSTIVE else 5_000
    lines = (f"- Line {number} of many".ljust(LARGEST // count, ".") + "\n" for number in range(count))
    upstream.commit({"skills/notes/big.md": "".join(lines)})
    forge("add", upstream)
    for root, line in ((forge.worktree, "- Ours.\n"), (upstream.path, "- Theirs.\n")):
        with (root / "skills/notes/big.md").open("a") as big:
            big.write(line)
    upstream.commit()
    status, said = capped(forge, "update")
    assert (status, "held" in said) == (3, True)
