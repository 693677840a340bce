"""The include check passes what the architecture allows, and fails on each kind of breach."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "tools" / "check_includes.py"
HEADERS = ["base/text.h", "base/log.h", "base/json_read.h", "core/life.h", "net/loop.h",
           "store/store.h", "drivers/driver.h", "api/router.h", "cli/config.h", "wire/notes.h"]


def check(root):
    return subprocess.run([sys.executable, CHECK, root], capture_output=True, text=True)


def check_one(root, source, include):
    for name in [*HEADERS, source]:
        (root / name).parent.mkdir(exist_ok=True, parents=True)
        (root / name).touch()
    (root / source).write_text(f"/* A file. */\n#include {include}\n")
    return check(root)


@pytest.mark.parametrize("source, include", [
    ("core/a.c", '"base/text.h"'),
    ("core/a.c", "<string.h>"),
    ("api/a.c", '"core/life.h"'),
    ("intake/a.c", '"api/router.h"'),
    ("admin/a.c", '"api/router.h"'),
    ("drivers/atol/a.c", '"net/loop.h"'),
    ("cli/a.c", '"store/store.h"'),
    ("cli/a.c", "<confuse.h>"),
    ("net/a.c", "<openssl/ssl.h>"),
    ("base/json_read.c", "<json-c/json.h>"),
    ("wire/a.c", '"base/json_read.h"'),
])
def test_allowed(tmp_path, source, include):
    result = check_one(tmp_path, source, include)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("source, include, reason", [
    ("base/a.h", '"core/life.h"', "may use only"),
    ("core/a.c", '"net/loop.h"', "may use only"),
    ("store/a.c", '"wire/notes.h"', "may use only"),
    ("api/a.c", '"store/store.h"', "may use only"),
    ("emulator/a.c", '"drivers/driver.h"', "may use only"),
    ("gateway/a.c", "<cli/config.h>", "may use only"),
    ("store/a.c", '"../net/loop.h"', "its path from src/"),
    ("drivers/a.c", "<event2/event.h>", "only in net/"),
    ("gateway/a.c", "<sqlite3.h>", "only in store/"),
    ("base/json_write.c", "<json-c/json.h>", "only in base/json_read.c"),
    ("wire/a.c", '"json.h"', "only in base/json_read.c"),
    ("api/a.c", "<confuse.h>", "only in cli/"),
    ("store/a.c", "<openssl/hmac.h>", "only in base/ and net/"),
    ("core/a.c", "<time.h>", "no clock"),
    ("fiscal/a.c", "<stdio.h>", "no I/O"),
    ("core/a.c", '"base/log.h"', "no I/O"),
])
def test_refused(tmp_path, source, include, reason):
    result = check_one(tmp_path, source, include)
    assert result.returncode == 1
    assert f"{source}:2: " in result.stderr and reason in result.stderr


def test_unknown_folder_is_refused(tmp_path):
    result = check_one(tmp_path, "misc/a.c", "<string.h>")
    assert result.returncode == 1 and "not in a known layer" in result.stderr


def test_empty_tree_is_refused(tmp_path):
    assert check(tmp_path).returncode == 1
