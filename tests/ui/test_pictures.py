"""The pictures in Chromium: drawn from their JSON on a bare page, and then on the real one."""

import json
import re
from dataclasses import asdict

import pytest
from playwright.sync_api import expect

from explorer.web.assets import assets_of, script
from tests.pictures.sources import MATRICES, ldmatrix, map_type, mma, pictured, tma_load
from tests.support import shared
from tests.ui.conftest import watched
from tests.ui.driving import explain_line, open_view, pasted

DRAW = """window.draw = async (data) => {
  const picture = new Picture();
  document.querySelector(".panel").replaceChildren(picture.node);
  picture.show(data);
  // A grid learns its width after a frame's callbacks.
  for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
};"""
WALK = """(grid, count) => Array.from({ length: count }, () => {
  const said = document.querySelector(".pic-readout").textContent;
  grid.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
  return said;
})"""


@pytest.fixture(scope="module")
def bare(context):
    with watched(context) as page:
        panel = '<div class="panel" style="display: flex; height: 640px"></div>'
        page.set_content(f"<style>{assets_of('workbench').css}</style>{panel}")
        page.add_script_tag(content=script("picture/picture") + DRAW, type="module")
        page.wait_for_function("'draw' in window")
        yield page


def draw(page, source, text="async.load"):
    page.evaluate("data => draw(data)", asdict(pictured(source, text)))
    return page.locator(".pic-readout")


def grid(page, name):
    return page.get_by_role("application", name=f"{name}.")


