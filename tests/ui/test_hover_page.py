from playwright.sync_api import expect

from explorer import export_html
from tests.support import SAMPLES, traced
from tests.ui.driving import settled, until


def test_an_op_has_a_card_in_the_diff_and_in_the_graph(tidied_page):
    page, card = tidied_page, tidied_page.get_by_role("tooltip")
    page.locator(".lines .old .t-op", has_text="arith.muli").hover()
    expect(card).to_contain_text("%c32 : index")
    link = card.get_by_role("link")
    link.hover()
    expect(link).to_have_attribute(
        "href", "https://mlir.llvm.org/docs/Dialects/ArithOps/#arithmuli-arithmuliop"
    )
    page.keyboard.press("Escape")
    expect(card).to_be_hidden()
    page.locator(".cell", has_text="tma.async.load").click()
    settled(page)
    page.locator(".drawing:not(.stale) .node", has_text="tma.async.load").hover()
    expect(card).to_contain_text("tensorMapDescriptor")
    page.keyboard.press("Escape")
    page.locator(".lines .t-op").first.dispatch_event("pointerover")  # as when a step redraws it
    page.evaluate("new Promise((resolve) => setTimeout(resolve, 400))")
    until(page, "({ server }) => !server.lookups.size")
    assert card.is_hidden()


def test_an_exported_page_has_cards(blank_page, tmp_path):
    (file := tmp_path / "steps.html").write_text(
        export_html(traced(SAMPLES["fold_iadd"].source, ""))
    )
    blank_page.goto(file.as_uri())
    blank_page.locator(".lines .t-op", has_text="spirv.Constant").first.hover()
    expect(blank_page.get_by_role("tooltip")).to_contain_text("OpConstant")
