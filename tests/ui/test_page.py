"""The real app in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks.browser import paste
from benchmarks.inputs import many_folds
from explorer.passes import DEFAULT_PIPELINE
from tests.support import DATA, SAMPLES, devices, function, traced
from tests.ui.conftest import opened
from tests.ui.driving import (
    BENCH,
    box_of,
    choose_sample,
    click_line,
    command,
    downloaded,
    drawn,
    expect_step,
    pasted,
    settled,
    type_pipeline,
    upload,
)

FIRST = next(iter(SAMPLES.values()))
SCROLLED = """() => [...document.querySelectorAll("html, body, .stApp, .stMain")]
  .filter((part) => part.scrollTop || part.scrollLeft || part.scrollHeight > innerHeight
    || part.scrollWidth > innerWidth).length"""
LINES_IN_SIGHT = """scroller => {
  const { top } = scroller.getBoundingClientRect();
  return [...scroller.querySelectorAll(".editor-numbers > *")]
    .map((number) => number.getBoundingClientRect())
    .filter((box) => box.top >= top && box.bottom <= top + scroller.clientHeight).length;
}"""
DROP_BESIDE_THE_WORKBENCH = """text => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "a.mlir"));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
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


def click_in_sight(part):
    """Playwright would scroll to it."""
    expect(part).to_be_in_viewport(ratio=0.99)
    part.click()


@pytest.mark.parametrize(("width", "height", "lines"), [(1280, 720, 28), (1440, 900, 38)])
def test_the_main_job_takes_one_screen(page, width, height, lines):
    page.set_viewport_size({"width": width, "height": height})
    source = FIRST.source.replace("@gram", f"@gram{width}")
    paste(page, source)
    settled(page)
    page.keyboard.press("ControlOrMeta+Home")
    expect(page.locator(".editor-numbers").get_by_text("1", exact=True)).to_be_in_viewport()
    assert page.locator(".editor-scroller").evaluate(LINES_IN_SIGHT) >= lines
    click_in_sight(page.get_by_role("treeitem", name="box[constant n]"))
    expect(page.locator(".cell.new")).to_contain_text("box[64, 16]")
    expect(drawn(page, ".node.changed")).to_be_in_viewport(ratio=1)
    click_in_sight(page.get_by_role("tab", name="Picture"))
    expect(page.locator(".picture h3")).to_contain_text("a box of 64")
    click_in_sight(page.get_by_role("button", name="Next step"))
    expect(page.locator(".summary")).to_contain_text("m * 1 -> m")
    expect(page.locator(".checked")).to_contain_text("Agrees")

    click_line(page, "subgroup_mma_compute")
    click_in_sight(page.get_by_role("tab", name="Why"))
    expect(page.locator(".verdict")).to_be_in_viewport(ratio=1)
    click_in_sight(page.get_by_role("tab", name="Code", exact=True))
    expect(page.locator(".st-key-view .lit", has_text="wmma.mma").first).to_be_in_viewport()
    click_in_sight(page.get_by_role("button", name="Run", exact=True).first)
    view = page.locator(".st-key-view")
    for part in (view.get_by_text("Matches NumPy", exact=True), view.locator("canvas").first):
        expect(part).to_be_in_viewport(ratio=1)
    expect(view).to_contain_text("The result (step")
    expect(view.get_by_text("No time", exact=True)).to_have_count(0 if devices("cuda") else 1)
    expect_step(page, 2)
    page.mouse.move(width - 200, 300)
    page.mouse.wheel(0, 5000)
    assert page.evaluate(SCROLLED) == 0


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
    page.get_by_role("treeitem", name="x | 0").click()
    expect(position).to_have_text("Step 2 of 2")
    page.keyboard.press("ArrowUp")
    expect(position).to_have_text("Step 1 of 2")
    command(page, "step 2")
    expect(position).to_have_text("Step 2 of 2")
    page.keyboard.press("Space")
    page.keyboard.press("e")  # or the next step would hide the editor
    assert page.locator(".play").inner_text() == "Play"


def test_no_key_press_is_lost_while_steps_stream_in(page):
    source = many_folds(900)
    paste(page, source)
    expect(page.locator(".summary")).to_contain_text("equal constants merge")
    page.locator(".step-tab").click()
    for key in ["ArrowRight"] * 70 + ["ArrowLeft"] * 9:
        page.keyboard.press(key)
    expect(page.locator(".position")).to_have_text(re.compile(r"Step 62 of \d+$"))
    assert downloaded(page, "IR").decode() == traced(source).ir(62)


