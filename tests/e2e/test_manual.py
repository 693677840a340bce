"""The manual's links lead somewhere, and its commands are the program's."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.own_store

ROOT = Path(__file__).parents[2]
PAGES = sorted(path for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md")
               for path in ROOT.glob(pattern))
SOURCES = [path for folder in ("src", "tests", "bench", "tools", "monitoring", "packaging")
           for path in (ROOT / folder).rglob("*") if path.is_file() and path.suffix != ".pyc"]
FENCED = re.compile(r"^```.*?^```", re.M | re.S)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them of headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def links(page):
    """Each as a file and an anchor, which may be empty."""
    return [((page.parent / name).resolve() if name else page, anchor)
            for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page))]


def resolves(target, anchor):
    return target.exists() and (not anchor or anchor in anchors(target))


def test_each_link_of_a_page_resolves():
    assert [f"{page.name}: {target}#{anchor}" for page in PAGES for target, anchor in links(page)
            if not resolves(target, anchor)] == []


def test_each_page_that_the_code_names_is_there():
    named = [(path.name, name, anchor) for path in SOURCES for name, anchor in re.findall(
        r"\b(docs/[\w/-]+\.md)#?([\w-]*)", path.read_text(errors="replace"))]
    assert named
    assert [each for each in named if not resolves(ROOT / each[1], each[2])] == []


def test_the_readme_leads_to_each_page():
    listed = {target for target, _ in links(ROOT / "README.md")}
    assert [page.name for page in ROOT.glob("docs/**/*.md") if page.resolve() not in listed] == []


def test_each_command_of_the_manual_exists_with_its_options(lab):
    def words(*arguments):
        lines = lab.run(*arguments, "--help=words").stdout.splitlines()
        return {line.split("\t")[0] for line in lines}

    options = {name: words(name) for name in words()}
    shown = []
    for page in PAGES:
        for block in FENCED.findall(page.read_text()):
            shown += re.findall(r"^(?:\$ |sudo (?:-u kvit )?)?kvit ([a-z][^|#\n]*)", block, re.M)
        shown += re.findall(r"`kvit ([a-z][^`]*)`", prose(page))
    assert shown
    for line in shown:
        name = line.split()[0]
        assert name in options and set(re.findall(r"--[\w-]+", line)) <= options[name], line
