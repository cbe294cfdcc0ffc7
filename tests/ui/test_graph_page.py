"""The graph's pane. What it picks and where it puts it is tested in tests/web/graph.test.mjs."""

from xml.etree import ElementTree

from playwright.sync_api import expect

from benchmarks.browser import paste
from benchmarks.inputs import many_folds
from tests.ui.driving import box_of, measured, settled

DRAWN = ".drawing:not(.stale)"
# The smallest type on screen, and the nodes that the pane cuts off.
LEGIBILITY = """canvas => {
  const view = canvas.getBoundingClientRect();
  const isCut = (node, box = node.getBoundingClientRect()) =>
    box.left < view.left || box.right > view.right || box.top < view.top || box.bottom > view.bottom;
  const size = (text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a;
  return [
    Math.min(...[...canvas.querySelectorAll("text")].map(size)),
    [...canvas.querySelectorAll(".node")].filter((node) => isCut(node)).length,
  ];
}"""
IS_PREVENTED = """(canvas, ctrlKey) =>
  !canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: -100, ctrlKey, cancelable: true }))"""
STALE_AT_ONCE = """drawing => {
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true }));
  return drawing.matches(".stale");
}"""


def node(page, text, classes=""):
    return page.locator(f"{DRAWN} .node{classes}", has_text=text)


def assert_whole_and_legible(page):
    settled(page)
    smallest, cut_off = page.locator(".graph-pane .canvas").evaluate(LEGIBILITY)
    assert (smallest >= 10.9, cut_off) == (True, 0)


def saved_svg(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="↓ SVG").click()
    return ElementTree.parse(download.value.path()).getroot()


def test_the_graph_follows_the_steps_the_selection_and_the_keys(page):
    page.set_viewport_size({"width": 1280, "height": 720})
    canvas, svg = page.locator(".graph-pane .canvas"), page.locator(f"{DRAWN} svg")
    box = node(page, "tma.create.descriptor", ".changed.tma")
    expect(box.locator(".chip.removed")).to_have_text(["\u2212 %m=64", "\u2212 %k=16"])
    box.locator(".chip").first.click()
    expect(page.locator(".cell.selected")).to_contain_text("%m = arith.constant 64")

    assert page.locator(".drawing").evaluate(STALE_AT_ONCE)
    expect(node(page, "subgroup_mma_elementwise", ".removed.tensor")).to_be_visible()
    assert_whole_and_legible(page)
    place = box_of(node(page, "subgroup_mma_compute").locator(".outline"))
    page.emulate_media(reduced_motion="no-preference")
    page.evaluate("""() => {
      const { animate } = Element.prototype;
      Element.prototype.animate = function (...all) {
        window.animated = this.closest(".node.removed")?.textContent ?? window.animated;
        return animate.apply(this, all);
      };
    }""")
    # Steps in quick succession are not animated.
    page.evaluate(
        "() => { const now = performance.now.bind(performance); performance.now = () => now() + 1000; }"
    )
    page.keyboard.press("ArrowRight")
    expect(node(page, "%alpha", ".removed")).to_be_visible()
    assert box_of(node(page, "subgroup_mma_compute").locator(".outline")) == place
    assert "%alpha" in page.evaluate("window.animated")
    page.emulate_media(reduced_motion="reduce")

    page.locator(".cell", has_text="try_wait").click()
    expect(node(page, "try_wait", ".selected.barrier")).to_be_visible()
    expect(page.locator(f"{DRAWN} .edge.order", has_text="wait")).to_have_count(1)
    assert_whole_and_legible(page)
    expect(node(page, "tma.async.load")).to_have_count(0)
    node(page, "scf.if").get_by_text("4 ops").click()
    expect(node(page, "tma.async.load")).to_have_count(1)
    page.keyboard.press("Shift+O")
    expect(node(page, "tma.async.load")).to_have_count(0)
    settled(page)
    page.keyboard.press("ArrowDown")
    chosen = "".join(
        measured(page.locator(".node.pointed .graph-title"), "(row) => row.textContent")
    )
    page.keyboard.press("Enter")
    expect(page.locator(".cell.selected")).to_contain_text(chosen)
    texts = list(saved_svg(page).iter("{http://www.w3.org/2000/svg}text"))
    assert "mbarrier.try_wait.parity" in [text.text for text in texts]
    assert all(text.get("fill").startswith("rgb(") for text in texts)

    width = box_of(svg)["width"]
    assert not canvas.evaluate(IS_PREVENTED, False) and box_of(svg)["width"] == width
    assert canvas.evaluate(IS_PREVENTED, True) and box_of(svg)["width"] > 1.2 * width
    page.get_by_role("button", name="Fit").click()
    assert box_of(svg)["width"] < 1.1 * width

    page.get_by_role("button", name="All", exact=True).click()
    expect(node(page, "gpu.launch_func")).to_have_count(1)
    expect(node(page, "gpu.return")).to_have_count(1)
    expect(page.locator(f"{DRAWN} .node.selected")).to_be_in_viewport(ratio=0.99)
    assert canvas.evaluate(LEGIBILITY)[0] >= 9.9  # an edge's label has 10, and a node 11
    page.get_by_role("button", name="Control flow").click()
    page.get_by_role("button", name="Near").click()
    expect(page.locator(f"{DRAWN} .near .edge.flow", has_text="true")).to_have_count(1)
    assert_whole_and_legible(page)
    page.get_by_role("button", name="Dataflow").click()

    # Of a large function the browser has only a part, and asks for what is selected or opened.
    paste(page, many_folds(300))
    settled(page)
    expect(node(page, "spirv.").first).to_be_visible()
    page.get_by_text("The input", exact=True).click()
    expect(node(page, "return")).to_be_visible()
    page.locator(".cell", has_text="%v10 =").click()
    expect(node(page, "%v10 =", ".selected")).to_be_visible()
    expect(node(page, "%v11 =")).to_be_visible()
    assert_whole_and_legible(page)
    nodes = page.locator(f"{DRAWN} .node")
    for _ in range(3):
        settled(page)
        count = nodes.count()
        node(page, "%y", ".argument").locator(".stub").click()
        expect(nodes).to_have_count(count + 6)