def test_there_is_one_selection(page):
    pasted(page, FOLDS, "x + 0")
    drawn(page, ".node").filter(has_text="spirv.BitwiseOr").click()
    expect(page.locator(".cell.selected")).to_contain_text("%c = spirv.BitwiseOr")
    page.keyboard.press("e")
    expect(page.locator(".painted .pointed")).to_contain_text("%c = spirv.BitwiseOr")
    line = box_of(page.locator(".painted code", has_text="%b = spirv.IMul"))
    page.mouse.click(line["x"] + 60, line["y"] + 8)
    expect(drawn(page, ".node.selected")).to_contain_text("%b = spirv.IMul")
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".cell.selected")).to_contain_text("%b = spirv.IMul")
    page.keyboard.press("Escape")
    expect(page.locator(".cell.selected, .node.selected")).to_have_count(0)


def test_panes_resize_fold_and_are_kept_in_the_link(page):
    left, right = page.locator(".pane.left"), page.locator(".pane.right")
    page.get_by_role("separator", name="Width of the view").hover()
    page.mouse.down()
    page.mouse.move(720, 300)
    page.mouse.up()
    page.keyboard.press("t")
    command(page, "View: The check")
    expect(page).to_have_url(re.compile(r"left=0&right=50&tab=Check"))
    page.reload()
    expect(page.locator(".st-key-view")).to_contain_text("agrees, proved")
    expect(page.locator(".st-key-view")).to_be_visible()
    expect(left).to_be_hidden()
    view = page.locator(".st-key-view").bounding_box()
    assert (right.bounding_box()["x"], view["x"], view["x"] + view["width"]) == (720, 721, 1440)
    page.keyboard.press("g")
    expect(page.locator(".st-key-view")).to_be_hidden()
    page.keyboard.press("g")
    expect(page.locator(".lines")).to_be_hidden()
    assert right.bounding_box()["width"] == 1440


def test_the_palette_has_what_every_button_does(page):
    unreached = page.evaluate(f"""async () => {{
      const {{ root, commands }} = {BENCH};
      const listed = commands.listed().map(({{ id }}) => id);
      const buttons = [...root.querySelectorAll(":is(.bar, .pane-head, .stepper) button")];
      return buttons.filter((button) => !listed.includes(button.dataset.command))
        .map((button) => button.title)
        .filter((title) => !commands.listed().some((each) => each.title === `View: ${{title}}`));
    }}""")
    assert unreached == []
    page.keyboard.press("s")
    gallery = page.get_by_role("dialog", name="Samples")
    expect(gallery.locator(".card span")).to_have_text([each.watch for each in SAMPLES.values()])
    expect(gallery.get_by_role("button", name="TMA copy")).to_be_focused()
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".work-title")).to_have_text(SAMPLES["tma_static_box"].title)
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Editor: Find")


def test_after_a_crash_or_a_hang_the_user_goes_straight_on(page):
    pasted(page, FOLDS + (DATA / "umod-chain-zero-divisor.mlir").read_text(), "x + 0")
    expect(page.locator(".failure")).to_contain_text(
        "stops after step 2. MLIR crashed (SIGFPE) on spirv.UMod"
    )
    expect(page.locator(".entry.failed")).to_contain_text("canonicalize")
    expect(page.locator(".editor-problems")).to_contain_text("MLIR crashed")
    paste(page, (DATA / "self-referential-fold-hang.mlir").read_text())
    expect(page.locator(".failure")).to_contain_text("did not finish in 4 s on arith.muli")
    pasted(page, FOLDS, "x + 0")
    expect(page.locator(".failure")).to_be_hidden()


def heading(page, name):
    return page.locator(".entry.heading", has_text=name).first


