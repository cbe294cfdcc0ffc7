"""Work the views of the right pane."""

from pathlib import Path

from playwright.sync_api import expect

from benchmarks.browser import paste
from tests.ui.choosing import pick_from


def open_view(page, name):
    page.get_by_role("tablist", name="Views").get_by_role("tab", name=name, exact=True).click()
    return page.locator(".st-key-view")


def pasted(page, source, words):
    """`words` are in the tree once this source is traced, and were not there before."""
    paste(page, source)
    expect(page.get_by_role("navigation", name="Passes and steps")).to_contain_text(words)


def run(page):
    page.locator(".bar").get_by_role("button", name="Run").click()


def open_form(page):
    view = open_view(page, "Run")
    summary = view.locator("summary", has_text="Launch, device and mode")
    if not summary.evaluate("summary => summary.parentElement.open"):
        summary.click()
    expect(view.get_by_role("combobox", name="Mode")).to_be_visible()
    return view


def select(page, label, option):
    box = page.locator(".st-key-view").get_by_role("combobox", name=label).first
    if box.input_value() != option:
        pick_from(page, box, page.get_by_role("option", name=option, exact=True))
        expect(box).to_have_value(option)


def fill(page, label, text):
    page.locator(".st-key-view").get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).click()
    return Path(download.value.path()).read_bytes()
