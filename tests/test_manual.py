"""Every link in the manual leads somewhere, and every alarm is explained."""

import re

import pytest
from markdown_it import MarkdownIt

from benchmarks.manual import DOCS
from controller.views.names import ALARMS

ROOT = DOCS.parent
PAGES = [*ROOT.glob("*.md"), *sorted(DOCS.glob("*.md"))]


def rendered(page):
    return MarkdownIt().enable("table").render(page.read_text("utf-8"))


def anchors(page):
    """As GitHub names them."""
    headings = re.findall(r"<h\d>(.*?)</h\d>", rendered(page))
    return {re.sub(r"<.*?>|&\w+;|[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


def links(page):
    found = re.findall(r'(?:href|src)="(.*?)"', rendered(page))
    return [link.partition("#")[::2] for link in found if "://" not in link]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for file, heading in links(page):
        target = page.parent / file if file else page
        if not target.exists() or (heading and heading not in anchors(target)):
            broken.append(f"{file}#{heading}")
    assert broken == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_row_of_a_table_is_broken_over_lines(page):
    lines = page.read_text("utf-8").splitlines()
    assert [line for line in lines if line.startswith("|") != line.endswith("|")] == []


def test_the_readme_links_to_every_page():
    assert {ROOT / file for file, _ in links(ROOT / "README.md")} >= {*DOCS.glob("*.md")}


def test_every_alarm_is_explained():
    page = (DOCS / "operating.md").read_text("utf-8")
    assert [key for key in ALARMS if f"`{key}" not in page] == []


def test_each_table_that_a_benchmark_publishes_has_one_place():
    calls = r'publish\(\s*"([\w-]+\.md)",\s*"([\w-]+)"'
    tables = [
        table
        for source in ROOT.glob("benchmarks/*.py")
        for table in re.findall(calls, source.read_text("utf-8"))
    ]
    assert tables
    misplaced = [
        (page, name)
        for page, name in tables
        if (DOCS / page).read_text("utf-8").count(f"<!-- {name} -->") != 1
    ]
    assert misplaced == []