def test_passes_are_added_dragged_set_up_and_removed(page):
    text, headings = page.get_by_label("The pipeline as text"), page.locator(".heading .words")
    type_pipeline(page, "cse")
    expect(headings).to_have_text(["cse"])
    page.keyboard.type(",sccp,topological-sort")  # Enter has kept the focus, and P is a letter
    page.get_by_role("button", name="Add a pass").click()
    page.keyboard.type("fold\n")
    expect(text).to_have_value("cse,sccp,topological-sort,fold")
    expect(page.locator(".presenting")).to_have_count(0)

    settled(page)
    heading(page, "fold").hover(position={"x": 40, "y": 12})
    page.mouse.down()
    page.mouse.move(60, box_of(heading(page, "cse"))["y"] + 2, steps=3)
    page.mouse.up()
    expect(text).to_have_value("fold,cse,sccp,topological-sort")
    page.keyboard.press("Alt+ArrowDown")
    expect(text).to_have_value("cse,fold,sccp,topological-sort")

    page.keyboard.press("Enter")
    sheet = page.get_by_role("dialog", name="fold")
    sheet.get_by_label("max-iterations").fill("abc")
    page.keyboard.press("Enter")
    expect(sheet.get_by_text("'abc' is no value")).to_be_in_viewport(ratio=1)
    sheet.get_by_label("max-iterations").fill("10")
    sheet.get_by_label("region-simplify").select_option("aggressive")
    expect(headings.nth(1)).to_have_text("fold{region-simplify=aggressive}")
    expect(page.get_by_text("is no value")).to_have_count(0)
    page.keyboard.press("Escape")

    settled(page)
    heading(page, "cse").hover()
    page.get_by_role("button", name="Remove cse").click()
    expect(headings).to_have_count(3)
    page.mouse.down(click_count=2)  # the rest of a double click, on the row that has moved up
    page.mouse.up(click_count=2)
    page.get_by_role("button", name="All lines").dblclick()
    expect(page.get_by_role("button", name="All lines", pressed=True)).to_be_visible()
    page.get_by_role("button", name="Add a pass").click()
    page.keyboard.type("cse")
    expect(page.locator(".choice-row").first).to_contain_text("Merges ops")
    page.locator(".choice-row").first.dblclick()  # the diff lies under it
    expect(headings).to_have_count(4)
    expect(page.locator(".cell.selected")).to_have_count(0)
    page.keyboard.press("ControlOrMeta+z")
    expect(headings).to_have_count(3)
    type_pipeline(page, "cse,no-such")
    expect(page.locator(".pipeline-problem")).to_contain_text("no pass 'no-such'")
    heading(page, "sccp").click()
    page.keyboard.press("Alt+ArrowUp")
    expect(headings).to_have_text(["sccp", "fold{region-simplify=aggressive}", "topological-sort"])
    expect(text).to_have_value("cse,no-such")
    text.press("Escape")
    expect(text).to_have_value(re.compile("^sccp,fold"))


def test_a_dropped_file_with_markup_in_it_stays_text(page):
    name = "<img src=x onerror=alert(1)>"
    source = FOLDS.replace("@f", f'@"{name}"').replace("\n", "\r\n")
    page.evaluate(DROP_BESIDE_THE_WORKBENCH, f"\ufeff{source}")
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
        shown = page.evaluate(f"async () => {BENCH}.diff.rows.flatMap(r => r.new?.[1] ?? [])")
        assert shown == trace.ir(number).splitlines()


def test_our_rules_lint_marks_hover_and_the_upstream_download(page):
    pasted(page, (DATA / "tma-box-disagrees-with-type.mlir").read_text(), "100 * 3")
    expect(page.locator(".editor-problems")).to_contain_text("Line 7, column 8: the box is 300x3")
    page.get_by_role("button", name="Last step").click()
    expect(page.locator(".summary")).to_contain_text("not in upstream MLIR")
    expect(page.locator(".cell.new")).to_contain_text("box[300, 3]")
    assert b"box[%c300, %c3]" in downloaded(page, "IR")
    line = page.locator(".cell code", has_text="!map = ").first
    line.dispatch_event(
        "mousemove", {"clientX": box_of(line.get_by_text("memref"))["x"] + 7.8 * 24}
    )
    expect(line).to_have_attribute("title", re.compile("^No swizzle"))
    command(page, "Set up pass 2, nvgpu-fold")
    expect(page.get_by_text("It declines when the descriptor is used")).to_be_visible()


def test_a_test_file_offers_its_cases_and_its_pipeline(page):
    pasted(
        page,
        f"// RUN: mlir-opt %s -cse\n{FOLDS}// -----\n{FOLDS.replace('@f', '@second')}",
        "x + 0",
    )
    page.get_by_role("combobox", name="Case").select_option(label="Case 2 of 2: @second")
    expect(page.locator(".lines")).to_contain_text("@second")
    page.get_by_role("button", name="Use the RUN line's passes").click()
    expect(page.get_by_label("The pipeline as text")).to_have_value("cse")


def test_the_first_screen_is_a_stepped_sample_and_its_code_is_sent_once(blank_page, address):
    page, frames = blank_page, []
    page.on("websocket", lambda line: line.on("framereceived", lambda frame: frames.append(frame)))
    opened(page, address)
    expect(page.locator(".summary")).to_contain_text("box[constant n] -> box[n]")
    page.evaluate("navigator.clipboard.writeText('func.func @other() { return }')")
    page.keyboard.press("ControlOrMeta+v")  # with the focus nowhere
    expect(page.locator(".lines")).to_contain_text("@other")
    passes = page.get_by_label("The pipeline as text")
    expect(passes).to_have_value(DEFAULT_PIPELINE)
    page.keyboard.press("ControlOrMeta+z")
    expect(page.locator(".work-title")).to_have_text(FIRST.title)
    expect(passes).to_have_value(FIRST.pipeline)
    upload(page, "a.mlir", FOLDS.encode())  # which runs the whole script
    expect(page.locator(".summary")).to_contain_text("x + 0")
    assert sum(b"class Stepper" in frame for frame in frames) == 1
