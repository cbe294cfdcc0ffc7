"""Links, saved states and Share, in Chromium."""

import random
import re
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from benchmarks.browser import paste
from explorer.web import link
from tests.support import DATA, SAMPLES, function, traced
from tests.ui import driving
from tests.ui.conftest import watched

FOLDS = function(
    "%x: i32",
    """
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %a = arith.addi %x, %zero : i32
  %b = arith.muli %a, %one : i32
  %c = arith.muli %b, %b : i32
  %d = arith.ori %c, %zero : i32
  return %d : i32""",
)
SCRIPT = "</script><script>alert(1)</script><img src=x onerror=alert(2)>"
MARKUP = f"""// comment {SCRIPT}
func.func @"symbol{SCRIPT}"(%x: i32) -> i32 attributes {{note = "string{SCRIPT}"}} {{
  %zero = arith.constant 0 : i32
  %a = arith.addi %x, %zero {{note = "op{SCRIPT}"}} : i32 loc("location{SCRIPT}")
  return %a : i32
}}
"""


def state_of(url):
    return link.from_query(dict(parse_qsl(urlsplit(url).query)))


def expect_pressed(page, name):
    expect(page.get_by_role("button", name=name, exact=True)).to_have_attribute(
        "aria-pressed", "true"
    )


def shared_file(page, button, path):
    page.get_by_role("button", name="Share").click()
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    download.value.save_as(path)
    page.keyboard.press("Escape")
    return path


def expect_only_text(page):
    expect(page.locator(".lines")).to_contain_text(f'@"symbol{SCRIPT}"')
    expect(page.locator(".lines")).to_contain_text(f'"string{SCRIPT}"')
    expect(page.locator(".drawing:not(.stale) svg")).to_contain_text("symbol</script>")
    assert page.locator("img[src=x], .workbench script").count() == 0


def test_a_link_opens_what_was_on_screen(context, blank_page, address):
    page, steps = blank_page, traced(FOLDS, "fold").steps
    page.goto(f"{address}/?{link.to_query(link.Work('', 'fold'), link.View())}")
    entries = page.evaluate("history.length")
    driving.pasted(page, FOLDS, "%a is %x")
    for name in ("Next step", "Side by side", "Control flow"):
        page.get_by_role("button", name=name).click()
    driving.click_line(page, "%d = arith.ori")
    driving.open_view(page, "Why")
    expect(page).to_have_url(re.compile("tab=Why"))
    driving.settled(page)
    page.get_by_role("button", name="Share").click()
    page.get_by_role("button", name="Copy link").click()
    url = page.evaluate("navigator.clipboard.readText()")
    assert (url, page.evaluate("history.length")) == (page.url, entries)
    assert state_of(url)[0] == link.Work(FOLDS, "fold")
    with watched(context) as other:
        other.goto(url)
        driving.expect_step(other, 2)
        expect(other.get_by_label("MLIR source")).to_have_value(FOLDS)
        expect(other.locator(".summary")).to_contain_text(steps[1].summary)
        expect_pressed(other, "Side by side")
        expect(other.locator(".inspector .selection")).to_contain_text("%d")
        expect(other).to_have_url(url)


def test_a_link_starts_no_run_and_a_damaged_one_is_named(blank_page, address):
    page, sample = blank_page, SAMPLES["fold_iadd"]
    query = link.to_query(link.Work(sample.source, "cse", engine="/bin/sh"), link.View(tab="Run"))
    page.goto(f"{address}/?run=1&{query}")
    expect(page.get_by_text("This server lacks the engine /bin/sh")).to_be_visible()
    expect(page.get_by_text("Launch, device and mode")).to_be_visible()
    expect(page.locator(".checked")).to_contain_text("Agrees")
    ran = page.get_by_role("button", name="Stop").or_(page.locator(".tile"))
    expect(ran).to_have_count(0)
    page.keyboard.press("r")
    expect(ran.first).to_be_visible()

    page.goto(f"{address}/?{query[:-9]}")
    expect(page.locator(".toast.error")).to_contain_text("This link is damaged")
    expect(page.get_by_label("MLIR source")).to_have_value("")
    assert page.url.endswith(query[:-9])


def test_a_state_too_large_for_a_link_is_a_file(page, tmp_path):
    source = f"{FOLDS}// {random.Random(0).randbytes(60_000).hex()}\n"
    driving.pasted(page, source, "%a is %x")
    page.get_by_role("button", name="Next step").click()
    expect(page).to_have_url(re.compile("step=2.*kept="))
    saved = shared_file(page, "Download the state", tmp_path / "state.mlir")

    paste(page, (DATA / "format1-state.txt").read_text())
    expect(page.locator(".workbench.presenting .summary")).to_contain_text("taken whole")
    driving.upload(page, saved.name, saved.read_bytes())
    expect(page.get_by_label("MLIR source")).to_have_value(source)
    driving.expect_step(page, 2)


def test_markup_stays_text_on_the_page_and_in_its_export(page, tmp_path):
    driving.type_pipeline(page, "fold")
    driving.pasted(page, MARKUP, "x + 0")
    expect_only_text(page)
    driving.explain_line(page, "arith.addi")
    expect(page.locator(".inspector")).to_contain_text(f"symbol{SCRIPT}")
    driving.open_view(page, "Graph")
    exported = shared_file(page, "Export as HTML", tmp_path / "steps.html")
    paste(page, f'{MARKUP}"unknown.op{SCRIPT}"(%nothing) : (i32) -> () loc("{SCRIPT}")')
    expect(page.locator(".editor-problems button").first).to_be_visible()
    assert page.locator("img[src=x]").count() == 0

    page.goto(exported.as_uri())
    expect_only_text(page)
    expect(page.locator(".work-title")).to_contain_text(f"comment {SCRIPT}")
    page.keyboard.press("e")
    page.keyboard.type("x")
    expect(page.get_by_label("MLIR source")).to_have_value(MARKUP)
