"""Checks that the includes under src/ point one way. Usage: check_includes.py [SRC]"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each layer may use, along with whatever those may use.
LAYERS: dict[str, list[str]] = {
    "base": [],
    "fiscal": ["base"],
    "core": ["fiscal"],
    "wire": ["core"],
    "store": ["core"],
    "net": ["base"],
    "brokers": ["net"],
    "drivers": ["fiscal", "net"],
    "api": ["net", "wire"],
    "intake": ["store", "wire", "brokers", "api"],
    "delivery": ["store", "wire", "brokers", "api"],
    "gateway": ["store", "drivers"],
    "admin": ["store", "wire", "net", "api"],
    "console": ["admin", "delivery"],
    "emulator": ["fiscal", "net"],
    "cli": ["intake", "delivery", "gateway", "admin", "console", "emulator"],
}

# A library's headers, and the only places that may see them.
ADAPTERS: list[tuple[str, tuple[str, ...]]] = [
    (r"event2/|(event|evhttp|evdns|evutil|evrpc)\.h", ("net/",)),
    (r"sqlite3", ("store/",)),
    (r"libpq", ("store/", "brokers/outbox.c")),
    (r"amqp|rabbitmq-c/|librdkafka/", ("brokers/",)),
    (r"json-c/|json(_\w+)?\.h", ("base/json_read.c",)),
    (r"idn2\.h", ("wire/callback.c",)),
    (r"qrencode\.h", ("console/paper.c",)),
    (r"csv\.h", ("cli/spreadsheet.c",)),
    (r"confuse\.h", ("cli/",)),
    (r"openssl/", ("base/", "net/", "brokers/rabbit.c")),
]

# These layers do no I/O and read no clock, so they get only the system headers that cannot.
PURE_LAYERS = {"core", "fiscal"}
PURE_HEADERS = {
    "ctype.h", "errno.h", "iconv.h", "inttypes.h", "limits.h", "pthread.h", "stdalign.h",
    "stdarg.h", "stdbool.h", "stddef.h", "stdint.h", "stdlib.h", "string.h", "strings.h",
    "wchar.h",
}
IMPURE_OWN_HEADERS = {"base/log.h"}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def reach(layer: str) -> set[str]:
    return {layer}.union(*(reach(lower) for lower in LAYERS[layer]))


def judge(source: str, header: str, is_own: bool) -> str | None:
    """Returns why `source` must not include `header`, if it must not."""
    layer, target = source.split("/")[0], header.split("/")[0]
    if ".." in header.split("/"):
        return "name a header by its path from src/"
    for pattern, places in ADAPTERS:
        if not is_own and re.match(pattern, header) and not source.startswith(places):
            return f"this library is used only in {' and '.join(places)}"
    if layer in PURE_LAYERS and (
        header in IMPURE_OWN_HEADERS if is_own else header not in PURE_HEADERS
    ):
        return f"{layer}/ does no I/O and reads no clock"
    if is_own and target not in reach(layer):
        return f"{layer}/ may use only {', '.join(sorted(reach(layer)))}"
    return None


def find_faults(root: Path) -> Iterator[str]:
    paths = sorted(root.rglob("*.[ch]"))
    if not paths:
        yield f"{root}: no C files here"
    for path in paths:
        source = path.relative_to(root).as_posix()
        if source.split("/")[0] not in LAYERS:
            yield f"{path}: not in a known layer; add its folder to LAYERS"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if match := INCLUDE.match(line):
                header = match[1]
                # <net/if.h> is the system's, though its folder has a layer's name.
                fault = judge(source, header, (root / header).is_file())
                if fault:
                    yield f"{path}:{number}: {header}: {fault}"


def main() -> int:
    faults = list(find_faults(Path(sys.argv[1] if len(sys.argv) > 1 else "src")))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
