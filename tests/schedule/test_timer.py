"""PATH holds only stand-ins, so the machine's own schedulers are out of reach."""

import json
import plistlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from skillforge.core.errors import SkillforgeError
from skillforge.core.home import Home
from skillforge.schedule.timer import find_timer, install_timer, remove_timer

STAND_INS = {
    "cron": (
        "crontab",
        """[ "$1" = - ] && exec /bin/cat > "$HOME/table"
        [ -f "$HOME/table" ] && exec /bin/cat "$HOME/table"
        echo 'no crontab for me' >&2; exit 1""",
    ),
    "systemd": (
        "systemctl",
        """case $2 in
        enable) : > "$HOME/$4";; disable) /bin/rm -f "$HOME/$4";; is-active) [ -f "$HOME/$3" ];;
        esac""",
    ),
    "launchd": (
        "launchctl",
        """case $1:$2 in
        bootstrap:*) [ ! -f "$HOME/${3##*/}" ] && : > "$HOME/${3##*/}";;
        bootout:*) /bin/rm "$HOME/${2##*/}.plist";;
        print:gui/*/*) [ -f "$HOME/${2##*/}.plist" ];;
        esac""",
    ),
}
AWKWARD = """my café 100% $HOME ${x} %h 'a' "b" \\n #;"""


@pytest.fixture(autouse=True)
def offer(sealed, tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def add(scheduler, script=None):
        program, usual = STAND_INS[scheduler]
        (folder / program).write_text(f"#!/bin/sh\n{script or usual}\n")
        (folder / program).chmod(0o755)

    return add


def fire(timer):
    """Run the job, reading its definition as the scheduler documents."""
    environment = {}
    if timer.scheduler == "launchd":
        job = plistlib.loads(Path(timer.location).read_bytes())
        argv, environment = job["ProgramArguments"], job["EnvironmentVariables"]
    elif timer.scheduler == "systemd":
        line = re.search("ExecStart=(.*)", Path(timer.location).with_suffix(".service").read_text())[1]
        argv = [re.sub(r"([%$])(.)", lambda m: m[1] * (m[1] == m[2]), word) for word in shlex.split(line)]
    else:
        command = (Path.home() / "table").read_text().split(" ", 5)[5]
        argv = ["/bin/sh", "-c", re.split(r"(?<!\\)%", command)[0].replace("\\%", "%")]
    subprocess.run(argv, env=environment, check=True)


@pytest.mark.parametrize("scheduler", STAND_INS)
def test_awkward_paths_reach_the_job_unchanged(offer, tmp_path, scheduler):
    offer(scheduler)
    home, report, program = Home(tmp_path / AWKWARD), tmp_path / "report", tmp_path / f"{AWKWARD} python"
    program.symlink_to(sys.executable)
    code = "import json, os, sys; json.dump([sys.argv[2:], dict(os.environ)], open(sys.argv[1], 'w'))"
    fire(
        install_timer(
            home, [str(program), "-c", code, str(report), AWKWARD, ""], 2, {"PATH": f"/{AWKWARD}:/bin"}
        )
    )
    arguments, environment = json.loads(report.read_text())
    assert arguments == [AWKWARD, ""]
    assert (environment["SKILLFORGE_HOME"], environment["PATH"]) == (str(home.root), f"/{AWKWARD}:/bin")


@pytest.mark.parametrize("scheduler", STAND_INS)
def test_installing_again_replaces_and_removing_spares_other_homes(offer, home, tmp_path, scheduler):
    offer(scheduler)
    other = Home(tmp_path / "other")
    kept = install_timer(other, ["run"], 4, {"PATH": "/bin"})
    assert find_timer(home) is None
    for hours in (1, 1, 24, 12):
        timer = install_timer(home, ["run"], hours, {"PATH": "/bin"})
        assert find_timer(home) == timer == (scheduler, timer.location, hours, True)
    assert remove_timer(home) == [timer]
    assert (find_timer(home), remove_timer(home), find_timer(other)) == (None, [], kept)


def test_the_users_cron_lines_are_kept_byte_for_byte(offer, home):
    offer("cron")
    table, theirs = Path.home() / "table", b"MAILTO=me\r\n\n# caf\xe9\n5 * * * * skillforge run"
    table.write_bytes(theirs)
    for _ in range(2):
        install_timer(home, ["run"], 2, {"PATH": "/bin"})
    assert re.fullmatch(re.escape(theirs) + rb"\n0 \*/2 \* \* \* [^\n]+\n", table.read_bytes())
    table.write_bytes(table.read_bytes().replace(b"0 */2", b"# 0 */2"))
    assert not find_timer(home).active
    remove_timer(home)
    assert table.read_bytes() == theirs + b"\n"


def test_a_crontab_that_cannot_be_read_is_not_overwritten(offer, home):
    offer("cron", """[ "$1" = - ] && : > "$HOME/table"; echo 'Permission denied' >&2; exit 1""")
    with pytest.raises(SkillforgeError, match="`crontab -l` failed: Permission denied"):
        install_timer(home, ["run"], 2, {"PATH": "/bin"})
    assert not (Path.home() / "table").exists()


def test_cron_serves_until_systemd_has_a_user_manager(offer, home):
    offer("cron")
    offer("systemd", "exit 1")
    assert install_timer(home, ["run"], 2, {"PATH": "/bin"}).scheduler == "cron"
    offer("systemd")
    assert install_timer(home, ["run"], 2, {"PATH": "/bin"}).scheduler == "systemd"
    assert (Path.home() / "table").read_text() == ""
    assert install_timer(home, ["run"], 2, {"PATH": "/bin"}, "cron") == find_timer(home)


def test_a_timer_that_would_not_start_is_reported_as_inactive(offer, home):
    offer("systemd", "case $2 in enable|is-active) echo 'Unit is masked' >&2; exit 1;; esac")
    with pytest.raises(SkillforgeError, match="Unit is masked"):
        install_timer(home, ["run"], 2, {"PATH": "/bin"})
    assert not find_timer(home).active


@pytest.mark.parametrize(
    ("argv", "hours", "scheduler", "cause"),
    [
        (["run"], 5, None, "every 5 hours"),
        (["run"], 0, None, "every 0 hours"),
        (["run\n* * * * * other"], 2, None, "line break"),
        (["run"], 2, "at", "no scheduler named 'at'"),
        (["run"], 2, None, "no working launchd or systemd or cron"),
    ],
)
def test_what_cannot_be_scheduled_is_refused(home, argv, hours, scheduler, cause):
    with pytest.raises(SkillforgeError, match=cause):
        install_timer(home, argv, hours, {"PATH": "/bin"}, scheduler)
    assert list(Path.home().iterdir()) == []
