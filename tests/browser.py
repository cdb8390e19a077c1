"""The built book and the report in a real browser, offline. Run by `make test-book`."""

import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from playwright.sync_api import sync_playwright

import stratauq as sq
from stratauq.cases.runs import data_dir

ROOT = Path(__file__).parents[1]
SOURCES = [x for x in ROOT.glob("book/**/*") if x.suffix in (".md", ".ipynb")]
PAGES = [
    ROOT / "_build/html" / x.relative_to(ROOT).with_suffix(".html")
    for x in sorted(SOURCES)
    if not {"results", ".ipynb_checkpoints"} & set(x.relative_to(ROOT).parts)
]


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_context(offline=True).new_page()


def read(page, path):
    """Open a page, check what every page must satisfy, and return its text."""
    page.goto(path.as_uri())
    page.wait_for_function(
        "[...document.querySelectorAll('.math')].every(x => x.querySelector('mjx-container'))"
    )
    assert page.locator("mjx-merror, .stderr, .traceback").count() == 0
    assert page.evaluate("[...document.images].every(x => x.naturalWidth > 0)")
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(f"document.documentElement.scrollWidth <= {width}", timeout=5000)
    for link in map(urlparse, page.evaluate("[...document.links].map(x => x.href)")):
        assert link.scheme != "file" or Path(unquote(link.path)).exists(), link.path
    return page.inner_text("body")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_each_page_of_the_book(page, path):
    text = read(page, path)
    assert len(text) > 500 and not any(x in text for x in ("run/s", "Warning:", str(ROOT), "{cite"))


@pytest.mark.parametrize("output", ["gas_tonnes", "gas"])
def test_the_report(page, tmp_path, output):
    sq.analyze(data_dir() / "example_runs.csv", output, tmp_path, threshold=12_000)
    text = read(page, tmp_path / "report.html")
    assert text.index("P10") < text.index("What was used") < text.index("What matters")
