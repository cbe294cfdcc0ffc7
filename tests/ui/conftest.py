import contextlib
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks.browser import VIEWPORT, chromium, find_chromium, new_context, served
from tests.support import ROOT, missing
from tests.ui.driving import BENCH, settled

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def context():
    """Its pages share a cache. The browser can resolve no host but this one."""
    if not find_chromium():
        missing("chromium")
    with chromium() as browser:
        yield new_context(browser, reduced_motion="reduce")  # a spinner costs a core


@pytest.fixture(scope="session")
def address():
    with served(cwd=ROOT) as (address, _):
        yield address


@contextlib.contextmanager
def watched(context):
    """Nothing may be asked of another machine, and no script may fail."""
    problems, page = [], context.new_page()

    def note(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            problems.append(request.url)

    page.on("request", note)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    yield page
    exceptions = page.get_by_test_id("stException").count()
    page.close()
    assert (problems, exceptions) == ([], 0)


def opened(page, address):
    page.goto(address)
    expect(page.locator(".drawing:not(.stale) svg")).to_be_visible()
    settled(page)
    return page


@pytest.fixture
def blank_page(context):
    with watched(context) as page:
        yield page


@pytest.fixture
def page(blank_page, address):
    return opened(blank_page, address)


@pytest.fixture(scope="module")
def module_page(context, address):
    with watched(context) as page:
        yield opened(page, address)


@pytest.fixture
def shared_page(module_page):
    """Loading takes longer than most tests. So those that paste their own text, and leave the
    passes and the engine as they were, share a page."""
    yield module_page
    assert module_page.get_by_test_id("stException").count() == 0


_TIDY = f"""async (name) => {{
  const bench = {BENCH};
  bench.root.querySelector("dialog")?.close();
  bench.graph.settings = {{ graph: "", reach: "" }};
  bench.view.set(Object.fromEntries(Object.keys(bench.view.settings).map((key) => [key, ""])));
  bench.root.focus();
  await bench.order("engine", {{ label: bench.work.fields.pipeline.engines[0] }});
  await bench.order("sample", {{ name }});
}}"""


def tidy(page, sample):
    page.set_viewport_size(VIEWPORT)
    page.evaluate(_TIDY, sample)
    settled(page)


@pytest.fixture
def tidied_page(shared_page):
    """The shared page, on the sample `tma_copy`, which has the default passes, and with the first
    views. Ask for `page` instead if the test is about loading."""
    tidy(shared_page, "tma_copy")
    expect(shared_page.locator(".summary")).to_contain_text("32 * 64 -> 2048")
    return shared_page
