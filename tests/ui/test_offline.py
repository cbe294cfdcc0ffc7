"""Exported files and presenter mode, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from explorer import step_svg
from tests.support import SAMPLES, command, traced
from tests.ui import driving


def expect_step(page, number):
    driving.expect_step(page, number)
    expect(driving.drawn(page, "svg")).to_be_visible()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "steps.html"
    assert command("export", "samples/wrong_carry.mlir", "--to", "html", "-o", path).returncode == 0
    return path.as_uri()


def test_the_exported_file_steps_offline(blank_page, exported):
    page, asked = blank_page, []
    trace = traced(SAMPLES["wrong_carry"].source, SAMPLES["wrong_carry"].pipeline)
    page.on("request", lambda request: asked.append(request.url))
    page.goto(exported)
    expect_step(page, 2)
    expect(page.locator(".wrong-step")).to_contain_text("This step is wrong")
    page.keyboard.press("Home")
    for number, step in enumerate(trace.steps, 1):
        page.keyboard.press("ArrowRight")
        expect_step(page, number)
        expect(page.locator(".summary")).to_have_text(step.summary)
        expect(driving.drawn(page, ".node:is(.added, .changed, .removed)").first).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("button", name="IR", exact=True).click()
            if number >= 2:  # the wrong step
                page.get_by_role("button", name="Download MLIR's own result").click()
        assert Path(download.value.path()).read_text().endswith(trace.ir(number))
    for name in ("Control flow", "All"):
        page.get_by_role("button", name=name, exact=True).click()
    blocks = step_svg(trace, view="control").count('class="node')
    expect(page.locator(".drawing:not(.stale) .node")).to_have_count(blocks)
    assert [url for url in asked if not url.startswith(("blob:", "data:"))] == [exported]


def test_presenting_by_keyboard(blank_page, exported):
    page = blank_page
    page.clock.install()
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"{exported}#step=0")
    expect_step(page, 0)
    size = "(row) => parseFloat(getComputedStyle(row).fontSize)"
    (usual,) = driving.measured(page.locator(".row").first, size)
    page.keyboard.press("p")
    expect(page.locator(".tree")).to_be_hidden()
    assert driving.measured(page.locator(".row").first, size)[0] >= 1.35 * usual
    page.keyboard.press("Space")
    page.clock.run_for(10_000)
    expect_step(page, 3)
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    page.keyboard.press("PageUp")
    expect(page.locator(".cell.new").first).to_be_in_viewport()
    page.keyboard.press("g")
    expect(page.locator(".canvas")).to_be_hidden()
    page.locator(".lines").focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator(".cell.selected").first).to_contain_text("IAddCarry")
    for _ in range(2):
        page.keyboard.press("Escape")
    expect(page.locator(".presenting, .cell.selected")).to_have_count(0)
