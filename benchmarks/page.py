"""Paste to first step, key to paint, key to graph, and memory: `python -m benchmarks.page`."""

import os
import statistics
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks.browser import chromium, new_page, paste, served
from benchmarks.inputs import many_folds
from benchmarks.processes import resident_bytes

PASTES, PRESSES, PLAIN_PRESSES, BURST = 5, 30, 9, 30
PLAIN = (
    *(sys.executable, "-m", "streamlit", "run", Path(__file__).with_name("plain_rerun.py")),
    *("--server.headless=true", "--server.fileWatcherType=none", "--server.port"),
)

FRAME_MS = 1000 / 60

# From the browser's own time stamp on the event, to the end of the first frame in which each part
# is there and has its text; and how many frames that took.
WATCH = """([event, wanted]) => {
  const roots = [document, ...[...document.querySelectorAll(".stBidiComponent *")]
    .flatMap((host) => host.shadowRoot ?? [])];
  const find = (selector) => roots.map((root) => root.querySelector(selector)).find(Boolean);
  const timed = (start, [selector, text]) => new Promise((resolve) => {
    let frames = 0;
    const frame = () => {
      const part = ++frames && find(selector);
      if (!part || !new RegExp(text).test(part.textContent.slice(0, 200))) {
        return requestAnimationFrame(frame);
      }
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve([performance.now() - start, frames]);
      port2.postMessage(0);
    };
    requestAnimationFrame(frame);
  });
  window.measured = new Promise((resolve) => addEventListener(event, ({ timeStamp }) => {
    resolve(Promise.all(wanted.map((each) => timed(timeStamp, each))));
  }, { once: true, capture: true }));
}"""
HARD_TO_PROVE = "".join(
    f"func.func @hard{bits}(%x: i{bits}, %y: i{bits}) -> i{bits} {{\n"
    f"  %p = arith.muli %x, %y overflow<nuw> : i{bits}\n"
    f"  %q = arith.divui %p, %y : i{bits}\n  return %q : i{bits}\n}}\n"
    for bits in range(30, 110)
)
"""Each keeps the solver at work for its whole budget, so the check outlasts the key presses."""
BARE = """<code>Step 1 of</code><script>
  let step = 1;
  onkeydown = () => { document.querySelector("code").textContent = `Step ${++step} of`; };
</script>"""
"""The least that any page can do for a key."""
GRAPH = ".drawing:not(.stale) svg"


@dataclass
class Presses:
    paint_ms: list[float] = field(default_factory=list)
    graph_ms: list[float] = field(default_factory=list)
    in_first_frame: int = 0
    while_checking: int = 0
    bare_ms: list[float] = field(default_factory=list)


def press_keys(page: Page, selector: str, has_graph: bool, count: int = PRESSES) -> Presses:
    presses = Presses()
    for step in range(2, 2 + count):
        page.wait_for_timeout(250 if count == PRESSES else 500)
        parts = [[selector, f"Step {step} of"], *[[GRAPH, ""]] * has_graph]
        page.evaluate(WATCH, ["keydown", parts])
        page.keyboard.press("ArrowRight")
        (paint, frames), *graph = page.evaluate("window.measured")
        presses.paint_ms.append(paint)
        presses.graph_ms += [ms for ms, _ in graph]
        presses.in_first_frame += frames == 1
        presses.while_checking += has_graph and "Checking" in page.locator(".checked").inner_text()
    return presses


def measure_app(browser: Browser, ops: int) -> tuple[float, Presses, int, int]:
    with served() as (address, pid):
        peak, done = [0], threading.Event()

        def watch_memory() -> None:
            while not done.wait(0.2):
                peak[0] = max(peak[0], resident_bytes(pid))

        threading.Thread(target=watch_memory, daemon=True).start()
        page = new_page(browser)
        page.goto(address)
        page.locator(GRAPH).wait_for()
        pastes = []
        for turn in range(PASTES):
            paste(page, "")
            page.keyboard.press("Delete")
            page.locator("[data-status=empty]").wait_for()
            time.sleep(2)
            page.evaluate(WATCH, ["paste", [[".summary", r"%v\d"]]])
            paste(page, many_folds(ops) + (HARD_TO_PROVE if turn == PASTES - 1 else "\n" * turn))
            pastes.append(page.evaluate("window.measured")[0][0])
            page.get_by_text("so far").wait_for(state="hidden", timeout=120_000)
        first_ms = statistics.median(pastes)
        page.locator(".step-tab").click()
        done.set()  # reading the memory would take a core from the browser
        (bare := new_page(browser)).set_content(BARE)
        bare_ms = press_keys(bare, "code", has_graph=False).paint_ms
        bare.close()
        presses = press_keys(page, ".position", has_graph=True)
        presses.bare_ms = bare_ms
        for _ in range(BURST):
            page.keyboard.press("ArrowRight")
        page.locator(GRAPH).wait_for()
        lost = 1 + PRESSES + BURST - int(page.locator(".workbench").get_attribute("data-step") or 0)
        most = max(peak[0], resident_bytes(pid))
        page.close()
        return first_ms, presses, lost, most


def measure_plain(browser: Browser, ops: int) -> float:
    with served(PLAIN, env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}) as (
        address,
        _,
    ):
        page = new_page(browser)
        page.goto(f"{address}/?ops={ops}")
        page.get_by_text("Step 1 of").wait_for(timeout=120_000)
        key_ms = statistics.median(press_keys(page, "code", False, PLAIN_PRESSES).paint_ms)
        page.close()
        return key_ms


def spread(times: list[float]) -> str:
    return f"{statistics.median(times):.1f} ms, at worst {max(times):.1f}"


if __name__ == "__main__":
    with chromium() as running:
        for size in (200, 2000):
            first, keys, missed, memory = measure_app(running, size)
            plain, key = measure_plain(running, size), statistics.median(keys.paint_ms)
            print(
                f"{size} ops: first step {first:.0f} ms after the paste (goal 1000)\n"
                f"  key to paint {spread(keys.paint_ms)}: {key / FRAME_MS:.2f} frames (goal 1), "
                f"and {plain / key:.0f} times faster than a plain rerun's {plain:.0f} ms\n"
                f"  a page of one line, under the same load: {spread(keys.bare_ms)}\n"
                f"  key to graph {spread(keys.graph_ms)} (goal 100)\n"
                f"  of {PRESSES} presses, {keys.in_first_frame} were in the first frame, and "
                f"{keys.while_checking} while the check ran\n"
                f"  {missed} of {BURST} quick presses lost; "
                f"peak memory {memory / 1e6:.0f} MB (goal 1000)"
            )
