"""What a person does in the views that Streamlit draws."""

import re

from playwright.sync_api import expect

from tests.ui.choosing import pick_from
from tests.ui.driving import open_view


def view_of(page):
    return page.locator(".st-key-view")


def run(page):
    page.locator(".bar").get_by_role("button", name="Run").click()


def expect_verdict(page, words):
    expect(page.locator(".tile").first).to_contain_text(words)


def open_form(page):
    open_view(page, "Run")
    summary = view_of(page).locator("summary", has_text="Launch, device and mode")
    if not summary.evaluate("summary => summary.parentElement.open"):
        summary.click()
    expect(field(page, "Mode")).to_be_visible()


def field(page, label):
    """For a moment, a field whose value the page has changed stands beside its successor."""
    return view_of(page).locator(f'input[aria-label^="{label}"]').first


def select(page, label, option):
    if option not in field(page, label).input_value():
        pick_from(page, field(page, label), page.get_by_role("option", name=option))
        expect(field(page, label)).to_have_value(re.compile(re.escape(option)))


def fill(page, label, text):
    field(page, label).fill(text)
    page.keyboard.press("Enter")