def test_shared_memory_is_as_the_hardware_left_it(bare):
    for line in shared("hardware/tma-shared-memory.jsonl").read_text().splitlines():
        run = json.loads(line)
        (rows, columns), corner = run["box"], (run["row"], run["col"])
        settings = {key: run[key] for key in ("swizzle", "oob")}
        draw(bare, tma_load(f"{rows}x{columns}xf32", "20x40", corner, **settings))
        measured, drawn = [value for row in run["shared"] for value in row], []
        for cell in grid(bare, "Shared memory").locator(".spot").all_text_contents():
            if "," not in cell:
                drawn += [{"0": 0, "NaN": None}[cell]] * 4
                continue
            row, column = (
                int(at) + start for at, start in zip(cell.split(","), corner, strict=True)
            )
            drawn += range(40 * row + column + 1, 40 * row + column + 5)
        assert drawn == measured
        for _ in range(5):
            grid(bare, "The box").press("ArrowDown")
        for said in grid(bare, "The box").evaluate(WALK, columns):
            _, _, row, column, byte, bank = map(int, re.findall(r"\d+", said))
            fill = None if "NaN" in said else 0
            assert measured[byte // 4] == (fill if "out of" in said else 40 * row + column + 1)
            assert bank == byte // 4 % 32


@pytest.mark.parametrize(
    ("box", "swizzle", "by_ldmatrix", "by_column"),
    [
        ("64x64xf16", "none", "4 banks: 8-way", "1 bank: 32-way"),
        ("64x64xf16", "swizzle_128b", "32 banks: no", "8 banks: 4-way"),
        ("64x16xf32", "none", "8 banks: 4-way", "2 banks: 16-way"),
        ("64x16xf32", "swizzle_64b", "32 banks: no", "8 banks: 4-way"),
        ("64x36xf32", "none", "32 banks: no", "8 banks: 4-way"),
        ("64x16xf64", "none", "4 banks: 8-way", "16 rows hits 2 banks: 16-way"),
    ],
)
def test_conflicts_are_counted(bare, box, swizzle, by_ldmatrix, by_column):
    draw(bare, tma_load(box, "256x256", (0, 0), swizzle=swizzle))
    expect(bare.locator(".pic-cost")).to_contain_text(by_ldmatrix)
    bare.get_by_role("button", name="one column").click()
    expect(bare.locator(".pic-cost")).to_contain_text(by_column)


def test_a_large_box_is_drawn_in_part_and_can_be_moved(bare):
    readout = draw(bare, tma_load("256x256xi8", "?x512", (0, 0)))
    assert bare.locator(".spot").count() < 400
    expect(bare.get_by_role("group", name="oob").get_by_text("nan")).to_be_disabled()
    grid(bare, "Shared memory").evaluate("grid => grid.scrollTo(0, grid.scrollHeight)")
    grid(bare, "Shared memory").get_by_text("255,240").click()
    grid(bare, "The box").press("End")
    expect(readout).to_contain_text("box[255, 255] is tensor[255, 255]. It lands at byte 65535")
    bare.get_by_label("Tensor size, dimension 0").fill("300")
    bare.get_by_label("Corner, dimension 0").fill("100")
    expect(readout).to_contain_text("tensor[355, 255], out of bounds: a load fills it with zero")
    expect(bare.locator(".pic-bounds")).to_contain_text(f"{56 * 256} of 65536 out of bounds")
    bare.locator(".pic-inside").hover(force=True)
    bare.mouse.down()
    bare.locator(".pic-map").hover(position={"x": 1, "y": 1})
    bare.mouse.up()
    assert int(bare.get_by_label("Corner, dimension 1").input_value()) in range(-256, 0, 16)
    bare.get_by_role("button", name="Back to the load").click()
    expect(bare.locator(".pic-bounds")).to_have_text("All of the box is in bounds.")


def test_a_refused_swizzle_is_drawn_only_as_an_example(bare):
    draw(bare, tma_load(swizzle="swizzle_32b"))
    expect(bare.locator(".pic-verdict")).to_contain_text("The driver would refuse")
    expect(grid(bare, "Shared memory")).to_have_count(0)
    bare.get_by_role("button", name="Show it on a box").click()
    expect(bare.locator(".pic-verdict")).to_contain_text("This is an example")
    expect(grid(bare, "Shared memory").locator(".spot")).to_have_count(32)


def test_an_element_and_its_lane_light_each_other(bare):
    readout = draw(bare, mma(16, 16, "f16"), "mma.sync")
    grid(bare, "A").locator(".spot").nth(9 * 16 + 11).hover()
    expect(readout).to_have_text("A[9, 11] is in lane 5, as %a[3, 1], which PTX calls a7.")
    grid(bare, "Lanes").get_by_text("30").hover()
    expect(bare.locator(".spot.lit")).to_have_text(["30"] * (1 + 8 + 4 + 4))
    expect(bare.locator(".pic-held")).to_contain_text("%b[1, 0] = B[12, 7]")
    readout = draw(bare, ldmatrix(2, transpose="true"), "nvgpu.ldmatrix")
    grid(bare, "Tile 1").locator(".spot").nth(5 * 8 + 1).hover()
    expect(readout).to_contain_text("is in lane 6, as %r[1, 1]. Lane 13 gives the address")


def test_a_tile_is_linked_to_memory_and_to_its_product(bare):
    readout = draw(bare, MATRICES, "%b =")
    grid(bare, "The tile").locator(".spot").nth(2 * 32 + 3).hover()
    expect(readout).to_contain_text("= 100 bytes past %q: f16 element 50")
    readout = draw(bare, MATRICES, "KHR.CooperativeMatrixStore")
    expect(bare.locator(".picture")).to_contain_text("unknown, as %n is not constant")
    grid(bare, "The tile").press("ArrowDown")
    bare.get_by_label("Example stride").fill("64")
    expect(readout).to_contain_text("= 256 bytes past %w")
    readout = draw(bare, MATRICES, "MulAdd")
    grid(bare, "D").locator(".spot").nth(2 * 32 + 3).hover()
    expect(readout).to_contain_text("row 2 of A times column 3 of B")
    assert [grid(bare, name).locator(".spot.lit").count() for name in "ABCD"] == [8, 8, 1, 1]
    expect(bare.locator(".picture")).to_contain_text("the driver's secret")


def setting(page, name, value):
    return page.get_by_role("group", name=name).get_by_role("button", name=re.compile(f"^{value}"))


def test_a_setting_edits_the_source_and_the_picture_stays(tidied_page):
    page, editor = tidied_page, tidied_page.get_by_label("MLIR source")
    source = tma_load(corner=(6, 32)).replace(
        "  %u =", "  %r = arith.addi %at0, %at0 : index\n  %u ="
    )
    source = source.replace("%at1, %at0]", "%at1, %r]").replace("[16, 32]", "[16, %at1]")
    pasted(page, source, "6 + 6")
    page.keyboard.press("Home")
    explain_line(page, "tma.async.load")
    expect(page.locator(".picture")).to_contain_text("An example, as %r is not constant")
    page.keyboard.press("End")
    expect(page.locator(".pic-readout")).to_contain_text("box[0, 0] is tensor[12, 32]")
    grid(page, "The box").press("ArrowDown")
    setting(page, "swizzle", "128b").press("Enter")
    expect(editor).to_have_value(source.replace(map_type(), map_type(swizzle="swizzle_128b")))
    expect(page.locator(".pic-readout")).to_contain_text("tensor[13, 32]. It lands at byte 144")
    expect(setting(page, "swizzle", "128b")).to_be_focused()
    expect(page.locator(".position")).to_have_text("Step 2 of 2")
    expect(page.locator(".cell.selected")).to_contain_text("tma.async.load")
    setting(page, "oob", "nan").click()
    expect(page.locator(".pic-bounds")).to_contain_text("NaN")
    page.locator(".picture").get_by_role("button", name="Undo").click()
    expect(page.locator(".pic-bounds")).to_contain_text("zero")
    page.keyboard.press("ControlOrMeta+z")
    expect(editor).to_have_value(source)
    expect(page.locator(".pic-readout")).to_contain_text("It lands at byte 128")
    open_view(page, "Why")
    expect(page.locator(".verdict")).to_contain_text("stays")


def test_a_link_holds_how_the_picture_was_set_up(tidied_page):
    page = tidied_page
    pasted(page, tma_load(corner=(6, 32)), "The input")
    explain_line(page, "tma.async.load")
    page.get_by_role("button", name="one column").click()
    page.get_by_label("Corner, dimension 0").fill("-3")
    page.wait_for_url(re.compile("%5B-3%2C32%5D"))
    page.reload()
    expect(page.get_by_label("Corner, dimension 0")).to_have_value("-3")
    expect(page.locator(".pic-cost")).to_contain_text("A column of")
    # As format 2 wrote it, and with a corner of another rank.
    old = page.url.replace("v=3", "v=2").replace("&tab=Picture", "")
    page.goto(old.replace("%5B-3%2C32%5D", "%5B5%5D%2C%22part%22%3A%22history%22"))
    expect(page.locator(".inspector .history")).to_be_visible()
    open_view(page, "Picture")
    expect(page.get_by_label("Corner, dimension 0")).to_have_value("6")


def test_an_edit_that_mlir_rejects_is_not_made(tidied_page):
    page, tile = tidied_page, "memref<16x32xf32, 3>"
    source = f"""!map = {map_type(swizzle="swizzle_128b")}
func.func @f(%d: !map, %t: {tile}) {{
  %w = nvgpu.warpgroup.generate.descriptor %t, %d : {tile}, !map -> <tensor = {tile}>
  "my.use"(%w) : (!nvgpu.warpgroup.descriptor<tensor = {tile}>) -> ()
  return
}}"""
    pasted(page, source, "The input")
    expect(page.locator(".cell.pictured")).to_have_count(3)
    explain_line(page, "tensormap.descriptor")
    setting(page, "swizzle", "none").click()
    expect(page.locator(".pic-status")).to_contain_text("The source is as it was: MLIR rejects")
    expect(page.get_by_label("MLIR source")).to_have_value(source)
    setting(page, "l2promo", "64b").click()
    expect(setting(page, "l2promo", "64b")).to_have_attribute("aria-pressed", "true")
