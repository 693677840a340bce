"""`make install` and the Debian package, as an unprivileged user and in a temporary folder."""

import json
import os
import pwd
import re
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BINARY, HOST, ROOT, Lab, Process, command, config

pytestmark = [pytest.mark.own_store, pytest.mark.xdist_group("install")]

NOBODY = pwd.getpwnam("nobody")
AS_USER = [] if os.geteuid() != 0 else [
    "setpriv", f"--reuid={NOBODY.pw_uid}", f"--regid={NOBODY.pw_gid}", "--clear-groups"]


def run(*arguments, cwd="/", **environment):
    """Returns what it printed. It must succeed, and complain of nothing."""
    own = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C.UTF-8"}
    result = subprocess.run([*AS_USER, *arguments], cwd=cwd, env=own | environment, umask=0o077,
                            stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    assert (result.returncode, result.stderr) == (0, ""), result
    return result.stdout


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(scope="module")
def home():
    """The user's own folder. pytest's are closed to others."""
    with tempfile.TemporaryDirectory(prefix="kvit install ") as name:
        if AS_USER:
            os.chown(name, NOBODY.pw_uid, NOBODY.pw_gid)
        yield Path(name)


def copy_checkout(home):
    """With the program that is already built."""
    checkout = home / "checkout"
    shutil.copytree(ROOT, checkout, ignore=lambda folder, names: [
        name for name in names if name[0] in "._" or name in ("build", "src", "tests")])
    (checkout / "build").mkdir()
    shutil.copy(BINARY, checkout / "build" / "kvit")
    if AS_USER:
        subprocess.run(["chown", "-R", f"{NOBODY.pw_uid}", checkout], check=True)
    return checkout


@pytest.fixture(scope="module")
def prefix(home):
    """What `make install` left, with the checkout gone."""
    checkout = copy_checkout(home)
    run("make", "--old-file=all", "install", f"PREFIX={home}/local", cwd=checkout)
    shutil.rmtree(checkout)
    return home / "local"


@pytest.fixture
def user_lab(home, request):
    folder = home / request.node.name
    run("mkdir", folder)
    lab = Lab(folder)
    yield lab
    lab.close()


def form_a_receipt_and_see_the_console(lab, program, settings):
    """`settings` is a first configuration. Only its ports are changed."""
    lab.program = [*AS_USER, program]
    rack, port = lab.port(), lab.port()
    settings = settings.replace(":16732", f":{rack}").replace(":8054", f":{port}")
    (lab.directory / "kvit.conf").write_text(settings)
    (lab.directory / "kvit.conf").chmod(0o644)
    Process(lab, "emulator", ["emulate", "--listen", f"{HOST}:{rack}", "--delay-ms", 5],
            rack).start()
    server = Process(lab, "server", ["serve"], port).start()
    assert os.stat(f"/proc/{server.pid}").st_uid != 0

    sent = lab.run("send", "-", "--wait", "--json", stdin=json.dumps(command("order-1")))
    assert json.loads(sent.stdout)["items"][0]["receipt"]["state"] == "done"
    operator = lab.client(port, re.search(r'token = "(\w+)"', settings)[1])
    script = re.search(r'src="/?(.*?\.js)"', operator.get("/").body.decode())[1]
    assert operator.get(f"/{script}").status == 200
    assert operator.post("/console/api/session").ok()["proof"]
    server.stop()


def test_an_installed_program_works_without_the_checkout(prefix, user_lab):
    program = prefix / "bin" / "kvit"
    form_a_receipt_and_see_the_console(user_lab, program, run(program, "init", "--config", "-"))


def test_all_the_manual_is_installed_for_everyone_to_read(prefix):
    docs = files_in(prefix / "share/doc/kvit")
    wanted = {str(path.relative_to(ROOT))
              for pattern in ("README*", "docs/**/*.*", "monitoring/*")
              for path in ROOT.glob(pattern)}
    assert {name for name in wanted if not name.endswith("_test.yml")} <= docs
    assert {mode_of(path) for path in prefix.rglob("*")} == {0o644, 0o755}


def test_uninstall_takes_away_what_was_staged_and_nothing_else(home):
    checkout, stage = copy_checkout(home), home / "stage"
    run("make", "--old-file=all", "install", f"DESTDIR={stage}", cwd=checkout)
    unit = (stage / "usr/local/lib/systemd/system/kvit.service").read_text()
    assert 'ExecStart="/usr/local/bin/kvit" serve' in unit

    run("touch", stage / "usr/local/share/doc/kvit/notes.txt")
    run("make", "uninstall", f"DESTDIR={stage}", cwd=checkout)
    shutil.rmtree(checkout)
    assert files_in(stage) == {"usr/local/share/doc/kvit/notes.txt"}


def test_the_manual_page_has_all_that_help_says(prefix):
    def words(text):
        return " ".join(text.split())

    program = prefix / "bin" / "kvit"
    page = words(run("man", "--warnings", "--local-file", prefix / "share/man/man1/kvit.1",
                     MANWIDTH="400"))
    for name in re.findall(r"^(\S+)\t", run(program, "--help=words"), re.M):
        for line in run(program, name, "--help").removeprefix("Usage:").splitlines():
            assert words(line) in page or line == "Options:"


BASH = """source "$1/share/bash-completion/completions/kvit"; COMP_WORDS=("${@:2}")
    COMP_CWORD=$(($# - 2)); _kvit kvit "${COMP_WORDS[-1]}"; printf '%s\\n' "${COMPREPLY[@]}" """
# Outside a line editor, zsh's helper that matches and shows the offers has to be stood in for.
ZSH = """_describe() { print -l -- ${(M)${${(P)2}%%:*}:#$PREFIX*} }
    fpath=($1/share/zsh/site-functions)
    words=("${@:2}") CURRENT=$(($# - 1)) PREFIX=$@[-1]; autoload _kvit; _kvit"""
FISH = """source $argv[1]/share/fish/vendor_completions.d/kvit.fish
    complete --do-complete "$argv[2..]" | cut --fields=1"""


@pytest.mark.parametrize("shell", [["bash", "-c", BASH, "bash"], ["zsh", "-fc", ZSH, "zsh"],
                                   ["fish", "--no-config", "-c", FISH, "--"]],
                         ids=["bash", "zsh", "fish"])
def test_a_shell_completes_commands_options_and_orders(prefix, user_lab, shell):
    def offers(line):
        return set(run(*shell, prefix, *line.split(" "), cwd=user_lab.directory,
                       PATH=f"{prefix}/bin:/usr/bin:/bin", HOME=str(prefix.parent)).split())

    assert {"serve", "send", "backup"} <= offers("kvit ")
    assert offers("kvit outb") == {"outbox-schema"}
    assert offers("kvit check --pro") == {"--probe"}
    assert offers("kvit slots ") == {"pause", "resume", "retire", "adopt"}
    assert offers("kvit sned --") == set()


def test_the_unit_is_sound_and_outwaits_the_devices(prefix):
    path = prefix / "lib/systemd/system/kvit.service"
    run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", path)
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", path)  # of 100

    unit = dict(re.findall(r"^(\w+)=(.*)", path.read_text(), re.M))
    first = run(prefix / "bin" / "kvit", "init", "--config", "-")
    assert int(unit["TimeoutStopSec"]) * 1000 > int(re.search(r"timeout_ms = (\d+)", first)[1])
    assert int(unit["LimitNOFILE"]) > 2 * 4480 + 4096


def test_the_package_installs_works_upgrades_and_is_purged_without_its_store(home, user_lab):
    checkout, root = copy_checkout(home), user_lab.directory / "root"
    run("make", "--old-file=all", "deb", cwd=checkout)
    [package] = [Path(shutil.move(each, home)) for each in checkout.glob("build/kvit_*.deb")]
    shutil.rmtree(checkout)
    assert "libsqlite3-0 (>=" in run("dpkg-deb", "--field", package, "Depends")

    def dpkg(*arguments):
        """The root has no other package, so dpkg's complaints of those are not read."""
        run("sh", "-c", '"$@" 2>&1', "sh", "fakeroot", "dpkg", f"--root={root}", "--log=/dev/null",
            "--force-script-chrootless,depends", *arguments)

    run("mkdir", "--parents", root / "var/lib/dpkg", root / "etc")
    dpkg("--install", package)
    settings, state = root / "etc/kvit/kvit.conf", root / "var/lib/kvit"
    first = settings.read_text()
    assert "kvit:x:" in (root / "etc/passwd").read_text()
    assert [mode_of(path) for path in (settings, settings.parent, state)] == [0o640, 0o750, 0o700]
    form_a_receipt_and_see_the_console(user_lab, root / "usr/bin/kvit",
                                       first.replace("/var/lib/kvit", str(state)))
    store = (state / "kvit.db").read_bytes()

    dpkg("--install", package)
    dpkg("--remove", "kvit")
    assert settings.read_text() == first and not (root / "usr/bin/kvit").exists()
    dpkg("--purge", "kvit")
    assert not settings.parent.exists() and (state / "kvit.db").read_bytes() == store

    dpkg("--install", package)
    tokens = re.findall(r'token = "(\w+)"', first + settings.read_text())
    assert len(set(tokens)) == 4


def test_a_store_that_root_restores_on_a_new_machine_is_its_folders_owners(lab):
    server = lab.server(config())
    assert lab.run("backup", "backup.db", "--config", server.config_path).returncode == 0
    (lab.directory / "state").mkdir()
    fresh = lab.server(config(store="state/kvit.db"), start=False)

    owner = subprocess.check_output(
        ["fakeroot", "sh", "-ec", 'chown 123:456 state; "$@" >&2; stat -c %u:%g state/kvit.db',
         "sh", BINARY, "restore", "backup.db", "--config", fresh.config_path], cwd=lab.directory)

    assert owner == b"123:456\n"
