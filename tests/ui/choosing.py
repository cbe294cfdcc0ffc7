"""Pick from a select box or a popover."""

import contextlib

from playwright.sync_api import TimeoutError as NotInTime


def pick_from(page, opener, wanted):
    """A list that opens while the page still changes closes, or is left off the screen."""
    for _ in range(4):
        opener.click()
        with contextlib.suppress(NotInTime):
            wanted.click(timeout=5_000)
            return
        page.keyboard.press("Escape")
    opener.click()
    wanted.click()


def choose(page, box, option):
    pick_from(page, page.get_by_role("combobox", name=box), page.get_by_role("option", name=option))


def choose_sample(page, sample):
    """The list draws only the titles in view, and one title may hold another."""
    combobox = page.get_by_role("combobox", name="Sample")
    combobox.click()
    combobox.fill(sample.title)
    page.get_by_role("option", name=sample.title, exact=True).click()
