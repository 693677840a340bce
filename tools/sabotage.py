"""Shows that the simulation can fail. Usage: sabotage.py [NAME...]

Each sabotage in tests/sim/sabotages.toml is applied to a temporary copy of the source, and must
make the simulation report the promise that it names. A patch that no longer applies is a failure.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SEEDS = 2000  # beyond the 300 of `make sim`, since any change gives the seeds another course
FINDING = re.compile(r"seed (\d+) breaks \[(\w+)\]: (.*)")


class Failure(Exception):
    """Why a sabotage has not been shown to be caught."""


@dataclass
class Sabotage:
    name: str
    breaks: str
    patches: list[dict[str, str]]  # each has `file`, `old` and `new`
    ignores: list[str] = field(default_factory=list)


def patched(copy: Path, sabotage: Sabotage) -> dict[str, str]:
    """The new text of each file that it changes. White space in `old` matches any."""
    texts: dict[str, str] = {}
    for patch in sabotage.patches:
        name = patch["file"]
        text = texts.get(name) or (copy / name).read_text()
        parts = re.split(r"\s+".join(map(re.escape, patch["old"].split())), text)
        if len(parts) != 2:
            raise Failure(f"{name} has this {len(parts) - 1} times, not once: {patch['old']}")
        texts[name] = patch["new"].join(parts)
    return texts


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def build(copy: Path) -> None:
    """Without link-time optimisation, so that a patch costs one file's compilation."""
    for arguments in (
        ["-S", str(copy), "-B", str(copy / "build"), "-DCMAKE_BUILD_TYPE=Release",
         "-DCMAKE_C_FLAGS_RELEASE=-O1 -w", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE=OFF"],
        ["--build", str(copy / "build"), "--parallel", "4", "--target", "kvit-sim"],
    ):
        result = run("cmake", *arguments)
        if result.returncode != 0:
            raise Failure(f"it does not build:\n{result.stdout}")


def simulate(copy: Path, sabotage: Sabotage, first_seed: int, seeds: int) -> list[re.Match[str]]:
    ignores = [f"--ignore={promise}" for promise in sabotage.ignores]
    result = run(copy / "build/kvit-sim", f"--seed={first_seed}", f"--seeds={seeds}", *ignores)
    return sorted(FINDING.finditer(result.stdout), key=lambda finding: int(finding[1]))


def catch(copy: Path, sabotage: Sabotage) -> re.Match[str]:
    """The first finding of the right kind. Seeds that fail in another way do not count."""
    texts = patched(copy, sabotage)
    originals = {name: (copy / name).read_text() for name in texts}
    try:
        for name, text in texts.items():
            (copy / name).write_text(text)
        build(copy)
        seed = 1
        while seed <= SEEDS and (findings := simulate(copy, sabotage, seed, SEEDS + 1 - seed)):
            if findings[0][2] == sabotage.breaks:
                return findings[0]
            seed = int(findings[0][1]) + 1
        raise Failure(f"no seed breaks [{sabotage.breaks}]")
    finally:
        for name, text in originals.items():
            (copy / name).write_text(text)


def prove(copy: Path, clean: Path, sabotage: Sabotage) -> str:
    finding = catch(copy, sabotage)
    if run(clean, f"--seed={finding[1]}").returncode != 0:
        raise Failure(f"seed {finding[1]} fails without it too")
    return finding[0]


def main(names: list[str]) -> int:
    listed = tomllib.loads((ROOT / "tests/sim/sabotages.toml").read_text())
    if unknown := set(names) - set(listed):
        sys.exit(f"There is no sabotage {min(unknown)}. There are: {', '.join(listed)}")
    missed = 0
    with tempfile.TemporaryDirectory(prefix="kvit-sabotage-") as folder:
        copy = Path(folder)
        shutil.copy(ROOT / "CMakeLists.txt", copy)
        for part in ("src", "bench", "tests/sim"):
            shutil.copytree(ROOT / part, copy / part)
        build(copy)
        clean = (copy / "build/kvit-sim").rename(copy / "clean-sim")
        for name in names or listed:
            try:
                print(f"caught  {name}: {prove(copy, clean, Sabotage(name, **listed[name]))}")
            except Failure as failure:
                print(f"MISSED  {name}: {failure}")
                missed += 1
            sys.stdout.flush()
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
