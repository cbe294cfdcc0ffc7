"""The Run view: its picture, hazards and counters, and what it keeps."""

import io
import re

import numpy as np
from playwright.sync_api import expect

from benchmarks.browser import VIEWPORT, paste
from tests.commands.test_counters import RACE, TIMES
from tests.support import SAMPLES
from tests.ui.driving import (
    boxes_of,
    choose_sample,
    click_line,
    command,
    expect_step,
    open_view,
    settled,
)
from tests.ui.test_looks import expect_accessible
from tests.ui.views import expect_verdict, field, fill, open_form, run, select, view_of

MARKUP = "<img src=x onerror=alert(1)> **bold**"
SUM = """// size n: 8
// launch: grid={n/4} block=4
// arg %x: random {n}
// arg %y: zeros {n}
// arg %z: zeros {n}
// expect: z = x + y + (x == 5)
gpu.module @m { gpu.func @sum(%x: memref<?xf32>, %y: memref<?xf32>, %z: memref<?xf32>) kernel {
  %i = gpu.global_id x
  %a = memref.load %x[%i] : memref<?xf32>
  %b = memref.load %y[%i] : memref<?xf32>
  %c = arith.addf %a, %b : f32
  memref.store %c, %z[%i] : memref<?xf32>
  gpu.return
} }
"""


