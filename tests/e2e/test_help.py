"""What the commands say of themselves: help, and progress on a terminal."""

import json
import os
import pty
import re
import subprocess
from contextlib import suppress

from harness import BINARY, command, config, environment_with


def words(lab, *arguments):
    lines = lab.run(*arguments, "--help=words").stdout.splitlines()
    return [line.split("\t")[0] for line in lines]


def on_terminal(lab, *arguments):
    """What a command that succeeds writes to standard error, when that is a terminal."""
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen([BINARY, *arguments], cwd=lab.directory, env=environment_with({}),
                          stdout=subprocess.DEVNULL, stderr=terminal) as child:
        os.close(terminal)
        with suppress(OSError):  # Linux's way to say that the other end is closed
            while part := os.read(screen, 4096):
                shown += part
    os.close(screen)
    assert child.returncode == 0, shown
    return shown.decode()


def test_each_command_has_help_with_an_example_of_its_own_options(lab):
    names = re.findall(r"^  ([\w-]+) ", lab.run("--help").stdout, re.M)
    assert names == words(lab) and {"serve", "send", "outbox-schema"} <= set(names)
    assert re.fullmatch(r"kvit \d+\.\d+\.\d+\n", lab.run("--version").stdout)

    for name in names:
        result = lab.run(name, "--help")
        assert result.returncode == 0 and result.stdout.startswith(f"Usage: kvit {name}")
        example = result.stdout.partition("\nExample:\n")[2]
        assert example.startswith(f"  kvit {name}"), name
        assert set(re.findall(r"--[\w-]+", example)) <= set(words(lab, name)), name
        assert lab.run(name, "-h").stdout == result.stdout


def test_a_command_names_the_words_that_may_follow_it(lab):
    def literals(name):
        return [word for word in words(lab, name) if not word.startswith("--")]

    assert words(lab, "check") == ["--config", "--probe", "--help"]
    assert literals("slots") == ["pause", "resume", "retire", "adopt"]
    assert literals("review") == ["audit", "unclaimed"]
    assert literals("drives") == ["reconcile", "write-off"]
    assert lab.run("check", "--help=html").returncode == 2


def test_sending_and_probing_show_progress_on_a_terminal_alone(lab):
    server = lab.server(config(lab.emulator(slots=2)))
    (lab.directory / "orders.json").write_text(json.dumps([command("one"), command("two")]))
    send = "send", "orders.json", "--wait", "--config", server.config_path
    probe = "check", "--probe", "--config", server.config_path

    for arguments, line in (send, "sent: 0 of 2, finished: 0"), (probe, "probed: 1 of 2 slots"):
        shown = on_terminal(lab, *arguments)
        assert line in shown and shown.endswith("\r\033[K")
        assert lab.run(*arguments).stderr == ""


def test_restoring_shows_progress(lab):
    server = lab.server(config())
    assert lab.run("backup", "backup.db", "--config", server.config_path).returncode == 0
    assert " rows" in on_terminal(lab, "restore", "backup.db", "--store", "restored.db")
