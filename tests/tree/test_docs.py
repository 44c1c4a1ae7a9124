"""The manual's links lead somewhere, and its lists are whole."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ["bench", "docs", "samples", "tests"]
PAGES = [*ROOT.glob("*.md"), *(page for top in FOLDERS for page in (ROOT / top).rglob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_links_lead_to_files_and_headings():
    assert [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ] == []


def test_the_readme_lists_every_page():
    listed = {target for target, _ in links(ROOT / "README.md")}
    assert set((ROOT / "docs").glob("*.md")) - listed == set()


def test_the_man_page_and_the_docs_have_each_variable_of_the_library():
    settings = (ROOT / "inject/host/settings.cc").read_text()
    variables = set(re.findall(r'"(FPPROBE_[A-Z_]+)"', settings))
    assert "FPPROBE_MODE" in variables
    for page, entry in [
        ("man/libfpprobe.7", r"^\.B (FPPROBE_\w+)$"),
        ("docs/recording.md", r"^\| `(FPPROBE_\w+)` \|"),
    ]:
        assert set(re.findall(entry, (ROOT / page).read_text(), re.MULTILINE)) == variables, page


def test_the_manual_has_each_cause():
    ids = re.findall(r'CAUSE\(\w+, "(.*)"\) ?', (ROOT / "analyzer/causes/cause_id.h").read_text())
    listed = re.findall(r"^\| \[`([\w-]+)`\]", (ROOT / "docs/causes.md").read_text(), re.MULTILINE)
    assert len(listed) > 30
    assert set(ids) - {"id"} == set(listed)


def test_the_python_page_quotes_the_lines_that_it_numbers():
    source = (ROOT / "tests/gpu/workloads/torch_mistakes.py").read_text().splitlines()
    quoted = re.findall(r"^(.*?) +# line (\d+)$", (ROOT / "docs/python.md").read_text(), re.M)
    assert quoted != []
    assert [code for code, line in quoted if code not in source[int(line) - 1]] == []