def test_a_run_opens_on_its_verdict_and_its_counters_follow_the_selection(shared_page):
    page, panel = shared_page, shared_page.locator(".panel.counters")
    page.set_viewport_size({"width": 1280, "height": 720})
    choose_sample(page, SAMPLES["transpose"])
    open_form(page)
    select(page, "Device", "CPU reference")
    expect(view_of(page)).to_contain_text("The CPU reference will run it")
    run(page)
    expect(page.locator(".tile b")).to_have_text(["Matches NumPy", "No time"])
    for part in (".tiles", ".heat canvas", ".heat .read-out"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    page.keyboard.press("Home")
    expect_step(page, 0)
    click_line(page, "%v = memref.load")
    expect(panel.locator(".lit")).to_contain_text("%v = memref.load")
    expect_verdict(page, "The result (step")

    expect(panel.get_by_role("button", pressed=True)).to_have_text("Shared wavefronts")
    panel.get_by_role("button", name="4,096 (ideal 128)").click()
    line = page.evaluate("irExplorerSelection.origin")
    assert "%w = memref.load" in SAMPLES["transpose"].source.split("\n")[line - 1]
    expect(panel.locator(".caption")).to_contain_text("takes 32 wavefronts, where 1 would do")
    expect(panel.locator(".word")).to_have_text([str(lane) for lane in range(32)])
    assert len({box["x"] for box in boxes_of(panel.locator(".word"))}) == 1
    panel.locator(".word").nth(3).hover()
    expect(panel.locator(".banks .foot")).to_contain_text(re.compile(r"Lane 3 .* in bank 0"))
    expect_accessible(page)
    panel.get_by_role("button", name="Global sectors").click()
    expect(panel.locator(".line", has_text="%v = ").locator(".count")).to_have_text("512")
    page.set_viewport_size(VIEWPORT)

    choose_sample(page, SAMPLES["transpose_swizzled"])
    expect(view_of(page)).to_contain_text("Not run yet")
    command(page, "Run before against after")
    expect(panel.locator(".titles .count")).to_have_text(["Before", "After"])
    panel.get_by_role("button", name="Shared wavefronts").click()
    expect(panel.locator(".line", has_text="%w = ").locator(".count")).to_have_text(["128"] * 2)


def test_a_race_has_its_kind_and_both_lines_as_text(shared_page):
    page, hazard = shared_page, shared_page.locator(".hazard")
    source = RACE.replace("%tile[%x, %y] : !tile", f"%tile[%x, %y] : !tile // {MARKUP}")
    paste(page, source)
    run(page)
    expect_verdict(page, "Hazard: race")
    expect(hazard.locator("code")).to_contain_text(["memref.store %v", MARKUP])
    expect(page.locator(".panel.counters")).to_contain_text(MARKUP)
    assert view_of(page).locator("img").count() == 0
    hazard.get_by_role("button", name="memref.store").click()
    expect(hazard.get_by_role("button", pressed=True)).to_contain_text("memref.store")
    expect(page.locator(".counters .lit")).to_contain_text("memref.store %v")
    expect_accessible(page)


def test_what_is_set_and_its_result_outlast_views_and_errors(shared_page):
    page, view = shared_page, view_of(shared_page)
    paste(page, SUM)
    settled(page)
    open_form(page)
    select(page, "`y` buffer", "one number")
    fill(page, "Value of `y`", "3")
    fill(page, "Size", "4")
    expect(field(page, "Shape of `y`")).to_have_value("4")
    expect(field(page, "Value of `y`")).to_have_value("3")
    expect(field(page, "Size")).to_be_focused()
    select(page, "`x` buffer", "a .npy file")
    np.save(data := io.BytesIO(), np.array([np.nan, 5, np.inf, -3 + 2**-22], "f4"))
    file = {"name": "x.npy", "mimeType": "x/y", "buffer": data.getvalue()}
    view.locator("input[type=file]").set_input_files(file)
    expect(view).to_contain_text("Using x.npy")
    run(page)
    expect_verdict(page, "1 wrong value")
    expect(page.locator(".read-out")).to_have_text("z[1] = 8.0, expected 9.0")
    expect(page.locator(".heat .legend")).to_contain_text("1 wrong1 NaN1 +inf")
    page.locator(".heat canvas").press("ArrowLeft")
    expect(page.locator(".read-out")).to_have_text("z[0] = nan, expected nan")
    view.get_by_text("Values", exact=True).click()
    expect(view.locator(".values td:not(:empty)")).to_have_text(
        ["nan", "8.0", "inf", "2.3841858e-07"]
    )

    open_view(page, "Check")
    expect(page.locator(".heat")).to_have_count(0)
    open_form(page)
    fill(page, "Size", "x")
    expect(view.locator(".notice.error")).to_contain_text("'x' is not a size")
    expect_verdict(page, "1 wrong value")
    fill(page, "Size", "8")
    expect(view).to_contain_text("Not run yet")  # it is no result of this launch
    fill(page, "Size", "4")
    expect_verdict(page, "1 wrong value")
    paste(page, SUM.replace("%a, %b :", "%a, %typo :"))
    run(page)
    expect(view).to_contain_text("Nothing was run, as the text does not parse")
    paste(page, SUM.replace("addf", "subf"))
    expect(view).to_contain_text("Not run yet")  # nor of this code
    expect(view).to_contain_text("Using x.npy")
    paste(page, SUM)
    expect_verdict(page, "1 wrong value")


def test_pasted_ptx_runs_from_the_form(shared_page):
    page = shared_page
    paste(page, TIMES)
    expect(page.get_by_text("This is PTX, so it has no passes")).to_be_visible()
    open_form(page)
    expect(field(page, "`x` pointer")).to_have_value("random 64xf32")
    field(page, "`x` pointer").fill("ramp 64xf32")
    page.keyboard.press("ControlOrMeta+Shift+Enter")
    expect(page.locator(".read-out")).to_contain_text("y[0] = 0.0")
    open_form(page)
    fill(page, "`x` pointer", "ramp 2x32xf32")
    field(page, "`y` pointer").fill("zeros 2x32xf32")
    run(page)
    expect_verdict(page, "y: matches NumPy's scale * x")
    expect(page.locator(".heat .title")).to_contain_text("2x32xf32")
    expect(page.locator(".panel.counters")).to_contain_text("mov.u32")
    settled(page)
    page.reload()  # the address has the form's launch
    expect(view_of(page)).to_contain_text("Not run yet")
    open_form(page)
    expect(field(page, "`x` pointer")).to_have_value("ramp 2x32xf32")
