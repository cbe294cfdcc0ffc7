"""Paste to first step, key press to paint, and memory: `python -m benchmarks.page`."""

import os
import statistics
import sys
import threading
import time
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks.browser import chromium, new_page, paste, served
from benchmarks.inputs import many_folds
from benchmarks.processes import resident_bytes

PASTES, PRESSES, BURST = 5, 15, 30
PLAIN = (
    *(sys.executable, "-m", "streamlit", "run", Path(__file__).with_name("plain_rerun.py")),
    *("--server.headless=true", "--server.fileWatcherType=none", "--server.port"),
)

# From the browser's own time stamp on the event, to the end of the first frame that shows `text`.
WATCH = """([event, selector, text]) => {
  const find = () => [document, ...[...document.querySelectorAll(".stBidiComponent *")]
    .map((host) => host.shadowRoot)].map((root) => root?.querySelector(selector)).find(Boolean);
  window.measured = new Promise((resolve) => addEventListener(event, ({ timeStamp }) => {
    const frame = () => new RegExp(text).test(find()?.textContent.slice(0, 200))
      ? setTimeout(() => resolve(performance.now() - timeStamp))
      : requestAnimationFrame(frame);
    requestAnimationFrame(frame);
  }, { once: true, capture: true }));
}"""


def key_to_paint_ms(page: Page, selector: str) -> float:
    times = []
    for step in range(2, 2 + PRESSES):
        page.wait_for_timeout(500)
        page.evaluate(WATCH, ["keydown", selector, f"Step {step} of"])
        page.keyboard.press("ArrowRight")
        times.append(page.evaluate("window.measured"))
    return statistics.median(times)


def measure_app(browser: Browser, ops: int) -> tuple[float, float, int, int]:
    with served() as (address, pid):
        peak, done = [0], threading.Event()

        def watch_memory() -> None:
            while not done.wait(0.2):
                peak[0] = max(peak[0], resident_bytes(pid))

        threading.Thread(target=watch_memory, daemon=True).start()
        page = new_page(browser)
        page.goto(address)
        page.locator(".drawing:not(.stale) svg").wait_for()
        pastes = []
        for turn in range(PASTES):
            paste(page, "")
            page.keyboard.press("Delete")
            page.get_by_text("Paste MLIR above").wait_for()
            time.sleep(2)
            page.evaluate(WATCH, ["paste", ".summary", r"%v\d"])
            paste(page, many_folds(ops) + "\n" * turn)
            pastes.append(page.evaluate("window.measured"))
            page.get_by_text("so far").wait_for(state="hidden", timeout=120_000)
        first_ms = statistics.median(pastes)
        page.keyboard.press("Escape")
        key_ms = key_to_paint_ms(page, ".position")
        for _ in range(BURST):
            page.keyboard.press("ArrowRight")
        page.locator(".drawing:not(.stale) svg").wait_for()
        lost = 1 + PRESSES + BURST - int(page.locator(".stepper").get_attribute("data-step") or 0)
        done.set()
        page.close()
        return first_ms, key_ms, lost, peak[0]


def measure_plain(browser: Browser, ops: int) -> float:
    with served(PLAIN, env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}) as (
        address,
        _,
    ):
        page = new_page(browser)
        page.goto(f"{address}/?ops={ops}")
        page.get_by_text("Step 1 of").wait_for(timeout=120_000)
        key_ms = key_to_paint_ms(page, "code")
        page.close()
        return key_ms


if __name__ == "__main__":
    with chromium() as running:
        for size in (200, 2000):
            first, key, missed, memory = measure_app(running, size)
            plain = measure_plain(running, size)
            print(
                f"{size} ops: first step {first:.0f} ms after the paste (goal 1000); "
                f"key to paint {key:.1f} ms against {plain:.0f} ms, {plain / key:.1f} times faster "
                f"(goal 7); {missed} of {BURST} quick presses lost; "
                f"peak memory {memory / 1e6:.0f} MB (goal 1000)"
            )
