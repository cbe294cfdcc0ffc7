"""A key in the editor, against one in a bare textarea: `python -m benchmarks.editor`."""

import statistics

from playwright.sync_api import Page

from benchmarks.browser import chromium, new_page, paste, served

LINES = (200, 1_000, 2_000, 20_000, 85_000)
TYPED = "\n%new = arith.addi %v1, %v2"
FRAME = "() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"


def source_of(lines: int) -> str:
    ops = (f"  %v{n + 1} = arith.addi %v{n}, %v{n} : vector<4xi32>\n" for n in range(lines))
    return f"func.func @f(%v0: vector<4xi32>) {{\n{''.join(ops)}  return\n}}\n"


def key_ms(page: Page) -> float:
    """The page's own time on a core, from the key to the end of its frame."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    for key in ("Control+Home", "End"):
        page.keyboard.press(key)
    times = []
    for letter in TYPED:
        page.wait_for_timeout(120)
        before = spent()
        page.keyboard.type(letter)
        page.evaluate(FRAME)
        times.append(spent() - before)
    session.detach()
    return 1000 * statistics.median(times)


if __name__ == "__main__":
    with served() as (address, _), chromium() as browser:
        app, bare = new_page(browser), new_page(browser)
        app.goto(address)
        app.locator(".workbench.traced").wait_for()
        bare.set_content("<textarea wrap=off spellcheck=false rows=38 cols=80></textarea>")
        for count in LINES:
            # It does not parse, so that no trace competes for the page's time.
            paste(app, source := source_of(count) + "}")
            app.locator(".problem.error").wait_for(timeout=120_000)
            own = key_ms(app)
            bare.locator("textarea").evaluate(
                "(area, text) => { area.value = text; area.focus(); }", source
            )
            plain = key_ms(bare)
            print(
                f"{count} lines, {len(source) / 1e6:.2f} MB: {own:.1f} ms a key (goal 16), "
                f"{own / plain:.2f} times a bare textarea's {plain:.1f} ms"
            )
