"""Pick from a select box."""

import contextlib

from playwright.sync_api import TimeoutError as NotInTime


def choose(page, box, option):
    """A list that opens while the page still grows closes, or is left off the screen."""
    combobox, wanted = (
        page.get_by_role("combobox", name=box),
        page.get_by_role("option", name=option),
    )
    for _ in range(4):
        combobox.click()
        with contextlib.suppress(NotInTime):
            wanted.click(timeout=5_000)
            return
        page.keyboard.press("Escape")
    combobox.click()
    wanted.click()


def choose_sample(page, sample):
    """The list draws only the titles in view, and one title may hold another."""
    combobox = page.get_by_role("combobox", name="Sample")
    combobox.click()
    combobox.fill(sample.title)
    page.get_by_role("option", name=sample.title, exact=True).click()
