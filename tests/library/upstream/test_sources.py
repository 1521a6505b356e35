"""Sources as people paste them, and what is taken from each."""

import hashlib
import io
import json
import stat
import tarfile
import threading
import tracemalloc
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from skillforge.core import limits
from skillforge.store.addresses import read_request
from tests.support.library import Upstream, git, skill_text, write_files

BOOKS = "https://github.com/acme/books.git"


@pytest.fixture
def hub(tmp_path):
    """Makes repositories that stand in for hosted ones."""
    for site in ("https://github.com/", "https://gitlab.com/"):
        git(tmp_path, "config", "--global", "--add", f"url.file://{tmp_path}/hub/.insteadOf", site)
    return lambda name, *skills: Upstream(tmp_path / f"hub/acme/{name}.git", *skills)


@pytest.fixture
def site(tmp_path):
    """The address at which the folder `site` is served."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def zipped(files):
    """A value is a file's text, or a pair of that and its mode."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, content in files.items():
            text, mode = content if isinstance(content, tuple) else (content, 0o644)
            info = zipfile.ZipInfo(path)
            info.external_attr = mode << 16
            archive.writestr(info, text, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for path, content in files.items():
            text, mode = content if isinstance(content, tuple) else (content, 0o644)
            info = tarfile.TarInfo(path)
            if stat.S_ISLNK(mode):
                info.type, info.linkname = tarfile.SYMTYPE, text
            else:
                info.size, info.mode = len(text), mode
            archive.addfile(info, io.BytesIO(text.encode()))
    return buffer.getvalue()


def link(target):
    return target, stat.S_IFLNK | 0o777


def with_submodules(repository, modules):
    """Commit submodules, each given by its path as a pair of its address and its commit."""
    lines = (f'[submodule "{path}"]\npath = {path}\nurl = {url}\n' for path, (url, _) in modules.items())
    write_files(repository.path, {".gitmodules": "".join(lines)})
    git(repository.path, "add", ".gitmodules")
    for path, (_, commit) in modules.items():
        git(repository.path, "update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    git(repository.path, "commit", "-qm", "Submodules")


def test_every_spelling_names_its_ref_folder_and_skill(hub):
    books = hub("books", "tax")
    for ref in ("release/1", "release-2"):
        git(books.path, "branch", ref)
    web, lab, azure = (
        "https://github.com/acme/books",
        "https://gitlab.com/acme/books",
        "https://h.test/o/_git/r",
    )
    for text, meant in {
        "acme/books@tax": (BOOKS, None, "", "tax"),
        "acme/books/skills/tax/": (BOOKS, None, "skills/tax", ""),
        "acme/books#release/1@tax": (BOOKS, "release/1", "", "tax"),
        f"{BOOKS}#v1": (BOOKS, "v1", "", ""),
        " github:acme/books\n": (BOOKS, None, "", ""),
        "gitlab:acme/books#v1": (lab, "v1", "", ""),
        "git@github.com:acme/books.git#v1": ("git@github.com:acme/books.git", "v1", "", ""),
        "github.com/acme/books?tab=readme-ov-file#install": (web, None, "", ""),
        f"{web}/tree/release/1/skills/tax": (BOOKS, "release/1", "skills/tax", ""),
        f"{web}#readme": (web, None, "", ""),
        f"{web}/tree/0a1b2c3/my%20skills": (BOOKS, "0a1b2c3", "my skills", ""),
        f"{web}/blob/main/skills/tax/SKILL.md?plain=1#L3": (BOOKS, "main", "skills/tax/SKILL.md", ""),
        "https://raw.githubusercontent.com/acme/books/refs/heads/main/SKILL.md": (
            BOOKS,
            "main",
            "SKILL.md",
            "",
        ),
        f"{lab}/-/tree/release-2/skills?ref_type=heads": (f"{lab}.git", "release-2", "skills", ""),
        f"{azure}?path=/skills/tax&version=GBmain": (azure, "main", "skills/tax", ""),
        "https://skills.sh/acme/books/tax": (BOOKS, None, "", "tax"),
        f"{web}/archive/refs/tags/v1.zip": (f"{web}/archive/refs/tags/v1.zip", None, "", ""),
    }.items():
        request = read_request(text)
        assert (request.source.address, request.ref, request.path, request.skill) == meant, text


def test_a_pasted_address_installs_what_it_names(forge, hub):
    books = hub("books", "invoice", "tax", "vat")
    git(books.path, "branch", "release/1")
    books.edit("tax", "step 2", "stage 2")
    forge("add", "https://github.com/acme/books/blob/release/1/skills/tax/SKILL.md")
    assert list(forge.skills()) == ["tax"] and "step 2" in forge.text("tax")
    forge("add", "acme/books@vat")
    assert list(forge.skills()) == ["tax", "vat"]
    assert "no skill at skills/tux" in forge.refuses("add", "acme/books/skills/tux")
    forge("add", "github:acme/books/skills#main")
    assert list(forge.skills()) == ["invoice", "tax", "vat"] and "stage 2" in forge.text("tax")


def test_archives_install_and_update_as_their_folders_would(forge, tmp_path, site):
    tax = {"tax/SKILL.md": skill_text("tax"), "tax/run": ("true\n", 0o755), "tax/again": link("run")}
    write_files(tmp_path, {"tax.skill": zipped(tax | {"__MACOSX/tax/._SKILL.md": "x"})})
    forge("add", "./tax.skill")
    assert forge.text("tax", "again") == "true\n" and forge.file("tax", "run").stat().st_mode & stat.S_IXUSR
    forge.teach("tax", "Always round down.")
    write_files(tmp_path, {"tax.skill": zipped(tax | {"tax/rates.md": "Low.\n"})})
    for version in (1, 2):
        files = {f"books-{version}/skills/vat/SKILL.md": skill_text("vat") + f"Version {version}.\n"}
        write_files(tmp_path, {f"site/books-{version}.tar.gz": tarred(files)})
        forge("add", f"{site}/books-{version}.tar.gz", "--name", "books")
    forge("update")
    assert forge.text("tax", "rates.md") == "Low.\n" and "round down" in forge.text("tax")
    assert "Version 2" in forge.text("vat")
    assert "Not Found" in forge.refuses("add", f"{site}/missing.zip").replace("not found", "Not Found")
    assert "no such file" in forge.refuses("add", "./missing.zip")


def test_a_site_gives_its_index_of_skills_or_one_file(forge, tmp_path, site):
    archive = zipped({"SKILL.md": skill_text("tax"), "rates.md": "Low.\n"})
    entries = [
        {
            "name": "tax",
            "type": "archive",
            "url": "/t.zip",
            "digest": f"sha256:{hashlib.sha256(archive).hexdigest()}",
        },
        {"name": "vat", "files": ["SKILL.md"]},
    ]
    index = "site/.well-known/agent-skills/index.json"
    files = {"site/t.zip": archive, "site/one/SKILL.md": skill_text("one")}
    write_files(tmp_path, files | {index.replace("index.json", "vat/SKILL.md"): skill_text("vat")})
    for change, said in (
        ({"digest": "sha256:00"}, "digest"),
        ({"url": f"file://{tmp_path}/site/t.zip"}, "not on the web"),
    ):
        write_files(tmp_path, {index: json.dumps({"skills": [entries[0] | change]})})
        assert said in forge.refuses("add", site)
    write_files(tmp_path, {index: json.dumps({"skills": entries})})
    forge("add", f"{site}/docs")
    forge("add", f"{site}/one/SKILL.md")
    assert list(forge.skills()) == ["one", "tax", "vat"] and forge.text("tax", "rates.md") == "Low.\n"


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_that_leads_out_or_is_too_large_is_refused(forge, tmp_path, monkeypatch, pack):
    monkeypatch.setattr(limits, "BUNDLE_BYTES", 8 * limits.MEGABYTE)
    monkeypatch.setattr(limits, "BUNDLE_FILES", 10)
    monkeypatch.setattr(limits, "ARCHIVE_LISTING_BYTES", 20_000)
    skill = {"tax/SKILL.md": skill_text("tax")}
    archives = [
        (pack(skill | {"tax/../../made": "x"}), "leads out"),
        (pack(skill | {f"{tmp_path}/made": "x"}), "leads out"),
        (pack(skill | {"tax/up": link("../..")}), "link tax/up leads out"),
        (pack(skill | {"tax/up": link(str(tmp_path)), "tax/up/made": "x"}), "in the place of another"),
        (pack(skill | {"tax/up": link(str(tmp_path)), "tax/up/made": link("x")}), "behind a link"),
        (pack(skill | {"tax/zeros": "0" * 9 * limits.MEGABYTE}), "limit of 8 MB"),
        (pack(skill | {f"tax/{number}": "" for number in range(10)}), "limit of 10 files"),
        (pack(skill | {"x" * 30_000: ""}), "list of files is over the limit"),
        (pack(skill)[:-90], "damaged"),
        (b"<html>Sign in</html>", "not a zip or tar archive"),
    ]
    forge("add", "./missing.zip", status=1)
    tracemalloc.start()
    for data, said in archives:
        write_files(tmp_path, {"tax.zip": data})
        assert said in forge.refuses("add", "tax.zip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (
        peak < 8 * limits.MEGABYTE
        and not (tmp_path / "made").is_symlink()
        and not (tmp_path / "made").exists()
    )


def test_submodules_arrive_at_their_commits_or_are_named(forge, hub):
    books, tax = hub("books", "invoice"), hub("tax")
    commit = tax.commit({"SKILL.md": skill_text("tax")})
    later = tax.commit({"later.md": "Later.\n"})
    modules = {"skills/tax": ("../tax.git", commit), "skills/mine": (tax.path, commit)}
    with_submodules(books, modules)
    said = forge("add", "acme/books").words
    assert "skills/mine" in said and "may not name a path on this machine" in said
    assert list(forge.skills()) == ["invoice", "tax"] and not forge.file("tax", "later.md").exists()

    lib = {"skills/invoice/lib": ("https://github.com/acme/lib.git", later)}
    with_submodules(books, modules | lib | {"skills/tax": ("--upload-pack=touch made", commit)})
    said = forge("update").words
    assert "skills/invoice/lib is left out" in said and "begin with '-'" in said
    assert list(forge.skills()) == ["invoice", "tax"]
    tax.path.rename(tax.path.with_name("lib.git"))
    forge("update")
    assert forge.text("invoice", "lib/later.md") == "Later.\n"


def test_a_file_in_lfs_arrives_or_its_skill_is_refused(forge, upstream):
    def pointer(data):
        digest = hashlib.sha256(data).hexdigest()
        text = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(data)}\n"
        upstream.commit({".gitattributes": "*.png filter=lfs\n", "skills/notes/logo.png": text})
        return {f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}": data}

    stored = pointer(b"one")
    assert "notes: refused, logo.png is a Git LFS pointer" in forge("add", upstream).words
    assert list(forge.skills()) == ["review"]
    write_files(upstream.path, stored)
    forge("add", upstream)
    stored = pointer(b"two")
    for command in ("outdated", "update"):
        said = forge(command).words
        assert "logo.png is a Git LFS pointer" in said and "up to date" not in said
    assert forge.text("notes", "logo.png") == "one"
    write_files(upstream.path, stored)
    forge("update")
    assert forge.text("notes", "logo.png") == "two"


def test_internal_nested_and_unlisted_skills_wait_to_be_named(forge, hub, tmp_path):
    books = hub("books", "invoice")
    plugins = [
        {"name": "books", "source": "./", "skills": ["./skills/invoice"]},
        {"name": "tax", "source": {"source": "github", "repo": "acme/tax", "ref": "v1"}},
        {"name": "mine", "source": {"source": "url", "url": f"file://{tmp_path}"}},
        {"name": "up", "source": "../up"},
    ]
    internal = skill_text("cut").replace("---\n\n", "metadata:\n  internal: true\n---\n")
    books.commit(
        {
            ".claude-plugin/marketplace.json": "\ufeff" + json.dumps({"plugins": plugins}),
            "drafts/old/SKILL.md": skill_text("old"),
            "skills/cut/SKILL.md": internal,
            "skills/invoice/references/vat/SKILL.md": skill_text("vat"),
        }
    )
    said = forge("add", "acme/books").words
    for part in (
        "drafts/old: unlisted",
        "skills/cut: marked as internal",
        "`skillforge add acme/tax --ref=v1`",
        "mine is kept elsewhere: its address is refused",
        "plugin up: its folder is outside",
    ):
        assert part in said
    books.commit({"skills/cut-2/SKILL.md": internal.replace("cut", "cut-2")})
    forge("update")
    assert list(forge.skills()) == ["invoice"] and forge.file("invoice", "references/vat/SKILL.md").exists()
    assert "skillforge add acme/tax" in forge.refuses("add", "acme/books@tax")
    forge("add", "acme/books", "--skill", "cut", "--skill", "old", "--skill", "vat")
    assert list(forge.skills()) == ["cut", "invoice", "old", "vat"]


def test_namesakes_in_two_plugins_are_two_skills(forge, tmp_path):
    kit = Upstream(tmp_path / "kit")
    texts = {
        one: skill_text("setup", f"Set up {one} with care, and then test {one}.\n")
        for one in ("chat", "mail")
    }
    kit.commit({f"plugins/{one}/skills/setup/SKILL.md": text for one, text in texts.items()})
    assert "`--skill plugins/mail/skills/setup --as setup=mail-setup` adds it" in forge("add", kit).words
    forge("add", kit, "--as", "setup=mail-setup")
    assert (forge.text("setup"), forge.text("mail-setup")) == (texts["chat"], texts["mail"])
    forge("revert", "HEAD")
    forge("add", kit, "--skill", "plugins/mail/skills/setup", "--as", "setup=mail-setup")
    kit.commit({"plugins/blog/skills/setup/SKILL.md": skill_text("setup")})
    git(kit.path, "mv", "plugins/chat", "plugins/a-chat")
    kit.commit()
    forge("update")
    assert {name: forge.text(name) for name in forge.skills()} == {
        "setup": texts["chat"],
        "mail-setup": texts["mail"],
    }


def test_a_tar_archive_with_a_wrong_checksum_is_refused(forge, tmp_path):
    write_files(tmp_path, {"tax.tgz": tarred({"tax/SKILL.md": skill_text("tax")})[:-8] + bytes(8)})
    assert "damaged" in forge.refuses("add", "tax.tgz")
