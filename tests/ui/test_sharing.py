"""Links, saved states, exported files and presenter mode, in Chromium."""

import random
import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks.browser import paste
from explorer import step_svg
from explorer.web import link
from tests.support import DATA, SAMPLES, command, function, traced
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


def expect_step(page, number):
    expect(page.locator(".position")).to_have_text(re.compile(rf"^Step {number} of \d+$"))
    expect(page.locator(".drawing:not(.stale) svg")).to_be_visible()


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
    assert page.locator("img[src=x], .stepper script").count() == 0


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
    run = page.get_by_role("button", name=re.compile(r"^Run step"))
    expect(run).to_be_enabled()
    page.wait_for_timeout(1000)
    ran = page.get_by_role("button", name="Stop").or_(page.get_by_text("Output"))
    expect(ran).to_have_count(0)
    run.click()
    expect(ran.first).to_be_visible()

    page.goto(f"{address}/?{query[:-9]}")
    expect(page.get_by_role("alert").first).to_contain_text("This link is damaged")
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
    paste(page, MARKUP)
    expect_only_text(page)
    page.locator(".cell.old").first.click()
    expect(page.locator(".inspector")).to_contain_text(f"symbol{SCRIPT}")
    exported = shared_file(page, "Export as HTML", tmp_path / "steps.html")
    paste(page, f'{MARKUP}"unknown.op{SCRIPT}"(%nothing) : (i32) -> () loc("{SCRIPT}")')
    expect(page.locator(".problem.error")).to_be_visible()
    assert page.locator("img[src=x]").count() == 0

    page.goto(exported.as_uri())
    expect_only_text(page)
    expect(page.locator("h1")).to_have_text(f"comment {SCRIPT}")
    assert page.locator("footer pre").last.text_content() == MARKUP


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "steps.html"
    assert command("export", "samples/wrong_carry.mlir", "--to", "html", "-o", path).returncode == 0
    return path.as_uri()


def test_the_exported_file_steps_offline(blank_page, exported):
    page, asked = blank_page, []
    trace = traced(SAMPLES["wrong_carry"].source, SAMPLES["wrong_carry"].pipeline)
    page.on("request", lambda request: asked.append(request.url))
    page.goto(exported)
    expect_step(page, 2)
    expect(page.locator(".wrong-step")).to_contain_text("This step is wrong")
    page.keyboard.press("Home")
    for number, step in enumerate(trace.steps, 1):
        page.keyboard.press("ArrowRight")
        expect_step(page, number)
        expect(page.locator(".summary")).to_have_text(step.summary)
        assert page.locator(".drawing .node:is(.added, .changed, .removed)").count() > 0
        with page.expect_download() as download:
            page.get_by_role("button", name="↓ IR").click()
            if number >= 2:  # the wrong step
                page.get_by_role("button", name="Download MLIR's own result").click()
        assert Path(download.value.path()).read_text().endswith(trace.ir(number))
    page.get_by_role("button", name="Control flow").click()
    blocks = step_svg(trace, view="control").count('class="node')
    expect(page.locator(".drawing:not(.stale) .node")).to_have_count(blocks)
    assert [url for url in asked if not url.startswith(("blob:", "data:"))] == [exported]


def test_presenting_by_keyboard(blank_page, exported):
    page = blank_page
    page.clock.install()
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"{exported}#step=0")
    expect_step(page, 0)
    size = "row => parseFloat(getComputedStyle(row).fontSize)"
    usual = page.locator(".row").first.evaluate(size)
    page.keyboard.press("p")
    assert page.locator(".stepper").bounding_box() == {"x": 0, "y": 0, "width": 1280, "height": 720}
    assert page.locator(".row").first.evaluate(size) >= 1.35 * usual
    page.keyboard.press("Space")
    expect_step(page, 1)
    page.clock.run_for(10_000)
    expect_step(page, 3)
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    page.keyboard.press("PageUp")
    expect(page.locator(".cell.new").first).to_be_in_viewport()
    page.keyboard.press("g")
    expect(page.locator(".canvas")).to_be_hidden()
    page.locator(".lines").focus()
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".cell.selected").first).to_contain_text("IAddCarry")
    for _ in range(2):
        page.keyboard.press("Escape")
    expect(page.locator(".stepper.presenting, .cell.selected")).to_have_count(0)
