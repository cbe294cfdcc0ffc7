"""What a person does in the workbench."""

import re
from pathlib import Path

from playwright.sync_api import expect

from benchmarks.browser import paste

BENCH = "(await irExplorerWorkbench.promise).bench"
SETTLED = """({ work, server, status, stepper, graph, address }) =>
  work.past && !work.isAhead && !server.orders.length && status.name !== "parsing"
  && !stepper.isGrowing && !stepper.missingGraphs().length
  && !(stepper.history && graph.isShown && graph.isDue) && address.href === location.href"""


def until(page, condition):
    """`condition` is a function of the workbench."""
    expect(page.locator(".workbench")).to_be_attached()
    page.wait_for_function(condition, arg=page.evaluate_handle(f"async () => {BENCH}"))


def settled(page):
    """The last change has all its steps, its graph and its address. Until then the steps on screen
    may be those of the work before, with the same words. The check may still be running."""
    until(page, SETTLED)


def measured(parts, measure):
    """Playwright finds parts and then measures them, by when they may have been drawn anew."""
    script = f"parts => parts.every((part) => part.isConnected) ? parts.map({measure}) : []"
    for _ in range(10):
        expect(parts.first).to_be_visible()
        if found := parts.evaluate_all(script):
            return found
    raise AssertionError(f"{parts} is never at rest")


def boxes_of(parts):
    return measured(parts, "(part) => part.getBoundingClientRect().toJSON()")


def box_of(part):
    (box,) = boxes_of(part)
    return box


def pasted(page, text, summary):
    """Ends on the first step."""
    paste(page, text)
    settled(page)
    expect(page.locator(".summary")).to_contain_text(summary)
    page.locator(".step-tab").click()


def expect_step(page, number):
    expect(page.locator(".position")).to_have_text(re.compile(rf"^Step {number} of \d+$"))


def command(page, words):
    """By the palette."""
    page.keyboard.press("ControlOrMeta+k")
    page.get_by_role("combobox", name="Commands").fill(words)
    expect(page.locator(".choice-row").first).to_contain_text(words)
    page.keyboard.press("Enter")


def choose_sample(page, sample):
    command(page, sample.title)
    expect(page.locator(".work-title")).to_have_text(sample.title)
    settled(page)


def open_view(page, name):
    page.get_by_role("tablist", name="Views").get_by_role("tab", name=name, exact=True).click()


def type_pipeline(page, text):
    box = page.get_by_label("The pipeline as text")
    box.fill(text)
    box.press("Enter")
    settled(page)


def upload(page, name, data):
    page.locator(".file-input").set_input_files({"name": name, "mimeType": "x/y", "buffer": data})


def click_line(page, text):
    page.locator(".cell", has_text=text).first.locator("code").click(position={"x": 2, "y": 8})


def explain_line(page, text):
    """Opens its picture, or else why it stays."""
    page.locator(".cell", has_text=text).first.locator(".number").dblclick()


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button, exact=button == "IR").click()
    return Path(download.value.path()).read_bytes()


def drawn(page, selector):
    return page.locator(f".drawing:not(.stale) {selector}")
