"""The real app in Chromium."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.browser import paste
from benchmarks.inputs import many_folds
from tests.support import DATA, SAMPLES, devices, function, need_lavapipe, traced
from tests.ui.conftest import opened
from tests.ui.driving import choose_sample

FOLDS = function(
    "%x: i32",
    """
  %zero = spirv.Constant 0 : i32
  %a = spirv.IAdd %x, %zero : i32
  %b = spirv.IMul %a, %a : i32
  %c = spirv.BitwiseOr %b, %zero : i32
  return %c : i32""",
)


@pytest.fixture
def page(tidied_page):
    return tidied_page


def pasted(page, text, summary):
    paste(page, text)
    expect(page.locator(".summary")).to_contain_text(summary)
    page.keyboard.press("Escape")


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return Path(download.value.path()).read_bytes()


def drawn(page, selector):
    return page.locator(f".drawing:not(.stale) {selector}")


def test_the_first_screen_is_a_stepped_sample(page):
    expect(page.get_by_label("MLIR source")).to_have_value(SAMPLES["tma_copy"].source)
    expect(page.locator(".summary")).to_contain_text("32 * 64 -> 2048")
    expect(page.locator(".entry.heading").last).to_have_text("changed nothingcse")
    expect(drawn(page, ".edge.order")).to_have_count(3)


def test_paste_step_graph_compile_run(page):
    need_lavapipe()
    pasted(page, SAMPLES["coopmatrix_gemm_8"].source, "equal constants merge")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".summary")).to_contain_text("8 * 1 -> 8")
    expect(drawn(page, ".node.removed")).to_contain_text("%TR = spirv.IMul")
    page.get_by_role("button", name="Compile step 2").click()
    assert downloaded(page, "Download bundle").startswith(b"PK")
    page.get_by_role("radio", name="SPIR-V binary").click()
    assert downloaded(page, "Download SPIR-V binary").startswith(b"\x03\x02\x23\x07")

    page.get_by_role("tab", name="Run").click()
    fill = page.get_by_role("combobox", name=re.compile("`a` buffer"))
    fill.scroll_into_view_if_needed()
    expect(page.get_by_text("Device: ")).to_be_visible()  # the page has stopped moving
    fill.click()
    page.get_by_role("option", name="a .npy file").click()
    expect(page.get_by_text("a: upload a .npy file")).to_be_visible()
    np.save(data := io.BytesIO(), np.zeros((64, 64)))
    page.locator("input[type=file]").last.set_input_files(
        {"name": "a.npy", "mimeType": "x/y", "buffer": data.getvalue()}
    )
    page.get_by_role("button", name="Run step 2").click()
    expect(page.get_by_text("c: matches NumPy's a @ b (largest error 0)")).to_be_visible()
    expect(page.get_by_text(re.compile("Ran on llvmpipe.*a CPU, not a GPU"))).to_be_visible()
    expect(page.get_by_test_id("stMetricValue")).to_contain_text("µs")
    expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(2)
    page.get_by_role("button", name="Next step").click()
    expect(page.get_by_test_id("stMetricValue")).to_have_count(0)  # that time was step 2's


def test_ptx_needs_no_gpu_and_no_time_is_invented(page):
    page.get_by_role("button", name="Compile step 1").click()
    assert b"cp.async.bulk.tensor" in downloaded(page, "Download PTX")
    if not devices("cuda"):
        page.get_by_role("tab", name="Run").click()
        expect(page.get_by_text(re.compile("CPU reference runs the.*NVIDIA GPU"))).to_be_visible()
        page.get_by_role("button", name="Run step 1", exact=True).click()
        expect(page.get_by_text(re.compile("^Ran on .*CPU"))).to_be_visible()
        expect(page.get_by_test_id("stMetricValue")).to_have_count(0)
    page.get_by_role("tab", name="Counts and times").click()
    expect(page.get_by_test_id("stDataFrame")).to_have_count(2)


def test_every_way_to_step(page):
    pasted(page, FOLDS, "x + 0 -> x, so %a is %x")
    position = page.locator(".position")
    expect(page.locator(".cell.new mark")).to_have_text(["%x", "%x"])
    page.get_by_role("button", name="Side by side").click()
    expect(page.locator(".row:has(.cell.old):has(.cell.new)")).to_have_count(1)
    page.get_by_role("button", name="Next step").click()
    expect(position).to_have_text("Step 2 of 2")
    page.keyboard.press("ArrowLeft")
    expect(position).to_have_text("Step 1 of 2")
    page.get_by_role("slider", name="Step").fill("0")
    expect(position).to_have_text("Step 0 of 2")
    page.get_by_role("option", name="x | 0").click()
    expect(position).to_have_text("Step 2 of 2")


def test_no_key_press_is_lost_while_steps_stream_in(page):
    source = many_folds(900)
    pasted(page, source, "equal constants merge")
    for key in ["ArrowRight"] * 70 + ["ArrowLeft"] * 9:
        page.keyboard.press(key)
    expect(page.locator(".position")).to_have_text(re.compile(r"Step 62 of \d+$"))
    assert downloaded(page, "↓ IR").decode() == traced(source).ir(62)


def test_the_graph_and_the_diff_select_each_other(page):
    pasted(page, FOLDS, "x + 0")
    drawn(page, ".node").filter(has_text="spirv.BitwiseOr").click()
    expect(page.locator(".cell.selected")).to_contain_text("%c = spirv.BitwiseOr")
    page.locator(".cell", has_text="%a = spirv.IAdd").click()
    expect(drawn(page, ".node.selected.removed")).to_contain_text("%a = spirv.IAdd")
    before = drawn(page, "svg").bounding_box()
    page.get_by_role("button", name="Zoom in").click()
    zoomed = drawn(page, "svg").bounding_box()
    assert zoomed["width"] > before["width"] * 1.2
    page.locator(".canvas").hover()
    page.mouse.down()
    page.mouse.move(10, 10)
    page.mouse.up()
    assert drawn(page, "svg").bounding_box()["x"] < zoomed["x"] - 100
    assert b"spirv.BitwiseOr" in downloaded(page, "↓ SVG")
    page.get_by_role("button", name="Control flow").click()
    expect(drawn(page, ".edge.flow")).to_have_count(1)


def test_an_error_is_marked_and_the_text_stays(page):
    broken = FOLDS.replace("%b, %zero", "%b, %nought")
    paste(page, broken)
    expect(page.locator(".problem")).to_contain_text(
        "Line 5, column 28: use of undeclared SSA value"
    )
    expect(page.locator(".painted mark")).to_have_text("%nought")
    expect(page.get_by_label("MLIR source")).to_have_value(broken)
    choose_sample(page, SAMPLES["mma_sync"])
    page.get_by_role("button", name="Back to my text").click()
    expect(page.get_by_label("MLIR source")).to_have_value(broken)


def test_the_top_bar_stays_still_while_a_sample_opens(page):
    page.evaluate(
        """() => {
          window.pickers = new Set();
          new MutationObserver(() => {
            const all = [...document.querySelectorAll('[class*="st-key-sample_"]')];
            pickers.add(all.filter((one) => one.offsetWidth).length);
          }).observe(document.querySelector(".st-key-top"), { childList: true });
        }"""
    )
    choose_sample(page, SAMPLES["mma_sync"])
    expect(drawn(page, ".node.tensor").first).to_be_attached()
    assert page.evaluate("[...pickers]") == [1]


def test_after_a_crash_or_a_hang_the_user_goes_straight_on(page):
    pasted(page, FOLDS + (DATA / "umod-chain-zero-divisor.mlir").read_text(), "x + 0")
    expect(page.locator(".failure")).to_contain_text(
        "stops after step 2. MLIR crashed (SIGFPE) on spirv.UMod"
    )
    expect(page.locator(".painted .wrong")).to_contain_text("%outer")
    paste(page, (DATA / "self-referential-fold-hang.mlir").read_text())
    expect(page.locator(".failure")).to_contain_text("did not finish in 4 s on arith.muli")
    pasted(page, FOLDS, "x + 0")
    expect(page.locator(".failure")).to_be_hidden()


def test_passes_are_added_ordered_and_set_up(page):
    text = page.get_by_label("The pipeline as text").first
    text.fill("cse")
    text.press("Enter")
    expect(page.locator(".entry.heading")).to_have_text(["changed nothingcse"])
    page.get_by_role("combobox", name="Add a pass").click()
    page.get_by_role("option", name="fold", exact=True).click()
    page.locator(".st-key-earlier_1 button:visible").click()
    expect(text).to_have_value("fold,cse")
    expect(page.locator(".entry.heading").first).to_contain_text("fold")
    page.get_by_role("button", name="Options").click()
    page.get_by_text("aggressive", exact=True).last.click()
    expect(text).to_have_value("fold{region-simplify=aggressive},cse")
    page.keyboard.press("Escape")
    expect(page.locator(".entry.heading").first).to_contain_text("aggressive")
    expect(page.get_by_label("The pipeline as text")).to_have_count(1)
    text.fill("no-such")
    text.press("Enter")
    expect(page.get_by_text("there is no pass 'no-such'")).to_be_visible()


def test_an_upload_with_markup_in_it_stays_text(page):
    name = "<img src=x onerror=alert(1)>"
    source = FOLDS.replace("@f", f'@"{name}"').replace("\n", "\r\n")
    page.get_by_role("button", name="Upload").click()
    page.locator("input[type=file]").set_input_files(
        {"name": "a.mlir", "mimeType": "text/plain", "buffer": source.encode("utf-8-sig")}
    )
    expect(page.locator(".lines")).to_contain_text(name)
    expect(drawn(page, "svg")).to_contain_text(name)
    assert page.locator("img[src=x]").count() == 0


def test_every_step_of_a_sample_shows_its_own_lines(page):
    sample = SAMPLES["pass_tour"]
    choose_sample(page, sample)
    trace = traced(sample.source, sample.pipeline)
    expect(page.locator(".position")).to_have_text(f"Step 1 of {len(trace.steps)}")
    for number in [*range(len(trace.steps) + 1), *reversed(range(len(trace.steps)))]:
        page.get_by_role("slider", name="Step").fill(str(number))
        shown = page.locator(".stepper").evaluate(
            "e => e.stepper.diff.rows.filter(r => r.new).map(r => r.new[1])"
        )
        assert shown == trace.ir(number).splitlines()


def test_our_rules_lint_marks_hover_and_the_upstream_download(page):
    pasted(page, (DATA / "tma-box-disagrees-with-type.mlir").read_text(), "100 * 3")
    expect(page.locator(".problem.error").first).to_contain_text(
        "Line 7, column 8: the box is 300x3"
    )
    page.get_by_role("button", name="Last step").click()
    expect(page.locator(".summary")).to_contain_text("not in upstream MLIR")
    expect(page.locator(".cell.new")).to_contain_text("box[300, 3]")
    assert b"box[%c300, %c3]" in downloaded(page, "↓ IR")
    line = page.locator(".cell code", has_text="!map = ").first
    line.dispatch_event(
        "mousemove", {"clientX": line.get_by_text("memref").bounding_box()["x"] + 7.8 * 24}
    )
    expect(line).to_have_attribute("title", re.compile("^No swizzle"))
    page.get_by_role("button", name="Rules").first.click()
    expect(page.get_by_text("It declines when the descriptor is used")).to_be_visible()


def test_a_test_file_offers_its_cases_and_its_pipeline(page):
    pasted(
        page,
        f"// RUN: mlir-opt %s -cse\n{FOLDS}// -----\n{FOLDS.replace('@f', '@second')}",
        "x + 0",
    )
    page.get_by_role("combobox", name="Case").click()
    page.get_by_role("option", name="Case 2 of 2: @second").click()
    expect(page.locator(".lines")).to_contain_text("@second")
    page.get_by_role("button", name="Use the RUN line's passes").click()
    expect(page.get_by_label("The pipeline as text").first).to_have_value("cse")


def test_the_steppers_code_is_sent_once(blank_page, address):
    page, frames = blank_page, []
    page.on("websocket", lambda line: line.on("framereceived", lambda frame: frames.append(frame)))
    opened(page, address).locator(".stepper").evaluate("root => root.dataset.first = 'yes'")
    page.keyboard.press("End")
    expect(page.locator(".st-key-command")).not_to_contain_text("past step 1")
    paste(page, "func.func @other() { return }")
    expect(page.locator(".lines")).to_contain_text("@other")
    assert sum(b"class Stepper" in frame for frame in frames) == 1
    expect(page.locator(".stepper")).to_have_attribute("data-first", "yes")
