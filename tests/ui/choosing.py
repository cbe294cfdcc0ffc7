"""Pick from a select box of Streamlit's."""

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
