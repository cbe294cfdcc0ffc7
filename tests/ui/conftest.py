import pytest
from playwright.sync_api import expect

from benchmarks.browser import chromium, find_chromium, new_page, served
from tests.support import ROOT, missing

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        missing("chromium")
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def address():
    with served(cwd=ROOT) as (address, _):
        yield address


@pytest.fixture
def blank_page(browser):
    """Nothing may leave the machine, and no script may fail."""
    problems = []
    page = new_page(browser, problems.append)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    yield page
    exceptions = page.get_by_test_id("stException").count()
    page.close()
    assert (problems, exceptions) == ([], 0)


@pytest.fixture
def page(blank_page, address):
    blank_page.goto(address)
    expect(blank_page.locator(".drawing:not(.stale) svg")).to_be_visible()
    return blank_page
