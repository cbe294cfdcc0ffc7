"""PTX, hazards and counters, in a browser."""

import re

from playwright.sync_api import expect

from benchmarks.browser import paste
from explorer.passes import DEFAULT_PIPELINE
from tests.commands.test_counters import RACE, TIMES
from tests.support import SAMPLES, traced
from tests.ui.choosing import choose
from tests.ui.test_looks import CONTRASTS

MARKUP = "<img src=x onerror=alert(1)> **bold**"


def on_cpu(page, button):
    if page.get_by_role("combobox", name="Device").input_value() != "CPU reference":
        choose(page, "Device", "CPU reference")
    expect(page.get_by_text("It gives results and finds faults")).to_be_visible()
    page.get_by_role("button", name=button).click()


def run_tab(page, source, words):
    paste(page, source)
    expect(page.locator(".summary")).to_contain_text(words)
    page.get_by_role("tab", name="Run").click()
    page.get_by_role("radio", name="One step").check()
    return page


def test_a_conflict_is_shaded_and_opens_its_banks(blank_page, address):
    page = blank_page
    page.emulate_media(color_scheme="dark")
    page.goto(f"{address}?sample=transpose&tab=Run")
    on_cpu(page, "Run step")
    expect(page.get_by_text("What ran is the PTX")).to_be_visible()
    panel = page.locator(".panel.counters")
    expect(panel.get_by_role("button", pressed=True)).to_have_text("Shared wavefronts")
    line = panel.locator(".line", has_text="%w = memref.load")
    line.get_by_role("button", name="4,096 (ideal 128)").click()
    expect(panel.locator(".caption")).to_contain_text("takes 32 wavefronts, where 1 would do")
    expect(panel.locator(".word")).to_have_text([str(lane) for lane in range(32)])
    assert len({word.bounding_box()["x"] for word in panel.locator(".word").all()}) == 1
    panel.locator(".word").nth(3).hover()
    expect(panel.locator(".banks .foot")).to_contain_text(re.compile(r"Lane 3 .* in bank 0"))
    assert [text for text in panel.evaluate(CONTRASTS) if text[0] < 4.5] == []
    panel.get_by_role("button", name="Global sectors").click()
    expect(panel.locator(".line", has_text="%v = memref.load").locator(".count")).to_have_text(
        "512"
    )


def test_two_steps_have_a_column_each(shared_page):
    page = run_tab(shared_page, SAMPLES["transpose_swizzled"].source, "cse")
    page.get_by_role("radio", name="Before against after").click()
    last = len(traced(SAMPLES["transpose_swizzled"].source, DEFAULT_PIPELINE).steps)
    on_cpu(page, f"Run step 0 against step {last}")
    panel = page.locator(".panel.counters")
    expect(panel.locator(".titles .count")).to_have_text(
        ["Before (step 0)", f"After (step {last})"]
    )
    panel.get_by_role("button", name="Shared wavefronts").click()
    expect(panel.locator(".line", has_text="%w = ").locator(".count")).to_have_text(["128"] * 2)


def test_a_race_has_its_kind_and_both_lines_as_text(shared_page):
    source = RACE.replace("%tile[%x, %y] : !tile", f"%tile[%x, %y] : !tile // {MARKUP}")
    on_cpu(page := run_tab(shared_page, source, "64 / 16"), "Run step")
    hazard = page.locator(".hazard")
    expect(hazard.locator("b")).to_have_text("race")
    expect(hazard.locator("code")).to_contain_text(["memref.store %v", MARKUP])
    expect(page.get_by_text("out: matches NumPy's a.T")).to_be_visible()
    expect(page.locator(".panel.counters")).to_contain_text(MARKUP)
    assert page.locator(".hazard img, .counters img").count() == 0
    assert [
        text for text in page.locator(".panel.counters").evaluate(CONTRASTS) if text[0] < 4.5
    ] == []


def test_pasted_ptx_runs_from_the_form(page):
    paste(page, TIMES.replace("ret;\n}", "ret;"))
    expect(page.locator(".problem.error")).to_contain_text("Line ")
    expect(page.get_by_text("The launch form will be here")).to_be_visible()
    paste(page, TIMES)
    expect(page.get_by_text("This is PTX, so it has no passes")).to_be_visible()
    field = page.get_by_role("textbox", name=re.compile("^`?x`? pointer"))
    expect(field).to_have_value("random 64xf32")
    assert page.locator(".problem, .stepper").count() == 0
    field.fill("ramp 2x32xf32")
    page.keyboard.press("Enter")
    page.get_by_role("textbox", name=re.compile("^`?y`? pointer")).fill("zeros 2x32xf32")
    page.keyboard.press("Enter")
    on_cpu(page, "Run the PTX")
    expect(page.get_by_text("y: matches NumPy's scale * x")).to_be_visible()
    expect(page.get_by_text("2x32 float32")).to_be_visible()
    expect(page.locator(".panel.counters")).to_contain_text("mov.u32")
    page.reload()  # the address has the form's launch
    expect(field).to_have_value("ramp 2x32xf32")
