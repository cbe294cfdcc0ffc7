"""Records the README's animation from the real app: `make animation`."""

import io
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, expect

from benchmarks.browser import chromium, new_context, served

FILE = Path(__file__).with_name("workbench.png")
SETTLING_MS, MOVING_FRAMES, FRAME_MS = 400, 4, 70

# Stops the graph's animations at a share of their way, so that a slow screenshot misses none.
SEEK = """(root, share) => {
  for (const animation of root.getAnimations({ subtree: true })) {
    const { endTime } = animation.effect.getComputedTiming();
    if (share < 1) Object.assign(animation, { playbackRate: 0, currentTime: endTime * share });
    else [animation.playbackRate = 1, animation.finish()];
  }
}"""


class Film:
    def __init__(self, page: Page) -> None:
        self.page, self.frames, self.times = page, [], []

    def shoot(self, ms: int) -> None:
        self.frames.append(Image.open(io.BytesIO(self.page.screenshot())).convert("RGB"))
        self.times.append(ms)

    def hold(self, seconds: float) -> None:
        self.page.wait_for_timeout(SETTLING_MS)
        self.shoot(int(seconds * 1000))

    def step(self) -> None:
        self.page.keyboard.press("ArrowRight")
        self.page.locator(".drawing:not(.stale) svg").wait_for()
        for count in range(1, MOVING_FRAMES + 1):
            self.page.locator(".drawing").evaluate(SEEK, count / MOVING_FRAMES)
            self.shoot(FRAME_MS)

    def save(self) -> None:
        first, *rest = self.frames
        first.save(FILE, save_all=True, append_images=rest, duration=self.times, loop=0)


def record(page: Page) -> None:
    film = Film(page)
    expect(page.locator(".checked")).to_contain_text("Agrees")
    film.hold(2.2)
    page.get_by_role("tab", name="Picture").click()
    page.locator(".picture h3").wait_for()
    film.hold(1.8)
    page.get_by_role("tab", name="Graph").click()
    film.hold(0.3)
    film.step()
    film.hold(2)
    page.locator(".cell", has_text="subgroup_mma_compute").locator("code").click()
    page.get_by_role("tab", name="Code", exact=True).click()
    page.locator(".st-key-view .lit").first.wait_for()
    film.hold(1.8)
    page.keyboard.press("r")
    page.locator(".st-key-view canvas").first.wait_for()
    film.hold(2.8)
    film.save()


if __name__ == "__main__":
    expect.set_options(timeout=60_000)
    with served() as (address, _), chromium() as browser:
        tab = new_context(browser).new_page()
        tab.set_viewport_size({"width": 1280, "height": 720})
        tab.goto(address)
        record(tab)
