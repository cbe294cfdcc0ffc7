"""Lowerings, in Chromium."""

from playwright.sync_api import expect

from benchmarks.browser import paste
from tests.engine.test_lowerings import TWO_VIEWS
from tests.support import SAMPLES
from tests.ui.choosing import choose
from tests.ui.driving import click_line


def test_history_ends_at_ptx_and_a_failed_conversion_marks_its_ops(page):
    page.set_viewport_size({"width": 1440, "height": 1000})
    choose(page, "Sample", SAMPLES["contract_to_mma"].title)
    expect(page.locator(".summary")).to_contain_text("%d becomes nvgpu.mma.sync")
    click_line(page, "%d = vector.contract")
    expect(page.locator(".event.compiled")).to_contain_text("mma.sync.aligned.m16n8k16")
    page.locator(".event", has_text="becomes nvvm.mma.sync").click()
    expect(page.locator(".account .kind")).to_have_text("lowering")
    expect(page.locator(".account .rule")).to_contain_text("MmaSyncOptoNVVM")
    page.keyboard.press("Escape")

    passes = page.get_by_label("The pipeline as text").first
    passes.fill("convert-gpu-to-spirv")
    passes.press("Enter")
    paste(page, TWO_VIEWS)
    expect(page.locator(".failure")).to_contain_text("Marked as illegal: 2 ops.")
    expect(page.locator(".cell.illegal")).to_contain_text(["%top = memref.subview", "%again = "])
    page.locator(".entry", has_text="becomes spirv.CompositeExtract").click()
    expect(page.locator(".cell.cast code").first).to_have_css("opacity", "0.5")
